// http.c: a server's reply to a request for ranges. How it is cut into packets must not matter.
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "io/http_reply.h"

enum { RANGES = 3, RANGE_BYTES = 8 };

static bool parse(const char *at, const char *end, size_t packet, wf_wanted_range *ranges) {
    wf_http_reply reply = {ranges, .count = RANGES};
    for (size_t size = 3; size > 2 && at < end; at += size) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        size = (size_t)((line_end ? line_end + 1 : end) - at);
        if (!wf_http_reply_header(&reply, at, size)) return false;
    }
    if (reply.status != 200 && reply.status != 206) return false;
    for (size_t size; at < end; at += size) {
        size = (size_t)(end - at) < packet ? (size_t)(end - at) : packet;
        if (!wf_http_reply_body(&reply, (const uint8_t *)at, size)) return false;
    }
    return reply.status == 200 || reply.state == WF_REPLY_DONE;
}

bool fuzz(const char *bytes, size_t size) {
    wf_wanted_range ranges[2 * RANGES];
    for (int i = 0; i < 2 * RANGES; i++)
        ranges[i] =
            (wf_wanted_range){(uint64_t)(i % RANGES) * 10, RANGE_BYTES, malloc(RANGE_BYTES), 0};
    bool accepted = parse(bytes, bytes + size, SIZE_MAX, ranges);
    REQUIRE(accepted == parse(bytes, bytes + size, 1, ranges + RANGES));
    for (const wf_wanted_range *a = ranges, *b = a + RANGES; a < ranges + RANGES; a++, b++) {
        REQUIRE(a->filled <= RANGE_BYTES);
        REQUIRE(!accepted || (a->filled == b->filled && !memcmp(a->bytes, b->bytes, a->filled)));
        free(a->bytes);
        free(b->bytes);
    }
    return accepted;
}
