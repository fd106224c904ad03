// test_gpus.c: which of several GPUs a job is given. ctest runs this on the mock CUDA driver, whose
// last GPU holds all columns, and with a layer that has any OpenCL device pose as a GPU.
#include <stdlib.h>
#include <string.h>

#include "device/survey.h"
#include "result/result.h"
#include "support/folder.h"

static wf_error err;

static wf_device_info need(const char *name) {
    wf_device_info info = {0};
    wf_error_set(&err, "this needs the environment that ctest gives it");
    if (!getenv("MOCK_CUDA_DEVICES") || wf_device_survey(name, &info, &err)) {
        print_message("skipped: %s\n", err.message);
        skip();
    }
    return info;
}

static void one_gpu_behind_two_drivers_is_known(void **state) {
    (void)state;
    const wf_device_info cuda = {"cuda:0", "H100", .is_gpu = true, .bus = "0000:3b:00.0"};
    wf_device_info other = cuda;
    assert_false(wf_is_same_hardware(&cuda, &other)); // two parts of it, from one driver
    other.platform = &other;
    assert_true(wf_is_same_hardware(&cuda, &other));
    other.bus[5] = '4';
    assert_false(wf_is_same_hardware(&cuda, &other));
    other.bus[0] = 0;
    assert_true(wf_is_same_hardware(&cuda, &other));
    other.description[0] = 'A';
    assert_false(wf_is_same_hardware(&cuda, &other));
}

static int count_gpus(void) {
    wf_device_info *list = NULL;
    int count = 0;
    wf_find_gpus("cuda", &list, &count);
    assert_int_equal(count, 3);
    wf_find_gpus("opencl", &list, &count);
    free(list);
    return count;
}

static void opencl_adds_only_gpus_that_are_new(void **state) {
    (void)state;
    need("cuda:2");
    wf_device_info posing = need("opencl");
    if (!posing.is_gpu || *posing.bus) {
        print_message("skipped: this needs a loader that takes layers, and no real GPU\n");
        skip();
    }
    assert_true(count_gpus() > 3);
    setenv("MOCK_CUDA_NAME", posing.description, 1);
    assert_int_equal(count_gpus(), 3);
    unsetenv("MOCK_CUDA_NAME");
    unsetenv("DESCRIBED"); // so that it is the CPU again
    assert_int_equal(count_gpus(), 3);
}

static void the_gpu_with_the_columns_runs_the_job(void **state) {
    (void)state;
    need("cuda:2");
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
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_gpu_behind_two_drivers_is_known),
        cmocka_unit_test(opencl_adds_only_gpus_that_are_new),
        test_in_folder(the_gpu_with_the_columns_runs_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
