// folder.c: temporary folders, and the files in them.
#include "support/folder.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

int enter_folder(void **state) {
    char *folder = strdup("/tmp/warpfold-test-XXXXXX");
    *state = folder;
    return folder && mkdtemp(folder) ? setenv("WARPFOLD_CACHE", folder, 1) : -1;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place) {
    (void)file, (void)kind, (void)place;
    return remove(path);
}

int leave_folder(void **state) {
    int result = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

const char *put_file(const char *folder, const char *name, const char *text) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0755);
        *slash = '/';
    }
    assert_int_equal(wf_file_replace(path, text, strlen(text), NULL), WF_OK);
    assert_int_equal(chmod(path, 0755), 0);
    return path;
}

static void (*visitor)(const char *path);
static int visited;

static int visit_entry(const char *path, const struct stat *file, int kind, struct FTW *place) {
    (void)file, (void)place;
    visited += kind == FTW_F;
    if (kind == FTW_F && visitor) visitor(path);
    return 0;
}

int visit_files(const char *folder, void (*visit)(const char *path)) {
    visitor = visit;
    visited = 0;
    assert_int_equal(nftw(folder, visit_entry, 8, FTW_PHYS), 0);
    return visited;
}
