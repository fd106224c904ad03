// expand.c: a pattern's files are sorted by their bytes, so events are numbered alike in any
// locale.
#include "source/expand.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum { LONGEST_LIST = 256 << 20 };

wf_status wf_paths_append(wf_paths *paths, const char *path, wf_error *err) {
    if ((paths->count & (paths->count - 1)) == 0) {
        char **items = realloc(paths->items, (2 * (size_t)paths->count + 1) * sizeof *items);
        if (!items) return wf_out_of_memory(err);
        paths->items = items;
    }
    if (!(paths->items[paths->count] = strdup(path))) return wf_out_of_memory(err);
    paths->count++;
    return WF_OK;
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// Appends nothing if no file matches.
static wf_status append_matches(wf_paths *paths, const char *pattern, wf_error *err) {
    if (access(pattern, F_OK) == 0) return wf_paths_append(paths, pattern, err);
    glob_t found = {0};
    int result = glob(pattern, GLOB_NOSORT | GLOB_BRACE | GLOB_TILDE, NULL, &found);
    wf_status status = result == GLOB_NOSPACE ? wf_out_of_memory(err) : WF_OK;
    if (!result) qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, by_bytes);
    for (size_t i = 0; !result && !status && i < found.gl_pathc; i++)
        status = wf_paths_append(paths, found.gl_pathv[i], err);
    globfree(&found);
    return status;
}

static char *path_on_line(char *line) {
    line += strspn(line, " \t");
    size_t size = strlen(line);
    while (size && strchr(" \t", line[size - 1])) size--;
    line[size] = 0;
    if (*line == '#') *line = 0;
    if (size > 1 && (*line == '"' || *line == '\'') && line[size - 1] == *line) {
        line[size - 1] = 0;
        line++;
    }
    return strncmp(line, "file:/", 6) == 0 ? line + 5 : line;
}

// A path is looked for as it stands, and then beside the list.
static wf_status append_listed(wf_paths *paths, const char *list, const char *path, wf_error *err) {
    int before = paths->count;
    WF_TRY(append_matches(paths, path, err));
    const char *slash = strrchr(list, '/');
    if (paths->count == before && slash && *path != '/') {
        wf_text beside = {0};
        wf_text_printf(&beside, "%.*s/%s", (int)(slash - list), list, path);
        wf_status status =
            beside.failed ? wf_out_of_memory(err) : append_matches(paths, beside.data, err);
        wf_text_release(&beside);
        WF_TRY(status);
    }
    if (paths->count > before) return WF_OK;
    return wf_fail(err, WF_EIO, "%s: %s", path,
                   strstr(path, "://") ? "only local files can be read" : "there is no such file");
}

static wf_status append_lines(wf_paths *paths, const char *list, wf_text *text, wf_error *err) {
    if (text->size && strlen(text->data) != text->size)
        return wf_fail(err, WF_EDATA, "%s is not a list of files, one on each line, in UTF-8",
                       list);
    int before = paths->count;
    char *line = text->data;
    if (line && strncmp(line, "\xef\xbb\xbf", 3) == 0) line += 3;
    for (int number = 1; line; number++) {
        char *end = strpbrk(line, "\r\n"), *next = end ? end + 1 + !strncmp(end, "\r\n", 2) : NULL;
        if (end) *end = 0;
        const char *path = path_on_line(line);
        wf_status status = *path ? append_listed(paths, list, path, err) : WF_OK;
        if (status) wf_error_prefix(err, "%s, line %d: ", list, number);
        WF_TRY(status);
        line = next;
    }
    return paths->count > before ? WF_OK : wf_fail(err, WF_EDATA, "%s lists no files", list);
}

wf_status wf_paths_expand(wf_paths *paths, const char *argument, wf_error *err) {
    if (*argument == '@' && access(argument, F_OK) != 0) {
        wf_text text = {0};
        wf_status status = wf_file_read(argument + 1, LONGEST_LIST, &text, err);
        if (!status) status = append_lines(paths, argument + 1, &text, err);
        wf_text_release(&text);
        return status;
    }
    if (!strpbrk(argument, "*?[{")) return wf_paths_append(paths, argument, err);
    int before = paths->count;
    WF_TRY(append_matches(paths, argument, err));
    if (paths->count > before) return WF_OK;
    // INPUT=PATH, or a URL, is explained by whoever opens it.
    if (strchr(argument, '=') || strstr(argument, "://"))
        return wf_paths_append(paths, argument, err);
    return wf_fail(err, WF_EIO, "no file matches %s", argument);
}

void wf_paths_release(wf_paths *paths) {
    for (int i = 0; i < paths->count; i++) free(paths->items[i]);
    free(paths->items);
    *paths = (wf_paths){0};
}
