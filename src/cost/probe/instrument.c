// instrument.c: what the instruments for real devices share.
#include "cost/probe/instrument.h"

#include <math.h>

#include "base/embedded.h"
#include "base/thread.h"

void wf_instrument_source(const char *path, wf_text *out) {
    wf_text_put(out, wf_embedded_find("src/cost/probe/code/common.h")->text);
    wf_text_put(out, wf_embedded_find(path)->text);
}

double wf_instrument_clock(wf_instrument *instrument) {
    (void)instrument;
    return wf_now();
}

size_t wf_instrument_bytes(const wf_device_info *info, const wf_device_facts *facts) {
    const double least = 256 << 20, for_each_core = 64 << 20, most = 1 << 30;
    double cached = facts->cache_count ? (double)facts->caches[facts->cache_count - 1].bytes : 0;
    double wanted = fmax(least, fmax(8 * cached, for_each_core * info->compute_units));
    if (info->is_gpu || wanted > most) wanted = most;
    size_t bytes = 16 << 20;
    while ((double)bytes < wanted && (!facts->memory_bytes || 2 * bytes <= facts->memory_bytes / 4))
        bytes *= 2;
    return bytes;
}
