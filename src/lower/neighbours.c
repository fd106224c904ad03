// neighbours.c: finds reads of a table or an input that lie a fixed way apart, and serves them from
// one address.
//
// The first of such a group is its leader. Afterwards the others have its index, and their distance
// in .bits; .index names the copy. Under layout=cells a group may span rows, as the corners of a
// map's cell do, and reads a copy of the table in which they lie side by side. Under layout=tiles a
// grid is read from a copy in squares of nodes, and a group is the values of one node.
#include <string.h>

#include "lower/data.h"
#include "lower/passes.h"

enum { LOOK_BACK = 32, FARTHEST = 1 << 12 }; // groups that a read may join, and values in a row

typedef struct group {
    wf_inst *leader, *index; // `index` is set once the leader is rebuilt
    wf_polynomial address;
    struct member **members;
    int count;
    bool spans_rows;
    bool in_pairs;       // the device can load two values at its index
    struct group *older; // among those whose leaders are in scope
    int copy;            // the number of the table's copy that it reads, or 0
} group;

typedef struct member {
    group *group;
    const wf_block *block;
    wf_polynomial distance; // from the leader
    int32_t place;          // the same in the end, in values
    wf_inst *twin;          // its value, if it came with the one before it
} member;

typedef struct grouper {
    wf_lowered *lowered;
    member **members; // by instruction
    int layout;
} grouper;

static const wf_table_decl *table_of(const grouper *g, const wf_inst *load) {
    const wf_var *var = load->var;
    return var->storage == WF_STORAGE_TABLE ? &g->lowered->module.tables[var->index] : NULL;
}

static bool is_tiled(const grouper *g, const wf_inst *load) {
    return g->layout == WF_LAYOUT_TILES && table_of(g, load) && table_of(g, load)->grid_rank >= 2;
}

// Finds the row and the place in it, if the index has the form in which the front end joins them.
static bool split_index(const grouper *g, const wf_inst *load, wf_inst **row, int32_t *place) {
    int64_t width = wf_shape_width(&table_of(g, load)->shape);
    wf_inst *index = *row = load->args[0];
    *place = 0;
    if (width == 1) return true;
    if (index->op == WF_OP_ADD && index->args[1]->op == WF_OP_CONST &&
        index->args[1]->bits < (wf_scalar)width) {
        *place = (int32_t)index->args[1]->bits;
        index = index->args[0];
    }
    if (index->op != WF_OP_MUL || !wf_is_const(index->args[1], (wf_scalar)width)) return false;
    *row = index->args[0];
    return true;
}

// Idle lanes of a gang read at index 0, so no distance is negative.
static bool may_join(grouper *g, group *to, const wf_polynomial *distance) {
    wf_inst *row;
    int32_t steps, place;
    bool splits = table_of(g, to->leader) && split_index(g, to->leader, &row, &place);
    bool constant = wf_polynomial_is_constant(distance, &steps);
    if (is_tiled(g, to->leader))
        return splits && constant && steps >= 0 &&
               steps < wf_shape_width(&table_of(g, to->leader)->shape) - place;
    if (constant) return steps >= 0 && steps < FARTHEST;
    if (!splits || g->layout != WF_LAYOUT_CELLS || to->count >= WF_MOST_IN_CELL) return false;
    return to->spans_rows = true;
}

static group *join(grouper *g, group *newest, const wf_block *block, wf_inst *load) {
    wf_polynomial address = wf_polynomial_of(load->args[0]);
    member *m = g->members[load->id] = WF_NOTES(&g->lowered->module, member, 1);
    m->block = block;
    int tries = LOOK_BACK;
    for (group *other = newest; other && tries-- && !m->group; other = other->older)
        if (other->leader->var == load->var &&
            wf_polynomial_distance(&address, &other->address, &m->distance) &&
            may_join(g, other, &m->distance))
            m->group = other;
    if (!m->group) {
        m->distance = (wf_polynomial){0};
        m->group = WF_NOTES(&g->lowered->module, group, 1);
        *m->group = (group){load, .address = address, .older = newest};
        newest = m->group;
    }
    WF_PUSH(&g->lowered->module.arena, m->group->members, m->group->count, m);
    return newest;
}

static void find_groups(grouper *g, const wf_block *block, group *newest) {
    WF_EACH (inst, block) {
        find_groups(g, &inst->body, newest);
        find_groups(g, &inst->otherwise, newest);
        if (inst->op != WF_OP_LOAD || !inst->var->array) continue;
        if (!table_of(g, inst) && inst->var->storage != WF_STORAGE_INPUT) continue;
        newest = join(g, newest, block, inst);
        if (table_of(g, inst)) g->lowered->traits |= WF_TRAIT_TABLES;
        if (table_of(g, inst) && table_of(g, inst)->grid_rank >= 2)
            g->lowered->traits |= WF_TRAIT_GRIDS;
    }
}

// Returns the number of the table's copy, which is shared with any that is just the same.
static int note_copy(wf_lowered *lowered, wf_table_copy copy) {
    int at = 0;
    for (; at < lowered->copy_count; at++) {
        const wf_table_copy *other = &lowered->copies[at];
        if (other->table == copy.table && other->place == copy.place &&
            other->count == copy.count &&
            (!copy.count || !memcmp(other->distances, copy.distances,
                                    (size_t)copy.count * sizeof *copy.distances)))
            break;
    }
    if (at == lowered->copy_count)
        WF_PUSH(&lowered->module.arena, lowered->copies, lowered->copy_count, copy);
    return lowered->module.table_count + at;
}

static wf_inst *build_length(wf_builder *b, int table) {
    wf_inst *length = wf_build(b, WF_OP_LENGTH, WF_I32, 0, NULL);
    length->var = wf_new_var(b->module, "table", WF_STORAGE_TABLE, WF_I32);
    length->var->index = table;
    return length;
}

// The place of a node in the tiles: see wf_table_copy. Doubles divide numbers this small exactly.
static wf_inst *build_tiled(wf_builder *b, int table, wf_inst *node) {
    int last = table + b->module->tables[table].grid_rank;
    wf_inst *across =
        wf_build_binary(b, WF_OP_SUB, build_length(b, last), build_length(b, last + 1));
    wf_inst *inverse =
        wf_build_binary(b, WF_OP_DIV, wf_build_double(b, 1), wf_build_convert(b, WF_F64, across));
    wf_inst *middle =
        wf_build_binary(b, WF_OP_ADD, wf_build_convert(b, WF_F64, node), wf_build_double(b, 0.5));
    wf_inst *line = wf_build_convert(b, WF_I32, wf_build_binary(b, WF_OP_MUL, middle, inverse));
    wf_inst *in_band = wf_build_with(b, WF_OP_AND, line, WF_TILE_LINES - 1);
    wf_inst *column =
        wf_build_binary(b, WF_OP_SUB, node, wf_build_binary(b, WF_OP_MUL, line, across));
    wf_inst *band =
        wf_build_binary(b, WF_OP_MUL, wf_build_binary(b, WF_OP_SUB, line, in_band), across);
    wf_inst *before =
        wf_build_binary(b, WF_OP_ADD, band, wf_build_with(b, WF_OP_MUL, column, WF_TILE_LINES));
    return wf_build_binary(b, WF_OP_ADD, before, in_band);
}

// Builds the index that the group shares, and returns whether it is sure to be even.
static bool lead(grouper *g, wf_builder *b, group *group) {
    wf_inst *load = group->leader, *row = NULL;
    for (int i = 0; i < group->count; i++)
        wf_polynomial_is_constant(&group->members[i]->distance, &group->members[i]->place);
    group->index = load->args[0];
    if (!table_of(g, load)) return false;

    wf_table_copy copy = {.table = load->var->index};
    wf_scalar width = (wf_scalar)wf_shape_width(&table_of(g, load)->shape);
    bool splits = split_index(g, load, &row, &copy.place),
         even = width % 2 == 0 && copy.place % 2 == 0;
    if (is_tiled(g, load)) {
        wf_inst *node = wf_build_with(b, WF_OP_DIV, group->index, width);
        wf_inst *shift = wf_build_binary(b, WF_OP_SUB, build_tiled(b, copy.table, node), node);
        group->index =
            wf_build_binary(b, WF_OP_ADD, group->index, wf_build_with(b, WF_OP_MUL, shift, width));
        group->copy = note_copy(g->lowered, (wf_table_copy){.table = copy.table});
    } else if (group->spans_rows) {
        for (int i = 0; i < group->count; i++) {
            group->members[i]->place = i;
            WF_PUSH(&b->module->arena, copy.distances, copy.count, group->members[i]->distance);
        }
        // Only a subscript that wraps round could have misled split_index.
        wf_build_check(b,
                       wf_build_binary(b, WF_OP_LT, wf_build_convert(b, WF_U32, row),
                                       wf_build_convert(b, WF_U32, build_length(b, copy.table))));
        group->index = wf_build_with(b, WF_OP_MUL, row, (wf_scalar)wf_cell_width(&copy));
        group->copy = note_copy(g->lowered, copy);
        return true;
    }
    return splits && even;
}

// A later member of the same block that reads the next value.
static member *twin_of(const member *m) {
    bool later = false;
    for (int i = 0; i < m->group->count; i++) {
        member *other = m->group->members[i];
        if (later && other->block == m->block && other->place == m->place + 1) return other;
        later |= other == m;
    }
    return NULL;
}

static wf_inst *serve(void *context, wf_builder *b, wf_inst *inst) {
    grouper *g = context;
    member *m = g->members[inst->id];
    if (!m || m->twin) return m ? m->twin : inst;
    group *group = m->group;
    if (inst == group->leader) group->in_pairs = lead(g, b, group) || !wf_for_gpu(g->lowered);

    wf_inst *load = wf_build_load(b, inst->var, group->index);
    load->bits = (wf_scalar)m->place;
    load->index = group->copy;
    bool pairs = group->in_pairs && table_of(g, inst) && inst->type == WF_F64 && m->place % 2 == 0;
    member *twin = pairs ? twin_of(m) : NULL;
    if (twin) {
        load->op = WF_OP_TWINS;
        twin->twin = wf_build_unary(b, WF_OP_TWIN, load);
    }
    return load;
}

void wf_group_neighbours(wf_lowered *lowered) {
    grouper g = {lowered, WF_NOTES(&lowered->module, member *, lowered->module.inst_count),
                 lowered->recipe.schedule.layout};
    WF_EACH_FUNCTION (function, &lowered->module) find_groups(&g, &function->body, NULL);
    wf_rewrite(&lowered->module, serve, &g);
}
