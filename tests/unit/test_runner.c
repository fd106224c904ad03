// test_runner.c: every event runs once and its rows come in order, however the events are handed to
// a run, and whichever call to a GPU's driver fails.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/gpu.h"
#include "exec/runner.h"
#include "front/c/lang.h"
#include "support/folder.h"

static wf_error err;
#define OK(call)                                          \
    do {                                                  \
        if ((call) != WF_OK) fail_msg("%s", err.message); \
    } while (0)

enum { EVENTS = 60000 };

// Column x holds each event's number. The loop makes the interpreter slow enough to need help.
#define KERNEL(outputs, fills)                                                      \
    "input int x; output sum total; output sum noise;" outputs "void event(void) {" \
    "    uint64_t h = x;"                                                           \
    "    for (int i = 0; i < 20; i++) h = h * 6364136223846793005u + (h >> 29);"    \
    "    fill(total, x); fill(noise, h >> 40);" fills "}"

static const char *const plain_kernel = KERNEL("", "");
static const char *const rows_kernel = KERNEL("output rows r(long x);", "fill(r, x);");

typedef struct fixture {
    wf_module *module;
    wf_source *source;
    wf_runner *runner;
    wf_bindings bindings;
    wf_listener listener;
    wf_row_sink sink;
    wf_task task;
    atomic_bool cancelled;
    int warnings;
    uint64_t rows[EVENTS]; // the events whose rows were written
    size_t row_count;
} fixture;

static wf_status encode(void *context, int output, const wf_rows *rows, wf_text *out, wf_error *e) {
    (void)context, (void)output;
    wf_text_append(out, wf_row_array_next(rows->arrays), rows->arrays->added);
    out->capacity =
        50 << 20; // as if, so that a few claims that wait for their turn hold up the rest
    return wf_text_status(out, e);
}

static wf_status write_rows(void *context, int output, const wf_text *text, wf_error *e) {
    fixture *r = context;
    if (r->row_count + text->size / 8 > EVENTS)
        return wf_fail(e, WF_EIO, "output %d has too many rows", output);
    memcpy(r->rows + r->row_count, text->data, text->size);
    r->row_count += text->size / 8;
    return WF_OK;
}

static void note_warning(void *context, const char *message) {
    ((fixture *)context)->warnings += strstr(message, "failed") && strstr(message, "planted");
}

static fixture *open_fixture(const char *kernel, const char *devices, int threads) {
    static int32_t numbers[EVENTS];
    for (int i = 0; i < EVENTS; i++) numbers[i] = i;
    fixture *r = calloc(1, sizeof *r);
    assert_non_null(r);
    OK(wf_lang_compile("test.wf", kernel, strlen(kernel), NULL, &r->module, &err));
    wf_memory_column column = {"x", WF_I32, numbers, EVENTS, .events = EVENTS};
    OK(wf_source_of_memory(r->module->inputs, 1, &column, 1, &r->source, &err));
    wf_placement placement = {devices, .scheduled = true, .threads = threads, .max_steps = 1000};
    OK(wf_runner_open(r->module, &placement, &r->runner, &err));
    r->bindings.max_steps = placement.max_steps;
    r->listener = (wf_listener){.warning = note_warning, .warning_context = r};
    r->sink = (wf_row_sink){.context = r, .encode = encode, .write = write_rows};
    r->task = (wf_task){.source = r->source,
                        .events = EVENTS,
                        .end = EVENTS,
                        .bindings = &r->bindings,
                        .sink = kernel == rows_kernel ? &r->sink : NULL,
                        .listener = &r->listener,
                        .cancelled = &r->cancelled};
    return r;
}

static void close_fixture(fixture *r) {
    wf_runner_close(r->runner);
    wf_source_close(r->source);
    wf_module_free(r->module);
    free(r);
}

// The total and the rows must be those of exactly the events that the result claims to cover.
static void check_consistent(const fixture *r, const wf_result *result) {
    const wf_covered_part *part = result->parts;
    uint64_t total = 0, events = 0, shares = 0;
    for (const wf_range *range = part->ranges; range < part->ranges + part->range_count; range++) {
        for (uint64_t event = range->begin; event < range->end; event++, events++) {
            if (r->task.sink) assert_int_equal(r->rows[events], event);
            total += event;
        }
    }
    for (size_t i = 0; i < result->device_count; i++) shares += result->devices[i].events;
    assert_int_equal(result->events, events);
    assert_int_equal(shares, events);
    assert_int_equal(r->row_count, r->task.sink ? events : 0);
    assert_true(wf_result_value(result, 0, 0) == (double)total);
}

static wf_result *run(fixture *r) {
    wf_result *result = NULL;
    r->row_count = 0;
    r->warnings = 0;
    OK(wf_runner_run(r->runner, &r->task, &result, &err));
    check_consistent(r, result);
    return result;
}

// ---- Ranges and snapshots

static const wf_range ranges[] = {{3, 4},         {4, 20000},     {20000, 20001},
                                  {30000, 30000}, {40000, 49999}, {59990, EVENTS}};
enum { RANGES = WF_COUNT_OF(ranges), RANGE_EVENTS = 19998 + 9999 + 10 };

static void a_list_of_ranges_runs_just_those(void **state) {
    (void)state;
    fixture *r = open_fixture(rows_kernel, "reference", 4);
    r->task.ranges = ranges;
    r->task.range_count = RANGES;
    wf_result *result = run(r);
    assert_int_equal(result->events, RANGE_EVENTS);
    assert_int_equal(result->parts->range_count, 3);
    wf_result_free(result);
    close_fixture(r);
}

typedef struct supplier {
    fixture *fixture;
    int dealt, completed;
    uint64_t completed_events;
} supplier;

static wf_status deal(void *context, double rate, wf_range *out, bool *last, wf_error *e) {
    supplier *d = context;
    if (rate < 0 || d->dealt == RANGES) return wf_fail(e, WF_EINTERNAL, "a bad call");
    *out = ranges[d->dealt++];
    *last = d->dealt == RANGES;
    return WF_OK;
}

static wf_status note_written(void *context, wf_range range, wf_error *e) {
    supplier *d = context;
    d->completed++;
    d->completed_events += range.end - range.begin;
    if (d->fixture->row_count == d->completed_events) return WF_OK;
    return wf_fail(e, WF_EINTERNAL, "a range was announced at the wrong row");
}

static void a_supply_is_drawn_on_until_it_ends(void **state) {
    (void)state;
    supplier d = {.fixture = open_fixture(rows_kernel, "reference", 4)};
    wf_supply supply = {&d, deal, note_written};
    d.fixture->task.supply = &supply;
    wf_result *result = run(d.fixture);
    assert_int_equal(result->events, RANGE_EVENTS);
    assert_int_equal(d.completed, RANGES - 1);
    wf_result_free(result);
    close_fixture(d.fixture);
}

typedef struct album {
    fixture *fixture;
    int taken, cancel_after;
    uint64_t events;
} album;

static wf_status take(void *context, const wf_result *partial, wf_error *e) {
    (void)e;
    album *a = context;
    check_consistent(a->fixture, partial);
    assert_true(partial->events >= a->events);
    a->events = partial->events;
    if (++a->taken == a->cancel_after) atomic_store(&a->fixture->cancelled, true);
    return WF_OK;
}

static void snapshots_cover_what_they_hold(void **state) {
    (void)state;
    for (int rows = 0; rows < 2; rows++) {
        album a = {.fixture = open_fixture(rows ? rows_kernel : plain_kernel, "reference", 3)};
        wf_snapshots snapshots = {&a, 0.002, take};
        a.fixture->task.snapshots = &snapshots;
        wf_result *result = run(a.fixture);
        assert_int_equal(result->events, EVENTS);
        assert_true(a.taken > 0);
        wf_result_free(result);

        a = (album){a.fixture, .cancel_after = 1};
        a.fixture->row_count = 0;
        assert_int_equal(wf_runner_run(a.fixture->runner, &a.fixture->task, &result, &err),
                         WF_ECANCELLED);
        assert_int_equal(a.taken, 2);
        assert_true(a.events < EVENTS);
        close_fixture(a.fixture);
    }
}

// ---- A driver that fails

static const char *gpu_name;
static const wf_gpu_driver *real;
static atomic_int calls;
static int doomed_call; // counts from 1
static bool stays_broken;

// The GPU is the first pool, and the host the second. So that the GPU makes all of its calls
// however busy the machine is, it starts with every feeder, and the host is held back until it has
// failed.
static wf_runner *runner_under_test;

static void allow_host(bool allowed) {
    wf_device_pool *gpu = runner_under_test->pools, *host = gpu->next;
    pthread_mutex_lock(&runner_under_test->lock);
    host->load.most_workers = allowed ? host->worker_count : 0;
    gpu->load.quota = gpu->load.most_workers;
    pthread_mutex_unlock(&runner_under_test->lock);
}

static wf_status begin(void *context, double rate, wf_range *out, bool *last, wf_error *e) {
    (void)rate, (void)e;
    allow_host(false);
    *out = (wf_range){0, ((fixture *)context)->task.end};
    *last = true;
    return WF_OK;
}

static wf_status outcome(wf_error *e) {
    int call = ++calls;
    if (call != doomed_call && !(stays_broken && call > doomed_call)) return WF_OK;
    allow_host(true);
    return wf_fail(e, WF_EDEVICE, "a planted failure");
}

// The call takes effect all the same, so that nothing is in flight on memory that is then freed.
#define FAILING(name, parameters, ...)           \
    static wf_status failing_##name parameters { \
        WF_TRY(real->name(g, __VA_ARGS__, e));   \
        return outcome(e);                       \
    }

FAILING(open_stream, (wf_gpu * g, wf_gpu_stream *s, wf_error *e), s)
FAILING(finish, (wf_gpu * g, wf_gpu_stream s, wf_error *e), s)
FAILING(allocate, (wf_gpu * g, size_t n, wf_gpu_buffer *b, wf_error *e), n, b)
FAILING(pin, (wf_gpu * g, wf_gpu_stream s, size_t n, wf_gpu_pinned *p, wf_error *e), s, n, p)
FAILING(upload,
        (wf_gpu * g, wf_gpu_stream s, wf_gpu_buffer b, size_t at, size_t n, const void *from,
         wf_error *e),
        s, b, at, n, from)
FAILING(download,
        (wf_gpu * g, wf_gpu_stream s, wf_gpu_buffer b, size_t at, size_t n, void *to, wf_error *e),
        s, b, at, n, to)
FAILING(zero, (wf_gpu * g, wf_gpu_stream s, wf_gpu_buffer b, size_t at, size_t n, wf_error *e), s,
        b, at, n)
FAILING(launch,
        (wf_gpu * g, wf_gpu_stream s, const wf_gpu_kernel *k, int blocks, wf_gpu_argument *a, int n,
         wf_error *e),
        s, k, blocks, a, n)
FAILING(place, (wf_gpu * g, wf_gpu_stream s, wf_gpu_fence *f, wf_error *e), s, f)
FAILING(hold, (wf_gpu * g, wf_gpu_stream s, const wf_gpu_fence *f, wf_error *e), s, f)
FAILING(sleep, (wf_gpu * g, const wf_gpu_fence *f, wf_error *e), f)

static wf_status failing_poll(wf_gpu *g, const wf_gpu_fence *f, bool *reached, wf_error *e) {
    WF_TRY(real->poll(g, f, reached, e));
    return *reached ? outcome(e) : WF_OK;
}

static void plant_failures(wf_device *device) {
    static wf_gpu_driver failing;
    real = ((wf_gpu *)device)->driver;
    failing = *real;
    failing.open_stream = failing_open_stream;
    failing.finish = failing_finish;
    failing.allocate = failing_allocate;
    failing.pin = failing_pin;
    failing.upload = failing_upload;
    failing.download = failing_download;
    failing.zero = failing_zero;
    failing.launch = failing_launch;
    failing.place = failing_place;
    failing.hold = failing_hold;
    failing.poll = failing_poll;
    if (real->sleep) failing.sleep = failing_sleep;
    ((wf_gpu *)device)->driver = &failing;
}

static void digest_of(wf_result *result, char digest[33]) {
    wf_tally_digest(result->tally, digest);
    wf_result_free(result);
}

// Each run opens its first queue afresh, before the failure is armed: a device that is unusable at
// the start is an error. A second feeder opens its own during the run.
static void fail_each_call_in_turn(const char *kernel) {
    if (wf_device_count(gpu_name, &err) == 0) {
        print_message("skipped: %s\n", err.message);
        skip();
    }
    char devices[32], expected[33], found[33];
    snprintf(devices, sizeof devices, "%s,reference", gpu_name);
    fixture *r = open_fixture(kernel, devices, 2);
    wf_supply supply = {r, .next = begin};
    r->task.supply = &supply;
    r->task.end = 2000;
    runner_under_test = r->runner;
    doomed_call = 0;
    stays_broken = false;
    plant_failures(wf_plan_cache_device(r->runner->pools->plans));
    digest_of(run(r), expected);

    int call = 0;
    for (int misses = 0; misses < 3;
         misses += calls < call) { // the number of calls varies a little
        doomed_call = stays_broken = 0;
        wf_runner_forget_bindings(r->runner);
        OK(wf_runner_prepare(r->runner, &r->task, &err));
        calls = 0;
        doomed_call = ++call;
        stays_broken = call % 2;
        digest_of(run(r), found);
        assert_string_equal(found, expected);
        assert_true(r->warnings == (calls >= call));
    }
    print_message("failed each of %d calls\n", call - 3);
    assert_true(call > 12);
    doomed_call = stays_broken = 0;
    close_fixture(r);
}

static void any_driver_call_may_fail(void **state) {
    (void)state;
    fail_each_call_in_turn(plain_kernel);
}

static void any_driver_call_may_fail_with_rows(void **state) {
    (void)state;
    fail_each_call_in_turn(rows_kernel);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_of_ranges_runs_just_those),
        cmocka_unit_test(a_supply_is_drawn_on_until_it_ends),
        cmocka_unit_test(snapshots_cover_what_they_hold),
        cmocka_unit_test(any_driver_call_may_fail),
        cmocka_unit_test(any_driver_call_may_fail_with_rows),
    };
    const char *chosen = getenv("WARPFOLD_TEST_DEVICES");
    gpu_name = chosen && strstr(chosen, "cuda") ? "cuda" : "opencl";
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
