// interrupt.c: turns the first SIGINT or SIGTERM during a run into a cancellation, so that drafts
// of files are removed. A second signal ends the process at once.
#include <signal.h>

#include "cli.h"

static const int signals[] = {SIGINT, SIGTERM};
enum { SIGNALS = sizeof signals / sizeof *signals };
static struct sigaction before[SIGNALS];

// A signal handler has no other way to its data.
static wf_job *volatile running_job;
static volatile sig_atomic_t caught_signal;

static void cancel(int signal_number) {
    caught_signal = signal_number;
    wf_job_cancel(running_job); // NOLINT(bugprone-signal-handler): it is one atomic store
}

void catch_interrupts(wf_job *job) {
    struct sigaction ours = {.sa_handler = cancel, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigemptyset(&ours.sa_mask);
    running_job = job;
    for (int i = 0; i < SIGNALS; i++) {
        sigaction(signals[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN) sigaction(signals[i], &ours, NULL);
    }
}

void release_interrupts(void) {
    for (int i = 0; i < SIGNALS; i++) sigaction(signals[i], &before[i], NULL);
    if (!caught_signal) return;
    complain(0, "interrupted");
    raise(caught_signal);
}

wf_status run_interruptibly(wf_job *job, progress_bar *bar, wf_result **out, wf_error *err) {
    catch_interrupts(job);
    wf_status status = wf_job_run(job, out, err);
    erase_progress(bar);
    release_interrupts();
    return status;
}
