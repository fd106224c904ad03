// test_root.c: reads the synthetic ROOT files, whose values are formulas of the entry number.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "format/root/cuts.h"
#include "format/root/values.h"
#include "support/rule.h"

static void check_shapes(const char *path, uint64_t step) {
    const wf_input inputs[] = {
        INPUT("entry", WF_I32),
        INPUT("odd", WF_BOOL),
        INPUT("half", WF_F32),
        INPUT("wide", WF_U64),
        INPUT("matrix", WF_I16, .rank = 2, .extents = {2, 3}),
        INPUT("matrix", WF_F64, .open = true, .rank = 1, .extents = {3}),
        INPUT("list", WF_F32, .open = true),
    };
    whole_column read[WF_COUNT_OF(inputs)];
    wf_error err;
    assert_succeeds(read_file(path, NULL, inputs, WF_COUNT_OF(inputs), step, read, &err), &err);
    assert_int_equal(read[0].count, 300);
    size_t item = 0;
    for (int i = 0; i < 300; i++) {
        assert_int_equal(VALUES(int32_t, read[0])[i], i);
        assert_int_equal(VALUES(uint8_t, read[1])[i], i % 2);
        assert_true(VALUES(float, read[2])[i] == i / 2.0);
        assert_int_equal(VALUES(uint64_t, read[3])[i], (uint64_t)i << 33);
        for (int k = 0; k < 6; k++) {
            assert_int_equal(VALUES(int16_t, read[4])[6 * i + k], i + k);
            assert_true(VALUES(double, read[5])[6 * i + k] == i + k);
        }
        assert_int_equal(((const int64_t *)read[5].lengths.data)[i], 2);
        assert_int_equal(((const int64_t *)read[6].lengths.data)[i], i % 4);
        for (int k = 0; k < i % 4; k++) assert_true(VALUES(float, read[6])[item++] == 10 * i + k);
    }
    release_columns(read, WF_COUNT_OF(inputs));
}

static void every_codec_gives_every_shape(void **state) {
    (void)state;
    static const char *const paths[] = {FIXTURE("shapes-zlib.root"), FIXTURE("shapes-lz4.root"),
                                        FIXTURE("shapes-lzma.root"), FIXTURE("shapes-zstd.root"),
                                        FIXTURE("shapes-stored.root")};
    static const uint64_t steps[] = {UINT64_MAX, 120, 7, 1};
    for (size_t p = 0; p < WF_COUNT_OF(paths); p++)
        for (size_t s = 0; s < WF_COUNT_OF(steps); s++) check_shapes(paths[p], steps[s]);
}

static void check_layout(const char *tree, const wf_input *input, uint64_t step) {
    check_rule(FIXTURE("layouts.root"), tree, 100, input, step);
}

static void every_layout_that_root_writes(void **state) {
    (void)state;
    const wf_input inputs[] = {
        INPUT("points", WF_U8, .open = true, .rank = 1, .extents = {3}),
        INPUT("packed", WF_U8, .open = true, .rank = 1, .extents = {2}),
        INPUT("mixed.first", WF_U8),
        INPUT("rest", WF_U8, .open = true),
        INPUT("vector", WF_U8, .open = true),
        INPUT("flags", WF_BOOL, .open = true),
        INPUT("record.samples", WF_U8, .open = true),
        INPUT("record.narrow", WF_U8),
        INPUT("rough", WF_U8),
        INPUT("record.grid", WF_U8, .rank = 2, .extents = {2, 3}),
        INPUT("record.bytes", WF_U8, .open = true),
        INPUT("record.hits.energy", WF_U8, .open = true),
        INPUT("record.hits.cell", WF_U8, .open = true, .rank = 1, .extents = {2}),
        INPUT("hits.time", WF_U8, .open = true),
        INPUT("tracks.pt", WF_U8, .open = true),
        INPUT("tracks.covariance", WF_U8, .open = true, .rank = 2, .extents = {2, 2}),
    };
    for (uint64_t step = 7; step < 1000; step *= 100) {
        for (size_t i = 0; i < WF_COUNT_OF(inputs); i++) {
            check_layout("clustered", &inputs[i], step);
            check_layout("ragged", &inputs[i], step);
        }
        check_layout("ntuple", &INPUT("x", WF_U8), step);
    }
}

static void every_old_version_of_tree(void **state) {
    (void)state;
    for (int version = 4; version <= 15; version++) {
        char tree[16];
        snprintf(tree, sizeof tree, "v%d", version);
        check_rule(FIXTURE("versions.root"), tree, 30, &INPUT("list", WF_U8, .open = true), 7);
        if (version >= 6)
            check_rule(FIXTURE("versions.root"), tree, 30, &INPUT("energy", WF_U8), 7);
    }
}

static void a_basket_may_have_several_blocks(void **state) {
    (void)state;
    whole_column read;
    wf_error err;
    assert_succeeds(
        read_file(FIXTURE("blocks.root"), NULL, &INPUT("step", WF_U8), 1, UINT64_MAX, &read, &err),
        &err);
    assert_int_equal(read.count, 2200000);
    size_t right = 0;
    for (size_t i = 0; i < read.count; i++) right += VALUES(uint8_t, read)[i] == i / 100000;
    assert_int_equal(right, read.count);
    release_columns(&read, 1);
}

static void chunks_end_where_clusters_do(void **state) {
    (void)state;
    const wf_input inputs[] = {INPUT("entry", WF_I32), INPUT("list", WF_F32, .open = true)};
    const char *path = FIXTURE("shapes-zlib.root");
    wf_source *source;
    wf_error err;
    assert_succeeds(wf_source_open(&(wf_source_request){inputs, 2, &path, 1, NULL, .threads = 1},
                                   &source, &err),
                    &err);
    static const uint64_t cases[][3] = {{0, 1, 100},         {0, 160, 100},  {0, 200, 250},
                                        {30, 0, 100},        {100, 10, 250}, {299, 5, 300},
                                        {1, UINT64_MAX, 300}};
    for (size_t i = 0; i < WF_COUNT_OF(cases); i++) {
        uint64_t end;
        assert_succeeds(wf_source_cut(source, cases[i][0], cases[i][1], &end, &err), &err);
        assert_int_equal(end, cases[i][2]);
    }
    wf_source_close(source);
}

// A column of ten baskets, each of `entries` entries and `size` bytes; the last takes the rest.
static const wf_root_index *even_baskets(wf_arena *arena, uint64_t entries, uint32_t size) {
    wf_root_index *index = WF_NEW(arena, wf_root_index, 1);
    *index = (wf_root_index){
        .places = WF_NEW(arena, wf_root_basket_place, 11), .basket_count = 10, .expansion = 1};
    for (uint64_t i = 0; i <= 10; i++)
        index->places[i] =
            (wf_root_basket_place){.first_entry = i < 10 ? i * entries : 1000, .size = size};
    return index;
}

static uint64_t first_cut(uint32_t size, uint64_t other_entries, uint32_t other_size,
                          uint64_t target) {
    wf_arena arena = {0};
    const wf_root_index *indexes[] = {even_baskets(&arena, other_entries, other_size), NULL,
                                      even_baskets(&arena, 100, size)};
    wf_root_cuts cuts = wf_root_find_cuts(indexes, 3, &arena);
    uint64_t end = wf_root_cut(&cuts, 0, target);
    wf_arena_release(&arena);
    return end;
}

static void cuts_suit_all_columns_and_bound_memory(void **state) {
    (void)state;
    assert_int_equal(first_cut(1000, 75, 500, 1), 300); // the first boundary that both have
    assert_int_equal(first_cut(1000, 97, 300, 1), 400); // none is shared: little is done twice
    assert_int_equal(first_cut(1000, 100, 1, 1000), 1000);
    assert_int_equal(first_cut(300000, 100, 1, 1000), 200);       // no more than fits in the cache
    assert_int_equal(first_cut(9000000, 97, 4000000, 1000), 100); // more work, for less memory
    assert_int_equal(first_cut(900000000, 97, 800000000, 1000), 100);
}

typedef struct two_lists {
    wf_arena arena;
    wf_input_file input;
    uint64_t entries;
    const wf_root_index *indexes[2];
    wf_root_workspace workspace;
    wf_root_cursor cursors[2];
} two_lists;

static void open_lists(two_lists *t, const char *path, const int *wanted, int count) {
    *t = (two_lists){0};
    wf_root_file file;
    const wf_root_named_key *key;
    wf_root_tree tree;
    wf_error err;
    assert_succeeds(wf_input_file_open(&t->input, path, &err), &err);
    assert_succeeds(wf_root_file_open(&t->input, &t->arena, &file, &err), &err);
    assert_succeeds(wf_root_find_tree(&file, NULL, &key, &err), &err);
    assert_succeeds(wf_root_tree_read(&file, key, &t->arena, &tree, &err), &err);
    t->entries = tree.entries;
    wf_root_columns columns = wf_root_columns_of(&file, &tree, &t->arena);
    for (int i = 0; i < count; i++) {
        assert_succeeds(wf_root_index_column(&file, &tree, &columns, wanted[i], &t->arena,
                                             &t->indexes[i], &err),
                        &err);
        assert_true(t->indexes[i]->layout.shape.open);
    }
}

static const int32_t *read_offsets(two_lists *t, int list, uint64_t begin, uint64_t end) {
    wf_stored_values values;
    wf_error err;
    assert_succeeds(wf_root_read_values(&t->input, t->indexes[list], &t->workspace,
                                        &t->cursors[list], begin, end, &values, &err),
                    &err);
    return values.offsets;
}

static void close_lists(two_lists *t) {
    for (int i = 0; i < 2; i++) wf_root_cursor_release(&t->cursors[i]);
    wf_root_workspace_release(&t->workspace);
    wf_input_file_close(&t->input);
    wf_arena_release(&t->arena);
}

// Reads some columns of a tree, `step` entries at a time, and counts the baskets that were unpacked
// beyond one reading of each column's own.
static int64_t extra_baskets(const char *path, const int *wanted, int count, uint64_t step) {
    two_lists t;
    open_lists(&t, path, wanted, count);
    for (uint64_t at = 0; at < t.entries; at += step)
        for (int i = 0; i < count; i++) read_offsets(&t, i, at, at + step);
    int64_t extra = (int64_t)t.workspace.baskets_read;
    for (int i = 0; i < count; i++)
        for (uint32_t b = 0; b < t.indexes[i]->basket_count; b++)
            extra -= !t.indexes[i]->places[b].embedded;
    close_lists(&t);
    return extra;
}

static void lists_share_offsets_only_where_all_agree(void **state) {
    (void)state;
    enum { ENTRIES = 3000 }; // in three baskets
    two_lists t;
    open_lists(&t, FIXTURE("muons.root"), (int[]){2, 3}, 2);
    int32_t own[ENTRIES + 1];
    memcpy(own, read_offsets(&t, 1, 0, ENTRIES), sizeof own);
    t.cursors[1].sibling = &t.cursors[0];
    int32_t *first = (int32_t *)read_offsets(&t, 0, 0, ENTRIES);
    assert_ptr_equal(read_offsets(&t, 1, 0, ENTRIES), first);
    assert_memory_equal(first, own, sizeof own);

    const int changed[] = {1, 999, 1000, 1001, 2500, ENTRIES};
    for (size_t i = 0; i < WF_COUNT_OF(changed); i++) {
        memset(t.cursors[1].offsets.bytes, 0xff, sizeof own);
        first[changed[i]]++;
        assert_memory_equal(read_offsets(&t, 1, 0, ENTRIES), own, sizeof own);
        first[changed[i]]--;
    }
    assert_ptr_not_equal(read_offsets(&t, 1, 0, 1000), first); // other entries than the sibling's
    read_offsets(&t, 0, 0, 2500);                              // which end within a basket
    assert_memory_equal(read_offsets(&t, 1, 0, 2500), own, 2501 * sizeof *own);
    close_lists(&t);
}

static void a_basket_read_in_pieces_is_unpacked_once(void **state) {
    (void)state;
    assert_int_equal(extra_baskets(FIXTURE("muons.root"), (int[]){2, 3}, 2, 300), 0);
}

static void lists_without_tables_read_their_counter_once(void **state) {
    (void)state;
    enum { JET_ID = 2, JET_PT = 3 }; // among the file's columns
    const char *path = shared_data("root/uproot-small-dy-nooffsets.root");
    int64_t for_one = extra_baskets(path, (int[]){JET_PT}, 1, 501);
    assert_true(for_one > 0);
    assert_int_equal(extra_baskets(path, (int[]){JET_PT, JET_ID}, 2, 501), for_one);
}

static double unpacked(const char *title, const char *stored) {
    wf_root_packing packing;
    assert_true(wf_root_parse_packing(WF_F64, title, &packing));
    double value;
    wf_root_decode(WF_F64, &packing, &value, (const uint8_t *)stored, 1);
    return value;
}

static void packed_floats_follow_their_titles(void **state) {
    (void)state;
    assert_true(unpacked("x[n][3]/d[-8, 8, 4]", "\0\0\0\5") == -3);
    assert_true(unpacked("[-pi,pi,2] an angle", "\0\0\0\1") == -M_PI / 2);
    assert_true(unpacked("[0,2*pi,2]", "\0\0\0\2") == M_PI);
    assert_true(unpacked("[0,0,4]", "\x80\0\x28") == -3); // 1.1000 x 2, and the sign
    assert_true(unpacked("no range [GeV]", "\x40\x40\0\0") == 3);
    wf_root_packing packing;
    assert_false(wf_root_parse_packing(WF_F32, "[low,high]", &packing));
}

static void assert_input_refused(const char *path, const char *tree, wf_input input,
                                 const char *words) {
    whole_column read;
    wf_error err;
    assert_refused(read_file(path, tree, &input, 1, 1, &read, &err), WF_EDATA, &err, words);
    assert_non_null(strstr(err.message, path));
}

static void mistakes_are_explained(void **state) {
    (void)state;
    const char *muons = FIXTURE("muons.root"), *trees = FIXTURE("trees.root");
    assert_input_refused(muons, NULL, INPUT("muon_Pt", WF_F32, .open = true),
                         "tree 'Events' has no column 'muon_Pt'; did you mean 'Muon_pt'?");
    assert_input_refused(muons, NULL, INPUT("Muon_pt", WF_F64),
                         "declare it as `input float Muon_pt[]`");
    assert_input_refused(muons, NULL, INPUT("MET_pt", WF_F32, .open = true),
                         "declare it as `input float MET_pt`");
    assert_input_refused(FIXTURE("shapes-lz4.root"), NULL,
                         INPUT("matrix", WF_I16, .rank = 2, .extents = {3, 2}),
                         "declare it as `input int16_t matrix[2][3]`");
    assert_input_refused(trees, NULL, INPUT("x", WF_F64),
                         "--tree; its trees are: first, folder/second");
    assert_input_refused(trees, "second", INPUT("x", WF_F64),
                         "no tree 'second'; its trees are: first");
    assert_input_refused(trees, "first", INPUT("red_[31m", WF_F64), "did you mean 'red\\x1b[31m'?");
}

static void the_lowest_event_that_does_not_fit_is_the_fault(void **state) {
    (void)state;
    // Entry 128 is too large for the first input, but the second fails before: entry 26 holds 260.
    const wf_input inputs[] = {INPUT("entry", WF_I8), INPUT("list", WF_U8, .open = true)};
    whole_column read[2];
    wf_error err;
    wf_status status =
        read_file(FIXTURE("shapes-zstd.root"), NULL, inputs, 2, UINT64_MAX, read, &err);
    assert_refused(status, WF_EFAULT, &err,
                   "shapes-zstd.root, entry 26, column 'list': input 'list' is declared uint8_t, "
                   "which cannot hold the value 260 unchanged");
    assert_int_equal(read[0].count, 26);
    assert_int_equal(VALUES(uint8_t, read[1])[read[1].count - 1], 250);
    release_columns(read, 2);
}

static void listings_are_aligned_and_harmless(void **state) {
    (void)state;
    wf_text text = {0};
    wf_error err;
    assert_succeeds(wf_source_list(FIXTURE("trees.root"), NULL, NULL, NULL, false, &text, &err),
                    &err);
    assert_string_equal(text.data, "first: 3 entries, 2 columns\n"
                                   "  type      name             size   on disk\n"
                                   "  double    x                93 B      93 B\n"
                                   "  double    red\\x1b[31m     100 B     100 B\n"
                                   "\n"
                                   "folder/second: 5 entries, 1 column\n"
                                   "  type      name      size   on disk\n"
                                   "  double    x        110 B     103 B\n");
    wf_text_release(&text);
    assert_succeeds(
        wf_source_list(FIXTURE("shapes-lz4.root"), NULL, NULL, "shapes", true, &text, &err), &err);
    assert_non_null(
        strstr(text.data, "{\"name\": \"matrix\", \"type\": \"int16_t\", \"shape\": [2, 3]"));
    assert_non_null(
        strstr(text.data, "{\"name\": \"list\", \"type\": \"float\", \"shape\": [null]"));
    wf_text_release(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_codec_gives_every_shape),
        cmocka_unit_test(every_layout_that_root_writes),
        cmocka_unit_test(every_old_version_of_tree),
        cmocka_unit_test(a_basket_may_have_several_blocks),
        cmocka_unit_test(chunks_end_where_clusters_do),
        cmocka_unit_test(cuts_suit_all_columns_and_bound_memory),
        cmocka_unit_test(lists_share_offsets_only_where_all_agree),
        cmocka_unit_test(a_basket_read_in_pieces_is_unpacked_once),
        cmocka_unit_test(lists_without_tables_read_their_counter_once),
        cmocka_unit_test(packed_floats_follow_their_titles),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(the_lowest_event_that_does_not_fit_is_the_fault),
        cmocka_unit_test(listings_are_aligned_and_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
