// events.c: a file of events in any format. It is listed, and its columns are read twice, in chunks
// of two sizes. What is read must not depend on the chunks.
#include <string.h>

#include "fold/hash.h"
#include "format/visit.h"
#include "fuzz/fuzz.h"
#include "source/source.h"

enum { MOST_TREES = 3, MOST_INPUTS = 40, MOST_EVENTS = 300, WIDEST = 1 << 12 };
static const unsigned BAD_DATA = STATUS(EDATA) | STATUS(EFAULT);

typedef struct reading {
    uint64_t variant;
    bool accepted;
} reading;

// Kernels trust that the ends of a nested input's lists rise to the length of its next flat list.
static void check_ends(const wf_chunk *chunk, const wf_input *inputs, int i, int32_t event) {
    int values = i - inputs[i].level;
    const int32_t *ends = chunk->columns[i].values, *own = chunk->columns[i].offsets;
    const int32_t *next =
        chunk->columns[i < values + inputs[values].shape.nested ? i + 1 : values].offsets;
    int32_t end = 0;
    for (int32_t k = own[event]; k < own[event + 1]; end = ends[k++]) REQUIRE(ends[k] >= end);
    REQUIRE(end == next[event + 1] - next[event]);
}

static void hash_chunk(const wf_chunk *chunk, const wf_source_request *request, wf_hash *hash) {
    for (int32_t event = 0; event < chunk->events; event++) {
        for (int i = 0; i < request->input_count; i++) {
            const wf_shape *shape = &request->inputs[i].shape;
            const wf_column *column = &chunk->columns[i];
            int32_t first = shape->open ? column->offsets[event] : event;
            int32_t items = shape->open ? column->offsets[event + 1] - first : 1;
            REQUIRE(first >= 0 && items >= 0 && (!shape->open || items <= column->longest));
            REQUIRE((uintptr_t)column->values % wf_type_size(shape->type) == 0);
            if (request->inputs[i].level) check_ends(chunk, request->inputs, i, event);
            size_t size = (size_t)wf_shape_width(shape) * wf_type_size(shape->type);
            wf_hash_word(hash, (uint64_t)items);
            if (!items || !size) continue;
            const uint8_t *values = (const uint8_t *)column->values + (size_t)first * size;
            for (size_t k = 0; shape->type == WF_BOOL && k < (size_t)items * size; k++)
                REQUIRE(values[k] <= 1);
            wf_hash_bytes(hash, values, (size_t)items * size);
        }
    }
}

static bool read_events(wf_source *source, const wf_source_request *request, uint64_t step,
                        char digest[33]) {
    wf_reader *reader;
    MUST_SUCCEED(wf_reader_open(source, &reader, &error));
    wf_hash hash;
    wf_hash_start(&hash);
    uint64_t last = wf_source_events(source) < MOST_EVENTS ? wf_source_events(source) : MOST_EVENTS;
    bool sound = true;
    for (uint64_t begin = 0, end; sound && begin < last; begin = end) {
        if (!(sound = SUCCEEDS(wf_source_cut(source, begin, step, &end, &error), BAD_DATA))) break;
        REQUIRE(end > begin && end <= wf_source_events(source));
        if (end > begin + step) end = begin + step;
        if (end > last) end = last;
        wf_chunk chunk;
        if (!(sound = SUCCEEDS(wf_reader_read(reader, begin, end, &chunk, &error), BAD_DATA)))
            break;
        REQUIRE(chunk.first_event == begin && (uint64_t)chunk.events == end - begin);
        hash_chunk(&chunk, request, &hash);
    }
    wf_hash_finish(&hash, digest);
    wf_reader_close(reader);
    return sound;
}

static bool read_twice(const wf_source_request *request) {
    wf_source *source;
    if (!SUCCEEDS(wf_source_open(request, &source, &error), BAD_DATA)) return false;
    char whole[33], pieces[33];
    bool sound = read_events(source, request, MOST_EVENTS, whole);
    REQUIRE(read_events(source, request, 7, pieces) == sound);
    REQUIRE(!sound || strcmp(whole, pieces) == 0);
    wf_source_close(source);
    return sound;
}

// Each column as it is stored, or else all as one other type, and with defaults.
static int declare(const wf_catalog *catalog, int other_type, wf_input *inputs) {
    static const uint64_t zeros[WIDEST];
    int count = 0;
    for (int i = 0; i < catalog->column_count && count < MOST_INPUTS; i++) {
        const wf_stored_column *column = &catalog->columns[i];
        if (column->refusal || (catalog->lengths && catalog->lengths[i] != catalog->entries))
            continue;
        int32_t width = wf_shape_width(&column->shape);
        if (width < 1 || width > WIDEST || count + column->shape.nested >= MOST_INPUTS) continue;
        static const char *const any = "x";
        wf_input *input = &inputs[count++];
        *input = (wf_input){any,
                            column->shape,
                            column->name ? &column->name : &any,
                            1,
                            .optional = other_type >= 0,
                            .fallback = zeros};
        if (other_type >= 0) input->shape.type = (wf_type)other_type;
        for (int level = 1; level <= column->shape.nested; level++) {
            inputs[count] = *input;
            inputs[count].shape = (wf_shape){WF_I32, .open = true};
            inputs[count++].level = level;
        }
    }
    return count;
}

static wf_status read_trees(wf_visit *visit, void *context, wf_error *err) {
    reading *r = context;
    for (int i = 0; i < visit->contents.tree_count && i < MOST_TREES; i++) {
        const wf_tree_name *tree = &visit->contents.trees[i];
        if (tree->refusal) continue;
        wf_catalog catalog;
        WF_TRY(visit->format->catalog(&visit->contents, tree->path, &visit->arena, &catalog, err));
        wf_input inputs[MOST_INPUTS];
        wf_source_request request = {
            inputs, declare(&catalog, -1, inputs), &visit->path, 1, tree->path, .threads = 1};
        if (!request.input_count) continue;
        r->accepted |= read_twice(&request);
        if (!catalog.is_text && r->variant % 4) continue;
        declare(&catalog, (int)(r->variant / 4 % (WF_F64 + 1)), inputs);
        read_twice(&request);
    }
    return WF_OK;
}

static void require_compiles(const char *inputs) {
    wf_text text = {0};
    wf_text_printf(&text, "%svoid event(void) {}", inputs);
    wf_kernel *kernel;
    MUST_SUCCEED(wf_kernel_from_text("declared", text.data, NULL, &kernel, &error));
    wf_kernel_free(kernel);
    wf_text_release(&text);
}

// One form for each file, since each parses it anew. The slowest has the fewest turns.
static void list(const char *path, uint64_t turn) {
    unsigned flags = turn % 16 == 0 ? WF_AS_INPUTS : turn % 2 ? WF_AS_JSON : 0;
    char *text;
    if (!SUCCEEDS(wf_describe_file(path, NULL, flags, &text, &error), STATUS(EDATA))) return;
    REQUIRE(is_harmless(text));
    if (flags == WF_AS_JSON) REQUIRE(is_json(text));
    if (flags == WF_AS_INPUTS) require_compiles(text);
    wf_text_free(text);
}

bool fuzz(const char *bytes, size_t size) {
    const char *path = as_file(bytes, size);
    reading r = {.variant = pick(bytes, size)};
    if (!SUCCEEDS(wf_visit_file(path, read_trees, &r, &error), STATUS(EDATA))) return false;
    list(path, r.variant >> 32);
    return r.accepted;
}
