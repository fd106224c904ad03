// view.c: lists the keys of each axis, and copies the cells to where they then belong.
#include "fold/view.h"

#include <string.h>

#include "base/sort.h"
#include "fold/sparse.h"
#include "fold/state.h"

enum { MOST_PLAIN_CELLS = 1 << 20 }; // unless a quarter of them are in use

static const char *name_of(wf_dense_view *v, const wf_axis *axis, uint64_t word) {
    wf_number_text name = wf_scalar_format(axis->type, wf_key_word(axis->type, word));
    return wf_arena_copy(&v->arena, name.text, strlen(name.text));
}

static void list_keys(wf_dense_view *v, wf_axis *axis, const wf_state *state, size_t key,
                      size_t keys) {
    size_t count = state->item_count;
    uint64_t *pairs = WF_NEW(&v->arena, uint64_t, 4 * count);
    for (size_t i = 0; i < count; i++)
        pairs[2 * i] = state->items[i * keys + key], pairs[2 * i + 1] = i;
    if (key) wf_sort_records(pairs, pairs + 2 * count, count, (wf_sorting){2, 1, count});
    const char **names = WF_NEW(&v->arena, const char *, count + 1);
    names[0] = "";
    axis->kind = WF_AXIS_CATEGORY;
    axis->names = names;
    axis->of_keys = true;
    for (size_t i = 0; i < count; i++) {
        if (!i || pairs[2 * i] != pairs[2 * i - 2])
            names[axis->bins++] = name_of(v, axis, pairs[2 * i]);
        v->slots[pairs[2 * i + 1] * keys + key] = axis->bins - 1;
    }
}

int32_t wf_view_slot(const wf_dense_view *v, int32_t cell, int axis) {
    const wf_output *output = v->declared;
    size_t item = (size_t)(cell / wf_output_cells(output)), key = 0;
    for (int i = 0; i < axis; i++) key += output->axes[i].kind == WF_AXIS_KEY;
    if (output->axes[axis].kind == WF_AXIS_KEY)
        return v->slots[item * (size_t)wf_key_axes(output) + key];
    for (int i = output->axis_count - 1; i > axis; i--) cell /= wf_axis_slots(&output->axes[i]);
    return cell % wf_axis_slots(&output->axes[axis]);
}

static void join_axes(wf_dense_view *v, wf_output *shown, size_t count) {
    const wf_output *output = v->declared;
    const char **names = WF_NEW(&v->arena, const char *, count);
    const int32_t *slot = v->slots;
    for (size_t i = 0; i < count; i++) {
        char name[WF_MAX_AXES * (sizeof(wf_number_text) + 2)], *end = name;
        for (int a = 0; a < output->axis_count; a++)
            if (output->axes[a].kind == WF_AXIS_KEY)
                end = stpcpy(stpcpy(end, end == name ? "" : ", "), v->axes[a].names[*slot++]);
        names[i] = wf_arena_copy(&v->arena, name, (size_t)(end - name));
    }
    shown->axis_count = 1;
    shown->axes[0] = (wf_axis){WF_AXIS_CATEGORY, (int32_t)count, .names = names, .of_keys = true};
    for (int a = 0; a < output->axis_count; a++)
        if (output->axes[a].kind != WF_AXIS_KEY) shown->axes[shown->axis_count++] = output->axes[a];
}

static wf_status fill_view(wf_dense_view *v, const wf_state *state, wf_error *err) {
    const wf_output *output = v->declared;
    wf_output *shown = wf_arena_copy(&v->arena, output, sizeof *output);
    size_t keys = (size_t)wf_key_axes(output), key = 0;
    int32_t own_cells = state->cells / wf_state_copies(output);
    double cells = 1;
    v->slots = WF_NEW(&v->arena, int32_t, state->item_count * keys);
    for (int a = 0; a < output->axis_count; a++) {
        if (output->axes[a].kind == WF_AXIS_KEY) list_keys(v, &v->axes[a], state, key++, keys);
        shown->axes[a] = v->axes[a];
        shown->axes[a].bins += !shown->axes[a].bins;
        cells *= wf_axis_slots(&shown->axes[a]);
    }
    v->is_joint = own_cells &&
                  cells > fmax(MOST_PLAIN_CELLS, fmin(WF_MAX_CELLS, 4.0 * own_cells)) &&
                  cells > own_cells;
    if (v->is_joint) join_axes(v, shown, state->item_count);

    int32_t *places = WF_NEW(&v->arena, int32_t, (size_t)own_cells);
    bool in_order = v->is_joint || (keys == 1 && output->axes[0].kind == WF_AXIS_KEY);
    for (int32_t cell = 0; cell < own_cells; cell++) {
        places[cell] = in_order ? cell : 0;
        for (int a = 0; !in_order && a < output->axis_count; a++)
            places[cell] = places[cell] * wf_axis_slots(&shown->axes[a]) + wf_view_slot(v, cell, a);
    }
    WF_TRY(wf_tally_new(shown, 1, &v->own, err));
    v->tally = v->own;
    v->output = shown;
    v->index = 0;
    memcpy(v->own->events, state->events, sizeof v->own->events);
    return wf_state_spread(v->own->states, state, (size_t)own_cells,
                           (size_t)wf_state_copies(output), places, err);
}

wf_status wf_view_open(wf_dense_view *v, const wf_tally *tally, int index, wf_error *err) {
    const wf_output *output = &tally->outputs[index];
    *v = (wf_dense_view){tally, output, index, .declared = output};
    memcpy(v->axes, output->axes, sizeof v->axes);
    if (!wf_key_axes(output)) return WF_OK;
    jmp_buf failure;
    if (setjmp(failure)) return wf_out_of_memory(err);
    v->arena.on_failure = &failure;
    return fill_view(v, &tally->states[index], err);
}

void wf_view_close(wf_dense_view *v) {
    wf_tally_free(v->own);
    wf_arena_release(&v->arena);
}
