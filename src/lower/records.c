// records.c: joins the terms that one fill adds to a cell, and lays out the CPU's tiles for them.
//
// Tiles that only ever get one and the same value share their bases, so that it is cut once.
#include <stdlib.h>
#include <string.h>

#include "lower/passes.h"

enum { LINE_WORDS = 8, MOST_REPLICAS = 4, NEAR_WORDS = 2048, MOST_MEMO_REGISTERS = 128 };
enum { TILE_ALIGNMENT = 4 * MOST_REPLICAS }; // whole cells of one or two terms come before a tile
enum { SOURCE_DEPTH = 4, MOST_CELLS_FOR_REGISTERS = 512 };
#define MIXER UINT64_C(0x9e3779b97f4a7c15)

typedef struct tile_notes {
    wf_tile tile;
    uint64_t source; // of its first term, or 0 if there are several
    int number;      // before the tiles are sorted
    bool scatters;   // some fill's cell differs between lanes
    bool repeats;    // one value may well come to it twice in a row
} tile_notes;

typedef struct joiner {
    wf_lowered *lowered;
    tile_notes *tiles;
    int count;
    int *latest;  // by output: 1 + its latest tile
    int *earlier; // by tile: the same, before it
    int *depths;  // by instruction: the loops around it
    wf_inst **fills;
    int fill_count;
} joiner;

static bool is_binned(const wf_inst *inst) {
    return inst->op == WF_OP_DEPOSIT && inst->arg_count == 2;
}

// A derivative whose cell is the same in all lanes has a window for each: see cpu_cells.h.
static bool takes_window(wf_lowered *lowered, const wf_inst *deposit) {
    enum { MOST_CELLS = 1 << 17, STASH_BYTES = 16 * 64 + 520 * 8 + 16 };
    wf_channel *c = &lowered->channels[deposit->index];
    wf_accumulator *sum = (wf_accumulator *)c->accumulator;
    if (!lowered->module.outputs[sum->output].derivative || deposit->args[1]->varying ||
        sum->cells > MOST_CELLS)
        return false;
    if (c->words) return true;
    c->words = 1;
    sum->at = lowered->layout.words;
    lowered->layout.words += (size_t)sum->cells * WF_PLANES;
    c->record_at = (int)((lowered->scratch_bytes + 63) / 64);
    size_t window = 64 * (size_t)lowered->recipe.schedule.depth;
    lowered->scratch_bytes =
        64 * ((size_t)c->record_at + 1) + (size_t)sum->cells * (window + STASH_BYTES);
    return true;
}

static const wf_accumulator *sum_of(const joiner *j, const wf_inst *deposit) {
    return j->lowered->channels[deposit->index].accumulator;
}

// A fill's deposits come by role and then by term, with only arithmetic between them.
static wf_inst *next_term(const joiner *j, const wf_inst *deposit) {
    wf_inst *next = deposit->next;
    while (next && wf_yields_value(next)) next = next->next;
    if (!next || !is_binned(next) || next->args[1] != deposit->args[1] ||
        next->mask != deposit->mask)
        return NULL;
    const wf_channel *a = &j->lowered->channels[deposit->index];
    const wf_channel *b = &j->lowered->channels[next->index];
    bool follows =
        a->accumulator == b->accumulator ? a->term < b->term : a->accumulator < b->accumulator;
    return follows && a->accumulator->output == b->accumulator->output ? next : NULL;
}

// A hash of how a value is made. Those with the same are likely to be equal, which is checked
// later.
static uint64_t source_of(const wf_inst *value, int depth) {
    uint64_t fields[] = {value->op, value->bits, (uint64_t)value->index,
                         value->var ? (uint64_t)value->var->id : 0,
                         depth ? 0 : (uint64_t)value->id};
    uint64_t hash = 1;
    for (size_t i = 0; i < WF_COUNT_OF(fields); i++) hash = (hash ^ fields[i]) * MIXER;
    for (int i = 0; depth && i < value->arg_count; i++)
        hash = (hash ^ source_of(value->args[i], depth - 1) >> 1) * MIXER;
    return hash | 1;
}

static tile_notes *find_tile(joiner *j, const wf_tile *wanted, uint64_t from) {
    for (int at = j->latest[wanted->output]; at; at = j->earlier[at - 1]) {
        tile_notes *notes = &j->tiles[at - 1];
        if (notes->tile.terms != wanted->terms || notes->tile.counts != wanted->counts ||
            notes->tile.step != wanted->step ||
            memcmp(notes->tile.accumulators, wanted->accumulators, sizeof wanted->accumulators) !=
                0)
            continue;
        notes->repeats |= notes->source == from;
        if (notes->source != from) notes->source = 0;
        return notes;
    }
    wf_arena *arena = &j->lowered->module.arena;
    int count = j->count;
    WF_PUSH(arena, j->earlier, count, j->latest[wanted->output]);
    tile_notes notes = {.tile = *wanted, .source = from, .number = j->count};
    WF_PUSH(arena, j->tiles, j->count, notes);
    j->latest[wanted->output] = j->count;
    return &j->tiles[j->count - 1];
}

// The last deposit of the fill becomes the whole of it, and the others are dropped.
static const wf_tile *join(joiner *j, wf_inst *first, const wf_inst *count, int depth) {
    wf_lowered *lowered = j->lowered;
    wf_inst **args = WF_NOTES(&lowered->module, wf_inst *, WF_MOST_TILE_TERMS + 1), *last = first;
    wf_tile wanted = {.output = sum_of(j, first)->output, .cells = sum_of(j, first)->cells};
    for (wf_inst *term = first; term; term = next_term(j, term)) {
        wanted.accumulators[wanted.terms] = (int)(sum_of(j, term) - lowered->layout.accumulators);
        args[wanted.terms++] = term->args[0];
        last = term;
    }
    args[wanted.terms] = first->args[1];
    wanted.step = wf_lane_step(first->args[1], true);
    if (wanted.step >= wanted.cells) wanted.step = 0;
    wanted.words = wanted.step ? 2 * wanted.terms : wf_record_words(wanted.terms);
    wanted.counts = wanted.words > 2 * wanted.terms && lowered->registers &&
                    lowered->recipe.schedule.isa > WF_ISA_PORTABLE && count &&
                    count->args[0] == first->args[1] && count->mask == first->mask &&
                    sum_of(j, count)->output == wanted.output;
    for (wf_inst *term = first; term != last; term = term->next)
        if (is_binned(term)) term->arg_count = 0;

    const wf_inst *value = args[0];
    while (value->op == WF_OP_CONVERT) value = value->args[0];
    tile_notes *notes = find_tile(j, &wanted, source_of(value, SOURCE_DEPTH));
    notes->repeats |= (value->op == WF_OP_COLUMN ? 0 : j->depths[value->id]) < depth;
    notes->scatters |= first->args[1]->varying;
    last->op = WF_OP_DEPOSIT_ALL;
    last->args = args;
    last->arg_count = wanted.terms + 1;
    last->index = notes->number;
    WF_PUSH(&lowered->module.arena, j->fills, j->fill_count, last);
    return &notes->tile;
}

// A fill's count comes before its terms, and waits to see whether their tile takes it over.
static void join_block(joiner *j, wf_block *block, int depth) {
    wf_inst *count = NULL;
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        j->depths[inst->id] = depth;
        if (is_binned(inst) && !takes_window(j->lowered, inst) &&
            join(j, inst, count, depth)->counts)
            count = NULL;
        join_block(j, &inst->body, depth + (inst->op == WF_OP_LOOP));
        join_block(j, &inst->otherwise, depth);
        next = inst->next;
        if (count && !wf_yields_value(inst)) {
            wf_block_append(block, count);
            count = NULL;
        }
        if (inst->op == WF_OP_COUNT && inst->arg_count) {
            count = inst;
        } else if (inst->op != WF_OP_DEPOSIT || inst->arg_count) {
            wf_block_append(block, inst);
        }
    }
    if (count) wf_block_append(block, count);
}

static int by_output(const void *first, const void *second) {
    const tile_notes *a = first, *b = second;
    return a->tile.output != b->tile.output ? a->tile.output - b->tile.output
                                            : a->number - b->number;
}

static bool share_values(const tile_notes *a, const tile_notes *b) {
    return a->source && a->source == b->source && a->tile.terms == b->tile.terms;
}

static void give_bases(joiner *j) {
    wf_lowered *lowered = j->lowered;
    for (tile_notes *notes = j->tiles; notes < j->tiles + j->count; notes++) {
        tile_notes *leader = j->tiles;
        while (leader < notes && !share_values(leader, notes)) leader++;
        notes->tile.base = leader < notes ? leader->tile.base : lowered->layout.base_count;
        if (leader == notes) lowered->layout.base_count += notes->tile.terms;
        leader->repeats |= leader < notes;
    }
    int *memos = WF_NOTES(&lowered->module, int, lowered->layout.base_count);
    for (tile_notes *notes = j->tiles; notes < j->tiles + j->count; notes++) {
        int *memo = &memos[notes->tile.base];
        bool has_room = lowered->memo_count * lowered->registers < MOST_MEMO_REGISTERS;
        if (!*memo && notes->repeats && has_room) *memo = ++lowered->memo_count;
        notes->tile.memo = *memo - 1;
    }
}

// A plane has room for idle lanes behind it. An odd number of lines keeps the planes of one cell
// out of each other's cache sets.
static size_t pitch_of(const wf_tile *tile) {
    size_t words = (size_t)tile->step * (size_t)wf_tile_rows(tile);
    return ((words / LINE_WORDS + 2) | 1) * LINE_WORDS;
}

// While all tiles together stay near the core, neighbouring lanes have their own copy of each cell,
// so that they need not wait for each other where most fills go to one. Where all lanes go to one
// cell, it has a register's worth of copies.
static void give_places(joiner *j) {
    wf_lowered *lowered = j->lowered;
    size_t words = 0;
    for (tile_notes *notes = j->tiles; notes < j->tiles + j->count; notes++)
        words += (size_t)notes->tile.cells * (size_t)notes->tile.words;
    int replicas = lowered->registers ? MOST_REPLICAS : 1;
    while (replicas > 1 && words * (size_t)replicas > NEAR_WORDS) replicas /= 2;
    lowered->tile_replicas = replicas;
    int in_register = lowered->registers ? wf_isa_lanes(lowered->recipe.schedule.isa) / 2 : 1;

    wf_tile *tiles = WF_NOTES(&lowered->module, wf_tile, j->count);
    int *numbers = WF_NOTES(&lowered->module, int, j->count);
    for (int i = 0; i < j->count; i++) {
        wf_tile *tile = memcpy(&tiles[i], &j->tiles[i].tile, sizeof *tile);
        bool whole =
            !j->tiles[i].scatters && tile->terms == 1 && tile->cells <= MOST_CELLS_FOR_REGISTERS;
        tile->replicas = tile->step ? 1 : whole ? in_register : replicas;
        tile->at = lowered->layout.tile_words;
        if (tile->step) tile->pitch = pitch_of(tile);
        size_t size = (tile->step ? tile->pitch : (size_t)tile->cells) *
                      (size_t)(tile->words * tile->replicas);
        lowered->layout.tile_words += size + -size % TILE_ALIGNMENT;
        numbers[j->tiles[i].number] = i;
    }
    for (int i = 0; i < j->fill_count; i++) j->fills[i]->index = numbers[j->fills[i]->index];
    lowered->layout.tiles = tiles;
    lowered->layout.tile_count = j->count;
}

void wf_join_records(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    joiner j = {lowered, .latest = WF_NOTES(module, int, module->output_count),
                .depths = WF_NOTES(module, int, module->inst_count)};
    WF_EACH_FUNCTION (function, module) join_block(&j, &function->body, 0);
    if (!j.count) return;
    qsort(j.tiles, (size_t)j.count, sizeof *j.tiles, by_output);
    give_bases(&j);
    give_places(&j);
    lowered->tile_fills = j.fill_count;
}
