// schedule.c: reads and prints schedules, from one table of choices.
#include "schedule/schedule.h"

#include <stdlib.h>
#include <string.h>

enum { CPU = 1, GPU = 2 };

typedef struct choice {
    const char *name;
    size_t offset;
    int devices;
    int most;                 // values run from 1 to this
    const char *const *words; // their spellings, if they are not numbers
} choice;

static const char *const isa_words[] = {NULL, "portable", "avx2", "avx512"};

static const choice choices[] = {
    {"lanes", offsetof(wf_schedule, lanes), CPU, 64, NULL},
    {"isa", offsetof(wf_schedule, isa), CPU, WF_ISA_AVX512, isa_words},
    {"effort", offsetof(wf_schedule, effort), CPU, 2, NULL},
    {"block", offsetof(wf_schedule, block), GPU, 4096, NULL},
    {"blocks", offsetof(wf_schedule, blocks), GPU, 1024, NULL},
    {"unroll", offsetof(wf_schedule, unroll), GPU, 32, NULL},
    {"width", offsetof(wf_schedule, width), GPU, 4, NULL},
    {"prefetch", offsetof(wf_schedule, prefetch), GPU, 4, NULL},
    {"registers", offsetof(wf_schedule, registers), GPU, 255, NULL},
    {"replicas", offsetof(wf_schedule, replicas), GPU, 64, NULL},
    {"inline", offsetof(wf_schedule, inlining), CPU | GPU, 1000000, NULL},
};

static wf_status parse_value(const choice *c, const char *text, int *out, wf_error *err) {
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
    for (const choice *c = choices; c < choices + WF_COUNT_OF(choices); c++) {
        if (strcmp(item, c->name) == 0)
            return parse_value(c, value, (int *)((char *)schedule + c->offset), err);
        wf_nearest_offer(&nearest, c->name);
        wf_error_set(&known, "%s%s%s", known.message, c > choices ? ", " : "", c->name);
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
    for (const choice *c = choices; c < choices + WF_COUNT_OF(choices); c++) {
        int value = *(const int *)((const char *)schedule + c->offset);
        if (!value || !(c->devices & (dialect == WF_DIALECT_C ? CPU : GPU))) continue;
        if (c->words) {
            wf_text_printf(out, "%s%s=%s", separator, c->name, c->words[value]);
        } else {
            wf_text_printf(out, "%s%s=%d", separator, c->name, value);
        }
        separator = ",";
    }
}
