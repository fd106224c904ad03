// schedule.c: reads and prints schedules.
#include "schedule/space.h"

#include <stdlib.h>
#include <string.h>

static wf_status parse_value(const wf_choice *c, const char *text, int *out, wf_error *err) {
    if (c->words) {
        wf_error known = {""};
        for (int i = 1; i <= c->most; i++) {
            *out = i;
            if (strcmp(text, c->words[i]) == 0) return WF_OK;
            wf_error_set(&known, "%s%s%s", known.message, i > 1 ? ", " : "", c->words[i]);
        }
        return wf_fail(err, WF_EUSAGE, "the schedule's %s is one of %s, not '%s'", c->name,
                       known.message, text);
    }
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > c->most)
        return wf_fail(err, WF_EUSAGE, "the schedule's %s is a number from 1 to %d, not '%s'",
                       c->name, c->most, text);
    *out = (int)value;
    return WF_OK;
}

static wf_status parse_choice(char *item, wf_schedule *schedule, wf_error *err) {
    char *value = item + strcspn(item, "=");
    if (*value) *value++ = 0;
    wf_nearest nearest = {.wanted = item};
    wf_error known = {""};
    for (int i = 0; wf_choice_at(i); i++) {
        const wf_choice *c = wf_choice_at(i);
        if (strcmp(item, c->name) == 0)
            return parse_value(c, value, (int *)((char *)schedule + c->offset), err);
        wf_nearest_offer(&nearest, c->name);
        wf_error_set(&known, "%s%s%s", known.message, i ? ", " : "", c->name);
    }
    if (nearest.best)
        return wf_fail(err, WF_EUSAGE, "a schedule has no '%s'; did you mean '%s'?", item,
                       nearest.best);
    return wf_fail(err, WF_EUSAGE, "a schedule has no '%s'; it has %s", item, known.message);
}

wf_status wf_schedule_parse(const char *text, wf_schedule *out, wf_error *err) {
    char *copy = strdup(text), *rest = NULL;
    if (!copy) return wf_out_of_memory(err);
    wf_schedule schedule = {0};
    wf_status status = WF_OK;
    for (char *item = strtok_r(copy, ", ", &rest); item && !status;
         item = strtok_r(NULL, ", ", &rest))
        if (strcmp(item, "default") != 0) status = parse_choice(item, &schedule, err);
    free(copy);
    if (!status) *out = schedule;
    return status;
}

void wf_schedule_print(const wf_schedule *schedule, wf_dialect dialect, wf_text *out) {
    const char *separator = "";
    wf_text_put(out, "");
    for (int i = 0; wf_choice_at(i); i++) {
        const wf_choice *c = wf_choice_at(i);
        int value = wf_choice_get(c, schedule);
        if (!value || !wf_choice_applies(c, dialect)) continue;
        if (c->words) {
            wf_text_printf(out, "%s%s=%s", separator, c->name, c->words[value]);
        } else {
            wf_text_printf(out, "%s%s=%d", separator, c->name, value);
        }
        separator = ",";
    }
}
