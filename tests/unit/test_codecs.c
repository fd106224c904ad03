// test_codecs.c: the GPUs' decoders against the libraries, as host code and on each device.
//
// A decoder may decline what a library accepts, since a core then decodes it. It must never accept
// what a library refuses, or give other bytes, and it must accept all that the encoders write.
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "codec/gpu_batch.h"
#include "support/streams.h"
#include "support/support.h"

static wf_error err;
#define OK(call)                                          \
    do {                                                  \
        if ((call) != WF_OK) fail_msg("%s", err.message); \
    } while (0)

static const char *device_name; // NULL for the host

// `bytes` is what a decoder gave, or NULL. Returns whether the library accepts the stream.
static bool judge(const made_stream *stream, const uint8_t *bytes, bool damaged, size_t seed) {
    wf_decompressor library = {0};
    bool sound = wf_decompress(&library, stream->in, stream->plain, NULL) == WF_OK;
    wf_decompressor_release(&library);
    if (bytes ? !sound || memcmp(bytes, stream->plain, stream->in.size) != 0 : !damaged)
        fail_msg("codec %d, seed %zu: the decoder %s, and the library %s", stream->in.codec, seed,
                 bytes ? "accepts" : "declines", sound ? "accepts" : "refuses");
    return sound;
}

static void decode_on_host(const made_stream *streams, size_t count, uint8_t **out) {
    for (size_t i = 0; i < count; i++) {
        out[i] = malloc(streams[i].in.size + 1);
        if (decode_as_a_team(streams[i].in, i % 4, out[i])) continue;
        free(out[i]);
        out[i] = NULL;
    }
}

static void decode_on_device(wf_device *device, const made_stream *streams, size_t count,
                             uint8_t **out) {
    wf_gpu_decoders *decoders;
    wf_gpu_batch batch;
    wf_gpu *gpu = (wf_gpu *)device;
    size_t capacity = 16 << 20;
    for (size_t i = 0; i < count; i++)
        capacity += streams[i].in.packed_size + streams[i].in.size + 256;
    uint8_t *image = calloc(capacity, 1);
    uint32_t *places = calloc(count + 1, sizeof *places);
    OK(wf_gpu_decoders_new(device, &decoders, &err));
    OK(wf_gpu_enter(gpu, &err));
    OK(wf_gpu_batch_open(decoders, capacity, &batch, &err));
    for (size_t i = 0; i < count; i++) {
        uint32_t at;
        OK(wf_gpu_batch_allot(&batch, streams[i].in.packed_size + i % 4, &at));
        memcpy(image + at + i % 4, streams[i].in.packed, streams[i].in.packed_size);
        OK(wf_gpu_batch_add_stream(&batch, streams[i].in, at + i % 4, &places[i]));
    }
    OK(gpu->driver->upload(gpu, batch.stream, batch.memory, 0, capacity, image, &err));
    OK(wf_gpu_batch_launch(&batch, &err));
    wf_status verdict = wf_gpu_batch_finish(&batch, &err);
    if (verdict != WF_EDECLINED) OK(verdict);
    OK(wf_space_read(wf_device_space(device), batch.memory, 0, capacity, image, &err));

    const wf_packed_stream *listed =
        (const void *)(image + batch.list_at + batch.streams_at[streams->in.codec]);
    size_t accepted = 0;
    for (size_t k = 0; k < count; k++) {
        size_t i = 0;
        while (places[i] != listed[k].at) i++;
        out[i] = listed[k].sound
                     ? memcpy(malloc(listed[k].size + 1), image + places[i], listed[k].size)
                     : NULL;
        accepted += listed[k].sound;
    }
    assert_int_equal(verdict, accepted == count ? WF_OK : WF_EDECLINED);
    wf_gpu_batch_close(&batch);
    wf_gpu_leave(gpu);
    wf_gpu_decoders_free(decoders);
    free(places);
    free(image);
}

static wf_device *open_device(void) {
    wf_device *device = NULL;
    if (device_name && wf_device_count(device_name, &err) == 0) {
        print_message("skipped: %s\n", err.message);
        skip();
    }
    if (device_name) OK(wf_device_open(device_name, &device, &err));
    return device;
}

// A real GPU gets many more. A simulator is slow, and gets few and small ones.
static void check_streams(size_t count, uint32_t largest, bool damaged) {
    wf_device *device = open_device();
    const wf_device_info *info = device ? wf_device_describe(device) : NULL;
    if (info && info->is_gpu) count *= 5;
    if (info && !info->is_gpu && !info->target.serial) count /= 40, largest = 3000;
    made_stream *streams = calloc(count, sizeof *streams);
    uint8_t **decoded = calloc(count, sizeof *decoded);
    for (wf_codec codec = 0; codec <= WF_CODEC_DEFLATE; codec++) {
        for (size_t i = 0; i < count; i++) {
            streams[i] = make_stream(codec, i, largest);
            if (damaged) damage_stream(&streams[i], i);
        }
        if (device)
            decode_on_device(device, streams, count, decoded);
        else
            decode_on_host(streams, count, decoded);
        size_t refused = 0;
        for (size_t i = 0; i < count; i++) {
            refused += !judge(&streams[i], decoded[i], damaged, i);
            free(decoded[i]);
            free_stream(&streams[i]);
        }
        assert_true(damaged ? refused > count / 12 : refused == 0);
    }
    free(decoded);
    free(streams);
    if (device) wf_device_close(device);
}

static void every_level_and_block_type_decodes(void **state) {
    (void)state;
    check_streams(60, 300000, false);
}

static void damaged_streams_get_the_librarys_verdict(void **state) {
    (void)state;
    check_streams(400, 5000, true);
}

static void xxh3_is_the_librarys(void **state) {
    (void)state;
    uint8_t bytes[3200];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)draw(&seed, 256);
    for (size_t size = 241; size <= sizeof bytes; size++)
        assert_int_equal(xxh3_as_a_team(bytes, size), XXH3_64bits(bytes, size));
}

int main(void) {
    const struct CMUnitTest hashes[] = {cmocka_unit_test(xxh3_is_the_librarys)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_and_block_type_decodes),
        cmocka_unit_test(damaged_streams_get_the_librarys_verdict),
    };
    const char *const names[] = {"reference", "opencl", "cuda"};
    const char *chosen = getenv("WARPFOLD_TEST_DEVICES");
    int failures = cmocka_run_group_tests(hashes, NULL, NULL);
    for (size_t i = 0; i < WF_COUNT_OF(names); i++) {
        device_name = i ? names[i] : NULL;
        if (chosen && *chosen && !strstr(chosen, names[i])) continue;
        print_message("on %s\n", i ? device_name : "the host");
        failures += cmocka_run_group_tests_name(names[i], tests, NULL, NULL);
    }
    return failures;
}
