// results.c: what must hold for any result, however it came about.
#include <string.h>

#include "fuzz/fuzz.h"
#include "result/result.h"

static char *as_json(const wf_result *result) {
    char *text;
    MUST_SUCCEED(wf_result_describe(result, WF_AS_JSON, 0, &text, &error));
    return text;
}

static void require_same(const char *expected, wf_result *result) {
    char *text = as_json(result);
    require_equal(text, expected);
    wf_text_free(text);
    wf_result_free(result);
}

void check_round_trip(const wf_result *result) {
    char *text = as_json(result);
    wf_result *again;
    MUST_SUCCEED(wf_result_from_json(text, strlen(text), &again, &error));
    require_same(text, again);
    wf_text_free(text);
}

// A fuzzing build passes the checksum, so there the changed byte reaches the reader.
static void check_image(const wf_result *result) {
    char *bytes, before[33], after[33];
    size_t size;
    wf_result *again;
    MUST_SUCCEED(wf_result_to_bytes(result, &bytes, &size, &error));
    MUST_SUCCEED(wf_result_from_bytes(bytes, size, &again, &error));
    wf_result_digest(result, before);
    wf_result_digest(again, after);
    REQUIRE(strcmp(before, after) == 0);
    wf_result_free(again);
    bytes[size - 1 - (size_t)(before[0] * before[1] + before[2]) % size] ^= before[3];
    if (SUCCEEDS(wf_result_from_bytes(bytes, size, &again, &error), STATUS(EDATA))) {
        wf_result_digest(again, after);
        wf_result_free(again);
    }
    wf_text_free(bytes);
}

void check_result(const wf_result *result) {
    check_image(result);
    check_round_trip(result);
    char *text = as_json(result);
    REQUIRE(is_json(text));
    wf_text packed = {0};
    wf_result *unpacked;
    MUST_SUCCEED(wf_result_pack(result, &packed, &error));
    MUST_SUCCEED(wf_result_unpack(packed.data, packed.size, &unpacked, &error));
    char before[33], after[33];
    wf_result_digest(result, before);
    wf_result_digest(unpacked, after);
    REQUIRE(strcmp(before, after) == 0);
    wf_result_free(unpacked);
    wf_text_release(&packed);
    wf_text_free(text);

    static const char *const extensions[] = {".txt", ".svg", ".html", ".root"};
    for (size_t i = 0, size; i < WF_COUNT_OF(extensions); i++) {
        bool binary = strcmp(extensions[i], ".root") == 0;
        if (!SUCCEEDS(wf_result_render(result, extensions[i], &text, &size, &error),
                      binary ? STATUS(EUSAGE) : 0))
            continue;
        REQUIRE(binary || is_harmless(text));
        wf_text_free(text);
    }
}
