// probe.c: probes a real device, and keeps its profile in the cache.
#include "cost/probe/probe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "cost/probe/flows.h"
#include "device/survey.h"

enum { MOST_LAUNCHES = 2000 };

// The rates of a CPU are those of the cores that the process may use.
static wf_cache_key key_of(const wf_device *device, wf_cache *cache) {
    const wf_device_info *info = wf_device_describe(device);
    wf_cache_key key = {0};
    wf_cache_locate(cache);
    wf_cache_key_add_string(&key, "profile 2");
    wf_device_identify(device, &key);
    wf_cache_key_add(&key, &info->compute_units, sizeof info->compute_units);
    return key;
}

void wf_profile_of(const wf_device *device, wf_profile *out) {
    wf_profile_estimate(wf_device_describe(device), out);
    wf_cache cache;
    wf_cache_key key = key_of(device, &cache);
    wf_text text = {0};
    wf_profile kept;
    if (wf_cache_load(&cache, key, &text) && !wf_profile_parse(text.data, text.size, &kept, NULL)) {
        memcpy(kept.name, out->name, sizeof kept.name); // it may have been another of this model
        kept.target = out->target;
        kept.origin = WF_PROFILE_MEASURED;
        *out = kept;
    }
    wf_text_release(&text);
}

bool wf_profile_learn(const wf_device *device, const wf_findings *findings) {
    if (findings->disturbed) return false;
    const wf_profile *profile = &findings->profile;
    wf_cache cache;
    wf_cache_key key = key_of(device, &cache);
    wf_text text = {0};
    wf_profile_write(profile, &text);
    if (!text.failed) wf_cache_store(&cache, key, text.data, text.size);
    wf_text_release(&text);
    wf_profile kept;
    wf_profile_of(device, &kept);
    return kept.origin == WF_PROFILE_MEASURED && kept.memory_bandwidth == profile->memory_bandwidth;
}

static int count_gpus(void) {
    wf_device_info *gpus = NULL;
    int count = 0;
    wf_find_gpus("cuda", &gpus, &count);
    wf_find_gpus("opencl", &gpus, &count);
    free(gpus);
    return count;
}

// As a job meets it: from submitting one event to having the totals.
static wf_status time_launch(const wf_module *module, wf_plan *trial, double seconds, double *out,
                             wf_error *err) {
    const wf_bindings bindings = {.max_steps = 1};
    wf_tally *tally = NULL;
    wf_queue *queue = NULL;
    wf_status status = wf_tally_new(module->outputs, module->output_count, &tally, err);
    if (!status) status = wf_queue_open(trial, &bindings, &queue, err);
    double deadline = wf_now() + seconds;
    *out = INFINITY;
    for (int i = 0; !status && i < MOST_LAUNCHES && (i < 3 || wf_now() < deadline); i++) {
        double start = wf_now();
        status = wf_queue_submit(queue, &(wf_chunk){.events = 1}, NULL, err);
        if (!status) status = wf_queue_drain(queue, tally, err);
        *out = fmin(*out, wf_now() - start);
    }
    wf_queue_close(queue);
    wf_tally_free(tally);
    return status;
}

wf_status wf_probe(wf_device *device, const wf_module *module, wf_plan *trial, double budget,
                   wf_findings *out, wf_error *err) {
    double start = wf_now();
    const wf_device_info *info = wf_device_describe(device);
    wf_device_facts facts;
    wf_device_inspect(device, &facts);
    wf_profile_estimate(info, &out->profile);

    wf_instrument *instrument;
    WF_TRY((info->on_host ? wf_cpu_instrument_open : wf_gpu_instrument_open)(device, &facts,
                                                                             &instrument, err));
    wf_status status = wf_probe_with(instrument, budget, out, err);
    instrument->close(instrument);
    if (status) return status;
    WF_TRY(time_launch(module, trial, budget / 100, &out->profile.launch_latency, err));
    out->remembered = wf_profile_learn(device, out);
    wf_flows_learn(out, info->is_gpu ? count_gpus() : 0);
    out->seconds = wf_now() - start;
    return WF_OK;
}
