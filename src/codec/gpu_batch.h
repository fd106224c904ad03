// gpu_batch.h: the streams that a GPU decompresses together, and the columns that it fills from
// them.
//
// A batch has one buffer of a fixed size, in which room is handed out from the start: to the packed
// bytes, to what they unpack to, and to the columns. WF_EDECLINED, which comes without a message,
// means that the buffer is full or that a GPU should not do this: a core is to decode those events.
// All calls lie between `enter` and `leave`.
#ifndef WF_CODEC_GPU_BATCH_H
#define WF_CODEC_GPU_BATCH_H

#include "codec/code/layout.h"
#include "codec/gpu_decoders.h"
#include "device/staging.h"

enum { WF_PIECE_STAGES = 3 };

typedef struct wf_batch_column {
    wf_filled_column filled;
    bool is_list;
    uint64_t entries, values; // that its pieces make
    uint64_t wanted;          // of a list's entries
    int32_t longest;          // of those, once the batch has finished
} wf_batch_column;

typedef struct wf_gpu_batch {
    wf_gpu_decoders *decoders;
    wf_gpu *gpu;
    wf_staging staging;
    wf_gpu_stream stream; // the staging's
    wf_gpu_fence done;
    wf_gpu_buffer memory;
    uint64_t capacity, used;
    uint64_t packed_bytes, unpacked_bytes;
    wf_text streams[WF_DECODER_PIECES], pieces[WF_PIECE_STAGES], columns; // arrays
    wf_text list; // all of those, as the device has them
    uint32_t list_at, streams_at[WF_DECODER_PIECES];
} wf_gpu_batch;

// The capacity is below 2^32. Close it even after a failure.
wf_status wf_gpu_batch_open(wf_gpu_decoders *, uint64_t capacity, wf_gpu_batch *out, wf_error *err);
void wf_gpu_batch_close(wf_gpu_batch *);

// Forgets all its work. Nothing may be using its memory.
void wf_gpu_batch_clear(wf_gpu_batch *);

// Hands out room, with WF_STREAM_SLACK on either side.
wf_status wf_gpu_batch_allot(wf_gpu_batch *, uint64_t size, uint32_t *at);

// Lists a stream whose bytes are at `packed_at`, and gives the place of what they unpack to.
wf_status wf_gpu_batch_add_stream(wf_gpu_batch *, wf_compressed, uint32_t packed_at, uint32_t *at);

// Has the device compare more than 240 bytes with the XXH3 that follows them.
void wf_gpu_batch_add_checksum(wf_gpu_batch *, uint32_t at, uint32_t size);

wf_number_type wf_number_type_of(wf_type);

// A column's address changes when another is added.
wf_status wf_gpu_batch_add_column(wf_gpu_batch *, wf_type, int32_t width, bool is_list,
                                  unsigned *number, wf_error *err);
wf_batch_column *wf_gpu_batch_column(const wf_gpu_batch *, unsigned number);

// The caller counts what it makes in its column.
void wf_gpu_batch_add_piece(wf_gpu_batch *, wf_piece);

// Builds the kernels that are needed for what is listed, and starts nothing.
wf_status wf_gpu_batch_prepare(wf_gpu_batch *, wf_error *err);

// Starts all that is listed. The columns' values and offsets are then aligned for views.
wf_status wf_gpu_batch_launch(wf_gpu_batch *, wf_error *err);

// Sleeps until that is done. WF_EDECLINED if the device found anything amiss.
wf_status wf_gpu_batch_finish(wf_gpu_batch *, wf_error *err);

#endif
