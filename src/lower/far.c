// far.c: gives a GPU's sums with many cells the far tiles of emit/prelude/gpu_far.h.
//
// Two channels share a tile if each deposit to one is followed by one to the other, in the same
// cell.
#include "lower/passes.h"

enum { SEVERAL = -1 };
enum { FEWEST_CELLS = 1024 }; // each such sum costs a launch of its own at the end

// Each is 1 + the channel that is always there, or SEVERAL, or 0 while nothing is known.
typedef struct neighbours {
    int before, after;
} neighbours;

static bool is_binned(const wf_inst *inst) {
    return inst && inst->op == WF_OP_DEPOSIT && inst->arg_count == 2;
}

static void note(int *known, int found) { *known = !*known || *known == found ? found : SEVERAL; }

static void find_neighbours(neighbours *all, const wf_block *block) {
    const wf_inst *last = NULL;
    WF_EACH (inst, block) {
        if (wf_yields_value(inst)) continue;
        bool joined = last && is_binned(inst) && inst->args[1] == last->args[1];
        if (last) note(&all[last->index].after, joined ? 1 + inst->index : SEVERAL);
        if (is_binned(inst)) note(&all[inst->index].before, joined ? 1 + last->index : SEVERAL);
        last = is_binned(inst) ? inst : NULL;
        find_neighbours(all, &inst->body);
        find_neighbours(all, &inst->otherwise);
    }
    if (last) all[last->index].after = SEVERAL;
}

static bool needs_tile(const wf_channel *c) {
    int32_t cells = c->accumulator->cells;
    return wf_role_is_sum(c->accumulator->role) && cells >= FEWEST_CELLS && !c->far &&
           (!c->words || c->rows < cells);
}

void wf_place_far_tiles(wf_lowered *lowered) {
    if (!wf_for_gpu(lowered) || lowered->calls_fills ||
        lowered->recipe.schedule.atomics != WF_ATOMICS_WIDE)
        return;
    wf_module *module = &lowered->module;
    neighbours *all = WF_NOTES(module, neighbours, lowered->channel_count);
    WF_EACH_FUNCTION (function, module) find_neighbours(all, &function->body);
    wf_layout *layout = &lowered->layout;
    wf_tile *tiles = WF_NOTES(module, wf_tile, lowered->channel_count);
    layout->tiles = tiles;
    for (int i = 0; i < lowered->channel_count; i++) {
        wf_channel *terms[2] = {&lowered->channels[i]};
        if (!needs_tile(terms[0])) continue;
        int next = all[i].after - 1;
        if (next > i && all[next].before == 1 + i && needs_tile(&lowered->channels[next]) &&
            lowered->channels[next].accumulator->cells == terms[0]->accumulator->cells)
            terms[1] = &lowered->channels[next];
        wf_tile *tile = &tiles[layout->tile_count];
        *tile = (wf_tile){.terms = terms[1] ? 2 : 1, .cells = terms[0]->accumulator->cells};
        for (int j = 0; j < 2 && terms[j]; j++) {
            tile->accumulators[j] = (int)(terms[j]->accumulator - layout->accumulators);
            terms[j]->far = 1 + 2 * layout->tile_count + j;
        }
        layout->tile_count++;
    }
    wf_layout_place_far_tiles(layout);
}
