// test_cuda_lists.c: lists in CUDA memory. Under the mock driver, which runs no kernel, only the
// checks of their offsets and the driver's rules are tested; test_devices.py runs it so.
#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "device/cuda_api.h"
#include "warpfold.h"

enum { EVENTS = 300000, FIRST = 5, MOST_ITEMS = FIRST + 4 * EVENTS + 100 };

static const char kernel_text[] =
    "input int x[], twin[]; param int bad = -1; output sum s;"
    "void event(void) {"
    "    int copy[len(x)];"
    "    for (int i = 0; i < len(x); i++) copy[len(x) - 1 - i] = x[i];"
    "    for (int i = 0; i < len(x); i++) { assert(x[i] != bad); fill(s, copy[i] + twin[i]); }"
    "}";

typedef struct fixture {
    wf_cuda_api cuda;
    void *context, *stream;
    wf_cuda_address values, offsets;
    int32_t host_values[MOST_ITEMS];
    int64_t host_offsets[EVENTS + 1];
    wf_kernel *kernel;
    wf_job *job;
    wf_error err;
} fixture;

// Works in the first GPU's primary context, as another library would.
static bool start_driver(fixture *f) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) return false;
#define LOOK_UP(name, ...) *(void **)&f->cuda.name = dlsym(driver, #name);
    WF_CUDA_FUNCTIONS(LOOK_UP)
    return !(f->cuda.cuInit(0) || f->cuda.cuDevicePrimaryCtxRetain(&f->context, 0) ||
             f->cuda.cuCtxPushCurrent_v2(f->context) || f->cuda.cuStreamCreate(&f->stream, 1) ||
             f->cuda.cuMemAlloc_v2(&f->values, sizeof f->host_values) ||
             f->cuda.cuMemAlloc_v2(&f->offsets, sizeof f->host_offsets) ||
             f->cuda.cuCtxPopCurrent_v2(&f->context));
}

static int set_up(void **state) {
    fixture *f = *state = calloc(1, sizeof *f);
    if (!f) return -1;
    for (int i = 0; i < MOST_ITEMS; i++) f->host_values[i] = i;
    f->host_offsets[0] = FIRST;
    for (int i = 0; i < EVENTS; i++)
        f->host_offsets[i + 1] = f->host_offsets[i] + (i == EVENTS - 7 ? 100 : i % 5);
    if (!start_driver(f)) return 0;
    return wf_kernel_from_text("lists", kernel_text, NULL, &f->kernel, NULL) ||
           wf_job_new(f->kernel, &f->job, NULL);
}

static int tear_down(void **state) {
    fixture *f = *state;
    wf_job_free(f->job);
    wf_kernel_free(f->kernel);
    bool failed =
        f->job &&
        (f->cuda.cuCtxPushCurrent_v2(f->context) || f->cuda.cuMemFree_v2(f->values) ||
         f->cuda.cuMemFree_v2(f->offsets) || f->cuda.cuStreamDestroy_v2(f->stream) ||
         f->cuda.cuCtxPopCurrent_v2(&f->context) || f->cuda.cuDevicePrimaryCtxRelease_v2(0));
    free(f);
    return failed;
}

static fixture *need_driver(void **state) {
    fixture *f = *state;
    const char *required = getenv("WARPFOLD_TEST_DEVICES");
    if (f->job) return f;
    assert_false(required && strstr(required, "cuda"));
    print_message("skipped: there is no CUDA device\n");
    skip();
    return f;
}

static void give_lists(fixture *f, uint64_t count) {
    assert_false(
        f->cuda.cuCtxPushCurrent_v2(f->context) ||
        f->cuda.cuMemcpyHtoDAsync_v2(f->values, f->host_values, sizeof f->host_values, f->stream) ||
        f->cuda.cuMemcpyHtoDAsync_v2(f->offsets, f->host_offsets, sizeof f->host_offsets,
                                     f->stream) ||
        f->cuda.cuStreamSynchronize(f->stream) || f->cuda.cuCtxPopCurrent_v2(&f->context));
    for (int i = 0; i < 2; i++)
        assert_int_equal(wf_job_set_list_column(f->job, i ? "x" : "twin", WF_CUDA_MEMORY, WF_I32,
                                                (const void *)f->values, count,
                                                (const int64_t *)f->offsets, EVENTS, &f->err),
                         WF_OK);
}

static void expect_failure(fixture *f, wf_status status, const char *words) {
    wf_result *result;
    assert_int_equal(wf_job_run(f->job, &result, &f->err), status);
    if (!strstr(f->err.message, words)) fail_msg("'%s' lacks '%s'", f->err.message, words);
}

// The values count up, and each is added twice.
static void expect_sum(fixture *f, int begin, int end) {
    wf_result *result;
    assert_int_equal(wf_job_set_event_range(f->job, (uint64_t)begin, (uint64_t)end, NULL), WF_OK);
    if (wf_job_run(f->job, &result, &f->err)) fail_msg("%s", f->err.message);
    double first = (double)f->host_offsets[begin], last = (double)f->host_offsets[end];
    assert_int_equal(wf_result_events(result), end - begin);
    assert_true(getenv("MOCK_CUDA_DEVICES") ||
                wf_result_value(result, 0, 0) == (last - first) * (first + last - 1));
    wf_result_free(result);
}

static void lists_are_read_where_they_lie(void **state) {
    fixture *f = need_driver(state);
    give_lists(f, MOST_ITEMS);
    expect_sum(f, 1234, 4321);
    expect_sum(f, 0, EVENTS);
    if (getenv("MOCK_CUDA_DEVICES")) return;
    assert_int_equal(wf_job_set_param_text(f->job, "bad", "20005", NULL), WF_OK);
    expect_failure(f, WF_EFAULT, "event 10001 failed");
}

static void wrong_offsets_are_named(void **state) {
    fixture *f = need_driver(state);
    give_lists(f, 1000);
    expect_failure(f, WF_EDATA, "but it has fewer");
    f->host_offsets[EVENTS] = INT64_C(1) << 32;
    give_lists(f, MOST_ITEMS);
    expect_failure(f, WF_EDATA, "offset 300000 is 4294967296");
    f->host_offsets[1 << 18] = 7;
    give_lists(f, MOST_ITEMS);
    expect_failure(f, WF_EDATA, "column 'x': offset 262144 is 7, which is below");
    f->host_offsets[0] = -1;
    give_lists(f, MOST_ITEMS);
    expect_failure(f, WF_EDATA, "offset 0 is -1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(lists_are_read_where_they_lie, set_up, tear_down),
        cmocka_unit_test_setup_teardown(wrong_offsets_are_named, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
