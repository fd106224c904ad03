// evaluate.c: the meaning of each pure operation, for the interpreter and for constant folding.
#include <math.h>

#include "base/bits.h"
#include "ir/ir.h"

static double as_double(wf_type type, wf_scalar x) {
    return type == WF_F32 ? wf_float_of_bits((uint32_t)x) : wf_double_of_bits(x);
}

// Doubles have more than twice a float's digits, so rounding these results twice is harmless. That
// does not hold for fma, nor for conversions from 64-bit integers, which are done apart.
static wf_scalar rounded(wf_type type, double x) {
    return type == WF_F32 ? wf_bits_of_float((float)x) : wf_bits_of_double(x);
}

static wf_scalar evaluate_float(wf_op op, wf_type type, const wf_scalar *args) {
    double x = as_double(type, args[0]);
    double y = wf_ops[op].operands > 1 ? as_double(type, args[1]) : 0;
    switch (op) {
    case WF_OP_ADD: return rounded(type, x + y);
    case WF_OP_SUB: return rounded(type, x - y);
    case WF_OP_MUL: return rounded(type, x * y);
    case WF_OP_DIV: return rounded(type, x / y);
    case WF_OP_NEG: return rounded(type, -x);
    case WF_OP_EQ: return x == y;
    case WF_OP_NE: return x != y;
    case WF_OP_LT: return x < y;
    case WF_OP_LE: return x <= y;
    case WF_OP_LESSER: return args[x < y ? 0 : 1];
    case WF_OP_GREATER: return args[x > y ? 0 : 1];
    case WF_OP_SQRT: return rounded(type, sqrt(x));
    case WF_OP_ABS: return rounded(type, fabs(x));
    case WF_OP_FLOOR: return rounded(type, floor(x));
    case WF_OP_CEIL: return rounded(type, ceil(x));
    case WF_OP_TRUNC: return rounded(type, trunc(x));
    case WF_OP_RINT: return rounded(type, rint(x));
    default: break;
    }
    double z = as_double(type, args[2]);
    if (type == WF_F32) return wf_bits_of_float(fmaf((float)x, (float)y, (float)z));
    return wf_bits_of_double(fma(x, y, z));
}

static uint64_t divide(wf_op op, bool is_signed, uint64_t x, uint64_t y) {
    if (y == 0) return 0; // the caller reports the fault
    if (!is_signed) return op == WF_OP_DIV ? x / y : x % y;
    if ((int64_t)y == -1) return op == WF_OP_DIV ? 0 - x : 0;
    return (uint64_t)(op == WF_OP_DIV ? (int64_t)x / (int64_t)y : (int64_t)x % (int64_t)y);
}

// The result is not yet wrapped to its type.
static uint64_t evaluate_integer(wf_op op, wf_type type, uint64_t x, uint64_t y) {
    bool is_signed = wf_type_is_signed(type);
    uint64_t count = y & (type >= WF_I64 ? 63 : 31);
    switch (op) {
    case WF_OP_ADD: return x + y;
    case WF_OP_SUB: return x - y;
    case WF_OP_MUL_WIDE: return (x & UINT32_MAX) * (y & UINT32_MAX);
    case WF_OP_MUL: return x * y;
    case WF_OP_NEG: return 0 - x;
    case WF_OP_AND: return x & y;
    case WF_OP_OR: return x | y;
    case WF_OP_XOR: return x ^ y;
    case WF_OP_NOT: return ~x;
    case WF_OP_SHL: return x << count;
    case WF_OP_SHR: return is_signed ? (uint64_t)((int64_t)x >> count) : x >> count;
    case WF_OP_EQ: return x == y;
    case WF_OP_NE: return x != y;
    case WF_OP_LT: return is_signed ? (int64_t)x < (int64_t)y : x < y;
    case WF_OP_LE: return is_signed ? (int64_t)x <= (int64_t)y : x <= y;
    default: return divide(op, is_signed, x, y);
    }
}

static bool float_to_integer(wf_type to, double x, wf_scalar *out) {
    double span = to >= WF_I64 ? 0x1p64 : 0x1p32, least = wf_type_is_signed(to) ? -span / 2 : 0;
    x = trunc(x);
    if (!(x >= least && x < least + span)) return false;
    *out = x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x;
    return true;
}

static bool convert(wf_type to, wf_type from, wf_scalar x, wf_scalar *out) {
    bool is_signed = wf_type_is_signed(from);
    if (wf_type_is_float(from)) {
        double value = as_double(from, x);
        if (wf_type_is_integer(to)) return float_to_integer(to, value, out);
        *out = to == WF_BOOL ? value != 0 : rounded(to, value);
    } else if (to == WF_F32) {
        *out = wf_bits_of_float(is_signed ? (float)(int64_t)x : (float)x);
    } else if (to == WF_F64) {
        *out = wf_bits_of_double(is_signed ? (double)(int64_t)x : (double)x);
    } else {
        *out = to == WF_BOOL ? x != 0 : wf_scalar_wrap(to, x);
    }
    return true;
}

bool wf_evaluate(const wf_inst *inst, const wf_scalar *args, wf_scalar *out) {
    wf_op op = inst->op;
    switch (op) {
    case WF_OP_CONST: *out = inst->bits; return true;
    case WF_OP_SELECT: *out = args[0] ? args[1] : args[2]; return true;
    case WF_OP_SOME:
    case WF_OP_BITCAST: *out = args[0]; return true;
    case WF_OP_CONVERT: return convert(inst->type, inst->args[0]->type, args[0], out);
    default: break;
    }
    wf_type type = inst->args[0]->type;
    if (wf_type_is_float(type)) {
        *out = evaluate_float(op, type, args);
        return true;
    }
    uint64_t y = inst->arg_count > 1 ? args[1] : 0;
    if ((op == WF_OP_DIV || op == WF_OP_REM) && y == 0) return false;
    *out = wf_scalar_wrap(inst->type, evaluate_integer(op, type, args[0], y));
    return true;
}
