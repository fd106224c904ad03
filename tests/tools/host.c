// host.c: a host program that takes a tour of the C interface, and prints all that it learns.
//
//     host DEVICE [flush | upward | downward | to-zero | traps | locale]... [crowd | measure]
//
// The words say what it does to itself first, and none of them may change what it prints. It does
// no arithmetic of its own. A call that fails is made once more, so a passing fault changes nothing
// either. It reads the files that tests/scenarios.py makes, and writes to out/. With `measure` it
// tunes, explains and probes in place of the tour.
#include <fenv.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arrow_abi.h"
#include "warpfold.h"

enum { CROWD = 4, EVENTS = 8 };

static const char *device;
static unsigned chosen_mode;

static unsigned float_mode(void) {
    unsigned mode = (unsigned)(fegetround() << 16 | fegetexcept() << 16);
#ifdef __x86_64__
    mode |= __builtin_ia32_stmxcsr() & 0xffc0;
#endif
    return mode;
}

// Returns whether to make the call again.
static bool must_repeat(wf_status status, const wf_error *err, const char *call, int attempt) {
    if (float_mode() != chosen_mode || uselocale((locale_t)0) != LC_GLOBAL_LOCALE) {
        fprintf(stderr, "%s did not restore the floating-point mode or the locale\n", call);
        exit(1);
    }
    if (status) fprintf(stderr, "%s\n", err->message);
    if (status && attempt) exit(1);
    return status;
}

static _Thread_local wf_error err;
#define DO(call) for (int attempt = 0; must_repeat(call, &err, #call, attempt); attempt++)
#define PRINT(out, call)            \
    do {                            \
        char *text;                 \
        DO(call);                   \
        fprintf(out, "%s\n", text); \
        wf_text_free(text);         \
    } while (0)

static void print_bits(FILE *out, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    fprintf(out, " %016" PRIx64, bits);
}

static void print_values(FILE *out, const wf_result *result) {
    char digest[33];
    wf_result_digest(result, digest);
    fprintf(out, "%s %" PRIu64, digest, wf_result_events(result));
    for (int i = 0; i < wf_result_outputs(result); i++) {
        fprintf(out, "\n%s", wf_result_name(result, i));
        for (int bin = 0; wf_result_edges(result, i, 0) && bin <= wf_result_bins(result, i, 0);
             bin++)
            print_bits(out, wf_result_edges(result, i, 0)[bin]);
        for (size_t cell = 0; cell < wf_result_cells(result, i); cell++) {
            fprintf(out, " %" PRIu64 " %" PRIu64, wf_result_count(result, i, cell),
                    wf_result_event(result, i, cell));
            print_bits(out, wf_result_value(result, i, cell));
            print_bits(out, wf_result_variance(result, i, cell));
            print_bits(out, wf_result_error(result, i, cell));
            print_bits(out, wf_result_weight(result, i, cell));
            print_bits(out, wf_result_squared_weight(result, i, cell));
        }
        if (wf_result_is_integer(result, i)) PRINT(out, wf_result_exact(result, i, 0, &text, &err));
    }
    fputs("\n", out);
}

static wf_result *run(FILE *out, wf_job *job) {
    wf_result *result;
    DO(wf_job_run(job, &result, &err));
    print_values(out, result);
    return result;
}

static wf_job *new_job(const wf_kernel *kernel) {
    wf_job *job;
    DO(wf_job_new(kernel, &job, &err));
    DO(wf_job_set_devices(job, device, &err));
    DO(wf_job_set_threads(job, 2, &err));
    DO(wf_job_set_param_text(job, "gain", "0.1,1e-41", &err));
    DO(wf_job_set_param(job, "offset", WF_F32, &(float){1e-42f}, 1, &err));
    DO(wf_job_set_table_file(job, "factors", "factors.csv", &err));
    return job;
}

// ---- Columns in memory

static const double xs[EVENTS] = {0.1, 0.7, 3e-310, -5e-324, 1e-3, 0.3, 1.1, 2.5};
static const float items[] = {1e-40f, 0.1f, 2, 3, 1e-45f, 0.3f};
static const int64_t offsets[EVENTS + 1] = {0, 1, 1, 3, 3, 4, 4, 6, 6};

static void release_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void release_array(struct ArrowArray *array) { array->release = NULL; }

static wf_status give_arrow(wf_job *job) {
    static const void *const buffers[] = {NULL, xs};
    struct ArrowSchema schema = {.format = "g", .name = "x", .release = release_schema};
    struct ArrowArray array = {.length = EVENTS,
                               .n_buffers = 2,
                               .buffers = (const void **)buffers,
                               .release = release_array};
    return wf_job_set_arrow_array(job, "x", &schema, &array, &err);
}

static wf_status take_rows(void *context, const wf_rows_batch *batch, wf_error *unused) {
    (void)unused;
    *(uint64_t *)context = batch->rows;
    return WF_OK;
}

static void run_columns(FILE *out, const wf_kernel *kernel) {
    static const double edges[] = {0, 5e-324, 1e-323, 3};
    static const float values[] = {1e-42f, 0.1f, 7};
    uint64_t rows = 0;
    wf_job *job = new_job(kernel);
    DO(wf_job_set_grid(job, "factors", WF_GRID_OF_BINS, &(wf_grid_axis){edges, 4}, 1, WF_F32,
                       values, 3, &err));
    DO(wf_job_set_table(job, "extra", WF_F32, values, 3, &err));
    DO(wf_job_set_list_column(job, "items", WF_HOST_MEMORY, WF_F32, items, 6, offsets, EVENTS,
                              &err));
    DO(wf_job_on_rows(job, "kept", take_rows, &rows, &err));
    DO(give_arrow(job));
    DO(wf_job_prepare(job, &err));
    wf_result_free(run(out, job));
    DO(wf_job_set_strided_column(job, "x", WF_F32, items, EVENTS, 0, &err));
    DO(wf_job_hold_input(job, &err));
    wf_result_free(run(out, job));
    fprintf(out, "rows came: %d\n", rows > 0);
    wf_job_free(job);
}

// ---- Files

static void convert(FILE *out, const wf_result *result) {
    static const char *const paths[] = {"out/r.json", "out/r.root", "out/r.svg", "out/r.txt",
                                        "out/r.html"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        DO(wf_result_save_with(result, paths[i], WF_FORCE, &err));
    PRINT(out, wf_result_describe(result, WF_AS_UNICODE, 70, &text, &err));
    PRINT(out, wf_result_draw(result, wf_result_find(result, "spectrum"), &text, &err));

    wf_result *loaded, *scaled, *again;
    char *json;
    size_t size;
    DO(wf_result_load("saved.json", &loaded, &err));
    DO(wf_result_scale(loaded, 0.1, &scaled, &err));
    DO(wf_result_render(scaled, ".json", &json, &size, &err));
    DO(wf_result_from_json(json, size, &again, &err));
    print_values(out, again);
    wf_text_free(json);
    wf_result_free(again);
    wf_result_free(scaled);
    wf_result_free(loaded);
}

static void run_files(FILE *out, const wf_kernel *kernel, bool writes) {
    wf_job *job = new_job(kernel);
    DO(wf_job_add_file(job, "x.csv", &err));
    if (writes) DO(wf_job_set_rows_file(job, "kept", "out/kept.csv", &err));
    DO(wf_job_set_shard(job, 0, 2, &err));
    wf_result *first = run(out, job), *whole;
    DO(wf_job_set_shard(job, 1, 2, &err));
    if (writes) DO(wf_job_set_rows_file(job, "kept", "out/kept.root", &err));
    if (writes) DO(wf_job_set_checkpoint(job, "out/checkpoint.json", 1e3, &err));
    wf_result *second = run(out, job);
    wf_job_free(job);

    DO(wf_result_copy(first, &whole, &err));
    PRINT(out, wf_result_gaps(whole, &text, &err));
    DO(wf_result_merge(whole, second, &err));
    DO(wf_result_check_complete(whole, &err));
    print_values(out, whole);
    if (writes) convert(out, whole);
    wf_result_free(whole);
    wf_result_free(second);
    wf_result_free(first);
}

static void ask(FILE *out) {
    wf_query_spec spec = {.size = sizeof spec,
                          .kind = WF_QUERY_HIST,
                          .expression = "x * 0.1",
                          .where = "x > 1e-320",
                          .bins = "7",
                          .paths = (const char *const[]){"x.csv"},
                          .path_count = 1};
    wf_query *query;
    DO(wf_query_new(&spec, &query, &err));
    for (bool again = true; again;) {
        wf_job *job;
        fputs(wf_query_text(query), out);
        DO(wf_query_job(query, &job, &err));
        DO(wf_job_set_devices(job, "reference", &err));
        wf_result *result = run(out, job);
        wf_job_free(job);
        again = wf_query_needs_range(query);
        if (again) DO(wf_query_set_range(query, result, &err));
        wf_result_free(result);
    }
    wf_query_free(query);
}

static wf_kernel *compile(void) {
    wf_kernel *kernel;
    DO(wf_kernel_from_file("tour.wf", (const char *const[]){"-DTENTH=0.1", NULL}, &kernel, &err));
    return kernel;
}

static void tour(FILE *out, const wf_kernel *kernel, bool writes) {
    uint64_t count;
    DO(wf_parse_count("2.5e6", &count, &err));
    fprintf(out, "%" PRIu64 "\n", count);
    PRINT(out, wf_describe_file("x.csv", NULL, 0, &text, &err));
    PRINT(out, wf_kernel_emit(kernel, WF_STAGE_IR, "cpu", NULL, &text, &err));
    PRINT(out, wf_kernel_emit(kernel, WF_STAGE_SOURCE, "cuda", NULL, &text, &err));
    run_columns(out, kernel);
    run_files(out, kernel, writes);
    ask(out);
}

// ---- Reports of timings

static void measure(FILE *out) {
    wf_kernel *kernel;
    wf_job *job;
    wf_tuning *tuning;
    wf_explanation *explanation;
    wf_machine *machine;
    DO(wf_kernel_from_file("x.wf", NULL, &kernel, &err));
    DO(wf_job_new(kernel, &job, &err));
    DO(wf_job_set_devices(job, device, &err));
    DO(wf_job_add_file(job, "x.npy", &err));
    DO(wf_job_tune(job, 0.05, WF_TUNE_NO_STUDY, &tuning, &err));
    DO(wf_machine_probe(device, 0.05, NULL, NULL, &machine, &err));
    DO(wf_job_explain(job, NULL, 0, &explanation, &err));
    for (unsigned flags = 0; flags <= WF_AS_JSON; flags += WF_AS_JSON) {
        PRINT(out, wf_tuning_describe(tuning, flags, &text, &err));
        PRINT(out, wf_machine_describe(machine, flags, &text, &err));
        PRINT(out, wf_explanation_describe(explanation, flags, &text, &err));
    }
    DO(wf_tuning_save(tuning, "out/tuning.html", &err));
    DO(wf_machine_save(machine, "out/machine.html", &err));
    DO(wf_explanation_save(explanation, "out/explanation.html", &err));
    wf_explanation_free(explanation);
    wf_machine_free(machine);
    wf_tuning_free(tuning);
    wf_job_free(job);
    wf_kernel_free(kernel);
}

// ---- Many threads at once, which share a kernel and a result

typedef struct visitor {
    pthread_t thread;
    const wf_kernel *kernel;
    const wf_result *saved;
    char *text;
    size_t size;
} visitor;

static void *visit(void *argument) {
    visitor *self = argument;
    FILE *out = open_memstream(&self->text, &self->size);
    wf_result *copy;
    DO(wf_result_copy(self->saved, &copy, &err));
    print_values(out, self->saved);
    PRINT(out, wf_result_describe(self->saved, WF_AS_JSON, 0, &text, &err));
    wf_result_free(copy);
    wf_kernel_free(compile());
    tour(out, self->kernel, false);
    fclose(out);
    return NULL;
}

static bool crowd_agrees(const wf_kernel *kernel) {
    wf_result *saved;
    DO(wf_result_load("saved.json", &saved, &err));
    visitor crowd[CROWD];
    for (visitor *v = crowd; v < crowd + CROWD; v++) {
        *v = (visitor){.kernel = kernel, .saved = saved};
        if (pthread_create(&v->thread, NULL, visit, v)) abort();
    }
    bool agrees = true;
    for (visitor *v = crowd; v < crowd + CROWD; v++) {
        pthread_join(v->thread, NULL);
        agrees &= strcmp(v->text, crowd->text) == 0;
    }
    for (visitor *v = crowd; v < crowd + CROWD; v++) free(v->text);
    wf_result_free(saved);
    return agrees;
}

// ---- The host's own state

static bool adopt(const char *word) {
    if (strcmp(word, "upward") == 0) return fesetround(FE_UPWARD) == 0;
    if (strcmp(word, "downward") == 0) return fesetround(FE_DOWNWARD) == 0;
    if (strcmp(word, "to-zero") == 0) return fesetround(FE_TOWARDZERO) == 0;
    if (strcmp(word, "traps") == 0) return feenableexcept(FE_ALL_EXCEPT) != -1;
    if (strcmp(word, "locale") == 0)
        return setlocale(LC_ALL, "") && strcmp(localeconv()->decimal_point, ",") == 0;
#ifdef __x86_64__
    if (strcmp(word, "flush") == 0) {
        __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
        return true;
    }
#endif
    return false;
}

int main(int argc, char **argv) {
    enum { CANNOT = 77 };
    if (argc < 2) return CANNOT;
    device = argv[1];
    bool crowded = strcmp(argv[argc - 1], "crowd") == 0;
    bool measures = strcmp(argv[argc - 1], "measure") == 0;
    for (int i = 2; i < argc - (crowded || measures); i++)
        if (!adopt(argv[i])) return CANNOT;
    chosen_mode = float_mode();
    if (measures) {
        measure(stdout);
        return 0;
    }
    wf_kernel *kernel = compile();
    bool agrees = !crowded || crowd_agrees(kernel);
    tour(stdout, kernel, true);
    wf_kernel_free(kernel);
    if (!agrees) fputs("the threads printed different things\n", stderr);
    return !agrees;
}
