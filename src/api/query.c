// query.c: the public one-liner, and its jobs.
#include "front/formula/query.h"

#include <stdlib.h>
#include <string.h>

#include "api/api.h"

static wf_status write_kernel(wf_query *query, wf_error *err) {
    bool range = wf_query_needs_range(query);
    WF_TRY(wf_query_write(query, err));
    return wf_kernel_from_text("the one-liner", query->texts[range],
                               (const char *const[]){WF_OPEN_NUMBERS, NULL}, &query->kernels[range],
                               err);
}

wf_status wf_query_new(const wf_query_spec *spec, wf_query **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_query_spec known = {0};
    memcpy(&known, spec, spec->size < sizeof known ? spec->size : sizeof known);
    if (!known.expression || (unsigned)known.kind > WF_QUERY_SKIM)
        return wf_fail(err, WF_EUSAGE, "a one-liner needs its size, a kind and an expression");
    if (known.kind != WF_QUERY_HIST && (known.weight || known.bins))
        return wf_fail(err, WF_EUSAGE, "only a histogram takes a weight and bins");
    if (known.kind != WF_QUERY_STATS && known.quantile_count)
        return wf_fail(err, WF_EUSAGE, "only statistics have quantiles");
    if (known.by && (known.kind != WF_QUERY_STATS || known.quantile_count))
        return wf_fail(err, WF_EUSAGE, "only statistics without quantiles can be grouped by keys");
    wf_query *query = calloc(1, sizeof *query);
    if (!query) return wf_out_of_memory(err);
    query->kind = known.kind;
    query->quantile_count = known.quantile_count;
    wf_status status = wf_query_read(query, &known, err);
    if (!status) status = write_kernel(query, err);
    if (status) {
        wf_query_free(query);
    } else {
        *out = query;
    }
    return status;
}

void wf_query_free(wf_query *query) {
    if (!query) return;
    wf_kernel_free(query->kernels[false]);
    wf_kernel_free(query->kernels[true]);
    wf_friend_chains_release(&query->friends);
    wf_arena_release(&query->arena);
    free(query);
}

int wf_query_needs_range(const wf_query *query) {
    return query->kind == WF_QUERY_HIST && !query->axes->limited;
}

wf_status wf_query_set_range(wf_query *query, const wf_result *range, wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (!wf_query_needs_range(query) || wf_result_outputs(range) != 2 * query->axis_count ||
        wf_result_find(range, "least_x") != 0)
        return wf_fail(err, WF_EUSAGE, "this is not a range that the one-liner asked for");
    wf_query_axis before[WF_MOST_QUERY_AXES];
    memcpy(before, query->axes, sizeof before);
    for (int i = 0; i < query->axis_count; i++)
        wf_query_fit_axis(&query->axes[i], query->axis_count == 1, wf_result_value(range, 2 * i, 0),
                          wf_result_value(range, 2 * i + 1, 0));
    wf_status status = write_kernel(query, err);
    if (status) memcpy(query->axes, before, sizeof before);
    return status;
}

const char *wf_query_text(const wf_query *query) {
    return query->texts[wf_query_needs_range(query)];
}

const char *wf_query_output(const wf_query *query) {
    return wf_kernel_output(query->kernels[wf_query_needs_range(query)], 0);
}

const char *wf_query_input(const wf_query *query, size_t column) {
    const wf_formula *f = &query->formula;
    return column < (size_t)f->column_count ? f->columns[column].input : NULL;
}

static wf_status add_file(const wf_query *query, int index, wf_job *job, wf_error *err) {
    if (!query->side_by_side) return wf_job_add_file(job, query->paths[index], err);
    const char *input = query->formula.columns[index].input;
    if (!input) return WF_OK;
    wf_text argument = {0};
    wf_text_printf(&argument, "%s=%s", input, query->paths[index]);
    wf_status status = wf_text_status(&argument, err);
    if (!status) status = wf_job_add_file(job, argument.data, err);
    wf_text_release(&argument);
    return status;
}

wf_status wf_query_job(const wf_query *query, wf_job **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_job *job;
    WF_TRY(wf_job_new(query->kernels[wf_query_needs_range(query)], &job, err));
    wf_job_set_formats(job, query->formats);
    wf_status status = wf_job_set_tree(job, query->tree, err);
    if (!status) status = wf_job_set_csv(job, query->csv, err);
    for (int i = 0; i < query->friend_count && !status; i++)
        status = wf_job_add_friend(job, query->friend_arguments[i], err);
    for (int i = 0; i < query->path_count && !status; i++) status = add_file(query, i, job, err);
    if (status) {
        wf_job_free(job);
    } else {
        *out = job;
    }
    return status;
}
