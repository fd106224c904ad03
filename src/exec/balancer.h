// balancer.h: the scheduling policy: how many events a device takes next, and how many threads it
// has.
//
// It knows no thread, lock, clock or driver, so tests play it in virtual time. The caller says what
// time it is, and lets one thread in at a time.
#ifndef WF_EXEC_BALANCER_H
#define WF_EXEC_BALANCER_H

#include "cost/probe/flows.h"
#include "exec/pace.h"

// The claims that a feeder has in flight: the next one waits on the device while it sleeps.
enum { WF_STREAM_DEPTH = 2 };

// Those that keep a GPU unpacking. Each sleeps for most of a batch, so they may outnumber the
// cores.
enum { WF_LEAST_UNPACKING_FEEDERS = 8, WF_MOST_UNPACKING_FEEDERS = 16 };

#define WF_FIRST_BATCH_SECONDS 0.25 // what is allowed for, with the equipping

// A device, as the policy sees it.
typedef struct wf_device_load {
    struct wf_device_load *next;
    bool is_fed;      // its workers are feeders: they copy events to it, and sleep while it works
    wf_pace *pace;    // of the plan that it runs now, or NULL
    int most_workers; // 0 if it has failed
    int quota;        // the workers that it should have
    int workers;      // those at work
    uint64_t backlog; // events in claims that are not known to have ended
    double mark;      // when a claim last ended, or the device left off being idle
    wf_cost reading;  // to fetch and decode an event for it, on one core
    wf_cost copying;  // on one core

    bool unpacks;         // it is fed packed bytes, in batches
    uint64_t unpacking;   // events in batches that have yet to be claimed
    wf_cost fetching;     // on one core
    wf_cost batches;      // for one feeder, from packed bytes to totals
    double batch_seconds; // of the latest
} wf_device_load;

typedef struct wf_balancer {
    wf_device_load *loads;
    int cores;
    uint64_t unclaimed;  // events that are in no claim
    double start;        // of the run
    bool is_resident;    // the events are on the one device already, which takes all that it can
    bool open_ended;     // more events are to come
    double repeats;      // how often a claim runs, though it is timed once; 0 counts as 1
    wf_cost writing;     // an event's rows, on one core
    double event_bytes;  // that a feeder has to copy
    double packed_bytes; // that it has to fetch instead, if a GPU can unpack them; or 0
    wf_flows flows;
} wf_balancer;

// A range of events that a device has taken.
typedef struct wf_claim {
    wf_pace *pace;
    uint64_t events;
    double start;
    uint64_t first; // of the events; the caller's to set
} wf_claim;

// How many events one of the device's workers should take now. 0 means that the job ends sooner
// without it, which is never so for all devices at once.
uint64_t wf_balancer_offer(const wf_balancer *, const wf_device_load *, double now);

// Takes about that many out of `available`. The claim may have none.
wf_claim wf_balancer_take(wf_balancer *, wf_device_load *, uint64_t available, double now);

// Takes just that many.
wf_claim wf_balancer_claim(wf_balancer *, wf_device_load *, uint64_t events, double now);

// The size of the next batch of a device that unpacks, which has room for `most` events. 0 means
// what it does for an offer.
uint64_t wf_balancer_batch(const wf_balancer *, const wf_device_load *, double most, double now);
void wf_balancer_end_batch(wf_device_load *, uint64_t events, double seconds);

// Learns from a claim that has ended, and returns when the device must have started on it.
double wf_balancer_finish(wf_device_load *, const wf_claim *, double now);

// Forgets a claim that never ended.
void wf_balancer_drop(wf_device_load *, const wf_claim *);

// Sets each device's quota, while `busy` other threads are compiling or starting drivers.
void wf_balancer_staff(wf_balancer *, int busy, double now);

// Whether the device has claims that should have ended long ago.
bool wf_balancer_is_overdue(const wf_balancer *, const wf_device_load *, double now);

// The events a second of all who are at work, or 0 if that is unknown.
double wf_balancer_rate(const wf_balancer *, double now);

// The share of its time, from 0 to 1, that a core would save by feeding an infinitely fast GPU with
// events that `host` computes in `seconds` each, as far as the links can carry them. If the GPU can
// unpack them, the core is spared that too.
double wf_balancer_gain(const wf_balancer *, const wf_device_load *host, double seconds);

#endif
