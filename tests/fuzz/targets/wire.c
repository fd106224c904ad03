// wire.c: the totals that one MPI rank sends to another. Their form is the engine's own memory, so
// no seed could be kept. The input is a patch instead: each three bytes are a place in sound totals
// and a byte to put there, and a byte or two left over cut the totals short.
#include <string.h>

#include "fuzz/fuzz.h"
#include "result/result.h"

static wf_result *sound(void) {
    static wf_result *result;
    if (result) return result;
    wf_job *job = short_job(every_output());
    MUST_SUCCEED(wf_job_run(job, &result, &error));
    wf_job_free(job);
    return result;
}

bool fuzz(const char *bytes, size_t size) {
    wf_text totals = {0};
    MUST_SUCCEED(wf_result_pack_totals(sound(), &totals, &error));
    for (size_t at = 0; at < size; at += 3) {
        uint16_t place = 0;
        memcpy(&place, bytes + at, size - at < 2 ? 1 : 2);
        if (size - at < 3)
            totals.size = place % totals.size;
        else
            totals.data[place % totals.size] = bytes[at + 2];
    }
    wf_result *sum;
    MUST_SUCCEED(wf_result_copy(sound(), &sum, &error));
    bool accepted = SUCCEEDS(wf_result_add_totals(sum, totals.data, totals.size, &error),
                             STATUS(EINTERNAL) | STATUS(EDATA));
    // Ranks trust each other, so patched totals need not make sense. They must be safe to use.
    char *text;
    MUST_SUCCEED(wf_result_describe(sum, WF_AS_JSON, 0, &text, &error));
    REQUIRE(is_json(text));
    wf_text_free(text);
    wf_result_free(sum);
    wf_text_release(&totals);
    return accepted;
}
