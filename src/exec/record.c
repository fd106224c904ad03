// record.c: what a run says about itself: the description in its result, its warnings, and the
// frame of its trace.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "exec/runner.h"

enum { MOST_FILES_LISTED = 20 };

static wf_status describe_settings(const wf_module *module, const wf_bindings *bindings,
                                   wf_result *result, wf_error *err) {
    for (int i = 0; i < module->param_count; i++) {
        const wf_param *param = &module->params[i];
        WF_TRY(wf_result_set_param(result, param->name, &param->shape, bindings->params[i], err));
    }
    for (int i = 0; i < module->table_count; i++) {
        const wf_table_decl *table = &module->tables[i];
        if (!bindings->tables[i].present) continue;
        WF_TRY(wf_result_set_table(result, table->name, &table->shape, &bindings->tables[i], err));
    }
    for (const wf_import *i = module->imports; i < module->imports + module->import_count; i++)
        WF_TRY(wf_result_set(result, WF_SETTING_TABLE, i->name, i->hash, err));
    return WF_OK;
}

static wf_status describe_parts(const wf_task *task, wf_result *result, wf_error *err) {
    wf_covered_part part = {WF_PART_GENERATED, .seed = task->bindings->seed,
                            .entries = task->events};
    if (!task->source) return wf_result_add_part(result, &part, err);
    for (int i = 0; i < wf_source_part_count(task->source); i++) {
        const wf_source_part *link = wf_source_part_at(task->source, i);
        part.kind = task->from_files ? WF_PART_FILE : WF_PART_MEMORY;
        part.name = task->from_files ? link->name : NULL;
        part.first_event = link->first_event;
        part.entries = link->entries;
        memcpy(part.fingerprint, link->fingerprint, sizeof part.fingerprint);
        WF_TRY(wf_result_add_part(result, &part, err));
    }
    return WF_OK;
}

wf_status wf_result_of_task(const wf_module *module, const wf_task *task, wf_result **out,
                            wf_error *err) {
    wf_result *result;
    WF_TRY(wf_result_new_from(&module->arena, module->outputs, module->output_count, module->name,
                              module->fingerprint, &result, err));
    if (module->arithmetic > result->arithmetic) result->arithmetic = module->arithmetic;
    wf_status status = describe_settings(module, task->bindings, result, err);
    if (!status) status = describe_parts(task, result, err);
    if (status) {
        wf_result_free(result);
        return status;
    }
    *out = result;
    return WF_OK;
}

// Sends the text, if there is any, and empties it.
static wf_status send(const wf_listener *listener, wf_text *text, wf_error *err) {
    wf_status status = wf_text_status(text, err);
    if (!status && text->size) listener->warning(listener->warning_context, text->data);
    wf_text_release(text);
    return status;
}

static void tell_of_default(const wf_task *task, const wf_module *module, int input, wf_text *out) {
    if (module->inputs[input].level || module->inputs[input].unused) return;
    int lacking = 0;
    for (int i = 0; task->source && i < wf_source_part_count(task->source); i++) {
        const wf_source_part *part = wf_source_part_at(task->source, i);
        uint64_t end = part->first_event + part->entries;
        if (part->present[input] || end <= task->begin || part->first_event >= task->end) continue;
        if (!lacking)
            wf_text_printf(out, "input '%s' took its default in", module->inputs[input].name);
        if (lacking < MOST_FILES_LISTED) {
            wf_text_put(out, lacking ? ", " : " ");
            wf_text_put_harmless(out, part->name);
        }
        lacking++;
    }
    if (lacking > MOST_FILES_LISTED)
        wf_text_printf(out, " and %d more", lacking - MOST_FILES_LISTED);
}

void wf_warn_about_totals(const wf_listener *listener, const wf_result *result) {
    for (size_t i = 0; listener->warning && i < result->remark_count; i++) {
        wf_text text = {0};
        if (result->remarks[i].kind == WF_REMARK_NOT_FINITE)
            wf_remark_say(&result->remarks[i], &text);
        send(listener, &text, NULL);
    }
    for (int i = 0; listener->warning && i < result->output_count; i++) {
        uint64_t nans = wf_tally_nans(result->tally, i);
        if (!nans) continue;
        wf_error warning;
        wf_error_set(&warning, "%" PRIu64 " %s of '%s' had a NaN coordinate, and went to overflow",
                     nans, nans == 1 ? "fill" : "fills", result->outputs[i].name);
        listener->warning(listener->warning_context, warning.message);
    }
}

static void tell_of_trouble(const wf_run *run, const wf_device_pool *pool, wf_text *out) {
    const char *why = pool->on_demand ? NULL : wf_plan_cache_trouble(pool->plans);
    if (why && run->interpreted) {
        wf_text_printf(out, "the interpreter, which is slow, ran %" PRIu64 " events: %s",
                       run->interpreted, why);
    } else if (why) {
        wf_text_printf(out, "%s could not use its best schedule: %s", pool->name, why);
    }
}

void wf_warn_about_failures(wf_runner *runner, const wf_listener *listener) {
    WF_EACH_POOL (pool, runner) {
        pthread_mutex_lock(&runner->lock);
        bool survivors = false;
        WF_EACH_POOL (other, runner) survivors |= other->load.most_workers > 0;
        bool news = pool->failed && !pool->failure_told && survivors;
        pthread_mutex_unlock(&runner->lock);
        if (!news || !listener->warning) continue;
        pool->failure_told = true;
        wf_error warning = pool->failure;
        wf_error_prefix(&warning, "%s failed, and the events that it had not delivered run again: ",
                        pool->name);
        listener->warning(listener->warning_context, warning.message);
    }
}

// A candidate with the wrong bits has run none of the job, so a warning will do if it is heard.
void wf_warn_about_tuning(wf_runner *runner) {
    const wf_listener *listener = runner->run->task->listener;
    WF_EACH_POOL (pool, runner) {
        wf_error err;
        bool tainted;
        wf_status failure = wf_plan_cache_tuning_failure(pool->plans, &tainted, &err);
        if (failure && (tainted || (failure == WF_EINTERNAL && !listener->warning))) {
            wf_run_fail(runner, failure, &err);
        } else if (failure && listener->warning) {
            wf_error_prefix(&err, "tuning met with trouble, which does not affect the result: ");
            listener->warning(listener->warning_context, err.message);
        }
    }
}

void wf_warn_about_stall(const wf_device_pool *pool, const wf_listener *listener) {
    wf_error warning;
    wf_error_set(&warning,
                 "%s is long overdue with its events, and the job is waiting for them; if it has "
                 "hung, stop the job and run it on other devices",
                 pool->name);
    if (listener->warning) listener->warning(listener->warning_context, warning.message);
}

wf_status wf_warn_about_run(wf_runner *runner, const wf_run *run, wf_error *err) {
    const wf_listener *listener = run->task->listener;
    if (!listener->warning) return WF_OK;
    wf_text text = {0};
    wf_warn_about_failures(runner, listener);
    WF_EACH_POOL (pool, runner) {
        tell_of_trouble(run, pool, &text);
        WF_TRY(send(listener, &text, err));
    }
    for (int i = 0; i < runner->module->input_count; i++) {
        tell_of_default(run->task, runner->module, i, &text);
        WF_TRY(send(listener, &text, err));
    }
    return WF_OK;
}

static void trace_plan(void *context, const char *name, double began, double ended) {
    const wf_worker *worker = context;
    wf_trace_line line = {worker->pool->number, WF_LINE_SETUP};
    wf_trace_span(worker->runner->run->trace, line, name, began, ended, (wf_range){0});
}

static void trace_pool(wf_device_pool *pool, wf_timeline *trace) {
    wf_trace_line line = {pool->number, WF_LINE_SETUP};
    wf_trace_name(trace, line, pool->name, "preparation");
    wf_plan_cache_history(pool->plans, trace_plan, pool->workers);
    line.member = WF_LINE_DEVICE;
    if (pool->load.is_fed) wf_trace_name(trace, line, pool->name, "device");
    for (int i = 0; i < pool->hired; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s %d", pool->load.is_fed ? "feeder" : "worker", i);
        line.member = WF_LINE_WORKERS + i;
        wf_trace_name(trace, line, pool->name, name);
    }
}

void wf_finish_trace(wf_runner *runner, const wf_run *run) {
    wf_trace_name(run->trace, (wf_trace_line){0}, "warpfold", "supervisor");
    WF_EACH_POOL (pool, runner) trace_pool(pool, run->trace);
    const wf_listener *listener = run->task->listener;
    wf_error err;
    if (wf_trace_close(run->trace, &err) && listener->warning)
        listener->warning(listener->warning_context, err.message);
}
