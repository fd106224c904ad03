// gpu_decoders.c: joins the files in code/ into programs, and loads them through the cache.
#include "codec/gpu_decoders.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/embedded.h"

enum { LANES = 32 };

static const struct decoder {
    const char *name, *files[3];
    int resident; // the teams that a compute unit should have registers for
} decoders[WF_DECODERS] = {
    [WF_CODEC_ZLIB] = {"zlib", {"deflate", "streams"}, 32},
    [WF_CODEC_DEFLATE] = {"deflate", {"deflate", "streams"}, 32},
    [WF_CODEC_ZSTD] = {"zstd", {"zstd_entropy", "zstd", "streams"}, 32},
    [WF_CODEC_LZ4] = {"lz4", {"lz4", "streams"}, 32},
    [WF_CODEC_LZMA] = {"xz", {"lzma", "xz", "streams"}, 16},
    [WF_DECODER_XXH3] = {"xxh3", {"streams"}, 16},
    [WF_DECODER_PIECES] = {"pieces", {"numbers", "pieces"}, 32},
};

struct wf_gpu_decoders {
    wf_gpu *gpu;
    struct loaded {
        pthread_mutex_t lock;
        wf_gpu_kernel kernel;
        bool ready;
    } loaded[WF_DECODERS];
};

static void append_file(const char *name, wf_text *out) {
    char path[64];
    snprintf(path, sizeof path, "src/codec/code/%s.h", name);
    wf_text_put(out, wf_embedded_find(path)->text);
}

void wf_gpu_decoder_source(int which, bool serial, wf_text *out) {
    static const char *const common[] = {"layout", "team", "bits", "sequences", "checksums"};
    const struct decoder *decoder = &decoders[which];
    wf_text_printf(out, "#define WF_FOR_%s\n#define WF_SERIAL %d\n#define WF_RESIDENT %d\n",
                   decoder->name, serial, decoder->resident);
    for (size_t i = 0; i < WF_COUNT_OF(common); i++) append_file(common[i], out);
    for (size_t i = 0; i < WF_COUNT_OF(decoder->files) && decoder->files[i]; i++)
        append_file(decoder->files[i], out);
}

wf_status wf_gpu_decoders_new(wf_device *device, wf_gpu_decoders **out, wf_error *err) {
    wf_gpu_decoders *all = calloc(1, sizeof *all);
    if (!all) return wf_out_of_memory(err);
    wf_device_retain(device);
    all->gpu = (wf_gpu *)device;
    for (int i = 0; i < WF_DECODERS; i++) pthread_mutex_init(&all->loaded[i].lock, NULL);
    *out = all;
    return WF_OK;
}

void wf_gpu_decoders_free(wf_gpu_decoders *all) {
    if (!all) return;
    bool entered = wf_gpu_enter(all->gpu, NULL) == WF_OK;
    for (int i = 0; i < WF_DECODERS; i++) {
        if (entered) all->gpu->driver->unload(all->gpu, &all->loaded[i].kernel);
        pthread_mutex_destroy(&all->loaded[i].lock);
    }
    if (entered) wf_gpu_leave(all->gpu);
    wf_device_close(&all->gpu->base);
    free(all);
}

wf_gpu *wf_gpu_of_decoders(const wf_gpu_decoders *all) { return all->gpu; }

static wf_status load(wf_gpu *gpu, int which, struct loaded *loaded, wf_error *err) {
    bool serial = gpu->base.info.target.serial;
    wf_text source = {0};
    wf_gpu_decoder_source(which, serial, &source);
    loaded->kernel.block = serial ? 1 : LANES;
    wf_status status = wf_text_status(&source, err);
    if (!status)
        status =
            wf_gpu_obtain(gpu, source.data, which == WF_DECODER_PIECES ? "wf_fill" : "wf_unpack",
                          WF_COMPILE, &loaded->kernel, &loaded->ready, err);
    wf_text_release(&source);
    return status;
}

wf_status wf_gpu_decoder(wf_gpu_decoders *all, int which, const wf_gpu_kernel **out,
                         wf_error *err) {
    struct loaded *loaded = &all->loaded[which];
    pthread_mutex_lock(&loaded->lock);
    wf_status status = loaded->ready ? WF_OK : load(all->gpu, which, loaded, err);
    pthread_mutex_unlock(&loaded->lock);
    *out = &loaded->kernel;
    return status;
}
