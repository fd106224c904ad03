// test_api_rows.c: rows that a job keeps in memory, through the public header alone.
#include "support/support.h"
#include "warpfold.h"

enum { EVENTS = 5000 };

#define MUST(call) \
    if (call) fail_msg("%s", err.message)

static const char source[] = "output rows every(long e), odd(int e, short items[]);"
                             "void event(void) {"
                             "    long e = event_number();"
                             "    short items[] = {1, 2, 3};"
                             "    fill(every, e);"
                             "    if (e % 2) fill(odd, e, &items[e % 3]);"
                             "}";

static void run(wf_job *job) {
    wf_result *result;
    wf_error err;
    MUST(wf_job_run(job, &result, &err));
    wf_result_free(result);
}

static void columns_outlive_the_job(void **state) {
    (void)state;
    wf_kernel *kernel;
    wf_job *job;
    wf_error err;
    MUST(wf_kernel_from_text("k.wf", source, NULL, &kernel, &err));
    MUST(wf_job_new(kernel, &job, &err));
    MUST(wf_job_set_devices(job, "reference", &err));
    MUST(wf_job_set_threads(job, 3, &err));
    wf_job_set_event_count(job, EVENTS);
    wf_rows_column every, items, odd;
    assert_int_equal(wf_job_take_rows(job, "odd", "e", &odd, &err), WF_EUSAGE);
    MUST(wf_job_keep_rows(job, "every", WF_HOST_MEMORY, &err));
    MUST(wf_job_keep_rows(job, "odd", WF_HOST_MEMORY, &err));
    int32_t given[EVENTS / 2];
    assert_int_equal(wf_job_set_rows_array(job, "odd", "e", WF_I64, given, 1, &err), WF_EUSAGE);

    run(job); // its columns become the next run's memory
    MUST(wf_job_take_rows(job, "odd", "items", &items, &err));
    wf_rows_column_release(&items);
    MUST(wf_job_set_rows_array(job, "odd", "e", WF_I32, given, EVENTS / 2, &err));
    run(job);
    MUST(wf_job_take_rows(job, "every", "e", &every, &err));
    MUST(wf_job_take_rows(job, "odd", "items", &items, &err));
    MUST(wf_job_take_rows(job, "odd", "e", &odd, &err));
    assert_int_equal(wf_job_take_rows(job, "odd", "e", &odd, &err), WF_EUSAGE);
    wf_job_free(job);
    wf_kernel_free(kernel);

    assert_true(every.rows == EVENTS && every.device == -1 && !every.offsets);
    for (int e = 0; e < EVENTS; e++) assert_int_equal(((int64_t *)every.values)[e], e);
    assert_true(odd.values == given && odd.rows == EVENTS / 2 && items.offsets[0] == 0);
    for (int row = 0; row < EVENTS / 2; row++) {
        int e = 2 * row + 1;
        assert_int_equal(given[row], e);
        assert_int_equal(items.offsets[row + 1] - items.offsets[row], 3 - e % 3);
        assert_int_equal(((int16_t *)items.values)[items.offsets[row]], 1 + e % 3);
    }
    assert_int_equal(items.size, items.offsets[items.rows] * sizeof(int16_t));
    wf_rows_column_release(&every);
    wf_rows_column_release(&items);
    wf_rows_column_release(&odd);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(columns_outlive_the_job)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
