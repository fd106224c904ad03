// topology.c: reads the machine's layout through hwloc. The library is loaded only when it is asked
// for, so that a short job does not even pay for linking it.
#include "device/topology.h"

#include <hwloc.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/library.h"

// clang-format off
#define HWLOC_FUNCTIONS(X)                                                                         \
    X(hwloc_topology_init) X(hwloc_topology_set_components) X(hwloc_topology_load)                 \
    X(hwloc_topology_destroy) X(hwloc_get_type_depth) X(hwloc_get_obj_by_depth)                    \
    X(hwloc_bitmap_alloc) X(hwloc_bitmap_list_sscanf) X(hwloc_bitmap_isset) X(hwloc_bitmap_free)
// clang-format on

#define AS_POINTER(name) __typeof__(name) *name; // NOLINT: these are declarations
#define AS_SYMBOL(name) {#name, offsetof(hwloc_api, name)},

typedef struct hwloc_api {
    HWLOC_FUNCTIONS(AS_POINTER)
} hwloc_api;

// A core is what the system schedules on: one hardware thread.
struct wf_topology {
    hwloc_api api;
    cpu_set_t allowed;
    bool is_full;          // there is a thread for each allowed core
    int home[CPU_SETSIZE]; // the same number for cores that share their last cache and their node
    atomic_bool taken[CPU_SETSIZE];
};

static hwloc_obj_t home_of(hwloc_obj_t object) {
    while (object->parent && object->type != HWLOC_OBJ_L3CACHE && !object->memory_arity)
        object = object->parent;
    return object;
}

static bool find_homes(wf_topology *topology) {
    const hwloc_api *api = &topology->api;
    hwloc_topology_t machine;
    if (api->hwloc_topology_init(&machine)) return false;
    // That component moves the calling thread to every core in turn, and Linux knows it all anyway.
    api->hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    bool loaded = api->hwloc_topology_load(machine) == 0;
    hwloc_obj_t core = NULL;
    if (loaded)
        core = api->hwloc_get_obj_by_depth(machine,
                                           api->hwloc_get_type_depth(machine, HWLOC_OBJ_PU), 0);
    for (; core; core = core->next_cousin)
        if (core->os_index < CPU_SETSIZE)
            topology->home[core->os_index] = (int)home_of(core)->gp_index;
    api->hwloc_topology_destroy(machine);
    return loaded;
}

wf_topology *wf_topology_load(int threads) {
    static const wf_library_symbol symbols[] = {HWLOC_FUNCTIONS(AS_SYMBOL)};
    wf_topology *topology = calloc(1, sizeof *topology);
    if (!topology || sched_getaffinity(0, sizeof topology->allowed, &topology->allowed) ||
        threads > CPU_COUNT(&topology->allowed) ||
        wf_library_bind("libhwloc.so.15", symbols, WF_COUNT_OF(symbols), &topology->api, NULL) ||
        !find_homes(topology)) {
        free(topology);
        return NULL;
    }
    topology->is_full = threads == CPU_COUNT(&topology->allowed);
    return topology;
}

void wf_topology_free(wf_topology *topology) { free(topology); }

static bool take(wf_topology *topology, int core) {
    return CPU_ISSET(core, &topology->allowed) && !atomic_exchange(&topology->taken[core], true);
}

// The core where the thread's data are, or else a neighbour, or else any. -1 if all are taken.
static int take_nearest(wf_topology *topology, int here) {
    if (take(topology, here)) return here;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (topology->home[core] == topology->home[here] && take(topology, core)) return core;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (take(topology, core)) return core;
    return -1;
}

void wf_topology_stay(wf_topology *topology) {
    int here = sched_getcpu();
    if (here < 0 || here >= CPU_SETSIZE) return;
    int own = topology->is_full ? take_nearest(topology, here) : -1;
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (own < 0 ? topology->home[core] == topology->home[here] : core == own)
            CPU_SET(core, &cores);
    CPU_AND(&cores, &cores, &topology->allowed);
    sched_setaffinity(0, sizeof cores, &cores);
}

// hwloc would learn this from a scan of the whole PCI bus, which is far slower.
void wf_topology_stay_near(wf_topology *topology, const wf_device_info *info, int threads) {
    const hwloc_api *api = &topology->api;
    char path[128];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/local_cpulist", info->bus);
    wf_text list = {0};
    hwloc_bitmap_t near = api->hwloc_bitmap_alloc();
    cpu_set_t cores;
    CPU_ZERO(&cores);
    if (near && *info->bus && wf_file_read(path, 1 << 16, &list, NULL) == WF_OK && list.size) {
        list.data[strcspn(list.data, "\n")] = 0;
        bool understood = api->hwloc_bitmap_list_sscanf(near, list.data) == 0;
        for (unsigned core = 0; understood && core < CPU_SETSIZE; core++)
            if (api->hwloc_bitmap_isset(near, core)) CPU_SET(core, &cores);
    }
    CPU_AND(&cores, &cores, &topology->allowed);
    if (CPU_COUNT(&cores) >= threads) sched_setaffinity(0, sizeof cores, &cores);
    api->hwloc_bitmap_free(near);
    wf_text_release(&list);
}
