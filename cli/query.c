// query.c: `warpfold hist`, `stats` and `skim`, which need no kernel file.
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

enum { MOST_QUANTILES = 256 };

typedef struct quantiles {
    double probabilities[MOST_QUANTILES];
    size_t count;
} quantiles;

static int read_quantiles(const arguments *given, quantiles *out) {
    out->count = last_value(given, OPTION_MEDIAN) ? 1 : 0;
    out->probabilities[0] = 0.5;
    int at = 0;
    for (const char *list; (list = next_value(given, OPTION_QUANTILE, &at));) {
        for (const char *next = list; next;) {
            char *end;
            double probability = strtod(next, &end);
            if (end == next || (*end && *end != ',') || !(probability >= 0 && probability <= 1))
                return complain(EXIT_USAGE,
                                "--quantile takes numbers from 0 to 1, as in 0.25,0.75, not '%s'",
                                list);
            if (out->count == MOST_QUANTILES)
                return complain(EXIT_USAGE, "there can be up to %d quantiles", MOST_QUANTILES);
            out->probabilities[out->count++] = probability;
            next = *end ? end + 1 : NULL;
        }
    }
    if (out->count || !last_value(given, OPTION_METHOD)) return 0;
    return complain(EXIT_USAGE, "--method goes with --quantile or --median");
}

static wf_status run_query(wf_job *job, const arguments *given, wf_result **out, wf_error *err) {
    quantiles wanted;
    if (read_quantiles(given, &wanted) || !wanted.count) return run_guarded(job, out, err);
    guard_job(job);
    wf_status status = wf_job_run_quantiles(job, wanted.probabilities, wanted.count,
                                            last_value(given, OPTION_METHOD), out, err);
    erase_progress();
    end_if_interrupted();
    return status;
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
    failure = report(run_query(*job, given, &result, &err), &err);
    if (failure && strstr(err.message, "has no default"))
        complain(0, "a default needs a kernel, and `warpfold stats --kernel` prints one to edit");
    if (!failure)
        failure = for_range ? report(wf_query_set_range(query, result, &err), &err)
                            : deliver_result(given, result);
    wf_result_free(result);
    return failure;
}

static int run_skim(wf_query *query, const arguments *given, wf_job **job) {
    wf_error err;
    const char *path = last_value(given, OPTION_OUTPUT);
    int failure = report(wf_query_job(query, job, &err), &err);
    if (!failure) failure = set_options(*job, given, false);
    if (!failure) failure = set_copied_trees(*job, given);
    if (!failure)
        failure = report(wf_job_set_rows_file(*job, wf_query_output(query), path, &err), &err);
    if (failure) return failure;

    watch_job(*job);
    wf_result *result = NULL;
    failure = report(run_guarded(*job, &result, &err), &err);
    if (!failure) failure = print_result(result, last_value(given, OPTION_JSON));
    wf_result_free(result);
    return failure;
}

static int check_order(const arguments *given) {
    const char *first = given->operands[0], *last = given->operands[given->operand_count - 1];
    if (!strchr(first, '.') || access(first, F_OK) != 0 || access(last, F_OK) == 0) return 0;
    return complain(EXIT_USAGE, "the expression comes first, and then files such as %s", first);
}

static int ask(const arguments *given, wf_query_kind kind, const char *expression,
               const char *where, const char *weight) {
    bool skims = kind == WF_QUERY_SKIM;
    quantiles wanted;
    if (read_quantiles(given, &wanted)) return EXIT_USAGE;
    const char **friends = calloc((size_t)given->setting_count + 1, sizeof *friends);
    if (!friends) return complain(EXIT_FAILED, "out of memory");
    for (int i = 0, count = 0; i < given->setting_count; i++)
        if (given->settings[i].option->id == OPTION_FRIEND)
            friends[count++] = given->settings[i].value;
    wf_query_spec spec = {.size = sizeof spec,
                          .kind = kind,
                          .expression = expression,
                          .where = where,
                          .weight = weight,
                          .bins = last_value(given, OPTION_BINS),
                          .paths = (const char *const *)given->operands + !skims,
                          .path_count = (size_t)given->operand_count - !skims,
                          .friends = friends,
                          .by = last_value(given, OPTION_BY),
                          .quantile_count = last_value(given, OPTION_KERNEL) ? 0 : wanted.count,
                          .csv = last_value(given, OPTION_CSV),
                          .tree = last_value(given, OPTION_TREE)};
    wf_query *query = NULL;
    wf_job *first = NULL, *second = NULL;
    wf_error err;
    int failure = skims ? 0 : check_output_formats(given, WF_SAVED_RESULT);
    if (!failure) failure = report(wf_query_new(&spec, &query, &err), &err);
    if (!failure && wf_query_needs_range(query)) failure = run_pass(query, given, &first);
    if (!failure && last_value(given, OPTION_KERNEL)) {
        failure = fputs(wf_query_text(query), stdout) < 0 || fflush(stdout) ? EXIT_FAILED : 0;
    } else if (!failure) {
        failure = (skims ? run_skim : run_pass)(query, given, &second);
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
    if (!failure) failure = ask(given, kind, given->operands[0], where, weight);
    free(where);
    free(weight);
    return failure;
}

static int hist(const arguments *given) { return answer(given, WF_QUERY_HIST); }

static int stats(const arguments *given) {
    int at = 0;
    const char *first = next_value(given, OPTION_BY, &at);
    const char *second = first ? next_value(given, OPTION_BY, &at) : NULL;
    if (second)
        return complain(EXIT_USAGE, "give all keys at once, as in --by '%s:%s'", first, second);
    return answer(given, WF_QUERY_STATS);
}

static int skim(const arguments *given) {
    int outputs = 0;
    for (int at = 0; next_value(given, OPTION_OUTPUT, &at);) outputs++;
    if (outputs != 1 && !last_value(given, OPTION_KERNEL))
        return complain(EXIT_USAGE, "skim needs one -o FILE");
    char *where = NULL, *patterns = NULL;
    int failure = join_values(given, OPTION_WHERE, "&&", &where);
    if (!failure) failure = join_values(given, OPTION_KEEP, ",", &patterns);
    if (!failure) failure = ask(given, WF_QUERY_SKIM, patterns ? patterns : "*", where, NULL);
    free(where);
    free(patterns);
    return failure;
}

// stats has all but the first two.
static const option options[] = {
    {"--bins", "N,LO,HI", OPTION_BINS, "or just N (default: about 100 over the finite values)"},
    {"--weight", "EXPR", OPTION_WEIGHT, "the weight of each fill; several are multiplied"},
    {"--where", "EXPR", OPTION_WHERE, "take only the entries or elements where each is not 0"},
    {"--kernel", NULL, OPTION_KERNEL, "print the kernel that it would run, to build on"},
    {0},
};

const command hist_command = {
    .name = "hist",
    .operands = "EXPR FILE...",
    .summary = "histogram an expression of columns, as TTree::Draw does",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .options = {options, event_options, worker_options, running_options, result_options},
    .formula_first = true,
    .run = hist};

static const option stats_options[] = {
    {"--by", "EXPR", OPTION_BY, "for each value of a key, or of up to three, as in run:lumi"},
    {"--quantile", "P,...", OPTION_QUANTILE, "also these exact quantiles, such as 0.25,0.75"},
    {"--median", NULL, OPTION_MEDIAN, "the same as --quantile 0.5"},
    {"--method", "NAME", OPTION_METHOD, "numpy's method for them (default: linear)"},
    {0},
};

const command stats_command = {.name = "stats",
                               .operands = "EXPR FILE...",
                               .summary = "print an expression's count, sum, mean, min and max",
                               .least_operands = 2,
                               .most_operands = INT_MAX,
                               .options = {options + 2, stats_options, event_options,
                                           worker_options, running_options, result_options},
                               .formula_first = true,
                               .run = stats};

static const option skim_options[] = {
    {"--keep", "PATTERNS", OPTION_KEEP, "the columns, such as 'Jet_*,!Jet_raw*' (default: all)"},
    {"--where", "EXPR", OPTION_WHERE, "take only the entries where it is not 0, for some element"},
    {"--copy", "TREES", OPTION_COPY, "small trees to carry along whole, such as Runs"},
    {"-o", "FILE", OPTION_OUTPUT, "the skim: .root, .npz or .csv"},
    {"--force", NULL, OPTION_FORCE, "let it replace a file of another kind"},
    {"--json", NULL, OPTION_JSON, "print the result as JSON"},
    {"--kernel", NULL, OPTION_KERNEL, "print the kernel that it would run, to build on"},
    {0},
};

const command skim_command = {
    .name = "skim",
    .operands = "FILE...",
    .summary = "copy some columns of some entries to a new file",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = {skim_options, event_options, worker_options, running_options},
    .run = skim};
