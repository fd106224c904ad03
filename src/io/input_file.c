// input_file.c: positioned reads that are whole or fail.
#include "io/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

wf_status wf_input_file_open(wf_input_file *file, const char *path, wf_error *err) {
    // Without O_NONBLOCK, opening a named pipe would wait for its writer.
    *file = (wf_input_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    const char *problem = NULL;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        problem = errno == ENOENT && strstr(path, "://") ? "only local files can be read"
                                                         : strerror(errno);
    else if (S_ISDIR(status.st_mode))
        problem = "it is a directory";
    else if (!S_ISREG(status.st_mode))
        problem = "it is a pipe or a device, and a regular file is needed";
    else
        file->size = (uint64_t)status.st_size;
    if (!problem) return WF_OK;
    wf_input_file_close(file);
    return wf_fail(err, WF_EIO, "cannot open: %s", problem);
}

void wf_input_file_close(wf_input_file *file) {
    if (file->descriptor >= 0) close(file->descriptor);
    file->descriptor = -1;
}

wf_status wf_input_file_check(const wf_input_file *file, uint64_t at, uint64_t size,
                              wf_error *err) {
    if (at <= file->size && size <= file->size - at) return WF_OK;
    return wf_fail(err, WF_EDATA,
                   "truncated or damaged: %" PRIu64 " bytes are needed at byte %" PRIu64
                   ", but the file ends at %" PRIu64,
                   size, at, file->size);
}

wf_status wf_input_file_read(const wf_input_file *file, uint64_t at, size_t size, void *into,
                             wf_error *err) {
    WF_TRY(wf_input_file_check(file, at, size, err));
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->descriptor, (char *)into + done, size - done, (off_t)(at + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return wf_fail(err, WF_EDATA, "truncated while in use: byte %" PRIu64 " is gone",
                           at + done);
        else if (errno != EINTR)
            return wf_fail(err, WF_EIO, "cannot read byte %" PRIu64 ": %s", at + done,
                           strerror(errno));
    }
    return WF_OK;
}
