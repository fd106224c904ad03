// channel.c: keeps a queue open on the right plan, and carries its totals to the result.
#include "run/runner.h"

void wf_channel_close(wf_outlet *channel) {
    if (channel->queue) wf_queue_close(channel->queue);
    channel->queue = NULL;
    channel->tier = NULL;
    channel->events = 0;
}

// A fault spoils the queue. Lower events may yet come, and they get a fresh one.
static wf_status absorb_fault(wf_runner *runner, wf_outlet *channel, wf_status status) {
    if (status != WF_EFAULT) return status;
    wf_run_suspect(runner, wf_queue_fault(channel->queue));
    wf_channel_close(channel);
    return WF_OK;
}

wf_status wf_channel_drain(wf_runner *runner, wf_outlet *channel, wf_error *err) {
    if (!channel->events) return WF_OK;
    wf_run *run = runner->run;
    wf_device_share share = {channel->tier->info->name, wf_plan_schedule(channel->tier->plan),
                             channel->events};
    channel->events = 0;
    pthread_mutex_lock(&run->result_lock);
    wf_status status = wf_queue_drain(channel->queue, run->result->tally, err);
    if (!status) status = wf_record_add_device(run->result, &share, err);
    pthread_mutex_unlock(&run->result_lock);
    return absorb_fault(runner, channel, status);
}

wf_status wf_channel_turn_to(wf_runner *runner, wf_outlet *channel, wf_tier *tier,
                             const wf_bindings *bindings, wf_error *err) {
    if (channel->tier == tier) return WF_OK;
    WF_TRY(wf_channel_drain(runner, channel, err));
    wf_channel_close(channel);
    WF_TRY(wf_queue_open(tier->plan, bindings, &channel->queue, err));
    channel->tier = tier;
    return WF_OK;
}

static wf_status submit(wf_runner *runner, wf_outlet *channel, wf_tier *tier, const wf_chunk *chunk,
                        wf_rows *rows, double *seconds, wf_error *err) {
    // Earlier chunks must not count toward this one's time. If one of them faults this chunk still
    // has to run, as it may hold lower events.
    if (seconds && channel->events)
        WF_TRY(absorb_fault(runner, channel, wf_queue_wait(channel->queue, err)));
    WF_TRY(wf_channel_turn_to(runner, channel, tier, runner->run->task->bindings, err));
    double start = wf_now();
    channel->events += (uint64_t)chunk->events;
    wf_status status = wf_queue_submit(channel->queue, chunk, rows, err);
    if (!status && seconds) status = wf_queue_wait(channel->queue, err);
    if (seconds) *seconds = wf_now() - start;
    return absorb_fault(runner, channel, status);
}

wf_status wf_channel_submit(wf_runner *runner, wf_outlet *channel, wf_tier *tier,
                            const wf_chunk *chunk, wf_rows *rows, double *seconds, wf_error *err) {
    pthread_mutex_lock(&channel->lock);
    wf_status status = submit(runner, channel, tier, chunk, rows, seconds, err);
    pthread_mutex_unlock(&channel->lock);
    return status;
}
