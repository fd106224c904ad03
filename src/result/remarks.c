// remarks.c: what a result says beside its values: what was left out, and what went wrong.
#include <inttypes.h>
#include <string.h>

#include "base/bits.h"
#include "base/unicode.h"
#include "result/internal.h"

const char *wf_remark_kind_name(wf_remark_kind kind) {
    static const char *const names[WF_REMARK_KINDS] = {"table_left_out", "defaults",   "not_finite",
                                                       "incomplete",     "correlated", "skipped",
                                                       "quantile"};
    return names[kind];
}

const char *wf_remark_number_key(wf_remark_kind kind) {
    static const char *const keys[WF_REMARK_KINDS] = {
        [WF_REMARK_DEFAULTS] = "count", [WF_REMARK_NOT_FINITE] = "event"};
    return keys[kind];
}

static int compare(const wf_remark *a, const wf_remark *b) {
    if (a->kind == WF_REMARK_QUANTILE && b->kind == a->kind)
        return (a->number > b->number) - (a->number < b->number);
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);
}

// Jobs number their events apart, so the place breaks a tie, and the order of a merge does not.
static bool is_earlier(const wf_remark *a, const char *place, const wf_remark *b) {
    return a->number != b->number ? a->number < b->number : strcmp(place, b->place) < 0;
}

wf_status wf_result_remark(wf_result *result, const wf_remark *given, wf_error *err) {
    size_t count = result->remark_count, at = count;
    while (at > 0 && compare(&result->remarks[at - 1], given) >= 0) at--;
    wf_remark *known =
        at < count && !compare(&result->remarks[at], given) ? &result->remarks[at] : NULL;
    if (known && given->kind == WF_REMARK_QUANTILE) return WF_OK;
    if (known && given->kind != WF_REMARK_NOT_FINITE) {
        known->number += given->number;
        return WF_OK;
    }
    if (known && !is_earlier(given, given->place ? given->place : "", known)) return WF_OK;
    wf_arena *arena = &result->history;
    wf_remark copy = {given->kind, wf_result_string(arena, given->name), given->number,
                      wf_result_string(arena, given->place)};
    wf_remark *all =
        known ? result->remarks : wf_arena_grow(arena, result->remarks, count, sizeof *all);
    if (!copy.name || !copy.place || !all) return wf_out_of_memory(err);
    if (!known) memmove(all + at + 1, all + at, (count - at) * sizeof *all);
    all[at] = copy;
    result->remarks = all;
    result->remark_count += !known;
    return WF_OK;
}

wf_status wf_result_add_remarks(wf_result *into, const wf_result *from, wf_error *err) {
    for (size_t i = 0; i < from->remark_count; i++)
        WF_TRY(wf_result_remark(into, &from->remarks[i], err));
    return WF_OK;
}

wf_status wf_result_note_quantile(wf_result *result, double probability, const char *value,
                                  wf_error *err) {
    probability += 0; // not -0
    wf_number_text name = wf_format_double(probability);
    wf_remark remark = {.kind = WF_REMARK_QUANTILE,
                        .name = name.text,
                        .number = wf_bits_of_double(probability),
                        .place = value};
    return wf_result_remark(result, &remark, err);
}

void wf_result_drop_quantiles(wf_result *result) {
    size_t kept = 0;
    for (size_t i = 0; i < result->remark_count; i++)
        if (result->remarks[i].kind != WF_REMARK_QUANTILE)
            result->remarks[kept++] = result->remarks[i];
    result->remark_count = kept;
}

void wf_remark_say(const wf_remark *remark, wf_text *out) {
    wf_error line;
    const char *name = remark->name, *place = remark->place;
    switch (remark->kind) {
    case WF_REMARK_LEFT_OUT:
        wf_error_set(&line, "the optional table '%s' was left out", name);
        break;
    case WF_REMARK_DEFAULTS:
        wf_error_set(&line, "input '%s' took its default %" PRIu64 " time%s", name, remark->number,
                     remark->number == 1 ? "" : "s");
        break;
    case WF_REMARK_NOT_FINITE:
        wf_error_set(&line,
                     "'%s' is not finite, and event %" PRIu64 "%s%s%s is the first to make it so",
                     name, remark->number, *place ? " (" : "", place, *place ? ")" : "");
        break;
    case WF_REMARK_INCOMPLETE: wf_error_set(&line, "incomplete: missing %s", name); break;
    case WF_REMARK_QUANTILE: wf_error_set(&line, "the %s quantile is %s", name, place); break;
    case WF_REMARK_SKIPPED: wf_error_set(&line, "skipped a bad file: %s", place); break;
    default:
        wf_error_set(
            &line, "%s share events or random numbers, so their errors are not independent", name);
    }
    wf_text_put_harmless(out, line.message);
}
