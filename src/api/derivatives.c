// derivatives.c: has a public job differentiate its kernel, and reads derivatives from a result.
//
// A fit goes back and forth between values, gradients and Hessians. So a job keeps each form of its
// kernel that it has run, and the latest few keep their runners.
#include "fold/derivatives.h"

#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "opt/diff/differentiate.h"

enum { MOST_PARKED = 3 };

struct wf_variant {
    wf_text key;
    wf_module *module;    // NULL for the kernel as it is written
    wf_runner *runner;    // while another variant is in use
    wf_variant *previous; // in order of use
};

void wf_job_tell_runners(wf_job *job, void (*tell)(wf_runner *)) {
    tell(job->runner);
    for (const wf_variant *v = job->variant; v; v = v->previous) tell(v->runner);
}

void wf_job_close_parked_runners(wf_job *job, int spared) {
    for (wf_variant *v = job->variant; v; v = v->previous) {
        if (!v->runner || spared-- > 0) continue;
        wf_runner_close(v->runner);
        v->runner = NULL;
    }
}

static void free_variant(wf_variant *variant) {
    wf_text_release(&variant->key);
    wf_module_free(variant->module);
    free(variant);
}

void wf_job_free_variants(wf_job *job) {
    for (wf_variant *v = job->variant, *previous; v; v = previous) {
        previous = v->previous;
        free_variant(v);
    }
}

// The first variant that a job has is the one in use.
static void switch_to(wf_job *job, wf_variant **link) {
    wf_variant *chosen = *link;
    if (!chosen || chosen == job->variant) return;
    job->variant->runner = job->runner;
    *link = chosen->previous;
    chosen->previous = job->variant;
    job->variant = chosen;
    job->module = chosen->module ? chosen->module : job->plain;
    job->runner = chosen->runner;
    chosen->runner = NULL;
    wf_job_close_parked_runners(job, MOST_PARKED);
}

static wf_variant **find_variant(wf_job *job, const wf_text *key) {
    wf_variant **link = &job->variant;
    for (; *link; link = &(*link)->previous) {
        const wf_text *other = &(*link)->key;
        if (other->size == key->size && (!key->size || !memcmp(other->data, key->data, key->size)))
            break;
    }
    return link;
}

void wf_job_drop_derivatives(wf_job *job) {
    if (job->module != job->plain) switch_to(job, find_variant(job, &(wf_text){0}));
}

// Takes over the key.
static wf_status add_variant(const wf_job *job, wf_text *key, const char *const *params, int count,
                             int order, wf_variant **out, wf_error *err) {
    wf_variant *variant = calloc(1, sizeof *variant);
    if (!variant) return wf_out_of_memory(err);
    variant->key = *key;
    *key = (wf_text){0};
    wf_status status =
        wf_differentiate(job->plain, params, count, order == 2, &variant->module, err);
    if (status) free_variant(variant);
    if (!status) *out = variant;
    return status;
}

wf_status wf_job_set_derivatives(wf_job *job, int order, const char *const *params, wf_error *err) {
    if (order < 0 || order > 2)
        return wf_fail(err, WF_EUSAGE, "the order of derivatives is 0, 1 or 2, not %d", order);
    WF_IN_STANDARD_STATE;
    if (!order) {
        wf_job_drop_derivatives(job);
        return WF_OK;
    }
    if (!job->variant && !(job->variant = calloc(1, sizeof *job->variant)))
        return wf_out_of_memory(err);
    wf_text key = {0};
    wf_text_append(&key, &order, sizeof order);
    int count = 0;
    for (; params && params[count]; count++)
        wf_text_append(&key, params[count], strlen(params[count]) + 1);
    wf_status status = wf_text_status(&key, err);
    wf_variant **link = find_variant(job, &key);
    if (!status && !*link) status = add_variant(job, &key, params, count, order, link, err);
    wf_text_release(&key);
    if (!status) switch_to(job, link);
    return status;
}

// ---- Results

int wf_result_components(const wf_result *result) {
    const wf_axis *components = wf_find_components(result->outputs, result->output_count);
    return components ? components->bins : 0;
}

const char *wf_result_component(const wf_result *result, int index) {
    if (index < 0 || index >= wf_result_components(result)) return NULL;
    return wf_find_components(result->outputs, result->output_count)->names[index];
}

int wf_result_param_shape(const wf_result *result, int first, int32_t extents[WF_MOST_EXTENTS]) {
    _Static_assert((int)WF_MOST_EXTENTS >= (int)WF_MAX_RANK, "the caller has room");
    if (!wf_result_component(result, first)) return 0;
    wf_shape shape;
    wf_param_of_components(wf_find_components(result->outputs, result->output_count), first,
                           &shape);
    memcpy(extents, shape.extents, (size_t)shape.rank * sizeof *extents);
    return shape.rank;
}

wf_status wf_result_derivatives(const wf_result *result, int output, int order, double *out,
                                wf_error *err) {
    WF_IN_STANDARD_STATE;
    const char *name = wf_result_name(result, output);
    if (!name) return wf_fail(err, WF_EUSAGE, "there is no output %d", output);
    if (order != 1 && order != 2)
        return wf_fail(err, WF_EUSAGE, "the order of derivatives is 1 or 2, not %d", order);
    const wf_output *outputs = result->outputs;
    int count = result->output_count;
    if (wf_find_derivative(outputs, count, output, order == 1 ? WF_GRADIENT : WF_HESSIAN) >= 0)
        return out ? wf_tally_derivatives(result->tally, output, order, out, err) : WF_OK;
    if (!wf_result_components(result) ||
        wf_find_derivative(outputs, count, output, WF_GRADIENT) >= 0)
        return wf_fail(err, WF_EUSAGE, "the run was not asked for a %s",
                       order == 1 ? "gradient" : "Hessian");
    if (wf_output_is_differentiable(&outputs[output]))
        return wf_fail(err, WF_EUSAGE,
                       "nothing that '%s' adds up depends on the params, so it has no derivatives",
                       name);
    return wf_fail(err, WF_EUSAGE,
                   "'%s' has no derivatives; sums of floating values, means, integrals and "
                   "weighted histograms do",
                   name);
}
