// forest.c: lays decision trees out for SIMD lanes and for warps, and builds their walk.
//
// All the trees of an output are one graph, in which a leaf leads on to the next tree's root. So a
// single loop with no branch in it walks them all, and a lane never waits at the end of a tree for
// one that went deeper. A node is one word, and its two children lie side by side.
//
// Where lanes are spread over one event, each takes a tree instead. The leaves are added in order.
#include <math.h>

#include "front/import/code.h"
#include "front/import/model.h"
#include "ir/hints.h"

enum { DEEPEST = 2000, USUAL_DEPTH = 6 };

// The low half of a word, from its lowest bit: these, the feature, and the first child's place.
enum { IS_LEAF = 1, MISSING_IS_HIGH = 2, FEATURE_SHIFT = 2 };

// Returns the height of a node. `heights` has 0 for one that is still to come, and -1 on the way.
static int check_node(const wf_model *model, const wf_layer *layer, int16_t *heights, int32_t id,
                      int depth) {
    if (id < 0 || id >= layer->forest->node_count || heights[id] < 0)
        wf_refuse(model->file, "a tree leads to a node that it lacks, or round in a circle");
    const wf_tree_node *node = &layer->forest->nodes[id];
    if (depth + heights[id] > DEEPEST)
        wf_refuse(model->file, "a tree is more than %d deep", DEEPEST);
    if (heights[id] || node->feature == -1) return heights[id];
    if (node->feature < 0 || node->feature >= layer->x->width)
        wf_refuse(model->file, "a tree reads feature %d of %d", node->feature, layer->x->width);
    heights[id] = -1;
    int low = check_node(model, layer, heights, node->low, depth + 1);
    int high = check_node(model, layer, heights, node->high, depth + 1);
    return heights[id] = (int16_t)(1 + (low > high ? low : high));
}

void wf_check_forest(const wf_model *model, const wf_layer *layer) {
    const wf_forest *forest = layer->forest;
    int16_t *heights = WF_NEW(model->file->arena, int16_t, (size_t)forest->node_count);
    for (int32_t i = 0; i < forest->tree_count; i++) {
        if (forest->trees[i].output < 0 || forest->trees[i].output >= layer->width)
            wf_refuse(model->file, "a tree adds to output %d of %d", forest->trees[i].output,
                      layer->width);
        check_node(model, layer, heights, forest->trees[i].root, 0);
    }
}

typedef struct layout {
    wf_compiler *c;
    const wf_forest *forest;
    uint64_t *words;
    uint32_t *children; // by node: their place, if that is not below `tree`
    uint32_t count, tree, next;
    int child_shift;
    uint32_t *roots; // the last tree first
    int root_count;
    bool some_missing_low, some_missing_high;
} layout;

static uint32_t add_pair(layout *l) {
    if (l->count >> (32 - l->child_shift))
        wf_reject(l->c, l->c->b.where, "with this many features, trees have at most %u nodes",
                  l->count);
    for (int i = 0; i < 2; i++) WF_PUSH(&l->c->arena, l->words, l->count, 0);
    return l->count - 2;
}

static uint64_t lay_out(layout *l, int32_t id) {
    const wf_tree_node *node = &l->forest->nodes[id];
    uint64_t value = (uint64_t)wf_bits_of_float(node->value) << 32;
    if (node->feature < 0) return value | l->next << l->child_shift | IS_LEAF;
    if (l->children[id] < l->tree) {
        uint32_t place = l->children[id] = add_pair(l);
        uint64_t low = lay_out(l, node->low), high = lay_out(l, node->high);
        l->words[place] = low;
        l->words[place + 1] = high;
    }
    l->some_missing_high |= node->missing_is_high;
    l->some_missing_low |= !node->missing_is_high || isnan(node->value);
    return value | l->children[id] << l->child_shift | (uint32_t)node->feature << FEATURE_SHIFT |
           (node->missing_is_high ? MISSING_IS_HIGH : 0);
}

// A root is there twice, so that it does not matter which way a leaf goes. The first pair is the
// end.
static void lay_out_trees(layout *l, wf_scalar *starts) {
    add_pair(l);
    for (int32_t i = l->forest->tree_count; i--;) {
        const struct wf_tree *tree = &l->forest->trees[i];
        const wf_tree_node *root = &l->forest->nodes[tree->root];
        if (root->feature < 0 && root->value == 0) continue;
        l->next = (uint32_t)starts[tree->output];
        starts[tree->output] = l->tree = add_pair(l);
        WF_PUSH(&l->c->arena, l->roots, l->root_count, l->tree);
        uint64_t word = lay_out(l, tree->root);
        l->words[l->tree] = l->words[l->tree + 1] = word;
    }
}

static wf_inst *has_bit(wf_compiler *c, wf_inst *bits, int bit) {
    return wf_with(c, WF_OP_NE, wf_with(c, WF_OP_AND, bits, bit), 0);
}

static wf_inst *goes_high(const layout *l, wf_inst *x, wf_inst *cut, wf_inst *bits) {
    wf_compiler *c = l->c;
    if (!l->some_missing_low)
        return wf_operate(c, WF_OP_NOT, wf_operate(c, WF_OP_LT, x, cut), NULL);
    wf_inst *is_high = wf_operate(c, WF_OP_LE, cut, x);
    if (!l->some_missing_high) return is_high;
    wf_inst *is_missing = wf_operate(c, WF_OP_NE, x, x);
    return wf_operate(c, WF_OP_OR, is_high,
                      wf_operate(c, WF_OP_AND, is_missing, has_bit(c, bits, MISSING_IS_HIGH)));
}

typedef struct visit {
    wf_inst *value, *is_leaf, *next;
} visit;

static visit build_visit(const layout *l, wf_var *nodes, wf_var *features, wf_inst *place) {
    wf_compiler *c = l->c;
    wf_inst *word = wf_build_load(&c->b, nodes, place), *bits = wf_cast_number(c, word, WF_U32);
    wf_inst *value =
        wf_build_bitcast(&c->b, wf_cast_number(c, wf_with(c, WF_OP_SHR, word, 32), WF_U32));
    wf_inst *feature = wf_with(c, WF_OP_SHR, wf_with(c, WF_OP_AND, bits, (1 << l->child_shift) - 1),
                               FEATURE_SHIFT);
    wf_inst *x = wf_build_load(&c->b, features, wf_cast_number(c, feature, WF_I32));
    wf_inst *low = wf_cast_number(c, wf_with(c, WF_OP_SHR, bits, l->child_shift), WF_I32);
    wf_inst *high = wf_with(c, WF_OP_ADD, low, 1);
    wf_inst *next = wf_select(c, goes_high(l, x, value, bits), high, low);
    return (visit){value, has_bit(c, bits, IS_LEAF), next};
}

static void build_walk(const layout *l, wf_var *nodes, wf_var *features, wf_var *at, wf_var *sum) {
    wf_compiler *c = l->c;
    wf_inst *loop = wf_build(&c->b, WF_OP_LOOP, WF_BOOL, 0, NULL);
    loop->index = USUAL_DEPTH * l->root_count;
    wf_block *outer = wf_divert(c, &loop->body);
    wf_inst *place = wf_get(c, at);
    wf_build_exit_unless(&c->b, wf_operate(c, WF_OP_LT, wf_int(c, 1), place), loop);
    visit node = build_visit(l, nodes, features, place);
    wf_inst *before = wf_get(c, sum);
    wf_set(c, at, node.next);
    wf_set(c, sum,
           wf_select(c, node.is_leaf, wf_operate(c, WF_OP_ADD, before, node.value), before));
    wf_divert(c, outer);
}

// For a forest with one output.
static void build_walk_by_trees(const layout *l, wf_var *nodes, wf_var *features, wf_var *sum) {
    wf_compiler *c = l->c;
    wf_scalar *places;
    wf_var *roots = wf_constants(c, "trees", WF_I32, l->root_count, &places);
    for (int i = 0; i < l->root_count; i++) places[i] = l->roots[l->root_count - 1 - i];
    wf_counted_loop each = wf_open_count(c, wf_int(c, l->root_count));
    wf_var *at = wf_local(c, "node", wf_look_up(c, roots, each.position));
    wf_var *leaf = wf_build_local(&c->b, "leaf", WF_F32);
    wf_inst *loop = wf_build(&c->b, WF_OP_LOOP, WF_BOOL, 0, NULL);
    wf_block *outer = wf_divert(c, &loop->body);
    visit node = build_visit(l, nodes, features, wf_get(c, at));
    wf_set(c, leaf, node.value);
    wf_set(c, at, node.next);
    wf_build_exit_unless(&c->b, wf_operate(c, WF_OP_NOT, node.is_leaf, NULL), loop);
    wf_divert(c, outer);
    wf_set(c, sum, wf_operate(c, WF_OP_ADD, wf_get(c, sum), wf_get(c, leaf)));
    wf_close_count(c, each);
}

static void build_either_walk(const layout *l, wf_var *nodes, wf_var *features, wf_var *at,
                              wf_var *sum) {
    wf_compiler *c = l->c;
    wf_inst *either = wf_build_if(&c->b, wf_build_const(&c->b, WF_BOOL, true));
    either->index = WF_IF_EITHER;
    wf_block *outer = wf_divert(c, &either->body);
    build_walk(l, nodes, features, at, sum);
    wf_divert(c, &either->otherwise);
    build_walk_by_trees(l, nodes, features, sum);
    wf_divert(c, outer);
}

void wf_build_forest(wf_compiler *c, const wf_layer *layer, wf_var *features, wf_var *out) {
    layout l = {c, layer->forest, .child_shift = FEATURE_SHIFT,
                .children = WF_NEW(&c->arena, uint32_t, (size_t)layer->forest->node_count)};
    while (1 << (l.child_shift - FEATURE_SHIFT) < layer->x->width) l.child_shift++;
    wf_scalar *first_places, *first_sums, *words;
    wf_var *starts = wf_constants(c, "roots", WF_I32, layer->width, &first_places);
    wf_var *bases = wf_constants(c, "bases", WF_F32, layer->width, &first_sums);
    for (int32_t i = 0; i < layer->width; i++) first_sums[i] = wf_bits_of_float(layer->values[i]);
    lay_out_trees(&l, first_places);
    wf_var *nodes = wf_constants(c, "nodes", WF_U64, l.count, &words);
    memcpy(words, l.words, l.count * sizeof *words);

    wf_counted_loop each = wf_open_count(c, wf_int(c, layer->width));
    wf_var *at = wf_local(c, "node", wf_look_up(c, starts, each.position));
    wf_var *sum = wf_local(c, "sum", wf_look_up(c, bases, each.position));
    (layer->width == 1 && l.root_count ? build_either_walk : build_walk)(&l, nodes, features, at,
                                                                         sum);
    wf_build_store(&c->b, out, wf_get(c, sum), each.position);
    wf_close_count(c, each);
}
