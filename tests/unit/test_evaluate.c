// test_evaluate.c: an answer, worked out apart from the code, for every pure operation.
#include <float.h>

#include "ir/ir.h"
#include "support/folding.h"

#define D(x) wf_bits_of_double(x)
#define F(x) wf_bits_of_float(x)
#define I(x) ((wf_scalar)(int64_t)(x))
#define FAULT UINT64_C(0xfa017)

typedef struct example {
    wf_op op;
    wf_type from, to;
    wf_scalar args[3], answer;
} example;

static void check(const example *e, size_t row) {
    wf_inst operand = {.type = e->from}, *args[] = {&operand, &operand, &operand};
    wf_inst inst = {.op = e->op, .type = e->to, .args = args, .bits = e->args[0]};
    inst.arg_count = wf_ops[e->op].operands;
    wf_scalar got;
    if (!wf_evaluate(&inst, e->args, &got)) got = FAULT;
    if (e->to == WF_F64) got = canonical_bits(wf_double_of_bits(got));
    if (got != e->answer)
        fail_msg("row %zu, %s: %#lx, not %#lx", row, wf_ops[e->op].spelling, got, e->answer);
}

static void each_operation_gives_its_answer(void **state) {
    (void)state;
    const example examples[] = {
        {WF_OP_CONST, WF_I32, WF_I32, {I(-7)}, I(-7)},
        {WF_OP_ADD, WF_I32, WF_I32, {INT32_MAX, 1}, I(INT32_MIN)},
        {WF_OP_ADD, WF_F32, WF_F32, {F(0x1p24F), F(1)}, F(0x1p24F)},
        {WF_OP_ADD, WF_F64, WF_F64, {D(0.1), D(0.2)}, D(0.30000000000000004)},
        {WF_OP_SUB, WF_U32, WF_U32, {1, 2}, UINT32_MAX},
        {WF_OP_SUB, WF_F64, WF_F64, {D(INFINITY), D(INFINITY)}, WF_NAN_F64},
        {WF_OP_SUB, WF_F32, WF_F32, {F(1), F(2.5F)}, F(-1.5F)},
        {WF_OP_MUL, WF_I32, WF_I32, {65537, 65537}, 131073},
        {WF_OP_MUL, WF_I64, WF_I64, {INT64_MAX, 2}, I(-2)},
        {WF_OP_MUL, WF_F32, WF_F32, {F(3 * FLT_TRUE_MIN), F(0.5F)}, F(2 * FLT_TRUE_MIN)},
        {WF_OP_DIV, WF_I32, WF_I32, {I(-7), 2}, I(-3)},
        {WF_OP_DIV, WF_I32, WF_I32, {I(INT32_MIN), I(-1)}, I(INT32_MIN)},
        {WF_OP_DIV, WF_I64, WF_I64, {I(INT64_MIN), I(-1)}, I(INT64_MIN)},
        {WF_OP_DIV, WF_U64, WF_U64, {5, UINT64_MAX}, 0},
        {WF_OP_DIV, WF_U32, WF_U32, {5, 0}, FAULT},
        {WF_OP_DIV, WF_F64, WF_F64, {D(1), D(-0.0)}, D(-INFINITY)},
        {WF_OP_DIV, WF_F32, WF_F32, {F(1), F(3)}, 0x3eaaaaab},
        {WF_OP_REM, WF_I32, WF_I32, {I(-7), 2}, I(-1)},
        {WF_OP_REM, WF_I64, WF_I64, {I(INT64_MIN), I(-1)}, 0},
        {WF_OP_REM, WF_U32, WF_U32, {UINT32_MAX, 10}, 5},
        {WF_OP_REM, WF_I64, WF_I64, {5, 0}, FAULT},
        {WF_OP_NEG, WF_I32, WF_I32, {I(INT32_MIN)}, I(INT32_MIN)},
        {WF_OP_NEG, WF_U32, WF_U32, {1}, UINT32_MAX},
        {WF_OP_NEG, WF_F32, WF_F32, {0}, 0x80000000},
        {WF_OP_AND, WF_U32, WF_U32, {12, 10}, 8},
        {WF_OP_OR, WF_I32, WF_I32, {12, 10}, 14},
        {WF_OP_XOR, WF_U64, WF_U64, {12, 10}, 6},
        {WF_OP_XOR, WF_BOOL, WF_BOOL, {1, 1}, 0},
        {WF_OP_NOT, WF_BOOL, WF_BOOL, {1}, 0},
        {WF_OP_NOT, WF_U32, WF_U32, {1}, 0xfffffffe},
        {WF_OP_SHL, WF_U32, WF_U32, {1, 33}, 2},
        {WF_OP_SHL, WF_I32, WF_I32, {1, I(-1)}, I(INT32_MIN)},
        {WF_OP_SHL, WF_U64, WF_U64, {1, 33}, 0x200000000},
        {WF_OP_SHR, WF_I32, WF_I32, {I(-7), 1}, I(-4)},
        {WF_OP_SHR, WF_U64, WF_U64, {UINT64_MAX, 127}, 1},
        {WF_OP_EQ, WF_F64, WF_BOOL, {D(0.0), D(-0.0)}, 1},
        {WF_OP_EQ, WF_F32, WF_BOOL, {WF_NAN_F32, WF_NAN_F32}, 0},
        {WF_OP_EQ, WF_U64, WF_BOOL, {0x100000001, 1}, 0},
        {WF_OP_NE, WF_F64, WF_BOOL, {WF_NAN_F64, WF_NAN_F64}, 1},
        {WF_OP_NE, WF_I32, WF_BOOL, {4, 4}, 0},
        {WF_OP_LT, WF_I64, WF_BOOL, {I(-1), 0}, 1},
        {WF_OP_LT, WF_U64, WF_BOOL, {I(-1), 0}, 0},
        {WF_OP_LT, WF_F64, WF_BOOL, {D(-0.0), D(0.0)}, 0},
        {WF_OP_LE, WF_I32, WF_BOOL, {3, 3}, 1},
        {WF_OP_LE, WF_F32, WF_BOOL, {WF_NAN_F32, F(1)}, 0},
        {WF_OP_SELECT, WF_BOOL, WF_I32, {1, 5, 6}, 5},
        {WF_OP_SELECT, WF_BOOL, WF_I32, {0, 5, 6}, 6},
        {WF_OP_CONVERT, WF_F64, WF_I32, {D(-2147483648.9)}, I(INT32_MIN)},
        {WF_OP_CONVERT, WF_F64, WF_I32, {D(0x1p31)}, FAULT},
        {WF_OP_CONVERT, WF_F32, WF_U32, {F(-0.9F)}, 0},
        {WF_OP_CONVERT, WF_F32, WF_U32, {F(-1)}, FAULT},
        {WF_OP_CONVERT, WF_F64, WF_U64, {D(0x1p63)}, UINT64_C(1) << 63},
        {WF_OP_CONVERT, WF_F64, WF_I64, {D(0x1p63)}, FAULT},
        {WF_OP_CONVERT, WF_F64, WF_I64, {WF_NAN_F64}, FAULT},
        {WF_OP_CONVERT, WF_F64, WF_BOOL, {WF_NAN_F64}, 1},
        {WF_OP_CONVERT, WF_F64, WF_F32, {D(1e300)}, F(INFINITY)},
        {WF_OP_CONVERT, WF_U64, WF_F64, {UINT64_MAX}, D(0x1p64)},
        // Rounding through a double would give 2^60.
        {WF_OP_CONVERT, WF_I64, WF_F32, {0x1000001000000001}, F(0x1.000002p60F)},
        {WF_OP_CONVERT, WF_U64, WF_BOOL, {0x100000000}, 1},
        {WF_OP_CONVERT, WF_U32, WF_I32, {UINT32_MAX}, I(-1)},
        {WF_OP_CONVERT, WF_I32, WF_U64, {I(-1)}, UINT64_MAX},
        {WF_OP_BITCAST, WF_F32, WF_U32, {F(-2)}, 0xc0000000},
        {WF_OP_SQRT, WF_F64, WF_F64, {D(2)}, D(1.4142135623730951)},
        {WF_OP_SQRT, WF_F32, WF_F32, {F(-0.0F)}, F(-0.0F)},
        {WF_OP_FMA, WF_F64, WF_F64, {D(0.1), D(10), D(-1)}, D(0x1p-54)},
        // The product is 1 + 2^-11 + 2^-24, a tie that only the tiny addend breaks.
        {WF_OP_FMA, WF_F32, WF_F32, {F(0x1.001p0F), F(0x1.001p0F), F(0x1p-80F)}, F(0x1.002002p0F)},
        {WF_OP_SOME, WF_BOOL, WF_BOOL, {1}, 1},
        {WF_OP_ABS, WF_F64, WF_F64, {D(-0.0)}, D(0.0)},
        {WF_OP_FLOOR, WF_F64, WF_F64, {D(-0.5)}, D(-1)},
        {WF_OP_CEIL, WF_F32, WF_F32, {F(-0.5F)}, F(-0.0F)},
        {WF_OP_CEIL, WF_F64, WF_F64, {D(1.25)}, D(2)},
        {WF_OP_TRUNC, WF_F64, WF_F64, {D(-1.75)}, D(-1)},
        {WF_OP_RINT, WF_F64, WF_F64, {D(2.5)}, D(2)},
        {WF_OP_RINT, WF_F32, WF_F32, {F(3.5F)}, F(4)},
    };
    bool covered[WF_OP_TOTAL] = {0};
    for (size_t i = 0; i < WF_COUNT_OF(examples); i++) {
        check(&examples[i], i);
        covered[examples[i].op] = true;
    }
    for (wf_op op = 0; op <= WF_OP_EXIT; op++) // the source operations
        if (wf_ops[op].flags & WF_PURE && !covered[op])
            fail_msg("%s is untested", wf_ops[op].spelling);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_operation_gives_its_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
