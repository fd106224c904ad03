// test_cluster.c: a job on ranks that are threads, over a transport that can be cut; and the
// coordinator's leases, on a simulated cluster.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "cluster/coordinator.h"
#include "support/folding.h"

enum { RANKS = 7 };

static const char source[] = "output sum s; output histogram h(regular(4, 0, 1));\n"
                             "void event(void) { fill(s, uniform());\n"
                             "    fill(h, event_number() % 1000 ? uniform() : 0.0 / 0.0); }";

typedef struct packet {
    struct packet *next;
    int from;
    size_t size;
    char bytes[];
} packet;

typedef struct member {
    struct member *all;
    int rank;
    pthread_mutex_t lock;
    packet *inbox, **last, *delivered;
    int sends_left; // then the rest are lost, or fail
    bool fails;

    wf_job *job;
    wf_result *result;
    wf_status status;
    wf_error error, warning;
} member;

static wf_status send_packet(void *context, int to, const void *bytes, size_t size, wf_error *out) {
    member *self = context, *other = &self->all[to];
    if (!self->sends_left) return self->fails ? wf_fail(out, WF_EIO, "the cable is cut") : WF_OK;
    self->sends_left--;
    packet *item = malloc(sizeof *item + size);
    if (!item) return WF_ENOMEM;
    *item = (packet){NULL, self->rank, size};
    memcpy(item->bytes, bytes, size);
    pthread_mutex_lock(&other->lock);
    *other->last = item;
    other->last = &item->next;
    pthread_mutex_unlock(&other->lock);
    return WF_OK;
}

static wf_status receive_packet(void *context, wf_message *out, wf_error *unused) {
    (void)unused;
    member *self = context;
    free(self->delivered);
    pthread_mutex_lock(&self->lock);
    packet *item = self->delivered = self->inbox;
    if (item) self->inbox = item->next;
    if (!self->inbox) self->last = &self->inbox;
    pthread_mutex_unlock(&self->lock);
    if (item) *out = (wf_message){item->from, .bytes = item->bytes, .size = item->size};
    return WF_OK;
}

static void keep_warning(void *context, const char *message) {
    wf_error_prefix(&((member *)context)->warning, "%s;", message);
}

static void *run_member(void *argument) {
    member *self = argument;
    self->status = wf_job_run(self->job, &self->result, &self->error);
    return NULL;
}

// The last rank's transport breaks after that many sends, or never if it is negative.
static void run_ranks(member *all, int ranks, uint64_t events, int sends, bool fails) {
    wf_kernel *kernel;
    pthread_t threads[RANKS];
    MUST(wf_kernel_from_text("test.wf", source, NULL, &kernel, &err));
    for (member *self = all; self < all + ranks; self++) {
        *self = (member){all,
                         (int)(self - all),
                         PTHREAD_MUTEX_INITIALIZER,
                         .last = &self->inbox,
                         .sends_left = self == all + ranks - 1 ? sends : -1,
                         .fails = fails};
        wf_cluster cluster = {sizeof cluster,           .rank = self->rank,
                              .ranks = ranks,           .timeout = sends < 0 ? 0 : 0.5,
                              .context = self,          .send = send_packet,
                              .receive = receive_packet};
        MUST(wf_job_new(kernel, &self->job, &err));
        MUST(wf_job_set_cluster(self->job, &cluster, &err));
        MUST(wf_job_set_devices(self->job, "reference", &err));
        MUST(wf_job_set_threads(self->job, 1, &err));
        wf_job_set_event_count(self->job, events);
        wf_job_on_warning(self->job, keep_warning, self);
    }
    for (int i = 0; i < ranks; i++) MUST(wf_thread_start(&threads[i], run_member, &all[i], &err));
    for (int i = 0; i < ranks; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < ranks; i++) {
        wf_job_free(all[i].job);
        while (all[i].inbox || all[i].delivered) receive_packet(&all[i], &(wf_message){0}, NULL);
    }
    wf_kernel_free(kernel);
}

static void any_number_of_ranks_gives_one_result(void **state) {
    (void)state;
    const uint64_t sizes[] = {0, 3, 20000};
    for (size_t i = 0; i < WF_COUNT_OF(sizes); i++) {
        member alone, all[RANKS];
        run_ranks(&alone, 1, sizes[i], -1, false);
        run_ranks(all, RANKS, sizes[i], -1, false);
        for (int rank = 0; rank < RANKS; rank++) {
            assert_int_equal(all[rank].status, WF_OK);
            assert_true(!all[rank].result == (rank > 0));
        }
        assert_int_equal(all->result->events, sizes[i]);
        assert_same_digest(all->result->tally, alone.result->tally, true);
        assert_string_equal(all->warning.message, alone.warning.message);
        if (sizes[i] == 20000) assert_contains(all->warning.message, "20 fills of 'h' had a NaN");
        wf_result_free(all->result);
        wf_result_free(alone.result);
    }
}

static void a_lost_rank_ends_the_job_on_all(void **state) {
    (void)state;
    for (int fails = 0; fails < 2; fails++) {
        member all[2];
        run_ranks(all, 2, UINT64_MAX / 2, 3 * fails, fails);
        assert_int_equal(all[0].status, WF_EIO);
        assert_int_equal(all[1].status, WF_EIO);
        assert_contains(all[0].error.message, "rank 1 has not answered for 0.5 s");
        assert_contains(all[1].error.message, fails ? "rank 1: the cable is cut" : "not answered");
    }
}

// Each rank has its next lease in hand when one ends, and the first takes 5 ms to come. Returns the
// time taken over the ideal one. The first rank is a hundred times faster than the slowest, and
// halves its speed, unannounced, half way.
static double simulate(int ranks, double ideal) {
    double *rates = calloc((size_t)ranks, sizeof *rates),
           *ends = calloc((size_t)ranks, sizeof *ends);
    double all = 0, latest = 0;
    for (int i = 0; i < ranks; i++) all += rates[i] = 1e8 / pow(100, (double)(i % 5) / 4);
    uint64_t left = (uint64_t)((all - rates[0] / 4) * ideal);
    for (bool slowed = false; left;) {
        int next = 0;
        for (int i = 1; i < ranks; i++) next = ends[i] < ends[next] ? i : next;
        uint64_t events = wf_lease_size(left, ranks, ends[next] > 0 ? rates[next] : 0, all, 2);
        assert_in_range(events, 1, left);
        if (next == 0 && !slowed && ends[0] > ideal / 2) {
            slowed = true;
            all -= rates[0] /= 2;
        }
        left -= events;
        ends[next] = fmax(ends[next], 0.005) + (double)events / rates[next];
        latest = fmax(latest, ends[next]);
    }
    free(rates);
    free(ends);
    return latest / ideal;
}

static void unequal_ranks_finish_together(void **state) {
    (void)state;
    const int sizes[] = {2, 5, 1000};
    for (size_t i = 0; i < WF_COUNT_OF(sizes); i++) {
        double ratio = simulate(sizes[i], 60);
        assert_true(ratio > 0.98 && ratio < 1.01);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_number_of_ranks_gives_one_result),
                                       cmocka_unit_test(a_lost_rank_ends_the_job_on_all),
                                       cmocka_unit_test(unequal_ranks_finish_together)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
