// gpu_decoders.h: the fixed kernels with which a GPU unpacks files. Each is built when first
// needed.
#ifndef WF_CODEC_GPU_DECODERS_H
#define WF_CODEC_GPU_DECODERS_H

#include "codec/decompress.h"
#include "device/gpu.h"

// Each wf_codec names its decoder, and these the others.
enum {
    WF_DECODER_XXH3 = WF_CODEC_DEFLATE + 1, // checks bytes against the hash that follows them
    WF_DECODER_PIECES,
    WF_DECODERS
};

typedef struct wf_gpu_decoders wf_gpu_decoders;

// For a device that does not run on the host, which stays open for as long as they last.
wf_status wf_gpu_decoders_new(wf_device *, wf_gpu_decoders **out, wf_error *err);
void wf_gpu_decoders_free(wf_gpu_decoders *); // takes NULL
wf_gpu *wf_gpu_of_decoders(const wf_gpu_decoders *);

// Thread-safe, between `enter` and `leave`.
wf_status wf_gpu_decoder(wf_gpu_decoders *, int which, const wf_gpu_kernel **out, wf_error *err);

// Appends a decoder's source. It is the same for CUDA and OpenCL.
void wf_gpu_decoder_source(int which, bool serial, wf_text *out);

#endif
