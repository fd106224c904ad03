// folding.c: makes tallies and results for tests.
#include "support/folding.h"

#include "interp/ledger.h"

void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part)) fail_msg("\"%s\" is not in:\n%s", part, text ? text : "");
}

uint64_t draw_bits(uint64_t *state) {
    uint64_t x = *state += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

double draw_double(uint64_t *state, int least_exponent, int most_exponent) {
    uint64_t bits = draw_bits(state), span = (uint64_t)most_exponent - least_exponent + 1;
    double size =
        ldexp(1 + (double)(bits >> 12) * 0x1p-52, least_exponent + (int)(draw_bits(state) % span));
    return bits & 1 ? -size : size;
}

void fill_tally(wf_tally *tally, const wf_output *outputs, int index, uint64_t event, int count,
                const double *operands) {
    enum { MOST = WF_MAX_AXES + 2 };
    wf_inst values[MOST], *args[MOST];
    wf_scalar slots[MOST];
    for (int i = 0; i < count; i++) {
        values[i] = (wf_inst){.type = WF_F64, .id = i};
        args[i] = &values[i];
        slots[i] = wf_bits_of_double(operands[i]);
    }
    wf_inst fill = {.op = WF_OP_FILL, .arg_count = count, .args = args};
    wf_ledger ledger = {0};
    MUST(wf_ledger_fill(&ledger, &outputs[index], &fill, slots, event, &err));
    MUST(wf_ledger_post(&ledger, &outputs[index], index, 0, tally, &err));
    wf_ledger_release(&ledger);
}

wf_result *new_result(const wf_output *outputs, int count) {
    wf_result *result = NULL;
    MUST(wf_result_new(outputs, count, "test.wf", (uint8_t[16]){1, 2, 3}, &result, &err));
    return result;
}

void assert_same_digest(const wf_tally *a, const wf_tally *b, bool same) {
    char first[33], second[33];
    wf_tally_digest(a, first);
    wf_tally_digest(b, second);
    assert_int_equal(strcmp(first, second) == 0, same);
}
