// tuning_text.c: the ranking and the study, for a terminal.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/unicode.h"
#include "report/page.h"
#include "report/tuning.h"

enum { MOST_RANKS = 10, WIDTH = 100 };

wf_number_text wf_spell_gain(double factor) {
    wf_number_text out = {"-"};
    if (!isnan(factor)) snprintf(out.text, sizeof out.text, "%.2fx", factor);
    return out;
}

void wf_tell_of_search(const wf_tuning *tuning, wf_text *out) {
    const char *kind = !tuning->exhaustive                          ? "The search"
                       : tuning->combinations <= WF_MOST_IN_PRODUCT ? "A sweep of the whole space"
                                                                    : "A sweep, class by class,";
    wf_text_printf(out, "%s timed %d %s in %.1f s%s.", kind, tuning->count,
                   tuning->count == 1 ? "schedule" : "schedules", tuning->seconds,
                   tuning->cut_short ? ", when its budget ran out" : "");
    wf_text_printf(out, " The space has %" PRIu64 " %s", tuning->combinations,
                   tuning->combinations == 1 ? "combination" : "combinations");
    if (tuning->declined) wf_text_printf(out, ", and the device declined %d", tuning->declined);
    wf_text_printf(out,
                   ". Each matched the reference on %" PRIu64 " events, and was timed on %" PRIu64
                   ". Repeated timings differed by %.1f%%.",
                   tuning->verified_events, tuning->timed_events, 100 * tuning->noise);
}

void wf_tell_of_winner(const wf_tuning *tuning, wf_text *out) {
    double gain = tuning->ranking[tuning->default_rank].seconds / tuning->ranking->seconds;
    if (tuning->default_rank) {
        wf_text_printf(out, "The winner has %s the speed of the default.",
                       wf_spell_gain(gain).text);
    } else {
        wf_text_put(out, "The default schedule wins.");
    }
    wf_text_put(out,
                tuning->remembered ? " Jobs of this size will use it on this device."
                : *tuning->pinned
                    ? " It is not remembered, since choices were pinned: pass it as --schedule."
                    : " It is not remembered, since the cache cannot be written.");
}

static void put_sentences(void (*tell)(const wf_tuning *, wf_text *), const wf_tuning *tuning,
                          wf_text *out) {
    wf_text sentences = {0};
    tell(tuning, &sentences);
    wf_page_put_paragraph(&(wf_page){.out = out, .width = WIDTH}, &sentences, 0, 0);
}

static void put_ranking(const wf_tuning *tuning, wf_text *out) {
    wf_text_put(out, "\nrank   per event   speed  changes from the default\n");
    double usual = tuning->ranking[tuning->default_rank].seconds;
    for (int i = 0; i < tuning->count; i++) {
        const wf_ranked *r = &tuning->ranking[i];
        if (i >= MOST_RANKS && i != tuning->default_rank && i != tuning->count - 1) continue;
        wf_text_printf(out, "%4d  %10s  %6s  %s\n", i + 1, wf_spell_duration(r->seconds).text,
                       wf_spell_gain(usual / r->seconds).text, r->changes);
    }
}

static void put_study(const wf_tuning *tuning, wf_text *out) {
    wf_text_printf(out, "\n%-22s %8s %9s  the winner's choices\n", "class", "alone", "combined");
    for (const wf_contribution *c = tuning->classes; c < tuning->classes + tuning->class_count; c++)
        wf_text_printf(out, "%-22s %8s %9s  %s\n", c->class_name,
                       wf_spell_gain(wf_gain_alone(tuning, c)).text,
                       wf_spell_gain(wf_gain_combined(tuning, c)).text, c->choices);
    wf_text_printf(out, "%-22s %18s\n", "all together",
                   wf_spell_gain(tuning->plainest_seconds / tuning->winner_seconds).text);
    wf_text_printf(out,
                   "  alone: the gain from adding the class to the plainest schedule, %s\n"
                   "  combined: the gain from adding it last, to the rest of the winner\n",
                   tuning->plainest);
}

void wf_report_tuning_text(const wf_tuning *tuning, wf_text *out) {
    wf_text_put_harmless(out, tuning->kernel);
    wf_text_printf(out, ", %" PRIu64 " events on %s (", tuning->events, tuning->device);
    wf_text_put_harmless(out, tuning->hardware);
    wf_text_put(out, ")\n");
    put_sentences(wf_tell_of_search, tuning, out);
    put_ranking(tuning, out);
    if (tuning->class_count) put_study(tuning, out);
    wf_text_put(out, "\n");
    put_sentences(wf_tell_of_winner, tuning, out);
    wf_text_printf(out, "--schedule %s\n", tuning->ranking->schedule);
}
