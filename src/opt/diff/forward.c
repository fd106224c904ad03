// forward.c: gets the Hessian from the gradient's code, by a forward sweep for each component.
//
// That code runs once, and the sweeps are a loop behind it. Only the lower triangle is filled.
#include "opt/diff/loop.h"

typedef struct forwarder {
    wf_diff *d;
    wf_inst *direction;
} forwarder;

static wf_inst *tangent_of(wf_diff *d, wf_builder *b, const wf_inst *value) {
    wf_inst *tangent = wf_note_of(d, value)->tangent;
    return tangent ? tangent : wf_build_real(b, value->type, 0);
}

static wf_inst *build_tangent(const forwarder *f, wf_builder *b, const wf_inst *inst) {
    wf_diff *d = f->d;
    wf_inst *sum = wf_build_real(b, inst->type, 0);
    if (wf_is_varied(d, inst->var)) {
        wf_inst *moves = wf_build_binary(b, WF_OP_EQ, wf_build_component(d, b, inst), f->direction);
        return wf_build_select(b, moves, wf_build_real(b, inst->type, 1), sum);
    }
    if (inst->op == WF_OP_LOAD)
        return wf_build_load(b, wf_derivative_of(d, inst->var),
                             inst->arg_count ? *inst->args : NULL);
    if (inst->op == WF_OP_SELECT) {
        wf_inst *x = tangent_of(d, b, inst->args[1]), *y = tangent_of(d, b, inst->args[2]);
        return wf_build_select(b, inst->args[0], x, y);
    }
    for (int i = 0; i < inst->arg_count; i++) {
        wf_inst *tangent = wf_note_of(d, inst->args[i])->tangent;
        if (tangent && wf_passes_on(inst, i))
            sum = wf_build_sum(b, sum, wf_times_partial(b, tangent, inst, i, false));
    }
    return sum;
}

static void build_fill(const forwarder *f, wf_builder *b, const wf_inst *fill) {
    wf_inst *row = fill->args[wf_count_coordinates(&b->module->outputs[fill->index])];
    wf_inst *lower = wf_build_binary(b, WF_OP_LE, f->direction, row);
    wf_builder in = wf_inside(b, &wf_build_if(b, lower)->body);
    wf_build_derivative_fill(&in, f->d->hessian_of[fill->index], fill,
                             (wf_inst *[]){row, f->direction},
                             tangent_of(f->d, &in, fill->args[fill->arg_count - 1]));
}

static void forward_block(void *, wf_builder *, wf_block *);

static void forward_statement(forwarder *f, wf_builder *b, wf_inst *inst) {
    b->where = inst->where;
    switch (inst->op) {
    case WF_OP_FILL: build_fill(f, b, inst); break;
    case WF_OP_STORE:
        wf_build_store(b, wf_derivative_of(f->d, inst->var), tangent_of(f->d, b, inst->args[0]),
                       inst->arg_count > 1 ? inst->args[1] : NULL);
        break;
    case WF_OP_IF: {
        wf_inst *fork = wf_build_if(b, inst->args[0]);
        forward_block(f, &(wf_builder){b->module, &fork->body, b->where}, &inst->body);
        forward_block(f, &(wf_builder){b->module, &fork->otherwise, b->where}, &inst->otherwise);
        break;
    }
    case WF_OP_BLOCK: forward_block(f, b, &inst->body); break;
    case WF_OP_LOOP: wf_replay_loop(f->d, b, inst, false, false, forward_block, f); break;
    default: wf_note_of(f->d, inst)->tangent = build_tangent(f, b, inst);
    }
}

static void forward_block(void *context, wf_builder *b, wf_block *block) {
    forwarder *f = context;
    wf_builder passed = *b;
    wf_inst *gate = NULL; // that the next useful statement must wait for
    WF_EACH (inst, block) {
        if (wf_is_useful(f->d, inst)) {
            if (gate) passed = wf_if_passed(f->d, b, gate);
            gate = NULL;
            forward_statement(f, &passed, inst);
        }
        if (wf_may_leave(f->d, inst)) gate = inst;
    }
}

void wf_sweep_hessians(wf_diff *d) {
    wf_block *body = &d->module->event->body, sweeps = {0}, code = {0};
    wf_sweep_straight(d);
    wf_mark_gradients(d);
    wf_builder b = {.module = d->module, .block = &sweeps};
    wf_index_loop each = wf_begin_loop(&b, wf_build_int(&b, d->components.bins));
    d->frame = each.body.block;
    forward_block(&(forwarder){d, each.index}, &(wf_builder){.module = d->module, .block = &code},
                  body);
    wf_block_splice(each.body.block, &code);
    wf_end_loop(&each);
    wf_block_splice(body, &sweeps);
}
