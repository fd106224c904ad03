// query.c: `warpfold hist` and `warpfold stats`, which need no kernel file.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

// The range is that of the whole job, so that all its shards have the same bins.
static int set_options(wf_job *job, const arguments *given, bool for_range) {
    int failure = 0;
    for (int i = 0; i < given->setting_count && !failure; i++)
        if (!for_range || given->settings[i].option->id != OPTION_SHARD)
            failure = apply_setting(job, &given->settings[i]);
    return failure;
}

static int run_pass(wf_query *query, const arguments *given, wf_job **job) {
    wf_error err = {""};
    bool for_range = wf_query_needs_range(query);
    int failure = report(wf_query_job(query, job, &err), &err);
    if (!failure) failure = set_options(*job, given, for_range);
    if (!failure) failure = check_outputs_of(*job, given, WF_SAVED_RESULT);
    if (failure) return failure;

    watch_job(*job);
    if (for_range) wf_job_on_warning(*job, NULL, NULL); // the second pass gives them again
    wf_result *result = NULL;
    failure = report(run_guarded(*job, &result, &err), &err);
    if (failure && strstr(err.message, "has no default"))
        complain(0, "a default needs a kernel, and `warpfold stats --kernel` prints one to edit");
    if (!failure)
        failure = for_range ? report(wf_query_set_range(query, result, &err), &err)
                            : deliver_result(given, result);
    wf_result_free(result);
    return failure;
}

// Joins an option's values by an operator. *out starts as NULL, and stays so if there are none.
static int join_values(const arguments *given, option_id id, const char *joint, char **out) {
    for (int i = 0; i < given->setting_count; i++) {
        if (given->settings[i].option->id != id) continue;
        char *earlier = *out, *value = given->settings[i].value;
        if (!earlier) {
            *out = strdup(value);
        } else if (asprintf(out, "(%s) %s (%s)", earlier, joint, value) < 0) {
            *out = NULL;
        }
        free(earlier);
        if (!*out) return complain(EXIT_FAILED, "out of memory");
    }
    return 0;
}

static int check_order(const arguments *given) {
    const char *first = given->operands[0], *last = given->operands[given->operand_count - 1];
    if (!strchr(first, '.') || access(first, F_OK) != 0 || access(last, F_OK) == 0) return 0;
    return complain(EXIT_USAGE, "the expression comes first, and then files such as %s", first);
}

static int ask(const arguments *given, wf_query_kind kind, const char *where, const char *weight) {
    const char **friends = calloc((size_t)given->setting_count + 1, sizeof *friends);
    if (!friends) return complain(EXIT_FAILED, "out of memory");
    for (int i = 0, count = 0; i < given->setting_count; i++)
        if (given->settings[i].option->id == OPTION_FRIEND)
            friends[count++] = given->settings[i].value;
    wf_query_spec spec = {.size = sizeof spec,
                          .kind = kind,
                          .expression = given->operands[0],
                          .where = where,
                          .weight = weight,
                          .bins = last_value(given, OPTION_BINS),
                          .paths = (const char *const *)given->operands + 1,
                          .path_count = (size_t)given->operand_count - 1,
                          .friends = friends,
                          .csv = last_value(given, OPTION_CSV),
                          .tree = last_value(given, OPTION_TREE)};
    wf_query *query = NULL;
    wf_job *first = NULL, *second = NULL;
    wf_error err;
    int failure = check_output_formats(given, WF_SAVED_RESULT);
    if (!failure) failure = report(wf_query_new(&spec, &query, &err), &err);
    if (!failure && wf_query_needs_range(query)) failure = run_pass(query, given, &first);
    if (!failure && last_value(given, OPTION_KERNEL)) {
        failure = fputs(wf_query_text(query), stdout) < 0 || fflush(stdout) ? EXIT_FAILED : 0;
    } else if (!failure) {
        failure = run_pass(query, given, &second);
    }
    finish_guarded_jobs();
    wf_job_free(first);
    wf_job_free(second);
    wf_query_free(query);
    free(friends);
    return failure;
}

static int answer(const arguments *given, wf_query_kind kind) {
    char *where = NULL, *weight = NULL;
    int failure = check_order(given);
    if (!failure) failure = join_values(given, OPTION_WHERE, "&&", &where);
    if (!failure) failure = join_values(given, OPTION_WEIGHT, "*", &weight);
    if (!failure) failure = ask(given, kind, where, weight);
    free(where);
    free(weight);
    return failure;
}

static int hist(const arguments *given) { return answer(given, WF_QUERY_HIST); }
static int stats(const arguments *given) { return answer(given, WF_QUERY_STATS); }

// stats has all but the first two.
static const option options[] = {
    {"--bins", "N,LO,HI", OPTION_BINS, "or just N (default: about 100 over the finite values)"},
    {"--weight", "EXPR", OPTION_WEIGHT, "the weight of each fill; several are multiplied"},
    {"--where", "EXPR", OPTION_WHERE, "take only the entries or elements where each is not 0"},
    {"--kernel", NULL, OPTION_KERNEL, "print the kernel that it would run, to build on"},
    {0},
};

const command hist_command = {.name = "hist",
                              .operands = "EXPR FILE...",
                              .summary = "histogram an expression of columns, as TTree::Draw does",
                              .least_operands = 2,
                              .most_operands = INT_MAX,
                              .options = {options, event_options, running_options, result_options},
                              .formula_first = true,
                              .run = hist};

const command stats_command = {
    .name = "stats",
    .operands = "EXPR FILE...",
    .summary = "print an expression's count, sum, mean, min and max",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .options = {options + 2, event_options, running_options, result_options},
    .formula_first = true,
    .run = stats};
