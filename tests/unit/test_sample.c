// test_sample.c: the tuner's sample holds just what a reader gives, across the files of a chain.
#include "plan/sample.h"
#include "support/support.h"

enum { IN_FILE = 3000, BEGIN = 7 };

#define MUONS WF_SOURCE_DIR "/tests/fixtures/muons.root"

static wf_input inputs[] = {
    {.name = "pt", .shape = {WF_F64, .open = true}, (const char *const[]){"Muon_pt"}, 1},
    {.name = "n", .shape = {.type = WF_I64}, (const char *const[]){"nMuon"}, 1},
};
static const wf_module module = {.inputs = inputs, .input_count = 2};

static int open_chain(void **state) {
    wf_source_request request = {.inputs = inputs,
                                 .input_count = 2,
                                 .paths = (const char *const[]){MUONS, MUONS, MUONS},
                                 .path_count = 3};
    return wf_source_open(&request, (wf_source **)state, NULL);
}

static int close_chain(void **state) {
    wf_source_close(*state);
    return 0;
}

static void check_event(const wf_chunk *whole, int32_t at, const wf_chunk *single) {
    const wf_column *got = whole->columns, *expected = single->columns;
    int32_t length = expected->offsets[1] - expected->offsets[0];
    assert_int_equal(got->offsets[at + 1] - got->offsets[at], length);
    assert_true(length <= got->longest);
    assert_memory_equal((const double *)got->values + got->offsets[at],
                        (const double *)expected->values + expected->offsets[0],
                        (size_t)length * sizeof(double));
    assert_int_equal(((const int64_t *)got[1].values)[at], length);
}

static void it_joins_files(void **state) {
    wf_kept sample;
    wf_event_sample_request request = {*state, BEGIN, 2 * IN_FILE + 50, 1 << 20, 1e9};
    assert_int_equal(wf_event_sample_take(&sample, &module, &request, NULL), WF_OK);
    assert_int_equal(sample.chunk.first_event, BEGIN);
    assert_int_equal(sample.chunk.events, request.end - BEGIN);
    assert_int_equal(sample.chunk.columns->offsets[0], 0);
    wf_reader *reader;
    assert_int_equal(wf_reader_open(*state, &reader, NULL), WF_OK);
    for (uint64_t event = BEGIN; event < request.end; event++) {
        wf_chunk single;
        assert_int_equal(wf_reader_read(reader, event, event + 1, &single, NULL), WF_OK);
        check_event(&sample.chunk, (int32_t)(event - BEGIN), &single);
    }
    wf_reader_close(reader);
    wf_kept_release(&sample);
}

static void it_stops_at_either_limit(void **state) {
    const wf_event_sample_request requests[] = {{*state, 0, UINT64_C(3) * IN_FILE, 1200, 1e9},
                                                {*state, 0, UINT64_C(3) * IN_FILE, 1 << 20, 0}};
    for (int i = 0; i < 2; i++) {
        wf_kept sample;
        assert_int_equal(wf_event_sample_take(&sample, &module, &requests[i], NULL), WF_OK);
        assert_in_range(sample.chunk.events, 1, i ? IN_FILE : 100);
        wf_kept_release(&sample);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_joins_files),
                                       cmocka_unit_test(it_stops_at_either_limit)};
    return cmocka_run_group_tests(tests, open_chain, close_chain);
}
