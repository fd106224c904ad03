// sparse.c: keeps and joins the lists of items.
#include "fold/sparse.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/pages.h"
#include "base/small.h"
#include "base/sort.h"
#include "fold/state.h"

bool wf_has_sparse_outputs(const wf_output *outputs, int count) {
    for (int i = 0; i < count; i++)
        if (wf_output_is_sparse(&outputs[i])) return true;
    return false;
}

static size_t size_of_items(const wf_output *output, size_t count) {
    return count * (size_t)wf_item_words(output) * sizeof(uint64_t);
}

static size_t cells_of_item(const wf_output *output) {
    return (size_t)wf_output_cells(output) * (size_t)wf_state_copies(output);
}

static wf_status open_state(wf_state *state, const wf_output *output, size_t count, wf_error *err) {
    size_t each = cells_of_item(output);
    if (count > WF_MAX_KEYED_CELLS / each)
        return wf_fail(err, WF_EDATA, "'%s' has %zu keys, and so more than %d bins", output->name,
                       count, WF_MAX_KEYED_CELLS);
    WF_TRY(wf_state_open(state, output, (int32_t)(count * each), err));
    state->item_count = count;
    state->item_bytes = size_of_items(output, count);
    state->items = wf_array_new(state->item_bytes);
    wf_array_expect_dense(state->items, state->item_bytes);
    return state->items ? WF_OK : wf_out_of_memory(err);
}

static void swap_states(wf_state *a, wf_state *b) {
    wf_state held = *a;
    *a = *b;
    *b = held;
    b->events = a->events;
    a->events = held.events;
}

wf_status wf_tally_make_items(wf_tally *tally, int output, size_t count, uint64_t **items,
                              wf_error *err) {
    wf_state *state = &tally->states[output], fresh = {.nans = state->nans};
    wf_status status = open_state(&fresh, &tally->outputs[output], count, err);
    if (!status) swap_states(state, &fresh);
    wf_state_release(&fresh);
    *items = state->items;
    return status;
}

wf_status wf_tally_set_items(wf_tally *tally, int output, const uint64_t *items, size_t count,
                             wf_error *err) {
    uint64_t *room;
    if (!count) return WF_OK;
    WF_TRY(wf_tally_make_items(tally, output, count, &room, err));
    memcpy(room, items, size_of_items(&tally->outputs[output], count));
    return WF_OK;
}

const uint64_t *wf_tally_items(const wf_tally *tally, int output, size_t *count) {
    *count = tally->states[output].item_count;
    return tally->states[output].items;
}

int32_t wf_tally_cells(const wf_tally *tally, int output) {
    return tally->states[output].cells / wf_state_copies(&tally->outputs[output]);
}

static bool fits(wf_type type, wf_scalar value) { return wf_scalar_wrap(type, value) == value; }

static bool is_sound(const wf_output *output, const uint64_t *item) {
    for (int i = 0; i < output->payload_count; i++)
        if (!fits(output->payloads[i].shape.type, item[WF_TOP_PAYLOADS + i])) return false;
    for (const wf_axis *axis = output->axes; axis < output->axes + output->axis_count; axis++)
        if (axis->kind == WF_AXIS_KEY && !fits(axis->type, wf_key_word(axis->type, *item++)))
            return false;
    return true;
}

bool wf_tally_has_sound_items(const wf_tally *tally, int index) {
    const wf_output *output = &tally->outputs[index];
    const wf_state *state = &tally->states[index];
    int words = wf_item_words(output);
    const uint64_t *item = state->items;
    for (size_t i = 0; i < state->item_count; i++, item += words) {
        int order = i ? wf_compare_words(item - words, item, words) : -1;
        if (order > 0 || (order == 0 && !output->kept) || !is_sound(output, item)) return false;
    }
    return !output->kept || state->item_count <= (size_t)output->kept;
}

// ---- Joining

// Finds each item's place in the joint list, and returns the length of that. Equal keys share a
// place, and equal fills of `top` do not.
static size_t interleave(const wf_output *output, const wf_state *a, const wf_state *b,
                         int32_t *a_places, int32_t *b_places) {
    size_t words = (size_t)wf_item_words(output), i = 0, k = 0, place = 0;
    for (; i < a->item_count && k < b->item_count; place++) {
        int order = wf_compare_words(a->items + i * words, b->items + k * words, (int)words);
        a_places[i] = b_places[k] = (int32_t)place;
        i += order <= 0;
        k += order > 0 || (order == 0 && !output->kept);
    }
    while (i < a->item_count) a_places[i++] = (int32_t)place++;
    while (k < b->item_count) b_places[k++] = (int32_t)place++;
    return place;
}

static inline void spread_sized(char *to, const char *from, size_t size, const int32_t *places,
                                size_t count) {
    for (size_t i = 0; i < count; i++) memcpy(to + (size_t)places[i] * size, from + i * size, size);
}

static void spread(void *to, const void *from, size_t size, const int32_t *places, size_t count) {
    if (!from) return;
    switch (size) {
    case 4: spread_sized(to, from, 4, places, count); break;
    case 8: spread_sized(to, from, 8, places, count); break;
    default: spread_sized(to, from, size, places, count);
    }
}

wf_status wf_state_spread(wf_state *into, const wf_state *from, size_t count, size_t each,
                          const int32_t *places, wf_error *err) {
    spread(into->fills, from->fills, each * sizeof *into->fills, places, count);
    spread(into->best, from->best, each * sizeof *into->best, places, count);
    for (size_t i = 0; i < WF_COUNT_OF(from->sums); i++) {
        wf_sums *sums = &into->sums[i];
        const wf_sums *given = &from->sums[i];
        WF_TRY(wf_sums_reserve(sums, given->used, given->seen, err));
        spread(sums->seen, given->seen, each, places, count);
        WF_EACH_PLANE (k, given->used) {
            if (count * each > (size_t)sums->cells / 64)
                wf_array_expect_dense(sums->planes[k], (size_t)sums->cells * sizeof(int32_t));
            spread(sums->planes[k], given->planes[k], each * sizeof(int32_t), places, count);
        }
        sums->used = given->used;
    }
    into->nans = from->nans;
    return WF_OK;
}

static void spread_items(wf_state *into, const wf_state *from, size_t size, const int32_t *places) {
    size_t count = from->item_count;
    while (count && (size_t)places[count - 1] >= into->item_count) count--;
    spread(into->items, from->items, size, places, count);
}

// Makes *sum, which starts zeroed.
static wf_status join(wf_state *sum, const wf_output *output, const wf_state *a, const wf_state *b,
                      int32_t *places, wf_error *err) {
    int32_t *b_places = places + a->item_count;
    size_t count = interleave(output, a, b, places, b_places);
    WF_TRY(open_state(sum, output, output->kept ? wf_smaller(count, (size_t)output->kept) : count,
                      err));
    spread_items(sum, a, size_of_items(output, 1), places);
    spread_items(sum, b, size_of_items(output, 1), b_places);
    if (output->kept) return WF_OK;

    size_t each = cells_of_item(output);
    wf_state other = {0};
    wf_status status = wf_state_open(&other, output, sum->cells, err);
    if (!status) status = wf_state_spread(sum, a, a->item_count, each, places, err);
    if (!status) status = wf_state_spread(&other, b, b->item_count, each, b_places, err);
    if (!status) status = wf_state_reserve(sum, &other, err);
    if (!status) wf_state_add(sum, &other);
    wf_state_release(&other);
    return status;
}

static bool have_same_cells(const wf_output *output, const wf_state *a, const wf_state *b) {
    return a->item_count == b->item_count &&
           (!a->item_count || (!output->kept && memcmp(a->items, b->items,
                                                       size_of_items(output, a->item_count)) == 0));
}

// Does all that may fail. Where the items differ, the sum is made in *sum.
static wf_status prepare(const wf_output *output, wf_state *a, const wf_state *b, bool takes,
                         wf_state *sum, wf_error *err) {
    if (have_same_cells(output, a, b)) return wf_state_reserve(a, b, err);
    if (!b->item_count || (takes && !a->item_count)) return WF_OK;
    int32_t *places = malloc((a->item_count + b->item_count) * sizeof *places);
    if (!places) return wf_out_of_memory(err);
    wf_status status = join(sum, output, a, b, places, err);
    free(places);
    return status;
}

// `taken` is NULL, or `from` again.
static void commit(wf_state *into, const wf_state *from, wf_state *taken, wf_state *sum) {
    if (sum->items) {
        swap_states(into, sum);
    } else if (into->item_count == from->item_count) {
        wf_state_add(into, from);
    } else if (taken && !into->item_count) {
        swap_states(into, taken);
    }
}

static wf_status add(wf_tally *into, int first, const wf_tally *from, wf_tally *taken,
                     wf_error *err) {
    wf_state *sums = calloc((size_t)from->output_count + 1, sizeof *sums);
    if (!sums) return wf_out_of_memory(err);
    wf_status status = WF_OK;
    for (int i = 0; i < from->output_count && !status; i++)
        status = prepare(&into->outputs[first + i], &into->states[first + i], &from->states[i],
                         taken, &sums[i], err);
    for (int i = 0; i < from->output_count; i++) {
        if (!status)
            commit(&into->states[first + i], &from->states[i], taken ? &taken->states[i] : NULL,
                   &sums[i]);
        wf_state_release(&sums[i]);
    }
    free(sums);
    return status;
}

wf_status wf_tally_add_sparse(wf_tally *into, const wf_tally *from, wf_error *err) {
    return add(into, 0, from, NULL, err);
}

wf_status wf_tally_take(wf_tally *into, wf_tally *from, wf_error *err) {
    return add(into, 0, from, from, err);
}

wf_status wf_tally_take_output(wf_tally *into, int output, wf_tally *from, wf_error *err) {
    return add(into, output, from, from, err);
}
