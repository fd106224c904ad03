// onnx.c: reads an ONNX graph, as far as the chosen output depends on it.
//
// The first axis of a tensor is the batch, and Warpfold's lanes take its place.
#include "front/import/onnx.h"

#include <string.h>

enum { MOST_NAMES = 1 << 13 };

static const char *text_of(const char *text) { return text ? text : ""; }

void wf_onnx_refuse(const wf_onnx_step *step, const char *fault) {
    wf_refuse(step->model->file, "its operator %.100s %s", text_of(step->node->op), fault);
}

static float number_of(const wf_onnx_tensor *tensor, size_t i) {
    union {
        float f32;
        double f64;
        int32_t i32;
        int64_t i64;
    } x;
    size_t size = tensor->element == WF_ONNX_FLOAT || tensor->element == WF_ONNX_INT32 ? 4 : 8;
    bool is_raw = tensor->raw.len;
    if (is_raw) memcpy(&x, tensor->raw.data + i * size, size);
    switch (tensor->element) {
    case WF_ONNX_FLOAT: return is_raw ? x.f32 : tensor->floats[i];
    case WF_ONNX_INT32: return (float)(is_raw ? x.i32 : tensor->ints[i]);
    case WF_ONNX_INT64: return (float)(is_raw ? x.i64 : tensor->longs[i]);
    default: return (float)(is_raw ? x.f64 : tensor->doubles[i]);
    }
}

static size_t count_stored(const wf_import_file *file, const wf_onnx_tensor *tensor) {
    size_t raw = tensor->raw.len;
    switch (tensor->element) {
    case WF_ONNX_FLOAT: return raw ? raw / 4 : tensor->n_floats;
    case WF_ONNX_INT32: return raw ? raw / 4 : tensor->n_ints;
    case WF_ONNX_INT64: return raw ? raw / 8 : tensor->n_longs;
    case WF_ONNX_DOUBLE: return raw ? raw / 8 : tensor->n_doubles;
    default:
        wf_refuse(
            file,
            "the tensor '%.100s' has ONNX's type %d, and is not float, double, int32 or int64",
            text_of(tensor->name), tensor->element);
    }
}

wf_onnx_value wf_onnx_tensor_value(const wf_import_file *file, const wf_onnx_tensor *tensor) {
    if (tensor->is_external)
        wf_refuse(file, "weights in another file are not supported; onnx.save(onnx.load(FILE), "
                        "NEW) brings them in");
    size_t count = count_stored(file, tensor), rank = tensor->n_dimensions;
    double expected = 1;
    for (size_t i = 0; i < rank; i++)
        expected *= tensor->dimensions[i] < 0 ? -1e-9 : (double)tensor->dimensions[i];
    if (expected != (double)count)
        wf_refuse(file, "the tensor '%.100s' does not have the size of its shape",
                  text_of(tensor->name));
    float *numbers = WF_NEW(file->arena, float, count + 1);
    for (size_t i = 0; i < count; i++) numbers[i] = number_of(tensor, i);
    return (wf_onnx_value){NULL, (int)rank, numbers, (int64_t)count,
                           rank ? tensor->dimensions[rank - 1] : 1};
}

bool wf_onnx_has(const wf_onnx_step *step, size_t input) {
    return input < step->node->n_inputs && step->inputs[input];
}

const wf_onnx_value *wf_onnx_input(const wf_onnx_step *step, size_t input) {
    if (!wf_onnx_has(step, input)) wf_onnx_refuse(step, "lacks an input");
    return step->inputs[input];
}

const wf_onnx_value *wf_onnx_constant(const wf_onnx_step *step, size_t input) {
    const wf_onnx_value *value = wf_onnx_input(step, input);
    if (value->layer || !value->count)
        wf_onnx_refuse(step, "is supported only with constant weights and axes");
    return value;
}

const wf_layer *wf_onnx_operand(const wf_onnx_step *step, size_t input) {
    const wf_onnx_value *value = wf_onnx_input(step, input);
    if (value->layer && value->columns != value->layer->width)
        wf_onnx_refuse(step, "is supported only on a vector for each event");
    if (value->layer) return value->layer;
    if (value->count != value->columns)
        wf_onnx_refuse(step, "is supported only with a constant that is a vector");
    return wf_add_layer(step->model, (wf_layer){WF_LAYER_CONSTANT, (int32_t)value->count,
                                                .values = value->numbers});
}

const wf_onnx_attribute *wf_onnx_find(const wf_onnx_step *step, const char *name) {
    static const wf_onnx_attribute absent;
    for (size_t i = 0; i < step->node->n_attributes; i++)
        if (strcmp(text_of(step->node->attributes[i]->name), name) == 0)
            return step->node->attributes[i];
    return &absent;
}

float wf_onnx_real(const wf_onnx_step *step, const char *name, float otherwise) {
    const wf_onnx_attribute *found = wf_onnx_find(step, name);
    return found->name ? found->real : otherwise;
}

int64_t wf_onnx_integer(const wf_onnx_step *step, const char *name, int64_t otherwise) {
    const wf_onnx_attribute *found = wf_onnx_find(step, name);
    return found->name ? found->integer : otherwise;
}

bool wf_onnx_says(const wf_onnx_step *step, const char *name, const char *text) {
    return strcmp(text_of(wf_onnx_find(step, name)->text), text) == 0;
}

const float *wf_onnx_transposed(const wf_onnx_step *step, const float *matrix, int64_t rows,
                                int64_t columns) {
    float *turned = WF_NEW(step->model->file->arena, float, (size_t)(rows * columns));
    for (int64_t i = 0; i < rows * columns; i++) turned[i] = matrix[i % rows * columns + i / rows];
    return turned;
}

const wf_layer *wf_onnx_dense(const wf_onnx_step *step, const wf_layer *x, const float *weights,
                              int64_t count, bool transposed) {
    int64_t columns = count / x->width;
    if (count % x->width) wf_onnx_refuse(step, "has weights that do not suit its input");
    if (transposed) weights = wf_onnx_transposed(step, weights, count / x->width, x->width);
    return wf_add_layer(step->model,
                        (wf_layer){WF_LAYER_DENSE, (int32_t)columns, x, .weights = weights});
}

// ---- The graph

typedef struct named {
    const char *name;
    wf_onnx_value value;
} named;

typedef struct reader {
    wf_model *model;
    const wf_onnx_graph *graph;
    named **values;
    size_t value_count;
} reader;

static const wf_onnx_value *add_value(reader *r, const char *name, wf_onnx_value value) {
    wf_arena *arena = r->model->file->arena;
    named *kept = wf_arena_copy(arena, &(named){name, value}, sizeof *kept);
    WF_PUSH(arena, r->values, r->value_count, kept);
    return &kept->value;
}

static const wf_onnx_tensor *find_initializer(const reader *r, const char *name) {
    for (size_t i = 0; i < r->graph->n_initializers; i++)
        if (strcmp(text_of(r->graph->initializers[i]->name), name) == 0)
            return r->graph->initializers[i];
    return NULL;
}

static const wf_onnx_value *find_value(reader *r, const char *name) {
    for (size_t i = r->value_count; i--;)
        if (strcmp(r->values[i]->name, name) == 0) return &r->values[i]->value;
    const wf_onnx_tensor *tensor = find_initializer(r, name);
    if (!tensor)
        wf_refuse(r->model->file, "'%.100s' is a label, or is made by nothing before it", name);
    return add_value(r, name, wf_onnx_tensor_value(r->model->file, tensor));
}

static bool holds_reals(const wf_onnx_tensor_type *type) {
    return type->element == WF_ONNX_FLOAT || type->element == WF_ONNX_DOUBLE;
}

// A single axis of a fixed size is the features, and there is no batch.
static void read_input(reader *r, const wf_onnx_port *port) {
    const wf_onnx_tensor_type *type = port->type ? port->type->tensor : NULL;
    const char *name = text_of(port->name);
    if (find_initializer(r, name)) return;
    if (!type || !holds_reals(type) || !type->shape || r->model->input_count == MAX_PARAMETERS - 1)
        wf_refuse(r->model->file, "its input '%.100s' is not a tensor of floats with a shape",
                  name);
    size_t rank = type->shape->n_dimensions;
    int64_t width = 1, columns = 1;
    for (size_t i = rank > 1; i < rank; i++) {
        columns = type->shape->dimensions[i]->size;
        if (rank == 1 && columns < 1) columns = 1;
        if (columns < 1 || columns > WF_MAX_WIDTH / width)
            wf_refuse(r->model->file,
                      "its input '%.100s' needs a fixed size for each event, of at most %d", name,
                      WF_MAX_WIDTH);
        width *= columns;
    }
    const wf_layer *layer =
        wf_add_layer(r->model, (wf_layer){WF_LAYER_INPUT, .width = (int32_t)width});
    add_value(r, name, (wf_onnx_value){layer, (int)rank, .columns = columns});
}

static const wf_onnx_operator *find_operator(const wf_onnx_step *step) {
    const char *domain = text_of(step->node->domain);
    bool is_ml = strcmp(domain, "ai.onnx.ml") == 0,
         is_known = is_ml || !*domain || !strcmp(domain, "ai.onnx");
    for (const wf_onnx_operator *o = is_ml ? wf_onnx_ml_operators : wf_onnx_operators;
         is_known && o->name; o++)
        if (strcmp(o->name, text_of(step->node->op)) == 0) return o;
    wf_onnx_refuse(step, is_known ? "is not supported" : "is from a domain that is not supported");
}

static void read_node(reader *r, const wf_onnx_node *node) {
    wf_onnx_step step = {r->model, node,
                         WF_NEW(r->model->file->arena, const wf_onnx_value *, node->n_inputs + 1)};
    const wf_onnx_operator *o = find_operator(&step);
    wf_onnx_value value = {0};
    for (size_t i = 0; i < node->n_inputs; i++) {
        if (*node->inputs[i]) step.inputs[i] = find_value(r, node->inputs[i]);
        if (step.inputs[i] && step.inputs[i]->rank > value.rank) value.rank = step.inputs[i]->rank;
    }
    if (o->layer) {
        value.layer = o->layer(&step);
        value.columns = value.layer->width;
    } else {
        value = o->value(&step);
    }
    if ((size_t)o->output < node->n_outputs) add_value(r, node->outputs[o->output], value);
}

// Nodes come after those that they read, so one pass from the end finds all that are needed.
static const bool *find_needed(const reader *r, const char *output) {
    const wf_import_file *file = r->model->file;
    const wf_onnx_graph *graph = r->graph;
    bool *needed = WF_NEW(file->arena, bool, graph->n_nodes + 1);
    const char **names = NULL;
    size_t count = 0, total = graph->n_initializers + graph->n_inputs + graph->n_nodes;
    WF_PUSH(file->arena, names, count, output);
    for (size_t i = 0; i < graph->n_nodes; i++)
        total += graph->nodes[i]->n_inputs + graph->nodes[i]->n_outputs;
    if (total > MOST_NAMES)
        wf_refuse(file, "its graph has more than %d nodes and connections", MOST_NAMES);
    for (size_t i = graph->n_nodes; i--;) {
        const wf_onnx_node *node = graph->nodes[i];
        for (size_t k = 0; k < node->n_outputs; k++)
            for (size_t n = 0; n < count; n++) needed[i] |= strcmp(names[n], node->outputs[k]) == 0;
        for (size_t k = 0; needed[i] && k < node->n_inputs; k++)
            if (*node->inputs[k]) WF_PUSH(file->arena, names, count, node->inputs[k]);
    }
    return needed;
}

void wf_read_onnx(wf_model *model, const char *key) {
    reader r = {model, .graph = wf_onnx_unpack(model->file)};
    model->format = "ONNX";
    for (size_t i = 0; i < r.graph->n_outputs; i++) {
        const wf_onnx_port *port = r.graph->outputs[i];
        if (!port->type || !port->type->tensor || holds_reals(port->type->tensor))
            WF_PUSH(model->file->arena, model->keys, model->key_count, text_of(port->name));
    }
    wf_choose_output(model, key);
    const bool *needed = find_needed(&r, model->key);
    for (size_t i = 0; i < r.graph->n_inputs; i++) read_input(&r, r.graph->inputs[i]);
    for (size_t i = 0; i < r.graph->n_nodes; i++)
        if (needed[i]) read_node(&r, r.graph->nodes[i]);
    model->output = find_value(&r, model->key)->layer;
    if (!model->output || !model->input_count)
        wf_refuse(model->file, "its output depends on no input");
}
