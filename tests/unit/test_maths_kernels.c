// test_maths_kernels.c: as a kernel, each maths function gives the bits that it gives as C, and
// never faults. So what test_maths.c shows of the C build holds for the interpreter.
#include "front/c/lang.h"
#include "interp/interp.h"
#include "support/maths.h"
#include "support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 1500, MAX_EVENTS = 40000 };

static const char kernel_format[] = //
    "#define F(name) %s\n"
    "#define IS_NORMAL isnormal\n"
    "#define CLASSIFY fpclassify\n"
    "input double wide_x, wide_y, wanted;\n"
    "input int n;\n"
    "output count checked;\n"
    "void event(void) {\n"
    "    %s x = wide_x, y = wide_y, whole, other;\n"
    "    int exponent;\n"
    "    double got = (%s);\n"
    "    assert(double_to_bits(got) == double_to_bits(wanted));\n"
    "    fill(checked);\n"
    "}\n";

typedef struct cases {
    double x[MAX_EVENTS], y[MAX_EVENTS], wanted[MAX_EVENTS];
    int32_t n[MAX_EVENTS], count;
} cases;

static void add_case(cases *all, maths_call *call, double x, double y) {
    assert_true(all->count < MAX_EVENTS);
    all->x[all->count] = x;
    all->y[all->count] = y;
    all->n[all->count] = MATHS_INTEGER(y);
    all->wanted[all->count++] = call(x, y);
}

static void choose_cases(cases *all, int index, bool single) {
    maths_call *call = maths_library[index].call[single];
    int count = maths_special_count();
    int second_count = strstr(maths_library[index].expression, "(x, ") ? count : 1;
    all->count = 0;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < second_count; j++)
            add_case(all, call, maths_special(i, single), maths_special(j, single));
    uint64_t state = 3;
    for (int i = 0; i < SAMPLES; i++) {
        double x, y;
        maths_sample(index, single, &state, &x, &y);
        add_case(all, call, x, y);
    }
}

static wf_status run_cases(const cases *all, int index, bool single, uint64_t *faulted,
                           wf_error *err) {
    char text[1024];
    int size = snprintf(text, sizeof text, kernel_format, single ? "name##f" : "name",
                        single ? "float" : "double", maths_library[index].expression);
    wf_module *module = NULL;
    if (wf_lang_compile("maths.wf", text, size, NULL, &module, err)) fail_msg("%s", err->message);

    const wf_column columns[] = {{.values = all->x, .present = true},
                                 {.values = all->y, .present = true},
                                 {.values = all->wanted, .present = true},
                                 {.values = all->n, .present = true}};
    const wf_chunk chunk = {.events = all->count, .columns = columns};
    const wf_bindings bindings = {.max_steps = 100};
    wf_rows rows = {0};
    wf_interp *interp = NULL;
    assert_int_equal(wf_interp_new(module, &bindings, &interp, err), WF_OK);
    wf_status status = wf_interp_run(interp, &chunk, &rows, faulted, err);
    wf_interp_free(interp);
    wf_module_free(module);
    return status;
}

static void kernels_give_the_bits_of_the_c_build(void **state) {
    cases *all = *state;
    for (int index = 0; maths_library[index].name; index++) {
        for (int single = 0; single < 2; single++) {
            uint64_t faulted = 0;
            wf_error err = {0};
            choose_cases(all, index, single);
            if (!run_cases(all, index, single, &faulted, &err)) continue;
            fail_msg("%s%s(%a, %a): %s", maths_library[index].name, single ? "f" : "",
                     all->x[faulted], all->y[faulted], err.message);
        }
    }
}

static void one_wrong_bit_is_noticed(void **state) {
    cases *all = *state;
    uint64_t faulted = 0;
    wf_error err = {0};
    choose_cases(all, 0, false);
    all->wanted[0] = nextafter(all->wanted[0], 0);
    assert_int_equal(run_cases(all, 0, false, &faulted, &err), WF_EFAULT);
}

static int make_cases(void **state) {
    *state = malloc(sizeof(cases));
    return *state ? 0 : -1;
}

static int free_cases(void **state) {
    free(*state);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_give_the_bits_of_the_c_build),
        cmocka_unit_test(one_wrong_bit_is_noticed),
    };
    return cmocka_run_group_tests(tests, make_cases, free_cases);
}
