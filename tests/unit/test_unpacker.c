// test_unpacker.c: a device that unpacks files gives a core's columns, or else declines.
#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "data/kept.h"
#include "source/unpacking.h"
#include "support/sources.h"
#include "support/streams.h"

static wf_error err;
#define OK(call) assert_succeeds(call, &err)

static const char *device_name;
static wf_device *device;
static wf_gpu_decoders *decoders;
static wf_unpacker *unpacker;

static int open_device(void **state) {
    device = NULL;
    if (wf_device_count(device_name, &err) == 0) return enter_scratch_folder(state);
    return wf_device_open(device_name, &device, &err) ||
           wf_gpu_decoders_new(device, &decoders, &err) ||
           wf_unpacker_open(decoders, 96 << 20, &unpacker, &err) || enter_scratch_folder(state);
}

static int close_device(void **state) {
    if (device) {
        wf_unpacker_close(unpacker);
        wf_gpu_decoders_free(decoders);
        wf_device_close(device);
    }
    return leave_scratch_folder(state);
}

static void need_device(void) {
    if (device) return;
    print_message("skipped: there is no %s device\n", device_name);
    skip();
}

// A file is chained to itself, so that batches span files.
typedef struct subject {
    const char *path, *tree;
    const wf_input *inputs;
    int count;
} subject;

static wf_source *open_chain(subject s) {
    const char *paths[] = {s.path, s.path};
    wf_source_request request = {.inputs = s.inputs,
                                 .input_count = s.count,
                                 .paths = paths,
                                 .path_count = 2,
                                 .tree = s.tree};
    wf_source *source = NULL;
    OK(wf_source_open(&request, &source, &err));
    return source;
}

static wf_status read_on_core(subject s, wf_source *source, uint64_t begin, uint64_t end,
                              wf_kept *out) {
    wf_reader *reader;
    OK(wf_kept_start(out, s.inputs, s.count, begin, &err));
    OK(wf_reader_open(source, &reader, &err));
    wf_status status = WF_OK;
    for (uint64_t at = begin, cut; at < end && !status; at = cut) {
        wf_chunk chunk;
        OK(wf_source_cut(source, at, end - at, &cut, &err));
        status = wf_reader_read(reader, at, cut < end ? cut : end, &chunk, &err);
        if (!status) OK(wf_kept_append(out, &chunk, end - begin, &err));
    }
    wf_reader_close(reader);
    return status;
}

// Widening may change a NaN's bits, which no kernel can see.
static bool same_values(wf_type type, const void *a, const void *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (wf_scalar_load(type, a, i) == wf_scalar_load(type, b, i)) continue;
        if (type == WF_F32 && isnan(((const float *)a)[i]) && isnan(((const float *)b)[i]))
            continue;
        if (type != WF_F64 || !isnan(((const double *)a)[i]) || !isnan(((const double *)b)[i]))
            return false;
    }
    return true;
}

static void assert_same(subject s, const wf_chunk *unpacked, const wf_chunk *right) {
    wf_kept copy;
    size_t events = (size_t)right->events;
    assert_int_equal(unpacked->events, events);
    OK(wf_kept_copy(&copy, s.inputs, s.count, unpacked, NULL, &err));
    for (int i = 0; i < s.count; i++) {
        const wf_column *a = &copy.chunk.columns[i], *b = &right->columns[i];
        const wf_shape *shape = &s.inputs[i].shape;
        size_t items = shape->open ? (size_t)b->offsets[events] : events;
        if (a->present != b->present || unpacked->columns[i].longest != b->longest ||
            (shape->open &&
             memcmp(a->offsets, b->offsets, (events + 1) * sizeof *a->offsets) != 0) ||
            !same_values(shape->type, a->values, b->values, items * (size_t)wf_shape_width(shape)))
            fail_msg("%s: column %s differs as %s", s.path, s.inputs[i].name,
                     wf_type_name(shape->type));
    }
    wf_kept_release(&copy);
}

typedef struct verdicts {
    bool device, core;
} verdicts;

// Leaves out the given thousandths of the chain at its start and its end.
static verdicts compare(subject s, uint64_t head, uint64_t tail) {
    wf_source *source = open_chain(s);
    uint64_t events = wf_source_events(source), begin = events * head / 1000,
             end = events - events * tail / 1000;
    wf_kept right;
    wf_chunk chunk;
    wf_status status = wf_unpacker_start(unpacker, source, begin, &end, &err);
    if (!status) status = wf_unpacker_finish(unpacker, &chunk, &err);
    if (status != WF_EDECLINED) OK(status);
    wf_status on_core = read_on_core(s, source, begin, end, &right);
    if (!status) OK(on_core);
    if (!status) assert_same(s, &chunk, &right.chunk);
    wf_kept_release(&right);
    wf_source_close(source);
    return (verdicts){!status, !on_core};
}

// ---- Every column of every file

typedef struct census {
    int columns, declined;
    bool converts; // each column to every type
} census;

static void check_columns(subject s, census *all) {
    if (compare(s, 0, 0).device && (s.count == 1 || !all->converts)) {
        assert_true(compare(s, 130, 210).device && compare(s, 640, 50).device);
        all->columns += s.count;
        wf_input other = *s.inputs;
        s.inputs = &other;
        for (other.shape.type = WF_BOOL; all->converts && other.shape.type <= WF_F64;
             other.shape.type++) {
            verdicts both = compare(s, 500, 0);
            assert_int_equal(both.device, both.core);
        }
    } else if (s.count == 1) {
        all->declined++;
    } else {
        int half = s.count / 2;
        check_columns((subject){s.path, s.tree, s.inputs, half}, all);
        check_columns((subject){s.path, s.tree, s.inputs + half, s.count - half}, all);
    }
}

static wf_shape listed_shape(json_t *column) {
    wf_shape shape = {0};
    while (strcmp(wf_type_name(shape.type), json_string_value(json_object_get(column, "type"))) !=
           0)
        shape.type++;
    size_t i;
    json_t *extent;
    json_array_foreach (json_object_get(column, "shape"), i, extent) {
        shape.open |= json_is_null(extent);
        if (!json_is_null(extent))
            shape.extents[shape.rank++] = (int32_t)json_integer_value(extent);
    }
    return shape;
}

static void check_tree(const char *path, json_t *tree, census *all) {
    enum { MOST = 60 }; // spread over the tree
    json_t *columns = json_object_get(tree, "columns");
    wf_input inputs[MOST];
    int count = 0;
    for (size_t i = 0, size = json_array_size(columns); i < size; i += size / MOST + 1) {
        json_t *column = json_array_get(columns, i);
        if (json_object_get(column, "unreadable") || json_object_get(column, "host_only")) continue;
        wf_input *input = &inputs[count++];
        *input = (wf_input){json_string_value(json_object_get(column, "name")),
                            listed_shape(column), &input->name, .column_count = 1};
    }
    if (count && json_integer_value(json_object_get(tree, "entries")))
        check_columns(
            (subject){path, json_string_value(json_object_get(tree, "name")), inputs, count}, all);
}

static census check_files(const char *pattern, bool converts) {
    census all = {.converts = converts};
    glob_t found;
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
    for (size_t f = 0, i; f < found.gl_pathc; f++) {
        wf_text text = {0};
        OK(wf_source_list(found.gl_pathv[f], NULL, NULL, NULL, true, &text, &err));
        json_t *listing = json_loads(text.data, 0, NULL), *tree;
        json_array_foreach (json_object_get(listing, "trees"), i, tree)
            check_tree(found.gl_pathv[f], tree, &all);
        json_decref(listing);
        wf_text_release(&text);
    }
    globfree(&found);
    print_message("%d columns are the same, and %d were declined\n", all.columns, all.declined);
    return all;
}

static void every_layout_converts_to_every_type(void **state) {
    (void)state;
    need_device();
    census all = check_files(FIXTURE("{layouts,ntuples,shapes-zlib}.root"), true);
    assert_true(all.columns > 80 && all.declined == 1); // one tree is too long for the memory
}

static void every_codec_gives_the_cores_columns(void **state) {
    (void)state;
    need_device();
    census all = check_files(FIXTURE("{muons,nano,shapes-*}.root"), false);
    assert_true(all.columns > 50 && all.declined == 0);
}

static void so_do_the_files_that_others_wrote(void **state) {
    (void)state;
    need_device();
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/*.root", shared_data("root"));
    census all = check_files(pattern, false);
    assert_true(all.columns > 700 && all.declined == 0);
}

static void fallbacks_and_fixed_arrays_are_made_there_too(void **state) {
    (void)state;
    need_device();
    const double pairs[] = {1, 2, 3, 4, 5, 6};
    wf_input inputs[] = {INPUT("matrix", WF_I32, .open = true, .rank = 1, .extents = {3}),
                         INPUT("none", WF_F64, .open = true, .rank = 1, .extents = {2}),
                         INPUT("empty", WF_F32, .open = true),
                         INPUT("one", WF_F64),
                         INPUT("zero", WF_I16),
                         INPUT("list", WF_F32, .open = true),
                         INPUT("entry", WF_I32)};
    for (int i = 1; i < 5; i++) inputs[i].optional = true;
    inputs[1].fallback = inputs[3].fallback = pairs;
    inputs[1].fallback_length = 3;
    inputs[5].unused = inputs[6].unused = true;
    assert_true(compare((subject){FIXTURE("shapes-zlib.root"), NULL, inputs, 7}, 170, 90).device);
}

static void a_whole_input_can_be_kept_there(void **state) {
    (void)state;
    need_device();
    const wf_input inputs[] = {INPUT("Muon_pt", WF_F64, .open = true), INPUT("nMuon", WF_I16)};
    const subject s = {FIXTURE("muons.root"), NULL, inputs, 2};
    wf_source *source = open_chain(s);
    uint64_t next = 7, end = wf_source_events(source) - 9;
    wf_kept *blocks = NULL, right;
    int count = 0;
    atomic_bool cancelled = false;
    setenv("WARPFOLD_UNPACK", "device", 1);
    setenv("WARPFOLD_UNPACK_MEMORY", "1", 1);
    wf_unpack_to_keep(source, device, next, end, 4, &cancelled, &blocks, &count);
    unsetenv("WARPFOLD_UNPACK");
    unsetenv("WARPFOLD_UNPACK_MEMORY");
    assert_true(count > 1);
    for (wf_kept *block = blocks; block < blocks + count; block++) {
        assert_int_equal(block->chunk.first_event, next);
        OK(read_on_core(s, source, next, next + (uint64_t)block->chunk.events, &right));
        assert_same(s, &block->chunk, &right.chunk);
        next += (uint64_t)block->chunk.events;
        wf_kept_release(&right);
        wf_kept_release(block);
    }
    assert_int_equal(next, end);
    free(blocks);
    wf_source_close(source);
}

// ---- Damage

// Changes one byte at a time of the baskets or pages that are read. Returns how often a core
// refused.
static int damage(subject s, int changes) {
    wf_text bytes = {0};
    OK(wf_file_read(s.path, SIZE_MAX, &bytes, &err));
    write_bytes(s.path = "victim", bytes.data, bytes.size);
    wf_source *source = open_chain(s);
    wf_located located;
    OK(wf_source_locate(source, 0, wf_source_events(source) / 2, &located, &err));
    int file = open(s.path, O_WRONLY), refused = 0;
    uint64_t seed = bytes.size;
    for (int i = 0; i < changes; i++) {
        const wf_extent *extent =
            &located.extents.items[draw(&seed, (uint32_t)located.extents.count)];
        if (!extent->size) extent = &located.extents.items[located.extents.count - 1];
        off_t at = (off_t)(extent->at + draw(&seed, (uint32_t)extent->size));
        char changed =
            (char)(bytes.data[at] ^ (i % 2 ? 1U << draw(&seed, 8) : 1 + draw(&seed, 255)));
        assert_int_equal(pwrite(file, &changed, 1, at), 1);
        refused += !compare(s, 500, 0).core;
        assert_int_equal(pwrite(file, &bytes.data[at], 1, at), 1);
    }
    close(file);
    wf_located_release(source, &located);
    wf_source_close(source);
    wf_text_release(&bytes);
    return refused;
}

// 10,000 on a real GPU, or as many as WARPFOLD_TEST_DAMAGE says.
static void damaged_baskets_get_the_cores_verdict(void **state) {
    (void)state;
    need_device();
    const char *chosen = getenv("WARPFOLD_TEST_DAMAGE");
    int each = (chosen                               ? (int)strtol(chosen, NULL, 10)
                : wf_device_describe(device)->is_gpu ? 10000
                                                     : 500) /
               10;
    const wf_input shapes[] = {INPUT("odd", WF_BOOL), INPUT("list", WF_F32, .open = true)};
    const wf_input layouts[] = {INPUT("vector", WF_F64, .open = true),
                                INPUT("rest", WF_F32, .open = true),
                                INPUT("mixed.first", WF_F64),
                                INPUT("hits.time", WF_F64, .open = true),
                                INPUT("samples", WF_F32, .open = true),
                                INPUT("packed", WF_F32, .open = true, .rank = 1, .extents = {2})};
    const wf_input pages[] = {INPUT("n", WF_I32), INPUT("small", WF_I16, .open = true),
                              INPUT("points", WF_F64, .open = true, .rank = 1, .extents = {3})};
    const subject subjects[] = {
        {FIXTURE("shapes-zlib.root"), NULL, shapes, 2},
        {FIXTURE("shapes-zstd.root"), NULL, shapes, 2},
        {FIXTURE("shapes-lzma.root"), NULL, shapes, 2},
        {FIXTURE("shapes-lz4.root"), NULL, shapes, 2},
        {FIXTURE("shapes-stored.root"), NULL, shapes, 2},
        {FIXTURE("layouts.root"), "clustered", layouts, 6},
        {FIXTURE("layouts.root"), "ragged", layouts, 6},
        {FIXTURE("ntuples.root"), "packed", pages, 3},
        {FIXTURE("ntuples.root"), "plain", pages, 3},
        {FIXTURE("muons.root"), NULL, &INPUT("Muon_pt", WF_F32, .open = true), 1}};
    int refused = 0;
    for (size_t i = 0; i < WF_COUNT_OF(subjects); i++) refused += damage(subjects[i], each);
    print_message("a core refused %d of %d\n", refused, 10 * each);
    assert_true(refused > 3 * each);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_converts_to_every_type),
        cmocka_unit_test(every_codec_gives_the_cores_columns),
        cmocka_unit_test(so_do_the_files_that_others_wrote),
        cmocka_unit_test(fallbacks_and_fixed_arrays_are_made_there_too),
        cmocka_unit_test(a_whole_input_can_be_kept_there),
        cmocka_unit_test(damaged_baskets_get_the_cores_verdict),
    };
    const char *const names[] = {"opencl", "cuda"};
    const char *chosen = getenv("WARPFOLD_TEST_DEVICES");
    int failures = 0;
    for (size_t i = 0; i < WF_COUNT_OF(names); i++) {
        device_name = names[i];
        if (chosen && *chosen && !strstr(chosen, device_name)) continue;
        print_message("on %s\n", device_name);
        failures += cmocka_run_group_tests_name(device_name, tests, open_device, close_device);
    }
    return failures;
}
