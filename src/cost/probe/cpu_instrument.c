// cpu_instrument.c: runs the probe's exercises on one core, or on several that start together.
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/pages.h"
#include "base/thread.h"
#include "cost/probe/code/common.h"
#include "cost/probe/instrument.h"
#include "device/compiler.h"
#include "device/host.h"
#include "device/library.h"

enum { LINE_WORDS = 16, HUGE_PAGE = 2 << 20, BYTES_IN_AMOUNT = 4096 };

typedef struct loops {
    uint64_t (*floats)(int rounds, int chains);
    uint64_t (*doubles)(int rounds, int chains);
    uint64_t (*stream)(const uint32_t *, uint64_t bytes, int passes);
    uint64_t (*stride)(const uint32_t *, uint64_t count, uint64_t stride);
    uint64_t (*chase)(const uint32_t *, uint32_t lines, uint32_t line_words, int steps,
                      uint32_t seed);
} loops;

typedef struct cpu_instrument {
    wf_instrument base;
    const wf_device_info *info;
    wf_image image;
    loops code;
    void *pages;
    uint32_t *words; // within the pages; each holds its own index
    uint32_t seed;
} cpu_instrument;

// Threads that do one thing together.
typedef struct crew {
    cpu_instrument *cpu;
    const wf_exercise *exercise; // NULL to fill the memory
    int amount, size;
    atomic_int absent;
} crew;

typedef struct hand {
    crew *crew;
    int number, core; // the core is -1 if the system chooses
    pthread_t thread;
    double start, end, work;
} hand;

// All read the same working set, unless it is the whole memory: then each has a part of its own,
// which lies in its NUMA node since it was the first to touch it.
static uint32_t *part_of(const hand *h, size_t *bytes) {
    const cpu_instrument *cpu = h->crew->cpu;
    if (*bytes < cpu->base.bytes) return cpu->words;
    *bytes = *bytes / (size_t)h->crew->size / 1024 * 1024;
    return cpu->words + *bytes / 4 * (size_t)h->number;
}

static void fill(const hand *h) {
    const cpu_instrument *cpu = h->crew->cpu;
    size_t count = cpu->base.bytes / 4, number = (size_t)h->number, size = (size_t)h->crew->size;
    for (size_t i = count * number / size, end = count * (number + 1) / size; i < end; i++)
        cpu->words[i] = (uint32_t)i;
}

// A cache that keeps only what has been read twice needs two passes.
static void warm_up(const hand *h) {
    const cpu_instrument *cpu = h->crew->cpu;
    const wf_exercise *e = h->crew->exercise;
    bool reads_set = e->kind == WF_EXERCISE_STREAM || e->kind == WF_EXERCISE_CHASE;
    if (reads_set && e->bytes < cpu->base.bytes)
        cpu->code.stream(cpu->words, e->bytes, e->bytes <= cpu->base.bytes / 4 ? 2 : 1);
}

// Returns the work done.
static double perform(const hand *h) {
    const cpu_instrument *cpu = h->crew->cpu;
    const wf_exercise *e = h->crew->exercise;
    int amount = h->crew->amount;
    if (e->kind == WF_EXERCISE_CHASE) {
        cpu->code.chase(cpu->words, (uint32_t)(e->bytes / 4 / LINE_WORDS), LINE_WORDS, amount,
                        cpu->seed);
        return amount;
    }
    if (e->kind == WF_EXERCISE_STRIDE) {
        size_t bytes = cpu->base.bytes;
        const uint32_t *words = part_of(h, &bytes);
        size_t count = bytes / e->bytes / 4 * 4;
        cpu->code.stride(words, count, e->bytes / 4);
        return 4.0 * (double)count;
    }
    if (e->kind == WF_EXERCISE_STREAM) {
        size_t bytes = e->bytes;
        const uint32_t *words = part_of(h, &bytes);
        double passes = ceil((double)amount * BYTES_IN_AMOUNT / (double)bytes);
        cpu->code.stream(words, bytes, (int)passes);
        return passes * (double)bytes;
    }
    bool narrow = e->kind == WF_EXERCISE_FLOATS;
    (narrow ? cpu->code.floats : cpu->code.doubles)(amount, e->chains);
    int lanes = wf_isa_lanes(cpu->info->target.isa) * (narrow ? 2 : 1);
    return 2.0 * amount * WF_STEPS_IN_ROUND * e->chains * lanes;
}

static void *take_part(void *argument) {
    hand *h = argument;
    if (h->core >= 0) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(h->core, &one);
        sched_setaffinity(0, sizeof one, &one);
    }
    if (!h->crew->exercise) {
        fill(h);
        return NULL;
    }
    warm_up(h);
    for (h->crew->absent--; h->crew->absent > 0;) continue;
    h->start = wf_now();
    h->work = perform(h);
    h->end = wf_now();
    return NULL;
}

// New threads often start on one core, and a burst is over before the system has spread them out.
// With cores to spare it does better, as it knows which of them share their units.
static void assign_cores(hand *hands, int count) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) || CPU_COUNT(&allowed) != count) return;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed)) hands++->core = core;
}

static wf_status run_together(crew *c, hand *hands, wf_error *err) {
    assign_cores(hands, c->size);
    wf_status status = WF_OK;
    int started = 0;
    while (started < c->size && !status) {
        status = wf_thread_start(&hands[started].thread, take_part, &hands[started], err);
        started += !status;
    }
    c->absent -= c->size - started;
    while (started) pthread_join(hands[--started].thread, NULL);
    return status;
}

static wf_status run(wf_instrument *base, const wf_exercise *e, int amount, wf_timing *out,
                     wf_error *err) {
    cpu_instrument *cpu = (cpu_instrument *)base;
    int size = e && e->threads ? e->threads : cpu->info->compute_units;
    crew c = {cpu, e, amount, size, size};
    hand *hands = calloc((size_t)size, sizeof *hands);
    if (!hands) return wf_out_of_memory(err);
    for (int i = 0; i < size; i++) hands[i] = (hand){.crew = &c, .number = i, .core = -1};
    cpu->seed += 0x9e3779b9;

    wf_status status = WF_OK;
    if (size == 1) {
        take_part(hands);
    } else {
        status = run_together(&c, hands, err);
    }
    double start = INFINITY, end = 0, work = 0;
    for (const hand *h = hands; h < hands + size; h++)
        start = fmin(start, h->start), end = fmax(end, h->end), work += h->work;
    *out = (wf_timing){fmax(end - start, 1e-9), work};
    free(hands);
    return status;
}

static void close_instrument(wf_instrument *base) {
    cpu_instrument *cpu = (cpu_instrument *)base;
    wf_pages_unmap(cpu->pages, base->bytes + HUGE_PAGE);
    wf_image_unload(&cpu->image);
    free(cpu);
}

#define SYMBOL(name) \
    { "wf_probe_" #name, offsetof(loops, name) }

static wf_status compile(cpu_instrument *cpu, wf_error *err) {
    static const wf_library_symbol symbols[] = {SYMBOL(floats), SYMBOL(doubles), SYMBOL(stream),
                                                SYMBOL(stride), SYMBOL(chase)};
    wf_c_compiler compiler;
    WF_TRY(wf_compiler_find(&compiler, err));
    wf_schedule schedule = {.isa = (int)cpu->info->target.isa};
    wf_text source = {0}, object = {0};
    wf_instrument_source("src/cost/probe/code/cpu.h", &source);
    wf_status status = wf_text_status(&source, err);
    if (!status) status = wf_compiler_run(&compiler, &schedule, &source, NULL, &object, err);
    if (!status)
        status =
            wf_image_load(&cpu->image, &object, symbols, WF_COUNT_OF(symbols), &cpu->code, err);
    wf_text_release(&source);
    wf_text_release(&object);
    return status;
}

// In small pages, the caches of addresses would put steps of their own into the curves.
static wf_status take_memory(cpu_instrument *cpu, wf_error *err) {
    cpu->pages = wf_pages_map(cpu->base.bytes + HUGE_PAGE);
    if (!cpu->pages) return wf_out_of_memory(err);
    cpu->words = (uint32_t *)((char *)cpu->pages + -(uintptr_t)cpu->pages % HUGE_PAGE);
    madvise(cpu->words, cpu->base.bytes, MADV_HUGEPAGE);
    return run(&cpu->base, NULL, 1, &(wf_timing){0}, err);
}

wf_status wf_cpu_instrument_open(wf_device *device, const wf_device_facts *facts,
                                 wf_instrument **out, wf_error *err) {
    cpu_instrument *cpu = calloc(1, sizeof *cpu);
    if (!cpu) return wf_out_of_memory(err);
    cpu->info = wf_device_describe(device);
    cpu->base = (wf_instrument){wf_instrument_bytes(cpu->info, facts), 0, run, wf_instrument_clock,
                                close_instrument};
    wf_status status = compile(cpu, err);
    if (!status) status = take_memory(cpu, err);
    if (status) {
        close_instrument(&cpu->base);
        return status;
    }
    *out = &cpu->base;
    return WF_OK;
}
