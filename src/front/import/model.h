// model.h: a trained model, as a list of simple layers over one event's vectors of floats.
#ifndef WF_FRONT_IMPORT_MODEL_H
#define WF_FRONT_IMPORT_MODEL_H

#include "front/c/imported.h"
#include "front/import/file.h"

enum { WF_MAX_WIDTH = 1 << 12, WF_MAX_LAYERS = 1 << 13, WF_MAX_TREE_NODES = 1 << 24 };

// An event goes to `high` if its feature is at least `value`.
typedef struct wf_tree_node {
    int32_t feature; // -1 for a leaf, which adds its value to the output
    int32_t low, high;
    float value;
    bool missing_is_high;
} wf_tree_node;

// Each output starts from its base, and adds its trees in their order. Nodes may share children.
typedef struct wf_forest {
    wf_tree_node *nodes;
    struct wf_tree {
        int32_t root, output;
    } * trees;
    int32_t node_count, tree_count;
} wf_forest;

typedef enum wf_layer_kind {
    WF_LAYER_INPUT,
    WF_LAYER_CONSTANT, // `values`
    WF_LAYER_MAP,    // `op` or `function` of x, and of y if there is one; one value stands for many
    WF_LAYER_REDUCE, // `op` between all of x
    WF_LAYER_JOIN,   // x, and then y
    WF_LAYER_DENSE,  // any `values` plus x times `weights`, which have a row for each of x
    WF_LAYER_FOREST  // `values` are the bases
} wf_layer_kind;

typedef struct wf_layer {
    wf_layer_kind kind;
    int32_t width;
    const struct wf_layer *x, *y;
    wf_op op;             // LESSER and GREATER keep a NaN in x
    const char *function; // of stdlib/builtin/
    const float *values, *weights;
    const wf_forest *forest;
    int id;
} wf_layer;

typedef struct wf_model {
    wf_import_file *file;
    const char *format;
    const char **keys, *key; // the outputs that it has, and the one that it gives
    const wf_layer **layers; // each after its operands, and the inputs first
    const wf_layer *output;
    int key_count, layer_count, input_count;
} wf_model;

// model.c

// Without a key, it gives its first output.
const wf_model *wf_model_read(wf_import_file *, const char *key);
void wf_choose_output(wf_model *, const char *key); // among its keys

const wf_layer *wf_add_layer(wf_model *, wf_layer);
const wf_layer *wf_layer_number(wf_model *, float);
const wf_layer *wf_layer_map(wf_model *, wf_op, const wf_layer *x, const wf_layer *y_or_null);
const wf_layer *wf_layer_with(wf_model *, wf_op, const wf_layer *x, float y);
const wf_layer *wf_layer_call(wf_model *, const char *function, const wf_layer *x);
const wf_layer *wf_layer_reduce(wf_model *, wf_op, const wf_layer *x);
const wf_layer *wf_layer_join(wf_model *, const wf_layer *x, const wf_layer *y);
const wf_layer *wf_layer_sigmoid(wf_model *, const wf_layer *x);
const wf_layer *wf_layer_softmax(wf_model *, const wf_layer *x, bool as_logarithm);

// xgboost.c and onnx.c

void wf_read_xgboost(wf_model *, const char *key);
void wf_read_onnx(wf_model *, const char *key);

// forest.c

// Refuses a forest that leads out of its nodes or features, or round in a circle.
void wf_check_forest(const wf_model *, const wf_layer *);
void wf_build_forest(wf_compiler *, const wf_layer *, wf_var *features, wf_var *out);

// model_list.c

const char *wf_model_declaration(const wf_model *, const char *name); // without its ";"

// model_code.c

void wf_import_model(wf_compiler *, wf_imported *, const wf_model *);

#endif
