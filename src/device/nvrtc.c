// nvrtc.c: finds, loads and calls NVRTC.
#include "device/nvrtc.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/library.h"

enum { LONG_SOURCE = 400000 };
enum {
    OLDEST_VERSION = 11,
    VERSIONS_AHEAD = 3,
    OLDEST_ARCHITECTURE_OF_13 = 75,
    NVRTC_OUT_OF_MEMORY = 1
};

typedef struct nvrtc_program *nvrtc_program;

// X(name, result, parameters…)
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion, int, int *major, int *minor)                                                   \
    X(nvrtcGetErrorString, const char *, int)                                                      \
    X(nvrtcGetNumSupportedArchs, int, int *)                                                       \
    X(nvrtcGetSupportedArchs, int, int *)                                                          \
    X(nvrtcCreateProgram, int, nvrtc_program *, const char *source, const char *name, int headers, \
      const char *const *, const char *const *)                                                    \
    X(nvrtcDestroyProgram, int, nvrtc_program *)                                                   \
    X(nvrtcCompileProgram, int, nvrtc_program, int count, const char *const *options)              \
    X(nvrtcGetProgramLogSize, int, nvrtc_program, size_t *)                                        \
    X(nvrtcGetProgramLog, int, nvrtc_program, char *)                                              \
    X(nvrtcGetCUBINSize, int, nvrtc_program, size_t *)                                             \
    X(nvrtcGetCUBIN, int, nvrtc_program, char *)                                                   \
    X(nvrtcGetPTXSize, int, nvrtc_program, size_t *)                                               \
    X(nvrtcGetPTX, int, nvrtc_program, char *)

#define AS_POINTER(name, result, ...) result (*name)(__VA_ARGS__); // NOLINT: these are declarations
#define AS_SYMBOL(name, ...) {#name, offsetof(nvrtc_api, name)},

typedef struct nvrtc_api {
    NVRTC_FUNCTIONS(AS_POINTER)
} nvrtc_api;

static const wf_library_symbol symbols[] = {NVRTC_FUNCTIONS(AS_SYMBOL)};

static const char *const strict_options[] = {
    "--fmad=false",       "--ftz=false",     "--prec-div=true", "--prec-sqrt=true",
    "--disable-warnings", "-default-device", "--std=c++17" /* for hexadecimal floats */};

// Looks under each of a list of prefixes, which colons separate and which may be NULL.
static bool find_under(const char *prefixes, const char *folder, const char *name, char *path) {
    for (const char *at = prefixes; at && *at;) {
        int length = (int)strcspn(at, ":");
        if (length && snprintf(path, PATH_MAX, "%.*s%s/%s", length, at, folder, name) < PATH_MAX &&
            access(path, R_OK) == 0)
            return true;
        at += length + (at[length] == ':');
    }
    return false;
}

// NVIDIA's wheels install under nvidia/ in a site-packages folder. The Python package names those
// that it sees.
static bool find_in_wheels(const char *name, char *path) {
    const char *folders = getenv("WARPFOLD_WHEELS");
    return find_under(folders, "/cu13/lib", name, path) ||
           find_under(folders, "/cuda_nvrtc/lib", name, path);
}

// The command may lie in the bin/ of their environment, or in a folder beside them.
static bool find_near_program(const char *name, char *path) {
    char program[PATH_MAX] = "", pattern[2 * PATH_MAX];
    if (readlink("/proc/self/exe", program, sizeof program - 1) <= 0) return false;
    *strrchr(program, '/') = 0;
    snprintf(pattern, sizeof pattern, "%s/../{,lib/python*/site-packages/}nvidia/*/lib/%s", program,
             name);
    glob_t matches = {0};
    bool found = glob(pattern, GLOB_BRACE, NULL, &matches) == 0 &&
                 snprintf(path, PATH_MAX, "%s", matches.gl_pathv[0]) < PATH_MAX;
    globfree(&matches);
    return found;
}

static bool find_file(const char *name, char *path) {
    if (find_under(getenv("LD_LIBRARY_PATH"), "", name, path)) return true;
    const char *prefixes[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
                              "/usr/local/cuda:/opt/cuda"};
    for (size_t i = 0; i < WF_COUNT_OF(prefixes); i++)
        if (find_under(prefixes[i], "/lib64", name, path) ||
            find_under(prefixes[i], "/lib", name, path))
            return true;
    return find_under("/usr/lib/x86_64-linux-gnu:/usr/lib64", "", name, path);
}

// The loader also knows ld.so.conf, and any copy that the process has loaded already.
static bool ask_loader(const char *name, char *path) {
    void *handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle) return false;
    struct link_map *map;
    bool found = dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 &&
                 snprintf(path, PATH_MAX, "%s", map->l_name) < PATH_MAX;
    dlclose(handle);
    return found;
}

static bool find_version(int version, char *path) {
    char name[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d%s", version, version == 11 ? ".2" : "");
    return find_in_wheels(name, path) || find_file(name, path) || find_near_program(name, path) ||
           ask_loader(name, path);
}

wf_status wf_nvrtc_find(wf_nvrtc *nvrtc, int architecture, int newest, wf_error *err) {
    nvrtc->architecture = architecture;
    bool is_old_card = architecture < OLDEST_ARCHITECTURE_OF_13 && newest >= 12;
    if (is_old_card) newest = 12;
    for (int version = newest; version >= OLDEST_VERSION; version--)
        if (find_version(version, nvrtc->path)) return WF_OK;
    for (int version = newest + 1; version <= newest + VERSIONS_AHEAD; version++) {
        if (!find_version(version, nvrtc->path)) continue;
        if (is_old_card)
            return wf_fail(err, WF_EDEVICE,
                           "%s is too new for this GPU, which is sm_%d; install NVRTC 12 beside it",
                           nvrtc->path, architecture);
        return wf_fail(err, WF_EDEVICE,
                       "%s is too new for this driver, which is for CUDA %d; upgrade the driver, "
                       "or install NVRTC %d beside it",
                       nvrtc->path, newest, newest);
    }
    return wf_fail(
        err, WF_EDEVICE,
        "NVIDIA's run-time compiler is missing: this GPU and driver need libnvrtc.so.%d "
        "or an older one; install that CUDA toolkit (or only its cuda-nvrtc package), "
        "and set CUDA_HOME if it is not in /usr/local/cuda; or pip install 'warpfold[cuda]'",
        newest);
}

void wf_nvrtc_identify(const wf_nvrtc *nvrtc, wf_cache_key *key) {
    wf_cache_key_add_file(key, nvrtc->path);
    wf_cache_key_add(key, &nvrtc->architecture, sizeof nvrtc->architecture);
    for (size_t i = 0; i < WF_COUNT_OF(strict_options); i++)
        wf_cache_key_add_string(key, strict_options[i]);
}

// NVRTC opens its other half by name alone, which fails outside the loader's path unless that half
// is loaded already.
static void load_builtins(const wf_nvrtc *nvrtc, int major, int minor) {
    const char *slash = strrchr(nvrtc->path, '/');
    if (!slash) return;
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - nvrtc->path),
             nvrtc->path, major, minor);
    wf_library_bind(path, NULL, 0, NULL, NULL);
}

// The newest architecture that the library knows and the GPU can run, or 0.
static int nearest_architecture(const nvrtc_api *api, int wanted) {
    int known[256], count = 0, best = 0;
    if (api->nvrtcGetNumSupportedArchs(&count) || count > (int)WF_COUNT_OF(known)) return 0;
    if (api->nvrtcGetSupportedArchs(known)) return 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted && known[i] > best) best = known[i];
    return best;
}

// Appends one of a program's products, which takes a call for its size and a call for its bytes.
static int fetch(nvrtc_program program, int (*get_size)(nvrtc_program, size_t *),
                 int (*get)(nvrtc_program, char *), wf_text *out) {
    size_t size = 0;
    int result = get_size(program, &size);
    if (result) return result;
    char *bytes = malloc(size + 1);
    result = bytes ? get(program, bytes) : NVRTC_OUT_OF_MEMORY;
    if (!result) wf_text_append(out, bytes, size);
    free(bytes);
    return result;
}

static wf_status report_failure(const nvrtc_api *api, nvrtc_program program, int result,
                                wf_error *err) {
    if (result == NVRTC_OUT_OF_MEMORY) return wf_out_of_memory(err);
    wf_text log = {0};
    if (program) fetch(program, api->nvrtcGetProgramLogSize, api->nvrtcGetProgramLog, &log);
    wf_error_set(err, "NVRTC could not compile the kernel (%s)\n%s",
                 api->nvrtcGetErrorString(result), log.data ? log.data : "");
    wf_text_release(&log);
    return WF_EDEVICE;
}

static int should_stop(void *stop, void *reserved) {
    (void)reserved;
    return wf_should_stop(stop);
}

// Only NVRTC 12.8 and later can be stopped.
static void heed(const wf_nvrtc *nvrtc, nvrtc_program program, const wf_stop_flags *stop) {
    int (*set_callback)(nvrtc_program, int (*)(void *, void *), void *);
    wf_library_symbol symbol = {"nvrtcSetFlowCallback", 0};
    if (stop && wf_library_bind(nvrtc->path, &symbol, 1, (void *)&set_callback, NULL) == WF_OK)
        set_callback(program, should_stop, (void *)stop);
}

wf_status wf_nvrtc_compile(const wf_nvrtc *nvrtc, const char *source, const wf_stop_flags *stop,
                           wf_text *out, wf_error *err) {
    nvrtc_api api;
    if (wf_library_bind(nvrtc->path, symbols, WF_COUNT_OF(symbols), &api, err)) {
        wf_error_prefix(err, "cannot load NVIDIA's run-time compiler: ");
        return WF_EDEVICE;
    }
    int major = 0, minor = 0;
    api.nvrtcVersion(&major, &minor);
    load_builtins(nvrtc, major, minor);

    int architecture = nearest_architecture(&api, nvrtc->architecture);
    if (!architecture)
        return wf_fail(err, WF_EDEVICE, "NVRTC %d.%d cannot compile for a GPU as old as sm_%d",
                       major, minor, nvrtc->architecture);
    // A cubin needs no second compiler, and a driver that is a little older than NVRTC accepts it.
    bool native = architecture == nvrtc->architecture;
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d", native ? "sm" : "compute",
             architecture);
    const char *options[WF_COUNT_OF(strict_options) + 4] = {target};
    int count = 1;
    for (size_t i = 0; i < WF_COUNT_OF(strict_options); i++) options[count++] = strict_options[i];
    if (major >= 13) {
        options[count++] = "--modify-stack-limit=false"; // the limit is the host program's
        options[count++] = "--no-cache";
        // Its last optimisations take minutes over a source this long, and the rest seconds.
        if (strlen(source) > LONG_SOURCE) options[count++] = "--Ofast-compile=min";
    }

    nvrtc_program program = NULL;
    int result = api.nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL);
    if (!result) heed(nvrtc, program, stop);
    if (!result) result = api.nvrtcCompileProgram(program, count, options);
    if (!result)
        result = native ? fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN, out)
                        : fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX, out);
    wf_status status =
        result ? report_failure(&api, program, result, err) : wf_text_status(out, err);
    if (status && wf_should_stop(stop))
        status = wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    if (program) api.nvrtcDestroyProgram(&program);
    return status;
}
