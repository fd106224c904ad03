// test_api.c: uses the library as a program would, through warpfold.h alone.
#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/support.h"
#include "warpfold.h"

typedef struct fixture {
    wf_kernel *kernel;
    wf_job *job;
    wf_result *result;
    wf_error err;
} fixture;

static void succeed(const fixture *f, wf_status status) {
    if (status) fail_msg("status %d: %s", status, f->err.message);
}

static void expect(const fixture *f, wf_status status, wf_status expected, const char *phrase) {
    assert_int_equal(status, expected);
    if (!strstr(f->err.message, phrase)) fail_msg("'%s' lacks '%s'", f->err.message, phrase);
}

static fixture *start(void **state, const char *text, const char *devices) {
    fixture *f = *state;
    succeed(f, wf_kernel_from_text("test.wf", text, NULL, &f->kernel, &f->err));
    succeed(f, wf_job_new(f->kernel, &f->job, &f->err));
    succeed(f, wf_job_set_devices(f->job, devices, &f->err));
    return f;
}

static wf_status run(fixture *f) {
    wf_result_free(f->result);
    f->result = NULL;
    return wf_job_run(f->job, &f->result, &f->err);
}

static double run_for_value(fixture *f) {
    succeed(f, run(f));
    return wf_result_value(f->result, 0, 0);
}

static int set_up(void **state) {
    *state = calloc(1, sizeof(fixture));
    return *state == NULL;
}

static int tear_down(void **state) {
    fixture *f = *state;
    wf_job_free(f->job);
    wf_kernel_free(f->kernel);
    wf_result_free(f->result);
    free(f);
    return 0;
}

static void every_kind_of_output_can_be_read(void **state) {
    fixture *f = start(state,
                       "input int x; output count n; output sum s; output mean m; output min lo;"
                       "output histogram h(regular(2, 0, 4), category(\"even\", \"odd\"));"
                       "void event(void) {"
                       "  fill(n); fill(s, x); fill(m, x); fill(lo, x); fill(h, x, x & 1); }",
                       NULL);
    const double x[] = {3, 1, 5};
    succeed(f, wf_job_set_column(f->job, "x", WF_HOST_MEMORY, WF_F64, x, 3, &f->err));
    succeed(f, run(f));
    wf_job_free(f->job); // a result stands alone
    wf_kernel_free(f->kernel);
    f->job = NULL;
    f->kernel = NULL;

    const wf_result *r = f->result;
    assert_int_equal(wf_result_events(r), 3);
    assert_int_equal(wf_result_outputs(r), 5);
    assert_int_equal(wf_result_count(r, wf_result_find(r, "n"), 0), 3);
    char *exact = NULL;
    succeed(f, wf_result_exact(r, 1, 0, &exact, &f->err));
    assert_string_equal(exact, "9");
    wf_text_free(exact);
    assert_true(wf_result_value(r, 2, 0) == 3 && wf_result_variance(r, 2, 0) == 4);
    assert_true(fabs(wf_result_error(r, 2, 0) - 1.1547005383792515) < 1e-15);
    assert_true(wf_result_value(r, 3, 0) == 1 && wf_result_event(r, 3, 0) == 1);

    assert_string_equal(wf_result_name(r, 4), "h");
    assert_string_equal(wf_result_kind(r, 4), "histogram");
    assert_true(wf_result_axes(r, 4) == 2 && wf_result_bins(r, 4, 0) == 2);
    assert_true(wf_result_edges(r, 4, 0)[1] == 2 && !wf_result_edges(r, 4, 1));
    assert_string_equal(wf_result_category(r, 4, 1, 1), "odd");
    const uint64_t cells[] = {0, 0, 0, 1, 0, 1, 0, 1};
    assert_int_equal(wf_result_cells(r, 4), 8);
    for (size_t i = 0; i < 8; i++) assert_int_equal(wf_result_count(r, 4, i), cells[i]);

    assert_int_equal(wf_result_find(r, "absent"), -1);
    assert_true(isnan(wf_result_value(r, -1, 0)) && isnan(wf_result_value(r, 4, 8)));
    assert_true(!wf_result_name(r, 5) && !wf_result_category(r, 4, 1, 2));
    assert_true(wf_result_event(r, 1, 0) == UINT64_MAX && wf_result_event(r, 9, 0) == UINT64_MAX);
    assert_int_equal(wf_result_exact(r, 2, 0, &exact, NULL), WF_EUSAGE);
}

static void a_job_runs_again_with_whatever_has_changed(void **state) {
    fixture *f = start(state,
                       "input float x[]; param int k = 1; table int t[] = {}; output sum s;"
                       "void event(void) {"
                       "  for (int i = 0; i < len(x); i++) fill(s, k * x[i] + len(t)); }",
                       "cpu");
    float x[] = {1, 2, 4, 8};
    const int64_t offsets[] = {1, 1, 3, 4};
    succeed(f,
            wf_job_set_list_column(f->job, "x", WF_HOST_MEMORY, WF_F32, x, 4, offsets, 3, &f->err));
    succeed(f, wf_job_prepare(f->job, &f->err));
    for (int i = 0; i < 100; i++) assert_true(run_for_value(f) == 14);
    x[3] = 16;
    assert_true(run_for_value(f) == 22);

    const double ten = 10, half = 0.5;
    succeed(f, wf_job_set_param(f->job, "k", WF_F64, &ten, 1, &f->err));
    expect(f, wf_job_set_param(f->job, "k", WF_F64, &half, 1, &f->err), WF_EUSAGE, "0.5");
    assert_true(run_for_value(f) == 220);
    const uint8_t table[] = {7, 7};
    succeed(f, wf_job_set_table(f->job, "t", WF_U8, table, 2, &f->err));
    assert_true(run_for_value(f) == 226);
    succeed(f, wf_job_set_event_range(f->job, 2, 3, &f->err));
    succeed(f, wf_job_set_devices(f->job, "reference", &f->err));
    assert_true(run_for_value(f) == 162);

    expect(f, wf_job_add_file(f->job, "a.root", &f->err), WF_EUSAGE, "not both");
    expect(f, wf_job_set_column(f->job, "x", WF_HOST_MEMORY, WF_F32, x, 4, &f->err), WF_EUSAGE,
           "needs offsets");
    wf_job_clear_input(f->job);
    expect(f, run(f), WF_EUSAGE, "'x'");
}

// The lists lengthen from one chunk to the next, so the run needs several plans.
static void arrays_grow_during_a_run(void **state) {
    fixture *f = start(state,
                       "input uint8_t x[]; output sum s; void event(void) {"
                       "  int copy[len(x)]; for (int i = 0; i < len(x); i++) copy[i] = i;"
                       "  fill(s, copy[len(x) - 1]); }",
                       "cpu");
    enum { EVENTS = 200000, MIDDLE = 100, LAST = 3000, VALUES = EVENTS + MIDDLE + LAST };
    static uint8_t x[VALUES];
    static int64_t offsets[EVENTS + 1];
    for (int i = 0; i <= EVENTS; i++) offsets[i] = i + (i > EVENTS / 2 ? MIDDLE : 0);
    offsets[EVENTS] += LAST;
    succeed(f, wf_job_set_list_column(f->job, "x", WF_HOST_MEMORY, WF_U8, x, VALUES, offsets,
                                      EVENTS, &f->err));
    assert_true(run_for_value(f) == MIDDLE + LAST);
    assert_true(run_for_value(f) == MIDDLE + LAST);
}

static void cancel_once_begun(void *job, uint64_t done, uint64_t total) {
    if (done && done < total) wf_job_cancel(job);
}

static void a_job_outlives_a_fault_and_a_cancellation(void **state) {
    fixture *f = start(state,
                       "param int64_t bad = -1; output count n;"
                       "void event(void) { assert(event_number() != bad); fill(n); }",
                       "reference,cpu");
    succeed(f, wf_job_set_threads(f->job, 3, &f->err));
    wf_job_set_event_count(f->job, UINT64_C(1) << 60);
    wf_job_on_progress(f->job, cancel_once_begun, f->job);
    expect(f, run(f), WF_ECANCELLED, "cancelled");
    assert_null(f->result);
    wf_job_on_progress(f->job, NULL, NULL);
    wf_job_set_event_count(f->job, 100000);
    assert_true(run_for_value(f) == 100000);

    succeed(f, wf_job_set_param_text(f->job, "bad", "77777", &f->err));
    expect(f, run(f), WF_EFAULT, "event 77777 failed");
    wf_job_set_event_count(f->job, 77777);
    assert_true(run_for_value(f) == 77777);
}

static void a_result_survives_its_file(void **state) {
    fixture *f = start(state, "output mean m; void event(void) { fill(m, normal()); }", NULL);
    wf_job_set_event_count(f->job, 100);
    succeed(f, run(f));
    char path[] = "/tmp/warpfold-XXXXXX.json", digests[3][33];
    close(mkstemps(path, 5));
    wf_result *loaded = NULL;
    succeed(f, wf_result_save(f->result, path, &f->err));
    succeed(f, wf_result_load(path, &loaded, &f->err));
    unlink(path);
    wf_result_digest(f->result, digests[0]);
    wf_result_digest(loaded, digests[1]);
    wf_result_free(loaded);
    assert_string_equal(digests[0], digests[1]);

    wf_job_set_seed(f->job, 1);
    succeed(f, run(f));
    wf_result_digest(f->result, digests[2]);
    assert_string_not_equal(digests[0], digests[2]);
}

// Copies values to the first GPU as another library would: in its primary context, which is left
// to the end of the process.
static const void *upload(const void *values, size_t size) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
    int (*init)(unsigned), (*retain)(void **, int), (*use)(void *), (*finish)(void);
    int (*allocate)(uint64_t *, size_t), (*copy)(uint64_t, const void *, size_t);
    if (!driver) return NULL;
    *(void **)&init = dlsym(driver, "cuInit");
    *(void **)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    *(void **)&use = dlsym(driver, "cuCtxSetCurrent");
    *(void **)&allocate = dlsym(driver, "cuMemAlloc_v2");
    *(void **)&copy = dlsym(driver, "cuMemcpyHtoD_v2");
    *(void **)&finish = dlsym(driver, "cuCtxSynchronize");
    uint64_t address;
    bool failed = init(0) || retain(&context, 0) || use(context) || allocate(&address, size) ||
                  copy(address, values, size) || finish();
    return failed ? NULL : (const void *)(uintptr_t)address;
}

static void columns_may_be_on_the_gpu(void **state) {
    fixture *f = start(state,
                       "input int x; param int bad = -1; output sum s;"
                       "void event(void) { assert(x != bad); fill(s, x); }",
                       "cpu");
    enum { EVENTS = 1 << 20 };
    static int32_t x[EVENTS];
    for (int i = 0; i < EVENTS; i++) x[i] = i;
    succeed(f, wf_job_set_column(f->job, "x", WF_CUDA_MEMORY, WF_I32, x, EVENTS, &f->err));
    expect(f, run(f), WF_EUSAGE, "CUDA memory");

    const void *resident = upload(x, sizeof x);
    if (!resident) {
        const char *required = getenv("WARPFOLD_TEST_DEVICES");
        assert_false(required && strstr(required, "cuda"));
        print_message("skipped: there is no CUDA device\n");
        skip();
    }
    succeed(f, wf_job_set_devices(f->job, "auto", &f->err));
    succeed(f, wf_job_set_column(f->job, "x", WF_CUDA_MEMORY, WF_I32, resident, EVENTS, &f->err));
    for (int i = 0; i < 3; i++) assert_true(run_for_value(f) == 0.5 * EVENTS * (EVENTS - 1));
    succeed(f, wf_job_set_param_text(f->job, "bad", "54321", &f->err));
    expect(f, run(f), WF_EFAULT, "event 54321 failed");
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(every_kind_of_output_can_be_read), TEST(a_job_runs_again_with_whatever_has_changed),
        TEST(arrays_grow_during_a_run),         TEST(a_job_outlives_a_fault_and_a_cancellation),
        TEST(a_result_survives_its_file),       TEST(columns_may_be_on_the_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
