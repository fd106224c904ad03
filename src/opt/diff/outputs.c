// outputs.c: declares the sums that hold the derivatives, and says what is to be differentiated.
#include <string.h>

#include "opt/diff/diff.h"
#include "opt/diff/differentiate.h"

static const char *keep_text(wf_diff *d, wf_text *text) {
    if (text->failed) {
        wf_text_release(text);
        longjmp(d->failure, 1);
    }
    d->module->arena.on_failure = NULL;
    const char *kept = wf_arena_copy(&d->module->arena, text->data, text->size);
    d->module->arena.on_failure = &d->failure;
    wf_text_release(text);
    if (!kept) longjmp(d->failure, 1);
    return kept;
}

static void vary(wf_diff *d, int index, const char ***names) {
    const wf_param *param = &d->module->params[index];
    int32_t width = wf_shape_width(&param->shape);
    if (d->first_component[index] >= 0)
        wf_cannot_derive(d, (wf_location){0}, "the gradient lists param '%s' twice", param->name);
    if (width > WF_MAX_COMPONENTS - d->components.bins)
        wf_cannot_derive(d, (wf_location){0}, "with '%s', the gradient has more than %d components",
                         param->name, WF_MAX_COMPONENTS);
    d->first_component[index] = d->components.bins;
    for (int32_t i = 0; i < width; i++) {
        wf_text name = {0};
        wf_name_component(param->name, &param->shape, i, &name);
        const char *kept = keep_text(d, &name);
        WF_PUSH(&d->module->arena, *names, d->components.bins, kept);
    }
}

// The name of a struct stands for its floating members, and NULL for all floating params.
static void vary_named(wf_diff *d, const char *name, const char ***names) {
    const wf_module *module = d->module;
    const char *nearest = NULL;
    int32_t before = d->components.bins;
    size_t size = name ? strlen(name) : 0;
    for (int i = 0; i < module->param_count; i++) {
        const wf_param *param = &module->params[i];
        bool is_real = wf_type_is_float(param->shape.type);
        if (name && !is_real && strcmp(param->name, name) == 0)
            wf_cannot_derive(d, (wf_location){0},
                             "param '%s' is %s, and only a float or a double has a derivative",
                             name, wf_type_name(param->shape.type));
        if (name) wf_offer_name(name, param->name, &nearest);
        bool matches = !name || (strncmp(param->name, name, size) == 0 &&
                                 (!param->name[size] || param->name[size] == '.'));
        if (matches && is_real) vary(d, i, names);
    }
    if (d->components.bins > before) return;
    if (!name)
        wf_cannot_derive(d, (wf_location){0}, "the kernel has no float or double param to vary");
    wf_cannot_derive(d, (wf_location){0}, "the kernel has no param '%.100s' to vary%s%s%s", name,
                     nearest ? "; did you mean '" : "", nearest ? nearest : "",
                     nearest ? "'?" : "");
}

void wf_choose_components(wf_diff *d, const char *const *params, int count) {
    d->first_component = WF_NOTES(d->module, int32_t, d->module->param_count);
    for (int i = 0; i < d->module->param_count; i++) d->first_component[i] = -1;
    const char **names = NULL;
    if (!count) vary_named(d, NULL, &names);
    for (int i = 0; i < count; i++) vary_named(d, params[i], &names);
    d->components.kind = WF_AXIS_CATEGORY;
    d->components.names = names;
}

// ---- Seeds

typedef struct planter {
    wf_diff *d;
    bool *depends;       // by output
    int (*gradients)[2]; // by output: the sums for its values and for a mean's weights, or 0
} planter;

static bool is_seeded(wf_diff *d, const wf_inst *inst) {
    if (inst->op != WF_OP_FILL) return false;
    const wf_output *output = &d->module->outputs[inst->index];
    bool active = false;
    for (int i = output->axis_count; i < inst->arg_count; i++)
        active |= wf_is_active(d, inst->args[i]);
    return active && wf_output_is_differentiable(output);
}

static void note_dependence(void *context, wf_inst *inst) {
    const planter *p = context;
    if (is_seeded(p->d, inst)) p->depends[inst->index] = true;
}

int wf_count_coordinates(const wf_output *output) {
    return wf_output_as_shown(output).axis_count - wf_derivative_order(output->derivative);
}

static int add_output(wf_diff *d, int of, wf_derivative derivative) {
    wf_module *module = d->module;
    const wf_output *base = &module->outputs[of];
    wf_text name = {0};
    wf_name_derivative(base->name, derivative, &name);
    wf_output sum = {.name = keep_text(d, &name),
                     .kind = base->kind == WF_OUTPUT_INTEGRAL ? base->kind : WF_OUTPUT_SUM,
                     .axis_count = base->axis_count + wf_derivative_order(derivative),
                     .derivative = derivative};
    int64_t cells = wf_output_cells(base);
    for (int i = base->axis_count; i < sum.axis_count; i++) cells *= d->components.bins;
    int most = wf_key_axes(base) ? WF_MAX_CELLS_OF_KEY : WF_MAX_CELLS;
    if (sum.axis_count > WF_MAX_AXES || cells > most)
        wf_cannot_derive(d, (wf_location){0},
                         "the derivatives of '%s' would have more than %d axes or %d cells, "
                         "counting an axis of params for a gradient and two for a Hessian",
                         base->name, WF_MAX_AXES, most);
    int coordinates = wf_count_coordinates(base);
    for (int i = 0; i < sum.axis_count; i++)
        sum.axes[i] = i < coordinates ? base->axes[i] : d->components;
    if (coordinates < base->axis_count) sum.axes[sum.axis_count - 1] = base->axes[coordinates];
    module->outputs[module->output_count] = sum;
    return module->output_count++;
}

static void add_outputs(planter *p, bool hessian) {
    wf_diff *d = p->d;
    wf_module *module = d->module;
    int count = module->output_count;
    wf_output *outputs = WF_NOTES(module, wf_output, (1 + WF_MOST_DERIVATIVES) * count);
    for (int i = 0; i < count; i++) outputs[i] = module->outputs[i];
    module->outputs = outputs;
    d->hessian_of = WF_NOTES(module, int, (1 + WF_MOST_DERIVATIVES) * count);
    for (int i = 0; i < count; i++) {
        const wf_output *output = &outputs[i];
        if (!wf_output_is_differentiable(output) ||
            (wf_count_coordinates(output) && !p->depends[i]))
            continue;
        for (int part = 0; part <= wf_is_ratio(output); part++) {
            int gradient = p->gradients[i][part] = add_output(d, i, WF_GRADIENT + part);
            if (hessian) d->hessian_of[gradient] = add_output(d, i, WF_HESSIAN + part);
        }
    }
    if (module->output_count == count)
        wf_cannot_derive(
            d, (wf_location){0},
            "the kernel has nothing to differentiate: no sum, mean or histogram's weight "
            "depends on the params");
}

void wf_build_derivative_fill(wf_builder *b, int output, const wf_inst *like,
                              wf_inst *const *components, wf_inst *value) {
    const wf_output *sum = &b->module->outputs[output];
    int coordinates = wf_count_coordinates(sum), order = wf_derivative_order(sum->derivative);
    wf_inst *operands[WF_MAX_AXES + 1];
    for (int i = 0; i < sum->axis_count; i++)
        operands[i] = i < coordinates           ? like->args[i]
                      : i < coordinates + order ? components[i - coordinates]
                                                : wf_build_int(b, 0);
    operands[sum->axis_count] = value;
    wf_build(b, WF_OP_FILL, WF_BOOL, sum->axis_count + 1, operands)->index = output;
}

static void build_seed(wf_builder *b, const wf_inst *fill, int gradient, wf_inst *value) {
    wf_build_derivative_fill(b, gradient, fill, (wf_inst *[2]){wf_build_int(b, 0)}, value);
}

static wf_inst *plant(void *context, wf_builder *b, wf_inst *inst) {
    const planter *p = context;
    if (!is_seeded(p->d, inst)) return inst;
    const wf_output *output = &b->module->outputs[inst->index];
    wf_inst *value = inst->args[output->axis_count];
    if (wf_is_ratio(output)) {
        wf_inst *weight = wf_build_convert(b, WF_F64, inst->args[output->axis_count + 1]);
        value = wf_build_binary(b, WF_OP_MUL, weight, wf_build_convert(b, WF_F64, value));
        build_seed(b, inst, p->gradients[inst->index][1], weight);
    }
    build_seed(b, inst, p->gradients[inst->index][0], value);
    return inst;
}

void wf_plant_seeds(wf_diff *d, bool hessian) {
    size_t count = (size_t)d->module->output_count;
    planter p = {d, WF_NOTES(d->module, bool, count),
                 wf_arena_alloc(&d->module->arena, count, sizeof *p.gradients)};
    wf_find_activity(d, false);
    wf_visit(&d->module->event->body, note_dependence, &p);
    add_outputs(&p, hessian);
    wf_rewrite(d->module, plant, &p);
}
