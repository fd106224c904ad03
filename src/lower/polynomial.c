// polynomial.c: multiplies out an index. A part that is too much for that stays one factor.
#include "lower/polynomial.h"

#include <string.h>

enum { MOST_VISITS = 128 };

static bool add_term(wf_polynomial *sum, wf_monomial term) {
    int at = 0, order = 1;
    while (at < sum->count &&
           (order = memcmp(term.factors, sum->terms[at].factors, sizeof term.factors)) > 0)
        at++;
    wf_monomial *place = &sum->terms[at];
    if (order == 0) {
        if ((place->coefficient += term.coefficient) != 0) return true;
        memmove(place, place + 1, (size_t)(--sum->count - at) * sizeof term);
        sum->terms[sum->count] = (wf_monomial){0};
    } else if (term.coefficient) {
        if (sum->count == WF_MOST_TERMS) return false;
        memmove(place + 1, place, (size_t)(sum->count++ - at) * sizeof term);
        *place = term;
    }
    return true;
}

static bool multiply_term(wf_monomial *term, const wf_monomial *by) {
    term->coefficient *= by->coefficient;
    for (int i = 0; i < WF_MOST_FACTORS && by->factors[i]; i++) {
        int at = WF_MOST_FACTORS - 1;
        if (term->factors[at]) return false;
        for (; at > 0 && (!term->factors[at - 1] || term->factors[at - 1] < by->factors[i]); at--)
            term->factors[at] = term->factors[at - 1];
        term->factors[at] = by->factors[i];
    }
    return true;
}

static bool add_product(wf_polynomial *sum, const wf_polynomial *a, const wf_monomial *by) {
    for (int i = 0; i < a->count; i++) {
        wf_monomial term = a->terms[i];
        if (!multiply_term(&term, by) || !add_term(sum, term)) return false;
    }
    return true;
}

static wf_polynomial expand(const wf_inst *inst, int *visits);

static bool expand_operation(const wf_inst *inst, int *visits, wf_polynomial *out) {
    if (inst->op != WF_OP_ADD && inst->op != WF_OP_SUB && inst->op != WF_OP_MUL) return false;
    if (++*visits > MOST_VISITS) return false;
    wf_polynomial a = expand(inst->args[0], visits), b = expand(inst->args[1], visits);
    if (inst->op != WF_OP_MUL) {
        *out = a;
        return add_product(out, &b, &(wf_monomial){inst->op == WF_OP_ADD ? 1 : UINT32_MAX, {0}});
    }
    for (int i = 0; i < b.count; i++)
        if (!add_product(out, &a, &b.terms[i])) return false;
    return true;
}

static wf_polynomial expand(const wf_inst *inst, int *visits) {
    wf_polynomial result = {0};
    if (expand_operation(inst, visits, &result)) return result;
    wf_monomial term = {1, {1 + inst->id}};
    if (inst->op == WF_OP_CONST) term = (wf_monomial){(uint32_t)inst->bits, {0}};
    if (inst->op == WF_OP_LENGTH && inst->var->storage == WF_STORAGE_TABLE)
        term.factors[0] = -1 - inst->var->index;
    result = (wf_polynomial){0};
    add_term(&result, term);
    return result;
}

wf_polynomial wf_polynomial_of(const wf_inst *index) { return expand(index, &(int){0}); }

bool wf_polynomial_distance(const wf_polynomial *a, const wf_polynomial *b, wf_polynomial *out) {
    *out = *a;
    if (!add_product(out, b, &(wf_monomial){UINT32_MAX, {0}})) return false;
    for (int i = 0; i < out->count; i++)
        if (out->terms[i].factors[0] > 0) return false;
    return true;
}

bool wf_polynomial_is_constant(const wf_polynomial *p, int32_t *value) {
    *value = (int32_t)p->terms[0].coefficient;
    return p->count <= 1 && !p->terms[0].factors[0];
}

int32_t wf_polynomial_value(const wf_polynomial *p, const wf_table *tables) {
    uint32_t sum = 0;
    for (const wf_monomial *term = p->terms; term < p->terms + p->count; term++) {
        uint32_t product = term->coefficient;
        for (int i = 0; i < WF_MOST_FACTORS && term->factors[i]; i++)
            product *= (uint32_t)tables[-1 - term->factors[i]].rows;
        sum += product;
    }
    return (int32_t)sum;
}
