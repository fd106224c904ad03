// formula.c: a one-liner, as lines: the expression, the condition, the weight, the bins and keys.
// An expression alone, or with keys, is for `stats`. The kernel that is written for it must
// compile.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "front/formula/query.h"
#include "fuzz/fuzz.h"

static const wf_query_column columns[] = {
    {"x", WF_F32, 0, 0},        {"y", WF_F64, 0, 0},   {"n", WF_I32, 0, 0},
    {"event", WF_U64, 0, 0},    {"ok", WF_BOOL, 0, 0}, {"pt", WF_F32, 1, 0},
    {"jet.index", WF_I8, 1, 0}, {"v", WF_F64, 0, 3},   {"m", WF_I64, 1, 2},
    {"E [GeV]", WF_U16, 0, 0},  {"int", WF_U32, 0, 0}, {"a::b", WF_F64, 1, 0}};

// Returns NULL if an event fails, or if there are too many bins to be quick.
static wf_result *run(const wf_query *query) {
    if (!is_small(query->kernels[wf_query_needs_range(query)])) return NULL;
    wf_job *job;
    MUST_SUCCEED(wf_query_job(query, &job, &error));
    make_short(job);
    wf_arena samples = {0};
    bind_samples(job, &samples);
    wf_result *result = NULL;
    SUCCEEDS(wf_job_run(job, &result, &error), STATUS(EFAULT));
    wf_job_free(job);
    wf_arena_release(&samples);
    return result;
}

static const char *next_line(char **rest) {
    const char *line = strsep(rest, "\n");
    return line && *line ? line : NULL;
}

// Millions of bins are allowed, but their exact edges take seconds under the sanitizers.
static bool may_be_slow(const char *bins) {
    for (const char *at = bins; at && *at; at++) {
        double number = strtod(at, NULL);
        if ((at == bins || at[-1] == ',') && number > 1e4 && number < 1e9) return true;
    }
    return false;
}

bool fuzz(const char *bytes, size_t size) {
    char *text = as_string(bytes, size), *rest = text;
    wf_query_spec spec = {.size = sizeof spec, .columns = columns};
    spec.column_count = WF_COUNT_OF(columns);
    spec.expression = next_line(&rest);
    spec.kind = rest ? WF_QUERY_HIST : WF_QUERY_STATS;
    spec.where = next_line(&rest);
    spec.weight = next_line(&rest);
    spec.bins = next_line(&rest);
    spec.by = next_line(&rest);
    if (spec.by) spec.kind = WF_QUERY_STATS;
    wf_query *query = NULL;
    bool accepted = !may_be_slow(spec.bins) &&
                    SUCCEEDS(wf_query_new(&spec, &query, &error), STATUS(EUSAGE) | STATUS(EDATA));
    wf_result *result = accepted ? run(query) : NULL;
    if (result && wf_query_needs_range(query)) {
        MUST_SUCCEED(wf_query_set_range(query, result, &error));
        wf_result_free(result);
        result = run(query);
    }
    wf_result_free(result);
    wf_query_free(query);
    free(text);
    return accepted;
}
