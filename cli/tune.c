// tune.c: `warpfold tune`: searches for a job's fastest schedule, and reports on the search.
#include <limits.h>
#include <stdlib.h>

#include "cli.h"

static const option options[] = {
    {"--budget", "SECONDS", OPTION_BUDGET, "how long to search (default 10)"},
    {"--exhaustive", NULL, OPTION_EXHAUSTIVE, "sweep whole products of choices, with no budget"},
    {"--no-study", NULL, OPTION_NO_STUDY, "do not measure what each class of choices contributed"},
    {"--device", "NAME", OPTION_DEVICE, "cpu, cuda[:i] or opencl[:i] (default: cuda, else cpu)"},
    {"--threads", "N", OPTION_THREADS, "host threads (default: every usable core)"},
    {"--schedule", "SPEC", OPTION_SCHEDULE, "pin these choices, and search the others"},
    {"-o", "FILE", OPTION_OUTPUT, "also save the report, as .html, .json or .txt"},
    {"--json", NULL, OPTION_JSON, "print the report as JSON"},
    {"-n", "EVENTS", OPTION_COUNT, "how many events the job makes, or the most that it reads"},
    {"--seed", "S", OPTION_SEED, "the seed of the random numbers (default 0)"},
    {"--set", "PARAM=VALUE", OPTION_SET, "a parameter; an array's values have commas between"},
    {"--table", "NAME=FILE", OPTION_TABLE, "the file that holds a table"},
    {"--tree", "PATH", OPTION_TREE, "the tree to read (default: the only one, else Events)"},
    {"--column", "INPUT=NAME", OPTION_COLUMN, "read an input from another column"},
    {"--events", "A:B", OPTION_EVENTS, "the job has only the events from A up to B"},
    {"--max-steps", "N", OPTION_MAX_STEPS, "the most loop iterations in an event (default 1e8)"},
    {"-I", "FOLDER", OPTION_INCLUDE, "look there for included files"},
    {"-D", "NAME[=VALUE]", OPTION_DEFINE, "define a macro"},
    {0},
};

static int check_paths(const arguments *given) {
    wf_error err;
    int failure = 0;
    for (int i = 0; i < given->setting_count && !failure; i++)
        if (given->settings[i].option->id == OPTION_OUTPUT)
            failure = report(wf_tuning_check_path(given->settings[i].value, &err), &err);
    return failure;
}

static int deliver(const arguments *given, const wf_tuning *tuning) {
    wf_error err;
    int failure = 0;
    for (int i = 0; i < given->setting_count; i++)
        if (given->settings[i].option->id == OPTION_OUTPUT &&
            report(wf_tuning_save(tuning, given->settings[i].value, &err), &err))
            failure = EXIT_FAILED;
    char *text = NULL;
    unsigned flags = last_value(given, OPTION_JSON) ? WF_AS_JSON : 0;
    wf_status status = wf_tuning_describe(tuning, flags, &text, &err);
    return print_text(status, text, &err) ? EXIT_FAILED : failure;
}

static int tune_job(wf_job *job, const arguments *given) {
    double budget;
    int failure = read_budget(last_value(given, OPTION_BUDGET), &budget);
    if (!failure) failure = check_paths(given);
    if (!failure) failure = configure_job(job, given);
    if (!failure) failure = check_outputs_of(job, given);
    if (failure) return failure;

    unsigned flags = (last_value(given, OPTION_EXHAUSTIVE) ? WF_TUNE_EXHAUSTIVE : 0) |
                     (last_value(given, OPTION_NO_STUDY) ? WF_TUNE_NO_STUDY : 0);
    wf_tuning *tuning = NULL;
    wf_error err;
    progress_bar unused;
    watch_job(job, &unused);
    catch_interrupts(job);
    wf_status status = wf_job_tune(job, budget, flags, &tuning, &err);
    release_interrupts();
    failure = report(status, &err);
    if (!failure) failure = deliver(given, tuning);
    wf_tuning_free(tuning);
    return failure;
}

static int tune(const arguments *given) {
    wf_kernel *kernel = NULL;
    wf_job *job = NULL;
    wf_error err;
    int failure = load_kernel(given, &kernel);
    if (!failure) failure = report(wf_job_new(kernel, &job, &err), &err);
    if (!failure) failure = tune_job(job, given);
    wf_job_free(job);
    wf_kernel_free(kernel);
    return failure;
}

const command tune_command = {.name = "tune",
                              .operands = "KERNEL [FILE...]",
                              .summary = "find and remember a job's fastest schedule",
                              .least_operands = 1,
                              .most_operands = INT_MAX,
                              .options = options,
                              .run = tune};
