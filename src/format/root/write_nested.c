// write_nested.c: joins the flat lists of a nested column, or a string's, into streamed vectors.
#include "format/root/bytes.h"
#include "format/root/write_tree.h"

void wf_root_put_container_name(wf_text *out, const wf_shape *shape) {
    static const char *const numbers[] = {"bool",           "char",  "unsigned char", "short",
                                          "unsigned short", "int",   "unsigned int",  "Long64_t",
                                          "ULong64_t",      "float", "double"};
    int vectors = 1 + shape->nested + shape->rank - shape->is_string;
    for (int i = 0; i < vectors; i++) wf_text_put(out, "vector<");
    wf_text_put(out, shape->is_string ? "string" : numbers[shape->type]);
    for (int i = 0; i < vectors; i++) wf_text_put(out, i ? " >" : ">");
}

typedef struct joiner {
    const wf_shape *shape;
    const char *values; // the next of them
    struct level {
        const char *ends; // the next of them
        uint32_t start;   // of the next list, among the entry's items of the next depth
    } levels[WF_MAX_RANK];
    wf_text *out;
} joiner;

static uint32_t load(const char *bytes) { return wf_root_load32((const uint8_t *)bytes); }

static uint32_t next_length(joiner *j, int depth) {
    if (depth > j->shape->nested) return (uint32_t)j->shape->extents[depth - j->shape->nested - 1];
    struct level *level = &j->levels[depth];
    uint32_t start = level->start;
    level->start = load(level->ends);
    level->ends += sizeof level->start;
    return level->start - start;
}

static void put_list(joiner *j, int depth, uint32_t length) {
    enum { LONG_STRING = 255 };
    bool is_innermost = depth == j->shape->nested + j->shape->rank;
    bool is_string = is_innermost && j->shape->is_string;
    if (is_string) wf_root_put(j->out, length < LONG_STRING ? length : LONG_STRING, 1);
    if (!is_string || length >= LONG_STRING) wf_root_put(j->out, length, 4);
    if (!is_innermost) {
        while (length--) put_list(j, depth + 1, next_length(j, depth + 1));
    } else if (length) {
        size_t size = length * wf_type_size(j->shape->type);
        wf_text_append(j->out, j->values, size);
        j->values += size;
    }
}

void wf_root_put_containers(wf_text *out, const wf_shape *shape, const wf_root_array *values,
                            uint64_t entries, wf_text *sizes) {
    enum { STREAMER_VERSION = 9 };
    joiner j = {shape, values->bytes, .out = out};
    for (int depth = 1; depth <= shape->nested; depth++)
        j.levels[depth].ends = values[2 * (size_t)depth].bytes;
    const char *lengths = values[shape->nested ? 1 : -1].bytes;
    bool is_vector = shape->nested || !shape->is_string;
    for (uint64_t i = 0; i < entries; i++) {
        for (int depth = 1; depth <= shape->nested; depth++) j.levels[depth].start = 0;
        size_t start = is_vector ? wf_root_begin(out, STREAMER_VERSION) : out->size;
        put_list(&j, 0, load(lengths + 4 * i));
        if (is_vector) wf_root_end(out, start);
        wf_root_put(sizes, out->size - start, 4);
    }
}
