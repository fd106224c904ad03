// mask.c: the JSON in which experiments list the luminosity blocks that are good for physics.
#include "source/mask.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "data/number.h"
#include "format/format.h"

typedef struct range {
    uint32_t run, first, last;
} range;

static bool read_block(const json_t *value, uint32_t *out) {
    double number = json_is_number(value) ? json_number_value(value) : -1;
    if (number < 0 || number > UINT32_MAX) return false;
    *out = (uint32_t)number;
    return *out == number;
}

static wf_status read_ranges(json_t *mask, range *ranges, size_t *count, wf_error *err) {
    const char *key;
    json_t *list, *pair;
    json_object_foreach (mask, key, list) {
        wf_scalar run;
        size_t i;
        if (wf_parse_scalar(WF_U32, key, &run, NULL) || !json_is_array(list))
            return wf_fail(err, WF_EDATA,
                           "\"%s\" is not a run with its blocks, as in {\"273158\": [[1, 1283]]}",
                           key);
        json_array_foreach (list, i, pair) {
            range *r = &ranges[(*count)++];
            r->run = (uint32_t)run;
            if (json_array_size(pair) != 2 || !read_block(json_array_get(pair, 0), &r->first) ||
                !read_block(json_array_get(pair, 1), &r->last) || r->first > r->last)
                return wf_fail(err, WF_EDATA,
                               "run %s: range %zu is not [first, last], two whole numbers in order",
                               key, i + 1);
        }
    }
    return WF_OK;
}

static int by_start(const void *a, const void *b) {
    const range *x = a, *y = b;
    if (x->run != y->run) return x->run < y->run ? -1 : 1;
    return (x->first > y->first) - (x->first < y->first);
}

// Joins ranges that overlap, or that come within `reach` of it.
static size_t join(range *ranges, size_t count, uint64_t reach) {
    qsort(ranges, count, sizeof *ranges, by_start);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        range *before = &ranges[kept - (kept > 0)];
        if (!kept || before->run != ranges[i].run || ranges[i].first > before->last + reach)
            ranges[kept++] = ranges[i];
        else if (ranges[i].last > before->last)
            before->last = ranges[i].last;
    }
    return kept;
}

wf_status wf_mask_sort(uint32_t *rows, size_t *count, wf_error *err) {
    range *ranges = (range *)rows;
    for (const range *r = ranges; r < ranges + *count; r++)
        if (r->first > r->last)
            return wf_fail(err, WF_EDATA,
                           "a mask's rows are run, first block, last block, but one is %" PRIu32
                           ", %" PRIu32 ", %" PRIu32,
                           r->run, r->first, r->last);
    *count = join(ranges, *count, 0);
    return WF_OK;
}

wf_status wf_mask_read(const wf_input_file *file, wf_arena *arena, const uint32_t **rows,
                       size_t *count, wf_error *err) {
    char *text = wf_arena_alloc(arena, file->size + 1, 1);
    range *ranges = WF_NEW(arena, range, file->size / 5 + 1); // "[1,1]" is the shortest
    WF_TRY(wf_input_file_read(file, 0, file->size, text, err));
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t problem;
    errno = 0; // Jansson would blame the text
    json_t *mask = json_loadb(text + mark, file->size - mark, JSON_REJECT_DUPLICATES, &problem);
    if (!mask && errno == ENOMEM) return wf_out_of_memory(err);
    if (!mask)
        return wf_fail(err, WF_EDATA, "line %d, column %d: not valid JSON: %s", problem.line,
                       problem.column, problem.text);
    *count = 0;
    wf_status status = read_ranges(mask, ranges, count, err);
    json_decref(mask);
    *count = status ? 0 : join(ranges, *count, 1);
    *rows = &ranges->run;
    return status;
}

// ---- As a format, JSON is only recognised: it holds no events.

static bool recognises(const uint8_t *head, size_t size) {
    size_t at = size >= 3 && memcmp(head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (at < size && isspace(head[at])) at++;
    return at < size && head[at] == '{';
}

static wf_status open_file(const wf_input_file *file, wf_arena *arena, wf_contents *out,
                           wf_error *err) {
    (void)file, (void)err;
    *out = (wf_contents){WF_NEW(arena, wf_tree_name, 1), .tree_count = 1};
    return WF_OK;
}

static wf_status refuse(const wf_contents *contents, const char *tree, wf_arena *arena,
                        wf_catalog *out, wf_error *err) {
    (void)contents, (void)tree, (void)arena, (void)out;
    return wf_fail(
        err, WF_EDATA,
        "not a ROOT, NumPy or CSV file: it is JSON; a luminosity mask goes to --table, and "
        "events are read in Python with awkward.from_json and given to Kernel.run");
}

const wf_format wf_json_format = {"json", recognises, open_file, .catalog = refuse};
