// singular.c: keeps derivatives right where a step has none, although the whole has.
//
// A root such as |z| has no slope at 0, but its square has. And an exponential that overflows has
// no finite slope, but 1 / (1 + exp(x)) has. The curvature of log(p) overflows in a density's tail,
// but that of the likelihood does not.
#include <math.h>

#include "opt/diff/diff.h"

enum { MOST_DEPTH = 5 }; // of the expressions that are searched

static bool is_chain(const wf_inst *x, int kind) {
    return x->op == WF_OP_CHAIN && x->index == kind;
}

// ---- Squares of roots

// n, if that operand's slope is n / y, where y is the chain's value; or else NULL.
static wf_inst *numerator_of(const wf_inst *chain, int operand) {
    const wf_inst *slope = chain->args[operand + 1];
    if (wf_may_be_choice(slope)) {
        const wf_inst *test = slope->args[0];
        if (test->op != WF_OP_EQ || test->args[0] != chain->args[0]) return NULL;
        if (!wf_is_zero_real(test->args[1])) return NULL;
        slope = slope->args[2];
    }
    return slope->op == WF_OP_DIV && slope->args[1] == chain->args[0] ? slope->args[0] : NULL;
}

static bool has_square_term(const wf_inst *x, int depth) {
    if (x->op == WF_OP_MUL || x->op == WF_OP_FMA) return x->args[0] == x->args[1];
    if (x->op == WF_OP_CHAIN || x->op == WF_OP_CONVERT) return has_square_term(x->args[0], depth);
    return depth && x->op == WF_OP_ADD &&
           (has_square_term(x->args[0], depth - 1) || has_square_term(x->args[1], depth - 1));
}

// A norm. Other roots are 0 only at the edge of their domain, and are not worth the time.
static bool is_root(const wf_inst *x) {
    if (!is_chain(x, WF_CHAIN_STEEP)) return false;
    for (int i = 1; i < x->arg_count; i += 2) {
        const wf_inst *numerator = numerator_of(x, i);
        if (!numerator || (numerator != x->args[i] && !has_square_term(x->args[i], MOST_DEPTH)))
            return false;
    }
    return true;
}

static bool is_factor(const wf_inst *x, int operand) {
    if (is_chain(x, WF_CHAIN_QUOTIENT)) return operand == 1;
    return wf_passes_on(x, operand) &&
           (x->op == WF_OP_MUL || x->op == WF_OP_NEG || x->op == WF_OP_CONVERT);
}

static bool has_factor(const wf_inst *x, const wf_inst *root, int depth) {
    for (int i = 0; depth && i < x->arg_count; i++)
        if (is_factor(x, i) && has_factor(x->args[i], root, depth - 1)) return true;
    return x == root;
}

static wf_inst *find_common_root(wf_inst *x, const wf_inst *other, int depth) {
    if (is_root(x)) return has_factor(other, x, MOST_DEPTH) ? x : NULL;
    wf_inst *root = NULL;
    for (int i = 0; !root && depth && i < x->arg_count; i++)
        if (is_factor(x, i)) root = find_common_root(x->args[i], other, depth - 1);
    return root;
}

static wf_inst *widened(wf_builder *b, wf_inst *x) { return wf_build_convert(b, WF_F64, x); }

// x as a double, with `other` in the place of its factor `root`.
static wf_inst *build_replaced(wf_builder *b, const wf_inst *x, const wf_inst *root,
                               wf_inst *other) {
    if (x == root) return other;
    int i = 0;
    while (!is_factor(x, i) || !has_factor(x->args[i], root, MOST_DEPTH)) i++;
    wf_inst *inner = build_replaced(b, x->args[i], root, other);
    switch (x->op) {
    case WF_OP_CHAIN: return wf_build_quotient(b, inner, widened(b, x->args[3]));
    case WF_OP_MUL: return wf_build_binary(b, WF_OP_MUL, inner, widened(b, x->args[!i]));
    case WF_OP_NEG: return wf_build_unary(b, WF_OP_NEG, inner);
    default: return inner;
    }
}

static wf_inst *build_square(wf_builder *b, const wf_inst *root) {
    wf_inst **operands = WF_NOTES(b->module, wf_inst *, root->arg_count);
    wf_inst *value = widened(b, root->args[0]);
    operands[0] = wf_build_binary(b, WF_OP_MUL, value, value);
    for (int i = 1; i < root->arg_count; i += 2) {
        wf_inst *half = widened(b, numerator_of(root, i));
        operands[i] = widened(b, root->args[i]);
        operands[i + 1] = wf_build_binary(b, WF_OP_ADD, half, half);
    }
    return wf_build_chain(b, 0, root->arg_count, operands);
}

// A product that has a root twice keeps its value, and gets the differential of one that has its
// square.
static wf_inst *square_root_away(wf_builder *b, wf_inst *product) {
    wf_inst *x = product->args[0], *y = product->args[1];
    wf_inst *root = find_common_root(x, y, MOST_DEPTH);
    if (!root) return product;
    wf_inst *first = build_replaced(b, x, root, build_square(b, root));
    wf_inst *second = build_replaced(b, y, root, wf_build_double(b, 1));
    wf_inst *smooth = wf_build_binary(b, WF_OP_MUL, first, second);
    wf_inst *value = wf_build_binary(b, WF_OP_MUL, x, y);
    wf_inst *twin = wf_build_convert(b, product->type, smooth);
    return wf_build_chain(b, 0, 3, (wf_inst *[]){value, twin, wf_build_real(b, product->type, 1)});
}

// A norm of norms depends on their squares.
static void flatten_norm(wf_builder *b, wf_inst *chain) {
    if (!is_root(chain)) return;
    wf_inst *y = chain->args[0], **args = chain->args;
    for (int i = 1; i < chain->arg_count; i += 2) {
        if (numerator_of(chain, i) != args[i] || !is_root(args[i])) continue;
        wf_inst *zero = wf_build_real(b, y->type, 0), *half = wf_build_real(b, y->type, 0.5);
        wf_inst *vanishes = wf_build_binary(b, WF_OP_EQ, y, zero);
        args[i] = wf_build_convert(b, y->type, build_square(b, args[i]));
        args[i + 1] = wf_build_select(b, vanishes, zero, wf_build_binary(b, WF_OP_DIV, half, y));
    }
}

// ---- Infinite operands

// Its slope is a multiple of its value, or else another function's value, as that of cosh is.
static bool may_be_exponential(const wf_inst *x) {
    if (!is_chain(x, WF_CHAIN_STEEP) || x->arg_count < 3) return false;
    const wf_inst *slope = x->args[2];
    return slope->op == WF_OP_LOAD || (slope->op == WF_OP_MUL && slope->args[0] == x->args[0]);
}

// A guess, since guards take time. Quotients by data are too common in divisors to count there.
static bool may_be_infinite(wf_diff *d, const wf_inst *x, bool is_divisor, int depth) {
    if (x->op == WF_OP_CONST) return wf_type_is_float(x->type) && !wf_is_finite_const(x);
    if (may_be_exponential(x)) return true;
    if (!is_divisor && is_chain(x, WF_CHAIN_QUOTIENT) && x->args[3]->op != WF_OP_CONST &&
        !wf_is_active(d, x->args[3]))
        return true;
    for (int i = 0; depth && i < x->arg_count; i++)
        if (wf_passes_on(x, i) && may_be_infinite(d, x->args[i], is_divisor, depth - 1))
            return true;
    return false;
}

// Whether the value may be finite where the operand is not. A logarithm's or a root's is not.
static bool may_level_off(const wf_inst *chain, int operand) {
    if (chain->index == WF_CHAIN_QUOTIENT) return operand == 3;
    return chain->index == WF_CHAIN_STEEP && !wf_is_logarithm(chain, operand) &&
           !numerator_of(chain, operand);
}

// Such an operand is not used while it is infinite, so its own slopes are not felt.
static void cut_off_infinities(wf_diff *d, wf_builder *b, wf_inst *chain) {
    for (int i = 1; i < chain->arg_count; i += 2) {
        wf_inst *x = chain->args[i];
        if (!wf_is_active(d, x) || !may_level_off(chain, i) ||
            !may_be_infinite(d, x, chain->index == WF_CHAIN_QUOTIENT, MOST_DEPTH))
            continue;
        wf_inst *size = wf_build_unary(b, WF_OP_ABS, x);
        wf_inst *is_infinite =
            wf_build_binary(b, WF_OP_EQ, size, wf_build_real(b, x->type, INFINITY));
        wf_inst *gate = wf_build_if_chosen(b, is_infinite, false, wf_build_real(b, x->type, 1));
        chain->args[i] = wf_build_chain(b, 0, 3, (wf_inst *[]){x, x, gate});
        wf_note_of(d, chain->args[i])->active = true;
    }
}

static wf_inst *mend_value(void *context, wf_builder *b, wf_inst *inst) {
    wf_diff *d = context;
    if (inst->op == WF_OP_CHAIN) flatten_norm(b, inst);
    if (inst->op == WF_OP_CHAIN) cut_off_infinities(d, b, inst);
    if (inst->op != WF_OP_MUL || !wf_is_active(d, inst)) return inst;
    wf_inst *product = square_root_away(b, inst);
    wf_note_of(d, product)->active = true;
    return product;
}

// ---- Logarithms

// A guess again: it comes from an exponential, or out of a branch or a loop.
static bool may_have_tails(wf_diff *d, const wf_inst *x, int depth) {
    if (x->op == WF_OP_LOAD) return wf_note_of_var(d, x->var)->active;
    for (int i = 0; depth && i < x->arg_count; i++)
        if (wf_passes_on(x, i) && may_have_tails(d, x->args[i], depth - 1)) return true;
    return may_be_exponential(x);
}

// y = c / p changes by -y (dp / p). A forward sweep keeps those factors apart by itself, and a
// graph is made to where y is a logarithm's slope.
static wf_inst *mend_slope(void *context, wf_builder *b, wf_inst *inst) {
    wf_diff *d = context;
    wf_inst *const *args = inst->args;
    for (int i = 1; inst->op == WF_OP_CHAIN && i < inst->arg_count; i += 2)
        wf_note_of(d, args[i])->has_logarithm |= wf_is_logarithm(inst, i);
    if (!is_chain(inst, WF_CHAIN_QUOTIENT) || args[1]->op != WF_OP_CONST) return inst;
    wf_inst *y = args[0], *p = args[3], *minus = wf_build_unary(b, WF_OP_NEG, y);
    bool is_wide = wf_note_of(d, p)->has_logarithm && may_have_tails(d, p, MOST_DEPTH);
    int kind = is_wide ? WF_CHAIN_RELATIVE : 0;
    wf_inst *relative = wf_build_chain(b, kind, 3, (wf_inst *[]){p, p, args[2]});
    return wf_build_chain(b, 0, 3, (wf_inst *[]){y, relative, minus});
}

void wf_mend_singularities(wf_diff *d, bool is_source) {
    wf_find_activity(d, false);
    wf_rewrite(d->module, is_source ? mend_value : mend_slope, d);
}
