// rank.c: the transport's thread files the messages that come, and the calling thread waits for
// them.
#include "cluster/rank.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "exec/remarks.h"

enum { CHILDREN = 2, MOST_WARNINGS = 20 };
static const double look_period = 0.05, wait_for_lease = 0.005;
static const double saving_seconds = 1.8; // that a cancelled rank waits for the job to be saved

typedef struct warning {
    int rank;
    char *text;
} warning;

struct wf_rank {
    const wf_cluster *cluster;
    atomic_bool *cancelled; // the job's own flag
    bool saves;
    atomic_bool halted; // stops a job that saves, whose own flag only brings the round to an end
    wf_coordinator *coordinator; // on rank 0
    wf_transport *transport;

    pthread_mutex_t lock; // guards what has come
    pthread_cond_t changed;
    bool started, leased, closed, stopped, judged;
    wf_text job;
    uint64_t started_sample;
    wf_message_header lease;
    uint64_t granted;
    struct {
        bool came;
        uint64_t events;
        wf_text packed;
    } totals[CHILDREN];
    warning warnings[MOST_WARNINGS]; // no two alike
    int warning_count;
    wf_status verdict;
    wf_error message;

    // The calling thread's own.
    const wf_task *task;
    wf_range
        *ranges; // of the latest round, which the coordinator may read until the transport closes
    uint64_t sample;      // counts the samples of a job that has them
    uint64_t done_before; // events of earlier rounds
    double cancelled_at;  // or 0
    bool asking, has_led;
    int warnings_told;
};

static int child_of(const wf_rank *rank, int index) {
    int64_t child = (int64_t)CHILDREN * rank->cluster->rank + 1 + index;
    return child < rank->cluster->ranks ? (int)child : -1;
}

static void say_who(const wf_rank *rank, wf_error *err) {
    const wf_cluster *cluster = rank->cluster;
    if (cluster->rank && cluster->host)
        wf_error_prefix(err, "rank %d on %s: ", cluster->rank, cluster->host);
    else if (cluster->rank)
        wf_error_prefix(err, "rank %d: ", cluster->rank);
}

// ---- The transport's thread

static void keep_warning(wf_rank *rank, int from, const char *text) {
    for (int i = 0; i < rank->warning_count; i++)
        if (strcmp(rank->warnings[i].text, text) == 0) return;
    char *copy = rank->warning_count < MOST_WARNINGS ? strdup(text) : NULL;
    if (copy) rank->warnings[rank->warning_count++] = (warning){from, copy};
}

static void judge(wf_rank *rank, wf_status status, const char *message) {
    if (rank->judged) return;
    rank->judged = true;
    rank->verdict = status;
    wf_error_set(&rank->message, "%s", message);
    if (!status) return;
    atomic_store(&rank->halted, true);
    atomic_store(rank->cancelled, true);
}

// The coordinator may be what is out of reach, so this rank does not wait for its verdict.
static void take_trouble(wf_rank *rank, const wf_received *received) {
    wf_error err;
    wf_error_set(&err, "%s", received->body);
    say_who(rank, &err);
    wf_message_header leave = {WF_MESSAGE_LEAVE, .status = received->header.status};
    wf_transport_send_text(rank->transport, 0, leave, err.message);
    judge(rank, received->header.status, err.message);
}

static void file_message(wf_rank *rank, const wf_received *received) {
    const wf_message_header *header = &received->header;
    int child = (received->from + CHILDREN - 1) % CHILDREN;
    switch (header->kind) {
    case WF_MESSAGE_START:
        for (int i = 0; i < CHILDREN && child_of(rank, i) >= 0; i++)
            wf_transport_send(rank->transport, child_of(rank, i), *header, received->body,
                              received->size);
        if (!rank->coordinator) wf_text_append(&rank->job, received->body, received->size);
        rank->started = true;
        rank->started_sample = header->number;
        break;
    case WF_MESSAGE_LEASE:
        rank->lease = *header;
        rank->leased = true;
        break;
    case WF_MESSAGE_TOTALS:
        wf_text_append(&rank->totals[child].packed, received->body, received->size);
        rank->totals[child].events = header->number;
        rank->totals[child].came = true;
        break;
    case WF_MESSAGE_CLOSED:
        rank->granted = header->number;
        rank->stopped = header->status;
        rank->closed = true;
        break;
    case WF_MESSAGE_WARNING: keep_warning(rank, received->from, received->body); break;
    case WF_MESSAGE_VERDICT: judge(rank, header->status, received->body); break;
    default: take_trouble(rank, received);
    }
}

static void receive(void *context, const wf_received *received) {
    wf_rank *rank = context;
    if (rank->coordinator && received->header.kind < WF_MESSAGE_START) {
        wf_coordinator_take(rank->coordinator, rank->transport, received);
        return;
    }
    pthread_mutex_lock(&rank->lock);
    file_message(rank, received);
    pthread_mutex_unlock(&rank->lock);
    pthread_cond_signal(&rank->changed);
}

// ---- What a run calls

static const atomic_bool *stop_flag(const wf_rank *rank) {
    return rank->saves ? &rank->halted : rank->cancelled;
}

static void heed_cancellation(wf_rank *rank) {
    if (!rank->saves || !atomic_load(rank->cancelled)) return;
    if (!rank->cancelled_at) {
        rank->cancelled_at = wf_now();
        wf_transport_send(rank->transport, 0, (wf_message_header){.kind = WF_MESSAGE_STOP}, NULL,
                          0);
    }
    if (wf_now() - rank->cancelled_at > saving_seconds) atomic_store(&rank->halted, true);
}

static wf_status next_lease(void *context, double rate, wf_range *out, bool *last, wf_error *err) {
    (void)err;
    wf_rank *rank = context;
    heed_cancellation(rank);
    bool fresh = !rank->asking;
    if (fresh)
        wf_transport_send(rank->transport, 0, (wf_message_header){WF_MESSAGE_ASK, .rate = rate},
                          NULL, 0);
    pthread_mutex_lock(&rank->lock);
    if (fresh && !rank->leased)
        wf_wait_until(&rank->changed, &rank->lock, wf_now() + wait_for_lease);
    *out = rank->leased ? rank->lease.events : (wf_range){0, 0};
    *last = rank->leased && rank->lease.number;
    rank->asking = !rank->leased;
    rank->leased = false;
    pthread_mutex_unlock(&rank->lock);
    return WF_OK;
}

static wf_status lease_written(void *context, wf_range range, wf_error *err) {
    (void)err;
    wf_message_header header = {WF_MESSAGE_WRITTEN, .events = range};
    wf_transport_send(((wf_rank *)context)->transport, 0, header, NULL, 0);
    return WF_OK;
}

static wf_status encode_rows(void *context, int output, const wf_rows *rows, wf_text *out,
                             wf_error *err) {
    const wf_row_sink *sink = ((wf_rank *)context)->task->sink;
    return sink->encode(sink->context, output, rows, out, err);
}

static wf_status send_rows(void *context, int output, const wf_text *encoded, wf_error *err) {
    (void)err;
    wf_message_header header = {WF_MESSAGE_ROWS, .number = (uint64_t)output};
    wf_transport_send(((wf_rank *)context)->transport, 0, header, encoded->data, encoded->size);
    return WF_OK;
}

static void send_warning(void *context, const char *message) {
    wf_transport_send_text(((wf_rank *)context)->transport, 0,
                           (wf_message_header){.kind = WF_MESSAGE_WARNING}, message);
}

// Only rank 0 has anything to tell.
static void tell_listener(wf_rank *rank) {
    if (!rank->coordinator || !rank->task) return;
    const wf_listener *listener = rank->task->listener;
    pthread_mutex_lock(&rank->lock);
    int count = rank->warning_count;
    pthread_mutex_unlock(&rank->lock);
    for (; listener->warning && rank->warnings_told < count; rank->warnings_told++) {
        const warning *item = &rank->warnings[rank->warnings_told];
        wf_error text;
        wf_error_set(&text, "%s", item->text);
        if (item->rank) wf_error_prefix(&text, "rank %d: ", item->rank);
        listener->warning(listener->warning_context, text.message);
    }
    if (listener->progress)
        listener->progress(listener->progress_context,
                           rank->done_before + wf_coordinator_progress(rank->coordinator),
                           rank->task->end - rank->task->begin);
}

static void on_progress(void *context, uint64_t done, uint64_t total) {
    (void)done, (void)total;
    heed_cancellation(context);
    tell_listener(context);
}

// ---- Rounds

// Waits for a flag, and lowers it. Fails if the job ends first.
static wf_status await(wf_rank *rank, bool *flag, wf_error *err) {
    for (;;) {
        heed_cancellation(rank);
        pthread_mutex_lock(&rank->lock);
        if (!*flag && !rank->judged)
            wf_wait_until(&rank->changed, &rank->lock, wf_now() + look_period);
        bool ended = rank->judged || atomic_load(stop_flag(rank)), raised = *flag;
        *flag = false;
        pthread_mutex_unlock(&rank->lock);
        if (ended) return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
        if (raised) return WF_OK;
        tell_listener(rank);
    }
}

static wf_status add_child(wf_rank *rank, int index, wf_result *into, uint64_t *events,
                           wf_error *err) {
    wf_text *packed = &rank->totals[index].packed;
    WF_TRY(await(rank, &rank->totals[index].came, err));
    WF_TRY(wf_text_status(packed, err));
    wf_status status = wf_result_add_totals(into, packed->data, packed->size, err);
    wf_text_release(packed);
    *events += rank->totals[index].events;
    return status;
}

// Sets *out to the totals of this rank and all below it. They come with a count of their events in
// place of a coverage, which would grow with every lease, and which the coordinator knows anyway.
static wf_status run_round(wf_rank *rank, wf_runner *runner, wf_result **out, uint64_t *events,
                           wf_error *err) {
    wf_task task = *rank->task;
    wf_message_header ended = {.kind = WF_MESSAGE_ENDED};
    wf_row_sink sink = {rank, encode_rows, .write = send_rows};
    task.sink = task.sink ? &sink : NULL;
    task.supply = &(wf_supply){rank, next_lease, task.sink ? lease_written : NULL};
    task.listener = &(wf_listener){on_progress, rank, send_warning, rank, .failure = NULL};
    if (!rank->coordinator) task.trace = NULL; // the file is rank 0's
    task.cancelled = stop_flag(rank);
    task.fault_event = &ended.number;
    wf_error failure = {""};
    wf_status status = wf_runner_run(runner, &task, out, &failure);
    if (status && status != WF_EFAULT) return wf_fail(err, status, "%s", failure.message);
    ended.status = status;
    wf_transport_send_text(rank->transport, 0, ended, failure.message);
    if (status) return await(rank, &(bool){false}, err);

    WF_TRY(wf_remark_on_defaults(task.source, *out, *out, err));
    *events = (*out)->events;
    (*out)->events = (*out)->part_count = 0;
    for (int i = 0; i < CHILDREN && child_of(rank, i) >= 0; i++)
        WF_TRY(add_child(rank, i, *out, events, err));
    return WF_OK;
}

// Sends the text, unless making it has failed, and releases it.
static wf_status send_packed(wf_rank *rank, int to, wf_message_header header, wf_status status,
                             wf_text *packed) {
    if (!status) wf_transport_send(rank->transport, to, header, packed->data, packed->size);
    wf_text_release(packed);
    return status;
}

static wf_status close_round(wf_rank *rank, const wf_round *round, const wf_result *totals,
                             uint64_t events, wf_result *done, wf_error *err) {
    WF_TRY(await(rank, &rank->closed, err));
    tell_listener(rank);
    if (events != rank->granted)
        return wf_fail(err, WF_EINTERNAL, "the ranks ran %" PRIu64 " events of %" PRIu64, events,
                       rank->granted);
    WF_TRY(wf_result_join(done, totals, err));
    for (size_t i = 0; events && i < round->range_count; i++) {
        wf_range range = round->ranges[i];
        if (range.end - range.begin > events) range.end = range.begin + events;
        WF_TRY(wf_result_cover(done, range.begin, range.end, err));
        events -= range.end - range.begin;
    }
    return WF_OK;
}

wf_status wf_rank_lead(wf_rank *rank, wf_runner *runner, const wf_task *task, const wf_result *job,
                       double seconds, wf_result *done, wf_error *err) {
    if (rank->stopped) return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    rank->task = task;
    rank->done_before = done->events;
    free(rank->ranges);
    rank->ranges = NULL;
    wf_round round = {.seconds = seconds, .sink = task->sink};
    WF_TRY(wf_result_list_gaps(done, (wf_range){task->begin, task->end}, &rank->ranges,
                               &round.range_count, err));
    round.ranges = rank->ranges;
    wf_transport_send(rank->transport, 0, (wf_message_header){.kind = WF_MESSAGE_OPEN}, &round,
                      sizeof round);
    wf_text packed = {0};
    wf_status status = rank->has_led ? WF_OK : wf_result_pack(job, &packed, err);
    WF_TRY(send_packed(rank, 0, (wf_message_header){WF_MESSAGE_START, .number = rank->sample},
                       status, &packed));
    rank->has_led = true;

    wf_result *totals = NULL;
    uint64_t events = 0;
    status = run_round(rank, runner, &totals, &events, err);
    if (!status) status = close_round(rank, &round, totals, events, done, err);
    wf_result_free(totals);
    return status;
}

static wf_status check_job(wf_rank *rank, const wf_result *job, wf_error *err) {
    WF_TRY(wf_text_status(&rank->job, err));
    if (!rank->job.size) return WF_OK;
    wf_result *leading = NULL;
    wf_status status = wf_result_unpack(rank->job.data, rank->job.size, &leading, err);
    wf_text_release(&rank->job);
    if (!status) status = wf_result_check_job(leading, "on rank 0", job, "here", err);
    wf_result_free(leading);
    return status;
}

wf_status wf_rank_follow(wf_rank *rank, wf_runner *runner, const wf_task *task,
                         const wf_result *job, wf_error *err) {
    rank->task = task;
    for (;;) {
        WF_TRY(await(rank, &rank->started, err));
        pthread_mutex_lock(&rank->lock);
        bool has_moved_on = rank->started = rank->started_sample != rank->sample;
        pthread_mutex_unlock(&rank->lock);
        if (has_moved_on) return WF_OK;
        WF_TRY(check_job(rank, job, err));
        wf_result *totals = NULL;
        wf_message_header header = {.kind = WF_MESSAGE_TOTALS};
        wf_status status = run_round(rank, runner, &totals, &header.number, err);
        wf_text packed = {0};
        if (!status) status = wf_result_pack_totals(totals, &packed, err);
        wf_result_free(totals);
        WF_TRY(send_packed(rank, (rank->cluster->rank - 1) / CHILDREN, header, status, &packed));
    }
}

void wf_rank_next_sample(wf_rank *rank) {
    rank->sample++;
    rank->has_led = false;
}

wf_status wf_rank_await_job(wf_rank *rank, wf_result **out, wf_error *err) {
    WF_TRY(await(rank, &rank->started, err));
    pthread_mutex_lock(&rank->lock);
    rank->started = true;
    rank->sample = rank->started_sample;
    pthread_mutex_unlock(&rank->lock);
    WF_TRY(wf_text_status(&rank->job, err));
    return wf_result_unpack(rank->job.data, rank->job.size, out, err);
}

static void release(wf_rank *rank) {
    wf_coordinator_free(rank->coordinator);
    free(rank->ranges);
    wf_text_release(&rank->job);
    for (int i = 0; i < CHILDREN; i++) wf_text_release(&rank->totals[i].packed);
    for (int i = 0; i < rank->warning_count; i++) free(rank->warnings[i].text);
    pthread_cond_destroy(&rank->changed);
    pthread_mutex_destroy(&rank->lock);
    free(rank);
}

wf_status wf_rank_join(const wf_cluster *cluster, atomic_bool *cancelled, bool saves, wf_rank **out,
                       wf_error *err) {
    wf_rank *rank = calloc(1, sizeof *rank);
    if (!rank) return wf_out_of_memory(err);
    rank->cluster = cluster;
    rank->cancelled = cancelled;
    rank->saves = saves;
    pthread_mutex_init(&rank->lock, NULL);
    pthread_cond_init(&rank->changed, NULL);
    wf_status status =
        cluster->rank ? WF_OK : wf_coordinator_new(cluster->ranks, &rank->coordinator, err);
    if (!status) status = wf_transport_open(cluster, receive, rank, &rank->transport, err);
    if (status)
        release(rank);
    else
        *out = rank;
    return status;
}

wf_status wf_rank_leave(wf_rank *rank, wf_status status, wf_error *err) {
    if (status) say_who(rank, err);
    pthread_mutex_lock(&rank->lock);
    if (!rank->judged)
        wf_transport_send_text(rank->transport, 0,
                               (wf_message_header){WF_MESSAGE_LEAVE, .status = status},
                               status ? err->message : "");
    // One that was cancelled must not be kept waiting by a coordinator that is gone.
    if (status == WF_ECANCELLED) judge(rank, status, err->message);
    while (!rank->judged) pthread_cond_wait(&rank->changed, &rank->lock);
    pthread_mutex_unlock(&rank->lock);
    wf_transport_close(rank->transport);
    status = rank->verdict;
    *err = rank->message;
    release(rank);
    return status;
}
