// tuning_json.c: the ranking and the study, for programs. docs/tuning.md lists the keys.
#include "base/json_write.h"
#include "report/tuning.h"

static void put_ranked(const char *key, const wf_ranked *r, wf_text *out) {
    wf_json_begin(out, key);
    wf_json_put_string(out, "schedule", r->schedule);
    wf_json_put_string(out, "changes", r->changes);
    wf_json_put_number(out, "seconds_per_event", r->seconds);
    wf_json_put_count(out, "timings", (uint64_t)r->timings);
    wf_json_put_number(out, "found_after", r->entered);
    wf_json_end(out);
}

static void put_study(const wf_tuning *tuning, wf_text *out) {
    wf_json_begin(out, "study");
    wf_json_put_string(out, "plainest", tuning->plainest);
    wf_json_put_number(out, "seconds_per_event", tuning->plainest_seconds);
    wf_json_put_number(out, "together", tuning->plainest_seconds / tuning->winner_seconds);
    wf_json_begin_list(out, "classes");
    for (const wf_contribution *c = tuning->classes; c < tuning->classes + tuning->class_count;
         c++) {
        wf_json_begin(out, NULL);
        wf_json_put_string(out, "class", c->class_name);
        wf_json_put_string(out, "choices", c->choices);
        wf_json_put_number(out, "alone", wf_gain_alone(tuning, c));
        wf_json_put_number(out, "combined", wf_gain_combined(tuning, c));
        wf_json_end(out);
    }
    wf_json_end_list(out);
    wf_json_end(out);
}

static void put_search(const wf_tuning *tuning, wf_text *out) {
    wf_json_begin(out, "search");
    wf_json_put_bool(out, "exhaustive", tuning->exhaustive);
    wf_json_put_bool(out, "cut_short", tuning->cut_short);
    wf_json_put_number(out, "seconds", tuning->seconds);
    wf_json_put_count(out, "combinations", (uint64_t)tuning->combinations);
    wf_json_put_count(out, "declined", (uint64_t)tuning->declined);
    wf_json_put_count(out, "verified_events", (uint64_t)tuning->verified_events);
    wf_json_put_count(out, "timed_events", (uint64_t)tuning->timed_events);
    wf_json_put_number(out, "noise", tuning->noise);
    wf_json_end(out);
}

void wf_report_tuning_json(const wf_tuning *tuning, wf_text *out) {
    wf_text_put(out, "{\"format\": 1");
    wf_json_put_string(out, "kernel", tuning->kernel);
    wf_json_put_string(out, "device", tuning->device);
    wf_json_put_string(out, "hardware", tuning->hardware);
    wf_json_put_count(out, "events", tuning->events);
    wf_json_put_string(out, "pinned", tuning->pinned);
    wf_json_put_bool(out, "remembered", tuning->remembered);
    put_ranked("best", tuning->ranking, out);
    put_ranked("default", &tuning->ranking[tuning->default_rank], out);
    put_search(tuning, out);
    tuning->plainest ? put_study(tuning, out) : wf_json_put_string(out, "study", NULL);
    wf_json_begin_list(out, "ranking");
    for (int i = 0; i < tuning->count; i++) put_ranked(NULL, &tuning->ranking[i], out);
    wf_text_put(out, "]}\n");
}
