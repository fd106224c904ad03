// simplify.c: one walk that forwards stores to loads, folds, and computes each value only once.
//
// What the walk knows holds from where it was learnt to the end of that block, so knowledge is kept
// in a log that is unwound there. No rule changes a float's bits.
#include "base/bits.h"
#include "opt/opt.h"

typedef struct known_value {
    wf_inst *inst;
    wf_inst *truth; // a constant, where the way here shows what this bool is
    struct known_value *next;
} known_value;

typedef struct undo_entry {
    void **place, *before;
} undo_entry;

typedef struct simplifier {
    wf_module *module;
    void **contents; // by variable: the wf_inst that it holds, if that is known
    void **buckets;  // chains of known_value
    uint64_t bucket_count;
    undo_entry *log;
    int log_count, log_room;
} simplifier;

static void learn(simplifier *s, void **place, void *value) {
    undo_entry entry = {place, *place};
    if (s->log_count == s->log_room) WF_PUSH(&s->module->arena, s->log, s->log_room, entry);
    s->log[s->log_count++] = entry;
    *place = value;
}

static void unwind(simplifier *s, int mark) {
    while (s->log_count > mark) {
        undo_entry entry = s->log[--s->log_count];
        *entry.place = entry.before;
    }
}

static void **bucket_of(simplifier *s, const wf_inst *inst) {
    uint64_t hash =
        inst->bits * 31 + inst->op + 64 * (uint64_t)(inst->var ? inst->var->id : inst->index);
    for (int i = 0; i < inst->arg_count; i++) hash = hash * 1000003 + (uint64_t)inst->args[i]->id;
    return &s->buckets[(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32) * s->bucket_count >> 32];
}

static bool same_value(const wf_inst *a, const wf_inst *b) {
    if (a->op != b->op || a->type != b->type || a->bits != b->bits || a->var != b->var ||
        a->index != b->index)
        return false;
    for (int i = 0; i < a->arg_count; i++)
        if (a->args[i] != b->args[i]) return false;
    return true;
}

static known_value *look_up(simplifier *s, const wf_inst *inst) {
    known_value *known = *bucket_of(s, inst);
    while (known && !same_value(known->inst, inst)) known = known->next;
    return known;
}

static void remember(simplifier *s, wf_inst *inst, wf_inst *truth) {
    void **bucket = bucket_of(s, inst);
    known_value *known = WF_NEW(&s->module->arena, known_value, 1);
    *known = (known_value){inst, truth, *bucket};
    learn(s, bucket, known);
}

static bool reads_variable(const wf_inst *inst) {
    return inst->op == WF_OP_LOAD && inst->var->storage <= WF_STORAGE_STATE;
}

// Appends a value to the block, unless an equal one is at hand.
static wf_inst *keep(simplifier *s, wf_block *block, wf_inst *inst) {
    known_value *known = look_up(s, inst);
    if (known) return known->truth ? known->truth : known->inst;
    wf_block_append(block, inst);
    remember(s, inst, NULL);
    return inst;
}

static wf_inst *constant(simplifier *s, wf_block *block, wf_type type, wf_scalar bits) {
    wf_inst probe = {.op = WF_OP_CONST, .type = type, .bits = bits};
    known_value *known = look_up(s, &probe);
    if (known) return known->inst;
    wf_inst *inst = wf_build_const(&(wf_builder){.module = s->module, .block = block}, type, bits);
    remember(s, inst, NULL);
    return inst;
}

static void assume(simplifier *s, wf_block *block, wf_inst *condition, bool truth, int depth) {
    if (condition->op == WF_OP_CONST || reads_variable(condition) || depth > 8) return;
    remember(s, condition, constant(s, block, WF_BOOL, truth));
    if (condition->op == WF_OP_NOT) assume(s, block, condition->args[0], !truth, depth + 1);
    if (condition->op == (truth ? WF_OP_AND : WF_OP_OR))
        for (int i = 0; i < 2; i++) assume(s, block, condition->args[i], truth, depth + 1);
}

static wf_inst *fold_constants(simplifier *s, wf_block *block, const wf_inst *inst) {
    wf_scalar args[3], bits;
    for (int i = 0; i < inst->arg_count; i++) {
        if (inst->args[i]->op != WF_OP_CONST) return NULL;
        args[i] = inst->args[i]->bits;
    }
    return wf_evaluate(inst, args, &bits) ? constant(s, block, inst->type, bits) : NULL;
}

// x op constant, for integers and bools.
static wf_inst *fold_identity(const wf_inst *inst) {
    wf_inst *x = inst->args[0], *y = inst->args[1];
    bool zero = wf_is_const(y, 0), ones = wf_is_const(y, wf_scalar_wrap(y->type, UINT64_MAX));
    switch (inst->op) {
    case WF_OP_ADD:
    case WF_OP_SUB:
    case WF_OP_XOR:
    case WF_OP_SHL:
    case WF_OP_SHR: return zero ? x : NULL;
    case WF_OP_MUL: return zero ? y : wf_is_const(y, 1) ? x : NULL;
    case WF_OP_AND: return zero ? y : ones || x == y ? x : NULL;
    case WF_OP_OR: return ones ? y : zero || x == y ? x : NULL;
    case WF_OP_NE: // a bool that was made a number is being made a bool again
        return zero && x->op == WF_OP_SELECT && wf_is_const(x->args[1], 1) &&
                       wf_is_const(x->args[2], 0)
                   ? x->args[0]
                   : NULL;
    default: return NULL;
    }
}

// May also turn the SELECT into a cheaper instruction, in place.
static wf_inst *fold_select(wf_inst *inst) {
    wf_inst *condition = inst->args[0], *x = inst->args[1], *y = inst->args[2];
    if (condition->op == WF_OP_CONST) return condition->bits ? x : y;
    if (x == y) return x;
    if (condition->op != WF_OP_LT || !wf_type_is_float(inst->type) || inst->index) return NULL;
    bool lesser = condition->args[0] == x && condition->args[1] == y;
    if (!lesser && !(condition->args[0] == y && condition->args[1] == x)) return NULL;
    inst->op = lesser ? WF_OP_LESSER : WF_OP_GREATER;
    inst->args++;
    inst->arg_count = 2;
    return NULL;
}

// Arithmetic on derivatives: see ir/hints.h. A product's factors keep their order.
static wf_inst *fold_linear(simplifier *s, wf_block *block, wf_inst *inst) {
    wf_scalar one = inst->type == WF_F32 ? wf_bits_of_float(1) : wf_bits_of_double(1);
    for (int i = 0; inst->arg_count == 2 && i < 2; i++) {
        if (wf_is_zero_real(inst->args[i])) return inst->args[inst->op == WF_OP_MUL ? i : !i];
        if (inst->op == WF_OP_MUL && wf_is_const(inst->args[i], one)) return inst->args[!i];
    }
    return inst->op == WF_OP_SELECT ? fold_select(inst) : fold_constants(s, block, inst);
}

static wf_inst *fold(simplifier *s, wf_block *block, wf_inst *inst) {
    if (inst->index) return fold_linear(s, block, inst);
    wf_inst *folded = fold_constants(s, block, inst), **args = inst->args;
    if (folded) return folded;
    if ((wf_ops[inst->op].flags & WF_COMMUTES) && args[0]->op == WF_OP_CONST) {
        wf_inst *first = args[0];
        args[0] = args[1];
        args[1] = first;
    }
    if (inst->op == WF_OP_SELECT) return fold_select(inst);
    if ((inst->op == WF_OP_NOT || inst->op == WF_OP_BITCAST) && args[0]->op == inst->op)
        return args[0]->args[0];
    return inst->arg_count == 2 && !wf_type_is_float(args[0]->type) ? fold_identity(inst) : NULL;
}

static wf_inst *simplify_load(simplifier *s, wf_block *block, wf_inst *load) {
    const wf_var *var = load->var;
    if (var->storage == WF_STORAGE_CONSTANT && !var->opaque) {
        if (!var->array) return constant(s, block, var->type, var->values[0]);
        const wf_inst *index = load->args[0];
        if (index->op == WF_OP_CONST && index->bits < (wf_scalar)var->size)
            return constant(s, block, var->type, var->values[index->bits]);
    }
    if (!reads_variable(load)) return keep(s, block, load);
    if (s->contents[var->id]) return s->contents[var->id];
    wf_block_append(block, load);
    if (wf_is_own_scalar(var)) learn(s, &s->contents[var->id], load);
    return load;
}

static wf_inst *simplify_value(simplifier *s, wf_block *block, wf_inst *inst) {
    if (inst->op == WF_OP_LOAD) return simplify_load(s, block, inst);
    bool foldable = (wf_ops[inst->op].flags & WF_PURE) && inst->op != WF_OP_CONST;
    wf_inst *folded = foldable ? fold(s, block, inst) : NULL;
    return folded ? folded : keep(s, block, inst);
}

static void forget(simplifier *s, const wf_var *var) {
    if (s->contents[var->id]) learn(s, &s->contents[var->id], NULL);
}

static void forget_changes(void *context, wf_inst *inst) {
    if (inst->op == WF_OP_STORE) forget(context, inst->var);
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        forget(context, inst->references[i]);
}

static void simplify_into(simplifier *s, wf_block *block, wf_inst *first);

// Simplifies a nested block, in which `condition`, if there is one, is `truth`.
static void simplify_nested(simplifier *s, wf_block *block, wf_inst *condition, bool truth) {
    int mark = s->log_count;
    wf_inst *first = wf_block_take(block);
    if (condition && first) assume(s, block, condition, truth, 0);
    simplify_into(s, block, first);
    unwind(s, mark);
}

static void simplify_if(simplifier *s, wf_block *block, wf_inst *inst) {
    wf_inst *condition = inst->args[0];
    if (condition->op == WF_OP_CONST && !wf_is_either(inst)) {
        simplify_into(s, block, (condition->bits ? inst->body : inst->otherwise).first);
        return;
    }
    wf_block_append(block, inst);
    simplify_nested(s, &inst->body, condition, true);
    simplify_nested(s, &inst->otherwise, condition, false);
    for (int truth = 0; truth < 2; truth++) {
        const wf_block *branch = truth ? &inst->body : &inst->otherwise;
        if (wf_ends_in_exit(branch)) {
            assume(s, block, condition, !truth, 0);
        } else {
            wf_visit(branch, forget_changes, s);
        }
    }
}

static void simplify_statement(simplifier *s, wf_block *block, wf_inst *inst) {
    if (inst->op == WF_OP_CHECK && wf_is_const(inst->args[0], true)) return;
    wf_block_append(block, inst);
    switch (inst->op) {
    case WF_OP_CHECK: assume(s, block, inst->args[0], true, 0); break;
    case WF_OP_CALL: forget_changes(s, inst); break;
    case WF_OP_DECLARE:
    case WF_OP_STORE:
        if (!wf_is_own_scalar(inst->var)) break;
        learn(s, &s->contents[inst->var->id],
              inst->op == WF_OP_STORE ? inst->args[0] : constant(s, block, inst->var->type, 0));
        break;
    case WF_OP_LOOP:
        wf_visit(&inst->body, forget_changes, s);
        simplify_nested(s, &inst->body, NULL, false);
        break;
    case WF_OP_BLOCK:
        simplify_nested(s, &inst->body, NULL, false);
        wf_visit(&inst->body, forget_changes, s);
        break;
    default: break;
    }
}

static void simplify_into(simplifier *s, wf_block *block, wf_inst *first) {
    for (wf_inst *inst = first, *next; inst && !wf_ends_in_exit(block); inst = next) {
        next = inst->next;
        wf_follow_replacements(inst);
        for (int i = 0; i < inst->arg_count; i++) {
            known_value *known = inst->args[i]->type == WF_BOOL ? look_up(s, inst->args[i]) : NULL;
            if (known && known->truth) inst->args[i] = known->truth;
        }
        if (wf_yields_value(inst)) {
            wf_inst *value = simplify_value(s, block, inst);
            if (value != inst) inst->replacement = value;
        } else if (inst->op == WF_OP_IF) {
            simplify_if(s, block, inst);
        } else {
            simplify_statement(s, block, inst);
        }
    }
}

void wf_simplify(wf_optimiser *o) {
    int buckets = 1024 + o->module->inst_count / 8;
    simplifier s = {.module = o->module,
                    .contents = WF_NOTES(o->module, void *, o->module->var_count),
                    .buckets = WF_NOTES(o->module, void *, buckets),
                    .bucket_count = (uint64_t)buckets};
    WF_EACH_FUNCTION (function, o->module) simplify_nested(&s, &function->body, NULL, false);
}
