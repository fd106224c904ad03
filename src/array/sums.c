// sums.c: sums, running sums and statistics along the lines of an array.
//
// Lines are cut into tiles, whose totals are added up level by level. A scan then goes over the
// tiles again. All that is done with estimates, and once more with exact digits if any was in
// doubt.
#include <stdlib.h>
#include <string.h>

#include "array/workspace.h"

enum { ITEMS = STATS, OFFSETS, OPERANDS }; // the results come first
enum { LENGTH_CLASS = 16 };                // the most that lists which run together differ by

// A file of src/array/code, and its WORDS.
typedef struct total_kind {
    const char *file;
    int words;
    bool is_exact;
    const struct total_kind *settler; // of its doubts
} total_kind;

static const total_kind exact_sums = {"total_exact", 69, true, NULL},
                        exact_stats = {"total_exact_stats", 207, true, NULL},
                        estimates = {"total_estimate", 4, false, &exact_sums},
                        statistics = {"total_stats", 11, false, &exact_stats},
                        integers = {"total_integer", 2, false, NULL};

typedef struct call {
    wf_workspace *workspace;
    wf_array_site *site;
    wf_ndarray array;
    wf_line_use use;
    wf_type type; // of the results
    const total_kind *total;
    wf_operand operands[OPERANDS];
    wf_lines lines;
    const int64_t *chosen; // NULL, or the lists that are the outer indices
    wf_outcome outcome;
} call;

// ---- Passes

static void describe_lines(const call *c, int64_t plan[PLAN_SIZE]) {
    for (int i = 0; i < STATS; i++) plan[PLAN_Y + i] = (int64_t)c->operands[i].address;
    wf_describe_lines(&c->lines, c->operands[ITEMS].address, plan);
    plan[PLAN_OFFSETS] = (int64_t)c->operands[OFFSETS].address;
    plan[PLAN_ITEMS] = c->array.offsets ? c->array.shape[0] : 0;
}

static int64_t tiles_at(const wf_tiling *t, int level) {
    return ((t->tiles - 1) >> level * t->fan) + 1;
}

static wf_status place_totals(const call *c, const total_kind *total, const wf_tiling *t,
                              int64_t plan[PLAN_SIZE], wf_error *err) {
    int64_t lines = c->lines.outers * c->lines.inners, size = c->chosen ? 8 * lines : 0;
    int levels = 0;
    for (; tiles_at(t, levels) > 1; levels++) {
        plan[PLAN_TOTALS + levels] = size = (size + 255) / 256 * 256;
        size += lines * tiles_at(t, levels) * total->words * 8;
    }
    plan[PLAN_LEVELS] = levels;
    if (!size) return WF_OK;
    uint64_t scratch;
    WF_TRY(wf_site_scratch(c->site, (size_t)size, &scratch, err));
    for (int level = 0; level < levels; level++) plan[PLAN_TOTALS + level] += (int64_t)scratch;
    if (!c->chosen) return WF_OK;
    plan[PLAN_CHOSEN] = (int64_t)scratch;
    return wf_site_write(c->site, scratch, (size_t)(8 * lines), c->chosen, err);
}

static wf_status pass(call *c, const total_kind *total, int64_t horizon, wf_error *err) {
    bool scans = c->use == WF_WITH_RESULTS;
    wf_tiling t = wf_tiling_for(&(wf_tiling_request){.workspace = c->workspace,
                                                     .site = c->site,
                                                     .lines = &c->lines,
                                                     .type = c->array.type,
                                                     .scans = scans,
                                                     .gives_stats = total == &statistics,
                                                     .is_exact = total->is_exact,
                                                     .has_lists = c->array.offsets,
                                                     .is_whole = c->array.offsets && !c->chosen});
    int64_t plan[PLAN_SIZE] = {
        [PLAN_HORIZON] = horizon, [PLAN_TILE] = t.items,  [PLAN_WEAVE] = t.weave,
        [PLAN_TILES] = t.tiles,   [PLAN_AHEAD] = t.ahead, [PLAN_FAN] = t.fan,
        [PLAN_PANEL] = t.panel};
    describe_lines(c, plan);
    WF_TRY(place_totals(c, total, &t, plan, err));
    int64_t lines = c->lines.outers * c->lines.inners;
    uint64_t items =
        (uint64_t)(c->array.offsets
                       ? c->array.shape[0] + lines
                       : lines * (c->lines.length < horizon ? c->lines.length : horizon));
    if (total->is_exact) items /= 4; // few of them are likely to be wanted
    wf_kernel_name name = {
        .total = total->file, .x = c->array.type, .y = c->type, .is_exact = total->is_exact};
    for (int level = 0; level < plan[PLAN_LEVELS] + !scans; level++) {
        name.file = level ? "merge" : t.panel ? "panels" : "reduce";
        name.variant = t.variant & (level ? PLAN_LISTS : ~PLAN_DENSE_Y);
        name.run = level && t.run > 8 ? 16 : t.run;
        name.copy = c->site->device && level > 3 ? 3 : c->site->device ? level : 0;
        plan[PLAN_LEVEL] = level;
        uint64_t work = level ? (uint64_t)(lines * tiles_at(&t, level - 1)) : items;
        int64_t across = level || !t.panel ? c->lines.inners
                                           : ((c->lines.inners - 1) / t.panel + 1) * PANEL_EVENTS;
        WF_TRY(wf_workspace_start(c->workspace, c->site, &name, plan,
                                  (uint64_t)(c->lines.outers * tiles_at(&t, level) * across), work,
                                  !level && !total->is_exact, err));
    }
    if (!scans) return wf_workspace_finish(c->workspace, &c->outcome, err);
    name.file = "scan";
    name.copy = 0;
    name.variant = t.variant;
    name.run = t.run;
    WF_TRY(wf_workspace_start(c->workspace, c->site, &name, plan, (uint64_t)(lines * t.tiles),
                              items, !total->is_exact, err));
    return wf_workspace_finish(c->workspace, &c->outcome, err);
}

static wf_status run_lines(call *c, wf_error *err) {
    WF_TRY(pass(c, c->total, INT64_MAX, err));
    if (c->outcome.bad_offsets) return wf_refuse_offsets(&c->array, err);
    if (c->outcome.doubted < 0) return WF_OK;
    if (!c->total->settler)
        return wf_fail(err, WF_EDATA,
                       "a sum does not fit %s; ask for doubles, which are rounded once",
                       wf_type_name(c->type));
    return pass(c, c->total->settler, c->outcome.doubted, err);
}

// ---- Lists

// Lists of like lengths run together, as the lines of an array would.
static wf_status run_long_lists(call *c, const int64_t *offsets, int64_t *chosen, wf_error *err) {
    c->chosen = chosen;
    for (int64_t shortest = c->lines.length + 1; shortest <= c->array.shape[0];
         shortest *= LENGTH_CLASS) {
        c->lines.outers = c->lines.length = 0;
        for (uint64_t i = 0; i < c->array.lists; i++) {
            int64_t length = offsets[i + 1] - offsets[i];
            if (length < shortest || length / LENGTH_CLASS >= shortest) continue;
            chosen[c->lines.outers++] = (int64_t)i;
            if (length > c->lines.length) c->lines.length = length;
        }
        if (c->lines.outers) WF_TRY(run_lines(c, err));
    }
    return WF_OK;
}

// First each list is one tile, and those that are too long for that are only counted.
static wf_status run_lists(call *c, wf_error *err) {
    c->lines.outers = (int64_t)c->array.lists;
    c->lines.length = wf_longest_whole_list(c->workspace, c->site);
    WF_TRY(run_lines(c, err));
    if (!c->outcome.long_lists) return WF_OK;
    size_t size = c->operands[OFFSETS].size;
    int64_t *chosen = malloc(size), *copy = c->array.memory == WF_HOST_MEMORY ? NULL : malloc(size);
    wf_status status =
        chosen && (copy || c->array.memory == WF_HOST_MEMORY) ? WF_OK : wf_out_of_memory(err);
    if (!status && copy)
        status = wf_site_read(c->site, c->operands[OFFSETS].address, size, copy, err);
    if (!status) status = run_long_lists(c, copy ? copy : c->array.offsets, chosen, err);
    free(chosen);
    free(copy);
    return status;
}

// ---- Calls

static bool overlap(const wf_operand *a, const wf_operand *b) {
    uintptr_t first = (uintptr_t)a->bytes, second = (uintptr_t)b->bytes;
    return first && second && a->size && b->size && first < second + b->size &&
           second < first + a->size;
}

// The operands for results have the size of one so far.
static wf_status describe_operands(call *c, wf_error *err) {
    const wf_lines *l = &c->lines;
    bool scans = c->use == WF_WITH_RESULTS;
    int64_t results = c->array.offsets && !scans ? (int64_t)c->array.lists
                                                 : l->outers * l->inners * (scans ? l->length : 1);
    c->operands[ITEMS] = l->items;
    c->operands[OFFSETS] = (wf_operand){
        .bytes = (void *)c->array.offsets, .size = 8 * (c->array.lists + 1), .is_read = true};
    if (results && c->total != &statistics && !c->operands->bytes)
        return wf_fail(err, WF_EUSAGE, "the results are to go to a null pointer");
    for (wf_operand *o = c->operands; o < c->operands + STATS; o++) {
        if (o->bytes && (uintptr_t)o->bytes % o->size)
            return wf_fail(err, WF_EUSAGE, "an array for results must be aligned");
        o->size *= (size_t)results;
        o->is_written = true;
        o->is_read = scans && c->array.offsets; // items outside the lists stay as they are
    }
    for (const wf_operand *o = c->operands; o < c->operands + STATS; o++)
        for (const wf_operand *other = o + 1; other < c->operands + OPERANDS; other++)
            if (overlap(o, other))
                return wf_fail(err, WF_EUSAGE, "an array for results shares memory with another");
    return WF_OK;
}

static wf_status perform(call *c, const wf_ndarray *array, int axes, wf_error *err) {
    int64_t strides[PLAN_MOST_RANK];
    WF_TRY(wf_array_check(array, &axes, &c->array, strides, err));
    if (c->use == WF_WITH_RESULTS && axes != (1 << c->array.rank) - 1 &&
        (!axes || axes & (axes - 1)))
        return wf_fail(err, WF_EUSAGE, "running sums go along one axis, or through all");
    if (!c->total) {
        bool is_whole = c->type == WF_I64 || c->type == WF_U64;
        if (is_whole ? wf_type_is_float(c->array.type) : !wf_type_is_float(c->type))
            return wf_fail(err, WF_EUSAGE,
                           "sums are doubles or floats, or for integers also of 64 bits");
        c->total = is_whole ? &integers : &estimates;
        c->operands->size = wf_type_size(c->type);
    }
    c->operands[STAT_MIN].size = c->operands[STAT_MAX].size = wf_type_size(c->array.type);
    WF_TRY(wf_workspace_enter(c->workspace, &c->array, &c->site, err));
    WF_TRY(wf_find_lines(c->workspace, c->site, &c->array, axes, c->use, &c->lines, err));
    WF_TRY(describe_operands(c, err));
    WF_TRY(wf_site_open(c->site, c->operands, OPERANDS, err));
    WF_TRY((c->array.offsets ? run_lists : run_lines)(c, err));
    return wf_site_close(c->site, c->operands, OPERANDS, err);
}

static wf_status sum(wf_workspace *w, const wf_ndarray *array, int axes, wf_line_use use,
                     wf_type type, void *out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    call c = {.workspace = w, .use = use, .type = type, .operands = {{.bytes = out}}};
    return wf_workspace_leave(w, perform(&c, array, axes, err));
}

wf_status wf_array_sum(wf_workspace *w, const wf_ndarray *array, int axes, wf_type type, void *out,
                       wf_error *err) {
    return sum(w, array, axes, WF_IN_ANY_ORDER, type, out, err);
}

wf_status wf_array_cumsum(wf_workspace *w, const wf_ndarray *array, int axes, wf_type type,
                          void *out, wf_error *err) {
    return sum(w, array, axes, WF_WITH_RESULTS, type, out, err);
}

wf_status wf_array_stats(wf_workspace *w, const wf_ndarray *array, int axes,
                         const wf_statistics *out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_statistics known = {0};
    memcpy(&known, out, out->size < sizeof known ? out->size : sizeof known);
    void *arrays[STATS] = {known.sum, known.mean,   known.variance, known.min,
                           known.max, known.argmin, known.argmax};
    call c = {.workspace = w, .use = WF_IN_ORDER, .type = WF_F64, .total = &statistics};
    for (int i = 0; i < STATS; i++) c.operands[i] = (wf_operand){.bytes = arrays[i], .size = 8};
    return wf_workspace_leave(w, perform(&c, array, axes, err));
}
