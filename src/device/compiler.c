// compiler.c: finds the system's C compiler and runs it, with no shell, in a folder of its own.
#include "device/compiler.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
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
    return wf_fail(err, WF_EDEVICE,
                   "there is no C compiler on the PATH; install gcc or clang, or set WARPFOLD_CC");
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

static void add_flags(command *line, const wf_schedule *schedule) {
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
    ADD(line, schedule->isa >= WF_ISA_AVX2 ? "-nostdlib" : "-lm");
}

void wf_compiler_identify(const wf_c_compiler *compiler, const wf_schedule *schedule,
                          wf_cache_key *key) {
    wf_cache_key_add_string(key, compiler->path); // links to one wrapper may differ by name alone
    wf_cache_key_add_file(key, compiler->path);
    command line = {0};
    add_flags(&line, schedule);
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

// Our own files go by name, which needs neither memory nor a descriptor.
static void close_workshop(const workshop *shop) {
    unlink(shop->source);
    unlink(shop->object);
    unlink(shop->log);
    if (rmdir(shop->folder) == 0) return;
    DIR *folder = opendir(shop->folder);
    if (folder) {
        for (struct dirent *found; (found = readdir(folder));)
            unlinkat(dirfd(folder), found->d_name, 0);
        closedir(folder);
    }
    rmdir(shop->folder);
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

// Ours, but for one setting of TMPDIR. The caller frees the list.
static char **environment_with(char *setting) {
    size_t count = 0;
    while (environ && environ[count]) count++;
    char **list = calloc(count + 2, sizeof *list), **next = list;
    if (!list) return NULL;
    *next++ = setting;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "TMPDIR=", strlen("TMPDIR=")) != 0) *next++ = environ[i];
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

    char setting[PATH_MAX];
    snprintf(setting, sizeof setting, "TMPDIR=%s", shop->folder);
    char **environment = environment_with(setting);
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
static bool await(pid_t child, const atomic_bool *cancelled, int *ending) {
    // Where the kernel is too old for such a descriptor, poll only sleeps.
    struct pollfd process = {(int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0};
    bool killed = false;
    while (!killed && waitpid(child, ending, WNOHANG) == 0) {
        killed = cancelled && atomic_load(cancelled) && kill(-child, SIGKILL) == 0;
        if (!killed) poll(&process, 1, process.fd < 0 ? 1 : 20);
    }
    while (killed && waitpid(child, ending, 0) < 0 && errno == EINTR) continue;
    if (process.fd >= 0) close(process.fd);
    return !killed;
}

static wf_status build(const command *line, const workshop *shop, const atomic_bool *cancelled,
                       wf_text *out, wf_error *err) {
    pid_t child;
    int error = spawn(line, shop, &child);
    if (error)
        return wf_fail(err, WF_EDEVICE, "cannot start the C compiler %s: %s", line->words[0],
                       strerror(error));
    int ending = 0;
    if (!await(child, cancelled, &ending))
        return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    if (ending || access(shop->object, F_OK) != 0)
        return report_failure(line->words[0], shop, ending, err);
    wf_status status = wf_file_read(shop->object, 1 << 28, out, err);
    return status == WF_EIO ? WF_EDEVICE : status;
}

wf_status wf_compiler_run(const wf_c_compiler *compiler, const wf_schedule *schedule,
                          const wf_text *source, const atomic_bool *cancelled, wf_text *out,
                          wf_error *err) {
    workshop shop;
    WF_TRY(open_workshop(&shop, source, err));
    command line = {0};
    ADD(&line, compiler->path, shop.source, "-o", shop.object);
    add_flags(&line, schedule);
    wf_status status = build(&line, &shop, cancelled, out, err);
    close_workshop(&shop);
    return status;
}
