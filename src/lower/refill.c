// refill.c: lets the lanes that have finished one long loop start new events while others go on.
//
// The event function becomes a loop over turns, and takes its events itself. When too few lanes are
// left in the long loop, they set it aside until the next turn. The others finish their events,
// take new ones, and catch up:
//
//                            loop {
//                                if (!inside) { take the next event, or stop }
//                                block turn {
//     before                         if (!inside) { before }
//     loop { body }       =>         inside = false
//                                    loop { body; if (!crowded) { inside = true; exit turn } }
//     after                          after
//                            } }
//
// The long loop may lie within branches and other loops: each gets the same treatment. Whatever
// `before` leaves for later code moves to variables that outlast a turn. All this is still the code
// of one event at a time, so it suits a GPU's threads as it stands, and a gang once it is masked.
// But a warp's threads drift apart unless they vote, so there none stops until all are out of
// events.
#include "lower/passes.h"

enum { WORTH_REFILLING = 24, SHORT_ARRAY = 64 };

typedef struct inst_notes {
    wf_inst *parent;
    bool on_path;   // it is the long loop, or holds it
    int stretch;    // the `before` that it lies in, from 1, or 0
    wf_var *kept;   // the variable that takes its value beyond that
    bool invariant; // the same for all events, and safe to compute at any time
} inst_notes;

typedef struct refiller {
    wf_module *module;
    inst_notes *insts;
    int known;          // instructions with lower ids have notes
    int *var_stretches; // the same for variables, or -1 for those that are used beyond theirs
    int stretch_count;
    wf_inst *loop, *turn;
    int64_t loop_cost;
    wf_var *inside;
    wf_builder outside; // for the declarations that outlast a turn
} refiller;

// ---- Choosing the loop

static void add_cost(void *total, wf_inst *inst) {
    *(int64_t *)total += wf_cost(inst) + (inst->callee ? wf_block_cost(&inst->callee->body) : 0);
}

static void find_loop(refiller *r, const wf_block *block, wf_inst *parent) {
    WF_EACH (inst, block) {
        r->insts[inst->id].parent = parent;
        if (inst->op != WF_OP_LOOP || !inst->varying || wf_ends_in_exit(&inst->body)) {
            find_loop(r, &inst->body, inst);
            find_loop(r, &inst->otherwise, inst);
            continue;
        }
        int64_t cost = 0;
        wf_visit(&inst->body, add_cost, &cost);
        if (cost <= r->loop_cost) continue;
        r->loop = inst;
        r->loop_cost = cost;
    }
}

// The dearest loop of the event function that lanes may leave at different times.
static refiller start(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    refiller r = {.module = module,
                  .insts = WF_NOTES(module, inst_notes, module->inst_count),
                  .known = module->inst_count,
                  .var_stretches = WF_NOTES(module, int, module->var_count),
                  .loop_cost = WORTH_REFILLING};
    wf_find_varying(lowered);
    find_loop(&r, &module->event->body, NULL);
    wf_forget_varying(lowered);
    return r;
}

int64_t wf_ragged_loop_cost(wf_lowered *lowered) {
    refiller r = start(lowered);
    return r.loop ? r.loop_cost : 0;
}

// ---- Finding what must outlast a turn

static bool is_invariant(const refiller *r, const wf_inst *inst) {
    if (inst->op == WF_OP_DATA) return wf_is_const(inst->args[0], 0);
    bool may_be = (wf_ops[inst->op].flags & WF_PURE) || inst->op == WF_OP_PRESENT;
    if (inst->op == WF_OP_CONVERT && wf_type_is_integer(inst->type))
        may_be = !wf_type_is_float(inst->args[0]->type);
    for (int i = 0; i < inst->arg_count; i++) may_be &= r->insts[inst->args[i]->id].invariant;
    return may_be;
}

static wf_inst *next_on_path(const refiller *r, const wf_block *block) {
    WF_EACH (inst, block)
        if (inst->id < r->known && r->insts[inst->id].on_path) return inst;
    return NULL;
}

static void note_var(refiller *r, const wf_var *var, int stretch) {
    int *own = &r->var_stretches[var->id];
    if (*own > 0 && *own != stretch) *own = -1;
}

static void survey(refiller *r, const wf_block *block, int stretch) {
    wf_inst *ahead = next_on_path(r, block);
    int before = ahead ? ++r->stretch_count : 0;
    WF_EACH (inst, block) {
        if (inst == ahead) before = 0;
        int here = before ? before : stretch;
        inst_notes *notes = &r->insts[inst->id];
        notes->invariant = is_invariant(r, inst);
        notes->stretch = notes->invariant ? 0 : before;
        if (inst->op == WF_OP_DECLARE) r->var_stretches[inst->var->id] = before;

        for (int i = 0; i < inst->arg_count; i++) {
            inst_notes *used = &r->insts[inst->args[i]->id];
            if (used->stretch && used->stretch != here && !used->kept)
                used->kept = wf_build_local(&r->outside, "kept", inst->args[i]->type);
        }
        if (inst->var) note_var(r, inst->var, here);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            note_var(r, inst->references[i], here);
        survey(r, &inst->body, here);
        survey(r, &inst->otherwise, here);
    }
}

// ---- Rebuilding

// Each use of a kept value loads it, so that it takes no register in between.
static void load_kept(refiller *r, wf_builder *b, wf_inst *inst, int stretch) {
    for (int i = 0; i < inst->arg_count; i++) {
        const inst_notes *used = &r->insts[inst->args[i]->id];
        if (used->kept && used->stretch != stretch)
            inst->args[i] = wf_build_load(b, used->kept, NULL);
    }
}

static void build_clearing(wf_builder *b, wf_var *var) {
    wf_inst *zero = wf_build_const(b, var->type, 0);
    if (!var->array) {
        wf_build_store(b, var, zero, NULL);
    } else if (var->size > SHORT_ARRAY) {
        wf_build_zeroing(b, var, wf_build_int(b, var->size));
    } else {
        for (int32_t i = 0; i < var->size; i++) wf_build_store(b, var, zero, wf_build_int(b, i));
    }
}

static void rebuild(refiller *r, wf_block *block, int stretch);

static void move(refiller *r, wf_builder *b, wf_inst *inst, int stretch) {
    if (inst->op == WF_OP_DECLARE && r->var_stretches[inst->var->id] < 0) {
        wf_build_declare(&r->outside, inst->var, NULL);
        if (!inst->arg_count) build_clearing(b, inst->var); // else the code that follows does it
        return;
    }
    load_kept(r, b, inst, stretch);
    wf_block_append(b->block, inst);
    rebuild(r, &inst->body, stretch);
    rebuild(r, &inst->otherwise, stretch);
    if (r->insts[inst->id].kept) wf_build_store(b, r->insts[inst->id].kept, inst, NULL);
}

static void build_way_aside(refiller *r) {
    wf_builder b = {.module = r->module, .block = &r->loop->body};
    wf_inst *crowded = wf_build(&b, WF_OP_CROWDED, WF_BOOL, 0, NULL);
    b.block = &wf_build_if(&b, crowded)->otherwise;
    wf_build_store(&b, r->inside, wf_build_const(&b, WF_BOOL, true), NULL);
    wf_build_exit(&b, r->turn);
}

// The condition of a branch on the path is kept like any other value, so a lane finds its way back.
static void rebuild(refiller *r, wf_block *block, int stretch) {
    wf_inst *ahead = next_on_path(r, block), *inst = wf_block_take(block), *next;
    wf_builder b = {.module = r->module, .block = block};
    if (ahead) {
        wf_block fresh = {0};
        wf_builder before = wf_inside(&b, &fresh);
        for (; inst != ahead; inst = next) {
            next = inst->next;
            const inst_notes *notes = &r->insts[inst->id];
            move(r, notes->invariant ? &b : &before, inst, notes->stretch);
        }
        if (fresh.first) wf_build_if(&b, wf_build_load(&b, r->inside, NULL))->otherwise = fresh;
        if (ahead == r->loop)
            wf_build_store(&b, r->inside, wf_build_const(&b, WF_BOOL, false), NULL);
    }
    for (; inst; inst = next) {
        next = inst->next;
        move(r, &b, inst, stretch);
    }
}

void wf_refill(wf_lowered *lowered) {
    if (lowered->recipe.schedule.refill == WF_OFF) return;
    refiller r = start(lowered);
    for (wf_inst *inst = r.loop; inst; inst = r.insts[inst->id].parent)
        r.insts[inst->id].on_path = true;
    wf_block *body = &r.module->event->body, event = *body;
    wf_block_take(body);
    r.outside = (wf_builder){.module = r.module, .block = body};
    survey(&r, &event, 0);
    r.inside = wf_build_local(&r.outside, "inside", WF_BOOL);
    rebuild(&r, &event, 0);

    wf_inst *turns = wf_build(&r.outside, WF_OP_LOOP, WF_BOOL, 0, NULL);
    wf_builder b = wf_inside(&r.outside, &turns->body);
    wf_builder idle = wf_inside(&b, &wf_build_if(&b, wf_build_load(&b, r.inside, NULL))->otherwise);
    wf_build(&idle, WF_OP_CLAIM, WF_BOOL, 0, NULL);
    if (wf_for_gpu(lowered)) {
        wf_inst *claimed = wf_build(&b, WF_OP_CLAIMED, WF_BOOL, 0, NULL);
        wf_build_exit_unless(&b, wf_build_unary(&b, WF_OP_ANY, claimed), turns);
        b = wf_inside(&b, &wf_build_if(&b, claimed)->body);
    } else {
        wf_build_exit_unless(&idle, wf_build(&idle, WF_OP_CLAIMED, WF_BOOL, 0, NULL), turns);
    }
    r.turn = wf_build(&b, WF_OP_BLOCK, WF_BOOL, 0, NULL);
    r.turn->body = event;
    build_way_aside(&r);
}
