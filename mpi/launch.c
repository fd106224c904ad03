// launch.c: the launcher of `warpfold-mpi`: every rank runs the same command line, and one speaks.
//
// Rank 0 prints, and the others hold their messages back. The ranks agree before the run that all
// have got that far. From then on the library gives them all the same verdict.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli.h"
#include "node.h"
#include "transport.h"

enum { LINGER_SECONDS = 10 };

static transport wire;
static wf_cluster cluster = {
    .size = sizeof cluster, .context = &wire, .send = transport_send, .receive = transport_receive};
static char host[MPI_MAX_PROCESSOR_NAME];
static node_share share;
static bool agreed, running;

static FILE *held_messages;
static char *held_text;
static size_t held_size;

bool is_leading(void) { return cluster.rank == 0; }

static void nap(void) { nanosleep(&(struct timespec){0, 500000}, NULL); }

static void release_messages(void) {
    static const char prefix[] = "warpfold: ";
    if (!held_messages || fflush(held_messages) != 0 || !held_size) return;
    size_t skipped = strncmp(held_text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    fprintf(stderr, "%srank %d on %s: %s", prefix, cluster.rank, host, held_text + skipped);
}

static int abort_job(int status) {
    fflush(NULL);
    MPI_Abort(MPI_COMM_WORLD, status);
    return status;
}

// Unlike MPI_Wait, it neither spins nor waits for ever. The transport is idle meanwhile.
static void await(MPI_Request *request) {
    int done = 0;
    for (double naps = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;
         nap()) {
        if (++naps * 500e-6 < cluster.timeout) continue;
        fprintf(stderr, "warpfold: rank %d has waited %g s for the others\n", cluster.rank,
                cluster.timeout);
        abort_job(EXIT_FAILED);
    }
}

// Returns the exit status of the lowest rank that has failed, after its message, or else 0.
static int agree(int status) {
    int mine[] = {status ? cluster.rank : cluster.ranks, status}, lowest[2];
    MPI_Request request;
    MPI_Iallreduce(mine, lowest, 1, MPI_2INT, MPI_MINLOC, MPI_COMM_WORLD, &request);
    await(&request);
    agreed = true;
    if (lowest[0] == cluster.rank) release_messages();
    return lowest[1];
}

int agree_to_run(void) {
    int status = agree(0);
    running = !status;
    return status;
}

static int take_cores(wf_job *job) {
    if (!share.crowded) return 0;
    // A rank that stays on its own cores counts them itself, and pins its workers among them.
    int count = CPU_COUNT_S(sizeof share.cores, share.cores.blocks);
    if (count && sched_setaffinity(0, sizeof share.cores, share.cores.blocks) == 0) return 0;
    wf_error err;
    return report(wf_job_set_threads(job, count ? count : 1, &err), &err);
}

int join_cluster(wf_job *job, const arguments *given) {
    wf_error err;
    int failure = report(wf_job_set_cluster(job, &cluster, &err), &err);
    return failure || last_value(given, OPTION_THREADS) ? failure : take_cores(job);
}

static int read_timeout(void) {
    const char *text = getenv("WARPFOLD_MPI_TIMEOUT");
    char *end = NULL;
    double seconds = text && *text ? strtod(text, &end) : WF_CLUSTER_TIMEOUT;
    bool valid = seconds > 0 && !(end && *end);
    cluster.timeout = valid ? seconds : WF_CLUSTER_TIMEOUT;
    if (valid) return 0;
    return complain(EXIT_USAGE, "WARPFOLD_MPI_TIMEOUT is '%s', but must be a number of seconds",
                    text);
}

static int prepare(void) {
    int length;
    MPI_Get_processor_name(host, &length);
    MPI_Comm_dup(MPI_COMM_WORLD, &wire.world);
    MPI_Comm_set_errhandler(wire.world, MPI_ERRORS_RETURN);
    if (!share_node(MPI_COMM_WORLD, &share))
        return abort_job(complain(EXIT_FAILED, "out of memory"));
    cluster.host = host;
    cluster.gpu_rank = share.gpu_rank;
    cluster.gpu_ranks = share.gpu_ranks;
    if (!is_leading()) {
        held_messages = open_memstream(&held_text, &held_size);
        if (held_messages) send_messages_to(held_messages);
        if (!freopen("/dev/null", "w", stdout))
            return complain(EXIT_FAILED, "cannot open /dev/null");
    }
    return read_timeout();
}

// Rank 0 ends the job once it has given the message. If it is gone, this rank gives its own.
static int fail_together(int status) {
    for (int naps = 0; !is_leading() && naps < 2000 * LINGER_SECONDS; naps++, nap())
        transport_settle(&wire);
    release_messages();
    return abort_job(status);
}

// MPI may end only once no message is on its way. Rank 0 may be writing files for a long time yet,
// so there is no limit on this wait; it aborts if that fails.
static void settle(void) {
    while (!transport_settle(&wire)) nap();
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done; nap())
        transport_settle(&wire);
}

static int run_on_all(int (*dispatch)(int, char **), int argc, char **argv) {
    int status = prepare();
    if (!status) status = dispatch(argc, argv);
    if (!agreed) status = agree(status);
    if (running && status && cluster.ranks > 1) return fail_together(status);
    settle();
    transport_release(&wire);
    MPI_Comm_free(&wire.world);
    return status;
}

int launch(int (*dispatch)(int argc, char **argv), int argc, char **argv) {
    int threads;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &cluster.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &cluster.ranks);
    if (threads < MPI_THREAD_SERIALIZED)
        return abort_job(complain(EXIT_FAILED, "this MPI cannot be called from a second thread"));
    // No other command has work to share out.
    bool shared = argc > 1 && (strcmp(argv[1], "run") == 0 || strcmp(argv[1], "integrate") == 0);
    if (!shared) cluster.ranks = 1;
    int status = shared         ? run_on_all(dispatch, argc, argv)
                 : is_leading() ? dispatch(argc, argv)
                                : 0;
    MPI_Finalize();
    return status;
}
