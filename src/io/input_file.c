// input_file.c: positioned reads that are whole or fail.
#include "io/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/small.h"
#include "io/remote.h"
#include "io/url.h"

enum { TICK = 10 * 1000 * 1000 }; // the longest that the clock of files stands still

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static wf_file_stamp stamp_of(const struct stat *status) {
    return (wf_file_stamp){status->st_ino, (uint64_t)status->st_size, nanoseconds(status->st_mtim),
                           nanoseconds(status->st_ctim),
                           status->st_mode + ((uint64_t)status->st_nlink << 16) +
                               ((uint64_t)(status->st_uid ^ status->st_gid << 8) << 32)};
}

// A write within the same tick as the last would leave the times as they are, so that tick must
// pass.
static void outwait(uint64_t changed) {
    for (struct timespec now = {0};
         !clock_gettime(CLOCK_REALTIME_COARSE, &now) && changed - nanoseconds(now) < TICK;)
        usleep(250);
}

// Writers can set the time of modification back, but not that of the last change.
bool wf_stamps_differ(const wf_file_stamp *a, const wf_file_stamp *b) {
    return a->inode != b->inode || a->size != b->size || a->modified != b->modified ||
           (a->changed != b->changed && a->attributes == b->attributes);
}

static bool differs(const struct stat *status, const wf_file_stamp *stamp) {
    wf_file_stamp now = stamp_of(status);
    return wf_stamps_differ(&now, stamp);
}

bool wf_input_file_has_changed(const wf_input_file *file) {
    struct stat status;
    return file->stamp.size && !file->is_spool && !file->remote &&
           fstat(file->descriptor, &status) == 0 && differs(&status, &file->stamp);
}

bool wf_path_has_changed(const char *path, const wf_file_stamp *stamp) {
    struct stat status;
    return !wf_is_remote(path) && stat(WF_LOCAL(path), &status) == 0 && differs(&status, stamp);
}

wf_status wf_input_file_open(wf_input_file *file, const char *path, wf_error *err) {
    return wf_input_file_open_on(NULL, file, path, err);
}

wf_status wf_input_file_open_on(wf_network *network, wf_input_file *file, const char *path,
                                wf_error *err) {
    if (wf_is_remote(path)) {
        wf_status status = wf_remote_open(network, path, file, err);
        if (status == WF_EIO) wf_error_prefix(err, "cannot open: ");
        return status;
    }
    // Without O_NONBLOCK, opening a named pipe would wait for its writer.
    *file = (wf_input_file){.descriptor = open(WF_LOCAL(path), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status = {0};
    const char *problem = NULL;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        problem = strerror(errno);
    else if (S_ISDIR(status.st_mode))
        problem = "it is a directory";
    else if (!S_ISREG(status.st_mode))
        problem = "it is a pipe or a device, and a regular file is needed";
    if (!problem) {
        file->stamp = stamp_of(&status);
        file->size = file->stamp.size;
        outwait(file->stamp.changed);
        return WF_OK;
    }
    wf_input_file_close(file);
    return wf_fail(err, WF_EIO, "cannot open: %s", problem);
}

void wf_input_file_close(wf_input_file *file) {
    if (file->close_handle) file->close_handle(file->handle);
    file->close_handle = NULL;
    if (file->remote) wf_remote_close(file->remote);
    file->remote = NULL;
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
    if (file->remote) return wf_remote_read(file->remote, at, size, into, err);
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

wf_status wf_read_path_or_url(const char *path, size_t limit, wf_text *out, wf_error *err) {
    if (!wf_is_remote(path)) return wf_file_read(WF_LOCAL(path), limit, out, err);
    wf_input_file file;
    wf_status status = wf_input_file_open(&file, path, err);
    if (!status && file.size > limit)
        status = wf_fail(err, WF_EDATA, "it has more than %zu bytes", limit);
    if (!status) status = wf_remote_download(&file, err);
    char bytes[16 << 10];
    for (uint64_t at = 0; !status && at < file.size; at += sizeof bytes) {
        size_t size = wf_smaller(sizeof bytes, file.size - at);
        if (!(status = wf_input_file_read(&file, at, size, bytes, err)))
            wf_text_append(out, bytes, size);
    }
    wf_input_file_close(&file);
    if (status) wf_error_prefix(err, "%s: ", WF_SHOWN(path));
    return status ? status : wf_text_status(out, err);
}
