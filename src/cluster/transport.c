// transport.c: polls a cluster's transport, and sleeps longer the less there is to do.
#include "cluster/transport.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

static const double shortest_nap = 50e-6, longest_nap = 4e-3;
enum { MESSAGES_IN_A_ROW = 64, PULSES_IN_TIMEOUT = 20 };

typedef struct outgoing {
    struct outgoing *next;
    int to;
    size_t size;
    char bytes[]; // the message, its body and a NUL
} outgoing;

struct wf_transport {
    const wf_cluster *cluster;
    wf_recipient *recipient;
    void *context;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t queued;
    outgoing *waiting, **last;
    bool starved, closing;

    // The thread's own. Its clock skips any time for which this process was stopped, since a
    // scheduler that suspends a job suspends the other ranks too.
    double clock, last_tick, last_pulse;
    double *heard; // by rank
    bool troubled;
};

void wf_transport_send(wf_transport *transport, int to, wf_message_header header, const void *body,
                       size_t size) {
    outgoing *item = malloc(sizeof *item + sizeof header + size + 1);
    if (item) {
        *item = (outgoing){NULL, to, sizeof header + size + 1};
        memcpy(item->bytes, &header, sizeof header);
        if (size) memcpy(item->bytes + sizeof header, body, size);
        item->bytes[item->size - 1] = 0;
    }
    pthread_mutex_lock(&transport->lock);
    transport->starved |= !item;
    if (item) {
        *transport->last = item;
        transport->last = &item->next;
    }
    pthread_mutex_unlock(&transport->lock);
    pthread_cond_signal(&transport->queued);
}

void wf_transport_send_text(wf_transport *transport, int to, wf_message_header header,
                            const char *text) {
    wf_transport_send(transport, to, header, text, strlen(text));
}

static void report_trouble(wf_transport *transport, wf_status status, const wf_error *err) {
    if (!status || transport->troubled) return;
    transport->troubled = true;
    wf_received received = {transport->cluster->rank,
                            {WF_MESSAGE_TROUBLE, .status = status},
                            err->message,
                            strlen(err->message)};
    transport->recipient(transport->context, &received);
}

static wf_status deliver(wf_transport *transport, int from, const char *bytes, size_t size,
                         wf_error *err) {
    wf_received received = {.from = from};
    if (from < 0 || from >= transport->cluster->ranks || size <= sizeof received.header ||
        bytes[size - 1])
        return wf_fail(err, WF_EINTERNAL, "rank %d sent a message that is not Warpfold's", from);
    memcpy(&received.header, bytes, sizeof received.header);
    received.body = bytes + sizeof received.header;
    received.size = size - sizeof received.header - 1;
    transport->heard[from] = transport->clock;
    if (received.header.kind != WF_MESSAGE_PULSE)
        transport->recipient(transport->context, &received);
    else if (from != 0)
        wf_transport_send(transport, from, received.header, NULL, 0);
    return WF_OK;
}

static void dispatch(wf_transport *transport, outgoing *items) {
    const wf_cluster *cluster = transport->cluster;
    for (outgoing *next; items; items = next) {
        wf_error err = {"the cluster's transport has failed"};
        wf_status status =
            items->to == cluster->rank
                ? deliver(transport, items->to, items->bytes, items->size, &err)
                : cluster->send(cluster->context, items->to, items->bytes, items->size, &err);
        report_trouble(transport, status, &err);
        next = items->next;
        free(items);
    }
}

// Returns whether there was any traffic.
static bool collect(wf_transport *transport) {
    for (int count = 0; count < MESSAGES_IN_A_ROW; count++) {
        wf_error err = {"the cluster's transport has failed"};
        wf_message raw = {0};
        wf_status status = transport->cluster->receive(transport->cluster->context, &raw, &err);
        if (!status && raw.size) status = deliver(transport, raw.from, raw.bytes, raw.size, &err);
        report_trouble(transport, status, &err);
        if (status || !raw.size) return count || raw.busy;
    }
    return true;
}

// Each other rank sends rank 0 a pulse, and has it sent back.
static void take_pulse(wf_transport *transport) {
    const wf_cluster *cluster = transport->cluster;
    double timeout = cluster->timeout > 0 ? cluster->timeout : WF_CLUSTER_TIMEOUT;
    double period = timeout / PULSES_IN_TIMEOUT, now = wf_now();
    transport->clock += fmin(now - transport->last_tick, period);
    transport->last_tick = now;
    if (transport->clock - transport->last_pulse < period) return;
    transport->last_pulse = transport->clock;
    if (cluster->rank)
        wf_transport_send(transport, 0, (wf_message_header){.kind = WF_MESSAGE_PULSE}, NULL, 0);
    for (int peer = 0; peer < (cluster->rank ? 1 : cluster->ranks); peer++) {
        if (peer == cluster->rank || transport->clock - transport->heard[peer] < timeout) continue;
        wf_error err;
        wf_error_set(&err, "rank %d has not answered for %g s", peer, timeout);
        report_trouble(transport, WF_EIO, &err);
    }
}

static void *serve(void *argument) {
    wf_transport *transport = argument;
    for (double nap = 0;;) {
        pthread_mutex_lock(&transport->lock);
        if (!transport->waiting && !transport->closing && nap > 0)
            wf_wait_until(&transport->queued, &transport->lock, wf_now() + nap);
        outgoing *items = transport->waiting;
        transport->waiting = NULL;
        transport->last = &transport->waiting;
        bool starved = transport->starved, closing = transport->closing;
        pthread_mutex_unlock(&transport->lock);

        if (closing && !items) return NULL;
        if (starved) report_trouble(transport, WF_ENOMEM, &(wf_error){"out of memory"});
        bool sent = items != NULL;
        dispatch(transport, items);
        if (closing) continue;
        bool traffic = collect(transport) || sent;
        nap = traffic ? shortest_nap : fmin(fmax(2 * nap, shortest_nap), longest_nap);
        take_pulse(transport);
    }
}

static void release(wf_transport *transport) {
    pthread_cond_destroy(&transport->queued);
    pthread_mutex_destroy(&transport->lock);
    free(transport->heard);
    free(transport);
}

wf_status wf_transport_open(const wf_cluster *cluster, wf_recipient *recipient, void *context,
                            wf_transport **out, wf_error *err) {
    wf_transport *transport = malloc(sizeof *transport);
    if (!transport) return wf_out_of_memory(err);
    *transport = (wf_transport){cluster,
                                recipient,
                                context,
                                .last = &transport->waiting,
                                .last_tick = wf_now(),
                                .heard = calloc((size_t)cluster->ranks, sizeof *transport->heard)};
    pthread_mutex_init(&transport->lock, NULL);
    pthread_cond_init(&transport->queued, NULL);
    *out = transport;
    wf_status status = transport->heard ? wf_thread_start(&transport->thread, serve, transport, err)
                                        : wf_out_of_memory(err);
    if (!status) return WF_OK;
    release(transport);
    *out = NULL;
    return status;
}

void wf_transport_close(wf_transport *transport) {
    if (!transport) return;
    pthread_mutex_lock(&transport->lock);
    transport->closing = true;
    pthread_mutex_unlock(&transport->lock);
    pthread_cond_signal(&transport->queued);
    pthread_join(transport->thread, NULL);
    release(transport);
}
