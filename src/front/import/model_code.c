// model_code.c: matches a model with its declaration, and builds the code of its layers.
//
// Every loop has a fixed length and every index is the same in all lanes, so a gang reads a weight
// once for all its events. Sums run in a fixed order, which gives every device the same bits.
#include "front/import/code.h"
#include "front/import/model.h"

enum { DENSE_BLOCK = 8 };   // sums that grow together, in registers
enum { MOST_FUSED = 16 };   // maps in one loop
enum { NOT_UNROLLED = 65 }; // a smaller array would become scalars, and its loop many copies

// A layer whose one user is a map is not stored. That map computes it, in the same loop.
typedef struct built_layer {
    wf_var *array;
    const wf_layer *dense; // that is still to be computed for it
    wf_inst *sum;          // of a dense layer, while maps are applied to that
    int users, depth;
    bool must_be_stored;
} built_layer;

typedef struct builder {
    wf_compiler *c;
    built_layer *built; // by id
} builder;

static wf_inst *apply(wf_compiler *c, const wf_layer *layer, wf_inst *x, wf_inst *y) {
    if (layer->function) return wf_call_builtin(c, layer->function, x, y);
    if (layer->op == WF_OP_GREATER) return wf_select(c, wf_operate(c, WF_OP_LT, x, y), y, x);
    if (layer->op == WF_OP_LESSER) return wf_select(c, wf_operate(c, WF_OP_LT, y, x), y, x);
    return wf_operate(c, layer->op, x, y);
}

static wf_inst *element(const builder *b, const wf_layer *layer, wf_inst *index) {
    wf_var *array = b->built[layer->id].array;
    if (!array && layer->kind == WF_LAYER_DENSE) return b->built[layer->id].sum;
    if (layer->width == 1) index = wf_int(b->c, 0);
    if (array)
        return array->values ? wf_look_up(b->c, array, index)
                             : wf_build_load(&b->c->b, array, index);
    wf_inst *x = element(b, layer->x, index);
    return apply(b->c, layer, x, layer->y ? element(b, layer->y, index) : NULL);
}

static void copy_layer(const builder *b, const wf_layer *layer, wf_var *to, int32_t first) {
    wf_compiler *c = b->c;
    wf_counted_loop each = wf_open_count(c, wf_int(c, layer->width));
    wf_inst *x = element(b, layer, each.position);
    wf_build_store(&c->b, to, x, wf_with(c, WF_OP_ADD, each.position, first));
    wf_close_count(c, each);
}

static void build_reduce(const builder *b, const wf_layer *layer, wf_var *out) {
    wf_compiler *c = b->c;
    wf_var *total = wf_local(c, "total", element(b, layer->x, wf_int(c, 0)));
    wf_counted_loop each = wf_open_count(c, wf_int(c, layer->x->width - 1));
    wf_inst *x = element(b, layer->x, wf_with(c, WF_OP_ADD, each.position, 1));
    wf_set(c, total, apply(c, layer, wf_get(c, total), x));
    wf_close_count(c, each);
    wf_inst *value = wf_get(c, total);
    wf_build_store(&c->b, out, value, wf_int(c, 0));
}

// The weights of sum k of every block, in the order of their use and each run behind its bias. With
// a table for each sum, one index serves them all.
static wf_var *pack_weights(wf_compiler *c, const wf_layer *layer, int32_t k, int32_t block,
                            int32_t blocks) {
    wf_scalar *packed;
    wf_var *table =
        wf_constants(c, "weights", WF_F32, (int64_t)blocks * (layer->x->width + 1), &packed);
    for (; k < layer->width; k += block) {
        *packed++ = layer->values ? wf_bits_of_float(layer->values[k]) : 0;
        for (int32_t i = 0; i < layer->x->width; i++)
            *packed++ =
                wf_bits_of_float(layer->weights[(size_t)i * (size_t)layer->width + (size_t)k]);
    }
    return table;
}

static int32_t block_count(const wf_layer *layer) {
    return (layer->width + DENSE_BLOCK - 1) / DENSE_BLOCK;
}

// Stores `last`, which is the layer itself or a map of it.
static wf_var *build_dense(const builder *b, const wf_layer *layer, const wf_layer *last) {
    wf_compiler *c = b->c;
    int32_t blocks = block_count(layer), block = (layer->width + blocks - 1) / blocks;
    wf_var *weights[DENSE_BLOCK], *sums[DENSE_BLOCK];
    wf_var *out =
        wf_local_array(c, "layer", WF_F32,
                       blocks > 1 && blocks * block < NOT_UNROLLED ? NOT_UNROLLED : blocks * block);
    wf_counted_loop each_block = wf_open_count(c, wf_int(c, blocks));
    wf_inst *first = wf_with(c, WF_OP_MUL, each_block.position, block);
    wf_inst *start = wf_with(c, WF_OP_MUL, each_block.position, layer->x->width + 1);
    for (int32_t k = 0; k < block; k++) {
        weights[k] = pack_weights(c, layer, k, block, blocks);
        sums[k] = wf_local(c, "sum", wf_build_load(&c->b, weights[k], start));
    }

    wf_counted_loop each_input = wf_open_count(c, wf_int(c, layer->x->width));
    wf_inst *x = element(b, layer->x, each_input.position);
    wf_inst *row = wf_operate(c, WF_OP_ADD, start, wf_with(c, WF_OP_ADD, each_input.position, 1));
    for (int32_t k = 0; k < block; k++) {
        wf_inst *weight = wf_build_load(&c->b, weights[k], row);
        wf_set(c, sums[k], wf_build_ternary(&c->b, WF_OP_FMA, x, weight, wf_get(c, sums[k])));
    }
    wf_close_count(c, each_input);

    for (int32_t k = 0; k < block; k++) {
        wf_inst *index = wf_with(c, WF_OP_ADD, first, k);
        b->built[layer->id].sum = wf_get(c, sums[k]);
        wf_build_store(&c->b, out, element(b, last, index), index);
    }
    wf_close_count(c, each_block);
    return out;
}

static wf_var *build_constant(wf_compiler *c, const wf_layer *layer) {
    wf_scalar *values;
    wf_var *table = wf_constants(c, "constants", WF_F32, layer->width, &values);
    for (int32_t i = 0; i < layer->width; i++) values[i] = wf_bits_of_float(layer->values[i]);
    return table;
}

// With `&a[i]`, the array may go on beyond the values that the model has a use for.
static wf_counted_loop open_argument(wf_compiler *c, const wf_imported *imported, wf_value array,
                                     int32_t width, const char *role) {
    wf_inst *fits =
        wf_operate(c, array.index ? WF_OP_LE : WF_OP_EQ, wf_int(c, width), array.length);
    const char *name = imported->name->name->text;
    if (wf_is_zero(fits))
        wf_reject(c, array.token->where, "'%s' %s %d values, but this array has %d", name, role,
                  width, (int)array.length->bits);
    wf_check(c, fits, WF_FAULT_ASSERT,
             wf_phrase(c, "the array has the %d values that '%s' %s", width, name, role), NULL);
    return wf_open_count(c, wf_int(c, width));
}

static wf_var *build_input(wf_compiler *c, const wf_imported *imported, wf_value array,
                           int32_t width) {
    wf_var *out = wf_local_array(c, "features", WF_F32, width);
    wf_counted_loop each = open_argument(c, imported, array, width, "takes");
    wf_build_store(&c->b, out, wf_as_number(c, wf_element(c, array, each.position), WF_F32),
                   each.position);
    wf_close_count(c, each);
    return out;
}

// One loop computes one dense layer, so if both operands wait for one, the second is stored.
static void fuse_operands(const builder *b, const wf_layer *map) {
    built_layer none = {0}, *x = &b->built[map->x->id], *y = map->y ? &b->built[map->y->id] : &none;
    if (x->dense && y->dense) *y = (built_layer){.array = build_dense(b, y->dense, map->y)};
    b->built[map->id].dense = x->dense ? x->dense : y->dense;
    b->built[map->id].depth = 1 + x->depth + y->depth;
}

static wf_var *build_layer(const builder *b, const wf_layer *layer) {
    if (layer->kind == WF_LAYER_CONSTANT) return build_constant(b->c, layer);
    built_layer *built = &b->built[layer->id];
    bool is_dense = layer->kind == WF_LAYER_DENSE, is_map = layer->kind == WF_LAYER_MAP;
    if (is_dense) built->dense = layer;
    if (is_map) fuse_operands(b, layer);
    bool may_wait = is_map || (is_dense && layer->width % block_count(layer) == 0);
    if (may_wait && built->users == 1 && !built->must_be_stored && built->depth < MOST_FUSED)
        return NULL;
    const wf_layer *dense = built->dense;
    *built = (built_layer){0};
    if (dense) return build_dense(b, dense, layer);
    wf_var *out = wf_local_array(b->c, "layer", WF_F32, layer->width);
    switch (layer->kind) {
    case WF_LAYER_MAP: copy_layer(b, layer, out, 0); break;
    case WF_LAYER_REDUCE: build_reduce(b, layer, out); break;
    case WF_LAYER_JOIN:
        copy_layer(b, layer->x, out, 0);
        copy_layer(b, layer->y, out, layer->x->width);
        break;
    default: wf_build_forest(b->c, layer, b->built[layer->x->id].array, out);
    }
    return out;
}

static void note_use(const builder *b, const wf_layer *user, const wf_layer *operand) {
    if (!operand) return;
    b->built[operand->id].users++;
    b->built[operand->id].must_be_stored |=
        user->kind != WF_LAYER_MAP || operand->width < user->width;
}

static void define(wf_compiler *c, const wf_imported *imported, const wf_argument *arguments,
                   const wf_value *result) {
    const wf_model *model = imported->content;
    builder b = {c, WF_NEW(&c->arena, built_layer, (size_t)model->layer_count)};
    b.built[model->output->id] = (built_layer){.users = 1, .must_be_stored = true};
    for (int i = model->layer_count; i--;) {
        if (!b.built[i].users) continue;
        note_use(&b, model->layers[i], model->layers[i]->x);
        note_use(&b, model->layers[i], model->layers[i]->y);
    }
    for (int i = 0; i < model->layer_count; i++) {
        if (i < model->input_count)
            b.built[i].array =
                build_input(c, imported, arguments[i].value, model->layers[i]->width);
        else if (b.built[i].users)
            b.built[i].array = build_layer(&b, model->layers[i]);
    }
    if (result) {
        wf_write(c, *result,
                 wf_number_value(WF_F32, element(&b, model->output, NULL), imported->name));
        return;
    }
    wf_value array = arguments[model->input_count].value;
    wf_counted_loop each = open_argument(c, imported, array, model->output->width, "gives");
    wf_value place = wf_element(c, array, each.position);
    wf_require_writable(c, &place, array.token);
    wf_write(c, place,
             wf_number_value(WF_F32, element(&b, model->output, each.position), imported->name));
    wf_close_count(c, each);
}

void wf_import_model(wf_compiler *c, wf_imported *imported, const wf_model *model) {
    const wf_ctype *type = imported->type;
    bool returns = type->base->kind != TYPE_VOID;
    bool fits = type->parameter_count == model->input_count + !returns &&
                (!returns || (wf_is_floating(type->base) && model->output->width == 1));
    for (int i = 0; fits && i < type->parameter_count; i++)
        fits = type->parameters[i].type->kind == TYPE_POINTER &&
               wf_is_floating(type->parameters[i].type->base);
    if (!fits)
        wf_reject(c, imported->name->where, "for %s, this is declared as: %s", model->file->path,
                  wf_model_declaration(model, imported->name->name->text));
    imported->content = model;
    imported->define = define;
}
