// explain.c: `warpfold explain`: says why a job is no faster, and what to change.
#include <limits.h>

#include "cli.h"

static const option options[] = {
    {"--device", "NAME", OPTION_DEVICE, "cpu, cuda[:i] or opencl[:i] (default: cuda, else cpu)"},
    {"--profile", "FILE", OPTION_PROFILE, "in place of a device, a JSON description of one"},
    {"--no-timing", NULL, OPTION_NO_TIMING, "do not compile and time the kernel"},
    {"--threads", "N", OPTION_THREADS, "host threads (default: every usable core)"},
    {"--schedule", "SPEC", OPTION_SCHEDULE, "the schedule (default: the one that a run starts on)"},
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

// Checks each -o, or with an explanation saves it there.
static int write_files(const arguments *given, const wf_explanation *explanation) {
    int failure = 0;
    for (const setting *s = given->settings; s < given->settings + given->setting_count; s++) {
        if (s->option->id != OPTION_OUTPUT) continue;
        wf_error err;
        int exit_status = report(explanation ? wf_explanation_save(explanation, s->value, &err)
                                             : wf_explanation_check_path(s->value, &err),
                                 &err);
        if (!failure) failure = exit_status;
    }
    return failure;
}

static int explain_job(wf_job *job, const arguments *given) {
    wf_explanation *explanation = NULL;
    wf_error err;
    progress_bar unused;
    watch_job(job, &unused);
    catch_interrupts(job);
    wf_status status = wf_job_explain(
        job, last_value(given, OPTION_PROFILE),
        last_value(given, OPTION_NO_TIMING) ? WF_EXPLAIN_NO_TIMING : 0, &explanation, &err);
    release_interrupts();
    if (status) return report(status, &err);

    int failure = write_files(given, explanation);
    char *text = NULL;
    status = wf_explanation_describe(explanation, last_value(given, OPTION_JSON) ? WF_AS_JSON : 0,
                                     &text, &err);
    wf_explanation_free(explanation);
    return print_text(status, text, &err) ? EXIT_FAILED : failure;
}

static int explain(const arguments *given) {
    wf_kernel *kernel = NULL;
    wf_job *job = NULL;
    wf_error err;
    int failure = write_files(given, NULL);
    if (!failure) failure = load_kernel(given, &kernel);
    if (!failure) failure = report(wf_job_new(kernel, &job, &err), &err);
    if (!failure) failure = configure_job(job, given);
    if (!failure) failure = check_outputs_of(job, given);
    if (!failure) failure = explain_job(job, given);
    wf_job_free(job);
    wf_kernel_free(kernel);
    return failure;
}

const command explain_command = {.name = "explain",
                                 .operands = "KERNEL [FILE...]",
                                 .summary = "say why a job is no faster, and what to change",
                                 .least_operands = 1,
                                 .most_operands = INT_MAX,
                                 .options = options,
                                 .run = explain};
