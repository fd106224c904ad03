// test_api_bindings.c: the parts of warpfold.h that other languages build on.
#include <string.h>

#include "support/support.h"
#include "warpfold.h"

static const char TEXT[] = "input double x from \"X\"; param double p = 1; table int t[][2] = {};"
                           "output sum s; output rows r(long event, float pair[]);"
                           "void event(void) { float pair[] = {x, p}; fill(s, x * sqrt(p));"
                           "                   fill(r, event_number(), pair); }";

typedef struct fixture {
    wf_kernel *kernel;
    wf_job *job;
} fixture;

static int set_up(void **state) {
    static fixture f;
    *state = &f;
    return wf_kernel_from_text("test.wf", TEXT, NULL, &f.kernel, NULL) ||
           wf_job_new(f.kernel, &f.job, NULL) || wf_job_set_devices(f.job, "reference", NULL);
}

static int tear_down(void **state) {
    fixture *f = *state;
    wf_job_free(f->job);
    wf_kernel_free(f->kernel);
    return 0;
}

static double sum_of(wf_job *job) {
    wf_result *result;
    wf_error err;
    if (wf_job_run(job, &result, &err)) fail_msg("%s", err.message);
    double sum = wf_result_value(result, 0, 0);
    wf_result_free(result);
    return sum;
}

static void a_kernel_tells_what_it_declares(void **state) {
    const wf_kernel *kernel = ((fixture *)*state)->kernel;
    assert_string_equal(wf_kernel_input(kernel, 0)->columns[0], "X");
    assert_int_equal(wf_kernel_param(kernel, 0)->type, WF_F64);
    assert_int_equal(wf_kernel_table(kernel, 0)->extents[0], 2);
    assert_true(wf_kernel_field(kernel, 1, 1)->is_open);
    assert_null(wf_kernel_input(kernel, 1));
    assert_null(wf_kernel_field(kernel, 0, 0));
    assert_null(wf_kernel_output(kernel, -1));
}

static void held_input_is_read_once_until_a_reset(void **state) {
    wf_job *job = ((fixture *)*state)->job;
    float x[] = {1, 100, 2, 100, 4};
    assert_int_equal(wf_job_set_strided_column(job, "x", WF_F32, x + 4, 3, -8, NULL), WF_OK);
    assert_int_equal(wf_job_hold_input(job, NULL), WF_OK);
    x[0] = 10;
    assert_true(sum_of(job) == 7);
    assert_int_equal(wf_job_set_param_text(job, "p", "4", NULL), WF_OK);
    assert_true(sum_of(job) == 14);

    wf_job_reset(job);
    wf_result *result;
    assert_int_equal(wf_job_run(job, &result, NULL), WF_EUSAGE);
    assert_int_equal(wf_job_set_column(job, "x", WF_HOST_MEMORY, WF_F32, x, 2, NULL), WF_OK);
    assert_true(sum_of(job) == 110);
}

static wf_status take_row(void *context, const wf_rows_batch *batch, wf_error *err) {
    struct {
        int64_t event;
        int32_t length;
        float pair[2];
    } row;
    assert_true(batch->rows == 1 && batch->array_count == 3 && batch->sizes[2] == sizeof row.pair);
    memcpy(&row, batch->arrays, batch->sizes[0] + batch->sizes[1] + batch->sizes[2]);
    assert_true(row.length == 2 && row.pair[0] == 5 && row.pair[1] == 1);
    *(int64_t *)context = row.event;
    *err = (wf_error){"no room"};
    return row.event > 1000 ? WF_EIO : WF_OK;
}

static void a_piece_of_a_stream_hands_over_its_rows(void **state) {
    wf_job *job = ((fixture *)*state)->job;
    const double x = 5;
    int64_t event = 0;
    assert_int_equal(wf_job_set_column(job, "x", WF_HOST_MEMORY, WF_F64, &x, 1, NULL), WF_OK);
    assert_int_equal(wf_job_on_rows(job, "s", take_row, &event, NULL), WF_EUSAGE);
    assert_int_equal(wf_job_on_rows(job, "r", take_row, &event, NULL), WF_OK);
    wf_job_set_first_event(job, 1000);
    assert_true(sum_of(job) == 5 && event == 1000);

    wf_result *result;
    wf_error err;
    wf_job_set_first_event(job, 1001);
    assert_int_equal(wf_job_run(job, &result, &err), WF_EIO);
    assert_string_equal(err.message, "no room");
}

typedef struct stream {
    wf_job *job;
    int left;
} stream;

// Two events, with lists of one value and of two.
static int give_lists(void *context) {
    static const double values[] = {1, 2, 3};
    static const int64_t offsets[] = {0, 1, 3};
    stream *s = context;
    return s->left-- > 0 && !wf_job_set_list_column(s->job, "x", WF_HOST_MEMORY, WF_F64, values, 3,
                                                    offsets, 2, NULL);
}

static void batches_are_numbered_on_from_the_first_event(void **state) {
    static const char text[] = "input double x[]; output sum s;"
                               "void event(void) { fill(s, x[0] * event_number()); }";
    wf_kernel *kernel;
    wf_result *result;
    stream s = {.left = 3};
    assert_int_equal(wf_job_run_batches(((fixture *)*state)->job, give_lists, &s, &result, NULL),
                     WF_EUSAGE); // it has rows
    assert_int_equal(wf_kernel_from_text("test.wf", text, NULL, &kernel, NULL), WF_OK);
    assert_int_equal(wf_job_new(kernel, &s.job, NULL), WF_OK);
    assert_int_equal(wf_job_set_devices(s.job, "reference", NULL), WF_OK);
    assert_int_equal(wf_job_run_batches(s.job, give_lists, &s, &result, NULL), WF_EUSAGE);
    wf_job_set_first_event(s.job, 10);
    assert_true(give_lists(&s));
    assert_int_equal(wf_job_run_batches(s.job, give_lists, &s, &result, NULL), WF_OK);
    assert_int_equal(wf_result_events(result), 6);
    assert_true(wf_result_value(result, 0, 0) == 10 + 12 + 14 + 2 * (11 + 13 + 15));
    wf_result_free(result);
    wf_job_free(s.job);
    wf_kernel_free(kernel);
}

typedef struct pole {
    char spin;
    double _Complex g;
} pole;

static void structs_and_complex_numbers_are_given_as_they_lie(void **state) {
    (void)state;
    static const char text[] =
        "#include <complex.h>\n input double complex z; param struct { float complex c; } p;"
        "table struct { double complex g; int spin; } t[]; output sum s;"
        "void event(void) { fill(s, cimag(z * p.c * t[1].g) * t[1].spin); }";
    wf_kernel *kernel;
    wf_job *job;
    wf_error err;
    assert_int_equal(wf_kernel_from_text("poles.wf", text, NULL, &kernel, NULL), WF_OK);
    const wf_declaration *table = wf_kernel_table(kernel, 0);
    assert_true(table->member_count == 2 && table->members[0]->is_complex);
    assert_string_equal(table->members[1]->name, "spin");
    assert_null(wf_kernel_table(kernel, 1));

    const pole poles[] = {{0, 0}, {3, 5}};
    const double z[] = {1, 2, 3, 4}, c[] = {0, 1};
    const wf_table_column columns[] = {{"spin", WF_I8, &poles->spin, sizeof *poles},
                                       {"g", WF_F64, &poles->g, sizeof *poles}};
    assert_int_equal(wf_job_new(kernel, &job, NULL), WF_OK);
    assert_int_equal(wf_job_set_devices(job, "reference", NULL), WF_OK);
    assert_int_equal(wf_job_set_column(job, "z", WF_HOST_MEMORY, WF_F64, z, 4, NULL), WF_OK);
    assert_int_equal(wf_job_set_param(job, "p.c", WF_F64, c, 2, NULL), WF_OK);
    assert_int_equal(wf_job_set_table_columns(job, "t", columns, 2, 2, NULL), WF_OK);
    assert_true(sum_of(job) == 60);

    assert_int_equal(wf_job_set_table(job, "t", WF_F64, z, 4, NULL), WF_EUSAGE);
    assert_int_equal(wf_job_set_table_columns(job, "t", columns, 1, 2, &err), WF_EUSAGE);
    assert_string_equal(err.message, "table 't': no column is given for the member 'g'");
    assert_true(sum_of(job) == 60);
    wf_job_free(job);
    wf_kernel_free(kernel);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {TEST(a_kernel_tells_what_it_declares),
                                       TEST(held_input_is_read_once_until_a_reset),
                                       TEST(a_piece_of_a_stream_hands_over_its_rows),
                                       TEST(batches_are_numbered_on_from_the_first_event),
                                       TEST(structs_and_complex_numbers_are_given_as_they_lie)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
