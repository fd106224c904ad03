// file_kind.c: knows Warpfold's own outputs by marks that their writers always leave.
#include "api/file_kind.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "api/api.h"
#include "base/small.h"
#include "format/root/file.h"

enum { HEAD_BYTES = 4096, MOST_BYTES = 1 << 30 };

const char *wf_file_kind_name(wf_file_kind kind) {
    static const char *const names[] = {[WF_FILE_RESULT] = "a result",
                                        [WF_FILE_MACHINE] = "a report on devices",
                                        [WF_FILE_TUNING] = "a tuning report",
                                        [WF_FILE_EXPLANATION] = "an explanation",
                                        [WF_FILE_ROWS] = "rows",
                                        [WF_FILE_TRACE] = "a trace",
                                        [WF_FILE_CHECKPOINT] = "a checkpoint",
                                        [WF_FILE_PAGE] = "a report",
                                        [WF_FILE_FOREIGN_TREE] = "a tree of another program",
                                        [WF_FILE_FOREIGN] =
                                            "something that Warpfold did not write"};
    return names[kind];
}

typedef struct bytes {
    char *at;
    size_t size;
} bytes;

static bool starts(bytes b, const char *mark) {
    return b.size >= strlen(mark) && memcmp(b.at, mark, strlen(mark)) == 0;
}

static bool has(bytes b, const char *mark) {
    return memmem(b.at, b.size, mark, strlen(mark)) != NULL;
}

// Returns -1 if memory is short. A file that cannot be opened has none.
static int count_trees(const wf_input_file *file, wf_arena *arena) {
    jmp_buf on_failure;
    if (setjmp(on_failure)) return -1;
    arena->on_failure = &on_failure;
    wf_root_file root;
    wf_status status = wf_root_file_open(file, arena, &root, NULL);
    arena->on_failure = NULL;
    return status == WF_ENOMEM ? -1 : status ? 0 : root.trees.count;
}

static wf_status kind_of_root(const wf_input_file *file, bytes head, wf_file_kind *out,
                              wf_error *err) {
    wf_arena arena = {0};
    int trees = count_trees(file, &arena);
    wf_arena_release(&arena);
    bool has_result_title = has(head, " events, Warpfold digest "); // a top is a tree too
    if (has(head, "\rwarpfold.root"))                               // its name, after the length
        *out = trees && !has_result_title ? WF_FILE_ROWS : WF_FILE_RESULT;
    else
        *out = trees ? WF_FILE_FOREIGN_TREE : WF_FILE_FOREIGN;
    return trees < 0 ? wf_out_of_memory(err) : WF_OK;
}

static wf_file_kind kind_of_json(bytes all) {
    if (starts(all, "{\"traceEvents\"")) return WF_FILE_TRACE;
    if (has(all, "\"checksum\"") && has(all, "\"coverage\""))
        return has(all, "\"rows files\"") ? WF_FILE_CHECKPOINT : WF_FILE_RESULT;
    if (!starts(all, "{\"format\": 1,")) return WF_FILE_FOREIGN;
    if (has(all, "\"bottleneck\"")) return WF_FILE_EXPLANATION;
    return has(all, "\"ranking\"") ? WF_FILE_TUNING : WF_FILE_MACHINE;
}

static wf_file_kind kind_of_text(bytes head, bytes tail) {
    static const size_t digest_line = sizeof "digest \n" - 1 + 32;
    if (starts(head, "<!DOCTYPE html>\n<html lang='en'>\n") && has(head, "default-src 'none'"))
        return WF_FILE_PAGE;
    if (has(head, "\n<svg xmlns='http://www.w3.org/2000/svg' ") || starts(head, "<svg xmlns='"))
        return WF_FILE_RESULT;
    if (tail.size >= digest_line &&
        starts((bytes){tail.at + tail.size - digest_line, digest_line}, "digest "))
        return WF_FILE_RESULT;
    if (has(head, "\n--schedule ") || has(tail, "\n--schedule ")) return WF_FILE_PAGE;
    bool lists_devices = starts(head, "cpu  ") || starts(head, "cuda") || starts(head, "opencl") ||
                         starts(head, "reference  ");
    return lists_devices && has(head, "\n  ") ? WF_FILE_PAGE : WF_FILE_FOREIGN;
}

static wf_status read_json(const wf_input_file *file, wf_file_kind *out, wf_error *err) {
    bytes all = {malloc(file->size), file->size};
    wf_status status =
        all.at ? wf_input_file_read(file, 0, all.size, all.at, err) : wf_out_of_memory(err);
    if (!status) *out = kind_of_json(all);
    free(all.at);
    return status;
}

// Text and archives of rows bear no mark, so any that is nothing else counts as rows.
static wf_status find_kind(const wf_input_file *file, bool for_rows, wf_file_kind *out,
                           wf_error *err) {
    char first[HEAD_BYTES], last[HEAD_BYTES];
    bytes head = {first, wf_smaller(file->size, HEAD_BYTES)}, tail = {last, head.size};
    WF_TRY(wf_input_file_read(file, 0, head.size, first, err));
    WF_TRY(wf_input_file_read(file, file->size - tail.size, tail.size, last, err));
    if (head.size > 4 && memcmp(first, "root", 5) == 0) return kind_of_root(file, head, out, err);
    if (starts(head, "{") && file->size <= MOST_BYTES) return read_json(file, out, err);
    *out = starts(head, "{") ? kind_of_json(head) : kind_of_text(head, tail);
    if (starts(head, "{\"format\"") && has(tail, "\"checksum\"")) *out = WF_FILE_RESULT;
    if (*out == WF_FILE_FOREIGN && for_rows) *out = WF_FILE_ROWS;
    return WF_OK;
}

wf_status wf_check_replaceable(const char *path, wf_file_kind written, bool force, wf_error *err) {
    struct stat old;
    if (force || stat(path, &old) != 0 || !S_ISREG(old.st_mode) || !old.st_size) return WF_OK;
    wf_input_file file;
    wf_file_kind found = WF_FILE_FOREIGN;
    wf_status status = wf_input_file_open(&file, path, err);
    if (!status) {
        bool bears_no_mark = written == WF_FILE_ROWS && !wf_has_extension(path, ".root");
        status = find_kind(&file, bears_no_mark, &found, err);
        wf_input_file_close(&file);
    }
    if (status) {
        wf_error_prefix(err, "cannot replace %s: ", path);
        return status;
    }
    if (found == written || (found == WF_FILE_PAGE && written < WF_FILE_ROWS)) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "cannot write %s to %s, which holds %s; --force replaces it",
                   wf_file_kind_name(written), path, wf_file_kind_name(found));
}
