// test_holder.c: columns in CUDA memory are processed by the GPU that has them. ctest runs this on
// the mock driver, whose last GPU holds everything.
#include <stdlib.h>
#include <string.h>

#include "device/device.h"
#include "fold/result.h"
#include "support/folder.h"

static void the_gpu_with_the_columns_runs_the_job(void **state) {
    (void)state;
    wf_error err = {"this needs the mock driver"};
    wf_device_info info;
    if (!getenv("MOCK_CUDA_DEVICES") || wf_device_survey("cuda:2", &info, &err)) {
        print_message("skipped: %s\n", err.message);
        skip();
    }
    static const char text[] = "input float x; output sum s; void event(void) { fill(s, x); }";
    static const float values[1000];
    wf_kernel *kernel;
    wf_job *job;
    assert_int_equal(wf_kernel_from_text("sum.wf", text, NULL, &kernel, &err), WF_OK);
    assert_int_equal(wf_job_new(kernel, &job, &err), WF_OK);
    assert_int_equal(wf_job_set_column(job, "x", WF_CUDA_MEMORY, WF_F32, values, 1000, &err),
                     WF_OK);

    const char *const lists[] = {"auto", "cuda", "cuda:2", "cuda:0", "cpu", "cuda:2,cpu"};
    for (size_t i = 0; i < WF_COUNT_OF(lists); i++) {
        wf_result *result = NULL;
        assert_int_equal(wf_job_set_devices(job, lists[i], &err), WF_OK);
        assert_int_equal(wf_job_run(job, &result, &err), i < 3 ? WF_OK : WF_EUSAGE);
        if (result) {
            assert_int_equal(result->device_count, 1);
            assert_string_equal(result->devices->name, "cuda:2");
        } else {
            assert_non_null(strstr(err.message, "which is cuda:2"));
        }
        wf_result_free(result);
    }
    wf_job_free(job);
    wf_kernel_free(kernel);
}

int main(void) {
    const struct CMUnitTest tests[] = {test_in_folder(the_gpu_with_the_columns_runs_the_job)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
