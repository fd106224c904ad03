// reverse.c: replaces the seeds by sweeps that go backwards from them, and fill the gradient.
//
// All fills of an output without axes share one sweep, at the end of the event. A fill that has a
// cell of its own is swept from where it stands, and so is a lone one if no loop is in its way.
// Each value and variable has its adjoint in a variable, most of which the optimiser then removes.
#include "opt/diff/loop.h"

typedef struct reverser {
    wf_diff *d;
    wf_inst seed;        // with the output and the coordinates
    wf_var **components; // the adjoints of those that are read at constant indices
    wf_var **arrays;     // if nothing is filled: by param, those of the others
    bool carried;        // some loop changes a useful variable
} reverser;

static void add_to(wf_builder *b, wf_var *var, wf_inst *index, wf_inst *term) {
    wf_build_store(b, var, wf_build_sum(b, wf_build_load(b, var, index), term), index);
}

static wf_var *adjoint_of(wf_diff *d, const wf_inst *value) {
    wf_inst_note *note = wf_note_of(d, value);
    if (!note->adjoint) note->adjoint = wf_new_derivative(d, note->frame, value->type);
    return note->adjoint;
}

static void contribute(wf_diff *d, wf_builder *b, const wf_inst *value, wf_inst *term) {
    if (wf_is_useful(d, value)) add_to(b, adjoint_of(d, value), NULL, term);
}

static void build_fill(const reverser *r, wf_builder *b, wf_inst *component, wf_inst *adjoint) {
    wf_build_derivative_fill(b, r->seed.index, &r->seed, &component, adjoint);
}

static wf_var *adjoints_of_param(const reverser *r, const wf_inst *load) {
    wf_module *module = r->d->module;
    wf_var **array = &r->arrays[load->var->index];
    if (*array) return *array;
    *array = wf_new_derivative(r->d, NULL, load->type);
    (*array)->array = true;
    (*array)->size = wf_shape_width(&module->params[load->var->index].shape);
    return *array;
}

// An element that is chosen at run time goes straight to its sum. So an event pays for the params
// that it reads, however many there are.
static void reach_param(const reverser *r, wf_builder *b, const wf_inst *load, wf_inst *adjoint) {
    wf_diff *d = r->d;
    if (load->arg_count && load->args[0]->op != WF_OP_CONST) {
        if (r->arrays) add_to(b, adjoints_of_param(r, load), load->args[0], adjoint);
        if (!r->arrays) build_fill(r, b, wf_build_component(d, b, load), adjoint);
        return;
    }
    wf_scalar element = load->arg_count ? load->args[0]->bits : 0;
    if (element >= (wf_scalar)wf_shape_width(&d->module->params[load->var->index].shape)) return;
    wf_var **sum = &r->components[(wf_scalar)d->first_component[load->var->index] + element];
    if (!*sum) *sum = wf_new_derivative(d, NULL, load->type);
    add_to(b, *sum, NULL, adjoint);
}

// Where data make a product 0, no param can change it, however steep its root is.
static wf_inst *unless_constant(wf_diff *d, wf_builder *b, const wf_inst *inst, int operand,
                                wf_inst *adjoint) {
    wf_inst *factor = NULL;
    if (inst->op == WF_OP_MUL || (inst->op == WF_OP_FMA && operand < 2))
        factor = inst->args[!operand];
    if (inst->op == WF_OP_CHAIN && inst->index == WF_CHAIN_QUOTIENT) factor = inst->args[1];
    if (!factor || wf_is_useful(d, factor) || !wf_note_of(d, inst)->steep) return adjoint;
    return wf_build_if_chosen(b, wf_build_with(b, WF_OP_NE, factor, 0), true, adjoint);
}

static void reverse_value(const reverser *r, wf_builder *b, const wf_inst *inst) {
    wf_diff *d = r->d;
    if (!wf_note_of(d, inst)->adjoint) return;
    wf_inst *adjoint = wf_build_load(b, adjoint_of(d, inst), NULL);
    if (wf_is_varied(d, inst->var)) {
        reach_param(r, b, inst, adjoint);
    } else if (inst->op == WF_OP_LOAD) {
        add_to(b, wf_derivative_of(d, inst->var), inst->arg_count ? inst->args[0] : NULL, adjoint);
    }
    for (int i = 0; i < inst->arg_count; i++) {
        if (!wf_passes_on(inst, i) || !wf_is_useful(d, inst->args[i])) continue;
        wf_inst *reaching = unless_constant(d, b, inst, i, adjoint);
        contribute(d, b, inst->args[i], wf_times_partial(b, reaching, inst, i, true));
    }
}

static void reverse_store(wf_diff *d, wf_builder *b, const wf_inst *store) {
    wf_var *adjoint = wf_derivative_of(d, store->var);
    wf_inst *index = store->arg_count > 1 ? store->args[1] : NULL;
    contribute(d, b, store->args[0], wf_build_load(b, adjoint, index));
    wf_build_store(b, adjoint, wf_build_real(b, adjoint->type, 0), index);
}

static void reverse_block(void *, wf_builder *, wf_block *);

static void reverse_statement(reverser *r, wf_builder *b, wf_inst *inst) {
    b->where = inst->where;
    switch (inst->op) {
    case WF_OP_FILL: {
        const wf_inst *value = inst->args[inst->arg_count - 1];
        contribute(r->d, b, value, wf_build_real(b, value->type, 1));
        break;
    }
    case WF_OP_STORE: reverse_store(r->d, b, inst); break;
    case WF_OP_IF: {
        wf_inst *fork = wf_build_if(b, inst->args[0]);
        reverse_block(r, &(wf_builder){b->module, &fork->body, b->where}, &inst->body);
        reverse_block(r, &(wf_builder){b->module, &fork->otherwise, b->where}, &inst->otherwise);
        break;
    }
    case WF_OP_BLOCK: reverse_block(r, b, &inst->body); break;
    case WF_OP_LOOP: wf_replay_loop(r->d, b, inst, true, false, reverse_block, r); break;
    default: reverse_value(r, b, inst);
    }
}

// Up to `end`, which the primal has reached, or with NULL all that it has run.
static void reverse_statements(reverser *r, wf_builder *b, const wf_block *block,
                               const wf_inst *end) {
    struct statement {
        wf_inst *inst, *gate; // the second is the last before it that may have left
    } *list = NULL;
    int count = 0;
    wf_inst *gate = NULL;
    for (wf_inst *inst = block->first; inst != end; inst = inst->next) {
        if (wf_is_useful(r->d, inst))
            WF_PUSH(&b->module->arena, list, count, ((struct statement){inst, gate}));
        if (!end && wf_may_leave(r->d, inst)) gate = inst;
    }
    while (count) {
        gate = list[count - 1].gate;
        wf_builder passed = wf_if_passed(r->d, b, gate);
        while (count && list[count - 1].gate == gate)
            reverse_statement(r, &passed, list[--count].inst);
    }
}

static void reverse_block(void *context, wf_builder *b, wf_block *block) {
    reverse_statements(context, b, block, NULL);
}

// Builds the sweep of `start` and all that came before it, or with NULL of the whole event.
static void build_sweep(reverser *r, wf_builder *into, wf_inst *start) {
    wf_diff *d = r->d;
    wf_block code = {0};
    wf_builder b = wf_inside(into, &code);
    d->frame = into->block;
    r->components = WF_NOTES(d->module, wf_var *, d->components.bins);
    if (start && wf_yields_value(start))
        contribute(d, &b, start, wf_build_real(&b, start->type, 1));
    if (start) reverse_statement(r, &b, start);
    if (!start) reverse_block(r, &b, &d->module->event->body);
    for (const wf_inst *at = start; at; at = wf_note_of(d, at)->parent) {
        wf_inst *parent = wf_note_of(d, at)->parent;
        reverse_statements(r, &b, wf_note_of(d, at)->block, at);
        if (parent && parent->op == WF_OP_LOOP && r->carried)
            wf_replay_loop(d, &b, parent, true, true, reverse_block, r);
    }
    wf_block_splice(into->block, &code);
}

// Gives `place`, which is not to be primal, the sweep from a seed as its body.
static void sweep_from(reverser *r, wf_inst *place, wf_inst *seed) {
    wf_block code = {0};
    wf_builder b = {r->d->module, &code, r->seed.where};
    build_sweep(r, &b, seed);
    for (int32_t i = 0; i < r->d->components.bins; i++)
        if (r->components[i])
            build_fill(r, &b, wf_build_int(&b, i), wf_build_load(&b, r->components[i], NULL));
    place->body = code;
}

typedef struct operands {
    wf_inst **items;
    int count;
} operands;

static void link_param(const reverser *r, wf_builder *b, wf_var *param, wf_type type,
                       operands *chain) {
    wf_module *module = b->module;
    wf_var *array = r->arrays[param->index];
    for (int32_t i = 0; i < wf_shape_width(&module->params[param->index].shape); i++) {
        wf_var *scalar = r->components[r->d->first_component[param->index] + i];
        if (!scalar && !array) continue;
        wf_inst *index = param->array ? wf_build_int(b, i) : NULL;
        wf_inst *slope = scalar ? wf_build_load(b, scalar, NULL) : wf_build_real(b, param->type, 0);
        if (array) slope = wf_build_sum(b, slope, wf_build_load(b, array, index));
        wf_inst *x = wf_build_convert(b, type, wf_build_load(b, param, index));
        WF_PUSH(&module->arena, chain->items, chain->count, x);
        WF_PUSH(&module->arena, chain->items, chain->count, wf_build_convert(b, type, slope));
    }
}

wf_inst *wf_chain_to_params(wf_diff *d, wf_inst *value) {
    wf_module *module = d->module;
    wf_var **params = WF_NOTES(module, wf_var *, module->param_count);
    for (int i = 0; i < d->marked_count; i++)
        if (wf_is_varied(d, d->marked[i]->var))
            params[d->marked[i]->var->index] = d->marked[i]->var;
    reverser r = {.d = d, .arrays = WF_NOTES(module, wf_var *, module->param_count)};
    wf_block code = {0};
    wf_builder b = {module, &code, value->where};
    build_sweep(&r, &b, value);
    operands chain = {0};
    WF_PUSH(&module->arena, chain.items, chain.count, value);
    for (int i = 0; i < module->param_count; i++)
        if (params[i]) link_param(&r, &b, params[i], value->type, &chain);
    wf_inst *linked = wf_build(&b, WF_OP_CHAIN, value->type, chain.count, chain.items);
    wf_splice_after(d, value, &code);
    return linked;
}

static void remove_seed(wf_diff *d, wf_inst *seed) {
    seed->op = WF_OP_BLOCK;
    seed->arg_count = seed->index = 0;
    wf_note_of(d, seed)->block = NULL;
}

static void sweep_together(reverser *r, wf_inst *const *seeds, int count) {
    wf_diff *d = r->d;
    wf_block *body = &d->module->event->body, top = {0};
    wf_builder b = {d->module, &top, r->seed.where};
    wf_var *filled = wf_build_local(&b, "filled", WF_BOOL);
    wf_block_splice(&top, body);
    *body = top;
    b.block = body;
    sweep_from(r, wf_build_if(&b, wf_build_load(&b, filled, NULL)), NULL);
    for (int i = 0; i < count; i++) {
        remove_seed(d, seeds[i]);
        b.block = &seeds[i]->body;
        wf_build_store(&b, filled, wf_build_const(&b, WF_BOOL, true), NULL);
    }
}

typedef struct seed_list {
    wf_inst **items;
    int count;
} seed_list;

typedef struct gatherer {
    wf_diff *d;
    seed_list *lists; // by output
} gatherer;

static void gather_seed(void *context, wf_inst *inst) {
    const gatherer *g = context;
    if (inst->op != WF_OP_FILL || !g->d->module->outputs[inst->index].derivative) return;
    seed_list *list = &g->lists[inst->index];
    WF_PUSH(&g->d->module->arena, list->items, list->count, inst);
}

void wf_sweep_gradients(wf_diff *d) {
    gatherer g = {d, WF_NOTES(d->module, seed_list, d->module->output_count)};
    wf_visit(&d->module->event->body, gather_seed, &g);
    for (int output = 0; output < d->module->output_count; output++) {
        wf_inst **seeds = g.lists[output].items;
        bool has_cells = wf_count_coordinates(&d->module->outputs[output]) > 0;
        int count = g.lists[output].count, together = has_cells ? 1 : count;
        for (int first = 0; first < count; first += together) {
            wf_inst *seed = seeds[first];
            reverser r = {.d = d, .seed = *seed};
            wf_begin_sweep(d);
            for (int i = 0; i < together; i++) r.carried |= wf_mark_useful(d, seeds[first + i]);
            if (together > 1 || (!has_cells && r.carried && wf_note_of(d, seed)->loops)) {
                sweep_together(&r, seeds, count);
                continue;
            }
            wf_note_of(d, seed)->useful = false; // earlier iterations have had their sweeps
            sweep_from(&r, seed, seed);
            remove_seed(d, seed);
        }
    }
}
