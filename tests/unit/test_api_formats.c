// test_api_formats.c: a format that a C caller supplies, and files that change between its runs.
#include <stdlib.h>
#include <string.h>

#include "arrow_abi.h"
#include "support/sources.h"

// A file is "BYTE", and then a byte for each entry of the column x.
typedef struct byte_file {
    const wf_input_file *file;
    uint64_t entries;
    int *open_count;
} byte_file;

typedef struct batch {
    struct ArrowArray column, *children[1];
    const void *buffers[2];
    uint8_t values[];
} batch;

static void keep_schema(struct ArrowSchema *schema) { schema->release = NULL; }

static struct ArrowSchema field = {"C", .name = "x"}, *fields[] = {&field};
static const struct ArrowSchema record = {"+s", .n_children = 1, .children = fields,
                                          .release = keep_schema};

static void free_batch(struct ArrowArray *array) {
    free(array->private_data);
    array->release = NULL;
}

static wf_status open_bytes(void *context, const wf_input_file *file, uint64_t size,
                            wf_file_layout *out, wf_error *err) {
    (void)err;
    byte_file *own = malloc(sizeof *own);
    *own = (byte_file){file, size - 4, context};
    ++*own->open_count;
    *out = (wf_file_layout){own, &record, &own->entries, 1};
    return WF_OK;
}

static wf_status read_bytes(void *handle, uint64_t begin, uint64_t end, const char *const *columns,
                            size_t count, struct ArrowSchema *schema, struct ArrowArray *array,
                            wf_error *err) {
    if (count != 1 || strcmp(columns[0], "x") != 0) return WF_EINTERNAL;
    int64_t length = (int64_t)(end - begin);
    batch *b = malloc(sizeof *b + end - begin);
    *b = (batch){{length, .n_buffers = 2, .buffers = b->buffers}, {&b->column}, {NULL, b->values}};
    *schema = record;
    *array = (struct ArrowArray){length,
                                 .n_buffers = 1,
                                 .n_children = 1,
                                 .buffers = b->buffers,
                                 .children = b->children,
                                 .release = free_batch,
                                 .private_data = b};
    wf_status status =
        wf_input_file_read(((byte_file *)handle)->file, 4 + begin, end - begin, b->values, err);
    if (status) free_batch(array);
    return status;
}

static void close_bytes(void *handle) {
    --*((byte_file *)handle)->open_count;
    free(handle);
}

static double sum_of(wf_job *job) {
    wf_result *result;
    wf_error err;
    assert_succeeds(wf_job_run(job, &result, &err), &err);
    double sum = wf_result_value(result, 0, 0);
    wf_result_free(result);
    return sum;
}

static void supplied_files_are_chained_listed_and_watched(void **state) {
    (void)state;
    int open_count = 0;
    const wf_file_format bytes = {sizeof bytes, "bytes",    "BYTE", NULL,       &open_count,
                                  open_bytes,   read_bytes, NULL,   close_bytes};
    const wf_file_format formats = {sizeof formats, "other", "OTHER", .next = &bytes};
    write_bytes("a", "BYTE\1\2\3", 7);
    write_npy("b", "|u1", "(1,)", "\12", 1);
    wf_error err;
    char *text;
    assert_succeeds(wf_describe_file_of(&formats, NULL, "a", NULL, WF_AS_INPUTS, &text, &err),
                    &err);
    assert_non_null(strstr(text, "input uint8_t x;"));
    wf_text_free(text);

    wf_kernel *kernel;
    wf_job *job;
    wf_result *result;
    assert_succeeds(
        wf_kernel_from_text("k", "input int x; output sum s; void event(void) { fill(s, x); }",
                            NULL, &kernel, &err),
        &err);
    assert_succeeds(wf_job_new(kernel, &job, &err), &err);
    assert_succeeds(wf_job_set_devices(job, "reference", &err), &err);
    assert_succeeds(wf_job_set_threads(job, 1, &err), &err);
    wf_job_set_formats(job, &formats);
    for (int changed = 0; changed < 2; changed++) {
        wf_job_clear_input(job);
        assert_succeeds(wf_job_add_file(job, "[ab]", &err), &err);
        assert_true(sum_of(job) == 16 + changed && sum_of(job) == 16 + changed);
        if (changed)
            write_npy("b", "|u1", "(1,)", "\13", 1);
        else
            write_bytes("a", "BYTE\1\2\4", 7);
        assert_refused(wf_job_run(job, &result, &err), WF_EDATA, &err,
                       changed ? "b: the file changed" : "a: the file changed");
    }
    wf_job_free(job);
    wf_kernel_free(kernel);
    assert_int_equal(open_count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(supplied_files_are_chained_listed_and_watched)};
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
