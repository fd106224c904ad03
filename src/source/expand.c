// expand.c: a pattern's files are sorted by their bytes, so events are numbered alike in any
// locale.
#include "source/expand.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/input_file.h"
#include "io/url.h"

enum { LONGEST_LIST = 256 << 20, MOST_ALTERNATIVES = 1 << 16, MOST_BRACES = 64 };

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

// A folder that is there but cannot be read may hold matches.
static int stop_at(const char *folder, int cause) {
    (void)folder;
    return cause != ENOENT && cause != ENOTDIR;
}

// The comma or the closing brace that ends the alternative at `at`, or NULL.
static const char *end_of_alternative(const char *at) {
    for (int depth = 0; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (!depth && (*at == ',' || *at == '}'))
            return at;
        else
            depth += (*at == '{') - (*at == '}');
    }
    return NULL;
}

// The first opening brace, if it is closed; else NULL.
static const char *find_braces(const char *at, const char **closing) {
    for (; *at && *at != '{'; at++) at += *at == '\\' && at[1];
    if (!*at) return NULL;
    for (*closing = at; **closing != '}';)
        if (!(*closing = end_of_alternative(*closing + 1))) return NULL;
    return at;
}

typedef struct search {
    wf_paths *paths;
    wf_text missing; // the first alternative that matches nothing
    int alternatives;
} search;

static wf_status match_wildcards(search *s, const char *pattern, wf_error *err) {
    glob_t found = {0};
    int result = glob(pattern, GLOB_NOSORT | GLOB_TILDE, stop_at, &found);
    wf_status status = result == GLOB_NOSPACE ? wf_out_of_memory(err) : WF_OK;
    if (result == GLOB_ABORTED)
        status = wf_fail(err, WF_EIO, "%s: a folder that it names cannot be read", pattern);
    if (result == GLOB_NOMATCH && !s->missing.size) wf_text_printf(&s->missing, "'%s'", pattern);
    for (size_t i = 0; !result && !status && i < found.gl_pathc; i++)
        status = wf_paths_append(s->paths, found.gl_pathv[i], err);
    globfree(&found);
    return status ? status : wf_text_status(&s->missing, err);
}

static wf_status match_braces(search *s, const char *pattern, int depth, wf_error *err) {
    if (depth > MOST_BRACES || ++s->alternatives > MOST_ALTERNATIVES)
        return wf_fail(err, WF_EIO, "a pattern has too many alternatives; list the files");
    const char *closing, *opening = find_braces(pattern, &closing);
    if (!opening) return match_wildcards(s, pattern, err);
    for (const char *at = opening, *end; at != closing; at = end) {
        if (!(end = end_of_alternative(++at))) break;
        wf_text one = {0};
        wf_text_printf(&one, "%.*s%.*s%s", (int)(opening - pattern), pattern, (int)(end - at), at,
                       closing + 1);
        wf_status status = wf_text_status(&one, err);
        if (!status) status = match_braces(s, one.data ? one.data : "", depth + 1, err);
        wf_text_release(&one);
        WF_TRY(status);
    }
    return WF_OK;
}

// Appends nothing if no file matches. If some do, each name in {a,b} must have one.
static wf_status append_matches(wf_paths *paths, const char *pattern, wf_error *err) {
    if (access(pattern, F_OK) == 0) return wf_paths_append(paths, pattern, err);
    int before = paths->count;
    search s = {.paths = paths};
    wf_status status = match_braces(&s, pattern, 0, err);
    if (!status && paths->count > before) {
        qsort(paths->items + before, (size_t)(paths->count - before), sizeof(char *), by_bytes);
        if (s.missing.size)
            status =
                wf_fail(err, WF_EIO, "no file matches %s, which %s names", s.missing.data, pattern);
    }
    wf_text_release(&s.missing);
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
    return strncmp(line, "file:/", 6) == 0 && line[6] != '/' ? line + 5 : line;
}

static bool are_same_files(char *const *a, char *const *b, int count) {
    struct stat x, y;
    for (int i = 0; i < count; i++)
        if (stat(a[i], &x) || stat(b[i], &y) || x.st_dev != y.st_dev || x.st_ino != y.st_ino)
            return false;
    return true;
}

static wf_status append_beside(wf_paths *paths, const char *list, const char *path, wf_error *err) {
    const char *slash = strrchr(list, '/');
    if (!slash || *path == '/') return WF_OK;
    wf_text plain = {0}, pattern = {0}; // in which the list's folder has no wildcards
    wf_text_printf(&plain, "%.*s/%s", (int)(slash - list), list, path);
    for (const char *at = list; at <= slash; at++)
        wf_text_printf(&pattern, "%s%c", strchr("*?[{\\", *at) ? "\\" : "", *at);
    wf_text_put(&pattern, path);
    wf_status status =
        plain.failed || pattern.failed
            ? wf_out_of_memory(err)
            : append_matches(paths, access(plain.data, F_OK) ? pattern.data : plain.data, err);
    wf_text_release(&plain);
    wf_text_release(&pattern);
    return status;
}

// A path is looked for as it stands, and beside the list. It must not mean other files there.
static wf_status append_listed(wf_paths *paths, const char *list, const char *path, wf_error *err) {
    if (wf_is_remote(path)) return wf_paths_append(paths, path, err);
    int before = paths->count;
    WF_TRY(append_matches(paths, path, err));
    int here = paths->count - before;
    WF_TRY(append_beside(paths, list, path, err));
    if (here && paths->count > before + here) {
        char **first = paths->items + before;
        if (paths->count != before + 2 * here || !are_same_files(first, first + here, here))
            return wf_fail(err, WF_EIO,
                           "%s could be %s in the current folder, or %s beside the list; list "
                           "absolute paths, or run in the list's folder",
                           path, first[0], first[here]);
        while (paths->count > before + here) free(paths->items[--paths->count]);
    }
    if (paths->count > before) return WF_OK;
    return wf_fail(err, WF_EIO, "%s: there is no such file", path);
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
        wf_status status = *path ? append_listed(paths, list, WF_LOCAL(path), err) : WF_OK;
        if (status) wf_error_prefix(err, "%s, line %d: ", list, number);
        WF_TRY(status);
        line = next;
    }
    return paths->count > before ? WF_OK : wf_fail(err, WF_EDATA, "%s lists no files", list);
}

wf_status wf_paths_expand(wf_paths *paths, const char *argument, wf_error *err) {
    if (*argument == '@' && access(argument, F_OK) != 0) {
        wf_text text = {0};
        wf_status status = wf_read_path_or_url(argument + 1, LONGEST_LIST, &text, err);
        if (!status) status = append_lines(paths, WF_SHOWN(WF_LOCAL(argument + 1)), &text, err);
        wf_text_release(&text);
        return status;
    }
    wf_path_text room;
    argument = wf_local_path(argument, &room);
    if (!strpbrk(argument, "*?[{") || wf_is_remote(argument))
        return wf_paths_append(paths, argument, err);
    int before = paths->count;
    WF_TRY(append_matches(paths, argument, err));
    if (paths->count > before) return WF_OK;
    // INPUT=PATH is explained by whoever opens it.
    if (strchr(argument, '=')) return wf_paths_append(paths, argument, err);
    return wf_fail(err, WF_EIO, "no file matches %s", argument);
}

void wf_paths_release(wf_paths *paths) {
    for (int i = 0; i < paths->count; i++) free(paths->items[i]);
    free(paths->items);
    *paths = (wf_paths){0};
}
