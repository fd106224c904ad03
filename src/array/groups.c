// groups.c: the array functions that rest on sparse outputs: sums by key, and the largest values.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "array/workspace.h"
#include "fold/sparse.h"

enum { LEAST_KEPT = 128 }; // a `top` keeps a power of two, so that few kernels serve every k

typedef struct column {
    wf_ndarray array;
    int64_t strides[PLAN_MOST_RANK];
    uint64_t count;
    wf_buffer copy;
} column;

static wf_type stored_type(wf_type type) { return type == WF_BOOL ? WF_U8 : type; }

static wf_status check_column(const wf_ndarray *array, column *out, wf_error *err) {
    WF_TRY(wf_array_check(array, &(int){WF_ALL_AXES}, &out->array, out->strides, err));
    if (out->array.offsets) return wf_fail(err, WF_EUSAGE, "this takes no lists");
    out->count = 1;
    for (int i = 0; i < out->array.rank; i++) out->count *= (uint64_t)out->array.shape[i];
    return WF_OK;
}

// A copy in C order is taken from the site, where the next one would replace it.
static wf_status bind(wf_workspace *w, wf_array_site *site, column *c, wf_job *job,
                      const char *input, wf_error *err) {
    wf_lines lines;
    wf_memory memory = c->array.memory;
    wf_type type = stored_type(c->array.type);
    job->home = site->device;
    if (memory == WF_HOST_MEMORY) site = &w->host;
    WF_TRY(
        wf_find_lines(w, site, &c->array, (1 << c->array.rank) - 1, WF_AS_ONE_COLUMN, &lines, err));
    const char *values = (const char *)lines.items.bytes + lines.first;
    if (lines.items.bytes == site->held.bytes) {
        c->copy = site->held;
        site->held = (wf_buffer){.space = c->copy.space};
    }
    if (memory == WF_HOST_MEMORY && lines.x_step != (int64_t)wf_type_size(type))
        return wf_job_set_strided_column(job, input, type, values, c->count, lines.x_step, err);
    return wf_job_set_column(job, input, memory, type, values, c->count, err);
}

static wf_status put(wf_array_site *site, wf_memory memory, const void *from, size_t size, void *to,
                     wf_error *err) {
    if (memory != WF_HOST_MEMORY) return wf_site_write(site, (uintptr_t)to, size, from, err);
    memcpy(to, from, size);
    return WF_OK;
}

static wf_status refuse_null(wf_error *err) {
    return wf_fail(err, WF_EUSAGE, "an array for the results is a null pointer");
}

// Writes the first `count` values of a column of items.
static wf_status give_column(wf_array_site *site, wf_memory memory, const wf_result *result,
                             int column, size_t count, void *to, wf_error *err) {
    wf_item_column about;
    size_t all = wf_result_items(result, 0);
    wf_result_item_column(result, 0, column, &about, NULL);
    bool is_direct = memory == WF_HOST_MEMORY && count == all;
    void *values = is_direct ? to : malloc(all * about.size);
    if (!values) return wf_out_of_memory(err);
    wf_result_item_column(result, 0, column, NULL, values);
    if (is_direct) return WF_OK;
    wf_status status = put(site, memory, values, count * about.size, to, err);
    free(values);
    return status;
}

// ---- Sums by key

typedef struct grouping {
    wf_workspace *workspace;
    wf_array_site *site;
    column values, keys;
    wf_memory memory; // of the results
    wf_type type;     // of the sums
    wf_entry_list list;
    wf_result *result;
    void *keys_out, *sums_out;
} grouping;

static wf_status refuse_sum(const grouping *g, wf_error *err) {
    return wf_fail(err, WF_EDATA, "a sum does not fit in %s; ask for doubles",
                   wf_type_name(g->type));
}

static wf_status add_up(grouping *g, wf_error *err) {
    wf_workspace *w = g->workspace;
    wf_kernel_name name = {"sum_by", .x = stored_type(g->values.array.type),
                           stored_type(g->keys.array.type)};
    wf_array_kernel *kernel;
    wf_job *job;
    WF_TRY(wf_workspace_job(w, g->site, &name, &kernel, &job, err));
    WF_TRY(bind(w, g->site, &g->values, job, "x", err));
    WF_TRY(bind(w, g->site, &g->keys, job, "k", err));
    g->list = (wf_entry_list){.events = g->values.count, &g->site->scratch};
    job->bindings.entry_list = w->tuning ? NULL : &g->list; // the tuner compares digests
    wf_status status = wf_workspace_run(w, kernel, g->values.count, true, &g->result, err);
    job->bindings.entry_list = NULL;
    return status;
}

static wf_status give_tally(grouping *g, size_t count, wf_error *err) {
    WF_TRY(give_column(g->site, g->memory, g->result, 0, count, g->keys_out, err));
    void *sums = g->memory == WF_HOST_MEMORY ? g->sums_out : malloc(count * sizeof(double));
    if (!sums) return wf_out_of_memory(err);
    wf_status status = WF_OK;
    if (g->type == WF_F64) {
        wf_result_array(g->result, 0, WF_VALUES, sums);
    } else if (!wf_tally_integers(g->result->tally, 0, g->type, sums)) {
        status = refuse_sum(g, err);
    }
    if (sums == g->sums_out) return status;
    if (!status) status = put(g->site, g->memory, sums, count * sizeof(double), g->sums_out, err);
    free(sums);
    return status;
}

static wf_status give_list(grouping *g, wf_error *err) {
    wf_array_site *site = g->site;
    wf_type key_type = stored_type(g->keys.array.type);
    wf_kernel_name name = {"groups", .x = key_type, g->type, .variant = g->type != WF_F64};
    int64_t plan[PLAN_SIZE] = {[PLAN_X] = site->is_staged ? 0 : (intptr_t)site->scratch.bytes,
                               [PLAN_ITEMS] = (int64_t)g->list.count,
                               [PLAN_BAND_MASK] = wf_band_of(UINT32_MAX),
                               [PLAN_BAND_NAN] = WF_BAND_NAN,
                               [PLAN_BAND_WHOLE] = WF_BAND_WHOLE,
                               [PLAN_BAND_UNIT] = wf_band_exponent(0)};
    wf_array_kernel *kernel;
    wf_job *job;
    wf_result *result;
    WF_TRY(wf_workspace_job(g->workspace, site, &name, &kernel, &job, err));
    if (site->is_staged) job->bindings.memory = site->scratch.bytes;
    WF_TRY(wf_job_set_param(job, "plan", WF_I64, plan, PLAN_SIZE, err));
    wf_job_set_event_count(job, g->list.count);
    WF_TRY(wf_job_keep_rows(job, "groups", g->memory, err));
    WF_TRY(wf_job_set_rows_array(job, "groups", "key", key_type, g->keys_out, g->list.keys, err));
    WF_TRY(wf_job_set_rows_array(job, "groups", "sum", g->type, g->sums_out, g->list.keys, err));
    WF_TRY(wf_workspace_run(g->workspace, kernel, g->list.count, false, &result, err));
    bool fits = !wf_result_count(result, wf_result_find(result, "overflows"), 0);
    wf_result_free(result);
    return fits ? WF_OK : refuse_sum(g, err);
}

static wf_status check_grouping(grouping *g, const wf_ndarray *array, const wf_ndarray *keys,
                                wf_error *err) {
    WF_TRY(check_column(array, &g->values, err));
    WF_TRY(check_column(keys, &g->keys, err));
    if (g->keys.count != g->values.count)
        return wf_fail(err, WF_EDATA, "there are %" PRIu64 " keys for %" PRIu64 " values",
                       g->keys.count, g->values.count);
    if (wf_type_is_float(g->keys.array.type))
        return wf_fail(err, WF_EUSAGE, "keys must be integers or bools, not %s",
                       wf_type_name(g->keys.array.type));
    bool is_whole =
        (g->type == WF_I64 || g->type == WF_U64) && !wf_type_is_float(g->values.array.type);
    if (is_whole || g->type == WF_F64) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "sums by key are doubles, or for integers also of 64 bits");
}

static wf_status sum_by(grouping *g, wf_groups_callback *callback, void *context, wf_error *err) {
    const wf_ndarray *values = &g->values.array, *keys = &g->keys.array;
    const wf_ndarray *leader = keys->memory == WF_CUDA_MEMORY ? keys : values;
    g->memory = leader->memory;
    WF_TRY(wf_workspace_enter(g->workspace, leader, &g->site, err));
    if (leader == keys && values->memory == WF_CUDA_MEMORY &&
        values->cuda_stream != keys->cuda_stream)
        WF_TRY(wf_workspace_enter(g->workspace, values, &g->site, err));
    if (!g->values.count) return callback(context, 0, &g->keys_out, &g->sums_out, err);
    WF_TRY(add_up(g, err));
    size_t count = wf_result_items(g->result, 0);
    WF_TRY(callback(context, count ? count : g->list.keys, &g->keys_out, &g->sums_out, err));
    if (!g->keys_out || !g->sums_out) return refuse_null(err);
    return count ? give_tally(g, count, err) : give_list(g, err);
}

wf_status wf_array_sum_by(wf_workspace *w, const wf_ndarray *array, const wf_ndarray *keys,
                          wf_type type, wf_groups_callback *callback, void *context,
                          wf_error *err) {
    WF_IN_STANDARD_STATE;
    grouping g = {w, .type = type};
    wf_status status = check_grouping(&g, array, keys, err);
    if (!status) status = sum_by(&g, callback, context, err);
    wf_result_free(g.result);
    wf_buffer_release(&g.values.copy);
    wf_buffer_release(&g.keys.copy);
    return wf_workspace_leave(w, status);
}

// ---- The largest values

static wf_status top(wf_workspace *w, column *c, size_t k, int largest, void *values,
                     int64_t *positions, wf_result **result, wf_error *err) {
    enum { EVENT_COLUMN = 1, PAYLOAD_COLUMN };
    if (k > c->count || k > WF_MAX_KEPT)
        return wf_fail(err, WF_EUSAGE, "k can be up to the number of values, and up to %d",
                       WF_MAX_KEPT);
    if (!k) return WF_OK;
    if (!values || !positions) return refuse_null(err);
    wf_kernel_name name = {"top", .x = stored_type(c->array.type), WF_F64, !largest, LEAST_KEPT};
    while ((size_t)name.run < k) name.run *= 2;
    wf_array_site *site;
    wf_array_kernel *kernel;
    wf_job *job;
    WF_TRY(wf_workspace_enter(w, &c->array, &site, err));
    WF_TRY(wf_workspace_job(w, site, &name, &kernel, &job, err));
    WF_TRY(bind(w, site, c, job, "x", err));
    WF_TRY(wf_workspace_run(w, kernel, c->count, true, result, err));
    WF_TRY(give_column(site, c->array.memory, *result, PAYLOAD_COLUMN, k, values, err));
    return give_column(site, c->array.memory, *result, EVENT_COLUMN, k, positions, err);
}

wf_status wf_array_top(wf_workspace *w, const wf_ndarray *array, size_t k, int largest,
                       void *values, int64_t *positions, wf_error *err) {
    WF_IN_STANDARD_STATE;
    column c = {0};
    wf_result *result = NULL;
    wf_status status = check_column(array, &c, err);
    if (!status) status = top(w, &c, k, largest, values, positions, &result, err);
    wf_result_free(result);
    wf_buffer_release(&c.copy);
    return wf_workspace_leave(w, status);
}
