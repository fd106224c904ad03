// tuning_json.c: the ranking and the study, for programs. docs/tuning.md lists the keys.
#include <jansson.h>
#include <math.h>

#include "base/json_write.h"
#include "base/unicode.h"
#include "report/tuning.h"

static json_t *number(double value) { return isfinite(value) ? json_real(value) : json_null(); }

static json_t *string(const char *bytes) {
    wf_text valid = {0};
    wf_text_put(&valid, "");
    wf_text_put_valid(&valid, bytes);
    json_t *out = valid.failed ? NULL : json_string(valid.data);
    wf_text_release(&valid);
    return out;
}

// Returns the array, or NULL if either was.
static json_t *append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0) return array;
    json_decref(array);
    return NULL;
}

static json_t *ranked(const wf_ranked *r) {
    return json_pack("{s:s, s:s, s:o, s:i, s:o}", "schedule", r->schedule, "changes", r->changes,
                     "seconds_per_event", number(r->seconds), "timings", r->timings, "found_after",
                     number(r->entered));
}

static json_t *study(const wf_tuning *tuning) {
    if (!tuning->plainest) return json_null();
    json_t *classes = json_array();
    for (const wf_contribution *c = tuning->classes; c < tuning->classes + tuning->class_count; c++)
        classes =
            append(classes, json_pack("{s:s, s:s, s:o, s:o}", "class", c->class_name, "choices",
                                      c->choices, "alone", number(wf_gain_alone(tuning, c)),
                                      "combined", number(wf_gain_combined(tuning, c))));
    return json_pack("{s:s, s:o, s:o, s:o}", "plainest", tuning->plainest, "seconds_per_event",
                     number(tuning->plainest_seconds), "together",
                     number(tuning->plainest_seconds / tuning->winner_seconds), "classes", classes);
}

static json_t *search(const wf_tuning *tuning) {
    return json_pack("{s:b, s:b, s:o, s:I, s:i, s:I, s:I, s:o}", "exhaustive", tuning->exhaustive,
                     "cut_short", tuning->cut_short, "seconds", number(tuning->seconds),
                     "combinations", (json_int_t)tuning->combinations, "declined", tuning->declined,
                     "verified_events", (json_int_t)tuning->verified_events, "timed_events",
                     (json_int_t)tuning->timed_events, "noise", number(tuning->noise));
}

void wf_report_tuning_json(const wf_tuning *tuning, wf_text *out) {
    json_t *ranking = json_array();
    for (int i = 0; i < tuning->count; i++) ranking = append(ranking, ranked(&tuning->ranking[i]));
    json_t *events = tuning->events > INT64_MAX ? json_real((double)tuning->events)
                                                : json_integer((json_int_t)tuning->events);
    json_t *whole = json_pack(
        "{s:i, s:o, s:s, s:o, s:o, s:s, s:b, s:o, s:o, s:o, s:o, s:o}", "format", 1, "kernel",
        string(tuning->kernel), "device", tuning->device, "hardware", string(tuning->hardware),
        "events", events, "pinned", tuning->pinned, "remembered", tuning->remembered, "best",
        ranked(tuning->ranking), "default", ranked(&tuning->ranking[tuning->default_rank]),
        "search", search(tuning), "study", study(tuning), "ranking", ranking);
    size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(6) | JSON_ENSURE_ASCII;
    if (!whole || json_dump_callback(whole, wf_json_append, out, flags)) out->failed = true;
    wf_text_put(out, "\n");
    json_decref(whole);
}
