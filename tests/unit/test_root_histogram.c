// test_root_histogram.c: reads the histograms that fixtures/make_histograms.C describes.
#include <math.h>

#include "format/root/histogram.h"
#include "format/visit.h"
#include "support/sources.h"

typedef struct expectation {
    const char *path;
    int rank, bins[3];
    double second_edges[3];
    bool has_errors;
} expectation;

static wf_status compare(wf_visit *visit, void *context, wf_error *err) {
    const expectation *e = context;
    wf_root_histogram h;
    WF_TRY(wf_root_histogram_read(visit->contents.detail, e->path, &visit->arena, &h, err));
    assert_int_equal(h.rank, e->rank);
    for (int k = 0; k < h.rank; k++) {
        assert_int_equal(h.axes[k].bins, e->bins[k]);
        assert_true(h.axes[k].edges[1] == e->second_edges[k]);
    }
    size_t bin = 0;
    for (int x = 0; x < e->bins[0]; x++)
        for (int y = 0; y < e->bins[1]; y++)
            for (int z = 0; z < e->bins[2]; z++, bin++) {
                double value = 100 * x + 10 * y + z - 5, error = value / 2 + 3;
                assert_true(h.contents[bin] == value);
                assert_true(h.variances[bin] == (e->has_errors ? error * error : fabs(value)));
            }
    assert_int_equal(h.bin_count, bin);
    return WF_OK;
}

static void bins_come_in_c_order_without_flow(void **state) {
    (void)state;
    expectation cases[] = {{"line", 1, {10, 1, 1}, {0.1}, false},
                           {"line;1", 1, {2, 1, 1}, {0.5}, false},
                           {"shorts", 1, {3, 1, 1}, {30}, false},
                           {"map", 2, {3, 2, 1}, {30, 0}, true},
                           {"folder/cube", 3, {3, 2, 4}, {30, 0, 1}, true}};
    wf_error err;
    for (size_t i = 0; i < WF_COUNT_OF(cases); i++)
        assert_succeeds(wf_visit_file(FIXTURE("histograms.root"), compare, &cases[i], &err), &err);
}

static void assert_not_read(const char *file, const char *path, const char *words) {
    wf_error err;
    assert_refused(wf_visit_file(file, compare, &(expectation){.path = path}, &err), WF_EDATA, &err,
                   words);
}

static void a_wrong_choice_is_explained(void **state) {
    (void)state;
    const char *file = FIXTURE("histograms.root");
    assert_not_read(file, "cube", "no histogram 'cube'; its histograms are: line, shorts, map");
    assert_not_read(file, NULL, "several histograms, so name one");
    assert_not_read(file, "profile", "it is a TProfile");
    assert_not_read(FIXTURE("muons.root"), NULL, "it holds no histogram");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bins_come_in_c_order_without_flow),
        cmocka_unit_test(a_wrong_choice_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
