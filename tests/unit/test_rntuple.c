// test_rntuple.c: reads the RNTuples that fixtures/make_ntuples.C describes.
#include <string.h>

#include "support/rule.h"

static const char NTUPLES[] = FIXTURE("ntuples.root");
static const uint64_t steps[] = {UINT64_MAX, 37, 1};

static void every_shape_and_encoding(void **state) {
    (void)state;
    const wf_input inputs[] = {
        INPUT("odd", WF_BOOL),
        INPUT("wide", WF_U8),
        INPUT("kind", WF_U8),
        INPUT("half", WF_U8),
        INPUT("cut", WF_U8),
        INPUT("steps", WF_U8),
        INPUT("grid", WF_U8, .rank = 2, .extents = {2, 3}),
        INPUT("bits", WF_BOOL, .rank = 1, .extents = {5}),
        INPUT("flags", WF_BOOL, .open = true),
        INPUT("small", WF_U8, .open = true),
        INPUT("points", WF_U8, .open = true, .rank = 1, .extents = {3}),
        INPUT("summary.vertex.x", WF_U8),
        INPUT("narrow", WF_U8),
        INPUT("summary.clusters.x", WF_U8, .open = true),
        INPUT("cell", WF_U8, .open = true, .rank = 1, .extents = {2}),
        INPUT("map._0", WF_U8, .open = true),
        INPUT("map._1", WF_U8, .open = true),
    };
    for (size_t s = 0; s < WF_COUNT_OF(steps); s++)
        for (size_t i = 0; i < WF_COUNT_OF(inputs); i++) {
            check_rule(NTUPLES, "packed", 100, &inputs[i], steps[s]);
            check_rule(NTUPLES, "plain", 100, &inputs[i], steps[s]);
        }
    check_rule(NTUPLES, "tree", 100, &INPUT("x", WF_U8), 37);
}

static void lengths_and_optional_values(void **state) {
    (void)state;
    const wf_input inputs[] = {INPUT("n", WF_U8), INPUT("maybe", WF_U8, .open = true)};
    whole_column read[2];
    wf_error err;
    assert_succeeds(read_file(NTUPLES, "packed", inputs, 2, 37, read, &err), &err);
    assert_int_equal(read[1].count, 50);
    for (int i = 0; i < 100; i++) {
        assert_int_equal(VALUES(uint8_t, read[0])[i], i % 4);
        assert_int_equal(((const int64_t *)read[1].lengths.data)[i], i % 2);
        if (i % 2) assert_int_equal(VALUES(uint8_t, read[1])[i / 2], i);
    }
    release_columns(read, 2);
}

static void fields_added_late_start_as_zeros(void **state) {
    (void)state;
    const wf_input inputs[] = {INPUT("pair", WF_U8, .rank = 1, .extents = {2}),
                               INPUT("list", WF_U8, .open = true)};
    for (size_t s = 0; s < WF_COUNT_OF(steps); s++) {
        whole_column read[2];
        wf_error err;
        assert_succeeds(read_file(NTUPLES, "late", inputs, 2, steps[s], read, &err), &err);
        for (int i = 0, item = 0; i < 100; i++) {
            int length = i < 50 ? 0 : i % 4;
            assert_int_equal(VALUES(uint8_t, read[0])[2 * i + 1], i < 50 ? 0 : i + 1);
            assert_int_equal(((const int64_t *)read[1].lengths.data)[i], length);
            for (int k = 0; k < length; k++)
                assert_int_equal(VALUES(uint8_t, read[1])[item++], i + k);
        }
        release_columns(read, 2);
    }
}

static wf_source *open_tree(const char *tree, const wf_input *inputs, int count) {
    wf_source_request request = {.inputs = inputs,
                                 .input_count = count,
                                 .paths = (const char *[]){NTUPLES},
                                 .path_count = 1,
                                 .tree = tree};
    wf_source *source;
    wf_error err;
    assert_succeeds(wf_source_open(&request, &source, &err), &err);
    return source;
}

// As threads do, each chunk is read by a reader that has not seen the one before.
static void a_large_cluster_is_read_in_pieces(void **state) {
    (void)state;
    const wf_input input = INPUT("list", WF_I32, .open = true);
    wf_source *source = open_tree("long", &input, 1);
    int chunks = 0;
    for (uint64_t begin = 0, end; begin < 3000000; begin = end, chunks++) {
        wf_reader *reader;
        wf_chunk chunk;
        wf_error err;
        assert_succeeds(wf_source_cut(source, begin, 1000, &end, &err), &err);
        assert_succeeds(wf_reader_open(source, &reader, &err), &err);
        assert_succeeds(wf_reader_read(reader, begin, end, &chunk, &err), &err);
        const int32_t *offsets = chunk.columns[0].offsets, *values = chunk.columns[0].values;
        int wrong = 0;
        for (int i = 0; i < chunk.events; i++) {
            int thousands = (int)((begin + (uint64_t)i) / 1000);
            wrong += offsets[i + 1] - offsets[i] != thousands % 4;
            for (int k = 0; !wrong && k < thousands % 4; k++)
                wrong += values[offsets[i] + k] != thousands + k;
        }
        assert_int_equal(wrong, 0);
        wf_reader_close(reader);
    }
    assert_in_range(chunks, 3, 8);
    wf_source_close(source);
}

static void lists_of_one_collection_share_their_offsets(void **state) {
    (void)state;
    const wf_input inputs[] = {INPUT("map._0", WF_I32, .open = true),
                               INPUT("small", WF_I32, .open = true),
                               INPUT("map._1", WF_F32, .open = true)};
    wf_source *source = open_tree("packed", inputs, 3);
    wf_reader *reader;
    wf_chunk chunk;
    wf_error err;
    assert_succeeds(wf_reader_open(source, &reader, &err), &err);
    assert_succeeds(wf_reader_read(reader, 10, 90, &chunk, &err), &err);
    assert_ptr_equal(chunk.columns[0].offsets, chunk.columns[2].offsets);
    assert_ptr_not_equal(chunk.columns[0].offsets, chunk.columns[1].offsets);
    wf_reader_close(reader);
    wf_source_close(source);
}

static void other_types_are_refused_by_name(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"nested", "declare it as `input float nested[][]`"},
        {"either", "'either' (std::variant<std::int32_t,float>) cannot be read: it is a variant"},
        {"strips", "'summary.clusters.strips' holds a list of lists"},
        {"summary", "its members are columns of their own"},
        {"x", "could be 'summary.vertex.x' or 'summary.clusters.x'"}};
    for (size_t i = 0; i < WF_COUNT_OF(cases); i++) {
        whole_column read;
        wf_error err;
        const wf_input input = INPUT(cases[i][0], WF_F32, .open = true);
        assert_refused(read_file(NTUPLES, "packed", &input, 1, 1, &read, &err), WF_EDATA, &err,
                       cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_and_encoding),
        cmocka_unit_test(lengths_and_optional_values),
        cmocka_unit_test(fields_added_late_start_as_zeros),
        cmocka_unit_test(a_large_cluster_is_read_in_pieces),
        cmocka_unit_test(lists_of_one_collection_share_their_offsets),
        cmocka_unit_test(other_types_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
