// onnx_ml.c: the operators that scikit-learn, LightGBM and their like are exported to.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "front/import/onnx.h"

typedef const wf_onnx_step step;
typedef const wf_layer layer;

// Applies an attribute's list of numbers, if it has one.
static layer *with_list(step *s, wf_op op, layer *x, const char *name) {
    const wf_onnx_attribute *list = wf_onnx_find(s, name);
    if (!list->n_reals) return x;
    wf_layer constant = {WF_LAYER_CONSTANT, (int32_t)list->n_reals, .values = list->reals};
    return wf_layer_map(s->model, op, x, wf_add_layer(s->model, constant));
}

static layer *transformed(step *s, layer *x) {
    if (wf_onnx_says(s, "post_transform", "LOGISTIC")) return wf_layer_sigmoid(s->model, x);
    if (wf_onnx_says(s, "post_transform", "SOFTMAX")) return wf_layer_softmax(s->model, x, false);
    if (!wf_onnx_says(s, "post_transform", "NONE") && !wf_onnx_says(s, "post_transform", ""))
        wf_onnx_refuse(s, "is supported only with the post_transform NONE, LOGISTIC or SOFTMAX");
    return x;
}

static layer *read_scaler(step *s) {
    return with_list(s, WF_OP_MUL, with_list(s, WF_OP_SUB, wf_onnx_operand(s, 0), "offset"),
                     "scale");
}

static layer *read_normalizer(step *s) {
    wf_model *model = s->model;
    layer *x = wf_onnx_operand(s, 0);
    bool squares = wf_onnx_says(s, "norm", "L2");
    if (!squares && !wf_onnx_says(s, "norm", "L1"))
        wf_onnx_refuse(s, "is supported only with the norm L1 or L2");
    layer *norm = wf_layer_reduce(model, WF_OP_ADD,
                                  squares ? wf_layer_map(model, WF_OP_MUL, x, x)
                                          : wf_layer_map(model, WF_OP_ABS, x, NULL));
    if (squares) norm = wf_layer_map(model, WF_OP_SQRT, norm, NULL);
    return wf_layer_map(model, WF_OP_DIV, x, wf_layer_with(model, WF_OP_GREATER, norm, 0x1p-149F));
}

static layer *read_linear(step *s) {
    const wf_onnx_attribute *weights = wf_onnx_find(s, "coefficients");
    layer *x =
        wf_onnx_dense(s, wf_onnx_operand(s, 0), weights->reals, (int64_t)weights->n_reals, true);
    if (x->width == 1 && s->node->n_outputs > 1)
        wf_onnx_refuse(s, "is supported only with a row for each class");
    return transformed(s, with_list(s, WF_OP_ADD, x, "intercepts"));
}

static layer *read_zip_map(step *s) { return wf_onnx_operand(s, 0); }

// ---- Tree ensembles

typedef struct node_id {
    int64_t tree, node;
    int32_t place;
} node_id;

typedef struct ensemble {
    step *s;
    size_t count; // of nodes, as the file lists them
    const int64_t *trees;
    node_id *sorted;
    wf_forest *forest;
} ensemble;

static const int64_t *integers_of(step *s, const char *name, size_t count) {
    const wf_onnx_attribute *list = wf_onnx_find(s, name);
    if (list->n_integers != count) wf_onnx_refuse(s, "has lists of different lengths");
    return list->integers;
}

static const float *reals_of(step *s, const char *name, size_t count) {
    const wf_onnx_attribute *list = wf_onnx_find(s, name);
    if (list->n_reals != count)
        wf_onnx_refuse(s, "has lists of different lengths, or of doubles, which are not supported");
    return list->reals;
}

static int by_id(const void *a, const void *b) {
    const node_id *x = a, *y = b;
    return x->tree != y->tree ? (x->tree > y->tree) - (x->tree < y->tree)
                              : (x->node > y->node) - (x->node < y->node);
}

static int32_t place_of(const ensemble *e, int64_t tree, int64_t node) {
    const node_id *found =
        bsearch(&(node_id){tree, node, 0}, e->sorted, e->count, sizeof *found, by_id);
    if (!found) wf_onnx_refuse(e->s, "names a node that it lacks");
    return found->place;
}

static int32_t add_node(const ensemble *e, wf_tree_node node) {
    if (e->forest->node_count == WF_MAX_TREE_NODES)
        wf_refuse(e->s->model->file, "its trees have more than %d nodes, counted for each output",
                  WF_MAX_TREE_NODES);
    WF_PUSH(e->s->model->file->arena, e->forest->nodes, e->forest->node_count, node);
    return e->forest->node_count - 1;
}

// Every test becomes one for "at least", and one for equality becomes two.
static wf_tree_node make_split(const ensemble *e, const char *mode, wf_tree_node test) {
    int32_t feature = test.feature, yes = test.high, no = test.low;
    bool missing_is_yes = test.missing_is_high;
    float above = test.value == INFINITY ? NAN : nextafterf(test.value, INFINITY);
    if (!strcmp(mode, "BRANCH_GTE")) return test;
    if (!strcmp(mode, "BRANCH_GT")) return (wf_tree_node){feature, no, yes, above, missing_is_yes};
    if (!strcmp(mode, "BRANCH_LT"))
        return (wf_tree_node){feature, yes, no, test.value, !missing_is_yes};
    if (!strcmp(mode, "BRANCH_LEQ"))
        return (wf_tree_node){feature, yes, no, above, !missing_is_yes};
    bool differs = !strcmp(mode, "BRANCH_NEQ");
    if (!differs && strcmp(mode, "BRANCH_EQ") != 0)
        wf_onnx_refuse(e->s, "has a mode of node that is not supported");
    int32_t equal = differs ? no : yes, other = differs ? yes : no;
    int32_t second = add_node(e, (wf_tree_node){feature, equal, other, above, false});
    return (wf_tree_node){feature, other, second, test.value, missing_is_yes && !differs};
}

// Appends all the nodes, with leaves of zero, and returns the place of the first.
static int32_t add_nodes(const ensemble *e) {
    step *s = e->s;
    const int64_t *features = integers_of(s, "nodes_featureids", e->count);
    const int64_t *yes = integers_of(s, "nodes_truenodeids", e->count),
                  *no = integers_of(s, "nodes_falsenodeids", e->count);
    const float *cuts = reals_of(s, "nodes_values", e->count);
    const wf_onnx_attribute *modes = wf_onnx_find(s, "nodes_modes"),
                            *missing = wf_onnx_find(s, "nodes_missing_value_tracks_true");
    if (modes->n_texts != e->count) wf_onnx_refuse(s, "has lists of different lengths");
    int32_t first = e->forest->node_count;
    for (size_t i = 0; i < e->count; i++) add_node(e, (wf_tree_node){.feature = -1});
    for (size_t i = 0; i < e->count; i++) {
        if (!strcmp(modes->texts[i], "LEAF")) continue;
        wf_tree_node test = {
            (uint64_t)features[i] < WF_MAX_WIDTH ? (int32_t)features[i] : WF_MAX_WIDTH,
            first + place_of(e, e->trees[i], no[i]), first + place_of(e, e->trees[i], yes[i]),
            cuts[i], i < missing->n_integers && missing->integers[i]};
        wf_tree_node split = make_split(e, modes->texts[i], test);
        e->forest->nodes[(size_t)first + i] = split;
    }
    return first;
}

// What the leaves add, as a regressor or a classifier lists it.
typedef struct votes {
    const int64_t *trees, *nodes, *outputs;
    const float *weights;
    size_t count;
} votes;

// A leaf may add to several outputs, so each has a copy of the trees. A tree's first node is its
// root.
static void add_output(const ensemble *e, const votes *v, int32_t output) {
    wf_forest *forest = e->forest;
    int32_t first = add_nodes(e);
    for (size_t i = 0; i < v->count; i++) {
        if (v->outputs[i] != output) continue;
        wf_tree_node *leaf = &forest->nodes[first + place_of(e, v->trees[i], v->nodes[i])];
        if (leaf->feature < 0) leaf->value += v->weights[i];
    }
    for (size_t root = 0, end; root < e->count; root = end) {
        bool adds = false;
        for (end = root; end < e->count && e->trees[end] == e->trees[root]; end++) {
            const wf_tree_node *node = &forest->nodes[(size_t)first + end];
            adds |= node->feature < 0 && node->value != 0;
        }
        if (adds)
            WF_PUSH(e->s->model->file->arena, forest->trees, forest->tree_count,
                    ((struct wf_tree){first + (int32_t)root, output}));
    }
}

static layer *read_trees(step *s, const votes *v, int64_t width) {
    wf_arena *arena = s->model->file->arena;
    const wf_onnx_attribute *trees = wf_onnx_find(s, "nodes_treeids");
    ensemble e = {s, trees->n_integers, trees->integers,
                  WF_NEW(arena, node_id, trees->n_integers + 1), WF_NEW(arena, wf_forest, 1)};
    const int64_t *ids = integers_of(s, "nodes_nodeids", e.count);
    if (width < 1 || width > WF_MAX_WIDTH || !e.count)
        wf_onnx_refuse(s, "has no trees, or no fit number of outputs");
    if (wf_onnx_find(s, "base_values_as_tensor")->name)
        wf_onnx_refuse(s, "has doubles, which are not supported");
    size_t tree_count = 0;
    for (size_t i = 0; i < e.count; i++) {
        e.sorted[i] = (node_id){e.trees[i], ids[i], (int32_t)i};
        tree_count += !i || e.trees[i] != e.trees[i - 1];
    }
    qsort(e.sorted, e.count, sizeof *e.sorted, by_id);
    for (size_t i = 0; i < v->count; i++)
        if (v->outputs[i] < 0 || v->outputs[i] >= width)
            wf_onnx_refuse(s, "adds to an output that it lacks");
    for (int32_t output = 0; output < width; output++) add_output(&e, v, output);
    wf_layer sums = {WF_LAYER_FOREST, (int32_t)width, wf_onnx_operand(s, 0),
                     .values = WF_NEW(arena, float, (size_t)width), .forest = e.forest};
    layer *x = wf_add_layer(s->model, sums);
    if (wf_onnx_says(s, "aggregate_function", "AVERAGE"))
        x = wf_layer_with(s->model, WF_OP_DIV, x, (float)tree_count);
    else if (!wf_onnx_says(s, "aggregate_function", "SUM") &&
             !wf_onnx_says(s, "aggregate_function", ""))
        wf_onnx_refuse(s, "is supported only with the aggregate_function SUM or AVERAGE");
    if (wf_onnx_find(s, "base_values")->n_reals) reals_of(s, "base_values", (size_t)width);
    return with_list(s, WF_OP_ADD, x, "base_values");
}

static layer *read_tree_regressor(step *s) {
    size_t count = wf_onnx_find(s, "target_ids")->n_integers;
    votes v = {integers_of(s, "target_treeids", count), integers_of(s, "target_nodeids", count),
               integers_of(s, "target_ids", count), reals_of(s, "target_weights", count), count};
    return transformed(s, read_trees(s, &v, wf_onnx_integer(s, "n_targets", 1)));
}

// Of two classes, the trees may score the second alone. Their score is then a probability if no
// leaf is negative, and otherwise a margin.
static layer *read_tree_classifier(step *s) {
    wf_model *model = s->model;
    size_t count = wf_onnx_find(s, "class_ids")->n_integers;
    votes v = {integers_of(s, "class_treeids", count), integers_of(s, "class_nodeids", count),
               integers_of(s, "class_ids", count), reals_of(s, "class_weights", count), count};
    size_t classes = wf_onnx_find(s, "classlabels_int64s")->n_integers +
                     wf_onnx_find(s, "classlabels_strings")->n_texts;
    bool has_one_score = classes == 2, is_margin = wf_onnx_says(s, "post_transform", "LOGISTIC");
    for (size_t i = 0; i < count; i++) {
        has_one_score &= v.outputs[i] == v.outputs[0];
        is_margin |= v.weights[i] < 0;
    }
    if (!has_one_score) return transformed(s, read_trees(s, &v, (int64_t)classes));
    if (wf_onnx_says(s, "post_transform", "SOFTMAX"))
        wf_onnx_refuse(s, "is not supported with SOFTMAX of one score");
    layer *score = read_trees(s, &v, 1);
    layer *rest = wf_layer_map(model, WF_OP_SUB, wf_layer_number(model, is_margin ? 0 : 1), score);
    return transformed(s, wf_layer_join(model, rest, score));
}

// A classifier's first output is its label.
const wf_onnx_operator wf_onnx_ml_operators[] = {
    {"Scaler", .layer = read_scaler},
    {"Normalizer", .layer = read_normalizer},
    {"ZipMap", .layer = read_zip_map},
    {"LinearRegressor", .layer = read_linear},
    {"LinearClassifier", read_linear, .output = 1},
    {"TreeEnsembleRegressor", .layer = read_tree_regressor},
    {"TreeEnsembleClassifier", read_tree_classifier, .output = 1},
    {0}};
