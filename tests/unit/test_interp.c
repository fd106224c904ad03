// test_interp.c: what the reference computes for small kernels, and how it words their faults.
#include <fenv.h>

#include "front/c/lang.h"
#include "interp/interp.h"
#include "ir/build.h"
#include "support/folding.h"

enum { MOST_OUTPUTS = 12 };

// Set the first fields, and call run.
typedef struct job {
    const char *kernel;
    wf_chunk chunk;
    wf_bindings bindings;

    wf_module *module;
    wf_tally *tally;
    wf_rows rows[MOST_OUTPUTS];
    uint64_t faulted;
} job;

static void compile(job *j) {
    MUST(wf_lang_compile("k.wf", j->kernel, strlen(j->kernel), NULL, &j->module, &err));
    MUST(wf_tally_new(j->module->outputs, j->module->output_count, &j->tally, &err));
}

static wf_status run(job *j, wf_error *error) {
    if (!j->module) compile(j);
    if (!j->bindings.max_steps) j->bindings.max_steps = 1000;
    wf_interp *interp = NULL;
    MUST(wf_interp_new(j->module, &j->bindings, &interp, &err));
    wf_status status = wf_interp_run(interp, &j->chunk, j->rows, &j->faulted, error);
    for (int twice = 0; twice < 2; twice++) // the second must find nothing left
        MUST(wf_interp_drain(interp, j->tally, &err));
    wf_interp_free(interp);
    return status;
}

static void finish(job *j) {
    for (int i = 0; i < MOST_OUTPUTS; i++) wf_rows_release(&j->rows[i]);
    wf_tally_free(j->tally);
    wf_module_free(j->module);
}

static double value_of(const job *j, int output, int32_t cell) {
    return wf_tally_cell(j->tally, output, cell).value;
}

static void control_and_calls_work(void **state) {
    (void)state;
    job j = {.kernel =
                 "output sum s(integer(0, 3));\n"
                 "void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }\n"
                 "int collatz(int n) {\n"
                 "    for (int steps = 0;; steps++) {\n"
                 "        if (n == 1) return steps;\n"
                 "        if (n % 2) { n = 3 * n + 1; continue; } else n /= 2;\n"
                 "    }\n"
                 "}\n"
                 "void event(void) {\n"
                 "    int a[2] = {1, 2}, n = 27;\n"
                 "    swap(&a[0], &a[1]);\n"
                 "    swap(&n, &n);\n"
                 "    fill(s, 0, 10 * a[0] + a[1]);\n"
                 "    fill(s, 1, collatz(n) + 1000 * n);\n"
                 "    for (int i = 0; i < 3; i++) { int x, y[2]; fill(s, 2, ++x + ++y[1]); }\n"
                 "}\n",
             .chunk = {.events = 1}};
    MUST(run(&j, &err));
    assert_same_double(value_of(&j, 0, 1), 21);
    assert_same_double(value_of(&j, 0, 2), 27111);
    assert_same_double(value_of(&j, 0, 3), 6);
    finish(&j);
}

static void inputs_params_and_tables_are_read(void **state) {
    (void)state;
    const wf_column columns[] = {
        {(int8_t[]){99, 99, -1, 2, 3, -4, 5, 6}, (int32_t[]){1, 3, 3, 4}, 2, .present = true},
        {.values = (float[]){7, 7, 7}}};
    job j = {.kernel =
                 "input int8_t pair[][2]; input float absent = 7;\n"
                 "param uint16_t scale[2]; table double t[];\n"
                 "output rows r(double x, int n);\n"
                 "void event(void) {\n"
                 "    double product[len(pair)];\n"
                 "    for (int i = 0; i < len(pair); i++) product[i] += pair[i][0] * pair[i][1];\n"
                 "    for (int i = 0; i < len(product); i++)\n"
                 "        fill(r, product[i] * scale[1] + t[len(t) - 1], absent + has(absent));\n"
                 "}\n",
             .chunk = {UINT64_C(1) << 40, 3, columns},
             .bindings = {.params = (const void *[]){(uint16_t[]){1, 60000}},
                          .tables = &(wf_table){(double[]){9, 0.5}, 2, .present = true}}};
    MUST(run(&j, &err));
    uint64_t first = j.chunk.first_event;
    const uint64_t expected[][4] = {{first, 0, wf_bits_of_double(-119999.5), 7},
                                    {first, 1, wf_bits_of_double(-719999.5), 7},
                                    {first + 2, 0, wf_bits_of_double(1800000.5), 7}};
    assert_int_equal(j.rows[0].records.count, 3);
    assert_memory_equal(j.rows[0].records.words, expected, sizeof expected);
    finish(&j);
}

static void fills_are_exact_and_edges_are_the_truth(void **state) {
    (void)state;
    const double x[] = {58, 0x1.cffffffffffffp5, 200, -0.0, -1e300, 1e300, 0x1p-1074};
    job j = {.kernel = "input double x;\n"
                       "output histogram h(regular(100, 0, 200));\n"
                       "output weighted histogram w(category(\"a\", \"b\"), edges(0, 1));\n"
                       "output sum s; output sum whole; output max hi;\n"
                       "void event(void) {\n"
                       "    fill(h, x);\n"
                       "    fill(w, \"b\", NAN, 3);\n"
                       "    fill(s, fabs(x) > 1e3 || x < 1 ? x : 0);\n"
                       "    fill(whole, 0xffffffffffffffff); fill(whole, -1);\n"
                       "    fill(hi, x > 100);\n"
                       "}\n",
             .chunk = {10, 7, &(wf_column){.values = x, .present = true}}};
    MUST(run(&j, &err));
    const int32_t slots[][2] = {{0, 1}, {1, 2}, {29, 1}, {30, 1}, {100, 0}, {101, 2}};
    for (int i = 0; i < 6; i++)
        assert_int_equal(wf_tally_count(j.tally, 0, slots[i][0]), slots[i][1]);
    assert_same_double(value_of(&j, 1, 5), 21);
    assert_same_double(wf_tally_cell(j.tally, 1, 5).variance, 63);
    assert_int_equal(wf_tally_nans(j.tally, 1), 7);
    assert_same_double(value_of(&j, 2, 0), 0x1p-1074);
    wf_text exact = {0};
    wf_tally_exact(j.tally, 3, 0, &exact);
    assert_string_equal(exact.data, "129127208515966861298"); // 7 (2^64 - 2)
    assert_int_equal(wf_tally_cell(j.tally, 4, 0).event, 12);
    wf_text_release(&exact);
    finish(&j);
}

static void events_stand_alone(void **state) {
    (void)state;
    const char *kernel = "output sum s; void event(void) { fill(s, uniform() + uniform()); }";
    job whole = {.kernel = kernel, .chunk = {0, 4, NULL}},
        halves = {.kernel = kernel, .chunk = {2, 2, NULL}};
    MUST(run(&whole, &err));
    compile(&halves);
    fesetround(FE_UPWARD); // the host's rounding mode does not reach the kernel
    MUST(run(&halves, &err));
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    halves.chunk.first_event = 0;
    MUST(run(&halves, &err));
    assert_same_digest(whole.tally, halves.tally, true);
    finish(&whole);
    finish(&halves);
}

// Runs a statement with n = 0, 1, ... and expects a fault where n is 3.
static void check_fault(const char *statement, const char *words) {
    wf_text kernel = {0};
    wf_text_printf(&kernel,
                   "output sum s; int at(int a[], int i) { return a[i]; }\n"
                   "void event(void) { int n = event_number(); int a[3]; fill(s, 1);\n%s\n}",
                   statement);
    job j = {.kernel = kernel.data, .chunk = {.events = 6}};
    REFUSED(run(&j, &err), WF_EFAULT, words);
    assert_int_equal(j.faulted, 3);
    assert_same_double(value_of(&j, 0, 0), 0);
    finish(&j);
    wf_text_release(&kernel);
}

static void faults_name_cause_and_place(void **state) {
    (void)state;
    check_fault("fill(s, a[n]);", "index 3 is out of range for a, which has 3 elements\n"
                                  "    3 | fill(s, a[n]);\n      |         ");
    check_fault("fill(s, a[2 - n]);", "index -1 is out of range");
    check_fault("fill(s, at(a, n));", "\n  in at, called from k.wf:3");
    check_fault("fill(s, 7 / (3 - n));", "division by zero: 7 / 0");
    check_fault("fill(s, 7 % (3 - n));", "division by zero: 7 % 0");
    check_fault("fill(s, (int)(n / 3 * 1e30f));", "1e+30 does not fit in int");
    check_fault("fill(s, (uint8_t)(n * 100.5));", "301.5 does not fit in uint8_t");
    check_fault("assert(n != 3);", "assertion failed: n != 3");
    check_fault("for (int i = 0; i < 998 + n; i++) a[0]++;", "more than 1000 loop iterations");
}

static void an_unchecked_access_is_an_internal_error(void **state) {
    (void)state;
    for (int store = 0; store < 2; store++) {
        job j = {.kernel = "output count n; void event(void) { fill(n); }", .chunk = {.events = 1}};
        compile(&j);
        wf_builder b = {j.module, &j.module->event->body, {0}};
        wf_var *array = wf_new_var(j.module, "array", WF_STORAGE_LOCAL, WF_I32);
        array->array = true;
        array->size = 2;
        wf_build_declare(&b, array, NULL);
        if (store)
            wf_build_store(&b, array, wf_build_int(&b, 0), wf_build_int(&b, -1));
        else
            wf_build_load(&b, array, wf_build_int(&b, 2));
        REFUSED(run(&j, &err), WF_EINTERNAL, "unchecked");
        finish(&j);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(control_and_calls_work),
                                       cmocka_unit_test(inputs_params_and_tables_are_read),
                                       cmocka_unit_test(fills_are_exact_and_edges_are_the_truth),
                                       cmocka_unit_test(events_stand_alone),
                                       cmocka_unit_test(faults_name_cause_and_place),
                                       cmocka_unit_test(an_unchecked_access_is_an_internal_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
