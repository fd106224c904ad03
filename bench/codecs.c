// codecs.c: a GPU's decoders alone, with their checksums, on baskets that are already in its
// memory. The peer is nvCOMP, where it was found, which checks no checksum and has no LZMA.
//
//     bench_codecs DEVICE BASKETS FILE...
#include "bench.h"

#include "codec/gpu_batch.h"
#include "format/root/basket.h"
#include "format/root/unpack.h"

#ifdef WITH_NVCOMP
#include <nvcomp/deflate.h>
#include <nvcomp/lz4.h>
#include <nvcomp/zstd.h>
#endif

enum { ROUNDS = 4 };
static const uint64_t capacity = 4000U << 20;

typedef struct baskets {
    wf_compressed *streams;
    size_t count;
} baskets;

static baskets read_baskets(const char *path, wf_arena *arena) {
    wf_input_file input;
    wf_root_file file;
    const wf_root_named_key *key;
    wf_root_tree tree;
    MUST(wf_input_file_open, &input, path);
    MUST(wf_root_file_open, &input, arena, &file);
    MUST(wf_root_find_tree, &file, NULL, &key);
    MUST(wf_root_tree_read, &file, key, arena, &tree);
    wf_root_columns columns = wf_root_columns_of(&file, &tree, arena);
    baskets all = {0};
    for (int c = 0; c < columns.count; c++) {
        const wf_root_index *index;
        MUST(wf_root_index_column, &file, &tree, &columns, c, arena, &index);
        for (const wf_root_basket_place *place = index->places;
             place < index->places + index->basket_count; place++) {
            uint8_t *record = wf_arena_alloc(arena, place->size, 1);
            wf_root_basket basket;
            wf_compressed stream;
            if (place->embedded) continue;
            MUST(wf_input_file_read, &input, place->position, place->size, record);
            MUST(wf_root_basket_header, place, record, &basket);
            wf_root_bytes in = {.start = record, .size = place->size, .at = basket.key_size};
            if (place->size - basket.key_size == basket.object_size) continue;
            MUST(wf_root_next_block, &in, &stream);
            WF_PUSH(arena, all.streams, all.count, stream);
        }
    }
    require(all.count > 0, "the file has no compressed baskets");
    wf_input_file_close(&input);
    return all;
}

// The first bytes of a stream, which nvCOMP does not want.
static size_t head_of(wf_codec codec) {
    return codec == WF_CODEC_ZLIB ? 2 : codec == WF_CODEC_LZ4 ? 8 : 0;
}

// Lists the baskets over and over. With an image, it copies their bytes there too.
static void list(wf_gpu_batch *batch, baskets all, size_t count, uint8_t *image) {
    uint32_t *places = calloc(count, sizeof *places), at;
    size_t padding = 16 - head_of(all.streams->codec);
    wf_gpu_batch_clear(batch);
    for (size_t i = 0; i < count; i++) {
        const wf_compressed *stream = &all.streams[i % all.count];
        require(!wf_gpu_batch_allot(batch, padding + stream->packed_size, &places[i]), "too many");
        if (image) memcpy(image + places[i] + padding, stream->packed, stream->packed_size);
    }
    if (image)
        MUST(batch->gpu->driver->upload, batch->gpu, batch->stream, batch->memory, 0, batch->used,
             image);
    for (size_t i = 0; i < count; i++)
        require(!wf_gpu_batch_add_stream(batch, all.streams[i % all.count],
                                         places[i] + (uint32_t)padding, &at),
                "too many");
    free(places);
}

// Compares some baskets with what a core makes of them, and wipes them.
static void check(wf_gpu_batch *batch, wf_codec codec, const uint8_t *image, size_t count) {
    const wf_packed_stream *streams = (const void *)batch->streams[codec].data;
    wf_space *space = wf_device_space(&batch->gpu->base);
    wf_decompressor library = {0};
    for (size_t i = 0; i < count; i += count / 16 + 1) {
        size_t size = streams[i].size;
        uint8_t *ours = calloc(3, size);
        MUST(wf_space_read, space, batch->memory, streams[i].at, size, ours);
        MUST(wf_decompress, &library,
             (wf_compressed){codec, image + streams[i].packed_at, streams[i].packed_size, size},
             ours + size);
        require(memcmp(ours, ours + size, size) == 0, "the bytes are wrong");
        MUST(space->write, space, batch->memory, streams[i].at, size, ours + 2 * size);
        free(ours);
    }
    wf_decompressor_release(&library);
}

#ifdef WITH_NVCOMP
static double time_nvcomp(wf_gpu_batch *batch, wf_codec codec, size_t count) {
    if (codec == WF_CODEC_LZMA || batch->gpu->base.backend != &wf_backend_cuda) return NAN;
    const wf_packed_stream *streams = (const void *)batch->streams[codec].data;
    size_t *rows = calloc(6 * count, sizeof *rows), largest = 0, temporary = 0;
    for (size_t i = 0; i < count; i++) {
        rows[i] = (size_t)batch->memory + streams[i].packed_at + head_of(codec);
        rows[count + i] =
            streams[i].packed_size - head_of(codec) - (codec == WF_CODEC_ZLIB ? 4 : 0);
        rows[2 * count + i] = streams[i].size;
        rows[3 * count + i] = (size_t)batch->memory + streams[i].at;
        if (streams[i].size > largest) largest = streams[i].size;
    }
#define EACH_CODEC(call) \
    (codec == WF_CODEC_ZLIB ? call(Deflate) : codec == WF_CODEC_ZSTD ? call(Zstd) : call(LZ4))
#define TEMPORARY(Name)                                                                    \
    nvcompBatched##Name##DecompressGetTempSize(count, largest,                             \
                                               nvcompBatched##Name##DecompressDefaultOpts, \
                                               &temporary, batch->unpacked_bytes, batch->stream)
#define DECOMPRESS(Name)                                                                         \
    nvcompBatched##Name##DecompressAsync((const void **)there, there + count, there + 2 * count, \
                                         there + 4 * count, count, scratch.bytes, temporary,     \
                                         (void **)(there + 3 * count),                           \
                                         nvcompBatched##Name##DecompressDefaultOpts,             \
                                         (nvcompStatus_t *)(there + 5 * count), batch->stream)
    require(EACH_CODEC(TEMPORARY) == nvcompSuccess, "nvCOMP failed");
    wf_buffer table = {.space = wf_device_space(&batch->gpu->base)}, scratch = table;
    MUST(wf_buffer_reserve, &scratch, temporary, 0);
    MUST(wf_buffer_reserve, &table, 6 * count * sizeof *rows, 0);
    MUST(wf_buffer_write, &table, 0, 6 * count * sizeof *rows, rows);
    size_t *there = (size_t *)table.bytes;
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        require(EACH_CODEC(DECOMPRESS) == nvcompSuccess, "nvCOMP failed");
        MUST(batch->gpu->driver->finish, batch->gpu, batch->stream);
        best = fmin(best, now() - start);
    }
    wf_buffer_release(&table);
    wf_buffer_release(&scratch);
    free(rows);
    return best;
}
#else
#define time_nvcomp(...) NAN
#endif

static void measure(wf_gpu_batch *batch, const char *path, size_t count, uint8_t *image) {
    static const char *const names[] = {"zlib", "zstd", "lz4", "lzma", "deflate"};
    wf_arena arena = {0};
    baskets all = read_baskets(path, &arena);
    wf_codec codec = all.streams->codec;
    double ours = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        list(batch, all, count, round ? NULL : image);
        MUST(wf_gpu_batch_launch, batch);
        double start = now(); // the kernel was the last thing that it started
        MUST(batch->gpu->driver->finish, batch->gpu, batch->stream);
        ours = fmin(ours, now() - start);
        require(wf_gpu_batch_finish(batch, NULL) == WF_OK, "the device declined a basket");
    }
    check(batch, codec, image, count);
    double theirs = time_nvcomp(batch, codec, count), bytes = (double)batch->unpacked_bytes;
    if (!isnan(theirs)) check(batch, codec, image, count);
    char name[64];
    snprintf(name, sizeof name, "%s, %.0f kB", names[codec], bytes / 1e3 / (double)count);
    printf("%-14s %6zu baskets, ratio %.2f: %7.2f ms %6.1f GB/s; nvCOMP %6.1f GB/s\n", name, count,
           bytes / (double)batch->packed_bytes, 1e3 * ours, bytes / ours / 1e9,
           bytes / theirs / 1e9);
    note_race(ours, theirs);
    note("rate", bytes / ours);
    note("peer_rate", bytes / theirs);
    report(name);
    wf_arena_release(&arena);
}

int main(int argc, char **argv) {
    require(argc > 3, "usage: bench_codecs DEVICE BASKETS FILE...");
    wf_device *device;
    wf_gpu_decoders *decoders;
    wf_gpu_batch batch;
    MUST(wf_device_open, argv[1], &device);
    MUST(wf_gpu_decoders_new, device, &decoders);
    MUST(wf_gpu_enter, wf_gpu_of_decoders(decoders));
    MUST(wf_gpu_batch_open, decoders, wf_device_describe(device)->is_gpu ? capacity : capacity / 32,
         &batch);
    uint8_t *image = calloc(capacity, 1);
    for (int i = 3; i < argc; i++) measure(&batch, argv[i], strtoul(argv[2], NULL, 10), image);
    free(image);
    return 0;
}
