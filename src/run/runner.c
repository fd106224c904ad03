// runner.c: makes and ends what outlasts a run: teams, their workers, and the workers' threads.
#include "run/runner.h"

#include <stdlib.h>
#include <string.h>

// Beside the CPU's own workers, this many read for a GPU.
enum { SHARED_FEEDERS = 2 };

static void *serve(void *argument) {
    wf_worker *worker = argument;
    wf_runner *runner = worker->runner;
    pthread_mutex_lock(&runner->lock);
    while (!runner->closing) {
        if (!worker->has_work) {
            pthread_cond_wait(&worker->called, &runner->lock);
            continue;
        }
        pthread_mutex_unlock(&runner->lock);
        wf_work(worker);
        pthread_mutex_lock(&runner->lock);
        worker->has_work = false;
        if (--runner->run->working == 0) pthread_cond_signal(&runner->all_done);
    }
    pthread_mutex_unlock(&runner->lock);
    return NULL;
}

wf_status wf_team_hire(wf_team *team, int count, wf_error *err) {
    while (team->hired < count) {
        wf_worker *worker = &team->workers[team->hired];
        wf_runner *runner = worker->runner;
        if (!worker->has_thread) WF_TRY(wf_thread_start(&worker->thread, serve, worker, err));
        worker->has_thread = true;
        pthread_mutex_lock(&runner->lock);
        team->hired++;
        runner->run->working++;
        worker->has_work = true;
        pthread_mutex_unlock(&runner->lock);
        pthread_cond_signal(&worker->called);
    }
    return WF_OK;
}

static bool is_on_host(const wf_unit *unit) {
    return unit->device && wf_device_describe(unit->device)->on_host;
}

static wf_status add_workers(wf_runner *runner, wf_team *team, wf_error *err) {
    int count = runner->threads;
    if (!is_on_host(&team->unit) && runner->team_count > 1 && count > SHARED_FEEDERS)
        count = SHARED_FEEDERS;
    if (!is_on_host(&team->unit) && (!runner->module->input_count || runner->placement.resident))
        count = 1;
    team->workers = calloc((size_t)count, sizeof *team->workers);
    if (!team->workers) return wf_out_of_memory(err);
    while (team->worker_count < count) {
        wf_worker *worker = &team->workers[team->worker_count++];
        worker->runner = runner;
        worker->team = team;
        pthread_cond_init(&worker->called, NULL);
        pthread_mutex_init(&worker->outlet.lock, NULL);
        worker->columns = calloc((size_t)runner->module->input_count + 1, sizeof(wf_column));
        worker->rows = calloc((size_t)runner->module->output_count + 1, sizeof(wf_rows));
        if (!worker->columns || !worker->rows) return wf_out_of_memory(err);
    }
    return WF_OK;
}

static wf_status add_team(wf_runner *runner, const char *name, wf_policy policy, wf_error *err) {
    wf_team *team = &runner->teams[runner->team_count++];
    team->unit.name = name;
    team->unit.policy = policy;
    team->unit.module = runner->module;
    team->unit.placement = &runner->placement;
    team->unit.interpreter = &runner->reference.sizes[0].best;
    pthread_mutex_init(&team->outlet.lock, NULL);
    return wf_unit_open(&team->unit, err);
}

static wf_status add_named_team(wf_runner *runner, const char *name, wf_error *err) {
    if (!*name) return wf_fail(err, WF_EUSAGE, "the list of devices has an empty name");
    if (strcmp(name, "auto") == 0)
        return wf_fail(err, WF_EUSAGE, "'auto' cannot be part of a list of devices");
    if (runner->placement.resident && (runner->team_count || strncmp(name, "cuda", 4) != 0))
        return wf_fail(err, WF_EUSAGE,
                       "columns in CUDA memory can be used only by the one device that holds them");
    bool tiered = strcmp(name, "cpu") == 0 && !runner->placement.scheduled;
    WF_TRY(add_team(runner, name, tiered ? WF_POLICY_QUICK : WF_POLICY_FIXED, err));
    const wf_team *added = &runner->teams[runner->team_count - 1];
    const char *full_name = wf_device_describe(added->unit.device)->name;
    for (const wf_team *team = runner->teams; team < added; team++)
        if (strcmp(wf_device_describe(team->unit.device)->name, full_name) == 0)
            return wf_fail(err, WF_EUSAGE, "the list of devices has %s twice", full_name);
    return WF_OK;
}

static wf_status add_teams(wf_runner *runner, const char *devices, wf_error *err) {
    if (!devices && runner->placement.resident) devices = "cuda";
    size_t most = 2;
    for (const char *c = devices ? devices : ""; *c; c++) most += *c == ',';
    runner->teams = calloc(most, sizeof *runner->teams);
    if (!runner->teams) return wf_out_of_memory(err);
    if (!devices) {
        bool scheduled = runner->placement.scheduled;
        WF_TRY(add_team(runner, "cpu", scheduled ? WF_POLICY_FIXED : WF_POLICY_LAZY, err));
        return add_team(runner, "cuda", WF_POLICY_SPARE, err);
    }
    char *rest = runner->names = strdup(devices);
    if (!rest) return wf_out_of_memory(err);
    while (rest) WF_TRY(add_named_team(runner, strsep(&rest, ","), err));
    return WF_OK;
}

static wf_status equip(wf_runner *runner, const char *devices, wf_error *err) {
    runner->reference.name = "reference";
    runner->reference.module = runner->module;
    runner->reference.placement = &runner->placement;
    wf_tier *interpreter;
    WF_TRY(wf_unit_open(&runner->reference, err));
    WF_TRY(wf_unit_choose(&runner->reference, 0, &interpreter, err));
    WF_TRY(add_teams(runner, devices, err));
    for (int i = 0; i < runner->team_count; i++)
        WF_TRY(add_workers(runner, &runner->teams[i], err));
    return WF_OK;
}

wf_status wf_runner_open(const wf_module *module, const wf_placement *placement, wf_runner **out,
                         wf_error *err) {
    wf_runner *runner = calloc(1, sizeof *runner);
    if (!runner) return wf_out_of_memory(err);
    runner->module = module;
    runner->placement = *placement;
    runner->placement.devices = NULL; // it is the caller's
    runner->threads = placement->threads ? placement->threads : wf_usable_cores();
    for (int i = 0; i < module->output_count; i++)
        runner->has_rows |= module->outputs[i].kind == WF_OUTPUT_ROWS;
    pthread_mutex_init(&runner->lock, NULL);
    pthread_cond_init(&runner->batch_read, NULL);
    pthread_cond_init(&runner->all_done, NULL);

    wf_status status = equip(runner, placement->devices, err);
    if (status) {
        wf_runner_close(runner);
        return status;
    }
    *out = runner;
    return WF_OK;
}

void wf_runner_forget_bindings(wf_runner *runner) {
    if (!runner) return;
    runner->seconds_per_event = 0;
    wf_unit_forget_paces(&runner->reference);
    for (wf_team *team = runner->teams; team < runner->teams + runner->team_count; team++) {
        wf_unit_forget_paces(&team->unit);
        wf_outlet_close(&team->outlet);
        for (int i = 0; i < team->worker_count; i++) wf_outlet_close(&team->workers[i].outlet);
    }
}

void wf_runner_forget_source(wf_runner *runner) {
    if (!runner) return;
    runner->seconds_per_event = 0;
    for (wf_team *team = runner->teams; team < runner->teams + runner->team_count; team++) {
        for (int i = 0; i < team->worker_count; i++) {
            if (team->workers[i].reader) wf_reader_close(team->workers[i].reader);
            team->workers[i].reader = NULL;
        }
    }
}

static void dismiss(wf_worker *worker) {
    if (worker->has_thread) pthread_join(worker->thread, NULL);
    for (int i = 0; worker->rows && i < worker->runner->module->output_count; i++)
        wf_rows_release(&worker->rows[i]);
    free(worker->rows);
    free(worker->columns);
    pthread_mutex_destroy(&worker->outlet.lock);
    pthread_cond_destroy(&worker->called);
}

void wf_runner_close(wf_runner *runner) {
    if (!runner) return;
    wf_runner_forget_bindings(runner);
    wf_runner_forget_source(runner);
    pthread_mutex_lock(&runner->lock);
    runner->closing = true;
    for (wf_team *team = runner->teams; team < runner->teams + runner->team_count; team++)
        for (int i = 0; i < team->worker_count; i++) pthread_cond_signal(&team->workers[i].called);
    pthread_mutex_unlock(&runner->lock);
    for (wf_team *team = runner->teams; team < runner->teams + runner->team_count; team++) {
        for (int i = 0; i < team->worker_count; i++) dismiss(&team->workers[i]);
        free(team->workers);
        pthread_mutex_destroy(&team->outlet.lock);
        wf_unit_close(&team->unit);
    }
    wf_unit_close(&runner->reference);
    pthread_cond_destroy(&runner->all_done);
    pthread_cond_destroy(&runner->batch_read);
    pthread_mutex_destroy(&runner->lock);
    free(runner->teams);
    free(runner->names);
    free(runner);
}
