// integrate.c: runs a public job's integration, a stage at a time, on the same devices and code.
//
// The job takes on each stage's seed, events and hidden tables in turn, and so saves and spreads it
// as it would any run. The integrator's state goes along as a note: into the checkpoint, and from
// rank 0 to the others.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "api/api.h"
#include "base/thread.h"
#include "integrate/integrator.h"
#include "report/integration.h"

#define DEFAULT_RTOL 1e-3
#define DEFAULT_MOST_POINTS UINT64_C(1000000000)
enum { FEWEST_POINTS = 2 * WF_INTEGRAL_REPLICAS, REMEMBERED_WARNINGS = 16 };

static wf_status find_sampler(const char *name, wf_sampler_kind *out, wf_error *err) {
    for (*out = 0; *out < WF_SAMPLER_KINDS; ++*out)
        if (!name || strcmp(name, wf_sampler_name(*out)) == 0) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "the sampler is vegas, sobol or flat, not '%s'", name);
}

static wf_status check_kernel(const wf_module *module, uint64_t unweighted, wf_error *err) {
    bool has_rows = false;
    for (int i = 0; i < module->output_count; i++) has_rows |= module->outputs[i].field_count > 0;
    if (!module->sampler.dimensions)
        return wf_fail(err, WF_EUSAGE,
                       "%s has no point to integrate over; declare one, as in: sample double x[3];",
                       module->name);
    if (!module->sampler.integrals)
        return wf_fail(err, WF_EUSAGE,
                       "%s has no integral to fill; declare one, as in: output integral total;",
                       module->name);
    if (module->input_count)
        return wf_fail(err, WF_EUSAGE,
                       "%s has the input '%s', but an integration reads no events; make it a param "
                       "or a table",
                       module->name, module->inputs->name);
    if (unweighted && !has_rows)
        return wf_fail(err, WF_EUSAGE,
                       "%s has no rows for unweighted events; declare some, as in: output rows "
                       "events(double x);",
                       module->name);
    return WF_OK;
}

wf_status wf_job_set_integration(wf_job *job, const wf_integration_spec *spec, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_integration_spec own = {0};
    if (spec) {
        wf_sampler_kind sampler;
        memcpy(&own, spec, spec->size < sizeof own ? spec->size : sizeof own);
        WF_TRY(check_kernel(job->module, own.unweighted, err));
        WF_TRY(find_sampler(own.sampler, &sampler, err));
        if (!(own.rtol >= 0 && own.rtol < 1))
            return wf_fail(err, WF_EUSAGE, "a relative tolerance lies between 0 and 1, unlike %s",
                           wf_format_double(own.rtol).text);
        if (!(own.atol >= 0 && isfinite(own.atol)))
            return wf_fail(err, WF_EUSAGE, "an absolute tolerance cannot be %s",
                           wf_format_double(own.atol).text);
        own.sampler = wf_sampler_name(sampler);
    }
    job->integration = own;
    return WF_OK;
}

typedef struct stages {
    wf_job *job;
    wf_job own; // as the job was
    wf_rank *rank;
    wf_integrator integrator;
    wf_rows_file *no_rows;
    wf_stage_notes notes;
    uint64_t warnings[REMEMBERED_WARNINGS]; // their hashes
    int warning_count;
} stages;

// Each stage would say the same again.
static void warn_once(void *context, const char *message) {
    stages *s = context;
    uint64_t hash = XXH3_64bits(message, strlen(message));
    for (int i = 0; i < REMEMBERED_WARNINGS; i++)
        if (s->warnings[i] == hash) return;
    s->warnings[s->warning_count++ % REMEMBERED_WARNINGS] = hash;
    const wf_listener *listener = &s->own.listener;
    if (listener->warning) listener->warning(listener->warning_context, message);
}

static wf_status start(stages *s, wf_error *err) {
    const wf_job *job = s->job;
    const wf_integration_spec *spec = &job->integration;
    wf_integration_record asked = {.shown = {.rtol = spec->rtol, .atol = spec->atol}};
    wf_integration_goal goal = {.seed = job->bindings.seed,
                                .most_points =
                                    job->has_event_count ? job->event_count : DEFAULT_MOST_POINTS,
                                .unweighted = spec->unweighted};
    if (!spec->rtol && !spec->atol && !job->has_event_count) asked.shown.rtol = DEFAULT_RTOL;
    for (int i = 0; i < job->module->output_count; i++) {
        const wf_rows_file *file = &job->rows_files[i];
        goal.writes_rows |= file->path || file->callback || file->kept;
    }
    if (job->path_count || job->samples || job->begin || job->end != UINT64_MAX)
        return wf_fail(err, WF_EUSAGE, "an integration takes no files, and no range of events");
    if (job->scale)
        return wf_fail(err, WF_EUSAGE, "an integration takes no scale; scale its result");
    if (goal.most_points < FEWEST_POINTS)
        return wf_fail(err, WF_EUSAGE, "an integration needs at least %d points", FEWEST_POINTS);
    if (job->split.shards > 1 && (asked.shown.rtol || asked.shown.atol || goal.unweighted))
        return wf_fail(
            err, WF_EUSAGE,
            "a shard cannot see the others, so it needs a number of points (-n), and can "
            "neither stop at a tolerance nor unweight");
    s->job->placement.most_points = goal.most_points;
    s->no_rows = calloc((size_t)job->module->output_count, sizeof *s->no_rows);
    if (!s->no_rows) return wf_out_of_memory(err);
    WF_TRY(find_sampler(spec->sampler, &asked.sampler, err));
    WF_TRY(wf_job_check_bindings(job, err));
    WF_TRY(wf_job_check_outputs(job, err));
    return wf_integrator_start(&s->integrator, job->module, &asked, &goal, err);
}

static wf_status take_state(stages *s, const wf_result *from, wf_error *err) {
    const char *state = wf_result_note(from, WF_STAGE_NOTE);
    if (!state) return wf_fail(err, WF_EDATA, "it is no integration");
    return wf_integrator_parse(&s->integrator, state, err);
}

static wf_status take_measured(wf_integrator *integrator, const wf_result *stored, wf_error *err) {
    const char *packed = wf_result_note(stored, WF_CARRIED_NOTE);
    bool is_needed = wf_integrator_needs_measured(integrator);
    if (!packed) return is_needed ? wf_fail(err, WF_EDATA, "its integrals are missing") : WF_OK;
    WF_TRY(wf_result_unpack(packed, strlen(packed), &integrator->measured, err));
    const wf_result *measured = integrator->measured;
    bool same = measured->output_count == stored->output_count;
    for (int i = 0; same && i < stored->output_count; i++)
        same = wf_output_equal(&measured->outputs[i], &stored->outputs[i]);
    return same ? WF_OK : wf_fail(err, WF_EDATA, "its integrals are of another kernel");
}

// Anything else that is wrong with the file is found when the stage resumes from it.
static wf_status resume(stages *s, wf_error *err) {
    const char *path = s->job->checkpoint;
    struct stat file;
    if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode) || !file.st_size) return WF_OK;
    wf_result *stored = NULL;
    wf_status status = wf_result_read_file(path, &stored, err);
    if (status) {
        wf_error_prefix(err, "cannot resume from ");
        return status;
    }
    status = take_state(s, stored, err);
    if (!status) status = take_measured(&s->integrator, stored, err);
    wf_result_free(stored);
    if (status != WF_EDATA) return status;
    wf_error cause = *err;
    return wf_fail(err, status,
                   "cannot resume from %s: %.1500s; name another checkpoint, or remove it to start "
                   "over",
                   path, cause.message);
}

static wf_status take_stage(stages *s, wf_error *err) {
    wf_job *job = s->job;
    const wf_integration_stage *stage = &s->integrator.stage;
    wf_table tables[WF_SAMPLER_TABLES] = {0};
    wf_status status = wf_integrator_tables(&s->integrator, tables, err);
    for (int i = 0; i < WF_SAMPLER_TABLES; i++)
        wf_job_keep_table(job, job->module->sampler.first_table + i, tables[i]);
    wf_job_set_seed(job, stage->seed);
    wf_job_set_event_count(job, stage->events.end);
    job->begin = stage->events.begin;
    bool is_shared_out = stage->purpose == WF_SAMPLE_MEASURE;
    job->shard = is_shared_out ? s->own.shard : 0;
    job->split.shards = is_shared_out ? s->own.split.shards : 1;
    job->rows_files = stage->writes_rows ? s->own.rows_files : s->no_rows;
    return status;
}

static wf_status run_stage(stages *s, wf_result **out, wf_error *err) {
    wf_job *job = s->job;
    const wf_result *measured = s->integrator.measured;
    wf_text state = {0}, carried = {0};
    wf_status status = take_stage(s, err);
    if (!status && (job->checkpoint || s->rank))
        status = wf_integrator_write(&s->integrator, &state, err);
    if (!status && job->checkpoint && measured) status = wf_result_pack(measured, &carried, err);
    s->notes.stage = state.data;
    s->notes.carried = carried.data;
    if (!status) status = wf_job_run_input(job, s->rank, out, err);
    s->notes.starts_over = true;
    wf_text_release(&state);
    wf_text_release(&carried);
    return status;
}

// It ends with rank 0's verdict.
static wf_status follow(stages *s, wf_error *err) {
    for (;;) {
        wf_result *leading = NULL, *none = NULL;
        wf_status status = wf_rank_await_job(s->rank, &leading, err);
        if (!status && (status = take_state(s, leading, err))) wf_error_prefix(err, "on rank 0, ");
        wf_result_free(leading);
        WF_TRY(status);
        WF_TRY(run_stage(s, &none, err));
    }
}

static wf_status lead(stages *s, wf_error *err) {
    wf_integrator *integrator = &s->integrator;
    const wf_integration_spec *spec = &s->job->integration;
    double began = wf_now();
    WF_TRY(resume(s, err));
    while (!integrator->finished) {
        wf_result *result = NULL;
        uint64_t points = integrator->record.shown.points;
        bool searches = integrator->stage.purpose == WF_SAMPLE_SEARCH;
        if (s->rank) wf_rank_next_sample(s->rank);
        WF_TRY(run_stage(s, &result, err));
        WF_TRY(wf_integrator_advance(integrator, result, err));
        if (spec->on_iteration && !searches && integrator->record.shown.points > points)
            spec->on_iteration(spec->context, wf_record_show(&integrator->record));
    }
    integrator->measured->seconds = wf_now() - began;
    return wf_result_set_integration(integrator->measured, &integrator->record, err);
}

static void restore(stages *s) {
    wf_job *job = s->job;
    for (int i = 0; i < WF_SAMPLER_TABLES; i++)
        wf_job_keep_table(job, job->module->sampler.first_table + i, (wf_table){0});
    wf_job_set_seed(job, s->own.bindings.seed);
    job->has_event_count = s->own.has_event_count;
    job->event_count = s->own.event_count;
    job->begin = s->own.begin;
    job->shard = s->own.shard;
    job->split.shards = s->own.split.shards;
    job->rows_files = s->own.rows_files;
    job->listener = s->own.listener;
    job->stage_notes = NULL;
}

// A point of an adapted sampler stands for more or less of the cube than another.
static void warn_about_weights(const wf_job *job, const wf_result *result) {
    const wf_listener *listener = &job->listener;
    if (result->integration->sampler == WF_SAMPLER_FLAT || job->module->sampler.shows_weight)
        return;
    for (const wf_output *o = result->outputs; o < result->outputs + result->output_count; o++) {
        bool has_fields = wf_kind_of(o)->has_fields;
        if (o->replicated || o->kind == WF_OUTPUT_COUNT || o->kind == WF_OUTPUT_TOP ||
            wf_output_has(o, WF_ROLE_BEST) ||
            (has_fields &&
             (job->integration.unweighted || !job->rows_files[o - result->outputs].path)))
            continue;
        wf_error text;
        wf_error_set(
            &text,
            "'%s' holds the sampler's points, which are not spread evenly; %s, or weight its "
            "fills by sample_weight()",
            o->name, has_fields ? "ask for unweighted events" : "make it an integral");
        listener->warning(listener->warning_context, text.message);
    }
}

static void warn_about_doubts(const wf_job *job, const wf_result *result) {
    for (wf_doubt doubt = 0; doubt < WF_DOUBTS; doubt++) {
        wf_text text = {0};
        wf_say_doubt(result, doubt, &text);
        if (text.size && !text.failed)
            job->listener.warning(job->listener.warning_context, text.data);
        wf_text_release(&text);
    }
    warn_about_weights(job, result);
}

wf_status wf_job_run_integration(wf_job *job, wf_result **out, wf_error *err) {
    stages *s = calloc(1, sizeof *s);
    if (!s) return wf_out_of_memory(err);
    s->job = job;
    memcpy(&s->own, job, offsetof(wf_job, cancelled));
    wf_error cause;
    wf_status status = WF_OK;
    if (job->cluster.ranks > 1)
        status = wf_rank_join(&job->cluster, &job->cancelled, job->checkpoint, &s->rank, &cause);
    job->listener.warning = warn_once;
    job->listener.warning_context = s;
    job->stage_notes = &s->notes;
    if (!status) status = start(s, &cause);
    if (!status) status = wf_job_leads(job) ? lead(s, &cause) : follow(s, &cause);
    if (s->rank) status = wf_rank_leave(s->rank, status, &cause);
    restore(s);
    atomic_store(&job->cancelled, false);
    wf_result *result = status ? NULL : s->integrator.measured;
    if (!status) s->integrator.measured = NULL;
    wf_integrator_release(&s->integrator);
    free(s->no_rows);
    free(s);
    if (status) return wf_fail(err, status, "%s", cause.message);
    if (result) wf_job_conclude(job, result);
    if (result && job->listener.warning) warn_about_doubts(job, result);
    *out = result;
    return WF_OK;
}
