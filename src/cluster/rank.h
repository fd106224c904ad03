// rank.h: one process's part in a job that a cluster runs.
//
// The job goes in rounds. In each, every rank runs the events that the coordinator leases to it,
// and the totals are added up a binary tree to rank 0, which then decides whether there is another.
// However the job ends, every rank leaves it with the same verdict.
#ifndef WF_CLUSTER_RANK_H
#define WF_CLUSTER_RANK_H

#include "cluster/coordinator.h"

typedef struct wf_rank wf_rank;

// Every rank must join, and then leave. A verdict of failure sets *cancelled, to stop the run.
// If the job `saves` between rounds, cancelling any rank lets the round end, and fails the next.
wf_status wf_rank_join(const wf_cluster *, atomic_bool *cancelled, bool saves, wf_rank **out,
                       wf_error *err);

// Rank 0 runs one round, and adds it to *done, which covers all events of earlier rounds. On the
// first round, `job` is an empty result that the others must have too. Progress is that of the
// whole task.
wf_status wf_rank_lead(wf_rank *, wf_runner *, const wf_task *, const wf_result *job,
                       double seconds, wf_result *done, wf_error *err);

// The others run every round, until a failure or the verdict stops them: that is WF_ECANCELLED,
// even if it is good. Only `encode` is used of the task's sink.
wf_status wf_rank_follow(wf_rank *, wf_runner *, const wf_task *, const wf_result *job,
                         wf_error *err);

// Tells the cluster how this rank has fared, frees it, and returns the verdict. *err is not NULL.
wf_status wf_rank_leave(wf_rank *, wf_status, wf_error *err);

// All ranks call this before each sample of a job. Following one ends, with WF_OK, when rank 0
// starts a later one.
void wf_rank_next_sample(wf_rank *);

// Where only rank 0 knows what comes next, the others call this instead. It waits for rank 0 to
// start a sample, and gives the empty result that describes it. It fails as wf_rank_follow does.
wf_status wf_rank_await_job(wf_rank *, wf_result **out, wf_error *err);

#endif
