// mask.c: lets a gang of events share one path through the code.
//
// Afterwards every branch is the same for all lanes. Where they would have parted, the gang goes
// both ways, each under a mask of the lanes that it is for. A lane that takes an EXIT is noted at
// the target, and drops out of the masks until the gang gets there.
//
// Idle lanes hold rubbish, and must neither fault nor leave a trace. So each effect and each read
// at a varying address is given the mask. And since a scalar is only sure to make sense while some
// lane is active, code that might trap on one is skipped when none is.
#include "lower/passes.h"

enum { WORTH_SKIPPING = 12 }; // cheaper code than this is quicker to run than to jump over

typedef struct masker {
    wf_module *module;
    wf_var **left; // by BLOCK or LOOP, while inside it: the lanes that have left
    int *seen;     // by BLOCK or LOOP: the last search that met it
    int search;
} masker;

static wf_inst *varying(wf_inst *inst) {
    inst->varying = true;
    return inst;
}

static wf_inst *load_lanes(wf_builder *b, wf_var *var) {
    return varying(wf_build_load(b, var, NULL));
}

static wf_inst *those_with(wf_builder *b, wf_inst *mask, wf_inst *condition) {
    return varying(wf_build_binary(b, WF_OP_AND, mask, condition));
}

static wf_inst *those_without(wf_builder *b, wf_inst *mask, wf_inst *condition) {
    return those_with(b, mask, varying(wf_build_unary(b, WF_OP_NOT, condition)));
}

static wf_inst *any(wf_builder *b, wf_inst *mask) { return wf_build_unary(b, WF_OP_ANY, mask); }

// Whether it may run with no lane active.
static bool is_harmless(const masker *m, const wf_inst *inst) {
    switch (inst->op) {
    case WF_OP_CONVERT:
        return !wf_type_is_float(inst->args[0]->type) || wf_type_is_float(inst->type);
    case WF_OP_DECLARE:
    case WF_OP_LOAD:
    case WF_OP_STORE: return !inst->var->array;
    case WF_OP_DATA: return wf_is_const(inst->args[0], 0);
    case WF_OP_EXIT: return m->left[inst->target->id];
    case WF_OP_IF: return true;
    default: return wf_yields_value(inst) && inst->op != WF_OP_ITEM && inst->op != WF_OP_TWINS;
    }
}

// Whether all from `first` to the end of its block is harmless, and within the budget.
static bool may_run_idle(const masker *m, const wf_inst *first, int *budget) {
    for (const wf_inst *inst = first; inst; inst = inst->next) {
        *budget -= wf_cost(inst);
        if (*budget < 0 || !is_harmless(m, inst)) return false;
        if (!may_run_idle(m, inst->body.first, budget) ||
            !may_run_idle(m, inst->otherwise.first, budget))
            return false;
    }
    return true;
}

static bool needs_guard(const masker *m, const wf_inst *first) {
    return !may_run_idle(m, first, &(int){WORTH_SKIPPING});
}

// The notes of the targets around a statement that lanes may leave it for.
typedef struct escapes {
    masker *m;
    wf_var **left;
    int count;
} escapes;

static void note_escape(void *context, wf_inst *inst) {
    escapes *e = context;
    masker *m = e->m;
    if (inst->op != WF_OP_EXIT || !m->left[inst->target->id] ||
        m->seen[inst->target->id] == m->search)
        return;
    m->seen[inst->target->id] = m->search;
    WF_PUSH(&m->module->arena, e->left, e->count, m->left[inst->target->id]);
}

static escapes find_escapes(masker *m, const wf_inst *inst) {
    escapes e = {.m = m};
    m->search++;
    wf_visit(&inst->body, note_escape, &e);
    wf_visit(&inst->otherwise, note_escape, &e);
    return e;
}

static wf_inst *those_remaining(wf_builder *b, wf_inst *mask, escapes gone) {
    for (int i = 0; i < gone.count; i++) mask = those_without(b, mask, load_lanes(b, gone.left[i]));
    return mask;
}

static wf_inst *mask_code(masker *m, wf_builder b, wf_inst *first, wf_inst *mask, wf_inst *loop);

static void mask_in_place(masker *m, const wf_builder *b, wf_block *block, wf_inst *mask) {
    mask_code(m, wf_inside(b, block), wf_block_take(block), mask, NULL);
}

static void mask_branch(masker *m, wf_builder *b, wf_inst *first, wf_inst *mask) {
    wf_block *block = needs_guard(m, first) ? &wf_build_if(b, any(b, mask))->body : b->block;
    mask_code(m, wf_inside(b, block), first, mask, NULL);
}

static void mask_if(masker *m, wf_builder *b, wf_inst *inst, wf_inst *mask) {
    wf_inst *condition = inst->args[0];
    if (!inst->varying) {
        wf_block_append(b->block, inst);
        mask_in_place(m, b, &inst->body, mask);
        mask_in_place(m, b, &inst->otherwise, mask);
        return;
    }
    if (inst->body.first) mask_branch(m, b, inst->body.first, those_with(b, mask, condition));
    if (inst->otherwise.first)
        mask_branch(m, b, inst->otherwise.first, those_without(b, mask, condition));
}

static wf_var *build_lanes(wf_builder *b, const char *name) {
    wf_var *var = wf_build_local(b, name, WF_BOOL);
    var->varying = true;
    return var;
}

// Each round hands the next the lanes that remain.
static void mask_loop(masker *m, wf_builder *b, wf_inst *loop, wf_inst *mask) {
    wf_var *remaining = find_escapes(m, loop).count ? build_lanes(b, "remaining") : NULL;
    if (remaining) wf_build_store(b, remaining, mask, NULL);
    wf_block_append(b->block, loop);
    wf_inst *first = wf_block_take(&loop->body);
    wf_builder body = wf_inside(b, &loop->body);
    mask = mask_code(m, body, first, remaining ? load_lanes(&body, remaining) : mask, loop);
    if (remaining && !wf_ends_in_exit(&loop->body)) wf_build_store(&body, remaining, mask, NULL);
}

static void mask_target(masker *m, wf_builder *b, wf_inst *inst, wf_inst *mask) {
    if (inst->varying) m->left[inst->id] = build_lanes(b, "left");
    if (inst->op == WF_OP_LOOP) {
        mask_loop(m, b, inst, mask);
    } else {
        wf_block_append(b->block, inst);
        mask_in_place(m, b, &inst->body, mask);
    }
    m->left[inst->id] = NULL;
}

// The branch of an IF that all lanes leave by, if none leaves by the other. The condition then
// tells which remain, and most notes of those that have left are never read.
static const wf_block *only_way_out(masker *m, const wf_inst *inst) {
    if (inst->op != WF_OP_IF || !inst->varying) return NULL;
    const wf_block *out = wf_ends_in_exit(&inst->body) ? &inst->body : &inst->otherwise;
    escapes e = {.m = m};
    m->search++;
    wf_visit(out == &inst->body ? &inst->otherwise : &inst->body, note_escape, &e);
    return wf_ends_in_exit(out) && !e.count ? out : NULL;
}

static void mask_store(wf_builder *b, wf_inst *store, wf_inst *mask) {
    wf_inst *index = store->var->array ? store->args[1] : NULL;
    if (index && index->varying) {
        store->mask = mask;
    } else if (store->varying) {
        wf_inst *old = varying(wf_build_load(b, store->var, index));
        store->args[0] = varying(wf_build_select(b, mask, store->args[0], old));
    }
}

static void mask_simple(wf_builder *b, wf_inst *inst, wf_inst *mask) {
    switch (inst->op) {
    case WF_OP_STORE: mask_store(b, inst, mask); break;
    case WF_OP_LOAD:
    case WF_OP_OFFSET:
    case WF_OP_ITEM:
    case WF_OP_TWINS:
    case WF_OP_DATA:
        if (inst->arg_count && inst->args[0]->varying) inst->mask = mask;
        break;
    case WF_OP_CHECK:
        if (inst->args[0]->varying)
            inst->args[0] =
                wf_build_unary(b, WF_OP_NOT, any(b, those_without(b, mask, inst->args[0])));
        break;
    case WF_OP_SOME:
        inst->op = WF_OP_ANY;
        inst->args[0] = those_with(b, mask, inst->args[0]);
        break;
    case WF_OP_CALL: {
        wf_inst **args = WF_NEW(&b->module->arena, wf_inst *, (size_t)inst->arg_count + 1);
        for (int i = 0; i < inst->arg_count; i++) args[i] = inst->args[i];
        args[inst->arg_count++] = mask;
        inst->args = args;
        break;
    }
    case WF_OP_GET:
    case WF_OP_PUT:
    case WF_OP_CLAIM:
    case WF_OP_CROWDED:
    case WF_OP_PARK:
    case WF_OP_PARKED:
    case WF_OP_COUNT:
    case WF_OP_DEPOSIT:
    case WF_OP_BEST:
    case WF_OP_POST:
    case WF_OP_APPEND: inst->mask = mask; break;
    default: break;
    }
    wf_block_append(b->block, inst);
}

// Masks the instructions from `first` on. `loop` is the LOOP whose body they are, if any, and then
// the lanes that get to its end are returned.
static wf_inst *mask_code(masker *m, wf_builder b, wf_inst *first, wf_inst *mask, wf_inst *loop) {
    wf_inst *way_out = loop; // what to leave once no lane remains
    for (wf_inst *inst = first, *next; inst; inst = next) {
        next = inst->next;
        b.where = inst->where;
        if (inst->op == WF_OP_EXIT && m->left[inst->target->id]) {
            wf_var *left = m->left[inst->target->id];
            wf_build_store(
                &b, left, varying(wf_build_binary(&b, WF_OP_OR, load_lanes(&b, left), mask)), NULL);
            if (loop) wf_build_exit(&b, loop);
            return NULL;
        }
        if (inst->op == WF_OP_EXIT || !(wf_ops[inst->op].flags & WF_CONTROL)) {
            mask_simple(&b, inst, mask);
            continue;
        }
        escapes gone = find_escapes(m, inst);
        const wf_block *out = gone.count ? only_way_out(m, inst) : NULL;
        (inst->op == WF_OP_IF ? mask_if : mask_target)(m, &b, inst, mask);
        if (!gone.count || (!next && !loop)) continue;
        mask = !out ? those_remaining(&b, mask, gone)
                    : (out == &inst->body ? those_without : those_with)(&b, mask, inst->args[0]);
        if (!loop && !needs_guard(m, next)) continue;
        if (!way_out) {
            way_out = wf_build(&b, WF_OP_BLOCK, WF_BOOL, 0, NULL);
            b.block = &way_out->body;
        }
        wf_build_exit_unless(&b, any(&b, mask), way_out);
    }
    return mask;
}

// Every function, the event function too, takes its mask as a last value.
void wf_mask(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    masker m = {.module = module,
                .left = WF_NOTES(module, wf_var *, module->inst_count),
                .seen = WF_NOTES(module, int, module->inst_count)};
    WF_EACH_FUNCTION (function, module) {
        wf_var *active = wf_new_var(module, "active", WF_STORAGE_VALUE, WF_BOOL);
        active->varying = true;
        WF_PUSH(&module->arena, function->values, function->value_count, active);
        wf_builder b = {.module = module, .block = &function->body};
        wf_inst *first = wf_block_take(&function->body);
        mask_code(&m, b, first, load_lanes(&b, active), NULL);
    }
}
