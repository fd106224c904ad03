// coordinator.c: leases shrink toward the end, so that unequal ranks finish together.
//
// Events are dealt in order. So the rows of the oldest lease go straight to the file, a round that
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

typedef struct player {
    double rate;
    bool asking;
    uint64_t latest;        // events in its latest lease
    lease *oldest, *newest; // of those that are not complete
} player;

struct wf_dealer {
    int ranks;
    player *players;
    bool judged, stopping;
    _Atomic uint64_t done;

    wf_deal deal;
    size_t range; // the one that holds the cursor
    uint64_t cursor, left, dealt;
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

wf_status wf_dealer_new(int ranks, wf_dealer **out, wf_error *err) {
    wf_dealer *dealer = calloc(1, sizeof *dealer);
    player *players = calloc((size_t)ranks, sizeof *players);
    if (!dealer || !players) {
        free(dealer);
        free(players);
        return wf_out_of_memory(err);
    }
    dealer->ranks = ranks;
    dealer->players = players;
    *out = dealer;
    return WF_OK;
}

void wf_dealer_free(wf_dealer *dealer) {
    if (!dealer) return;
    for (lease *at = dealer->first, *next; at; at = next) {
        for (piece *item = at->held, *after; item; item = after) {
            after = item->next;
            free(item);
        }
        next = at->next;
        free(at);
    }
    free(dealer->players);
    free(dealer);
}

uint64_t wf_dealer_progress(const wf_dealer *dealer) { return atomic_load(&dealer->done); }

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

static uint64_t size_for(const wf_dealer *dealer, const player *asker, double now) {
    double all = dealer->rated ? dealer->rates * dealer->ranks / dealer->rated : 0;
    double seconds =
        fmin(dealer->deadline - now, dealer->deal.sink ? longest_with_rows : longest_lease);
    if (isfinite(dealer->deal.seconds)) seconds = fmin(seconds, longest_if_saved);
    uint64_t events =
        wf_lease_size(dealer->left, dealer->ranks, asker->rate, fmax(all, asker->rate), seconds);
    double room = most_unwritten_bytes / (3.0 * dealer->ranks);
    if (dealer->bytes_per_event > 0) events = within(room / dealer->bytes_per_event, events);
    uint64_t in_range = dealer->deal.ranges[dealer->range].end - dealer->cursor;
    return events < in_range ? events : in_range;
}

static wf_status await_rows(wf_dealer *dealer, player *holder, uint64_t events, wf_error *err) {
    lease *added = malloc(sizeof *added);
    if (!added) return wf_out_of_memory(err);
    *added = (lease){.events = events, .last_held = &added->held};
    *(dealer->first ? &dealer->last->next : &dealer->first) = added;
    *(holder->oldest ? &holder->newest->next_of_holder : &holder->oldest) = added;
    dealer->last = holder->newest = added;
    dealer->unwritten_events += events;
    return WF_OK;
}

// All rows that are on their way may have to wait in memory, so leases wait while they are many.
static bool is_flooded(const wf_dealer *dealer) {
    double expected = dealer->bytes_per_event * (double)dealer->unwritten_events;
    return fmax(expected, (double)dealer->held_bytes) > most_unwritten_bytes;
}

static wf_status answer(wf_dealer *dealer, wf_post *post, int rank, wf_error *err) {
    player *asker = &dealer->players[rank];
    double now = wf_now();
    bool late = dealer->deadline && now >= dealer->deadline;
    bool spent = !dealer->left || dealer->faulted || dealer->stopping || late;
    if (!asker->asking || (!spent && is_flooded(dealer))) return WF_OK;
    asker->asking = false;
    wf_letter reply = {WF_LETTER_LEASE, .number = 1};
    if (!spent) {
        if (!dealer->deadline) dealer->deadline = now + dealer->deal.seconds;
        asker->latest = size_for(dealer, asker, now);
        if (dealer->deal.sink) WF_TRY(await_rows(dealer, asker, asker->latest, err));
        reply.events = (wf_range){dealer->cursor, dealer->cursor + asker->latest};
        dealer->cursor = reply.events.end;
        dealer->dealt += asker->latest;
        dealer->left -= asker->latest;
        reply.number = !dealer->left;
        if (dealer->left && dealer->cursor == dealer->deal.ranges[dealer->range].end)
            dealer->cursor = dealer->deal.ranges[++dealer->range].begin;
    }
    wf_post_send(post, rank, reply, NULL, 0);
    return WF_OK;
}

static wf_status answer_all(wf_dealer *dealer, wf_post *post, wf_error *err) {
    for (int rank = 0; rank < dealer->ranks; rank++)
        if (dealer->players[rank].asking) WF_TRY(answer(dealer, post, rank, err));
    return WF_OK;
}

static void open_round(wf_dealer *dealer, const wf_mail *mail) {
    memcpy(&dealer->deal, mail->body, sizeof dealer->deal);
    dealer->range = 0;
    dealer->cursor = dealer->deal.range_count ? dealer->deal.ranges->begin : 0;
    dealer->left = dealer->dealt = 0;
    for (size_t i = 0; i < dealer->deal.range_count; i++)
        dealer->left += dealer->deal.ranges[i].end - dealer->deal.ranges[i].begin;
    dealer->deadline = 0;
    dealer->ended = 0;
}

static void note_ask(wf_dealer *dealer, player *asker, double rate) {
    if (rate > 0) {
        dealer->rated += asker->rate == 0;
        dealer->rates += rate - asker->rate;
        asker->rate = rate;
    }
    asker->asking = true;
    atomic_fetch_add(&dealer->done, asker->latest);
    asker->latest = 0;
}

static wf_status write_bytes(const wf_dealer *dealer, int output, const char *bytes, size_t size,
                             wf_error *err) {
    const wf_row_sink *sink = dealer->deal.sink;
    return sink->write(sink->context, output, &(wf_text){(char *)bytes, size, size, false}, err);
}

static wf_status take_rows(wf_dealer *dealer, lease *source, const wf_mail *mail, wf_error *err) {
    int output = (int)mail->letter.number;
    source->bytes += mail->size;
    if (source == dealer->first) return write_bytes(dealer, output, mail->body, mail->size, err);
    piece *item = malloc(sizeof *item + mail->size);
    if (!item) return wf_out_of_memory(err);
    *item = (piece){NULL, output, mail->size};
    memcpy(item->bytes, mail->body, mail->size);
    *source->last_held = item;
    source->last_held = &item->next;
    dealer->held_bytes += mail->size;
    return WF_OK;
}

static wf_status write_due(wf_dealer *dealer, wf_error *err) {
    for (lease *due; (due = dealer->first); free(due)) {
        for (piece *item; (item = due->held); free(item)) {
            WF_TRY(write_bytes(dealer, item->output, item->bytes, item->size, err));
            dealer->held_bytes -= item->size;
            due->held = item->next;
        }
        if (!due->complete) break;
        dealer->unwritten_events -= due->events;
        dealer->first = due->next;
    }
    return WF_OK;
}

static wf_status complete_lease(wf_dealer *dealer, wf_post *post, player *holder, wf_error *err) {
    lease *ended = holder->oldest;
    holder->oldest = ended->next_of_holder;
    ended->complete = true;
    dealer->bytes_per_event = (double)ended->bytes / (double)ended->events;
    WF_TRY(write_due(dealer, err));
    return answer_all(dealer, post, err);
}

// A fault is the verdict only once every run has ended, since another may find a lower one.
static wf_status end_run(wf_dealer *dealer, wf_post *post, const wf_mail *mail, wf_error *err) {
    player *ended = &dealer->players[mail->from];
    ended->asking = false;
    ended->latest = 0;
    if (mail->letter.status && (!dealer->faulted || mail->letter.number < dealer->fault_event)) {
        dealer->faulted = true;
        dealer->fault_event = mail->letter.number;
        wf_error_set(&dealer->fault, "%s", mail->body);
        WF_TRY(answer_all(dealer, post, err));
    }
    if (++dealer->ended < dealer->ranks) return WF_OK;
    if (dealer->faulted) return wf_fail(err, WF_EFAULT, "%s", dealer->fault.message);
    if (dealer->first) return wf_fail(err, WF_EINTERNAL, "a rank has ended without its rows");
    atomic_store(&dealer->done, 0);
    wf_status why = dealer->stopping ? WF_ECANCELLED : WF_OK;
    wf_post_send(post, 0, (wf_letter){WF_LETTER_CLOSED, why, .number = dealer->dealt}, NULL, 0);
    return WF_OK;
}

static wf_status act(wf_dealer *dealer, wf_post *post, const wf_mail *mail, wf_error *err) {
    player *sender = &dealer->players[mail->from];
    switch (mail->letter.kind) {
    case WF_LETTER_OPEN: open_round(dealer, mail); return WF_OK;
    case WF_LETTER_ASK:
        note_ask(dealer, sender, mail->letter.rate);
        return answer(dealer, post, mail->from, err);
    case WF_LETTER_ROWS:
    case WF_LETTER_WRITTEN:
        if (!sender->oldest) return wf_fail(err, WF_EINTERNAL, "rows have come without a lease");
        if (mail->letter.kind == WF_LETTER_ROWS)
            return take_rows(dealer, sender->oldest, mail, err);
        return complete_lease(dealer, post, sender, err);
    case WF_LETTER_ENDED: return end_run(dealer, post, mail, err);
    case WF_LETTER_STOP: dealer->stopping = true; return answer_all(dealer, post, err);
    default: return wf_fail(err, mail->letter.status, "%s", mail->body);
    }
}

void wf_dealer_take(wf_dealer *dealer, wf_post *post, const wf_mail *mail) {
    if (dealer->judged) return;
    wf_error err;
    wf_status status = act(dealer, post, mail, &err);
    if (!status && mail->letter.kind != WF_LETTER_LEAVE) return;
    dealer->judged = true;
    for (int rank = dealer->ranks - 1; rank >= 0; rank--)
        wf_post_send_text(post, rank, (wf_letter){WF_LETTER_VERDICT, .status = status},
                          err.message);
}
