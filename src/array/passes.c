// passes.c: the quantiles of a one-liner, whose job reads its files once for each pass of a
// selection. However many values there are, it keeps no more than MOST_KEPT.
#include <stdlib.h>
#include <string.h>

#include "array/methods.h"
#include "array/select.h"
#include "base/bits.h"

enum { MOST_KEPT = 1 << 23, SAMPLE = 1 << 21 };

// Once it is full, it keeps a random half of what it has, and of what comes later.
typedef struct reservoir {
    wf_buffer buffer; // of 64-bit values
    size_t count;
    int halvings;
    uint64_t state;
} reservoir;

static bool survives(reservoir *r, int halvings) {
    r->state = r->state * UINT64_C(6364136223846793005) + 1;
    return !halvings || !(r->state >> (64 - halvings));
}

static wf_status take_rows(void *context, const wf_rows_batch *batch, wf_error *err) {
    reservoir *r = context;
    size_t most = r->count + batch->rows < MOST_KEPT ? r->count + batch->rows : MOST_KEPT;
    WF_TRY(wf_buffer_reserve(&r->buffer, 8 * most + 8, 8 * r->count, err));
    uint64_t *values = (uint64_t *)r->buffer.bytes;
    for (uint64_t i = 0; i < batch->rows; i++) {
        if (r->count == MOST_KEPT) {
            r->count = 0;
            r->halvings++;
            for (size_t k = 0; k < MOST_KEPT; k++) {
                values[r->count] = values[k];
                r->count += survives(r, 1);
            }
        }
        memcpy(values + r->count, (const char *)batch->arrays + 8 * i, 8);
        r->count += survives(r, r->halvings);
    }
    return WF_OK;
}

typedef struct passes {
    wf_job *job;
    const wf_method *method;
    const double *probabilities;
    size_t count;
    wf_place places[WF_MOST_QUANTILES];
    wf_selection selection;
    reservoir kept;
    wf_result *result; // of the first pass
    bool is_defined;
} passes;

static void find_ranks(passes *p) {
    wf_selection *s = &p->selection;
    for (size_t i = 0; i < p->count; i++)
        p->places[i] = wf_method_place(p->method, p->probabilities[i], s->items);
    s->rank_count = (int)wf_ranks_of(p->places, p->count, s->ranks);
}

static wf_status make_pass(passes *p, double share, wf_error *err) {
    wf_selection *s = &p->selection;
    wf_result *result;
    p->kept.count = 0;
    p->kept.halvings = 0;
    WF_TRY(wf_selection_bind(s, p->job, share, err));
    WF_TRY(wf_job_run(p->job, &result, err));
    uint64_t items = wf_result_count(result, wf_result_find(result, "count"), 0);
    if (!p->result) {
        p->result = result;
        s->items = items;
        p->is_defined = items && !wf_selection_met_nan(result);
        if (p->is_defined) find_ranks(p);
    }
    wf_items kept = {.type = s->type, .values = p->kept.buffer.bytes, .count = p->kept.count};
    wf_status status = items == s->items ? WF_OK : wf_selection_refuse_change(err);
    if (!status && p->is_defined)
        status = wf_selection_advance(s, NULL, result, kept, share >= 1 && !p->kept.halvings, err);
    if (result != p->result) {
        p->result->seconds += result->seconds;
        wf_result_free(result);
    }
    return status;
}

// Later passes have nothing new to warn of.
static wf_status make_passes(passes *p, wf_error *err) {
    wf_task task = {0};
    WF_TRY(wf_job_open_input(p->job, &task, err));
    double events = (double)(task.end - task.begin);
    WF_TRY(make_pass(p, events < MOST_KEPT / 2.0 ? 1 : SAMPLE / events, err));
    p->job->listener.warning = NULL;
    p->job->expects_not_finite = true;
    const wf_selection *s = &p->selection;
    while (p->is_defined && s->bracket_count)
        WF_TRY(make_pass(p, s->within < MOST_KEPT * 0.9 ? 1 : SAMPLE / s->within, err));
    return WF_OK;
}

// An item is given as it is, and so a large integer is not rounded.
static wf_status note_quantiles(const passes *p, wf_error *err) {
    const wf_selection *s = &p->selection;
    wf_result *result = p->result;
    wf_result_drop_outputs(result, 0, wf_result_find(result, "count"));
    size_t kept = 0;
    for (size_t i = 0; i < result->setting_count; i++)
        if (result->settings[i].kind != WF_SETTING_PARAM)
            result->settings[kept++] = result->settings[i];
    result->setting_count = kept;
    WF_TRY(wf_result_set(result, WF_SETTING_PARAM, "method", wf_method_name(p->method), err));
    for (size_t i = 0; i < p->count; i++) {
        wf_type type = p->is_defined && p->places[i].share == 0 ? s->type : WF_F64;
        wf_scalar value = WF_NAN_F64;
        if (p->is_defined)
            value = wf_quantile_at(p->places[i], s->ranks, (size_t)s->rank_count, s->type, s->keys,
                                   type);
        WF_TRY(wf_result_note_quantile(result, p->probabilities[i],
                                       wf_scalar_format(type, value).text, err));
    }
    return WF_OK;
}

static wf_status start(passes *p, const char *method, wf_error *err) {
    const wf_job *job = p->job;
    WF_TRY(wf_method_find(method, p->probabilities, p->count, &p->method, err));
    if (p->count > WF_MOST_QUANTILES)
        return wf_fail(err, WF_EUSAGE, "files have up to %d quantiles at once", WF_MOST_QUANTILES);
    if (job->split.shards > 1 || job->checkpoint || job->cluster.ranks > 1 || job->samples)
        return wf_fail(err, WF_EUSAGE,
                       "quantiles cannot be merged, so they need the whole job in one run: no "
                       "shards, checkpoint, cluster or samples");
    int index;
    if (wf_find_declared(job->module, WF_DECLARED_PARAM, "quantile_lows", &index, NULL))
        return wf_fail(err, WF_EUSAGE, "this is not the job of a one-liner with quantiles");
    const wf_shape *shape = &job->module->params[index].shape;
    if (wf_type_size(shape->type) != 8) return wf_fail(err, WF_EUSAGE, "its values need 64 bits");
    wf_selection_start(&p->selection, shape->type);
    p->selection.variant = wf_shape_width(shape);
    return wf_job_on_rows(p->job, "quantile_kept", take_rows, &p->kept, err);
}

wf_status wf_job_run_quantiles(wf_job *job, const double *probabilities, size_t count,
                               const char *method, wf_result **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    passes *p = calloc(1, sizeof *p);
    if (!p) return wf_out_of_memory(err);
    p->job = job;
    p->probabilities = probabilities;
    p->count = count;
    wf_listener listener = job->listener;
    bool expected = job->expects_not_finite;
    wf_status status = start(p, method, err);
    if (!status) {
        status = make_passes(p, err);
        wf_job_on_rows(job, "quantile_kept", NULL, NULL, NULL);
    }
    if (!status) status = note_quantiles(p, err);
    job->listener = listener;
    job->expects_not_finite = expected;
    if (status) wf_result_free(p->result);
    if (!status) *out = p->result;
    wf_buffer_release(&p->kept.buffer);
    free(p);
    return status;
}
