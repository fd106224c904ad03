// flows.c: keeps the machine's flows in the cache.
#include "cost/probe/flows.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static wf_cache_key key_of(wf_cache *cache) {
    char machine[256] = ""; // a cache may serve a whole cluster
    gethostname(machine, sizeof machine - 1);
    int cores = wf_usable_cores();
    wf_cache_locate(cache);
    wf_cache_key key = {0};
    wf_cache_key_add_string(&key, "flows 1");
    wf_cache_key_add_string(&key, machine);
    wf_cache_key_add(&key, &cores, sizeof cores);
    return key;
}

wf_flows wf_flows_recall(void) {
    wf_cache cache;
    wf_cache_key key = key_of(&cache);
    wf_text note = {0};
    wf_flows flows = {0};
    if (wf_cache_load(&cache, key, &note) && note.size == sizeof flows)
        memcpy(&flows, note.data, sizeof flows);
    wf_text_release(&note);
    return flows;
}

// A copy writes as much as it reads. A link that is taken for too slow would keep a GPU from being
// tried at all, so the best that was ever seen stands.
void wf_flows_learn(const wf_findings *findings, int gpus) {
    if (findings->disturbed) return;
    const wf_profile *profile = &findings->profile;
    const wf_curve *one_core = &findings->curves[WF_CURVE_BANDWIDTH];
    wf_flows flows = wf_flows_recall();
    if (profile->is_gpu) {
        flows.links = fmax(flows.links, gpus * profile->transfer_rate);
    } else if (profile->target.dialect == WF_DIALECT_C) {
        flows.core_copy = one_core->y[one_core->count - 1] / 2;
        flows.memory_copy = profile->memory_bandwidth / 2;
    }
    wf_cache cache;
    wf_cache_key key = key_of(&cache);
    wf_cache_store(&cache, key, &flows, sizeof flows);
}
