// gpu_plan.c: gets a program onto a GPU, from the cache or through its compiler.
//
// Nothing is compiled before the device has passed the rounding self-test, and every key holds the
// device's identity. So a hit in the cache vouches for the device, and a warm start tests nothing.
#include "device/gpu.h"
#include "device/rounding.h"

static wf_cache_key key_of(const wf_gpu *gpu, const char *source) {
    wf_cache_key key = gpu->identity;
    wf_cache_key_add_string(&key, wf_rounding_source());
    wf_cache_key_add_string(&key, source);
    return key;
}

void wf_gpu_identify(const wf_device *device, wf_cache_key *key) {
    wf_cache_key_add(key, &((const wf_gpu *)device)->identity, sizeof *key);
}

static wf_status fill_sheet(wf_gpu *gpu, const wf_gpu_kernel *kernel, wf_rounding_sheet *sheet,
                            wf_error *err) {
    const wf_gpu_driver *driver = gpu->driver;
    wf_gpu_stream stream = NULL;
    wf_gpu_buffer buffer = NULL;
    wf_status status = driver->open_stream(gpu, &stream, err);
    if (!status) status = driver->allocate(gpu, sizeof *sheet, &buffer, err);
    wf_gpu_argument arguments[] = {wf_gpu_buffer_argument(buffer),
                                   wf_gpu_narrow_argument(WF_ROUNDING_CASES)};
    if (!status) status = driver->upload(gpu, stream, buffer, 0, sizeof *sheet, sheet, err);
    if (!status) status = driver->launch(gpu, stream, kernel, 1, arguments, 2, err);
    if (!status) status = driver->download(gpu, stream, buffer, 0, sizeof *sheet, sheet, err);
    if (stream) {
        wf_status finished = driver->finish(gpu, stream, status ? NULL : err);
        if (!status) status = finished;
    }
    driver->release(gpu, buffer);
    driver->close_stream(gpu, stream);
    return status;
}

static wf_status test_rounding(wf_gpu *gpu, wf_error *err) {
    wf_text binary = {0};
    wf_gpu_kernel kernel = {.block = 1};
    wf_rounding_sheet sheet;
    wf_rounding_pose(&sheet);
    wf_status status = gpu->driver->compile(gpu, wf_rounding_source(), &binary, err);
    if (!status) status = gpu->driver->load(gpu, &binary, "wf_rounding", &kernel, err);
    if (!status) status = fill_sheet(gpu, &kernel, &sheet, err);
    gpu->driver->unload(gpu, &kernel);
    wf_text_release(&binary);
    if (status) return status;

    status = wf_rounding_check(&sheet, err);
    if (status) wf_error_prefix(err, "%s failed the rounding self-test: ", gpu->base.info.name);
    return status;
}

static wf_status establish_trust(wf_gpu *gpu, const wf_cache *cache, wf_error *err) {
    if (atomic_load(&gpu->trusted)) return WF_OK;
    wf_cache_key key = key_of(gpu, "");
    wf_text note = {0};
    if (!wf_cache_load(cache, key, &note)) {
        WF_TRY(test_rounding(gpu, err));
        wf_cache_store(cache, key, "passed", sizeof "passed");
    }
    wf_text_release(&note);
    atomic_store(&gpu->trusted, true);
    return WF_OK;
}

static wf_status load(wf_gpu *gpu, const wf_text *binary, const char *entry, wf_gpu_kernel *kernel,
                      wf_error *err) {
    gpu->driver->unload(gpu, kernel);
    return gpu->driver->load(gpu, binary, entry, kernel, err);
}

wf_status wf_gpu_obtain(wf_gpu *gpu, const char *source, const char *entry, wf_compile_mode mode,
                        wf_gpu_kernel *kernel, bool *ready, wf_error *err) {
    wf_cache cache;
    wf_cache_locate(&cache);
    wf_cache_key key = key_of(gpu, source);

    wf_text cached = {0};
    if (wf_cache_load(&cache, key, &cached)) {
        wf_status status = load(gpu, &cached, entry, kernel, err);
        wf_text_release(&cached);
        *ready = !status;
        if (status != WF_EDEVICE) return status; // a binary that the driver refuses is a miss
    }
    if (mode == WF_ONLY_IF_CACHED) return WF_OK;

    WF_TRY(establish_trust(gpu, &cache, err));
    wf_text binary = {0};
    wf_status status = gpu->driver->compile(gpu, source, &binary, err);
    if (!status) {
        wf_cache_store(&cache, key, binary.data, binary.size);
        status = load(gpu, &binary, entry, kernel, err);
    }
    wf_text_release(&binary);
    *ready = !status;
    return status;
}

// One round of work for each thread that the device holds at once.
static uint64_t granule_of(const wf_gpu *gpu, const wf_gpu_plan *plan) {
    const wf_schedule *schedule = &plan->base.program.schedule;
    bool limited = !schedule->events && schedule->blocks < plan->kernel.resident;
    int blocks = limited ? schedule->blocks : plan->kernel.resident;
    int events = schedule->events > schedule->unroll ? schedule->events : schedule->unroll;
    return (uint64_t)gpu->base.info.compute_units * (uint64_t)blocks * (uint64_t)schedule->block *
           (uint64_t)events;
}

wf_status wf_gpu_compile(wf_plan *base, wf_compile_mode mode, bool *ready, wf_error *err) {
    wf_gpu *gpu = (wf_gpu *)base->device;
    wf_gpu_plan *plan = (wf_gpu_plan *)base;
    WF_TRY(wf_gpu_enter(gpu, err));
    plan->kernel.block = base->program.schedule.block;
    plan->kernel.shared_bytes = base->program.shared_bytes;
    wf_status status =
        wf_gpu_obtain(gpu, base->program.source.data, "wf_main", mode, &plan->kernel, ready, err);
    wf_gpu_leave(gpu);
    wf_schedule *schedule = &base->program.schedule;
    if (!schedule->blocks && !schedule->events) schedule->blocks = plan->kernel.resident;
    base->granule = granule_of(gpu, plan);
    return status;
}

void wf_gpu_free_plan(wf_plan *base) {
    wf_gpu *gpu = (wf_gpu *)base->device;
    if (wf_gpu_enter(gpu, NULL)) return;
    gpu->driver->unload(gpu, &((wf_gpu_plan *)base)->kernel);
    wf_gpu_leave(gpu);
}
