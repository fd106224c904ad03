// rounding.c: sets the rounding self-test, and checks the answers against the host's arithmetic.
#include "device/rounding.h"

#include <math.h>
#include <stdbool.h>

#include "base/bits.h"
#include "base/embedded.h"

enum { OPERANDS = 3, RESULTS = WF_ROUNDING_WIDTH - OPERANDS };
enum { FIRST_SUBNORMAL = WF_ROUNDING_CASES - 16 };

static const char *const operations[RESULTS] = {"a * b + c", "fma(a, b, c)", "a / b", "sqrt(a)",
                                                "(a + b) - b"};

const char *wf_rounding_source(void) {
    return wf_embedded_find("src/device/code/rounding.h")->text;
}

// A number from 1 to 2 with all of its bits in use.
static double next_operand(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return wf_double_of_bits(wf_bits_of_double(1) | *state >> 12);
}

void wf_rounding_pose(wf_rounding_sheet *sheet) {
    *sheet = (wf_rounding_sheet){0};
    uint64_t state = 1;
    for (int i = 0; i < WF_ROUNDING_CASES; i++) {
        double *wide = sheet->doubles[i];
        float *narrow = sheet->floats[i];
        double a = next_operand(&state) * (1 + i % 2), b = next_operand(&state);
        wide[0] = i < FIRST_SUBNORMAL ? a : a * 0x1p-1030;
        narrow[0] = (float)(i < FIRST_SUBNORMAL ? a : a * 0x1p-132);
        wide[1] = b;
        narrow[1] = (float)b;
        // All that is left of a fused a * b + c is then the product's rounding error.
        wide[2] = -(wide[0] * wide[1]);
        narrow[2] = -(narrow[0] * narrow[1]);
    }
}

static wf_status compare(const char *type, int index, int result, double found, double expected,
                         wf_error *err) {
    if (wf_bits_of_double(found) == wf_bits_of_double(expected)) return WF_OK;
    return wf_fail(err, WF_EDEVICE, "in %s, %s%s gave %a where IEEE 754 requires %a", type,
                   operations[result], index < FIRST_SUBNORMAL ? "" : " on subnormal numbers",
                   found, expected);
}

wf_status wf_rounding_check(const wf_rounding_sheet *sheet, wf_error *err) {
    wf_rounding_sheet posed; // the device may have written over its operands
    wf_rounding_pose(&posed);
    for (int i = 0; i < WF_ROUNDING_CASES; i++) {
        double a = posed.doubles[i][0], b = posed.doubles[i][1], c = posed.doubles[i][2];
        float x = posed.floats[i][0], y = posed.floats[i][1], z = posed.floats[i][2];
        double wide[RESULTS] = {a * b + c, fma(a, b, c), a / b, sqrt(a), (a + b) - b};
        float narrow[RESULTS] = {x * y + z, fmaf(x, y, z), x / y, sqrtf(x), (x + y) - y};
        for (int r = 0; r < RESULTS; r++) {
            WF_TRY(compare("double", i, r, sheet->doubles[i][OPERANDS + r], wide[r], err));
            WF_TRY(compare("float", i, r, sheet->floats[i][OPERANDS + r], narrow[r], err));
        }
    }
    return WF_OK;
}
