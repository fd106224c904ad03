// wisdom.c: keeps each winner in the compile cache, as the text of its schedule.
#include "plan/wisdom.h"

#include <string.h>

enum { BITS_IN_CLASS = 4, LAST_CLASS = 7, DEFAULTS = -1 };

static int class_of(uint64_t events) {
    int job_class = 0;
    while (job_class < LAST_CLASS && (events >>= BITS_IN_CLASS)) job_class++;
    return job_class;
}

// Kernels that differ only in their open numbers count as one, and their code is printed alike.
static void add_kernel(wf_cache_key *key, const wf_module *module) {
    wf_text code = {0};
    if (module->open_numbers) wf_module_print(module, &code);
    if (code.size) wf_cache_key_add(key, code.data, code.size);
    if (!code.size) wf_cache_key_add(key, module->fingerprint, sizeof module->fingerprint);
    wf_text_release(&code);
}

static wf_cache_key key_of(const wf_device *device, const wf_module *module, int job_class) {
    wf_cache_key key = {0};
    wf_cache_key_add_string(&key, "wisdom " WF_VERSION);
    if (job_class == DEFAULTS) wf_cache_key_add_build(&key); // another may know better schedules
    wf_device_identify(device, &key);
    add_kernel(&key, module);
    wf_cache_key_add(&key, &job_class, sizeof job_class);
    return key;
}

static void store(const wf_device *device, const wf_module *module, int job_class,
                  const wf_schedule *schedule) {
    wf_cache cache;
    wf_cache_locate(&cache);
    wf_text text = {0};
    wf_text_put(&text, "default,"); // for the choices that it leaves open
    wf_schedule_print(schedule, wf_device_describe(device)->target.dialect, &text);
    if (!text.failed)
        wf_cache_store(&cache, key_of(device, module, job_class), text.data, text.size);
    wf_text_release(&text);
}

static bool recall(const wf_device *device, const wf_module *module, int job_class,
                   wf_schedule *out) {
    wf_cache cache;
    wf_cache_locate(&cache);
    wf_text text = {0};
    bool known = wf_cache_load(&cache, key_of(device, module, job_class), &text) && text.data &&
                 wf_schedule_parse(text.data, out, NULL) == WF_OK;
    wf_text_release(&text);
    return known;
}

bool wf_wisdom_store(const wf_device *device, const wf_module *module, uint64_t events,
                     const wf_schedule *winner) {
    store(device, module, class_of(events), winner);
    return recall(device, module, class_of(events), &(wf_schedule){0});
}

bool wf_wisdom_recall(const wf_device *device, const wf_module *module, uint64_t events,
                      wf_schedule *out) {
    return recall(device, module, class_of(events), out);
}

void wf_wisdom_store_default(const wf_device *device, const wf_module *module,
                             const wf_schedule *schedule) {
    store(device, module, DEFAULTS, schedule);
}

bool wf_wisdom_recall_default(const wf_device *device, const wf_module *module, wf_schedule *out) {
    return recall(device, module, DEFAULTS, out);
}

unsigned wf_wisdom_count_unfinished(const char *device, const wf_module *module) {
    wf_cache cache;
    wf_cache_locate(&cache);
    wf_cache_key key = {0};
    wf_cache_key_add_string(&key, "unfinished " WF_VERSION);
    wf_cache_key_add_string(&key, device);
    add_kernel(&key, module);
    wf_text text = {0};
    unsigned count = 0;
    if (wf_cache_load(&cache, key, &text) && text.size == sizeof count)
        memcpy(&count, text.data, sizeof count);
    wf_text_release(&text);
    wf_cache_store(&cache, key, &(unsigned){count + 1}, sizeof count);
    return count;
}
