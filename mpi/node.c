// node.c: a launcher may have divided the machine already, wholly or by socket. So a rank shares
// only with those that were given the same cores, or the same GPUs.
#include "node.h"

#include <stdint.h>
#include <stdlib.h>

enum { MOST_CORES = 8 * sizeof(core_set) };

typedef struct neighbour {
    core_set allowed;
    uint64_t gpus; // a hash of what limits the GPUs that it sees
} neighbour;

static bool has_core(const core_set *set, int core) {
    return CPU_ISSET_S((size_t)core, sizeof *set, set->blocks);
}

static uint64_t hash_visible_gpus(void) {
    static const char *const variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                            "GPU_DEVICE_ORDINAL", "SLURM_STEP_GPUS"};
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i]);
        hash = 131 * hash + (value != NULL);
        for (; value && *value; value++) hash = 131 * hash + (unsigned char)*value;
    }
    return hash;
}

// Each core goes to whichever of its users has the fewest so far. So two ranks take turns, and
// hardware threads that are numbered half a machine apart mostly stay together.
static void deal_cores(const neighbour *all, int *held, int count, int me, node_share *out) {
    for (int core = 0; core < MOST_CORES; core++) {
        int owner = -1, users = 0;
        for (int i = 0; i < count; i++) {
            if (!has_core(&all[i].allowed, core)) continue;
            users++;
            if (owner < 0 || held[i] < held[owner]) owner = i;
        }
        if (owner >= 0) held[owner]++;
        if (owner == me) CPU_SET_S((size_t)core, sizeof out->cores, out->cores.blocks);
        out->crowded |= users > 1 && has_core(&all[me].allowed, core);
    }
}

bool share_node(MPI_Comm world, node_share *out) {
    MPI_Comm node;
    int me, count;
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &me);
    MPI_Comm_size(node, &count);
    neighbour self = {.gpus = hash_visible_gpus()}, *all = calloc((size_t)count, sizeof *all);
    int *held = calloc((size_t)count, sizeof *held);
    bool room = all && held;
    if (room) {
        sched_getaffinity(0, sizeof self.allowed, self.allowed.blocks);
        MPI_Allgather(&self, sizeof self, MPI_BYTE, all, sizeof self, MPI_BYTE, node);
        MPI_Comm_free(&node);
        *out = (node_share){0};
        deal_cores(all, held, count, me, out);
        for (int i = 0; i < count; i++) {
            out->gpu_rank += i < me && all[i].gpus == self.gpus;
            out->gpu_ranks += all[i].gpus == self.gpus;
        }
    }
    free(all);
    free(held);
    return room;
}
