// coordinator.c: leases shrink toward the end, so that unequal ranks finish together.
//
// Events are leased in order. So the rows of the oldest lease go straight to the file, a round that
// stops early leaves no hole, and after a fault all lower events are already in some rank's hands.
#include "cluster/coordinator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

static const double shortest_lease = 0.02, longest_lease = 2, longest_with_rows = 0.1; // seconds
static const double longest_if_saved = 0.25; // a launcher may kill its ranks a second after SIGTERM
static const double most_unwritten_bytes = 256 << 20;
enum { FIRST_LEASE = 1 << 14 };

typedef struct piece {
    struct piece *next;
    int output;
    size_t size;
    char bytes[];
} piece;

// A lease whose rows are not all written.
typedef struct lease {
    struct lease *next, *next_of_holder;
    uint64_t events, bytes;
    bool complete; // all its rows have come
    piece *held, **last_held;
} lease;

typedef struct member {
    double rate;
    bool asking;
    uint64_t latest;        // events in its latest lease
    lease *oldest, *newest; // of those that are not complete
} member;

struct wf_coordinator {
    int ranks;
    member *members;
    bool judged, stopping;
    _Atomic uint64_t done;

    wf_round round;
    size_t range; // the one that holds the cursor
    uint64_t cursor, left, granted;
    double deadline; // 0 until the first lease
    double rates;    // the sum of those that are known
    int rated, ended;

    lease *first, *last;
    uint64_t unwritten_events, held_bytes;
    double bytes_per_event;

    bool faulted;
    uint64_t fault_event;
    wf_error fault;
};

wf_status wf_coordinator_new(int ranks, wf_coordinator **out, wf_error *err) {
    wf_coordinator *coordinator = calloc(1, sizeof *coordinator);
    member *members = calloc((size_t)ranks, sizeof *members);
    if (!coordinator || !members) {
        free(coordinator);
        free(members);
        return wf_out_of_memory(err);
    }
    coordinator->ranks = ranks;
    coordinator->members = members;
    *out = coordinator;
    return WF_OK;
}

void wf_coordinator_free(wf_coordinator *coordinator) {
    if (!coordinator) return;
    for (lease *at = coordinator->first, *next; at; at = next) {
        for (piece *item = at->held, *after; item; item = after) {
            after = item->next;
            free(item);
        }
        next = at->next;
        free(at);
    }
    free(coordinator->members);
    free(coordinator);
}

uint64_t wf_coordinator_progress(const wf_coordinator *coordinator) {
    return atomic_load(&coordinator->done);
}

static uint64_t within(double events, uint64_t most) {
    return events >= (double)most ? most : events > 1 ? (uint64_t)events : 1;
}

uint64_t wf_lease_size(uint64_t left, int ranks, double rate, double all, double seconds) {
    if (!(rate > 0)) return within(fmin(FIRST_LEASE, (double)left / (8.0 * ranks)), left);
    // A third of what is left gives room for a rank to slow down, or for events to grow costly.
    double to_go = (double)left / all;
    double wanted = fmax(fmin(to_go / 3, seconds), shortest_lease);
    return within(ceil(rate * fmin(wanted, to_go)), left);
}

static uint64_t size_for(const wf_coordinator *coordinator, const member *asker, double now) {
    double all =
        coordinator->rated ? coordinator->rates * coordinator->ranks / coordinator->rated : 0;
    double seconds = fmin(coordinator->deadline - now,
                          coordinator->round.sink ? longest_with_rows : longest_lease);
    if (isfinite(coordinator->round.seconds)) seconds = fmin(seconds, longest_if_saved);
    uint64_t events = wf_lease_size(coordinator->left, coordinator->ranks, asker->rate,
                                    fmax(all, asker->rate), seconds);
    double room = most_unwritten_bytes / (3.0 * coordinator->ranks);
    if (coordinator->bytes_per_event > 0)
        events = within(room / coordinator->bytes_per_event, events);
    uint64_t in_range = coordinator->round.ranges[coordinator->range].end - coordinator->cursor;
    return events < in_range ? events : in_range;
}

static wf_status await_rows(wf_coordinator *coordinator, member *holder, uint64_t events,
                            wf_error *err) {
    lease *added = malloc(sizeof *added);
    if (!added) return wf_out_of_memory(err);
    *added = (lease){.events = events, .last_held = &added->held};
    *(coordinator->first ? &coordinator->last->next : &coordinator->first) = added;
    *(holder->oldest ? &holder->newest->next_of_holder : &holder->oldest) = added;
    coordinator->last = holder->newest = added;
    coordinator->unwritten_events += events;
    return WF_OK;
}

// All rows that are on their way may have to wait in memory, so leases wait while they are many.
static bool is_flooded(const wf_coordinator *coordinator) {
    double expected = coordinator->bytes_per_event * (double)coordinator->unwritten_events;
    return fmax(expected, (double)coordinator->held_bytes) > most_unwritten_bytes;
}

static wf_status answer(wf_coordinator *coordinator, wf_transport *transport, int rank,
                        wf_error *err) {
    member *asker = &coordinator->members[rank];
    double now = wf_now();
    bool late = coordinator->deadline && now >= coordinator->deadline;
    bool spent = !coordinator->left || coordinator->faulted || coordinator->stopping || late;
    if (!asker->asking || (!spent && is_flooded(coordinator))) return WF_OK;
    asker->asking = false;
    wf_message_header reply = {WF_MESSAGE_LEASE, .number = 1};
    if (!spent) {
        if (!coordinator->deadline) coordinator->deadline = now + coordinator->round.seconds;
        asker->latest = size_for(coordinator, asker, now);
        if (coordinator->round.sink) WF_TRY(await_rows(coordinator, asker, asker->latest, err));
        reply.events = (wf_range){coordinator->cursor, coordinator->cursor + asker->latest};
        coordinator->cursor = reply.events.end;
        coordinator->granted += asker->latest;
        coordinator->left -= asker->latest;
        reply.number = !coordinator->left;
        if (coordinator->left &&
            coordinator->cursor == coordinator->round.ranges[coordinator->range].end)
            coordinator->cursor = coordinator->round.ranges[++coordinator->range].begin;
    }
    wf_transport_send(transport, rank, reply, NULL, 0);
    return WF_OK;
}

static wf_status answer_all(wf_coordinator *coordinator, wf_transport *transport, wf_error *err) {
    for (int rank = 0; rank < coordinator->ranks; rank++)
        if (coordinator->members[rank].asking) WF_TRY(answer(coordinator, transport, rank, err));
    return WF_OK;
}

static void open_round(wf_coordinator *coordinator, const wf_received *received) {
    memcpy(&coordinator->round, received->body, sizeof coordinator->round);
    coordinator->range = 0;
    coordinator->cursor = coordinator->round.range_count ? coordinator->round.ranges->begin : 0;
    coordinator->left = coordinator->granted = 0;
    for (size_t i = 0; i < coordinator->round.range_count; i++)
        coordinator->left += coordinator->round.ranges[i].end - coordinator->round.ranges[i].begin;
    coordinator->deadline = 0;
    coordinator->ended = 0;
}

static void note_ask(wf_coordinator *coordinator, member *asker, double rate) {
    if (rate > 0) {
        coordinator->rated += asker->rate == 0;
        coordinator->rates += rate - asker->rate;
        asker->rate = rate;
    }
    asker->asking = true;
    atomic_fetch_add(&coordinator->done, asker->latest);
    asker->latest = 0;
}

static wf_status write_bytes(const wf_coordinator *coordinator, int output, const char *bytes,
                             size_t size, wf_error *err) {
    const wf_row_sink *sink = coordinator->round.sink;
    return sink->write(sink->context, output, &(wf_text){(char *)bytes, size, size, false}, err);
}

static wf_status take_rows(wf_coordinator *coordinator, lease *source, const wf_received *received,
                           wf_error *err) {
    int output = (int)received->header.number;
    source->bytes += received->size;
    if (source == coordinator->first)
        return write_bytes(coordinator, output, received->body, received->size, err);
    piece *item = malloc(sizeof *item + received->size);
    if (!item) return wf_out_of_memory(err);
    *item = (piece){NULL, output, received->size};
    memcpy(item->bytes, received->body, received->size);
    *source->last_held = item;
    source->last_held = &item->next;
    coordinator->held_bytes += received->size;
    return WF_OK;
}

static wf_status write_due(wf_coordinator *coordinator, wf_error *err) {
    for (lease *due; (due = coordinator->first); free(due)) {
        for (piece *item; (item = due->held); free(item)) {
            WF_TRY(write_bytes(coordinator, item->output, item->bytes, item->size, err));
            coordinator->held_bytes -= item->size;
            due->held = item->next;
        }
        if (!due->complete) break;
        coordinator->unwritten_events -= due->events;
        coordinator->first = due->next;
    }
    return WF_OK;
}

static wf_status complete_lease(wf_coordinator *coordinator, wf_transport *transport,
                                member *holder, wf_error *err) {
    lease *ended = holder->oldest;
    holder->oldest = ended->next_of_holder;
    ended->complete = true;
    coordinator->bytes_per_event = (double)ended->bytes / (double)ended->events;
    WF_TRY(write_due(coordinator, err));
    return answer_all(coordinator, transport, err);
}

// A fault is the verdict only once every run has ended, since another may find a lower one.
static wf_status end_run(wf_coordinator *coordinator, wf_transport *transport,
                         const wf_received *received, wf_error *err) {
    member *ended = &coordinator->members[received->from];
    ended->asking = false;
    ended->latest = 0;
    if (received->header.status &&
        (!coordinator->faulted || received->header.number < coordinator->fault_event)) {
        coordinator->faulted = true;
        coordinator->fault_event = received->header.number;
        wf_error_set(&coordinator->fault, "%s", received->body);
        WF_TRY(answer_all(coordinator, transport, err));
    }
    if (++coordinator->ended < coordinator->ranks) return WF_OK;
    if (coordinator->faulted) return wf_fail(err, WF_EFAULT, "%s", coordinator->fault.message);
    if (coordinator->first) return wf_fail(err, WF_EINTERNAL, "a rank has ended without its rows");
    atomic_store(&coordinator->done, 0);
    wf_status why = coordinator->stopping ? WF_ECANCELLED : WF_OK;
    wf_transport_send(transport, 0,
                      (wf_message_header){WF_MESSAGE_CLOSED, why, .number = coordinator->granted},
                      NULL, 0);
    return WF_OK;
}

static wf_status act(wf_coordinator *coordinator, wf_transport *transport,
                     const wf_received *received, wf_error *err) {
    member *sender = &coordinator->members[received->from];
    switch (received->header.kind) {
    case WF_MESSAGE_OPEN: open_round(coordinator, received); return WF_OK;
    case WF_MESSAGE_ASK:
        note_ask(coordinator, sender, received->header.rate);
        return answer(coordinator, transport, received->from, err);
    case WF_MESSAGE_ROWS:
    case WF_MESSAGE_WRITTEN:
        if (!sender->oldest) return wf_fail(err, WF_EINTERNAL, "rows have come without a lease");
        if (received->header.kind == WF_MESSAGE_ROWS)
            return take_rows(coordinator, sender->oldest, received, err);
        return complete_lease(coordinator, transport, sender, err);
    case WF_MESSAGE_ENDED: return end_run(coordinator, transport, received, err);
    case WF_MESSAGE_STOP:
        coordinator->stopping = true;
        return answer_all(coordinator, transport, err);
    default: return wf_fail(err, received->header.status, "%s", received->body);
    }
}

void wf_coordinator_take(wf_coordinator *coordinator, wf_transport *transport,
                         const wf_received *received) {
    if (coordinator->judged) return;
    wf_error err;
    wf_status status = act(coordinator, transport, received, &err);
    if (!status && received->header.kind != WF_MESSAGE_LEAVE) return;
    coordinator->judged = true;
    for (int rank = coordinator->ranks - 1; rank >= 0; rank--)
        wf_transport_send_text(transport, rank,
                               (wf_message_header){WF_MESSAGE_VERDICT, .status = status},
                               err.message);
}
