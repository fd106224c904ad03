// reads.c: remembers the files that a result was made from, so that saving it replaces none.
#include <string.h>
#include <sys/stat.h>

#include "result/datasets.h"
#include "result/internal.h"

static bool identify(const char *path, wf_file_id *out) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return false;
    *out =
        (wf_file_id){file.st_dev, file.st_ino, (uint64_t)file.st_size,
                     (uint64_t)file.st_mtim.tv_sec * 1000000000 + (uint64_t)file.st_mtim.tv_nsec};
    return true;
}

static wf_status add_read(wf_result *result, const wf_file_id *id, wf_error *err) {
    wf_file_id *all =
        wf_arena_grow(&result->history, result->reads, result->read_count, sizeof *all);
    if (!all) return wf_out_of_memory(err);
    result->reads = all;
    all[result->read_count++] = *id;
    return WF_OK;
}

wf_status wf_result_note_read(wf_result *result, const char *path, wf_error *err) {
    wf_file_id id;
    return identify(path, &id) ? add_read(result, &id, err) : WF_OK;
}

wf_status wf_result_add_reads(wf_result *into, const wf_result *from, wf_error *err) {
    for (size_t i = 0; i < from->read_count; i++) WF_TRY(add_read(into, &from->reads[i], err));
    return WF_OK;
}

// A stored result knows its input only by name.
bool wf_result_has_read(const wf_result *result, const char *path) {
    wf_file_id id, input;
    if (!identify(path, &id)) return false;
    for (size_t i = 0; i < result->dataset_count; i++)
        if (wf_result_has_read(result->datasets[i].run, path)) return true;
    for (size_t i = 0; i < result->read_count; i++)
        if (memcmp(&result->reads[i], &id, sizeof id) == 0) return true;
    for (const wf_covered_part *part = result->parts; part < result->parts + result->part_count;
         part++)
        if (part->kind == WF_PART_FILE && identify(part->name, &input) &&
            memcmp(&input, &id, sizeof id) == 0)
            return true;
    return false;
}
