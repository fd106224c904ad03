// run.c: `warpfold run`: turns options into a job, runs it, and delivers its result.
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const option options[] = {
    {"-n", "EVENTS", OPTION_COUNT, "how many events to make, or the most to read: 1e9, 2^30"},
    {"--seed", "S", OPTION_SEED, "the seed of the random numbers (default 0)"},
    {"--set", "PARAM=VALUE", OPTION_SET, "a parameter; an array's values have commas between"},
    {"--table", "NAME=FILE", OPTION_TABLE, "the file that holds a table"},
    {"--tree", "PATH", OPTION_TREE, "the tree to read (default: the only one, else Events)"},
    {"--column", "INPUT=NAME", OPTION_COLUMN, "read an input from another column"},
    {"--events", "A:B", OPTION_EVENTS, "run only the events from A up to, not including, B"},
    {"--shard", "I/N", OPTION_SHARD, "run only the I-th of N equal parts, from 0; see merge"},
    {"--checkpoint", "FILE", OPTION_CHECKPOINT, "save progress there, and resume from it"},
    {"--checkpoint-every", "S", OPTION_CHECKPOINT_EVERY,
     "seconds between saves (default: 1 to 60)"},
    {"--device", "LIST", OPTION_DEVICE, "auto, or any of cpu,cuda[:i],opencl[:i],reference"},
    {"--threads", "N", OPTION_THREADS, "host threads (default: every usable core)"},
    {"--schedule", "SPEC", OPTION_SCHEDULE, "how to run every event, such as lanes=16,isa=avx2"},
    {"--tune", "MODE", OPTION_TUNE,
     "auto (recall a winner, or search if long), recall, always, off"},
    {"--max-steps", "N", OPTION_MAX_STEPS, "the most loop iterations in an event (default 1e8)"},
    {"--rows", "OUTPUT=FILE", OPTION_ROWS, "write a rows output: .csv, .npz or .root"},
    {"-o", "FILE", OPTION_OUTPUT, "also save the result: .json, .root, .html, .svg or .txt"},
    {"--json", NULL, OPTION_JSON, "print the result as JSON"},
    {"--trace", "FILE", OPTION_TRACE, "write a timeline of the run, for ui.perfetto.dev"},
    {"-I", "FOLDER", OPTION_INCLUDE, "look there for included files"},
    {"-D", "NAME[=VALUE]", OPTION_DEFINE, "define a macro"},
    {0},
};

typedef wf_status named_setter(wf_job *, const char *name, const char *value, wf_error *);

static int set_named(wf_job *job, const setting *given, named_setter *set) {
    char *equals = strchr(given->value, '=');
    if (!equals || equals == given->value || !equals[1])
        return complain(EXIT_USAGE, "%s takes %s, not '%s'", given->option->name,
                        given->option->value, given->value);
    *equals = 0;
    wf_error err;
    return report(set(job, given->value, equals + 1, &err), &err);
}

static int read_count(const setting *given, const char *text, uint64_t *out) {
    wf_error err;
    if (!wf_parse_count(text, out, &err)) return 0;
    return complain(EXIT_USAGE, "%s: %s", given->option->name, err.message);
}

static int set_range(wf_job *job, const setting *given) {
    char *colon = strchr(given->value, ':');
    if (!colon) return complain(EXIT_USAGE, "--events takes A:B, not '%s'", given->value);
    *colon = 0;
    uint64_t begin = 0, end = UINT64_MAX;
    if (*given->value && read_count(given, given->value, &begin)) return EXIT_USAGE;
    if (colon[1] && read_count(given, colon + 1, &end)) return EXIT_USAGE;
    wf_error err;
    return report(wf_job_set_event_range(job, begin, end, &err), &err);
}

static int set_shard(wf_job *job, const setting *given) {
    char *slash = strchr(given->value, '/');
    if (!slash) return complain(EXIT_USAGE, "--shard takes I/N, not '%s'", given->value);
    *slash = 0;
    uint64_t index, count;
    if (read_count(given, given->value, &index) || read_count(given, slash + 1, &count))
        return EXIT_USAGE;
    wf_error err;
    return report(wf_job_set_shard(job, index, count, &err), &err);
}

static int set_count(wf_job *job, const setting *given) {
    uint64_t count;
    if (read_count(given, given->value, &count)) return EXIT_USAGE;
    wf_error err;
    switch (given->option->id) {
    case OPTION_COUNT: wf_job_set_event_count(job, count); return 0;
    case OPTION_SEED: wf_job_set_seed(job, count); return 0;
    case OPTION_MAX_STEPS: return report(wf_job_set_max_steps(job, count, &err), &err);
    default: return report(wf_job_set_threads(job, count > INT_MAX ? -1 : (int)count, &err), &err);
    }
}

static int apply(wf_job *job, const setting *given) {
    wf_error err;
    switch (given->option->id) {
    case OPTION_COUNT:
    case OPTION_SEED:
    case OPTION_THREADS:
    case OPTION_MAX_STEPS: return set_count(job, given);
    case OPTION_EVENTS: return set_range(job, given);
    case OPTION_SHARD: return set_shard(job, given);
    case OPTION_SET: return set_named(job, given, wf_job_set_param_text);
    case OPTION_TABLE: return set_named(job, given, wf_job_set_table_file);
    case OPTION_COLUMN: return set_named(job, given, wf_job_set_column_name);
    case OPTION_ROWS: return set_named(job, given, wf_job_set_rows_file);
    case OPTION_TREE: return report(wf_job_set_tree(job, given->value, &err), &err);
    case OPTION_TRACE: return report(wf_job_set_trace(job, given->value, &err), &err);
    case OPTION_DEVICE: return report(wf_job_set_devices(job, given->value, &err), &err);
    case OPTION_TUNE: return report(wf_job_set_tuning(job, given->value, &err), &err);
    case OPTION_SCHEDULE: return report(wf_job_set_schedule(job, given->value, &err), &err);
    default: return 0;
    }
}

// The setters cut the value up, and a command may give it to several jobs.
int apply_setting(wf_job *job, const setting *given) {
    setting copy = {given->option, strdup(given->value ? given->value : "")};
    int failure = copy.value ? apply(job, &copy) : complain(EXIT_FAILED, "out of memory");
    free(copy.value);
    return failure;
}

int configure_job(wf_job *job, const arguments *given) {
    wf_error err;
    int failure = 0;
    for (int i = 0; i < given->setting_count && !failure; i++)
        failure = apply_setting(job, &given->settings[i]);
    for (int i = 1; i < given->operand_count && !failure; i++)
        failure = report(wf_job_add_file(job, given->operands[i], &err), &err);
    return failure;
}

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

static int run_job(wf_job *job, const arguments *given) {
    wf_error err;
    int failure = join_cluster(job, given);
    if (!failure && is_leading()) failure = check_outputs(given);
    if (!failure) failure = set_checkpoint(job, given);
    if (!failure) failure = configure_job(job, given);
    if (!failure && is_leading()) failure = check_outputs_of(job, given);
    if (!failure) failure = agree_to_run();
    if (failure) return failure;

    progress_bar bar;
    watch_job(job, &bar);
    wf_result *result = NULL;
    failure = report(run_interruptibly(job, &bar, &result, &err), &err);
    if (!failure && result) failure = deliver_result(given, result);
    wf_result_free(result);
    return failure;
}

static int run(const arguments *given) {
    wf_kernel *kernel = NULL;
    wf_job *job = NULL;
    wf_error err;
    int failure = load_kernel(given, &kernel);
    if (!failure) failure = report(wf_job_new(kernel, &job, &err), &err);
    if (!failure) failure = run_job(job, given);
    free_interruptibly(job); // after the result is out, since it may wait for a compiler
    wf_kernel_free(kernel);
    return failure;
}

const command run_command = {.name = "run",
                             .operands = "KERNEL [FILE...]",
                             .summary = "run a kernel over files, or over -n events",
                             .least_operands = 1,
                             .most_operands = INT_MAX,
                             .options = options,
                             .run = run};
