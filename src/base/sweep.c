// sweep.c: finds the drafts that a process left behind because it was killed.
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

// A draft of NAME is NAME.PROCESS-TIME.tmp, both in hexadecimal. Returns 0 for any other file.
static pid_t drafter(const char *entry, const char *name) {
    static const char digits[] = "0123456789abcdef";
    size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0 || entry[length] != '.') return 0;
    const char *process = entry + length + 1, *dash = process + strspn(process, digits);
    if (dash - process > 7 || *dash != '-') return 0;
    const char *end = dash + 1 + strspn(dash + 1, digits);
    return end > dash + 1 && strcmp(end, ".tmp") == 0 ? (pid_t)strtol(process, NULL, 16) : 0;
}

void wf_draft_sweep(const char *path, bool own) {
    char *full = realpath(path, NULL);
    if (!full) full = strdup(path);
    if (!full) return;
    char *slash = strrchr(full, '/');
    if (slash) *slash = 0;
    DIR *folder = opendir(!slash ? "." : slash == full ? "/" : full);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t process = drafter(entry->d_name, slash ? slash + 1 : full);
        if (process && (own ? process == getpid() : kill(process, 0) != 0 && errno == ESRCH))
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder) closedir(folder);
    free(full);
}
