// alone.c: the launcher of `warpfold`, which is one process. mpi/ has that of `warpfold-mpi`.
#include "cli.h"

int launch(int (*dispatch)(int argc, char **argv), int argc, char **argv) {
    return dispatch(argc, argv);
}

bool is_leading(void) { return true; }

int join_cluster(wf_job *job, const arguments *given) {
    (void)job, (void)given;
    return 0;
}

int agree_to_run(void) { return 0; }
