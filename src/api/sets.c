// sets.c: runs a public job for many sets of params, in one pass over its events.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "exec/remarks.h"

typedef struct many {
    wf_job *job;
    size_t count;
    wf_param_set *sets;
    wf_result **results;
    void **values; // by param: those of all sets, or NULL if it keeps its own
    wf_arena arena;
} many;

static wf_status check_job(const wf_job *job, wf_error *err) {
    const char *obstacle = job->samples || job->scale          ? "samples or a scale"
                           : job->skips_bad_files              ? "bad files to skip"
                           : job->checkpoint                   ? "a checkpoint"
                           : job->cluster.ranks > 1            ? "a cluster"
                           : wf_has_chunk_outputs(job->module) ? "an output of rows"
                                                               : NULL;
    if (!obstacle) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "a job with %s runs one set of params at a time", obstacle);
}

static wf_status take_values(many *m, const wf_param_values *given, wf_error *err) {
    int index;
    WF_TRY(wf_find_declared(m->job->module, WF_DECLARED_PARAM, given->name, &index, err));
    const wf_shape *shape = &m->job->module->params[index].shape;
    size_t width = (size_t)wf_shape_width(shape);
    if (m->values[index]) return wf_fail(err, WF_EUSAGE, "param '%s' is given twice", given->name);
    if (given->count % width || given->count / width != m->count)
        return wf_fail(err, WF_EUSAGE,
                       "param '%s' needs %zu for each of %zu sets, but is given %zu", given->name,
                       width, m->count, given->count);
    wf_status status = wf_convert_given(shape->type, given->type, given->values, given->count,
                                        &m->values[index], err);
    if (shape->type < WF_F32)
        wf_job_tell_runners(m->job, wf_runner_forget_paces); // it may be a loop's length
    if (status) wf_error_prefix(err, "param '%s': ", given->name);
    return status;
}

static void point_at_set(const many *m, size_t set, const void **params) {
    const wf_module *module = m->job->module;
    for (int i = 0; i < module->param_count; i++)
        params[i] = m->values[i]
                        ? (char *)m->values[i] + set * wf_shape_bytes(module->params[i].shape)
                        : m->job->param_values[i];
}

// A param that only the sets give a value has the first of those, while the job is checked.
static wf_status make_task(many *m, wf_task *task, wf_error *err) {
    wf_job *job = m->job;
    size_t width = (size_t)job->module->param_count;
    const void **params = wf_arena_alloc(&m->arena, m->count, width * sizeof *params);
    if (!params) return wf_out_of_memory(err);
    for (size_t i = 0; i < m->count; i++) point_at_set(m, i, params + i * width);
    job->bindings.params = params;
    job->bindings.revision++;
    WF_TRY(wf_job_make_task(job, task, err));
    WF_TRY(wf_runner_prepare(job->runner, task, err));
    for (size_t i = 0; i < m->count; i++) {
        m->sets[i].bindings = job->bindings;
        m->sets[i].bindings.params = params + i * width;
        wf_task alone = *task;
        alone.bindings = &m->sets[i].bindings;
        WF_TRY(wf_result_of_task(job->module, &alone, &m->results[i], err));
        m->sets[i].tally = m->results[i]->tally;
    }
    return WF_OK;
}

static void turn_to_set(const many *m, size_t set) {
    m->job->bindings.params = m->sets[set].bindings.params;
    m->job->bindings.revision++;
}

// Whichever set failed first in the pass, the message is that of the lowest.
static wf_status explain_fault(const many *m, const wf_task *task, wf_error *err) {
    for (size_t i = 0; i < m->count; i++) {
        wf_result *result = NULL;
        turn_to_set(m, i);
        wf_status status = wf_runner_run(m->job->runner, task, &result, err);
        wf_result_free(result);
        if (status == WF_EFAULT) wf_error_prefix(err, "with set %zu of the params: ", i);
        WF_TRY(status);
    }
    return wf_fail(err, WF_EINTERNAL, "an event failed in a pass over many sets, but not alone");
}

static wf_status finish_result(const many *m, size_t set, const wf_task *task,
                               const wf_result *pass, wf_error *err) {
    wf_result *result = m->results[set];
    result->seconds = pass->seconds / (double)m->count;
    WF_TRY(wf_result_join(result, pass, err));
    turn_to_set(m, set);
    WF_TRY(wf_remark_on_not_finite(m->job->runner, task, result, err));
    return wf_job_label_result(m->job, result, err);
}

static wf_status run_sets(many *m, wf_error *err) {
    wf_job *job = m->job;
    wf_task task;
    WF_TRY(make_task(m, &task, err));
    wf_task all = task;
    all.sets = m->sets;
    all.set_count = m->count;
    task.trace = NULL;
    wf_result *pass = NULL;
    wf_status status = wf_runner_run(job->runner, &all, &pass, err);
    if (status == WF_EFAULT) return explain_fault(m, &task, err);
    if (!status) status = wf_remark_on_defaults(job->source, pass, pass, err);
    for (size_t i = 0; i < m->count && !status; i++) status = finish_result(m, i, &task, pass, err);
    wf_result_free(pass);
    if (!status && job->source && !job->hold) status = wf_source_check_unchanged(job->source, err);
    return status;
}

wf_status wf_job_run_many(wf_job *job, const wf_param_values *params, size_t param_count,
                          size_t sets, wf_result **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    WF_TRY(check_job(job, err));
    many m = {.job = job, .count = sets};
    m.sets = WF_NEW(&m.arena, wf_param_set, sets);
    m.results = WF_NEW(&m.arena, wf_result *, sets);
    m.values = WF_NEW(&m.arena, void *, (size_t)job->module->param_count);
    wf_status status = m.sets && m.results && m.values ? WF_OK : wf_out_of_memory(err);
    for (size_t i = 0; i < param_count && !status; i++) status = take_values(&m, &params[i], err);
    if (!status && sets) status = run_sets(&m, err);
    if (atomic_exchange(&job->cancelled, false))
        status = wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    job->bindings.params = job->param_values;
    job->bindings.revision++;

    for (size_t i = 0; m.results && i < sets; i++) {
        if (status) {
            wf_result_free(m.results[i]);
        } else {
            out[i] = m.results[i];
            wf_warn_about_totals(&job->listener, out[i]);
        }
    }
    for (int i = 0; m.values && i < job->module->param_count; i++) free(m.values[i]);
    wf_arena_release(&m.arena);
    return status;
}
