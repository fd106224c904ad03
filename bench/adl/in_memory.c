// in_memory.c: times an ADL query on columns that are already in a device's memory.
//
//     bench_adl QUERY FILE DEVICE EVENTS [SCHEDULE...]
//
// The file's events are repeated until there are EVENTS, and go to the job through warpfold.h: in
// CUDA memory for "cuda", and else in the host's. The schedules take turns, the median of each
// counts, and each must give the digest that the CPU gets from the host's copy.
#include <dlfcn.h>

#include "api/api.h"
#include "bench.h"

enum { MOST_SCHEDULES = 32, ROUNDS = 21 };

typedef struct column {
    char *values;
    int64_t *offsets; // an event with one value has one item
    void *device_values, *device_offsets;
} column;

static void append(column *c, const wf_shape *shape, const wf_column *from, uint64_t at,
                   int32_t events) {
    size_t size = wf_type_size(shape->type);
    int32_t first = shape->open ? from->offsets[0] : 0;
    for (int32_t i = 1; i <= events; i++)
        c->offsets[at + (uint64_t)i] =
            c->offsets[at] + (shape->open ? from->offsets[i] - first : i);
    size_t held = (size_t)c->offsets[at] * size,
           all = (size_t)c->offsets[at + (uint64_t)events] * size;
    require((c->values = realloc(c->values, all + 1)) != NULL, "out of memory");
    memcpy(c->values + held, (const char *)from->values + (size_t)first * size, all - held);
}

static column *read_columns(const wf_module *module, const char *path, uint64_t events) {
    column *columns = calloc((size_t)module->input_count, sizeof *columns);
    require(columns != NULL, "out of memory");
    for (int i = 0; i < module->input_count; i++)
        require((columns[i].offsets = calloc(events + 1, sizeof(int64_t))) != NULL,
                "out of memory");
    wf_source_request request = {module->inputs, module->input_count, &path, 1, NULL, .threads = 1};
    wf_source *source;
    wf_reader *reader;
    MUST(wf_source_open, &request, &source);
    MUST(wf_reader_open, source, &reader);
    require(wf_source_events(source) > 0, "the file has no events");
    for (uint64_t at = 0; at < events;) {
        uint64_t begin = at % wf_source_events(source), end;
        MUST(wf_source_cut, source, begin, events - at, &end);
        if (end - begin > events - at) end = begin + events - at;
        wf_chunk chunk;
        MUST(wf_reader_read, reader, begin, end, &chunk);
        for (int i = 0; i < module->input_count; i++)
            append(&columns[i], &module->inputs[i].shape, &chunk.columns[i], at, chunk.events);
        at += end - begin;
    }
    wf_reader_close(reader);
    wf_source_close(source);
    return columns;
}

// As another library would: in the first GPU's primary context, which is left to the end.
static void *upload(const void *bytes, size_t size) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context = NULL, *address = NULL;
    int (*init)(unsigned), (*retain)(void **, int), (*use)(void *), (*finish)(void);
    int (*allocate)(void **, size_t), (*copy)(void *, const void *, size_t);
    require(driver != NULL, "there is no CUDA driver");
    *(void **)&init = dlsym(driver, "cuInit");
    *(void **)&retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    *(void **)&use = dlsym(driver, "cuCtxSetCurrent");
    *(void **)&allocate = dlsym(driver, "cuMemAlloc_v2");
    *(void **)&copy = dlsym(driver, "cuMemcpyHtoD_v2");
    *(void **)&finish = dlsym(driver, "cuCtxSynchronize");
    require(!(init(0) || retain(&context, 0) || use(context) || allocate(&address, size) ||
              copy(address, bytes, size) || finish()),
            "cannot copy a column to the GPU");
    return address;
}

// The lists of one collection share their offsets, as they do in Awkward or Arrow.
static void upload_columns(const wf_module *module, column *columns, uint64_t events) {
    size_t size = (events + 1) * sizeof(int64_t);
    for (int i = 0; i < module->input_count; i++) {
        column *c = &columns[i];
        size_t bytes = (size_t)c->offsets[events] * wf_type_size(module->inputs[i].shape.type);
        c->device_values = upload(c->values, bytes + 1);
        bool shared = i > 0 && memcmp(c->offsets, c[-1].offsets, size) == 0;
        c->device_offsets = shared ? c[-1].device_offsets : upload(c->offsets, size);
    }
}

static void give_columns(bench_job *b, const column *columns, uint64_t events, bool on_cuda) {
    const wf_module *module = b->kernel->module;
    wf_memory memory = on_cuda ? WF_CUDA_MEMORY : WF_HOST_MEMORY;
    for (int i = 0; i < module->input_count; i++) {
        const wf_input *input = &module->inputs[i];
        const column *c = &columns[i];
        const void *values = on_cuda ? c->device_values : c->values;
        require(c->offsets != NULL, "an input was not read");
        uint64_t count = (uint64_t)c->offsets[events];
        if (input->shape.open) {
            MUST(wf_job_set_list_column, b->job, input->name, memory, input->shape.type, values,
                 count, on_cuda ? c->device_offsets : c->offsets, events);
        } else {
            MUST(wf_job_set_column, b->job, input->name, memory, input->shape.type, values, count);
        }
    }
}

static void require_same_digest(const bench_job *a, const bench_job *b) {
    char first[33], second[33];
    wf_result_digest(a->result, first);
    wf_result_digest(b->result, second);
    require(strcmp(first, second) == 0, "the digest differs from the CPU's");
}

// One thread is timed by the processor's time, which other work on the machine disturbs less.
static double time_run(bench_job *b, bool on_cpu) {
    clock_t start = clock();
    double seconds = time_job(b);
    return on_cpu ? (double)(clock() - start) / CLOCKS_PER_SEC : seconds;
}

static int by_value(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int main(int argc, char **argv) {
    require(argc >= 5 && argc <= 5 + MOST_SCHEDULES,
            "usage: bench_adl QUERY FILE DEVICE EVENTS [SCHEDULE...]");
    char kernel[64];
    snprintf(kernel, sizeof kernel, "examples/adl/%s.wf", argv[1]);
    const char *device = argv[3], *const usual[] = {"default"};
    const char *const *schedules = argc > 5 ? (const char *const *)argv + 5 : usual;
    int count = argc > 5 ? argc - 5 : 1;
    bool on_cuda = strcmp(device, "cuda") == 0, on_cpu = strcmp(device, "cpu") == 0;
    uint64_t events;
    MUST(wf_parse_count, argv[4], &events);

    bench_job check = open_job(kernel, NULL, "cpu", "default"), jobs[MOST_SCHEDULES];
    column *columns = read_columns(check.kernel->module, argv[2], events);
    if (on_cuda) upload_columns(check.kernel->module, columns, events);
    give_columns(&check, columns, events, false);
    time_job(&check);

    double seconds[MOST_SCHEDULES][ROUNDS];
    for (int s = 0; s < count; s++) {
        jobs[s] = open_job(kernel, NULL, device, schedules[s]);
        MUST(wf_job_set_threads, jobs[s].job, on_cpu);
        give_columns(&jobs[s], columns, events, on_cuda);
        time_job(&jobs[s]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int s = 0; s < count; s++) {
            seconds[s][round] = time_run(&jobs[s], on_cpu);
            require_same_digest(&check, &jobs[s]);
        }
    }
    for (int s = 0; s < count; s++) {
        qsort(seconds[s], ROUNDS, sizeof(double), by_value);
        printf("%s on %s: %9.2f M events/s  %s\n", argv[1], device,
               1e-6 * (double)events / seconds[s][ROUNDS / 2], schedules[s]);
        close_job(&jobs[s]);
    }
    note("events", (double)events);
    note("rate", (double)events / seconds[0][ROUNDS / 2]);
    report(argv[1]);
    for (int i = 0; i < check.kernel->module->input_count; i++) {
        free(columns[i].values);
        free(columns[i].offsets);
    }
    free(columns);
    close_job(&check);
    return 0;
}
