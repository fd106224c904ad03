// test_arrow.c: Arrow's arrays and streams, and grids from memory, through the public interface.
#include <errno.h>
#include <string.h>

#include "base/arena.h"
#include "format/arrow/arrow.h"
#include "support/support.h"

static wf_arena arena;
static int alive; // roots that have not been released
static wf_error err;

static void release_schema(struct ArrowSchema *schema) { schema->release = NULL, alive--; }
static void release_array(struct ArrowArray *array) { array->release = NULL, alive--; }

typedef struct node {
    struct ArrowSchema schema;
    struct ArrowArray array;
} node;

// `valid` has a bit for each item, from before the offset, or is 0 for no bitmap.
static node *make(const char *name, const char *format, int64_t offset, int64_t length,
                  uint16_t valid, const void *buffer, node *first, node *second) {
    node *n = WF_NEW(&arena, node, 1);
    n->schema = (struct ArrowSchema){format, name, .n_children = !!first + !!second,
                                     .children = WF_NEW(&arena, struct ArrowSchema *, 2)};
    n->array = (struct ArrowArray){length,
                                   -1,
                                   offset,
                                   buffer ? 2 : 1,
                                   n->schema.n_children,
                                   WF_NEW(&arena, const void *, 2),
                                   .children = WF_NEW(&arena, struct ArrowArray *, 2)};
    n->array.buffers[0] = valid ? wf_arena_copy(&arena, &valid, sizeof valid) : NULL;
    n->array.buffers[1] = buffer;
    for (int i = 0; i < n->schema.n_children; i++) {
        n->schema.children[i] = &(i ? second : first)->schema;
        n->array.children[i] = &(i ? second : first)->array;
    }
    return n;
}

static node *leaf(const char *name, const char *format, int64_t offset, int64_t length,
                  uint16_t valid, const void *values) {
    return make(name, format, offset, length, valid, values, NULL, NULL);
}

static node *as_root(node *n) {
    n->schema.release = release_schema;
    n->array.release = release_array;
    alive += 2;
    return n;
}

typedef struct setup {
    wf_kernel *kernel;
    wf_job *job;
} setup;

static setup start(const char *inputs, const char *value) {
    wf_text text = {0};
    setup s;
    wf_text_printf(&text, "%s; output sum s; void event(void) { fill(s, %s); }", inputs, value);
    if (wf_kernel_from_text("k.wf", text.data, NULL, &s.kernel, &err)) fail_msg("%s", err.message);
    wf_text_release(&text);
    assert_int_equal(wf_job_new(s.kernel, &s.job, &err), WF_OK);
    assert_int_equal(wf_job_set_devices(s.job, "reference", &err), WF_OK);
    return s;
}

// Runs the job unless `status` has failed, and expects the sum or else the words.
static void finish(setup s, wf_status status, double sum, const char *words) {
    wf_result *result = NULL;
    if (!status) status = wf_job_run(s.job, &result, &err);
    if (status ? !words || !strstr(err.message, words)
               : words || wf_result_value(result, 0, 0) != sum)
        fail_msg("expected %s, not %s", words ? words : "a sum",
                 status ? err.message : wf_format_double(wf_result_value(result, 0, 0)).text);
    wf_result_free(result);
    wf_job_free(s.job);
    wf_kernel_free(s.kernel);
    assert_int_equal(alive, 0);
}

static void check(node *n, const char *inputs, const char *value, double sum, const char *words) {
    setup s = start(inputs, value);
    as_root(n);
    finish(s, wf_job_set_arrow_array(s.job, NULL, &n->schema, &n->array, &err), sum, words);
}

static const double powers[] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512};

static void offsets_add_up_and_nulls_take_the_default(void **state) {
    (void)state;
    // The rows see x[3], x[4] and x[5], and the bits 8, 9 and 10.
    node *x = leaf("x", "g", 1, 5, 0, powers), *on = leaf("on", "b", 6, 5, 0, "\xff\x05");
    node *batch = make("", "+s", 2, 3, 0, NULL, x, on);
    check(batch, "input double x; input bool on", "x * on", 8 + 32, NULL);
    check(batch, "input short x; input int other = 2", "x * other", 112, NULL);
    check(batch, "input bool x", "x", 0, "entry 0, column 'x': input 'x' is declared bool");
    check(batch, "input bool On", "On", 0, "did you mean 'on'?");
    batch = make("", "+s", 2, 3, 0x0f, NULL, leaf("x", "g", 1, 5, 0x2f, powers), NULL);
    check(batch, "input double x = 0.5", "x", 8 + 0.5 + 0.5, NULL);
    check(batch, "input double x", "x", 0, "entry 1, column 'x': it is null");
    check(leaf(NULL, "e", 1, 2, 0, (uint16_t[]){0, 0x3c00, 0xc100}), "input float h", "h", -1.5,
          NULL);
    check(leaf(NULL, "s", 0, 2, 0, &"-\1\0\2\0"[1]), "input short s16", "s16", 3, NULL);
    x->schema.dictionary = &on->schema;
    check(x, "input double x", "x", 0, "dictionary-encoded");
    check(leaf("x", "tdD", 0, 1, 0, powers), "input int x", "x", 0, "does not hold plain numbers");
}

static void lists_may_start_anywhere_and_be_null(void **state) {
    (void)state;
    static const char value[] = "len(x) ? 1000 * len(x) + x[len(x) - 1] : 0";
    const int32_t narrow[] = {0, 1, 3, 5, 5, 8};
    const int64_t wide[] = {0, 1, 3, 5, 5, 8}, falling[] = {0, 2, 1, 3};
    node *items = leaf("item", "g", 1, 8, 0, powers);
    check(make("", "+l", 1, 4, 0, narrow, items, NULL), "input double x[]", value, 7296, NULL);
    node *list = make("", "+L", 1, 4, 0x1b, wide, items, NULL); // the null one spans items
    check(list, "input float x[] = {}", value, 5264, NULL);
    check(list, "input float x[] = {7}", value, 6271, NULL);
    check(list, "input float x[]", value, 0, "entry 1, column 'x': it is null");
    check(list, "input float x", "x", 0, "holds a list per entry");
    check(make("", "+l", 1, 4, 0, narrow, leaf("item", "g", 1, 8, 0xff, powers), NULL),
          "input double x[] = {}", value, 0, "entry 3, column 'x': an item of the list is null");
    check(make("", "+L", 0, 3, 0, falling, items, NULL), "input double x[]", value, 0, "malformed");
    check(make("", "+L", 0, 5, 0, wide, leaf("item", "g", 0, 7, 0, powers), NULL),
          "input double x[]", value, 0, "malformed");
    node *pairs = make("p", "+w:2", 1, 3, 0x0b, NULL, items, NULL);
    check(pairs, "input double x[2] = {0, 1}", "x[1]", 16 + 1 + 256, NULL);
    check(pairs, "input double x[] = {}", value, 4272, NULL);
    node *muons =
        make("Muon", "+l", 0, 2, 0, narrow, make("item", "+s", 0, 3, 0, NULL, pairs, NULL), NULL);
    pairs->array.null_count = 0;
    check(make("", "+s", 0, 2, 0, NULL, muons, NULL), "input double x[][2] from \"Muon.p\"",
          "x[len(x) - 1][0]", 8 + 128, NULL);
}

typedef struct producer {
    int next, failing;
} producer;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    (void)stream;
    *out = (struct ArrowSchema){"g", .release = release_schema};
    alive++;
    return 0;
}

// Batches of 1, 0 and 3 powers.
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    producer *p = stream->private_data;
    if (p->next == p->failing) return EIO;
    if (p->next == 3) return out->release = NULL, 0;
    *out = leaf("", "g", p->next > 0, (int[]){1, 0, 3}[p->next], 0, powers)->array;
    out->release = release_array;
    p->next++, alive++;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the disk is gone";
}

static void release_stream(struct ArrowArrayStream *stream) { stream->release = NULL, alive--; }

static void a_stream_stands_beside_other_columns(void **state) {
    (void)state;
    for (int failing = 2; failing < 5; failing += 2) {
        setup s = start("input double x, y", "x * y");
        struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream,
                                          &(producer){0, failing}};
        alive++;
        wf_status status = wf_job_set_arrow_stream(s.job, "x", &stream, &err);
        assert_null(stream.release);
        assert_int_equal(wf_job_set_arrow_stream(s.job, "x", &stream, NULL), WF_EUSAGE);
        if (!status)
            status = wf_job_set_column(s.job, "y", WF_HOST_MEMORY, WF_F64, powers, 4, &err);
        finish(s, status, 85, failing == 2 ? "after 1 entries: the disk is gone" : NULL);
    }
}

static void values_of_the_declared_type_are_not_copied(void **state) {
    (void)state;
    node *n = as_root(leaf("", "g", 2, 5, 0x7c, powers));
    const wf_input input = {"x", {.type = WF_F64}, (const char *[]){"x"}, .column_count = 1};
    wf_arrow_data *data;
    wf_arrow_column *column;
    wf_stored_values read;
    assert_int_equal(wf_arrow_take_array(&n->schema, &n->array, &data, &err), WF_OK);
    assert_int_equal(wf_arrow_column_new(data, &input, &column, &err), WF_OK);
    wf_arrow_drop(data);
    void *buffers = wf_arrow_format.new_state(1, NULL);
    assert_int_equal(wf_arrow_format.decode(column, buffers, 0, 1, 4, &read, &err), WF_OK);
    assert_ptr_equal(read.values, powers + 3);
    wf_arrow_format.free_state(buffers);
    wf_arrow_column_free(column);
    assert_int_equal(alive, 0);
}

static void grids_come_from_memory_too(void **state) {
    (void)state;
    static const struct {
        wf_grid_kind kind;
        size_t count;
        const char *words;
    } cases[] = {{WF_GRID_OF_BINS, 2, NULL},
                 {WF_GRID_OF_NODES, 6, NULL},
                 {WF_GRID_OF_BINS, 6, "its axes need 2 values"}};
    const wf_grid_axis axes[] = {{powers, 2}, {powers + 4, 3}};
    for (size_t i = 0; i < WF_COUNT_OF(cases); i++) {
        setup s =
            start("table grid int t[][]", "t[len(t) - 1][len(t[0]) - 1] + coordinates(t, 1)[2]");
        wf_job_set_event_count(s.job, 1);
        assert_int_equal(wf_job_set_table(s.job, "t", WF_F64, powers, 2, NULL), WF_EUSAGE);
        finish(s,
               wf_job_set_grid(s.job, "t", cases[i].kind, axes, 2, WF_F64, powers, cases[i].count,
                               &err),
               powers[cases[i].count - 1] + 64, cases[i].words);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(offsets_add_up_and_nulls_take_the_default),
                                       cmocka_unit_test(lists_may_start_anywhere_and_be_null),
                                       cmocka_unit_test(a_stream_stands_beside_other_columns),
                                       cmocka_unit_test(values_of_the_declared_type_are_not_copied),
                                       cmocka_unit_test(grids_come_from_memory_too)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    wf_arena_release(&arena);
    return failed;
}
