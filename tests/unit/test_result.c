// test_result.c: coverage, merging, and the result file.
#include <jansson.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/file.h"
#include "support/folding.h"

// The file that make_sample(0, 20) gave when its format was fixed. It must stay readable.
#define FIRST_FORMAT WF_SOURCE_DIR "/tests/unit/result_format_1.json"

static void fill_event(wf_result *result, uint64_t event) {
    uint64_t random = event;
    double x = draw_double(&random, -2, 2), w = fabs(draw_double(&random, -3, 0));
    wf_tally_add_count(result->tally, 0, WF_ROLE_FILLS, 0, event == 1 ? UINT64_MAX - 100 : 1);
    FILL(result, 1, event, draw_double(&random, -1070, 1000));
    FILL(result, 2, event, event == 3 ? NAN : x, (double)(event % 2), w);
    FILL(result, 3, event, 4 * x, x, w);
    FILL(result, 4, event, (double)(event % 3), event == 3 ? -INFINITY : x);
    FILL(result, 5, event, x, 0x1p62 + 1024 * (double)event);
    FILL(result, 6, event, event == 2 ? INFINITY : x);
    XXH128_hash_t hash = XXH3_128bits((uint64_t[]){event, 0, 1, 2}, 4 * sizeof event);
    wf_tally_add_rows(result->tally, 7, 1, (unsigned __int128)hash.high64 << 64 | hash.low64);
}

// Every kind of output, over some events of a chain of two files of ten entries.
static wf_result *make_sample(uint64_t begin, uint64_t end) {
    wf_arena arena = {0};
    const wf_field field = {"pair", .shape = {.type = WF_U8, .rank = 1, .extents = {2}}};
    wf_output outputs[] = {
        {.name = "count", .kind = WF_OUTPUT_COUNT},
        {.name = "sum", .kind = WF_OUTPUT_SUM},
        {.name = "map", .kind = WF_OUTPUT_HISTOGRAM, .weighted = true, .axis_count = 2},
        {.name = "profile", .kind = WF_OUTPUT_MEAN, .weighted = true, .axis_count = 1},
        {.name = "lowest", .kind = WF_OUTPUT_MIN, .axis_count = 1},
        {.name = "whole", .kind = WF_OUTPUT_SUM, .integer = true, .axis_count = 1},
        {.name = "mean", .kind = WF_OUTPUT_MEAN},
        {.name = "rows", .kind = WF_OUTPUT_ROWS, .field_count = 1, .fields = &field}};
    const char *names[] = {"\"even\"\n", "odd μ \xff"};
    MUST(wf_axis_regular(&arena, 3, -1, 1, &outputs[2].axes[0], &err));
    MUST(wf_axis_category(&arena, names, 2, &outputs[2].axes[1], &err));
    MUST(wf_axis_logarithmic(&arena, 3, 1, 10, &outputs[3].axes[0], &err));
    MUST(wf_axis_integer(&arena, 0, 3, &outputs[4].axes[0], &err));
    MUST(wf_axis_edges(&arena, (double[]){-1, 0.1}, 2, &outputs[5].axes[0], &err));
    outputs[2].axes[0].label = "x [cm]";
    wf_result *result = new_result(outputs, WF_COUNT_OF(outputs));
    wf_arena_release(&arena);

    wf_shape floats = {.type = WF_F32, .rank = 1, .extents = {2}};
    MUST(wf_result_set_table(result, "t", &floats, &(wf_table){(float[]){1, 2}, 1, .present = true},
                             &err));
    MUST(wf_result_set_param(result, "cut", &floats, (float[]){0.1F, 20}, &err));
    for (uint8_t i = 0; i < 2; i++) {
        wf_covered_part part = {WF_PART_FILE, i ? "b.root" : "a.root", {i},
                                UINT64_MAX,   10 * (uint64_t)i,        .entries = 10};
        MUST(wf_result_add_part(result, &part, &err));
    }
    for (uint64_t event = begin; event < end; event++) fill_event(result, event);
    MUST(wf_result_cover(result, begin, end, &err));
    MUST(wf_result_add_device(result, &(wf_device_share){"cpu", "lanes=8", end - begin}, &err));
    result->seconds = (double)(end - begin) / 8;
    return result;
}

static void assert_same_file(const wf_result *a, const wf_result *b) {
    wf_text first = {0}, second = {0};
    MUST(wf_result_to_json(a, &first, &err));
    MUST(wf_result_to_json(b, &second, &err));
    assert_string_equal(first.data, second.data);
    wf_text_release(&first);
    wf_text_release(&second);
}

static wf_result *through_json(wf_result *result) {
    wf_text text = {0};
    wf_result *copy = NULL;
    MUST(wf_result_to_json(result, &text, &err));
    MUST(wf_result_parse(text.data, text.size, &copy, &err));
    assert_same_file(result, copy);
    wf_text_release(&text);
    wf_result_free(result);
    return copy;
}

static void pieces_merge_into_the_whole(void **state) {
    (void)state;
    const wf_range pieces[] = {{15, 20}, {2, 4}, {7, 13}, {0, 2}, {13, 15}, {4, 7}};
    wf_result *whole = make_sample(0, 20), *merged = make_sample(0, 0);
    for (size_t i = 0; i < WF_COUNT_OF(pieces); i++) {
        wf_result *piece = through_json(make_sample(pieces[i].begin, pieces[i].end));
        MUST(wf_result_absorb(merged, piece, &err));
        merged = through_json(merged);
        wf_result_free(piece);
    }
    assert_same_file(merged, whole);
    wf_result_free(whole);
    wf_result_free(merged);
}

static void totals_cross_as_bytes(void **state) {
    (void)state;
    wf_result *whole = make_sample(0, 20), *sum = make_sample(9, 20), *rest = make_sample(0, 9);
    wf_text packed = {0};
    MUST(wf_result_pack_totals(rest, &packed, &err));
    MUST(wf_result_add_totals(sum, packed.data, packed.size, &err));
    assert_same_digest(sum->tally, whole->tally, true);
    assert_int_equal(sum->devices->events, 20);
    for (size_t size = 0; size < packed.size; size += 7)
        REFUSED(wf_result_add_totals(sum, packed.data, size, &err), WF_EINTERNAL, "other outputs");
    wf_text_release(&packed);
    wf_result_free(whole);
    wf_result_free(sum);
    wf_result_free(rest);
}

static void check_refused(wf_result *other, const char *words) {
    wf_result *first = make_sample(5, 15), *untouched = make_sample(5, 15);
    REFUSED(wf_result_absorb(first, other, &err), WF_EDATA, words);
    assert_same_file(first, untouched);
    wf_result_free(first);
    wf_result_free(untouched);
    wf_result_free(other);
}

static void overlaps_and_mismatches_are_refused(void **state) {
    (void)state;
    check_refused(make_sample(12, 20), "both hold entries 2:5 of b.root");
    wf_result *other = make_sample(0, 2);
    other->parts[0].fingerprint[0] = 1;
    check_refused(other, "entries 0:2 of b.root, which has the same content as a.root");
    other = make_sample(0, 5);
    MUST(wf_result_set(other, WF_SETTING_PARAM, "cut", "0.1,21", &err));
    check_refused(other, "parameter cut is 0.1,20 in one result and 0.1,21 in the other");
    other = make_sample(0, 5);
    wf_table table = {(float[]){1, 3}, 2, .present = true};
    MUST(wf_result_set_table(other, "t", &(wf_shape){.type = WF_F32}, &table, &err));
    check_refused(other, "the table t");
    other = make_sample(0, 5);
    MUST(wf_result_set(other, WF_SETTING_COLUMN, "met", "PFMET_pt", &err));
    check_refused(other, "column for met is not set in one result and PFMET_pt");
    other = make_sample(0, 5);
    other->fingerprint[15]++;
    check_refused(other, "different versions of the kernel test.wf");
    other = make_sample(0, 5);
    other->arithmetic++;
    check_refused(other, "arithmetic");
    other = make_sample(0, 5);
    other->parts[0].seed = 3;
    check_refused(other, "seed");
}

static wf_result *make_run(const wf_covered_part *parts, int count, uint64_t begin, uint64_t end) {
    wf_result *result = new_result(NULL, 0);
    for (int i = 0; i < count; i++) MUST(wf_result_add_part(result, &parts[i], &err));
    MUST(wf_result_cover(result, begin, end, &err));
    return through_json(result);
}

static void check_merges(wf_result *a, wf_result *b, uint64_t events, size_t parts) {
    MUST(wf_result_absorb(a, b, &err));
    assert_int_equal(a->events, events);
    assert_int_equal(a->part_count, parts);
    wf_result_free(through_json(a));
    wf_result_free(b);
}

static void only_the_same_events_overlap(void **state) {
    (void)state;
    const wf_covered_part seeds[] = {
        {.seed = 1, .entries = 9}, {.seed = 1, .entries = UINT64_MAX}, {.seed = 2, .entries = 9}};
    check_merges(make_run(seeds, 1, 0, 9), make_run(seeds + 1, 1, 9, UINT64_MAX), UINT64_MAX, 1);
    check_merges(make_run(seeds, 1, 0, 9), make_run(seeds + 2, 1, 0, 9), 18, 2);
    const wf_covered_part twice[] = {{WF_PART_FILE, "a", .entries = 5},
                                     {WF_PART_FILE, "a", .first_event = 5, .entries = 5}};
    check_merges(make_run(twice, 2, 0, 5), make_run(twice, 2, 5, 10), 10, 2);
    const wf_covered_part memory = {WF_PART_MEMORY, .entries = 4};
    check_merges(make_run(&memory, 1, 0, 4), make_run(&memory, 1, 0, 4), 8, 2);

    wf_result *a = make_run(seeds, 1, 0, 5), *b = make_run(seeds + 1, 1, 4, 20);
    REFUSED(wf_result_absorb(a, b, &err), WF_EDATA, "both hold events 4:5 of seed 1");
    REFUSED(wf_result_cover(a, 4, 6, &err), WF_EINTERNAL, "twice");
    REFUSED(wf_result_cover(a, 8, 10, &err), WF_EINTERNAL, "outside");
    wf_result_free(a);
    wf_result_free(b);
}

static void many_seeds_merge_and_none_twice(void **state) {
    (void)state;
    wf_result *all = new_result(NULL, 0);
    for (uint64_t i = 0; i < 200; i++) {
        uint64_t half = i / 100;
        wf_result *piece =
            make_run(&(wf_covered_part){.seed = i % 100, .entries = 4}, 1, 2 * half, 2 * half + 2);
        MUST(wf_result_absorb(all, piece, &err));
        REFUSED(wf_result_absorb(all, piece, &err), WF_EDATA, "overlap");
        wf_result_free(piece);
    }
    assert_int_equal(all->events, 400);
    assert_int_equal(all->part_count, 100);
    wf_result_free(through_json(all));
}

// Ranges have been joined, and a part added, by the time that the events are found to be too many.
static void a_merge_that_fails_halfway_changes_nothing(void **state) {
    (void)state;
    const wf_covered_part parts[] = {
        {.seed = 1, .entries = 20}, {.seed = 2, .entries = 1}, {.seed = 3, .entries = UINT64_MAX}};
    wf_result *into = make_run(parts, 1, 0, 5), *from = make_run(parts, 1, 5, 7), *before = NULL;
    MUST(wf_result_cover(into, 7, 9, &err));
    MUST(wf_result_cover(into, 12, 15, &err));
    for (int i = 1; i < 3; i++) {
        wf_result *more = make_run(parts + i, 1, 0, i == 1 ? 1 : UINT64_MAX - 3);
        MUST(wf_result_absorb(from, more, &err));
        wf_result_free(more);
    }
    MUST(wf_result_clone(into, &before, &err));
    REFUSED(wf_result_absorb(into, from, &err), WF_EDATA, "2^64 events");
    assert_same_file(into, before);
    check_merges(into, make_run(parts + 1, 1, 0, 1), 11, 2);
    wf_result_free(from);
    wf_result_free(before);
}

static void the_first_format_stays_readable(void **state) {
    (void)state;
    wf_result *now = make_sample(0, 20), *then = NULL;
    MUST(wf_result_read_file(FIRST_FORMAT, &then, &err));
    assert_same_digest(now->tally, then->tally, true);
    wf_text text = {0};
    MUST(wf_result_to_json(now, &text, &err));
    assert_contains(text.data, "{\"kind\": \"count\", \"value\": 18446744073709551534}");
    assert_contains(text.data, "\"value\": \"inf\", \"count\": 20, \"variance\": \"nan\"");
    assert_contains(text.data, "[\"\\\"even\\\"\\u000a\", \"odd μ \\\\xff\"]");
    wf_text_release(&text);
    wf_result_free(now);
    wf_result_free(then);
}

static void a_reformatted_file_reads(void **state) {
    (void)state;
    json_t *root = json_load_file(FIRST_FORMAT, JSON_DECODE_INT_AS_REAL, NULL);
    json_object_set_new(root, "note", json_string("added"));
    char *dump = json_dumps(root, JSON_INDENT(4) | JSON_SORT_KEYS | JSON_ENSURE_ASCII);
    wf_text text = {0};
    wf_text_printf(&text, "\xef\xbb\xbf%s\r\n", dump);
    wf_result *original = NULL, *copy = NULL;
    MUST(wf_result_read_file(FIRST_FORMAT, &original, &err));
    MUST(wf_result_parse(text.data, text.size, &copy, &err));
    assert_same_file(original, copy);
    wf_result_free(original);
    wf_result_free(copy);
    wf_text_release(&text);
    free(dump);
    json_decref(root);
}

// A change to a byte is refused, unless it changes no value: the last digit of a double, say.
static void damage_is_noticed(void **state) {
    (void)state;
    wf_text text = {0};
    wf_result *original = NULL, *damaged = NULL;
    MUST(wf_file_read(FIRST_FORMAT, 1 << 20, &text, &err));
    MUST(wf_result_parse(text.data, text.size, &original, &err));
    size_t tried = 0, accepted = 0;
    for (size_t at = 0; at < text.size; at++) {
        char good = text.data[at];
        if (!strchr("0123456789", good) && at % 7) continue;
        text.data[at] ^= 1;
        wf_status status = wf_result_parse(text.data, text.size, &damaged, NULL);
        text.data[at] = good;
        tried++;
        if (status == WF_EDATA) continue;
        assert_int_equal(status, WF_OK);
        assert_same_file(original, damaged);
        wf_result_free(damaged);
        accepted++;
    }
    assert_true(accepted < tried / 30);

    REFUSED(wf_result_parse(text.data, 500, &damaged, &err), WF_EDATA, "cut short");
    REFUSED(wf_result_parse(NULL, 0, &damaged, &err), WF_EDATA, "empty");
    REFUSED(wf_result_parse("[1]", 3, &damaged, &err), WF_EDATA, "not a Warpfold result");
    REFUSED(wf_result_parse("{\"format\":4}", 12, &damaged, &err), WF_EDATA, "newer");
    strstr(text.data, "\"count\": 20")[10] = '1';
    REFUSED(wf_result_parse(text.data, text.size, &damaged, &err), WF_EDATA, "values of mean");
    wf_result_free(original);
    wf_text_release(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(pieces_merge_into_the_whole),
                                       cmocka_unit_test(totals_cross_as_bytes),
                                       cmocka_unit_test(overlaps_and_mismatches_are_refused),
                                       cmocka_unit_test(only_the_same_events_overlap),
                                       cmocka_unit_test(many_seeds_merge_and_none_twice),
                                       cmocka_unit_test(a_merge_that_fails_halfway_changes_nothing),
                                       cmocka_unit_test(the_first_format_stays_readable),
                                       cmocka_unit_test(a_reformatted_file_reads),
                                       cmocka_unit_test(damage_is_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
