// machine_phrases.c: the lines about a device that the text and the page share.
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "report/machine.h"

const wf_curve_words *wf_words_of_curve(wf_curve_id id) {
    static const wf_curve_words words[WF_CURVES] = {
        [WF_CURVE_BLOCK] = {"block", "threads", "seconds", "Threads in a block",
                            "threads in a block", "ns for a step",
                            "The number of blocks is fixed. A warp takes as long with one thread "
                            "as with all, so the time rises by steps of a warp.",
                            1e9},
        [WF_CURVE_THREADS] = {"threads", "threads", "seconds", "Threads in all", "threads",
                              "ns for a step",
                              "More threads cost nothing until they fill the device.", 1e9},
        [WF_CURVE_FLOAT_CHAINS] = {"float_chains", "chains", "operations_per_second",
                                   "Independent floats", "chains of multiply-adds", "Gop/s",
                                   "One thread waits for each result, unless it has other work.",
                                   1e-9},
        [WF_CURVE_DOUBLE_CHAINS] = {"double_chains", "chains", "operations_per_second",
                                    "Independent doubles", "chains of multiply-adds", "Gop/s",
                                    "The same in double precision.", 1e-9},
        [WF_CURVE_STRIDE] = {"stride", "bytes", "bytes_per_second", "Spatial locality",
                             "bytes from one word to the next", "useful GB/s",
                             "Memory is fetched by the line, however little of it is used.", 1e-9},
        [WF_CURVE_BANDWIDTH] = {"bandwidth", "bytes", "bytes_per_second",
                                "Temporal locality: bandwidth", "working set in bytes", "GB/s",
                                "The set is read in order, again and again.", 1e-9},
        [WF_CURVE_LATENCY] = {"latency", "bytes", "seconds", "Temporal locality: latency",
                              "working set in bytes", "ns for a read",
                              "The set is read at random, a line at a time. The time rises "
                              "wherever the set outgrows a cache.",
                              1e9}};
    return &words[id];
}

static wf_number_text spell_flow(double bytes) { return wf_spell_in(bytes, "B/s"); }
static wf_number_text spell_rate(double count) { return wf_spell_in(count, "op/s"); }

static const char *plural(int count) { return count == 1 ? "" : "s"; }

static void say(const wf_line_taker *to, const char *label, const char *format, ...)
    WF_PRINTF(3, 4);

static void say(const wf_line_taker *to, const char *label, const char *format, ...) {
    char text[PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    to->take(to->context, label, text);
}

// ---- What a device is

static void tell_of_units(const wf_listing *l, const wf_line_taker *to) {
    const wf_target *target = &l->info.target;
    int units = l->info.compute_units;
    if (l->info.on_host) {
        int lanes = wf_isa_lanes(target->isa);
        say(to, "cores", "%d usable", units);
        say(to, "vectors", "%s: %d doubles or %d floats", l->facts.architecture, lanes, 2 * lanes);
        return;
    }
    if (*l->facts.architecture) say(to, "architecture", "%s", l->facts.architecture);
    if (l->facts.threads_per_unit) {
        say(to, "units", "%d, each holding %d threads", units, l->facts.threads_per_unit);
    } else {
        say(to, "units", "%d%s", units, target->serial ? ", which are the CPU's cores" : "");
    }
    say(to, "warp", "%d thread%s", target->warp, plural(target->warp));
    say(to, "block", "up to %d threads, and %s of local memory", target->max_block,
        wf_spell_capacity(target->shared_bytes).text);
}

static void tell_of_parts(const wf_listing *l, const wf_line_taker *to) {
    const wf_device_facts *facts = &l->facts;
    tell_of_units(l, to);
    for (const wf_stated_cache *c = facts->caches; c < facts->caches + facts->cache_count; c++) {
        char label[32] = "cache", sharing[48] = "";
        if (c->level) snprintf(label, sizeof label, "L%d cache", c->level);
        if (c->sharers > 1) snprintf(sharing, sizeof sharing, ", shared by %d cores", c->sharers);
        say(to, label, "%s%s", wf_spell_capacity((double)c->bytes).text,
            c->sharers == 1 ? " for each core" : sharing);
    }
    if (facts->memory_bytes)
        say(to, "memory", "%s", wf_spell_capacity((double)facts->memory_bytes).text);
    if (*l->info.bus) say(to, "PCI address", "%s", l->info.bus);
    if (*facts->driver) say(to, "driver", "%s", facts->driver);
    if (*facts->compiler) say(to, "compiler", "%s", facts->compiler);
}

static void tell_of_standing(const wf_listing *l, const wf_line_taker *to) {
    const wf_profile *p = &l->profile;
    if (l->self_test) say(to, "self-test", l->self_test == WF_PASSED ? "passed" : "FAILED");
    if (!l->usable) {
        say(to, "cause", "%s", l->cause.message);
        say(to, "fix", "%s", l->fix.message);
    } else if (l->has_profile) {
        say(to, "probe", "%s in float, %s in double, %s from memory",
            spell_rate(p->float_rate).text, spell_rate(p->double_rate).text,
            spell_flow(p->memory_bandwidth).text);
    } else if (l->self_test) {
        say(to, "probe", "none yet; 'warpfold probe' measures it");
    }
}

// ---- What a probe found

static void tell_of_threads(const wf_listing *l, const wf_line_taker *to) {
    const wf_findings *f = l->findings;
    int stated = l->info.target.warp;
    if (f->warp) {
        say(to, "warp", "%d thread%s by timing, %s %d", f->warp, plural(f->warp),
            f->warp == stated ? "and the driver also says" : "BUT the driver says", stated);
    } else if (f->curves[WF_CURVE_BLOCK].count) {
        say(to, "warp", "the times show no steps; the driver says %d", stated);
    }
    say(to, "threads", "%d fill%s the device", f->threads, f->threads == 1 ? "s" : "");
    say(to, "float", "%s; a thread needs %d independent operation%s to hide the latency",
        spell_rate(f->profile.float_rate).text, f->float_chains, plural(f->float_chains));
    say(to, "double", "%s; a thread needs %d", spell_rate(f->profile.double_rate).text,
        f->double_chains);
}

static void tell_of_caches(const wf_listing *l, const wf_line_taker *to) {
    const wf_profile *p = &l->findings->profile;
    if (!l->findings->has_levels) {
        say(to, "caches", "the times show none, so typical ones are assumed");
        return;
    }
    for (int i = 0; i < p->cache_count; i++) {
        char label[32], stated[64] = "";
        snprintf(label, sizeof label, "L%d cache", i + 1);
        for (int k = 0; k < l->facts.cache_count; k++)
            if (l->facts.caches[k].level == i + 1)
                snprintf(stated, sizeof stated, " (stated: %s)",
                         wf_spell_capacity((double)l->facts.caches[k].bytes).text);
        say(to, label, "%s, latency %s, %s%s", spell_flow(p->caches[i].bandwidth).text,
            wf_spell_duration(p->caches[i].latency).text,
            wf_spell_capacity(p->caches[i].bytes).text, stated);
    }
}

static void tell_of_stride(const wf_curve *curve, const wf_line_taker *to) {
    char text[256] = "";
    for (int i = 1; i < curve->count; i += 2)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%.1f%% at %g",
                 i > 1 ? ", " : "", 100 * curve->y[i] / curve->y[0], curve->x[i]);
    say(to, "stride", "of the rate for adjacent words: %s bytes", text);
}

static void tell_of_findings(const wf_listing *l, const wf_line_taker *to) {
    const wf_findings *f = l->findings;
    const wf_profile *p = &f->profile;
    tell_of_threads(l, to);
    tell_of_caches(l, to);
    say(to, "memory", "%s, latency %s", spell_flow(p->memory_bandwidth).text,
        wf_spell_duration(p->memory_latency).text);
    tell_of_stride(&f->curves[WF_CURVE_STRIDE], to);
    say(to, "balance", "memory is the limit below %.1f float or %.1f double operations a byte",
        p->float_rate / p->memory_bandwidth, p->double_rate / p->memory_bandwidth);
    if (!l->info.on_host) {
        say(to, "transfer", "%s from pinned memory, %s from pageable, %s back",
            spell_flow(p->transfer_rate).text, spell_flow(f->pageable_rate).text,
            spell_flow(f->download_rate).text);
        say(to, "atomics", "%s scattered, %s on one word, %s in local memory",
            spell_rate(p->atomic_rate).text, spell_rate(p->contended_atomic_rate).text,
            spell_rate(p->local_atomic_rate).text);
    }
    say(to, "launch", "%s from submitting an event to having its totals",
        wf_spell_duration(p->launch_latency).text);
    say(to, "probe", "took %.1f s, and %s", f->seconds,
        f->remembered  ? "is remembered"
        : f->disturbed ? "is not remembered"
                       : "is not remembered, since the cache cannot be written");
    if (f->disturbed)
        say(to, "warning",
            "other work disturbed it, so the rates may be low; probe again when idle");
}

void wf_tell_of_listing(const wf_listing *l, const wf_line_taker *to) {
    if (l->findings) {
        tell_of_findings(l, to);
        return;
    }
    if (l->described && strcmp(l->name, "reference") != 0) tell_of_parts(l, to);
    tell_of_standing(l, to);
}
