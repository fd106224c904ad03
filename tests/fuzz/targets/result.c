// result.c: a result file, which is read, shown, written again, scaled, and merged with a shard.
#include <string.h>

#include "fuzz/fuzz.h"

// The seeds have the first shard of the same job.
static const wf_result *second_shard(void) {
    static wf_result *shard;
    if (shard) return shard;
    wf_job *job = short_job(every_output());
    MUST_SUCCEED(wf_job_set_shard(job, 1, 2, &error));
    MUST_SUCCEED(wf_job_run(job, &shard, &error));
    wf_job_free(job);
    return shard;
}

// Returns whether they merge, and then gives their digest. A refusal must change nothing.
static bool merge(const wf_result *a, const wf_result *b, char digest[33]) {
    wf_result *sum;
    MUST_SUCCEED(wf_result_copy(a, &sum, &error));
    bool merged = SUCCEEDS(wf_result_merge(sum, b, &error), STATUS(EDATA));
    char before[33];
    wf_result_digest(a, before);
    wf_result_digest(sum, digest);
    REQUIRE(merged || strcmp(before, digest) == 0);
    REQUIRE(wf_result_events(sum) >= wf_result_events(a));
    if (merged) check_round_trip(sum);
    wf_result_free(sum);
    return merged;
}

static void combine(const wf_result *result) {
    char one_way[33], other_way[33];
    bool merged = merge(result, second_shard(), one_way);
    REQUIRE(merge(second_shard(), result, other_way) == merged);
    REQUIRE(!merged || strcmp(one_way, other_way) == 0);

    wf_result *sum;
    if (!SUCCEEDS(
            wf_result_add((const wf_result *[]){result}, (double[]){-0.1}, NULL, 1, &sum, &error),
            STATUS(EDATA)))
        return;
    check_round_trip(sum);
    wf_result_free(sum);
}

bool fuzz(const char *bytes, size_t size) {
    wf_result *result;
    if (!SUCCEEDS(wf_result_from_json(bytes, size, &result, &error), STATUS(EDATA))) return false;
    check_result(result);
    SUCCEEDS(wf_result_check_complete(result, &error), STATUS(EDATA));
    char *gaps;
    MUST_SUCCEED(wf_result_gaps(result, &gaps, &error));
    wf_text_free(gaps);
    combine(result);
    wf_result_free(result);
    return true;
}
