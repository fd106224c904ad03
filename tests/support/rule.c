// rule.c: compares a whole column with its formula.
#include "support/rule.h"

void check_rule(const char *path, const char *tree, int entries, const wf_input *input,
                uint64_t step) {
    whole_column read;
    wf_error err;
    assert_succeeds(read_file(path, tree, input, 1, step, &read, &err), &err);
    size_t at = 0;
    for (int i = 0; i < entries; i++) {
        int items = input->shape.open ? i % 4 : 1;
        if (input->shape.open) assert_int_equal(((const int64_t *)read.lengths.data)[i], items);
        for (int k = 0; k < items * wf_shape_width(&input->shape); k++) {
            int expected = input->shape.type == WF_BOOL ? (i + k) % 2 : i + k;
            if (at == read.count || VALUES(uint8_t, read)[at++] != expected)
                fail_msg("%s: %s differs at entry %d", tree, input->name, i);
        }
    }
    assert_int_equal(at, read.count);
    release_columns(&read, 1);
}
