// compiler.c: finds the system's C compiler and runs it, with no shell, in a folder of its own.
#include "device/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "device/library.h"

static bool is_program(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static bool find_program(const char *name, char path[PATH_MAX]) {
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path);
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/usr/local/bin:/usr/bin:/bin"; *at;) {
        int length = (int)strcspn(at, ":");
        if (length && snprintf(path, PATH_MAX, "%.*s/%s", length, at, name) < PATH_MAX &&
            is_program(path))
            return true;
        at += length + (at[length] == ':');
    }
    return false;
}

// The ziglang wheel has clang inside. Our own file may lie in a folder beside it, as the Python
// package's does, or in the bin/ of its environment.
static bool find_zig_near(const char *own, char path[PATH_MAX]) {
    char folder[PATH_MAX], pattern[2 * PATH_MAX];
    if (!strchr(own, '/') || !realpath(own, folder)) return false;
    *strrchr(folder, '/') = 0;
    if (snprintf(pattern, sizeof pattern, "%s/../ziglang/zig", folder) > 0 &&
        find_program(pattern, path))
        return true;
    snprintf(pattern, sizeof pattern, "%s/../lib/python*/site-packages/ziglang/zig", folder);
    glob_t matches = {0};
    bool found = glob(pattern, 0, NULL, &matches) == 0 && find_program(*matches.gl_pathv, path);
    globfree(&matches);
    return found;
}

static bool is_zig(const wf_c_compiler *compiler) {
    const char *name = strrchr(compiler->path, '/');
    return name && strcmp(name, "/zig") == 0;
}

wf_status wf_compiler_find(wf_c_compiler *compiler, wf_error *err) {
    const char *chosen = getenv("WARPFOLD_CC");
    if (chosen && *chosen) {
        if (find_program(chosen, compiler->path)) return WF_OK;
        return wf_fail(err, WF_EDEVICE,
                       "WARPFOLD_CC is '%s', but there is no such program; it must name one C "
                       "compiler, without arguments",
                       chosen);
    }
    static const char *const usual[] = {"cc", "gcc", "clang"};
    for (size_t i = 0; i < WF_COUNT_OF(usual); i++)
        if (find_program(usual[i], compiler->path)) return WF_OK;
    Dl_info library;
    if (find_zig_near("/proc/self/exe", compiler->path) ||
        (dladdr((const void *)usual, &library) && *library.dli_fname == '/' &&
         find_zig_near(library.dli_fname, compiler->path)))
        return WF_OK;
    return wf_fail(err, WF_EDEVICE,
                   "there is no C compiler on the PATH; install gcc or clang, get one with "
                   "pip install 'warpfold[cc]', or set WARPFOLD_CC");
}

// A list of arguments that ends in NULL.
typedef struct command {
    const char *words[40];
    int count;
} command;

static void add(command *line, const char *const *words) {
    while (*words) line->words[line->count++] = *words++;
}
#define ADD(line, ...) add(line, (const char *const[]){__VA_ARGS__, NULL})

static void add_flags(command *line, const wf_c_compiler *compiler, const wf_schedule *schedule) {
    ADD(line, schedule->effort == 1 ? "-O1" : "-O2", "-std=gnu11", "-w", "-pipe");
    ADD(line, "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing", "-fwrapv");
    // The code is in vectors already, and gcc 12's vectoriser fuses despite -ffp-contract=off.
    ADD(line, "-fno-tree-vectorize", "-fno-tree-slp-vectorize");
    ADD(line, "-fPIC", "-shared", "-fno-stack-protector", "-fno-asynchronous-unwind-tables");
    if (schedule->isa >= WF_ISA_AVX2) ADD(line, "-mavx2", "-mfma");
    if (schedule->isa >= WF_ISA_AVX512)
        ADD(line, "-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw");
    // Reading the C library's symbols is most of a link, and the process has memset already. Only
    // portable code may need more: fma and the rounding functions.
    // The process has those too, and zig would first have to build a C library of its own.
    ADD(line, schedule->isa >= WF_ISA_AVX2 || is_zig(compiler) ? "-nostdlib" : "-lm");
    if (is_zig(compiler)) // which otherwise compiles for this very processor
        ADD(line, "-g0", "-fno-sanitize=undefined",
            schedule->isa >= WF_ISA_AVX512 ? "-mcpu=x86_64_v4"
            : schedule->isa >= WF_ISA_AVX2 ? "-mcpu=x86_64_v3"
                                           : "-mcpu=baseline");
}

void wf_compiler_identify(const wf_c_compiler *compiler, const wf_schedule *schedule,
                          wf_cache_key *key) {
    wf_cache_key_add_string(key, compiler->path); // links to one wrapper may differ by name alone
    wf_cache_key_add_file(key, compiler->path);
    command line = {0};
    add_flags(&line, compiler, schedule);
    for (int i = 0; i < line.count; i++) wf_cache_key_add_string(key, line.words[i]);
}

enum { LEAST_ROOM = 256 << 10 };

typedef struct workshop {
    char folder[PATH_MAX - 32];
    char source[PATH_MAX], object[PATH_MAX], log[PATH_MAX];
} workshop;

static bool write_source(const char *path, const wf_text *source) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) return false;
    bool written = wf_write_all(descriptor, source->data, source->size);
    return close(descriptor) == 0 && written;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place) {
    (void)file, (void)kind, (void)place;
    remove(path);
    return 0;
}

// Our own files go by name, which needs neither memory nor a descriptor.
static void close_workshop(const workshop *shop) {
    unlink(shop->source);
    unlink(shop->object);
    unlink(shop->log);
    if (rmdir(shop->folder) == 0) return;
    nftw(shop->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

// A compiler that runs out of room cannot even log why, so a nearly full folder is passed over.
static bool has_room(const char *folder, const wf_text *source) {
    struct statvfs disk;
    if (statvfs(folder, &disk) != 0 || !disk.f_blocks) return true; // some give no sizes
    errno = ENOSPC;
    return (uint64_t)disk.f_bavail * disk.f_frsize >= LEAST_ROOM + 4 * source->size;
}

static wf_status open_workshop(workshop *shop, const wf_text *source, wf_error *err) {
    int cause = 0;
    const char *parent;
    for (int attempt = 0; (parent = wf_temporary_folder(attempt)); attempt++) {
        snprintf(shop->folder, sizeof shop->folder, "%s/warpfold-XXXXXX", parent);
        bool made = has_room(parent, source) && mkdtemp(shop->folder);
        snprintf(shop->source, sizeof shop->source, "%s/kernel.c", shop->folder);
        snprintf(shop->object, sizeof shop->object, "%s/kernel.so", shop->folder);
        snprintf(shop->log, sizeof shop->log, "%s/log", shop->folder);
        if (made && write_source(shop->source, source)) return WF_OK;
        if (!cause) cause = errno;
        if (made) close_workshop(shop);
    }
    return wf_fail(err, WF_EDEVICE,
                   "the C compiler needs a temporary folder, but %s is unusable (%s); set TMPDIR",
                   wf_temporary_folder(0), strerror(cause));
}

// Ours, but for the variables that say where a compiler leaves its files. The caller frees the
// list.
static char **environment_for(const workshop *shop) {
    static const char *const names[] = {"TMPDIR=", "ZIG_GLOBAL_CACHE_DIR=", "ZIG_LOCAL_CACHE_DIR="};
    size_t count = 0, own = WF_COUNT_OF(names);
    while (environ && environ[count]) count++;
    char **list = calloc(1, (count + own + 1) * sizeof *list + own * PATH_MAX), **next = list;
    if (!list) return NULL;
    for (size_t k = 0; k < own; k++) {
        *next = (char *)(list + count + own + 1) + k * PATH_MAX;
        stpcpy(stpcpy(*next++, names[k]), shop->folder);
    }
    for (size_t i = 0; i < count; i++) {
        bool replaced = false;
        for (size_t k = 0; k < own; k++)
            replaced |= strncmp(environ[i], names[k], strlen(names[k])) == 0;
        if (!replaced) *next++ = environ[i];
    }
    return list;
}

// Returns 0 or an errno value.
static int spawn(const command *line, const workshop *shop, pid_t *child) {
    posix_spawn_file_actions_t files;
    int error = posix_spawn_file_actions_init(&files);
    if (error) return error;
    error = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, shop->log,
                                                 O_WRONLY | O_CREAT, 0600);
    if (!error) error = posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);

    // A compiler that inherits an ignored SIGCHLD cannot wait for its own passes.
    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGCHLD);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    // In a group of its own, it can be killed with those passes.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);

    char **environment = environment_for(shop);
    if (!environment) error = ENOMEM;
    if (!error)
        error = posix_spawn(child, line->words[0], &files, &attributes, (char *const *)line->words,
                            environment);
    free(environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static wf_status report_failure(const char *program, const workshop *shop, int ending,
                                wf_error *err) {
    wf_text log = {0};
    wf_file_read(shop->log, 1 << 16, &log, NULL);
    while (log.size && log.data[log.size - 1] == '\n') log.data[--log.size] = 0;
    wf_error how = {"made no output"};
    if (WIFSIGNALED(ending)) {
        wf_error_set(&how, "was ended by signal %d", WTERMSIG(ending));
    } else if (WEXITSTATUS(ending)) {
        wf_error_set(&how, "failed with status %d", WEXITSTATUS(ending));
    }
    wf_error_set(err, log.size ? "\n%s" : "%s", log.size ? log.data : "");
    wf_error_prefix(err, "the C compiler %s %s; WARPFOLD_CC chooses another", program, how.message);
    wf_text_release(&log);
    return WF_EDEVICE;
}

// Returns false if it had to kill the compiler. If the host program reaps children itself, there is
// no status, and the output must tell.
static bool await(pid_t child, const wf_stop_flags *stop, int *ending) {
    // Where the kernel is too old for such a descriptor, poll only sleeps.
    struct pollfd process = {(int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0};
    bool killed = false;
    while (!killed && waitpid(child, ending, WNOHANG) == 0) {
        killed = wf_should_stop(stop) && kill(-child, SIGKILL) == 0;
        if (!killed) poll(&process, 1, process.fd < 0 ? 1 : 5);
    }
    while (killed && waitpid(child, ending, 0) < 0 && errno == EINTR) continue;
    if (process.fd >= 0) close(process.fd);
    return !killed;
}

static wf_status build(const command *line, const workshop *shop, const wf_stop_flags *stop,
                       wf_text *out, wf_error *err) {
    pid_t child;
    int error = spawn(line, shop, &child);
    if (error)
        return wf_fail(err, WF_EDEVICE, "cannot start the C compiler %s: %s", line->words[0],
                       strerror(error));
    int ending = 0;
    if (!await(child, stop, &ending)) return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    if (ending || access(shop->object, F_OK) != 0)
        return report_failure(line->words[0], shop, ending, err);
    wf_status status = wf_file_read(shop->object, 1 << 28, out, err);
    return status == WF_EIO ? WF_EDEVICE : status;
}

wf_status wf_compiler_run(const wf_c_compiler *compiler, const wf_schedule *schedule,
                          const wf_text *source, const wf_stop_flags *stop, wf_text *out,
                          wf_error *err) {
    workshop shop;
    WF_TRY(open_workshop(&shop, source, err));
    command line = {{compiler->path}, 1};
    if (is_zig(compiler)) ADD(&line, "cc");
    ADD(&line, shop.source, "-o", shop.object);
    add_flags(&line, compiler, schedule);
    wf_status status = build(&line, &shop, stop, out, err);
    close_workshop(&shop);
    return status;
}
