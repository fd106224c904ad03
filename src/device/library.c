// library.c: dlopen, for files and for bytes in memory.
#include "device/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

static wf_status bind_symbols(void *handle, const char *label, const wf_library_symbol *symbols,
                              size_t count, void *table, wf_error *err) {
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address) return wf_fail(err, WF_EDEVICE, "%s lacks %s", label, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return WF_OK;
}

wf_status wf_library_bind(const char *path, const wf_library_symbol *symbols, size_t count,
                          void *table, wf_error *err) {
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle) return wf_fail(err, WF_EDEVICE, "%s", dlerror());
    wf_status status = bind_symbols(handle, path, symbols, count, table, err);
    dlclose(handle);
    return status;
}

const char *wf_temporary_folder(int attempt) {
    const char *chosen = getenv("TMPDIR");
    const char *folders[] = {chosen, "/tmp", "/var/tmp", "/dev/shm"};
    if (!chosen || !*chosen) attempt++;
    return attempt < (int)WF_COUNT_OF(folders) ? folders[attempt] : NULL;
}

static wf_status cannot_load(const char *reason, wf_error *err) {
    return wf_fail(err, WF_EDEVICE, "cannot load the compiled kernel: %s", reason);
}

// The loader knows a library by its path, and would hand back an older one of the same name. So the
// descriptor stays open while the image is loaded, and moves on if its name is taken all the same.
static wf_status load_descriptor(wf_image *image, wf_error *err) {
    for (;;) {
        char path[64];
        snprintf(path, sizeof path, "/proc/self/fd/%d", image->descriptor);
        void *older = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
        if (!older) {
            image->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
            return image->handle ? WF_OK : cannot_load(dlerror(), err);
        }
        dlclose(older);
        int next = fcntl(image->descriptor, F_DUPFD_CLOEXEC, image->descriptor + 1);
        if (next < 0) return cannot_load(strerror(errno), err);
        close(image->descriptor);
        image->descriptor = next;
    }
}

// A file in memory works even where every folder is read-only or mounted noexec.
static wf_status load_from_memory(wf_image *image, const wf_text *bytes, wf_error *err) {
    image->descriptor = memfd_create("warpfold-kernel", MFD_CLOEXEC);
    if (image->descriptor < 0) return cannot_load(strerror(errno), err);
    wf_status status = wf_write_all(image->descriptor, bytes->data, bytes->size)
                           ? load_descriptor(image, err)
                           : cannot_load(strerror(errno), err);
    if (status) close(image->descriptor);
    return status;
}

// For systems that have no /proc, or that forbid executable files in memory.
static bool load_from_folder(wf_image *image, const wf_text *bytes, const char *folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/warpfold-XXXXXX", folder);
    image->descriptor = mkostemp(path, O_CLOEXEC);
    if (image->descriptor < 0) return false;
    if (wf_write_all(image->descriptor, bytes->data, bytes->size))
        image->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    unlink(path);
    if (!image->handle) close(image->descriptor);
    return image->handle != NULL;
}

wf_status wf_image_load(wf_image *out, const wf_text *bytes, const wf_library_symbol *symbols,
                        size_t count, void *table, wf_error *err) {
    wf_image image = {0};
    wf_status status = load_from_memory(&image, bytes, err);
    const char *folder;
    for (int attempt = 0; status && (folder = wf_temporary_folder(attempt)); attempt++)
        if (load_from_folder(&image, bytes, folder)) status = WF_OK;
    if (status) return status;

    status = bind_symbols(image.handle, "the compiled kernel", symbols, count, table, err);
    if (status) wf_image_unload(&image);
    *out = image;
    return status;
}

void wf_image_unload(wf_image *image) {
    if (image->handle) {
        dlclose(image->handle);
        close(image->descriptor);
    }
    *image = (wf_image){0};
}
