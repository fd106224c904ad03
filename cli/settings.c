// settings.c: gives a job what the options say.
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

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
    case OPTION_FORCE: wf_job_set_force(job, 1); return 0;
    case OPTION_ALLOW_REPEATS: wf_job_allow_repeats(job, 1); return 0;
    case OPTION_SAMPLES: return report(wf_job_set_samples_file(job, given->value, &err), &err);
    case OPTION_SCALE: return report(wf_job_set_scale(job, given->value, &err), &err);
    case OPTION_SKIP_BAD_FILES:
        return report(wf_job_skip_bad_files(job, 1, given->value, &err), &err);
    case OPTION_TREE: return report(wf_job_set_tree(job, given->value, &err), &err);
    case OPTION_FRIEND: return report(wf_job_add_friend(job, given->value, &err), &err);
    case OPTION_CSV: return report(wf_job_set_csv(job, given->value, &err), &err);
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

int join_values(const arguments *given, option_id id, const char *joint, char **out) {
    for (int i = 0; i < given->setting_count; i++) {
        if (given->settings[i].option->id != id) continue;
        char *earlier = *out, *value = given->settings[i].value;
        if (!earlier) {
            *out = strdup(value);
        } else if (asprintf(out, *joint == ',' ? "%s%s%s" : "(%s) %s (%s)", earlier, joint, value) <
                   0) {
            *out = NULL;
        }
        free(earlier);
        if (!*out) return complain(EXIT_FAILED, "out of memory");
    }
    return 0;
}

int set_copied_trees(wf_job *job, const arguments *given) {
    char *trees = NULL;
    wf_error err;
    int failure = join_values(given, OPTION_COPY, ",", &trees);
    if (!failure) failure = report(wf_job_copy_trees(job, trees, &err), &err);
    free(trees);
    return failure;
}

int configure_job(wf_job *job, const arguments *given) {
    wf_error err;
    int failure = 0;
    for (int i = 0; i < given->setting_count && !failure; i++)
        failure = apply_setting(job, &given->settings[i]);
    if (!failure) failure = set_copied_trees(job, given);
    for (int i = 1; i < given->operand_count && !failure; i++)
        failure = report(wf_job_add_file(job, given->operands[i], &err), &err);
    return failure;
}

int read_budget(const char *text, double *out) {
    char *end = NULL;
    *out = text ? strtod(text, &end) : 0;
    if (!text || (!*end && *out > 0 && isfinite(*out))) return 0;
    return complain(EXIT_USAGE, "--budget takes a positive number of seconds, not '%s'", text);
}
