// streams.h: seeded streams that the libraries pack, and the GPUs' decoders as host code.
#ifndef WF_TESTS_STREAMS_H
#define WF_TESTS_STREAMS_H

#include <stdbool.h>
#include <stdint.h>

#include "codec/decompress.h"

enum { CODECS = WF_CODEC_DEFLATE + 1 };

uint32_t draw(uint64_t *seed, uint32_t below);

typedef struct made_stream {
    wf_compressed in; // free its bytes, and `plain`
    uint8_t *plain;
} made_stream;

// The seed chooses the data, the level and the kinds of block.
made_stream make_stream(wf_codec, uint64_t seed, uint32_t largest);
void free_stream(made_stream *);

// Changes a few bytes or a size, and for some seeds mends the checksums that would tell.
void damage_stream(made_stream *, uint64_t seed);

// decoders.c. Both work on copies that have just the promised slack, and the given misalignment.
bool decode_as_a_team(wf_compressed, unsigned misalignment, uint8_t *into);
uint64_t xxh3_as_a_team(const uint8_t *bytes, size_t size);

#endif
