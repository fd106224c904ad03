// balancer.c: slices start at one granule, since an event may take a second, and grow until they
// hide their overhead. Each is a share of the time that the whole job has left, so they shrink
// toward the end and all devices finish together, whatever their rates.
#include "exec/balancer.h"

#include <math.h>

#include "data/column.h"

enum {
    GROWTH = 16,             // from the largest slice measured to the next
    FIRST_SHARE = 64,        // an untried device gets no more than one part in this of what is left
    FED_BYTES = 16 << 20,    // of a feeder's slice
    WIDEST_BYTES = 128 << 20 // the same, where that would leave the device partly idle
};

static const double joining_seconds = 0.005; // to open a queue on a GPU, and pin memory for it
static const double patience = 0.05;         // with a slice that is overdue
static const double untried_patience = 50;   // with a device's first, whose length no one knows
// Bytes a second that one core and all cores are taken to copy, if no probe says otherwise.
static const double core_copy_rate = 8e9, memory_copy_rate = 24e9;

static int workers_of(const wf_player *player) { return player->workers ? player->workers : 1; }

static double seconds_each(const wf_player *player) {
    return player->pace ? wf_cost_each(&player->pace->cost) : 0;
}

static double chores(const wf_board *board) {
    return wf_cost_each(&board->reading) + wf_cost_each(&board->writing);
}

static double guess_copying(const wf_board *board) {
    const wf_flows *flows = &board->flows;
    double one = flows->core_copy > 0 ? flows->core_copy : core_copy_rate;
    double all = flows->memory_copy > 0 ? flows->memory_copy : memory_copy_rate;
    return board->event_bytes * fmax(1 / one, board->cores / all);
}

// The first copies are slow, and a GPU that sat out for them would never get to show better.
static double copying(const wf_board *board, const wf_player *player) {
    double measured = wf_cost_each(&player->copying), guess = guess_copying(board);
    if (player->copying.events * board->event_bytes >= FED_BYTES) return measured;
    return measured > 0 ? fmin(measured, guess) : guess;
}

// Events a second, or 0 if that is unknown. A core does one thing after another, while a shared
// device works beside its feeders.
static double rate_of(const wf_board *board, const wf_player *player) {
    double each = seconds_each(player), workers = workers_of(player);
    if (each == 0) return 0;
    if (!player->pace->shared) return workers / (each + chores(board));
    return 1 / fmax(each, (chores(board) + wf_cost_each(&player->copying)) / workers);
}

bool wf_board_is_overdue(const wf_board *board, const wf_player *player, double now) {
    if (!player->backlog) return false;
    double rate = rate_of(board, player);
    return now - player->mark >
           (rate > 0 ? 4 * (double)player->backlog / rate + patience : untried_patience);
}

// The rate that others may count on: none from a device that has left, or has stalled.
static double dependable_rate(const wf_board *board, const wf_player *player, double now) {
    return player->workers && !wf_board_is_overdue(board, player, now) ? rate_of(board, player) : 0;
}

double wf_board_rate(const wf_board *board, double now) {
    double rate = 0;
    for (const wf_player *player = board->players; player; player = player->next)
        rate += dependable_rate(board, player, now);
    return rate;
}

// ---- Who takes part

static double unfinished(const wf_player *player, double rate, double now) {
    if (!player->pace->shared) return (double)player->backlog / 2;
    return fmax(0, (double)player->backlog - rate * (now - player->mark));
}

// In how many seconds the smallest slice would end. No GPU runs a few events sooner than a granule.
static double soonest_end(const wf_player *player, double rate, double now) {
    const wf_pace *pace = player->pace;
    double events = fmin((double)pace->granule, (double)pace->largest);
    if (!pace->shared) return events * workers_of(player) / rate;
    return (unfinished(player, rate, now) + events) / rate;
}

// The seconds in which the others would finish the job, or infinity if none can be counted on.
static double seconds_without(const wf_board *board, const wf_player *absent, double now) {
    double events = (double)board->unclaimed, rates = 0, soonest = INFINITY;
    for (const wf_player *player = board->players; player; player = player->next) {
        double rate = player == absent ? 0 : dependable_rate(board, player, now);
        if (rate == 0) continue;
        rates += rate;
        events += unfinished(player, rate, now);
        soonest = fmin(soonest, soonest_end(player, rate, now));
    }
    return rates > 0 && !board->open_ended ? fmax(events / rates, soonest) : INFINITY;
}

// Whether a core computes an event as soon as it copies one. A GPU that has anything to copy, or
// has yet to be tried, gives the CPU a moment to show how quick the job is.
static bool yields_to_host(const wf_board *board, const wf_player *fed, double now) {
    bool may_wait = board->event_bytes > 0 || seconds_each(fed) == 0;
    for (const wf_player *host = board->players; host; host = host->next) {
        if (host->is_fed || !host->most_workers) continue;
        double each = seconds_each(host);
        if (each > 0 ? each <= copying(board, fed)
                     : may_wait && now < board->start + joining_seconds)
            return true;
    }
    return false;
}

static double foreseen_round(const wf_player *player) {
    return player->pace->foreseen * (double)player->pace->granule;
}

static bool sits_out(const wf_board *board, const wf_player *player, double now) {
    if (player->is_fed && yields_to_host(board, player, now)) return true;
    double rate = rate_of(board, player), others = seconds_without(board, player, now);
    if (rate == 0) return player->is_fed && others < joining_seconds + foreseen_round(player);
    return soonest_end(player, rate, now) > others;
}

// ---- How much

static bool has_rivals(const wf_board *board, const wf_player *player) {
    for (const wf_player *other = board->players; other; other = other->next)
        if (other != player && other->workers) return true;
    return false;
}

static double most_events(const wf_board *board, const wf_player *player) {
    if (!player->is_fed || board->event_bytes == 0) return WF_MAX_CHUNK;
    double filling = fmin((double)player->pace->granule, WIDEST_BYTES / board->event_bytes);
    return fmax(1, fmax(FED_BYTES / board->event_bytes, filling));
}

// A forecast saves the slices that would be too short to time.
static double first_slice(const wf_board *board, const wf_player *player) {
    const wf_pace *pace = player->pace;
    double granule = (double)pace->granule, share = ceil((double)board->unclaimed / FIRST_SHARE);
    double foreseen = pace->foreseen > 0 ? fmin(pace->shortest / pace->foreseen, share) : 0;
    return fmax(foreseen,
                player->is_fed && has_rivals(board, player) ? fmin(granule, share) : granule);
}

// All that the device has in flight takes half of the time that is left, at most.
static double next_slice(const wf_board *board, const wf_player *player, double rate, double now) {
    const wf_pace *pace = player->pace;
    double seconds = pace->longest, workers = workers_of(player);
    if (workers > 1 || player->crew > 1 || board->open_ended || has_rivals(board, player)) {
        double left = (double)board->unclaimed / fmax(rate, wf_board_rate(board, now));
        seconds = fmin(seconds, left / (pace->shared ? 2 * WF_FEED_DEPTH : 2));
    }
    double events = rate * fmax(seconds, pace->shortest) / workers;
    return fmax((double)pace->granule, fmin(events, (double)pace->largest * GROWTH));
}

uint64_t wf_board_offer(const wf_board *board, const wf_player *player, double now) {
    if (board->is_resident) return WF_MAX_CHUNK;
    if (!player->pace) return 1;
    if (sits_out(board, player, now)) return 0;
    double rate = rate_of(board, player);
    double wanted = rate > 0 ? next_slice(board, player, rate, now) : first_slice(board, player);
    uint64_t events = (uint64_t)fmax(1, fmin(wanted, most_events(board, player)));
    return events > player->pace->granule ? events - events % player->pace->granule : events;
}

wf_ticket wf_board_take(wf_board *board, wf_player *player, uint64_t available, double now) {
    uint64_t events = wf_board_offer(board, player, now);
    // A crumb is not worth a slice of its own.
    if (available <= events + events / 4 && available <= WF_MAX_CHUNK) events = available;
    if (!player->backlog) player->mark = now;
    player->backlog += events;
    board->unclaimed -= events;
    return (wf_ticket){player->pace, events, now};
}

void wf_board_drop(wf_player *player, const wf_ticket *ticket) {
    player->backlog -= ticket->events;
}

// Slices overlap on a shared device, so each is charged the time since the last one ended.
double wf_board_finish(wf_player *player, const wf_ticket *ticket, double now) {
    double start = ticket->pace->shared ? fmin(player->mark, now) : ticket->start;
    wf_pace_measure(ticket->pace, ticket->events, now - start, workers_of(player));
    player->mark = fmax(player->mark, now);
    wf_board_drop(player, ticket);
    return start;
}

// ---- Threads

static int within(int least, double value, int most) { return (int)fmin(fmax(least, value), most); }

// The cores that a device's feeders keep busy.
static double load_of(const wf_board *board, const wf_player *fed, double now) {
    return dependable_rate(board, fed, now) * (chores(board) + wf_cost_each(&fed->copying));
}

// Feeders multiply until they sleep half of the time, and the cores that they need come first: a
// GPU only takes part where a core does more by feeding it than by computing.
void wf_board_staff(wf_board *board, int errands, double now) {
    double rate = wf_board_rate(board, now), taken = errands;
    bool ending = !board->open_ended && (double)board->unclaimed < rate * 4 * joining_seconds;
    for (wf_player *fed = board->players; fed; fed = fed->next) {
        if (!fed->is_fed) continue;
        double load = load_of(board, fed, now);
        taken += load;
        fed->crew = within(fed->crew, ending ? 1 : 1 + ceil(2 * load), fed->most_workers);
    }
    for (wf_player *host = board->players; host; host = host->next)
        if (!host->is_fed) host->crew = within(1, round(board->cores - taken), host->most_workers);
}

double wf_board_gain(const wf_board *board, double seconds) {
    double saved = seconds - guess_copying(board);
    if (saved <= 0) return 0;
    double share = saved / (seconds + chores(board));
    if (board->flows.links == 0 || board->event_bytes == 0) return share;
    // Each second, the links carry off this much of each core's work.
    double spared = board->flows.links / board->event_bytes * saved / board->cores;
    return fmin(share, spared / (1 + spared));
}
