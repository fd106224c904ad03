// onnx_ops.c: the operators of dense networks, each in terms of the model's few kinds of layer.
#include <math.h>
#include <string.h>

#include "front/import/onnx.h"

typedef const wf_onnx_step step;
typedef const wf_layer layer;

static layer *first(step *s) { return wf_onnx_operand(s, 0); }
static layer *with(step *s, wf_op op, layer *x, float y) {
    return wf_layer_with(s->model, op, x, y);
}
static layer *map(step *s, wf_op op, layer *x, layer *y) {
    return wf_layer_map(s->model, op, x, y);
}
static layer *call(step *s, const char *name, layer *x) { return wf_layer_call(s->model, name, x); }
static layer *scaled(step *s, layer *x, float by) {
    return by == 1 ? x : with(s, WF_OP_MUL, x, by);
}

static layer *with_input(step *s, wf_op op, layer *x, size_t input) {
    return wf_onnx_has(s, input) ? map(s, op, x, wf_onnx_operand(s, input)) : x;
}

static void require_last_axis(step *s, double axis) {
    if (axis != -1 && axis != wf_onnx_input(s, 0)->rank - 1)
        wf_onnx_refuse(s, "is supported only along the last axis");
}

// ---- Arithmetic

static layer *fold_inputs(step *s, wf_op op) {
    layer *x = first(s);
    for (size_t i = 1; i < s->node->n_inputs; i++) x = with_input(s, op, x, i);
    return x;
}

static layer *read_add(step *s) { return fold_inputs(s, WF_OP_ADD); }
static layer *read_sub(step *s) { return fold_inputs(s, WF_OP_SUB); }
static layer *read_mul(step *s) { return fold_inputs(s, WF_OP_MUL); }
static layer *read_div(step *s) { return fold_inputs(s, WF_OP_DIV); }
static layer *read_min(step *s) { return fold_inputs(s, WF_OP_LESSER); }
static layer *read_max(step *s) { return fold_inputs(s, WF_OP_GREATER); }
static layer *read_neg(step *s) { return map(s, WF_OP_NEG, first(s), NULL); }
static layer *read_abs(step *s) { return map(s, WF_OP_ABS, first(s), NULL); }
static layer *read_sqrt(step *s) { return map(s, WF_OP_SQRT, first(s), NULL); }
static layer *read_exp(step *s) { return call(s, "expf", first(s)); }
static layer *read_log(step *s) { return call(s, "logf", first(s)); }
static layer *read_erf(step *s) { return call(s, "erff", first(s)); }
static layer *read_tanh(step *s) { return call(s, "tanhf", first(s)); }
static layer *read_reciprocal(step *s) {
    return map(s, WF_OP_DIV, wf_layer_number(s->model, 1), first(s));
}

static layer *read_pow(step *s) {
    layer *x = first(s), *y = wf_onnx_operand(s, 1);
    if (y->kind == WF_LAYER_CONSTANT && y->width == 1 && y->values[0] == 2)
        return map(s, WF_OP_MUL, x, x);
    wf_layer power = *map(s, WF_OP_CONST, x, y);
    power.function = "powf";
    return wf_add_layer(s->model, power);
}

static layer *times_matrix(step *s, bool transposed) {
    layer *x = first(s);
    const wf_onnx_value *matrix = wf_onnx_constant(s, 1);
    int64_t rows =
        transposed || matrix->rank == 1 ? matrix->columns : matrix->count / matrix->columns;
    if (matrix->rank > 2 || rows != x->width)
        wf_onnx_refuse(s, "has weights that do not suit its input");
    return wf_onnx_dense(s, x, matrix->numbers, matrix->count, transposed);
}

static layer *read_matmul(step *s) { return times_matrix(s, false); }

static layer *read_gemm(step *s) {
    if (wf_onnx_integer(s, "transA", 0)) wf_onnx_refuse(s, "is not supported with transA");
    layer *x =
        scaled(s, times_matrix(s, wf_onnx_integer(s, "transB", 0)), wf_onnx_real(s, "alpha", 1));
    if (!wf_onnx_has(s, 2)) return x;
    return map(s, WF_OP_ADD, x, scaled(s, wf_onnx_operand(s, 2), wf_onnx_real(s, "beta", 1)));
}

// ---- Activations

static layer *read_relu(step *s) { return with(s, WF_OP_GREATER, first(s), 0); }
static layer *negative_part(step *s) { return with(s, WF_OP_LESSER, first(s), 0); }
static layer *relu_plus(step *s, layer *rest) { return map(s, WF_OP_ADD, read_relu(s), rest); }
static layer *elu(step *s, float alpha) {
    return relu_plus(s, scaled(s, call(s, "expm1f", negative_part(s)), alpha));
}

static layer *read_leaky_relu(step *s) {
    return relu_plus(s, scaled(s, negative_part(s), wf_onnx_real(s, "alpha", 0.01F)));
}
static layer *read_prelu(step *s) {
    return relu_plus(s, with_input(s, WF_OP_MUL, negative_part(s), 1));
}
static layer *read_elu(step *s) { return elu(s, wf_onnx_real(s, "alpha", 1)); }
static layer *read_selu(step *s) {
    return scaled(s, elu(s, wf_onnx_real(s, "alpha", 1.67326319F)),
                  wf_onnx_real(s, "gamma", 1.05070102F));
}
static layer *read_sigmoid(step *s) { return wf_layer_sigmoid(s->model, first(s)); }
static layer *read_softplus(step *s) {
    return relu_plus(s, call(s, "log1pf", call(s, "expf", map(s, WF_OP_NEG, read_abs(s), NULL))));
}
static layer *read_softsign(step *s) {
    return map(s, WF_OP_DIV, first(s), with(s, WF_OP_ADD, read_abs(s), 1));
}
static layer *read_mish(step *s) {
    return map(s, WF_OP_MUL, first(s), call(s, "tanhf", read_softplus(s)));
}

static layer *clipped(step *s, layer *x, float low, float high) {
    return with(s, WF_OP_LESSER, with(s, WF_OP_GREATER, x, low), high);
}

static layer *hard_sigmoid(step *s, float slope, float middle) {
    return clipped(s, with(s, WF_OP_ADD, scaled(s, first(s), slope), middle), 0, 1);
}

static layer *read_hard_sigmoid(step *s) {
    return hard_sigmoid(s, wf_onnx_real(s, "alpha", 0.2F), wf_onnx_real(s, "beta", 0.5F));
}
static layer *read_hard_swish(step *s) {
    return map(s, WF_OP_MUL, first(s), hard_sigmoid(s, 1.0F / 6, 0.5F));
}

// The limits were attributes before they were inputs.
static layer *read_clip(step *s) {
    layer *x =
        clipped(s, first(s), wf_onnx_real(s, "min", -INFINITY), wf_onnx_real(s, "max", INFINITY));
    return with_input(s, WF_OP_LESSER, with_input(s, WF_OP_GREATER, x, 1), 2);
}

static layer *read_gelu(step *s) {
    layer *x = first(s), *curve;
    if (wf_onnx_says(s, "approximate", "tanh")) {
        layer *factor = with(s, WF_OP_ADD, scaled(s, map(s, WF_OP_MUL, x, x), 0.044715F), 1);
        curve = call(s, "tanhf",
                     scaled(s, map(s, WF_OP_MUL, x, factor), (float)(M_2_SQRTPI * M_SQRT1_2)));
    } else {
        curve = call(s, "erff", scaled(s, x, (float)M_SQRT1_2));
    }
    return scaled(s, map(s, WF_OP_MUL, x, with(s, WF_OP_ADD, curve, 1)), 0.5F);
}

static layer *read_softmax(step *s) {
    require_last_axis(s, (double)wf_onnx_integer(s, "axis", -1));
    return wf_layer_softmax(s->model, first(s), strcmp(s->node->op, "LogSoftmax") == 0);
}

// ---- Normalisation

static layer *mean_of(step *s, layer *x) {
    return with(s, WF_OP_DIV, wf_layer_reduce(s->model, WF_OP_ADD, x), (float)x->width);
}

static layer *standardised(step *s, layer *centred, layer *variance) {
    layer *spread =
        map(s, WF_OP_SQRT, with(s, WF_OP_ADD, variance, wf_onnx_real(s, "epsilon", 1e-5F)), NULL);
    return with_input(s, WF_OP_ADD, with_input(s, WF_OP_MUL, map(s, WF_OP_DIV, centred, spread), 1),
                      2);
}

static layer *read_batch_norm(step *s) {
    require_last_axis(s, 1);
    if (wf_onnx_integer(s, "training_mode", 0))
        wf_onnx_refuse(s, "is not supported in training mode");
    layer *centred = with_input(s, WF_OP_SUB, first(s), 3);
    return standardised(s, centred, wf_onnx_operand(s, 4));
}

static layer *read_layer_norm(step *s) {
    require_last_axis(s, (double)wf_onnx_integer(s, "axis", -1));
    layer *x = first(s), *centred = map(s, WF_OP_SUB, x, mean_of(s, x));
    return standardised(s, centred, mean_of(s, map(s, WF_OP_MUL, centred, centred)));
}

// The axes were an attribute before they were an input.
static wf_onnx_value read_reduce(step *s) {
    const wf_onnx_attribute *axes = wf_onnx_find(s, "axes");
    const wf_onnx_value *given = wf_onnx_has(s, 1) ? wf_onnx_constant(s, 1) : NULL;
    require_last_axis(s, given && given->count == 1 ? given->numbers[0]
                         : axes->n_integers == 1    ? (double)axes->integers[0]
                                                    : NAN);
    const char *how = s->node->op + strlen("Reduce");
    layer *x =
        !strcmp(how, "Mean")
            ? mean_of(s, first(s))
            : wf_layer_reduce(s->model, !strcmp(how, "Max") ? WF_OP_GREATER : WF_OP_ADD, first(s));
    return (wf_onnx_value){x, wf_onnx_input(s, 0)->rank - !wf_onnx_integer(s, "keepdims", 1),
                           .columns = 1};
}

// ---- Shapes and constants

static wf_onnx_value read_identity(step *s) { return *wf_onnx_input(s, 0); }

static wf_onnx_value read_cast(step *s) {
    int64_t to = wf_onnx_integer(s, "to", 0);
    if (to != WF_ONNX_FLOAT && to != WF_ONNX_DOUBLE)
        wf_onnx_refuse(s, "is supported only to float and double");
    return read_identity(s);
}

static wf_onnx_value as_vector(step *s, bool is_one, int64_t rank) {
    layer *x = wf_onnx_input(s, 0)->layer;
    if (!x || !is_one)
        wf_onnx_refuse(s, "is supported only where it leaves a vector for each event");
    return (wf_onnx_value){x, (int)rank, .columns = x->width};
}

static int32_t width_of(step *s) { return as_vector(s, true, 0).layer->width; }

static wf_onnx_value read_flatten(step *s) {
    return as_vector(s, wf_onnx_integer(s, "axis", 1) == 1, 2);
}
static wf_onnx_value read_squeeze(step *s) { return as_vector(s, width_of(s) == 1, 1); }
static wf_onnx_value read_unsqueeze(step *s) {
    return as_vector(s, width_of(s) == 1, wf_onnx_input(s, 0)->rank + 1);
}

static wf_onnx_value read_reshape(step *s) {
    const wf_onnx_value *shape = wf_onnx_constant(s, 1);
    float last = shape->numbers[shape->count - 1];
    return as_vector(s, shape->count <= 2 && (last == -1 || last == (float)width_of(s)),
                     shape->count);
}

static layer *read_concat(step *s) {
    require_last_axis(s, (double)wf_onnx_integer(s, "axis", 0));
    layer *x = first(s);
    for (size_t i = 1; i < s->node->n_inputs; i++)
        x = wf_layer_join(s->model, x, wf_onnx_operand(s, i));
    return x;
}

static wf_onnx_value read_transpose(step *s) {
    const wf_onnx_value *matrix = wf_onnx_constant(s, 0);
    const wf_onnx_attribute *order = wf_onnx_find(s, "perm");
    if (matrix->rank != 2 || (order->n_integers && order->integers[0] != 1))
        wf_onnx_refuse(s, "is supported only on a constant matrix");
    int64_t rows = matrix->count / matrix->columns;
    return (wf_onnx_value){NULL, 2, wf_onnx_transposed(s, matrix->numbers, rows, matrix->columns),
                           matrix->count, rows};
}

static wf_onnx_value read_constant(step *s) {
    const wf_onnx_tensor *tensor = wf_onnx_find(s, "value")->tensor;
    if (tensor) return wf_onnx_tensor_value(s->model->file, tensor);
    const wf_onnx_attribute *one = wf_onnx_find(s, "value_float"),
                            *list = wf_onnx_find(s, "value_floats");
    if (one->name) return (wf_onnx_value){NULL, 0, &one->real, 1, 1};
    if (list->name)
        return (wf_onnx_value){NULL, 1, list->reals, (int64_t)list->n_reals,
                               (int64_t)list->n_reals};
    list = wf_onnx_find(s, "value_ints");
    wf_onnx_tensor integers = {.element = WF_ONNX_INT64,
                               .n_dimensions = 1,
                               .dimensions = &(int64_t){(int64_t)list->n_integers},
                               .n_longs = list->n_integers,
                               .longs = list->integers};
    if (!list->name) wf_onnx_refuse(s, "has a kind of value that is not supported");
    return wf_onnx_tensor_value(s->model->file, &integers);
}

#define LAYER(name, how) \
    { name, .layer = read_##how }
#define VALUE(name, how) \
    { name, .value = read_##how }

// clang-format off
const wf_onnx_operator wf_onnx_operators[] = {
    LAYER("Gemm", gemm), LAYER("MatMul", matmul), LAYER("Add", add), LAYER("Sum", add),
    LAYER("Sub", sub), LAYER("Mul", mul), LAYER("Div", div), LAYER("Min", min), LAYER("Max", max),
    LAYER("Neg", neg), LAYER("Abs", abs), LAYER("Sqrt", sqrt), LAYER("Reciprocal", reciprocal),
    LAYER("Pow", pow), LAYER("Exp", exp), LAYER("Log", log), LAYER("Erf", erf), LAYER("Clip", clip),

    LAYER("Relu", relu), LAYER("LeakyRelu", leaky_relu), LAYER("PRelu", prelu), LAYER("Elu", elu),
    LAYER("Selu", selu), LAYER("Gelu", gelu), LAYER("Mish", mish), LAYER("Tanh", tanh),
    LAYER("Sigmoid", sigmoid), LAYER("HardSigmoid", hard_sigmoid), LAYER("HardSwish", hard_swish),
    LAYER("Softplus", softplus), LAYER("Softsign", softsign), LAYER("Softmax", softmax),
    LAYER("LogSoftmax", softmax),

    LAYER("BatchNormalization", batch_norm), LAYER("LayerNormalization", layer_norm),
    VALUE("ReduceMean", reduce), VALUE("ReduceSum", reduce), VALUE("ReduceMax", reduce),

    VALUE("Identity", identity), VALUE("Dropout", identity), VALUE("Cast", cast),
    VALUE("Flatten", flatten), VALUE("Reshape", reshape), VALUE("Squeeze", squeeze),
    VALUE("Unsqueeze", unsqueeze), LAYER("Concat", concat), VALUE("Transpose", transpose),
    VALUE("Constant", constant), {0}};
// clang-format on
