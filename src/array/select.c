// select.c: the passes of a selection, and the brackets for each.
#include "array/select.h"

#include <math.h>
#include <stdlib.h>

#include "base/small.h"

enum {
    FEW_ITEMS = 1 << 13, // are selected on the host at once
    CELLS = 1024,        // into which brackets are cut, where together they would hold too much
    CLASSES = 4
};
static const double reach = 3.5; // of a bracket on each side, in standard deviations

static wf_bracket all_keys(wf_type type) {
    if (wf_type_is_float(type)) {
        int64_t infinity = type == WF_F32 ? INT64_C(0xff) << 23 : INT64_C(0x7ff) << 52;
        return (wf_bracket){-infinity, infinity};
    }
    uint64_t sign = wf_type_is_signed(type) ? UINT64_C(1) << (8 * wf_type_size(type) - 1) : 0;
    return (wf_bracket){wf_key_of(type, wf_scalar_wrap(type, sign)),
                        wf_key_of(type, wf_scalar_wrap(type, sign - 1))};
}

void wf_selection_start(wf_selection *s, wf_type type) {
    s->type = type;
    s->items = s->passes = 0;
    s->rank_count = s->variant = 0;
    for (int i = 0; i < WF_MOST_RANKS; i++) s->is_known[i] = false;
    s->brackets[0] = all_keys(type);
    s->bracket_count = 1;
}

int wf_selection_variant(const wf_selection *s) {
    if (s->variant) return s->variant;
    return s->bracket_count == 1 ? 1 : s->bracket_count <= 3 ? 3 : WF_MOST_BRACKETS;
}

// The last bracket is repeated to fill the arrays.
wf_status wf_selection_bind(wf_selection *s, wf_job *job, double share, wf_error *err) {
    uint64_t ends[WF_MOST_BRACKETS], salt = ++s->passes << 48;
    uint64_t rate = share < 1 ? (uint64_t)(share * 0x1p64) : UINT64_MAX;
    int room = wf_selection_variant(s), steps = 0;
    for (int high = 0; high < 2; high++) {
        for (int i = 0; i < room; i++) {
            const wf_bracket *b = &s->brackets[i < s->bracket_count ? i : s->bracket_count - 1];
            wf_scalar_store(s->type, ends, (size_t)i,
                            wf_scalar_of_key(s->type, high ? b->high : b->low));
        }
        WF_TRY(wf_job_set_param(job, high ? "quantile_highs" : "quantile_lows", s->type, ends,
                                (size_t)room, err));
    }
    while (1 << steps < s->bracket_count) steps++;
    if (room == WF_MOST_BRACKETS)
        WF_TRY(wf_job_set_param(job, "quantile_steps", WF_I32, &steps, 1, err));
    WF_TRY(wf_job_set_param(job, "quantile_rate", WF_U64, &rate, 1, err));
    return wf_job_set_param(job, "quantile_salt", WF_U64, &salt, 1, err);
}

// ---- New brackets

// The items of one class that has ranks in it, or a part of those. Places count through all items
// that were within brackets, of which there is a sample. Other classes have none.
typedef struct stretch {
    wf_bracket bounds; // of the class
    double first, end; // of the class
    double from, to;
    bool is_sampled;
} stretch;

typedef struct stretches {
    stretch at[WF_MOST_RANKS];
    int count;
    double population; // of the sample
} stretches;

static void add_stretch(stretches *all, stretch next, double place, uint64_t sampled) {
    next.from = next.first;
    next.to = next.end;
    if (next.is_sampled && sampled) {
        double share = place / all->population, each = all->population / (double)sampled;
        double margin = (reach * sqrt((double)sampled * share * (1 - share)) + reach) * each;
        next.from = fmax(next.first, place - margin);
        next.to = fmin(next.end, place + margin);
    }
    stretch *last = &all->at[all->count ? all->count - 1 : 0];
    if (all->count && last->bounds.low == next.bounds.low && next.from <= last->to) {
        last->to = fmax(last->to, next.to);
    } else {
        all->at[all->count++] = next;
    }
}

static int64_t clamped(int64_t key, wf_bracket bounds) {
    return key < bounds.low ? bounds.low : key > bounds.high ? bounds.high : key;
}

static int cells_of(const wf_selection *s, const stretches *all, const stretch *t,
                    uint64_t sampled) {
    bool has_room = !s->variant || s->variant == WF_MOST_BRACKETS;
    if (!has_room || !t->is_sampled || !sampled || s->within < all->population / 4) return 1;
    return 1 + (int)((t->to - t->from) / s->within * CELLS);
}

// The ends of the cells are looked up in the sample all at once.
static wf_status make_brackets(wf_selection *s, wf_workspace *w, const stretches *all,
                               wf_items sample, bool *has_nan, wf_error *err) {
    enum { MOST_ENDS = CELLS + 2 * WF_MOST_RANKS };
    uint64_t ranks[MOST_ENDS];
    int64_t keys[MOST_ENDS] = {0};
    size_t count = 0;
    s->within = 0;
    for (const stretch *t = all->at; t < all->at + all->count; t++) s->within += t->to - t->from;
    for (const stretch *t = all->at; sample.count && t < all->at + all->count; t++) {
        int cells = cells_of(s, all, t, sample.count);
        for (int k = 0; t->is_sampled && k <= cells; k++) {
            double place = t->from + (t->to - t->from) * k / cells;
            uint64_t rank = (uint64_t)(place / all->population * (double)sample.count);
            ranks[count] =
                wf_larger(wf_smaller(rank, sample.count - 1), count ? ranks[count - 1] : 0);
            count++;
        }
    }
    if (count) WF_TRY(wf_select_ranks(w, sample, ranks, count, keys, has_nan, err));
    s->bracket_count = 0;
    const int64_t *key = keys;
    for (const stretch *t = all->at; !*has_nan && t < all->at + all->count; t++) {
        wf_bracket *first = &s->brackets[s->bracket_count];
        int cells = cells_of(s, all, t, sample.count);
        s->bracket_count += cells;
        *first = t->bounds;
        if (!t->is_sampled || !sample.count) continue;
        for (int k = 0; k < cells; k++, key++)
            first[k] = (wf_bracket){clamped(key[0], t->bounds), clamped(key[1], t->bounds)};
        key++;
        if (t->from == t->first) first->low = t->bounds.low;
        if (t->to == t->end) first[cells - 1].high = t->bounds.high;
    }
    return WF_OK;
}

// ---- After a pass

// Steps through the classes of a pass, with the items in each.
typedef struct walk {
    const wf_selection *s;
    const wf_result *result;
    int output, class;
    uint64_t below, count; // items before the class, and in it
    uint64_t sampled_below;
} walk;

static bool is_within(const walk *k) { return k->class % CLASSES == 2; }

// Where brackets share an end, its items belong to the first class that can have them.
static void step(walk *k) {
    k->below += k->count;
    if (k->class >= 0 && is_within(k)) k->sampled_below += k->count;
    uint64_t rest = k->s->items - k->below;
    if (++k->class == CLASSES * k->s->bracket_count) {
        k->count = rest;
    } else if (wf_selection_variant(k->s) == WF_MOST_BRACKETS) {
        k->count = wf_result_count(k->result, k->output, (size_t)k->class + 1);
    } else {
        k->count = rest - wf_smaller(rest, wf_result_count(k->result, k->output + k->class, 0));
    }
}

static walk start_walk(const wf_selection *s, const wf_result *result) {
    return (walk){.s = s,
                  .result = result,
                  .output = wf_result_find(result, "quantile_nans") + 1,
                  .class = -1};
}

static wf_bracket bounds_of(const walk *k) {
    const wf_selection *s = k->s;
    const wf_bracket *own = &s->brackets[k->class / CLASSES];
    switch (k->class % CLASSES) {
    case 0:
        return (wf_bracket){k->class ? own[-1].high : all_keys(s->type).low,
                            own < s->brackets + s->bracket_count ? own->low
                                                                 : all_keys(s->type).high};
    case 1: return (wf_bracket){own->low, own->low};
    case 2: return *own;
    default: return (wf_bracket){own->high, own->high};
    }
}

bool wf_selection_met_nan(const wf_result *result) {
    return wf_result_count(result, wf_result_find(result, "quantile_nans"), 0);
}

wf_status wf_selection_refuse_change(wf_error *err) {
    return wf_fail(err, WF_EDATA, "the values have changed from one pass over them to the next");
}

wf_status wf_selection_advance(wf_selection *s, wf_workspace *w, const wf_result *result,
                               wf_items kept, bool is_all, wf_error *err) {
    int last = CLASSES * s->bracket_count, waiting[WF_MOST_RANKS];
    walk k = start_walk(s, result);
    while (k.class < last && k.below + k.count <= s->items) step(&k);
    if (k.class < last || (is_all && kept.count != k.sampled_below))
        return wf_selection_refuse_change(err);
    stretches all;
    all.count = 0;
    all.population = (double)k.sampled_below;

    uint64_t places[WF_MOST_RANKS];
    size_t count = 0;
    k = start_walk(s, result);
    for (int i = 0; i < s->rank_count; i++) {
        if (s->is_known[i]) continue;
        while (k.below + k.count <= s->ranks[i]) step(&k);
        wf_bracket bounds = bounds_of(&k);
        uint64_t place = k.sampled_below + s->ranks[i] - k.below;
        s->keys[i] = bounds.low;
        s->is_known[i] = bounds.low == bounds.high || (is_all && is_within(&k));
        if (!s->is_known[i]) {
            stretch class = {.bounds = bounds,
                             .first = (double)k.sampled_below,
                             .end = (double)(k.sampled_below + k.count),
                             .is_sampled = is_within(&k)};
            add_stretch(&all, class, (double)place, kept.count);
        } else if (bounds.low != bounds.high) {
            waiting[count] = i;
            places[count++] = place;
        }
    }
    bool has_nan = false;
    int64_t keys[WF_MOST_RANKS];
    if (count) WF_TRY(wf_select_ranks(w, kept, places, count, keys, &has_nan, err));
    for (size_t i = 0; i < count; i++) s->keys[waiting[i]] = keys[i];
    if (s->variant && all.count > s->variant) all.count = s->variant; // the others come later
    return make_brackets(s, w, &all, kept, &has_nan, err);
}

// ---- Items in memory

static bool is_on_device(wf_items items) {
    return items.site && items.site->device && !items.site->is_staged;
}

static wf_status select_on_host(wf_items items, const uint64_t *ranks, size_t rank_count,
                                int64_t *out, bool *has_nan, wf_error *err) {
    size_t size = wf_type_size(items.type), count = items.count;
    int64_t *keys = malloc(count * (sizeof *keys + (is_on_device(items) ? size : 0)));
    if (!keys) return wf_out_of_memory(err);
    const void *values = is_on_device(items) ? keys + count : items.values;
    wf_status status = WF_OK;
    if (is_on_device(items))
        status = wf_site_read(items.site, (uintptr_t)items.values, count * size, keys + count, err);
    if (!status) *has_nan = !wf_load_keys(items.type, values, (int64_t)size, count, keys);
    if (!status && !*has_nan) {
        wf_partition(keys, count, ranks, rank_count);
        for (size_t i = 0; i < rank_count; i++) out[i] = keys[ranks[i]];
    }
    free(keys);
    return status;
}

static uint64_t sample_size(uint64_t items) {
    return wf_smaller(FEW_ITEMS, (uint64_t)(cbrt((double)items) * cbrt((double)items)));
}

static wf_status take_sample(wf_workspace *w, wf_items items, wf_items *out, wf_error *err) {
    uint64_t stretch = items.count / sample_size(items.count), address;
    size_t size = wf_type_size(items.type);
    *out = (wf_items){is_on_device(items) ? items.site : &w->host, items.type, NULL,
                      wf_smaller(FEW_ITEMS, items.count / stretch)};
    WF_TRY(wf_site_scratch(out->site, out->count * size, &address, err));
    out->values = (const void *)address;
    if (is_on_device(items)) {
        int64_t plan[PLAN_SIZE] = {[PLAN_X] = (intptr_t)items.values,
                                   [PLAN_Y] = (int64_t)address,
                                   [PLAN_TILE] = (int64_t)stretch};
        wf_kernel_name name = {.file = "sample", .x = items.type, .y = WF_F64};
        WF_TRY(wf_workspace_start(w, items.site, &name, plan, out->count, out->count, false, err));
        return wf_workspace_finish(w, NULL, err);
    }
    for (uint64_t i = 0; i < out->count; i++)
        wf_scalar_store(
            items.type, (void *)address, i,
            wf_scalar_load(items.type, items.values, i * stretch + PLAN_JITTER(i, stretch)));
    return WF_OK;
}

static wf_status first_brackets(wf_selection *s, wf_workspace *w, wf_items items, bool *has_nan,
                                wf_error *err) {
    wf_items sample;
    WF_TRY(take_sample(w, items, &sample, err));
    stretches all;
    all.count = 0;
    all.population = (double)items.count;
    stretch whole = {.bounds = all_keys(s->type), .end = all.population, .is_sampled = true};
    for (int i = 0; i < s->rank_count; i++)
        add_stretch(&all, whole, (double)s->ranks[i], sample.count);
    return make_brackets(s, w, &all, sample, has_nan, err);
}

static wf_status make_pass(wf_selection *s, wf_workspace *w, wf_items items, bool *has_nan,
                           wf_error *err) {
    wf_kernel_name name = {
        .file = "select", .x = s->type, .y = WF_F64, .variant = wf_selection_variant(s)};
    wf_memory memory = is_on_device(items) ? WF_CUDA_MEMORY : WF_HOST_MEMORY;
    double share = s->within < (double)items.count / 3 ? 1 : FEW_ITEMS / s->within;
    wf_array_kernel *kernel;
    wf_job *job;
    wf_result *result;
    wf_rows_column column;
    WF_TRY(wf_workspace_job(w, items.site, &name, &kernel, &job, err));
    WF_TRY(wf_job_set_column(job, "item", memory, s->type, items.values, items.count, err));
    WF_TRY(wf_job_keep_rows(job, "quantile_kept", memory, err));
    WF_TRY(wf_selection_bind(s, job, share, err));
    WF_TRY(wf_workspace_run(w, kernel, items.count, true, &result, err));
    w->tuning = NULL; // later passes are small
    *has_nan = wf_selection_met_nan(result);
    wf_status status = wf_job_take_rows(job, "quantile_kept", "value", &column, err);
    if (!status) {
        wf_items kept = {is_on_device(items) ? items.site : &w->host, s->type, column.values,
                         column.rows};
        if (!*has_nan) status = wf_selection_advance(s, w, result, kept, share >= 1, err);
        wf_rows_column_release(&column);
    }
    wf_result_free(result);
    return status;
}

wf_status wf_select_ranks(wf_workspace *w, wf_items items, const uint64_t *ranks, size_t rank_count,
                          int64_t *keys, bool *has_nan, wf_error *err) {
    if (!w || items.count <= FEW_ITEMS * (rank_count / 2 + (rank_count < 2)) ||
        rank_count > WF_MOST_RANKS)
        return select_on_host(items, ranks, rank_count, keys, has_nan, err);
    wf_selection *s = malloc(sizeof *s);
    if (!s) return wf_out_of_memory(err);
    wf_selection_start(s, items.type);
    s->items = items.count;
    for (; (size_t)s->rank_count < rank_count; s->rank_count++)
        s->ranks[s->rank_count] = ranks[s->rank_count];
    wf_status status = first_brackets(s, w, items, has_nan, err);
    while (!status && !*has_nan && s->bracket_count) status = make_pass(s, w, items, has_nan, err);
    for (size_t i = 0; !status && !*has_nan && i < rank_count; i++) keys[i] = s->keys[i];
    free(s);
    return status;
}
