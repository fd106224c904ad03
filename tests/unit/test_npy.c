// test_npy.c: .npy files as inputs and as tables.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "source/table.h"
#include "support/sources.h"

static void assert_reads(const char *path, wf_input input, const void *expected, size_t size) {
    for (uint64_t step = 3; step < 1000; step *= 100) {
        whole_column read;
        wf_error err;
        assert_succeeds(read_file(path, NULL, &input, 1, step, &read, &err), &err);
        assert_int_equal(read.values.size, size);
        assert_memory_equal(read.values.data, expected, size);
        release_columns(&read, 1);
    }
}

static void assert_file_refused(const char *path, wf_input input, const char *words) {
    whole_column read;
    wf_error err;
    assert_refused(read_file(path, NULL, &input, 1, 1, &read, &err), WF_EDATA, &err, words);
}

static void every_dtype_in_both_byte_orders(void **state) {
    (void)state;
    static const struct {
        const char *dtype, *little_endian;
        double value;
    } cases[] = {
        {"b1", "\2", 1},
        {"i1", "\xfe", -2},
        {"u1", "\xfe", 254},
        {"i2", "\1\xff", -255},
        {"u2", "\1\xff", 65281},
        {"i4", "\1\0\xff\xff", -65535},
        {"u4", "\1\0\0\x80", 0x1p31 + 1},
        {"i8", "\0\0\0\0\xff\xff\xff\xff", -0x1p32},
        {"u8", "\0\0\0\0\0\0\0\x80", 0x1p63},
        {"f2", "\0\xbe", -1.5},
        {"f4", "\0\0\xc0\x3f", 1.5},
        {"f8", "\0\0\0\0\0\0\4\xc0", -2.5},
    };
    for (size_t i = 0; i < WF_COUNT_OF(cases); i++) {
        for (int big = 0; big < 2; big++) {
            char dtype[4], bytes[8];
            int size = cases[i].dtype[1] - '0';
            for (int k = 0; k < size; k++)
                bytes[k] = cases[i].little_endian[big ? size - 1 - k : k];
            snprintf(dtype, sizeof dtype, "%c%s", big ? '>' : '<', cases[i].dtype);
            write_npy("a.npy", dtype, big ? "(1L,)" : "()", bytes, (size_t)size);
            assert_reads("a.npy", INPUT("x", WF_F64), &cases[i].value, sizeof(double));
        }
    }
}

static void fortran_order_is_undone(void **state) {
    (void)state;
    int32_t expected[120];
    for (int i = 0; i < 120; i++) expected[i] = i;
    const char *path = FIXTURE("fortran.npy");
    assert_reads(path, INPUT("x", WF_I32, .rank = 2, .extents = {3, 4}), expected, sizeof expected);
    assert_reads(path, INPUT("x", WF_U32, .open = true, .rank = 1, .extents = {4}), expected,
                 sizeof expected);
    assert_file_refused(path, INPUT("x", WF_U32), "declare it as `input uint32_t x[3][4]`");
}

static void records_are_named_columns(void **state) {
    (void)state;
    const char *path = FIXTURE("records.npy");
    assert_reads(path, INPUT("flag", WF_BOOL), "\0\1\0\1\1", 5);
    assert_reads(path, INPUT("\xce\xb7", WF_F32), (float[]){0, 0.25F, 0.5F, 0.75F, 1}, 20);
    assert_reads(path, INPUT("track.half", WF_F32),
                 (float[]){1.5F, -65504, 0x1p-24F, INFINITY, -0.0F}, 20);
    assert_reads(path, INPUT("track.wave", WF_I8, .rank = 1, .extents = {2}),
                 (int8_t[]){0, 0, 1, -2, 2, -4, 3, -6, 4, -8}, 10);
    int16_t positions[30];
    for (int16_t i = 0; i < 30; i++) positions[i] = i;
    assert_reads(path, INPUT("position", WF_I16, .rank = 2, .extents = {2, 3}), positions,
                 sizeof positions);
    assert_file_refused(path, INPUT("label", WF_I32), "column 'label' (<U3) cannot be read");
    assert_file_refused(path, INPUT("flags", WF_BOOL), "did you mean 'flag'?");
}

static void empty_arrays_are_no_error(void **state) {
    (void)state;
    whole_column read;
    wf_error err;
    write_npy("a.npy", "<f8", "(0,)", "", 0);
    assert_succeeds(read_file("a.npy", NULL, &INPUT("x", WF_F64), 1, 9, &read, &err), &err);
    assert_int_equal(read.count, 0);
    write_npy("a.npy", "<f8", "(2, 0)", "", 0);
    assert_succeeds(read_file("a.npy", NULL, &INPUT("x", WF_F32, .open = true), 1, 9, &read, &err),
                    &err);
    assert_int_equal(read.lengths.size, 2 * sizeof(int64_t));
    assert_int_equal(read.count, 0);
    release_columns(&read, 1);
}

static void bad_files_are_explained(void **state) {
    (void)state;
    const wf_input x = INPUT("x", WF_U8);
    write_npy("a.npy", "|u1", "(4,)", "abc", 3);
    assert_file_refused("a.npy", x,
                        "a.npy: truncated: its header promises 4 bytes of values, but 3");
    write_npy("a.npy", "|u1", "(2,)", "abc", 3);
    assert_file_refused("a.npy", x, "more than one array");
    write_npy("a.npy", "|u1", "(4294967296, 4294967296)", "", 0);
    assert_file_refused("a.npy", x, "header is malformed");
    write_npy("a.npy", "|O", "(1,)", "abc", 3);
    assert_file_refused("a.npy", x, "pickled");
    write_bytes("a.npz", "PK\3\4", 4);
    assert_file_refused("a.npz", x, "truncated: the archive ends");
    write_bytes("a.npy", "", 0);
    assert_file_refused("a.npy", x, "the file is empty");
}

static void tables_take_their_declared_shape_and_type(void **state) {
    (void)state;
    write_npy("t.npy", "<f8", "(3, 2)", (double[]){1, 2, 3, 4, 5, 6.5}, 48);
    wf_shape shape = {WF_F32, true, 1, .extents = {2}};
    const wf_table_request request = {"t", .shape = &shape};
    wf_arena arena = {0};
    wf_table_values table;
    wf_error err;
    assert_succeeds(wf_table_read("t.npy", &request, &arena, &table, &err), &err);
    assert_int_equal(table.rows, 3);
    assert_memory_equal(table.values, ((float[]){1, 2, 3, 4, 5, 6.5F}), 24);
    shape.type = WF_I32;
    assert_refused(wf_table_read("t.npy", &request, &arena, &table, &err), WF_EDATA, &err,
                   "t.npy: row 2: table 't' is declared int, which cannot hold the value 6.5");
    shape = (wf_shape){WF_F64, true, 1, .extents = {4}};
    assert_refused(wf_table_read("t.npy", &request, &arena, &table, &err), WF_EDATA, &err,
                   "declare it as `table double t[][2]`");
    wf_arena_release(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dtype_in_both_byte_orders),
        cmocka_unit_test(fortran_order_is_undone),
        cmocka_unit_test(records_are_named_columns),
        cmocka_unit_test(empty_arrays_are_no_error),
        cmocka_unit_test(bad_files_are_explained),
        cmocka_unit_test(tables_take_their_declared_shape_and_type),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
