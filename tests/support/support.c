// support.c: finds the shared data.
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *shared_data(const char *name) {
    static char path[4096];
    const char *folder = getenv("WARPFOLD_DATA");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : WF_SOURCE_DIR "/../shared/data", name);
    if (access(path, R_OK) != 0) {
        print_message("skipped: %s is not there\n", path);
        skip();
    }
    return path;
}
