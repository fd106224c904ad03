// xrootd.c: root:// through the POSIX layer of XRootD's client, which is loaded when first needed.
//
// That client finds the credentials, follows redirects and reconnects. Its functions are static
// members of C++ classes with plain arguments, and so can be called by their linker's names.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/protocol.h"

enum { MOST_FILES = 4096 };

typedef struct xrootd_range { // XrdOucIOVec
    long long at;
    int size, unused;
    uint8_t *bytes;
} xrootd_range;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): set once
static struct {
    void (*construct)(void *self, int files, int, int);
    void (*set)(const char *name, int value);
    int (*open)(const char *url, int flags, mode_t, void *callback);
    int (*stat)(const char *url, struct stat *);
    int (*fstat)(int, struct stat *);
    ssize_t (*read)(int, const xrootd_range *, int count);
    int (*close)(int);
    bool usable;
    long self[8];
} client;
static pthread_once_t loaded = PTHREAD_ONCE_INIT;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

static void load(void) {
    static const char *const names[] = {"libXrdPosix.so.3", "libXrdPosix.so.6"};
    void *library = NULL;
    for (size_t i = 0; i < WF_COUNT_OF(names) && !library; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    const struct {
        void *function;
        const char *name;
    } symbols[] = {{&client.construct, "_ZN14XrdPosixXrootdC1Eiii"},
                   {&client.set, "_ZN14XrdPosixConfig6SetEnvEPKci"},
                   {&client.open, "_ZN14XrdPosixXrootd4OpenEPKcijP16XrdPosixCallBack"},
                   {&client.stat, "_ZN14XrdPosixXrootd4StatEPKcP4stat"},
                   {&client.fstat, "_ZN14XrdPosixXrootd5FstatEiP4stat"},
                   {&client.read, "_ZN14XrdPosixXrootd5VReadEiPK11XrdOucIOVeci"},
                   {&client.close, "_ZN14XrdPosixXrootd5CloseEi"}};
    for (size_t i = 0; i < WF_COUNT_OF(symbols); i++)
        if (!library || !(*(void **)symbols[i].function = dlsym(library, symbols[i].name))) return;
    // Its own limits are many minutes. An XRD_ variable overrides each of these.
    client.set("RequestTimeout", wf_network_timeout());
    client.set("StreamTimeout", wf_network_timeout());
    client.set("ConnectionWindow", wf_network_timeout());
    client.set("ConnectionRetry", 1);
    client.set("StreamErrorWindow", 0);
    client.set("TimeoutResolution", 1);
    client.construct(client.self, -MOST_FILES, 0,
                     0); // negative, for none of the process's descriptors
    client.usable = true;
}

// An open file, which the attempts that use it share with the state.
typedef struct handle {
    int descriptor;
    atomic_int users;
} handle;

static void drop(void *opaque) {
    handle *file = opaque;
    if (!file || --file->users) return;
    if (file->descriptor >= 0) client.close(file->descriptor);
    free(file);
}

static wf_status failure(wf_attempt *a, wf_error *err) {
    int cause = errno;
    bool stalled = cause == ETIMEDOUT || cause == ETIME || cause == ESTALE; // as it calls expiry
    a->may_pass = cause == ECONNRESET || cause == ENOTSOCK || cause == ENOTCONN ||
                  cause == ECONNABORTED || cause == EPIPE || cause == EBUSY || stalled ||
                  (!a->whole && cause != ENOENT && cause != EACCES);
    if (stalled)
        return wf_fail(err, WF_EIO,
                       "the server stalled for %d s; WARPFOLD_TIMEOUT sets how long to wait",
                       a->timeout);
    return wf_fail(err, WF_EIO, "XRootD: %s",
                   cause == EBADE ? "authentication failed" : strerror(cause));
}

static wf_status read_ranges(int descriptor, wf_attempt *a, wf_error *err) {
    struct stat status;
    if (client.fstat(descriptor, &status) != 0) return failure(a, err); // as it was when opened
    xrootd_range ranges[WF_MOST_RANGES];
    ssize_t wanted = 0;
    for (int i = 0; i < a->count; i++) {
        wf_wanted_range *range = &a->ranges[i];
        range->filled =
            a->whole && (size_t)status.st_size < range->size ? (size_t)status.st_size : range->size;
        ranges[i] = (xrootd_range){(long long)range->at, (int)range->filled, 0, range->bytes};
        wanted += ranges[i].size;
    }
    errno = EIO;
    wf_status outcome =
        wanted && client.read(descriptor, ranges, a->count) != wanted ? failure(a, err) : WF_OK;
    if (!a->for_metadata && !outcome && client.stat(a->url, &status) != 0) return failure(a, err);
    a->size = (uint64_t)status.st_size;
    a->version = (uint64_t)status.st_mtime;
    return outcome;
}

// After a failure the next attempt opens the file again.
static wf_status fetch(void **state, pthread_mutex_t *lock, wf_attempt *a, wf_error *err) {
    pthread_once(&loaded, load);
    if (!client.usable)
        return wf_fail(err, WF_EIO,
                       "root:// needs libXrdPosix of XRootD's client, which cannot be loaded");
    pthread_mutex_lock(lock);
    handle *file = *state;
    if (file) file->users++;
    pthread_mutex_unlock(lock);
    if (!file) {
        if (!(file = malloc(sizeof *file))) return wf_out_of_memory(err);
        *file = (handle){client.open(a->url, O_RDONLY, 0, NULL), 1};
    }
    wf_status status =
        file->descriptor < 0 ? failure(a, err) : read_ranges(file->descriptor, a, err);
    pthread_mutex_lock(lock);
    if (*state == (status ? file : NULL)) {
        file->users += status ? -1 : 1;
        *state = status ? NULL : file;
    }
    pthread_mutex_unlock(lock);
    drop(file);
    return status; // NOLINT(clang-analyzer-unix.Malloc): its users are counted
}

const wf_protocol wf_xrootd = {fetch, drop};
