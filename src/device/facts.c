// facts.c: asks a back end about its device, and Linux about the processor.
#include "device/facts.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/backend.h"
#include "device/host.h"

void wf_device_inspect(const wf_device *device, wf_device_facts *out) {
    *out = (wf_device_facts){0};
    if (device->backend->inspect) device->backend->inspect(device, out);
}

typedef struct cache_note {
    char text[1024];
} cache_note;

static cache_note note_on(const char *folder, int index, const char *name) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/index%d/%s", folder, index, name);
    cache_note note = {""};
    FILE *file = fopen(path, "re");
    if (file && !fgets(note.text, sizeof note.text, file)) note.text[0] = 0;
    if (file) fclose(file);
    return note;
}

// A mask is in hexadecimal, with commas between its words.
static int count_bits(const char *mask) {
    int count = 0;
    for (; *mask; mask++) count += __builtin_popcountl(strtoul((const char[]){*mask, 0}, NULL, 16));
    return count;
}

static int first_usable_core(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed)) return 0;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed)) return core;
    return 0;
}

static void read_caches(const char *root, wf_device_facts *out) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/sys/devices/system/cpu/cpu%d/cache", root,
             *root ? 0 : first_usable_core());
    for (int i = 0; out->cache_count < WF_MOST_STATED_CACHES; i++) {
        cache_note type = note_on(folder, i, "type");
        if (!*type.text) return;
        wf_stated_cache cache = {(int)strtol(note_on(folder, i, "level").text, NULL, 10),
                                 count_bits(note_on(folder, i, "shared_cpu_map").text),
                                 strtoull(note_on(folder, i, "size").text, NULL, 10) << 10};
        if (cache.bytes && !strstr(type.text, "Instruction"))
            out->caches[out->cache_count++] = cache;
    }
}

// Some sandboxes hide the files, but the C library asks the processor.
static void ask_for_caches(wf_device_facts *out) {
    const int names[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE};
    for (int i = 0; i < (int)WF_COUNT_OF(names); i++) {
        long bytes = sysconf(names[i]);
        if (bytes > 0) out->caches[out->cache_count++] = (wf_stated_cache){i + 1, 0, bytes};
    }
}

void wf_host_inspect(const char *root, wf_device_facts *out) {
    static const char *const names[] = {
        [WF_ISA_PORTABLE] = "portable", [WF_ISA_AVX2] = "avx2", [WF_ISA_AVX512] = "avx512"};
    snprintf(out->architecture, sizeof out->architecture, "%s", names[wf_host_isa()]);
    long pages = sysconf(_SC_PHYS_PAGES);
    if (pages > 0) out->memory_bytes = (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE);
    read_caches(root, out);
    if (!out->cache_count) ask_for_caches(out);
}
