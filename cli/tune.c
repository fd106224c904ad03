// tune.c: `warpfold tune`: searches for a job's fastest schedule, and reports on the search.
#include <limits.h>

#include "cli.h"

static const option options[] = {
    {"--budget", "SECONDS", OPTION_BUDGET, "how long to search (default 10)"},
    {"--exhaustive", NULL, OPTION_EXHAUSTIVE, "sweep whole products of choices, with no budget"},
    {"--no-study", NULL, OPTION_NO_STUDY, "do not measure what each class of choices contributed"},
    {"--schedule", "SPEC", OPTION_SCHEDULE, "pin these choices, and search the others"},
    {0},
};

static int deliver(const arguments *given, const wf_tuning *tuning) {
    wf_error err;
    int failure = 0, at = 0;
    for (const char *path; (path = next_value(given, OPTION_OUTPUT, &at));)
        if (report(wf_tuning_save_with(tuning, path, save_flags_of(given), &err), &err))
            failure = EXIT_FAILED;
    char *text = NULL;
    wf_status status = wf_tuning_describe(tuning, flags_of(given), &text, &err);
    return print_text(status, text, &err) ? EXIT_FAILED : failure;
}

static int tune_job(wf_job *job, const arguments *given) {
    double budget;
    int failure = read_budget(last_value(given, OPTION_BUDGET), &budget);
    if (!failure) failure = set_up_study(job, given, WF_SAVED_TUNING);
    if (failure) return failure;

    unsigned flags = (last_value(given, OPTION_EXHAUSTIVE) ? WF_TUNE_EXHAUSTIVE : 0) |
                     (last_value(given, OPTION_NO_STUDY) ? WF_TUNE_NO_STUDY : 0);
    wf_tuning *tuning = NULL;
    wf_error err;
    guard_job(job);
    wf_status status = wf_job_tune(job, budget, flags, &tuning, &err);
    end_if_interrupted();
    failure = report(status, &err);
    if (!failure) failure = deliver(given, tuning);
    wf_tuning_free(tuning);
    return failure;
}

static int tune(const arguments *given) { return with_job(given, tune_job); }

const command tune_command = {.name = "tune",
                              .operands = "KERNEL [FILE...]",
                              .summary = "find and remember a job's fastest schedule",
                              .least_operands = 1,
                              .most_operands = INT_MAX,
                              .options = {studying_options, options, report_options, event_options,
                                          worker_options, binding_options, kernel_options},
                              .run = tune};
