// resident.c: drives a device directly, since warpfold.h takes no OpenCL memory.
#include "resident.h"

#include "api/api.h"
#include "bench.h"
#include "data/kept.h"

struct resident {
    bench_job job; // for its kernel and its bindings
    wf_device *device;
    wf_plan *plan;
    wf_queue *queue;
    wf_kept held;
    char digest[33];
};

static void drain(resident *r) {
    const wf_module *module = r->job.kernel->module;
    wf_tally *tally;
    MUST(wf_tally_new, module->outputs, module->output_count, &tally);
    MUST(wf_queue_drain, r->queue, tally);
    wf_tally_digest(tally, r->digest);
    wf_tally_free(tally);
}

resident *resident_open(const char *path, const char *option, const char *device,
                        const char *schedule, const void *values, int count) {
    resident *r = calloc(1, sizeof *r);
    require(r != NULL, "out of memory");
    r->job = open_job(path, option, device, schedule);
    const wf_bindings *bindings = &r->job.job->bindings;
    wf_recipe recipe = {.max_steps = bindings->max_steps};
    MUST(wf_schedule_parse, schedule ? schedule : "", &recipe.schedule);
    MUST(wf_device_open, device, &r->device);
    MUST(wf_plan_make, r->device, r->job.kernel->module, &recipe, WF_COMPILE, &r->plan);
    MUST(wf_queue_open, r->plan, bindings, &r->queue);
    wf_column column = {.values = values, .present = true};
    wf_chunk chunk = {.events = count, .columns = &column};
    MUST(wf_kept_copy, &r->held, r->job.kernel->module->inputs, 1, &chunk,
         wf_device_space(r->device));
    return r;
}

double resident_time(resident *r) {
    double start = now();
    MUST(wf_queue_submit, r->queue, &r->held.chunk, NULL);
    drain(r);
    return now() - start;
}

const char *resident_digest(const resident *r) { return r->digest; }

void resident_close(resident *r) {
    wf_queue_close(r->queue);
    wf_kept_release(&r->held);
    wf_plan_free(r->plan);
    wf_device_close(r->device);
    close_job(&r->job);
    free(r);
}
