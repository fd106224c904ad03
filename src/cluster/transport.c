// transport.c: polls a cluster's transport, and sleeps longer the less there is to do.
#include "cluster/transport.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

static const double shortest_nap = 50e-6, longest_nap = 4e-3;
enum { LETTERS_IN_A_ROW = 64, PULSES_IN_TIMEOUT = 20 };

typedef struct parcel {
    struct parcel *next;
    int to;
    size_t size;
    char bytes[]; // the letter, its body and a NUL
} parcel;

struct wf_post {
    const wf_cluster *cluster;
    wf_recipient *recipient;
    void *context;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t posted;
    parcel *waiting, **last;
    bool starved, closing;

    // The thread's own. Its clock skips any time for which this process was stopped, since a
    // scheduler that suspends a job suspends the other ranks too.
    double clock, last_tick, last_pulse;
    double *heard; // by rank
    bool troubled;
};

void wf_post_send(wf_post *post, int to, wf_letter letter, const void *body, size_t size) {
    parcel *item = malloc(sizeof *item + sizeof letter + size + 1);
    if (item) {
        *item = (parcel){NULL, to, sizeof letter + size + 1};
        memcpy(item->bytes, &letter, sizeof letter);
        if (size) memcpy(item->bytes + sizeof letter, body, size);
        item->bytes[item->size - 1] = 0;
    }
    pthread_mutex_lock(&post->lock);
    post->starved |= !item;
    if (item) {
        *post->last = item;
        post->last = &item->next;
    }
    pthread_mutex_unlock(&post->lock);
    pthread_cond_signal(&post->posted);
}

void wf_post_send_text(wf_post *post, int to, wf_letter letter, const char *text) {
    wf_post_send(post, to, letter, text, strlen(text));
}

static void report_trouble(wf_post *post, wf_status status, const wf_error *err) {
    if (!status || post->troubled) return;
    post->troubled = true;
    wf_mail mail = {post->cluster->rank,
                    {WF_LETTER_TROUBLE, .status = status},
                    err->message,
                    strlen(err->message)};
    post->recipient(post->context, &mail);
}

static wf_status deliver(wf_post *post, int from, const char *bytes, size_t size, wf_error *err) {
    wf_mail mail = {.from = from};
    if (from < 0 || from >= post->cluster->ranks || size <= sizeof mail.letter || bytes[size - 1])
        return wf_fail(err, WF_EINTERNAL, "rank %d sent a message that is not Warpfold's", from);
    memcpy(&mail.letter, bytes, sizeof mail.letter);
    mail.body = bytes + sizeof mail.letter;
    mail.size = size - sizeof mail.letter - 1;
    post->heard[from] = post->clock;
    if (mail.letter.kind != WF_LETTER_PULSE)
        post->recipient(post->context, &mail);
    else if (from != 0)
        wf_post_send(post, from, mail.letter, NULL, 0);
    return WF_OK;
}

static void dispatch(wf_post *post, parcel *items) {
    const wf_cluster *cluster = post->cluster;
    for (parcel *next; items; items = next) {
        wf_error err = {"the cluster's transport has failed"};
        wf_status status =
            items->to == cluster->rank
                ? deliver(post, items->to, items->bytes, items->size, &err)
                : cluster->send(cluster->context, items->to, items->bytes, items->size, &err);
        report_trouble(post, status, &err);
        next = items->next;
        free(items);
    }
}

// Returns whether there was any traffic.
static bool collect(wf_post *post) {
    for (int count = 0; count < LETTERS_IN_A_ROW; count++) {
        wf_error err = {"the cluster's transport has failed"};
        wf_message message = {0};
        wf_status status = post->cluster->receive(post->cluster->context, &message, &err);
        if (!status && message.size)
            status = deliver(post, message.from, message.bytes, message.size, &err);
        report_trouble(post, status, &err);
        if (status || !message.size) return count || message.busy;
    }
    return true;
}

// Each other rank sends rank 0 a pulse, and has it sent back.
static void take_pulse(wf_post *post) {
    const wf_cluster *cluster = post->cluster;
    double timeout = cluster->timeout > 0 ? cluster->timeout : WF_CLUSTER_TIMEOUT;
    double period = timeout / PULSES_IN_TIMEOUT, now = wf_now();
    post->clock += fmin(now - post->last_tick, period);
    post->last_tick = now;
    if (post->clock - post->last_pulse < period) return;
    post->last_pulse = post->clock;
    if (cluster->rank) wf_post_send(post, 0, (wf_letter){.kind = WF_LETTER_PULSE}, NULL, 0);
    for (int peer = 0; peer < (cluster->rank ? 1 : cluster->ranks); peer++) {
        if (peer == cluster->rank || post->clock - post->heard[peer] < timeout) continue;
        wf_error err;
        wf_error_set(&err, "rank %d has not answered for %g s", peer, timeout);
        report_trouble(post, WF_EIO, &err);
    }
}

static void *serve(void *argument) {
    wf_post *post = argument;
    for (double nap = 0;;) {
        pthread_mutex_lock(&post->lock);
        if (!post->waiting && !post->closing && nap > 0)
            wf_wait_until(&post->posted, &post->lock, wf_now() + nap);
        parcel *items = post->waiting;
        post->waiting = NULL;
        post->last = &post->waiting;
        bool starved = post->starved, closing = post->closing;
        pthread_mutex_unlock(&post->lock);

        if (closing && !items) return NULL;
        if (starved) report_trouble(post, WF_ENOMEM, &(wf_error){"out of memory"});
        bool sent = items != NULL;
        dispatch(post, items);
        if (closing) continue;
        bool traffic = collect(post) || sent;
        nap = traffic ? shortest_nap : fmin(fmax(2 * nap, shortest_nap), longest_nap);
        take_pulse(post);
    }
}

static void release(wf_post *post) {
    pthread_cond_destroy(&post->posted);
    pthread_mutex_destroy(&post->lock);
    free(post->heard);
    free(post);
}

wf_status wf_post_open(const wf_cluster *cluster, wf_recipient *recipient, void *context,
                       wf_post **out, wf_error *err) {
    wf_post *post = malloc(sizeof *post);
    if (!post) return wf_out_of_memory(err);
    *post = (wf_post){cluster,
                      recipient,
                      context,
                      .last = &post->waiting,
                      .last_tick = wf_now(),
                      .heard = calloc((size_t)cluster->ranks, sizeof *post->heard)};
    pthread_mutex_init(&post->lock, NULL);
    pthread_cond_init(&post->posted, NULL);
    *out = post;
    wf_status status =
        post->heard ? wf_thread_start(&post->thread, serve, post, err) : wf_out_of_memory(err);
    if (!status) return WF_OK;
    release(post);
    *out = NULL;
    return status;
}

void wf_post_close(wf_post *post) {
    if (!post) return;
    pthread_mutex_lock(&post->lock);
    post->closing = true;
    pthread_mutex_unlock(&post->lock);
    pthread_cond_signal(&post->posted);
    pthread_join(post->thread, NULL);
    release(post);
}
