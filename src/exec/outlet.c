// outlet.c: keeps a queue open on the right plan, and carries its totals to the result.
#include "exec/runner.h"

void wf_outlet_close(wf_outlet *outlet) {
    if (outlet->queue) wf_queue_close(outlet->queue);
    *outlet = (wf_outlet){0};
}

// A fault spoils the queue. Lower events may yet come, and they get a fresh one.
static wf_status absorb_fault(wf_runner *runner, wf_outlet *outlet, wf_status status) {
    if (status != WF_EFAULT) return status;
    wf_run_suspect(runner, wf_queue_fault(outlet->queue));
    wf_outlet_close(outlet);
    return WF_OK;
}

wf_status wf_outlet_drain(wf_runner *runner, wf_outlet *outlet, wf_error *err) {
    if (!outlet->events) return WF_OK;
    wf_run *run = runner->run;
    wf_device_share share = {outlet->slot->info->name, wf_plan_schedule(outlet->slot->plan),
                             outlet->events};
    outlet->events = 0;
    pthread_mutex_lock(&run->result_lock);
    wf_status status = wf_queue_drain(outlet->queue, run->result->tally, err);
    if (!status) status = wf_result_add_device(run->result, &share, err);
    pthread_mutex_unlock(&run->result_lock);
    return absorb_fault(runner, outlet, status);
}

wf_status wf_outlet_turn_to(wf_runner *runner, wf_outlet *outlet, wf_plan_slot *slot,
                            const wf_bindings *bindings, wf_error *err) {
    if (outlet->slot == slot) return WF_OK;
    WF_TRY(wf_outlet_drain(runner, outlet, err));
    wf_outlet_close(outlet);
    WF_TRY(wf_queue_open(slot->plan, bindings, &outlet->queue, err));
    outlet->slot = slot;
    return WF_OK;
}

wf_status wf_outlet_submit(wf_runner *runner, wf_outlet *outlet, const wf_chunk *chunk,
                           wf_rows *rows, wf_error *err) {
    outlet->events += (uint64_t)chunk->events;
    return absorb_fault(runner, outlet, wf_queue_submit(outlet->queue, chunk, rows, err));
}

wf_status wf_outlet_catch_up(wf_runner *runner, wf_outlet *outlet, int unfinished, wf_error *err) {
    if (!outlet->queue) return WF_OK;
    return absorb_fault(runner, outlet, wf_queue_catch_up(outlet->queue, unfinished, err));
}
