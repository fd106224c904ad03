// polynomial.h: an index as a sum of products, so that two can be told to lie a fixed way apart.
#ifndef WF_LOWER_POLYNOMIAL_H
#define WF_LOWER_POLYNOMIAL_H

#include "ir/ir.h"

enum { WF_MOST_FACTORS = 4, WF_MOST_TERMS = 32 };

// A factor is 1 + the id of a value, or -1 - the index of a table, for its length. They fall, with
// zeros after the last.
typedef struct wf_monomial {
    uint32_t coefficient;
    int factors[WF_MOST_FACTORS];
} wf_monomial;

// Arithmetic wraps at 2^32, as that of indices does. The terms are in order, and none is zero, so
// equal polynomials have equal bytes.
typedef struct wf_polynomial {
    int count;
    wf_monomial terms[WF_MOST_TERMS];
} wf_polynomial;

wf_polynomial wf_polynomial_of(const wf_inst *index);

// a - b, if that depends on nothing but the lengths of tables.
bool wf_polynomial_distance(const wf_polynomial *a, const wf_polynomial *b, wf_polynomial *out);

// Whether such a distance is one number, whatever the tables.
bool wf_polynomial_is_constant(const wf_polynomial *, int32_t *value);
int32_t wf_polynomial_value(const wf_polynomial *, const wf_table *tables);

#endif
