// model.c: puts a model together from layers.
#include "front/import/model.h"

#include <string.h>

const wf_model *wf_model_read(wf_import_file *file, const char *key) {
    enum { IR_VERSION_TAG = 8 }; // an ONNX file starts with this field
    wf_model *model = WF_NEW(file->arena, wf_model, 1);
    model->file = file;
    wf_import_unpack(file);
    const char *start = file->bytes + strspn(file->bytes, " \t\r\n\xef\xbb\xbf");
    if (*start != '{' && *file->bytes != IR_VERSION_TAG)
        wf_refuse(file, "it is not an ONNX model, nor one that XGBoost saved as .json or .ubj");
    (*start == '{' ? wf_read_xgboost : wf_read_onnx)(model, key);
    return model;
}

void wf_choose_output(wf_model *model, const char *key) {
    for (int i = 0; i < model->key_count && !model->key; i++)
        if (!key || strcmp(key, model->keys[i]) == 0) model->key = model->keys[i];
    if (!model->key)
        wf_refuse(model->file, "it has no output of scores%s%.100s%s", key ? " called " : "",
                  key ? key : "",
                  wf_list_choices(model->file->arena, key, model->keys, model->key_count));
}

const wf_layer *wf_add_layer(wf_model *model, wf_layer layer) {
    if (layer.width < 1 || layer.width > WF_MAX_WIDTH)
        wf_refuse(model->file, "a layer has %d values, and may have 1 to %d", layer.width,
                  WF_MAX_WIDTH);
    if (model->layer_count == WF_MAX_LAYERS)
        wf_refuse(model->file, "it has more than %d operations", WF_MAX_LAYERS);
    layer.id = model->layer_count;
    model->input_count += layer.kind == WF_LAYER_INPUT;
    if (layer.forest) wf_check_forest(model, &layer);
    const wf_layer *kept = wf_arena_copy(model->file->arena, &layer, sizeof layer);
    WF_PUSH(model->file->arena, model->layers, model->layer_count, kept);
    return kept;
}

const wf_layer *wf_layer_number(wf_model *model, float x) {
    return wf_add_layer(model,
                        (wf_layer){WF_LAYER_CONSTANT, 1,
                                   .values = wf_arena_copy(model->file->arena, &x, sizeof x)});
}

const wf_layer *wf_layer_map(wf_model *model, wf_op op, const wf_layer *x, const wf_layer *y) {
    if (y && x->width != y->width && x->width > 1 && y->width > 1)
        wf_refuse(model->file, "it combines %d values with %d", x->width, y->width);
    if (op == WF_OP_ADD && x->kind == WF_LAYER_DENSE && !x->values && y &&
        y->kind == WF_LAYER_CONSTANT && y->width == x->width) {
        wf_layer biased = *x;
        biased.values = y->values;
        return wf_add_layer(model, biased);
    }
    return wf_add_layer(
        model, (wf_layer){WF_LAYER_MAP, y && y->width > 1 ? y->width : x->width, x, y, .op = op});
}

const wf_layer *wf_layer_with(wf_model *model, wf_op op, const wf_layer *x, float y) {
    return wf_layer_map(model, op, x, wf_layer_number(model, y));
}

const wf_layer *wf_layer_call(wf_model *model, const char *function, const wf_layer *x) {
    return wf_add_layer(model, (wf_layer){WF_LAYER_MAP, x->width, x, .function = function});
}

const wf_layer *wf_layer_reduce(wf_model *model, wf_op op, const wf_layer *x) {
    return wf_add_layer(model, (wf_layer){WF_LAYER_REDUCE, 1, x, .op = op});
}

const wf_layer *wf_layer_join(wf_model *model, const wf_layer *x, const wf_layer *y) {
    return wf_add_layer(model, (wf_layer){WF_LAYER_JOIN, x->width + y->width, x, .y = y});
}

const wf_layer *wf_layer_sigmoid(wf_model *model, const wf_layer *x) {
    const wf_layer *odds = wf_layer_call(model, "expf", wf_layer_map(model, WF_OP_NEG, x, NULL));
    const wf_layer *total = wf_layer_with(model, WF_OP_ADD, odds, 1);
    return wf_layer_map(model, WF_OP_DIV, wf_layer_number(model, 1), total);
}

const wf_layer *wf_layer_softmax(wf_model *model, const wf_layer *x, bool as_logarithm) {
    x = wf_layer_map(model, WF_OP_SUB, x, wf_layer_reduce(model, WF_OP_GREATER, x));
    const wf_layer *powers = wf_layer_call(model, "expf", x),
                   *sum = wf_layer_reduce(model, WF_OP_ADD, powers);
    return as_logarithm ? wf_layer_map(model, WF_OP_SUB, x, wf_layer_call(model, "logf", sum))
                        : wf_layer_map(model, WF_OP_DIV, powers, sum);
}
