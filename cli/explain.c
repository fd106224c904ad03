// explain.c: `warpfold explain`: says why a job is no faster, and what to change.
#include <limits.h>

#include "cli.h"

static const option options[] = {
    {"--profile", "FILE", OPTION_PROFILE, "in place of a device, a JSON description of one"},
    {"--no-timing", NULL, OPTION_NO_TIMING, "do not compile and time the kernel"},
    {"--schedule", "SPEC", OPTION_SCHEDULE, "the schedule (default: the one that a run starts on)"},
    {0},
};

static int deliver(const arguments *given, const wf_explanation *explanation) {
    wf_error err;
    int failure = 0, at = 0;
    for (const char *path; (path = next_value(given, OPTION_OUTPUT, &at));)
        if (report(wf_explanation_save_with(explanation, path, save_flags_of(given), &err), &err))
            failure = EXIT_FAILED;
    char *text = NULL;
    wf_status status = wf_explanation_describe(explanation, flags_of(given), &text, &err);
    return print_text(status, text, &err) ? EXIT_FAILED : failure;
}

static int explain_job(wf_job *job, const arguments *given) {
    int failure = set_up_study(job, given, WF_SAVED_EXPLANATION);
    if (failure) return failure;

    wf_explanation *explanation = NULL;
    wf_error err;
    guard_job(job);
    wf_status status = wf_job_explain(
        job, last_value(given, OPTION_PROFILE),
        last_value(given, OPTION_NO_TIMING) ? WF_EXPLAIN_NO_TIMING : 0, &explanation, &err);
    end_if_interrupted();
    failure = report(status, &err);
    if (!failure) failure = deliver(given, explanation);
    wf_explanation_free(explanation);
    return failure;
}

static int explain(const arguments *given) { return with_job(given, explain_job); }

const command explain_command = {.name = "explain",
                                 .operands = "KERNEL [FILE...]",
                                 .summary = "say why a job is no faster, and what to change",
                                 .least_operands = 1,
                                 .most_operands = INT_MAX,
                                 .options = {studying_options, options, report_options,
                                             event_options, worker_options, binding_options,
                                             kernel_options},
                                 .run = explain};
