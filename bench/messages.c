// messages.c: what a cluster's messages cost, between two ranks, through the real transport and
// coordinator.
//
//     mpiexec -n 2 bench_messages RESULT...
//
// Prints JSON: the seconds for which a rank waits for a lease, those for which a lease occupies the
// coordinator, and for each result its packed size and the seconds to send it and add it in.
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/thread.h"
#include "cluster/coordinator.h"
#include "transport.h"

enum { LONE_ASKS = 100, BURSTS = 100, BURST = 100 };

static wf_error err;
static wf_transport *channel;
static wf_coordinator *coordinator; // on rank 0
static wf_result *sum;              // likewise
static sem_t answered;

static void must(wf_status status) {
    if (!status) return;
    fprintf(stderr, "%s\n", err.message);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void add_totals(const wf_received *received) {
    must(wf_result_add_totals(sum, received->body, received->size, &err));
    wf_transport_send(channel, 1, (wf_message_header){.kind = WF_MESSAGE_CLOSED}, NULL, 0);
}

static void receive(void *context, const wf_received *received) {
    (void)context;
    if (received->header.kind == WF_MESSAGE_TROUBLE)
        must(wf_fail(&err, WF_EIO, "%s", received->body));
    if (received->header.kind < WF_MESSAGE_START) {
        wf_coordinator_take(coordinator, channel, received);
    } else if (received->header.kind == WF_MESSAGE_TOTALS) {
        add_totals(received);
    } else {
        sem_post(&answered);
    }
}

static double time_asks(int count) {
    double start = wf_now();
    for (int i = 0; i < count; i++)
        wf_transport_send(channel, 0, (wf_message_header){WF_MESSAGE_ASK, .rate = 1e6}, NULL, 0);
    for (int i = 0; i < count; i++) sem_wait(&answered);
    return wf_now() - start;
}

static void measure_leases(void) {
    double waiting = 0, serving = 0;
    for (int i = 0; i < LONE_ASKS; i++) {
        nanosleep(&(struct timespec){0, 20000000 + 37000 * i}, NULL); // so that both have dozed off
        waiting += time_asks(1) / LONE_ASKS;
    }
    for (int i = 0; i < BURSTS; i++) serving += time_asks(BURST) / (BURSTS * BURST);
    printf("{\"lease_wait\": %g, \"lease_service\": %g, \"totals\": [", waiting, serving);
}

static void measure_totals(wf_result *totals, bool first) {
    wf_text packed = {0};
    double start = wf_now();
    must(wf_result_pack_totals(totals, &packed, &err));
    wf_transport_send(channel, 0, (wf_message_header){.kind = WF_MESSAGE_TOTALS}, packed.data,
                      packed.size);
    sem_wait(&answered);
    printf("%s{\"bytes\": %zu, \"seconds\": %g}", first ? "" : ", ", packed.size, wf_now() - start);
    wf_text_release(&packed);
}

// Rank 1 says that it is ready, and rank 0 answers when it is too.
static void meet(int rank) {
    if (rank == 0) sem_wait(&answered);
    wf_transport_send(channel, !rank, (wf_message_header){.kind = WF_MESSAGE_START}, NULL, 0);
    if (rank == 1) sem_wait(&answered);
}

int main(int argc, char **argv) {
    int threads;
    transport wire = {.world = MPI_COMM_WORLD};
    wf_cluster cluster = {sizeof cluster, .context = &wire, .send = transport_send,
                          .receive = transport_receive};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &cluster.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &cluster.ranks);
    if (cluster.ranks != 2) must(wf_fail(&err, WF_EUSAGE, "run this on 2 ranks"));
    sem_init(&answered, 0, 0);
    must(wf_coordinator_new(2, &coordinator, &err));
    must(wf_transport_open(&cluster, receive, NULL, &channel, &err));

    static const wf_range events = {0, UINT64_MAX / 2};
    wf_round round = {&events, 1, 1e9, NULL};
    if (cluster.rank == 0)
        wf_transport_send(channel, 0, (wf_message_header){.kind = WF_MESSAGE_OPEN}, &round,
                          sizeof round);
    meet(cluster.rank);
    if (cluster.rank == 1) measure_leases();
    for (int i = 1; i < argc; i++) {
        meet(cluster.rank);
        wf_result_free(sum);
        must(wf_result_read_file(argv[i], &sum, &err));
        meet(cluster.rank);
        if (cluster.rank == 1) measure_totals(sum, i == 1);
    }
    meet(cluster.rank);
    if (cluster.rank == 1) puts("]}");
    wf_transport_close(channel);
    while (!transport_settle(&wire)) continue;
    MPI_Finalize();
    return 0;
}
