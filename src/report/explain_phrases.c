// explain_phrases.c: the phrases that an explanation's text and page share.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "report/explain.h"
#include "report/tuning.h"

static const double unexplained = 2.5; // times the predicted time

const char wf_line_legend[] =
    "Operations and bytes are for each event, after optimising, and include the library's. Busy is "
    "the share of "
    "lanes that have work while the line runs. Lost is the share of all lane time that is idle "
    "because lanes part ways on the line.";

const char wf_array_legend[] = "Accesses are for each event. Spatial is the share of each fetched "
                               "line that is used. A cache's "
                               "figure is the share of accesses that it or a nearer one serves.";

const char *wf_array_kind_name(wf_array_kind kind) {
    static const char *const names[] = {"column", "table", "constant", "output"};
    return names[kind];
}

wf_number_text wf_spell_share(double share) {
    wf_number_text out;
    snprintf(out.text, sizeof out.text, "%.0f%%", fmax(100 * share, 0));
    return out;
}

wf_error wf_spell_line(const wf_explanation *e, const wf_line_cost *line) {
    wf_error out = {""};
    const char *slash = strrchr(line->file, '/');
    if (strcmp(line->file, e->kernel) == 0) {
        wf_error_set(&out, "%d", line->number);
    } else if (line->number) {
        wf_error_set(&out, "%s:%d", slash ? slash + 1 : line->file, line->number);
    }
    return out;
}

void wf_tell_of_job(const wf_explanation *e, wf_text *out) {
    wf_text_printf(out, "%" PRIu64 " %s on %s", e->events, e->events == 1 ? "event" : "events",
                   e->profile.name);
    if (*e->profile.description) wf_text_printf(out, " (%s)", e->profile.description);
}

void wf_tell_of_trace(const wf_explanation *e, wf_text *out) {
    wf_text_printf(out, "Traced %.0f of them, %d at a time. ", e->traced, e->lanes);
    if (e->cut_short)
        wf_text_put(
            out, "They were too long to follow to the end, so counts and times are lower bounds. ");
    wf_text_printf(out, "The device's rates are %s%s.", wf_profile_origin_name(e->profile.origin),
                   e->profile.origin == WF_PROFILE_ESTIMATED ? ": 'warpfold probe' measures them"
                                                             : "");
}

static bool is_computing(wf_limit limit) {
    return limit == WF_LIMIT_ARITHMETIC || limit == WF_LIMIT_DIVERGENCE;
}

static double time_alone(const wf_explanation *e, wf_limit limit) {
    return is_computing(limit) ? e->limits[WF_LIMIT_ARITHMETIC] + e->limits[WF_LIMIT_DIVERGENCE]
                               : e->limits[limit];
}

static void tell_of_rivals(const wf_explanation *e, wf_text *out) {
    for (wf_limit limit = 0; limit < WF_LIMIT_COUNT; limit++) {
        bool same = limit == e->bottleneck || (is_computing(limit) && is_computing(e->bottleneck));
        if (!same && limit != WF_LIMIT_DIVERGENCE &&
            time_alone(e, limit) > time_alone(e, e->bottleneck) / 2)
            wf_text_printf(out, " Close behind is %s.", wf_limit_name(limit));
    }
    if (e->measured_seconds > unexplained * (e->kernel_seconds + e->limits[WF_LIMIT_LAUNCH]))
        wf_text_printf(out,
                       " The kernel was timed at %s times what these limits account for. They "
                       "leave out the wait for each operation's result, registers that spill, and "
                       "other programs: try 'warpfold tune'.",
                       wf_spell_amount(e->measured_seconds / e->kernel_seconds).text);
    if (unexplained * e->measured_seconds < e->kernel_seconds)
        wf_text_printf(out,
                       " The kernel ran %s times as fast as predicted, so the rates may be too "
                       "low: run 'warpfold probe' on an idle machine.",
                       wf_spell_amount(e->kernel_seconds / e->measured_seconds).text);
}

void wf_tell_of_bottleneck(const wf_explanation *e, wf_text *out) {
    static const char *const meanings[WF_LIMIT_COUNT] = {
        "the host's cores cannot read and unpack the events any faster",
        "the device waits for copies to and from the host",
        "the kernel waits for its caches and memory",
        "the lanes are kept busy with the kernel's operations",
        "events that run in step go different ways, and many lanes idle",
        "fills queue to add to bins that threads share",
        "the job has too few events for this device",
        "the device spends its time on decompressing the files"};
    wf_text_printf(out, "The bottleneck is %s: %s. At these rates the job takes about %s.",
                   wf_limit_name(e->bottleneck), meanings[e->bottleneck],
                   wf_spell_duration(e->seconds).text);
    tell_of_rivals(e, out);
}

void wf_tell_of_roofline(const wf_explanation *e, wf_text *out) {
    const wf_roofline *r = &e->roofline;
    double ridge = r->peak / r->bandwidth;
    wf_text_printf(out,
                   "An event does %s operations and takes %s from memory. The device can do %s for "
                   "each byte, so the kernel is under the %s roof. ",
                   wf_spell_amount(r->operations).text, wf_spell_bytes(r->bytes).text,
                   wf_spell_amount(ridge).text,
                   r->operations < ridge * r->bytes ? "bandwidth" : "arithmetic");
    wf_text_printf(out,
                   "Its lanes are %s busy. Of a peak of %s operations a second it should reach %s",
                   wf_spell_share(e->busy).text, wf_spell_amount(r->peak).text,
                   wf_spell_amount(r->predicted).text);
    if (!isnan(e->measured_seconds))
        wf_text_printf(out, "; timed without reading and copying, it reached %s, or %s for the job",
                       wf_spell_amount(wf_measured_rate(e)).text,
                       wf_spell_duration(e->measured_seconds).text);
    wf_text_put(out, ".");
}
