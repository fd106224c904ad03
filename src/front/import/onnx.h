// onnx.h: what the readers of ONNX's operators share.
#ifndef WF_FRONT_IMPORT_ONNX_H
#define WF_FRONT_IMPORT_ONNX_H

#include "front/import/model.h"
#include "front/import/onnx_proto.h"

// A vector for each event, which is the last axis of a tensor of `rank`; or else a constant.
typedef struct wf_onnx_value {
    const wf_layer *layer;
    int rank;
    const float *numbers;
    int64_t count, columns; // the size of the last axis
} wf_onnx_value;

// One node, as it is read.
typedef struct wf_onnx_step {
    wf_model *model;
    const wf_onnx_node *node;
    const wf_onnx_value **inputs; // NULL where one is left out
} wf_onnx_step;

typedef struct wf_onnx_operator {
    const char *name;
    // It has one of these. The result of the first has the rank of its operands.
    const wf_layer *(*layer)(const wf_onnx_step *);
    wf_onnx_value (*value)(const wf_onnx_step *);
    int output; // the one that it gives
} wf_onnx_operator;

// onnx_ops.c and onnx_ml.c. Each list ends in a row of zeros.
extern const wf_onnx_operator wf_onnx_operators[], wf_onnx_ml_operators[];

// onnx.c

// "its operator NAME …"
_Noreturn void wf_onnx_refuse(const wf_onnx_step *, const char *fault);

wf_onnx_value wf_onnx_tensor_value(const wf_import_file *, const wf_onnx_tensor *);
bool wf_onnx_has(const wf_onnx_step *, size_t input);
const wf_onnx_value *wf_onnx_input(const wf_onnx_step *, size_t input);
const wf_onnx_value *wf_onnx_constant(const wf_onnx_step *, size_t input);
const wf_layer *wf_onnx_operand(const wf_onnx_step *, size_t input); // a constant becomes a layer

// One that is absent is all zeros.
const wf_onnx_attribute *wf_onnx_find(const wf_onnx_step *, const char *name);
float wf_onnx_real(const wf_onnx_step *, const char *name, float otherwise);
int64_t wf_onnx_integer(const wf_onnx_step *, const char *name, int64_t otherwise);
bool wf_onnx_says(const wf_onnx_step *, const char *name, const char *text);

const float *wf_onnx_transposed(const wf_onnx_step *, const float *, int64_t rows, int64_t columns);

// x times a matrix that has a row for each of x, or with `transposed` a column.
const wf_layer *wf_onnx_dense(const wf_onnx_step *, const wf_layer *x, const float *weights,
                              int64_t count, bool transposed);

#endif
