// run.c: `warpfold run`: runs a job, and delivers its result.
#include <limits.h>
#include <stdlib.h>

#include "cli.h"

static const option options[] = {
    {"--samples", "FILE", OPTION_SAMPLES, "run the samples that it lists, in place of files"},
    {"--scale", "FORMULA", OPTION_SCALE, "of samples that have none, such as 'xsec*lumi/entries'"},
    {"--skip-bad-files", "LIST", OPTION_SKIP_BAD_FILES,
     "go on past damaged files, and list them there"},
    {"--copy", "TREES", OPTION_COPY, "of the input, such as Runs, into each .root file of rows"},
    {"--trace", "FILE", OPTION_TRACE, "write a timeline of the run, for ui.perfetto.dev"},
    {0},
};

static int set_checkpoint(wf_job *job, const arguments *given) {
    const char *path = last_value(given, OPTION_CHECKPOINT);
    const char *period = last_value(given, OPTION_CHECKPOINT_EVERY);
    if (period && !path) return complain(EXIT_USAGE, "--checkpoint-every needs --checkpoint");
    char *end = NULL;
    double seconds = period ? strtod(period, &end) : 0;
    if (period && (*end || !(seconds > 0)))
        return complain(EXIT_USAGE, "--checkpoint-every takes seconds, above 0, not '%s'", period);
    wf_error err;
    return report(wf_job_set_checkpoint(job, path, seconds, &err), &err);
}

int run_job(wf_job *job, const arguments *given) {
    wf_error err;
    int failure = join_cluster(job, given);
    if (!failure && is_leading()) failure = check_output_formats(given, WF_SAVED_RESULT);
    if (!failure) failure = set_checkpoint(job, given);
    if (!failure) failure = configure_job(job, given);
    if (!failure && is_leading()) failure = check_outputs_of(job, given, WF_SAVED_RESULT);
    if (!failure) failure = agree_to_run();
    if (failure) return failure;

    watch_job(job);
    wf_result *result = NULL;
    failure = report(run_guarded(job, &result, &err), &err);
    if (!failure && result) failure = deliver_result(given, result);
    wf_result_free(result);
    return failure;
}

static int run(const arguments *given) { return with_job(given, run_job); }

const command run_command = {.name = "run",
                             .operands = "KERNEL [FILE...]",
                             .summary = "run a kernel over files, or over -n events",
                             .least_operands = 1,
                             .most_operands = INT_MAX,
                             .options = {event_options, worker_options, binding_options,
                                         running_options, result_options, saving_options, options,
                                         kernel_options},
                             .run = run};
