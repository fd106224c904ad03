// tuning.c: ranks a finished search, and takes its winner apart class by class.
#include "plan/tuning.h"

#include <string.h>

_Static_assert(2 + 2 * WF_MOST_DIMENSIONS <= WF_MOST_IN_HEAT, "the study is one race");

const char *wf_tuning_spell(wf_tuning *tuning, const wf_schedule *schedule, wf_dialect dialect) {
    wf_text text = {0};
    wf_schedule_print(schedule, dialect, &text);
    const char *copy = text.failed ? NULL : wf_arena_copy(&tuning->arena, text.data, text.size);
    wf_text_release(&text);
    return copy;
}

static const char *spell_changes(wf_tuning *tuning, wf_schedule schedule, const wf_schedule *usual,
                                 wf_dialect dialect) {
    for (int i = 0; wf_choice_at(i); i++)
        if (wf_choice_get(wf_choice_at(i), &schedule) == wf_choice_get(wf_choice_at(i), usual))
            wf_choice_set(wf_choice_at(i), &schedule, 0);
    const char *changes = wf_tuning_spell(tuning, &schedule, dialect);
    return changes && !*changes ? "default" : changes;
}

wf_status wf_tuning_rank(wf_tuning *tuning, wf_race *race, wf_dialect dialect, wf_error *err) {
    wf_entrant **ranked;
    WF_TRY(wf_race_rank(race, &ranked, &tuning->count, err));
    tuning->ranking = WF_NEW(&tuning->arena, wf_ranked, (size_t)tuning->count);
    if (!tuning->ranking) return wf_out_of_memory(err);
    for (int i = 0; i < tuning->count; i++) {
        const wf_entrant *entrant = ranked[i];
        const char *schedule = wf_tuning_spell(tuning, &entrant->made, dialect);
        const char *changes = spell_changes(tuning, entrant->made, &race->first->made, dialect);
        if (!schedule || !changes) return wf_out_of_memory(err);
        tuning->ranking[i] =
            (wf_ranked){schedule, changes, entrant->seconds, entrant->timings, entrant->entered};
        if (entrant == race->first) tuning->default_rank = i;
    }
    tuning->cut_short = race->cut_short;
    tuning->noise = wf_race_noise(race);
    for (int i = 0; i < race->entrant_count; i++) tuning->declined += race->entrants[i]->declined;
    return WF_OK;
}

wf_status wf_tuning_study(wf_tuning *tuning, wf_race *race, const wf_search_space *space,
                          wf_dialect dialect, wf_error *err) {
    const wf_schedule *winner = &race->leader->made;
    wf_schedule plainest = space->pinned;
    for (const wf_dimension *d = space->dimensions; d < space->dimensions + space->count; d++)
        wf_choice_set(d->choice, &plainest, d->values[0]);
    const char *names[WF_MOST_DIMENSIONS];
    tuning->class_count = wf_search_space_classes(space, names);

    wf_schedule schedules[WF_MOST_IN_HEAT] = {race->leader->asked, plainest};
    int count = 2;
    for (wf_contribution *c = tuning->classes; c < tuning->classes + tuning->class_count; c++) {
        c->class_name = names[c - tuning->classes];
        schedules[count++] = wf_search_space_graft(space, plainest, winner, c->class_name);
        schedules[count++] = wf_search_space_graft(space, *winner, &plainest, c->class_name);
        wf_schedule choices = wf_search_space_graft(space, (wf_schedule){0}, winner, c->class_name);
        c->choices = wf_tuning_spell(tuning, &choices, dialect);
        if (!c->choices) return wf_out_of_memory(err);
    }
    double seconds[WF_MOST_IN_HEAT];
    WF_TRY(wf_race_compare(race, schedules, count, seconds, err));
    tuning->winner_seconds = seconds[0];
    tuning->plainest_seconds = seconds[1];
    for (int i = 0; i < tuning->class_count; i++) {
        tuning->classes[i].alone = seconds[2 + 2 * i];
        tuning->classes[i].without = seconds[3 + 2 * i];
    }
    tuning->plainest = wf_tuning_spell(tuning, &plainest, dialect);
    return tuning->plainest ? WF_OK : wf_out_of_memory(err);
}
