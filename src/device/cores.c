// cores.c: how many cores this process may use. More threads than that only get throttled.
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "device/device.h"
#include "device/host.h"

// The lower of two limits, where 0 is none.
static int tighter(int a, int b) { return a == 0 || (b != 0 && b < a) ? b : a; }

static bool read_in(const char *folder, const char *name, wf_text *out) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) return false;
    return wf_file_read(path, 1 << 24, out, NULL) == WF_OK;
}

// Version 2 holds "QUOTA PERIOD" in one file, and version 1 in two. No limit is "max", or -1.
static int quota_of(const char *group, bool version_2) {
    wf_text text = {0};
    bool found = version_2 ? read_in(group, "cpu.max", &text)
                           : read_in(group, "cpu.cfs_quota_us", &text) &&
                                 read_in(group, "cpu.cfs_period_us", &text);
    char *rest = NULL;
    long long quota = found ? strtoll(text.data, &rest, 10) : 0;
    long long period = found ? strtoll(rest, NULL, 10) : 0;
    wf_text_release(&text);
    if (quota <= 0 || period <= 0 || quota / period >= INT_MAX) return 0;
    return (int)((quota - 1) / period + 1);
}

// Whether "cpu" is in a list such as "rw,cpu,cpuacct".
static bool lists_cpu(const char *list, size_t size) {
    for (size_t at = 0; at < size;) {
        size_t length = strcspn(list + at, ",:");
        if (length == 3 && memcmp(list + at, "cpu", 3) == 0) return true;
        at += length + 1;
    }
    return false;
}

// Finds our group's path among lines of "ID:CONTROLLERS:PATH". Version 2 lists no controllers.
static bool find_group(const char *lines, bool version_2, char path[PATH_MAX]) {
    for (const char *line = lines; *line; line += strspn(line, "\n")) {
        const char *end = line + strcspn(line, "\n");
        const char *first = memchr(line, ':', (size_t)(end - line));
        const char *second = first ? memchr(first + 1, ':', (size_t)(end - first - 1)) : NULL;
        size_t size = second ? (size_t)(second - first - 1) : 0;
        if (second && (version_2 ? size == 0 : lists_cpu(first + 1, size)))
            return snprintf(path, PATH_MAX, "%.*s", (int)(end - second - 1), second + 1) < PATH_MAX;
        line = end;
    }
    return false;
}

// A line of mountinfo is "ID PARENT DEVICE TOP MOUNT_POINT … - TYPE SOURCE OPTIONS".
static int quota_of_mount(const char *root, const char *line, const char *groups) {
    char top[1024], mount_point[1024], type[16], options[256], group[PATH_MAX];
    const char *tail = strstr(line, " - ");
    if (!tail || sscanf(tail, " - %15s %*s %255s", type, options) != 2) return 0;
    bool version_2 = strcmp(type, "cgroup2") == 0;
    if (!version_2 && (strcmp(type, "cgroup") != 0 || !lists_cpu(options, strlen(options))))
        return 0;
    if (sscanf(line, "%*s %*s %*s %1023s %1023s", top, mount_point) != 2) return 0;
    if (!find_group(groups, version_2, group)) return 0;

    // A container may have only its own part of the hierarchy mounted.
    size_t hidden = strcmp(top, "/") == 0 ? 0 : strlen(top);
    const char *below = strncmp(group, top, hidden) == 0 ? group + hidden : "";
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, below) >= (int)sizeof folder)
        return 0;

    // Every ancestor's quota binds too.
    char *within = folder + strlen(root) + strlen(mount_point);
    int cores = quota_of(folder, version_2);
    for (char *slash; (slash = strrchr(within, '/'));) {
        *slash = 0;
        cores = tighter(cores, quota_of(folder, version_2));
    }
    return cores;
}

int wf_cgroup_cores(const char *root) {
    wf_text groups = {0}, mounts = {0};
    int cores = 0;
    if (read_in(root, "proc/self/cgroup", &groups) &&
        read_in(root, "proc/self/mountinfo", &mounts)) {
        char *rest = mounts.data;
        for (char *line; (line = strsep(&rest, "\n"));)
            cores = tighter(cores, quota_of_mount(root, line, groups.data));
    }
    wf_text_release(&groups);
    wf_text_release(&mounts);
    return cores;
}

// A batch system that confines a job by neither affinity nor quota states its share in one of
// these. Not in OMP_NUM_THREADS: that is a default, which pools set to 1 to quieten other
// libraries.
static int share_of_batch_slot(void) {
    static const char *const names[] = {"SLURM_CPUS_PER_TASK", "NSLOTS", "OMP_THREAD_LIMIT",
                                        "ROOT_MAX_THREADS"};
    int share = 0;
    for (size_t i = 0; i < WF_COUNT_OF(names); i++) {
        const char *text = getenv(names[i]);
        char *rest;
        long cores = text ? strtol(text, &rest, 10) : 0;
        if (cores > 0 && cores < INT_MAX && !*rest) share = tighter(share, (int)cores);
    }
    return share;
}

int wf_usable_cores(void) {
    cpu_set_t allowed[16]; // one holds only 1024 cores
    long cores = sched_getaffinity(0, sizeof allowed, allowed) == 0
                     ? CPU_COUNT_S(sizeof allowed, allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return tighter(tighter(cores > 0 ? (int)cores : 1, wf_cgroup_cores("")), share_of_batch_slot());
}
