// match.c: whether two results come from one analysis, or even from one job, and if not, why not.
#include <inttypes.h>
#include <string.h>

#include "result/derivatives.h"
#include "result/internal.h"

// Two results, and how messages refer to them.
typedef struct pair {
    const wf_result *a, *b;
    const char *in_a, *in_b;
} pair;

// Checks the settings that `listed`, which is one of the two, has.
static wf_status check_settings(const pair *both, const wf_result *listed, bool only_tables,
                                wf_error *err) {
    static const char *const nouns[] = {"parameter", "hash of the table", "column for"};
    for (size_t i = 0; i < listed->setting_count; i++) {
        const wf_setting *setting = &listed->settings[i];
        if (only_tables && setting->kind != WF_SETTING_TABLE) continue;
        const char *first = wf_result_setting(both->a, setting);
        const char *second = wf_result_setting(both->b, setting);
        if (strcmp(first, second) == 0) continue;
        bool are_integrated = both->a->integration || both->b->integration;
        if (are_integrated && setting->kind == WF_SETTING_TABLE &&
            strncmp(setting->name, "warpfold_", strlen("warpfold_")) == 0)
            return wf_fail(err, WF_EDATA,
                           "they are no shards of one integration; average such results with add, "
                           "as in: warpfold add a.json:0.5 b.json:0.5");
        return wf_fail(err, WF_EDATA, "the %s %s is %.200s %s and %.200s %s", nouns[setting->kind],
                       setting->name, first, both->in_a, second, both->in_b);
    }
    return WF_OK;
}

static wf_status check_origin(const pair *both, wf_error *err) {
    const wf_result *a = both->a, *b = both->b;
    if (a->arithmetic != b->arithmetic)
        return wf_fail(
            err, WF_EDATA,
            "the releases compute differently: the arithmetic revision is %d %s and %d %s; "
            "a run with -D WARPFOLD_ARITHMETIC=1 keeps to the first",
            a->arithmetic, both->in_a, b->arithmetic, both->in_b);
    bool same = memcmp(a->fingerprint, b->fingerprint, sizeof a->fingerprint) == 0 &&
                a->output_count == b->output_count;
    for (int i = 0; same && i < a->output_count; i++)
        same = wf_output_equal(&a->outputs[i], &b->outputs[i]);
    // The files of corrections and models are part of a kernel, and are noted among its tables.
    bool namesakes = !same && strcmp(a->kernel, b->kernel) == 0;
    if (namesakes) WF_TRY(check_settings(both, a, true, err));
    if (namesakes && (wf_own_outputs(a) < a->output_count || wf_own_outputs(b) < b->output_count))
        return wf_fail(
            err, WF_EDATA,
            "the derivatives (--grad, --hessian) or the versions of the kernel %s differ "
            "%s and %s",
            a->kernel, both->in_a, both->in_b);
    if (namesakes)
        return wf_fail(err, WF_EDATA, "there are different versions of the kernel %s %s and %s",
                       a->kernel, both->in_a, both->in_b);
    if (!same)
        return wf_fail(err, WF_EDATA, "the kernel is %s %s and %s %s", a->kernel, both->in_a,
                       b->kernel, both->in_b);
    WF_TRY(check_settings(both, a, false, err));
    return check_settings(both, b, false, err);
}

wf_status wf_result_check_origin(const wf_result *a, const wf_result *b, wf_error *err) {
    return check_origin(&(pair){a, b, "in one result", "in the other"}, err);
}

static const char *name_of(const wf_covered_part *part) {
    static const char *const names[] = {"generated events", NULL, "columns in memory"};
    return part->kind == WF_PART_FILE ? part->name : names[part->kind];
}

static wf_status check_part(const pair *both, size_t index, wf_error *err) {
    const wf_covered_part *a = &both->a->parts[index], *b = &both->b->parts[index];
    if (a->seed != b->seed)
        return wf_fail(err, WF_EDATA, "the seed is %" PRIu64 " %s and %" PRIu64 " %s", a->seed,
                       both->in_a, b->seed, both->in_b);
    if (a->kind != b->kind || (a->kind == WF_PART_FILE && !wf_parts_are_twins(a, b)))
        return wf_fail(err, WF_EDATA, "the input %s %s has other content than %s %s", name_of(a),
                       both->in_a, name_of(b), both->in_b);
    if (a->entries != b->entries || a->first_event != b->first_event)
        return wf_fail(err, WF_EDATA, "there are %" PRIu64 " events %s and %" PRIu64 " %s",
                       a->first_event + a->entries, both->in_a, b->first_event + b->entries,
                       both->in_b);
    if (a->stream_shift != b->stream_shift)
        return wf_fail(err, WF_EDATA, "the events of %s have other random numbers %s than %s",
                       name_of(a), both->in_a, both->in_b);
    return WF_OK;
}

wf_status wf_result_check_job(const wf_result *a, const char *in_a, const wf_result *b,
                              const char *in_b, wf_error *err) {
    pair both = {a, b, in_a, in_b};
    WF_TRY(check_origin(&both, err));
    if (a->part_count != b->part_count)
        return wf_fail(err, WF_EDATA, "the number of input files is %zu %s and %zu %s",
                       a->part_count, in_a, b->part_count, in_b);
    for (size_t i = 0; i < a->part_count; i++) WF_TRY(check_part(&both, i, err));
    for (size_t i = 0; i < a->note_count; i++) {
        const wf_note *note = &a->notes[i];
        const char *other = wf_result_note(b, note->key);
        if (!other || strcmp(note->value, other) != 0)
            return wf_fail(err, WF_EDATA, "the %s are %.300s %s and %.300s %s", note->key,
                           note->value, in_a, other ? other : "unknown", in_b);
    }
    return WF_OK;
}
