// balancer.c: claims start at one granule, since an event may take a second, and grow until they
// hide their overhead. Each is a share of the time that the whole job has left, so they shrink
// toward the end and all devices finish together, whatever their rates.
#include "exec/balancer.h"

#include <math.h>

#include "data/column.h"

enum {
    FIRST_BATCHES_SHARE = 8, // the same as FIRST_SHARE, for its first batches together
    GROWTH = 16,             // from the largest claim measured to the next
    FIRST_SHARE = 64,        // an untried device gets no more than one part in this of what is left
    MOST_SHORTENING = 16,    // of the shortest claim, where each runs many times
    FED_BYTES = 16 << 20,    // of a feeder's claim
    WIDEST_BYTES = 128 << 20 // the same, where that would leave the device partly idle
};

static const double joining_seconds = 0.005; // to open a queue on a GPU, and pin memory for it
static const double patience = 0.05;         // with a claim that is overdue
static const double untried_patience = 50;   // with a device's first, whose length no one knows
static const double more_feeders_seconds = 0.25;
static const double longest_batch = 1; // seconds
static const double fetch_rate = 5e9;  // bytes a second from the page cache, on one core
// Bytes a second that one core and all cores are taken to copy, if no probe says otherwise.
static const double core_copy_rate = 8e9, memory_copy_rate = 24e9;

static int workers_of(const wf_device_load *load) { return load->workers ? load->workers : 1; }

static double seconds_each(const wf_device_load *load) {
    return load->pace ? wf_cost_each(&load->pace->cost) : 0;
}

static double chores(const wf_balancer *balancer, const wf_device_load *load) {
    return wf_cost_each(&load->reading) + wf_cost_each(&balancer->writing);
}

static double guess_copying(const wf_balancer *balancer) {
    const wf_flows *flows = &balancer->flows;
    double one = flows->core_copy > 0 ? flows->core_copy : core_copy_rate;
    double all = flows->memory_copy > 0 ? flows->memory_copy : memory_copy_rate;
    return balancer->event_bytes * fmax(1 / one, balancer->cores / all);
}

// The first copies are slow, and a GPU that sat out for them would never get to show better.
static double copying(const wf_balancer *balancer, const wf_device_load *load) {
    double measured = wf_cost_each(&load->copying), guess = guess_copying(balancer);
    if (load->copying.events * balancer->event_bytes >= FED_BYTES) return measured;
    return measured > 0 ? fmin(measured, guess) : guess;
}

// Events a second, or 0 if that is unknown. A core does one thing after another, while a shared
// device works beside its feeders.
static double rate_of(const wf_balancer *balancer, const wf_device_load *load) {
    double each = seconds_each(load), workers = workers_of(load);
    if (load->unpacks) each = wf_cost_each(&load->batches);
    if (each == 0) return 0;
    if (load->unpacks) return workers / each;
    if (!load->pace->shared) return workers / (each + chores(balancer, load));
    return 1 / fmax(each, (chores(balancer, load) + wf_cost_each(&load->copying)) / workers);
}

bool wf_balancer_is_overdue(const wf_balancer *balancer, const wf_device_load *load, double now) {
    if (!load->backlog) return false;
    double rate = rate_of(balancer, load);
    return now - load->mark >
           (rate > 0 ? 4 * (double)load->backlog / rate + 4 * load->batch_seconds + patience
                     : untried_patience);
}

// The rate that others may count on: none from a device that has left, or has stalled.
static double dependable_rate(const wf_balancer *balancer, const wf_device_load *load, double now) {
    return load->workers && !wf_balancer_is_overdue(balancer, load, now) ? rate_of(balancer, load)
                                                                         : 0;
}

double wf_balancer_rate(const wf_balancer *balancer, double now) {
    double rate = 0;
    for (const wf_device_load *load = balancer->loads; load; load = load->next)
        rate += dependable_rate(balancer, load, now);
    return rate;
}

// ---- Who takes part

static double unfinished(const wf_device_load *load, double rate, double now) {
    if (!load->pace->shared) return (double)load->backlog / 2;
    return fmax(0, (double)load->backlog - rate * (now - load->mark));
}

// In how many seconds the smallest claim would end. No GPU runs a few events sooner than a granule.
static double soonest_end(const wf_device_load *load, double rate, double now) {
    const wf_pace *pace = load->pace;
    if (load->unpacks) return load->batch_seconds;
    double events = fmin((double)pace->granule, (double)pace->largest);
    if (!pace->shared) return events * workers_of(load) / rate;
    return (unfinished(load, rate, now) + events) / rate;
}

// The seconds in which the others would finish the job, or infinity if none can be counted on.
static double seconds_without(const wf_balancer *balancer, const wf_device_load *absent,
                              double now) {
    double events = (double)balancer->unclaimed, rates = 0, soonest = INFINITY;
    for (const wf_device_load *load = balancer->loads; load; load = load->next) {
        double rate = load == absent ? 0 : dependable_rate(balancer, load, now);
        if (rate == 0) continue;
        rates += rate;
        events += unfinished(load, rate, now);
        soonest = fmin(soonest, soonest_end(load, rate, now));
    }
    return rates > 0 && !balancer->open_ended ? fmax(events / rates, soonest) : INFINITY;
}

// Whether a core computes an event as soon as it copies one. A GPU that has anything to copy, or
// has yet to be tried, gives the CPU a moment to show how quick the job is.
static bool yields_to_host(const wf_balancer *balancer, const wf_device_load *fed, double now) {
    bool may_wait = balancer->event_bytes > 0 || seconds_each(fed) == 0;
    for (const wf_device_load *host = balancer->loads; host; host = host->next) {
        if (host->is_fed || !host->most_workers) continue;
        double each = seconds_each(host);
        if (each > 0 ? each <= copying(balancer, fed)
                     : may_wait && now < balancer->start + joining_seconds)
            return true;
    }
    return false;
}

static double foreseen_round(const wf_device_load *load) {
    return load->pace->foreseen * (double)load->pace->granule;
}

static bool sits_out(const wf_balancer *balancer, const wf_device_load *load, double now) {
    if (load->is_fed && yields_to_host(balancer, load, now)) return true;
    double rate = rate_of(balancer, load), others = seconds_without(balancer, load, now);
    if (rate == 0) return load->is_fed && others < joining_seconds + foreseen_round(load);
    return soonest_end(load, rate, now) > others;
}

// ---- How much

static bool has_rivals(const wf_balancer *balancer, const wf_device_load *load) {
    for (const wf_device_load *other = balancer->loads; other; other = other->next)
        if (other != load && other->workers) return true;
    return false;
}

static double most_events(const wf_balancer *balancer, const wf_device_load *load) {
    if (!load->is_fed || balancer->event_bytes == 0) return WF_MAX_CHUNK;
    double filling = fmin((double)load->pace->granule, WIDEST_BYTES / balancer->event_bytes);
    return fmax(1, fmax(FED_BYTES / balancer->event_bytes, filling));
}

// A forecast saves the claims that would be too short to time.
static double first_claim(const wf_balancer *balancer, const wf_device_load *load) {
    const wf_pace *pace = load->pace;
    double granule = (double)pace->granule, share = ceil((double)balancer->unclaimed / FIRST_SHARE);
    double foreseen = pace->foreseen > 0 ? fmin(pace->shortest / pace->foreseen, share) : 0;
    return fmax(foreseen,
                load->is_fed && has_rivals(balancer, load) ? fmin(granule, share) : granule);
}

// All that the device has in flight takes half of the time that is left, at most.
static double next_claim(const wf_balancer *balancer, const wf_device_load *load, double rate,
                         double now) {
    const wf_pace *pace = load->pace;
    double seconds = pace->longest, workers = workers_of(load);
    if (workers > 1 || load->quota > 1 || balancer->open_ended || has_rivals(balancer, load)) {
        double left = (double)balancer->unclaimed / fmax(rate, wf_balancer_rate(balancer, now));
        seconds = fmin(seconds, left / (pace->shared ? 2 * WF_STREAM_DEPTH : 2));
    }
    double shortest = pace->shortest / fmin(fmax(balancer->repeats, 1), MOST_SHORTENING);
    double events = rate * fmax(seconds, shortest) / workers;
    return fmax((double)pace->granule, fmin(events, (double)pace->largest * GROWTH));
}

uint64_t wf_balancer_offer(const wf_balancer *balancer, const wf_device_load *load, double now) {
    if (balancer->is_resident) return WF_MAX_CHUNK;
    if (!load->pace) return 1;
    if (sits_out(balancer, load, now)) return 0;
    double rate = rate_of(balancer, load);
    double wanted = rate > 0 ? next_claim(balancer, load, rate, now) : first_claim(balancer, load);
    uint64_t events = (uint64_t)fmax(1, fmin(wanted, most_events(balancer, load)));
    return events > load->pace->granule ? events - events % load->pace->granule : events;
}

wf_claim wf_balancer_take(wf_balancer *balancer, wf_device_load *load, uint64_t available,
                          double now) {
    uint64_t events = wf_balancer_offer(balancer, load, now);
    // A crumb is not worth a claim of its own.
    if (available <= events + events / 4 && available <= WF_MAX_CHUNK) events = available;
    return wf_balancer_claim(balancer, load, events, now);
}

wf_claim wf_balancer_claim(wf_balancer *balancer, wf_device_load *load, uint64_t events,
                           double now) {
    if (!load->backlog) load->mark = now;
    load->backlog += events;
    balancer->unclaimed -= events;
    return (wf_claim){load->pace, events, .start = now};
}

void wf_balancer_drop(wf_device_load *load, const wf_claim *claim) {
    load->backlog -= claim->events;
}

// Claims overlap on a shared device, so each is charged the time since the last one ended.
double wf_balancer_finish(wf_device_load *load, const wf_claim *claim, double now) {
    double start = claim->pace->shared ? fmin(load->mark, now) : claim->start;
    wf_pace_measure(claim->pace, claim->events, now - start, workers_of(load));
    load->mark = fmax(load->mark, now);
    wf_balancer_drop(load, claim);
    return start;
}

// ---- Batches

// Each takes milliseconds to equip, and CUDA runs only 8 streams side by side. So there are more
// only in a long job, where it is the fetching that takes the time.
static int unpacking_feeders(const wf_balancer *balancer, const wf_device_load *load) {
    double rate = rate_of(balancer, load);
    bool more = rate > 0 && (double)balancer->unclaimed > rate * more_feeders_seconds &&
                wf_cost_each(&load->fetching) > wf_cost_each(&load->batches) / 2;
    int wanted = more ? WF_MOST_UNPACKING_FEEDERS : WF_LEAST_UNPACKING_FEEDERS;
    return (int)fmin(fmax(wanted, load->quota),
                     fmax(1, fmin(load->most_workers, WF_MOST_UNPACKING_FEEDERS)));
}

// However small a batch is, it lasts as long as its largest basket. So batches shrink only a little
// toward the end, and the device leaves to others what they would finish during one.
uint64_t wf_balancer_batch(const wf_balancer *balancer, const wf_device_load *load, double most,
                           double now) {
    double pending = (double)balancer->unclaimed, rate = rate_of(balancer, load);
    double others = wf_balancer_rate(balancer, now) - dependable_rate(balancer, load, now);
    for (const wf_device_load *any = balancer->loads; any; any = any->next)
        pending -= (double)any->unpacking;
    if (!balancer->open_ended && others > 0 &&
        pending < others * (rate > 0 ? load->batch_seconds / 2 : WF_FIRST_BATCH_SECONDS))
        return 0;
    double share = rate > 0                     ? rate / (rate + others)
                   : has_rivals(balancer, load) ? 1.0 / FIRST_BATCHES_SHARE
                                                : 0.5;
    double events =
        fmax(share * pending / unpacking_feeders(balancer, load), most / (rate > 0 ? 2 : 8));
    double each = rate > 0 ? wf_cost_each(&load->batches)
                           : load->pace->foreseen * unpacking_feeders(balancer, load);
    if (each > 0) events = fmin(events, fmax(longest_batch / each, (double)load->pace->granule));
    return (uint64_t)fmax(1, fmin(events, most));
}

void wf_balancer_end_batch(wf_device_load *load, uint64_t events, double seconds) {
    if (!events) return;
    wf_cost_add(&load->batches, events, seconds, 1 + workers_of(load));
    load->batch_seconds = seconds;
}

// ---- Threads

static int within(int least, double value, int most) { return (int)fmin(fmax(least, value), most); }

// The cores that a device's feeders keep busy. Those that fetch get room to spare, since a GPU that
// waits for one loses more than a core could make up. At first one compiles, and then all fetch.
static double cores_taken(const wf_balancer *balancer, const wf_device_load *fed, double now) {
    double rate = dependable_rate(balancer, fed, now);
    if (!fed->unpacks) return rate * (chores(balancer, fed) + wf_cost_each(&fed->copying));
    if (rate_of(balancer, fed) == 0) return fed->unpacking ? fed->workers : fed->workers > 0;
    return fmin(fed->workers, 2 * rate * wf_cost_each(&fed->fetching));
}

// Feeders multiply until they sleep half of the time, and the cores that they need come first: a
// GPU only takes part where a core does more by feeding it than by computing.
void wf_balancer_staff(wf_balancer *balancer, int busy, double now) {
    double rate = wf_balancer_rate(balancer, now), taken = busy;
    bool ending = !balancer->open_ended && (double)balancer->unclaimed < rate * 4 * joining_seconds;
    for (wf_device_load *fed = balancer->loads; fed; fed = fed->next) {
        if (!fed->is_fed) continue;
        double cores = cores_taken(balancer, fed, now);
        taken += cores;
        fed->quota = fed->unpacks ? (int)fmin(unpacking_feeders(balancer, fed), fed->most_workers)
                                  : within(fed->quota, ending ? 1 : 1 + ceil(2 * cores),
                                           (int)fmin(fed->most_workers, balancer->cores));
    }
    for (wf_device_load *host = balancer->loads; host; host = host->next)
        if (!host->is_fed)
            host->quota = within(1, round(balancer->cores - taken), host->most_workers);
}

double wf_balancer_gain(const wf_balancer *balancer, const wf_device_load *host, double seconds) {
    double reading = wf_cost_each(&host->reading), fetching = balancer->packed_bytes / fetch_rate;
    if (fetching > 0 && reading > fetching)
        return (seconds + reading - fetching) / (seconds + chores(balancer, host));
    double saved = seconds - guess_copying(balancer);
    if (saved <= 0) return 0;
    double share = saved / (seconds + chores(balancer, host));
    if (balancer->flows.links == 0 || balancer->event_bytes == 0) return share;
    // Each second, the links carry off this much of each core's work.
    double spared = balancer->flows.links / balancer->event_bytes * saved / balancer->cores;
    return fmin(share, spared / (1 + spared));
}
