// provenance.c: ties a job's result to the content of its files, and to their random numbers.
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <xxhash.h>

#include "api/api.h"
#include "device/device.h"

int wf_job_reading_threads(const wf_job *job) {
    return job->placement.threads ? job->placement.threads : wf_usable_cores();
}

wf_status wf_job_identify_files(wf_job *job, wf_error *err) {
    wf_identity_request request = {job->module->draws, job->allows_repeats,
                                   wf_job_reading_threads(job)};
    return wf_source_identify(job->source, &request, &job->identities, err);
}

// No two runs share both a place in memory and a moment.
static uint64_t name_run(const wf_result *result) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t words[] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uintptr_t)result};
    return XXH3_64bits(words, sizeof words) | 1;
}

void wf_job_identify_parts(const wf_job *job, wf_result *result) {
    result->draws = job->module->draws ? WF_DRAWS_YES : WF_DRAWS_NO;
    const wf_streams *streams = &job->bindings.streams;
    for (size_t i = 0; i < result->part_count; i++) {
        wf_covered_part *part = &result->parts[i];
        if (part->kind == WF_PART_MEMORY) part->identity = name_run(result);
        if (part->kind != WF_PART_FILE) continue;
        part->identity = job->identities.hashes[i];
        if (streams->count && part->entries) part->stream_shift = streams->runs[i].shift;
    }
}

// The first file of one result that seems to be in the other under another name.
static bool find_namesakes(wf_result *a, wf_result *b, size_t *from, wf_covered_part *pair[2]) {
    for (; *from < b->part_count; ++*from) {
        pair[1] = &b->parts[*from];
        for (pair[0] = a->parts;
             pair[1]->kind == WF_PART_FILE && pair[0] < a->parts + a->part_count; pair[0]++)
            if (!(pair[0]->identity && pair[1]->identity) &&
                memcmp(pair[0]->fingerprint, pair[1]->fingerprint, sizeof pair[0]->fingerprint) ==
                    0 &&
                strcmp(pair[0]->name, pair[1]->name) != 0)
                return true;
    }
    return false;
}

// 0 unless the part's name still leads to a file with its fingerprint.
static uint64_t hash_named_file(const wf_covered_part *part) {
    if (part->identity) return part->identity;
    struct stat file;
    wf_source_request request = {.paths = &part->name, .path_count = 1};
    wf_source *source;
    wf_error err;
    if (stat(part->name, &file) != 0 || !S_ISREG(file.st_mode) ||
        wf_source_open(&request, &source, &err))
        return 0;
    uint64_t hash = 0;
    if (memcmp(wf_source_part_at(source, 0)->fingerprint, part->fingerprint,
               sizeof part->fingerprint) == 0)
        wf_source_hash_part(source, 0, wf_usable_cores(), &hash, &err);
    wf_source_close(source);
    return hash;
}

bool wf_results_tell_files_apart(wf_result *a, wf_result *b) {
    bool any = false;
    wf_covered_part *pair[2];
    for (size_t at = 0; find_namesakes(a, b, &at, pair);) {
        uint64_t first = hash_named_file(pair[0]), second = first ? hash_named_file(pair[1]) : 0;
        if (!second || first == second) break;
        pair[0]->identity = first;
        pair[1]->identity = second;
        any = true;
    }
    return any;
}
