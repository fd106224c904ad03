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

// An element that is chosen at run time goes straight to its sum. So an event pays for the params
// that it reads, however many there are.
static void reach_param(const reverser *r, wf_builder *b, const wf_inst *load, wf_inst *adjoint) {
    wf_diff *d = r->d;
    if (load->arg_count && load->args[0]->op != WF_OP_CONST) {
        build_fill(r, b, wf_build_component(d, b, load), adjoint);
        return;
    }
    wf_scalar element = load->arg_count ? load->args[0]->bits : 0;
    if (element >= (wf_scalar)wf_shape_width(&d->module->params[load->var->index].shape)) return;
    wf_var **sum = &r->components[(wf_scalar)d->first_component[load->var->index] + element];
    if (!*sum) *sum = wf_new_derivative(d, NULL, load->type);
    add_to(b, *sum, NULL, adjoint);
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
    for (int i = 0; i < inst->arg_count; i++)
        if (wf_passes_on(inst, i) && wf_is_useful(d, inst->args[i]))
            contribute(d, b, inst->args[i], wf_times_partial(b, adjoint, inst, i, true));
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

// Makes `place`, which is no longer primal, a BLOCK with the sweep of all that came before it.
// `seed` is a fill there that starts it, or NULL if those lie on the way.
static void sweep_from(reverser *r, wf_inst *place, wf_inst *seed) {
    wf_diff *d = r->d;
    wf_block frame = {0}, code = {0};
    wf_builder b = {d->module, &code, r->seed.where};
    d->frame = &frame;
    r->components = WF_NOTES(d->module, wf_var *, d->components.bins);
    if (seed) reverse_statement(r, &b, seed);
    if (!seed) reverse_block(r, &b, &d->module->event->body);
    for (const wf_inst *at = seed; at; at = wf_note_of(d, at)->parent) {
        wf_inst *parent = wf_note_of(d, at)->parent;
        reverse_statements(r, &b, wf_note_of(d, at)->block, at);
        if (parent && parent->op == WF_OP_LOOP && r->carried)
            wf_replay_loop(d, &b, parent, true, true, reverse_block, r);
    }
    b.where = r->seed.where;
    for (int32_t i = 0; i < d->components.bins; i++)
        if (r->components[i])
            build_fill(r, &b, wf_build_int(&b, i), wf_build_load(&b, r->components[i], NULL));
    wf_block_splice(&frame, &code);
    place->body = frame;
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
            d->sweep++;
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
