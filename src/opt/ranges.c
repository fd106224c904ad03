// ranges.c: bounds every integer, to settle comparisons, bound loops and pick cheaper operations.
//
// A variable has one range, for all that is ever stored in it. A value's range narrows where a
// branch or a check has tested it. The walk repeats until the variables' ranges stop growing.
#include "base/bits.h"
#include "opt/opt.h"

enum { MOST_ROUNDS = 16 };

typedef __int128 wide;

typedef struct range {
    wide lo, hi;
} range;

typedef struct narrowing {
    range *place, before;
} narrowing;

typedef struct analysis {
    wf_module *module;
    int32_t longest;  // of the lists
    range *values;    // by instruction; a bool's is within 0 to 1
    range *variables; // by variable; they begin as just 0
    int inst_count;   // those that `values` has room for
    narrowing *log;
    int log_count, log_room;
    int round;
    bool grew;
} analysis;

static wide least(wide a, wide b) { return a < b ? a : b; }
static wide most(wide a, wide b) { return a > b ? a : b; }
static range join(range a, range b) { return (range){least(a.lo, b.lo), most(a.hi, b.hi)}; }
static bool within(range a, wide lo, wide hi) { return a.lo >= lo && a.hi <= hi; }

static range whole(wf_type type) {
    wide span = (wide)1 << (type == WF_BOOL ? 1 : 8 * wf_type_size(type));
    return wf_type_is_signed(type) ? (range){-span / 2, span / 2 - 1} : (range){0, span - 1};
}

static wide value_of(wf_type type, wf_scalar bits) {
    return wf_type_is_signed(type) ? (wide)(int64_t)bits : (wide)bits;
}

// The least 2^n - 1 that is at least x.
static wide all_ones(wide x) {
    wide ones = 0;
    while (ones < x) ones = 2 * ones + 1;
    return ones;
}

static range multiply(range x, range y, range all) {
    const wide limit = INT64_MAX;
    if (!within(x, -limit, limit) || !within(y, -limit, limit)) return (range){all.lo - 1, all.hi};
    range by_lo = {least(x.lo * y.lo, x.hi * y.lo), most(x.lo * y.lo, x.hi * y.lo)};
    return join(by_lo, (range){least(x.lo * y.hi, x.hi * y.hi), most(x.lo * y.hi, x.hi * y.hi)});
}

static range compare(wf_op op, range x, range y) {
    bool apart = x.hi < y.lo || y.hi < x.lo, same = x.lo == x.hi && y.lo == y.hi && !apart;
    switch (op) {
    case WF_OP_EQ: return (range){same, !apart};
    case WF_OP_NE: return (range){apart, !same};
    case WF_OP_LT: return (range){x.hi < y.lo, x.lo < y.hi};
    default: return (range){x.hi <= y.lo, x.lo <= y.hi};
    }
}

// The range of x op y before it wraps.
static range combine(const wf_inst *inst, range x, range y) {
    range all = whole(inst->type);
    bool natural = x.lo >= 0 && y.lo >= 0;
    bool fixed_shift = y.lo == y.hi && within(y, 0, 8 * (wide)wf_type_size(inst->type) - 1);
    switch (inst->op) {
    case WF_OP_ADD: return (range){x.lo + y.lo, x.hi + y.hi};
    case WF_OP_SUB: return (range){x.lo - y.hi, x.hi - y.lo};
    case WF_OP_MUL: return multiply(x, y, all);
    case WF_OP_DIV: return natural ? (range){0, x.hi / most(y.lo, 1)} : all;
    case WF_OP_REM: return natural ? (range){0, least(x.hi, most(y.hi - 1, 0))} : all;
    case WF_OP_AND:
        if (x.lo < 0 && y.lo < 0) return all;
        return (range){0, least(x.lo < 0 ? all.hi : x.hi, y.lo < 0 ? all.hi : y.hi)};
    case WF_OP_OR:
    case WF_OP_XOR: return natural ? (range){0, all_ones(most(x.hi, y.hi))} : all;
    case WF_OP_SHL:
        return fixed_shift ? multiply(x, (range){(wide)1 << y.lo, (wide)1 << y.lo}, all) : all;
    case WF_OP_SHR:
        return fixed_shift ? (range){x.lo >> y.lo, x.hi >> y.lo} : join(x, (range){0, 0});
    case WF_OP_EQ:
    case WF_OP_NE:
    case WF_OP_LT:
    case WF_OP_LE: return compare(inst->op, x, y);
    default: return all;
    }
}

static range loaded_range(const analysis *a, const wf_var *var) {
    if (var->storage == WF_STORAGE_LOCAL) return a->variables[var->id];
    if (var->storage == WF_STORAGE_INPUT) return whole(a->module->inputs[var->index].shape.type);
    return whole(var->type);
}

// Whether a float is NaN just when its first operand is.
static bool keeps_nans(const wf_inst *x) {
    return x->op == WF_OP_CONVERT || x->op == WF_OP_ABS || x->op == WF_OP_NEG;
}

// A float's range narrows to just 0 where it has passed a comparison.
static bool is_no_nan(const analysis *a, const wf_inst *x) {
    if (!wf_type_is_float(x->type) || within(a->values[x->id], 0, 0)) return true;
    return keeps_nans(x) && is_no_nan(a, x->args[0]);
}

static range range_of(const analysis *a, const wf_inst *inst) {
    range all = whole(inst->type), x[3] = {{0}};
    if (inst->op == WF_OP_NE && inst->args[0] == inst->args[1] && is_no_nan(a, inst->args[0]))
        return (range){0, 0};
    if (wf_type_is_float(inst->type)) return all;
    if (inst->op == WF_OP_LOAD) return loaded_range(a, inst->var);
    for (int i = 0; i < inst->arg_count; i++) {
        if (wf_type_is_float(inst->args[i]->type)) return all;
        x[i] = a->values[inst->args[i]->id];
    }
    range r = all;
    switch (inst->op) {
    case WF_OP_CONST: r.lo = r.hi = value_of(inst->type, inst->bits); break;
    case WF_OP_LENGTH:
        r = (range){0, inst->var->storage == WF_STORAGE_INPUT ? a->longest : INT32_MAX};
        break;
    case WF_OP_NEG: r = (range){-x[0].hi, -x[0].lo}; break;
    case WF_OP_CONVERT: r = x[0]; break;
    case WF_OP_SELECT: r = join(x[1], x[2]); break;
    default:
        if (inst->arg_count == 2) r = combine(inst, x[0], x[1]);
    }
    return within(r, all.lo, all.hi) ? r : all;
}

// An empty range would mean that this code never runs. It is simpler to learn nothing there.
static void narrow(analysis *a, const wf_inst *value, wide lo, wide hi) {
    range *place = &a->values[value->id], r = {most(place->lo, lo), least(place->hi, hi)};
    if (r.lo > r.hi) return;
    narrowing entry = {place, *place};
    if (a->log_count == a->log_room) WF_PUSH(&a->module->arena, a->log, a->log_room, entry);
    a->log[a->log_count++] = entry;
    *place = r;
}

static void assume_no_nan(analysis *a, const wf_inst *x) {
    if (!wf_type_is_float(x->type)) return;
    narrow(a, x, 0, 0);
    if (keeps_nans(x)) assume_no_nan(a, x->args[0]);
}

static void assume(analysis *a, const wf_inst *condition, bool truth, int depth) {
    wf_op op = condition->op;
    if (depth > 8) return;
    if (op == WF_OP_NOT) assume(a, condition->args[0], !truth, depth + 1);
    if (op == (truth ? WF_OP_AND : WF_OP_OR))
        for (int i = 0; i < 2; i++) assume(a, condition->args[i], truth, depth + 1);
    if (op < WF_OP_EQ || op > WF_OP_LE) return;
    if (wf_type_is_float(condition->args[0]->type)) {
        for (int i = 0; i < 2 && truth == (op != WF_OP_NE); i++)
            assume_no_nan(a, condition->args[i]);
        return;
    }

    const wf_inst *left = condition->args[!truth], *right = condition->args[truth];
    range x = a->values[left->id], y = a->values[right->id];
    if (op == WF_OP_LT || op == WF_OP_LE) {
        int gap = (op == WF_OP_LT) == truth;
        narrow(a, left, x.lo, y.hi - gap);
        narrow(a, right, x.lo + gap, y.hi);
    } else if ((op == WF_OP_EQ) == truth) {
        narrow(a, left, y.lo, y.hi);
        narrow(a, right, x.lo, x.hi);
    }
}

// After the first round, a bound that still moves goes straight to its type's limit.
static void store(analysis *a, const wf_var *var, range value) {
    range *r = &a->variables[var->id], all = whole(var->type);
    if (wf_type_is_float(var->type) || within(value, r->lo, r->hi)) return;
    if (value.lo < r->lo) r->lo = a->round ? all.lo : value.lo;
    if (value.hi > r->hi) r->hi = a->round ? all.hi : value.hi;
    a->grew = true;
}

static bool is_directly_in(const wf_block *block, const wf_inst *wanted) {
    WF_EACH (inst, block)
        if (inst == wanted) return true;
    return false;
}

// If every iteration ends up at this STORE, and it alone steps a counter that never wraps, the loop
// runs no more often than the counter has values. A LOOP's .bits are that bound, or 0 for none.
static void bound_loop(const analysis *a, wf_inst *loop, const wf_inst *inst) {
    const wf_inst *next = inst->args[0];
    if (!wf_is_own_scalar(inst->var) || !wf_type_is_integer(next->type)) return;
    if (next->op != WF_OP_ADD && next->op != WF_OP_SUB) return;
    const wf_inst *now = next->args[0], *step = next->args[1];
    if (now->op != WF_OP_LOAD || now->var != inst->var || step->op != WF_OP_CONST || !step->bits)
        return;
    range r = combine(next, a->values[now->id], a->values[step->id]), all = whole(next->type);
    if (!within(r, all.lo, all.hi) || !is_directly_in(&loop->body, now)) return;
    if (wf_count_writes(&loop->body, inst->var) != 1) return;
    wide trips = r.hi - r.lo + 2; // the last one leaves before it steps
    if (trips < INT64_MAX && (!loop->bits || trips < loop->bits)) loop->bits = (wf_scalar)trips;
}

// Analyses a block of `parent`. For an IF, `truth` tells which.
static void analyse(analysis *a, const wf_block *block, wf_inst *parent, bool truth) {
    int mark = a->log_count;
    if (parent && parent->op == WF_OP_IF) assume(a, parent->args[0], truth, 0);
    WF_EACH (inst, block) {
        if (wf_yields_value(inst)) a->values[inst->id] = range_of(a, inst);
        if (inst->op == WF_OP_CHECK) assume(a, inst->args[0], true, 0);
        if (inst->op == WF_OP_STORE) {
            store(a, inst->var, a->values[inst->args[0]->id]);
            if (parent && parent->op == WF_OP_LOOP) bound_loop(a, parent, inst);
        }
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            store(a, inst->references[i], whole(inst->references[i]->type));
        if (inst->op == WF_OP_LOOP) inst->bits = 0;
        if (inst->body.first) analyse(a, &inst->body, inst, true);
        if (inst->otherwise.first) analyse(a, &inst->otherwise, inst, false);
        if (inst->op == WF_OP_IF && wf_ends_in_exit(&inst->body))
            assume(a, inst->args[0], false, 0);
        if (inst->op == WF_OP_IF && wf_ends_in_exit(&inst->otherwise))
            assume(a, inst->args[0], true, 0);
    }
    for (; a->log_count > mark; a->log_count--)
        *a->log[a->log_count - 1].place = a->log[a->log_count - 1].before;
}

// With the log unwound, each value has the range that it had where it was computed.
static bool lies_in(const analysis *a, const wf_inst *value, wide lo, wide hi) {
    return value->id < a->inst_count && within(a->values[value->id], lo, hi);
}

// Few processors convert 64-bit integers quickly, but a small one need not be converted as such.
static wf_inst *convert_small(const analysis *a, wf_builder *b, wf_inst *inst) {
    wf_inst *x = inst->args[0];
    if (inst->type == WF_F64 && wf_type_size(x->type) == 8 &&
        lies_in(a, x, 0, ((wide)1 << 52) - 1)) {
        wf_inst *bits =
            wf_build_with(b, WF_OP_OR, wf_build_convert(b, WF_U64, x), wf_bits_of_double(0x1p52));
        return wf_build_binary(b, WF_OP_SUB, wf_build_bitcast(b, bits), wf_build_double(b, 0x1p52));
    }
    if (lies_in(a, x, INT32_MIN, INT32_MAX)) inst->args[0] = wf_build_convert(b, WF_I32, x);
    return inst;
}

// 0 <= i && i < n is one comparison without a sign.
static wf_inst *merge_bounds(const analysis *a, wf_builder *b, wf_inst *both) {
    const wf_inst *low = both->args[0], *high = both->args[1];
    if (low->op != WF_OP_LE || high->op != WF_OP_LT || !wf_is_const(low->args[0], 0) ||
        low->args[1] != high->args[0] || high->args[0]->type != WF_I32 ||
        !lies_in(a, high->args[1], 0, INT32_MAX))
        return both;
    wf_inst *index = wf_build_convert(b, WF_U32, high->args[0]);
    return wf_build_binary(b, WF_OP_LT, index, wf_build_convert(b, WF_U32, high->args[1]));
}

static wf_inst *improve(void *context, wf_builder *b, wf_inst *inst) {
    const analysis *a = context;
    if (!wf_yields_value(inst) || inst->op == WF_OP_CONST) return inst;
    if (wf_type_is_float(inst->type))
        return inst->op == WF_OP_CONVERT && wf_type_is_integer(inst->args[0]->type)
                   ? convert_small(a, b, inst)
                   : inst;
    range r = a->values[inst->id];
    if (r.lo == r.hi) return wf_build_const(b, inst->type, (wf_scalar)r.lo);
    if (inst->op == WF_OP_AND) return merge_bounds(a, b, inst);
    if (inst->op != WF_OP_MUL || wf_type_size(inst->type) != 8 ||
        !lies_in(a, inst->args[0], 0, UINT32_MAX) || !lies_in(a, inst->args[1], 0, UINT32_MAX))
        return inst;
    inst->op = WF_OP_MUL_WIDE;
    for (int i = 0; i < 2; i++)
        if (inst->args[i]->op == WF_OP_AND && wf_is_const(inst->args[i]->args[1], UINT32_MAX))
            inst->args[i] = inst->args[i]->args[0];
    return inst;
}

static void know_nothing(void *context, wf_inst *inst) {
    if (inst->op == WF_OP_DECLARE)
        ((analysis *)context)->variables[inst->var->id] = whole(inst->var->type);
}

void wf_use_ranges(wf_optimiser *o) {
    wf_module *module = o->module;
    analysis a = {.module = module,
                  .longest = wf_has_growing_arrays(module) ? o->longest : INT32_MAX,
                  .values = WF_NOTES(module, range, module->inst_count),
                  .variables = WF_NOTES(module, range, module->var_count),
                  .inst_count = module->inst_count};
    WF_EACH_FUNCTION (function, module) {
        a.grew = true;
        for (a.round = 0; a.grew; a.round++) {
            if (a.round == MOST_ROUNDS) wf_visit(&function->body, know_nothing, &a);
            a.grew = false;
            analyse(&a, &function->body, NULL, false);
        }
    }
    wf_rewrite(module, improve, &a);
}
