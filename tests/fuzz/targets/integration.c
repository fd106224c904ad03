// integration.c: an integration's checkpoint, which holds the integrator's state as a note. It is
// refused, or the integration goes on to a result that reads back.
#include "fuzz/fuzz.h"

enum { POINTS = 4096 }; // as in the seeds

static const wf_kernel *sampled(void) {
    static wf_kernel *kernel;
    static const char path[] = WF_SOURCE_DIR "/tests/fuzz/seeds/kernel/sampled.wf";
    if (!kernel) MUST_SUCCEED(wf_kernel_from_file(path, NULL, &kernel, &error));
    return kernel;
}

static void check_estimate(void *context, const wf_integration *so_far) {
    (void)context;
    REQUIRE(so_far->iteration_count > 0 && so_far->points <= POINTS);
}

bool fuzz(const char *bytes, size_t size) {
    wf_job *job = short_job(sampled());
    wf_integration_spec spec = {sizeof spec, "vegas", .rtol = 1e-3, .on_iteration = check_estimate};
    wf_job_set_event_count(job, POINTS);
    MUST_SUCCEED(wf_job_set_integration(job, &spec, &error));
    MUST_SUCCEED(wf_job_set_checkpoint(job, as_file(bytes, size), 0, &error));
    wf_result *result;
    bool accepted = SUCCEEDS(wf_job_run(job, &result, &error), STATUS(EDATA) | STATUS(EFAULT));
    wf_job_free(job);
    if (!accepted) return false;
    REQUIRE(wf_result_integration(result));
    check_round_trip(result);
    wf_result_free(result);
    return true;
}
