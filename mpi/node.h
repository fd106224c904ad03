// node.h: divides one machine's cores and GPUs among the ranks on it.
#ifndef WARPFOLD_MPI_NODE_H
#define WARPFOLD_MPI_NODE_H

#include <mpi.h>
#include <sched.h>
#include <stdbool.h>

typedef struct core_set {
    cpu_set_t blocks[4]; // one holds only 1024 cores
} core_set;

typedef struct node_share {
    core_set cores;          // those that are this rank's alone; none if there are too few
    bool crowded;            // some other rank may use the same cores as this one
    int gpu_rank, gpu_ranks; // among the ranks that see the same GPUs
} node_share;

// Every rank must call it. Returns false if memory has run out.
bool share_node(MPI_Comm world, node_share *out);

#endif
