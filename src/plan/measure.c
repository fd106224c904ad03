// measure.c: times reading, and the compiled kernel.
#include "plan/measure.h"

#include <math.h>
#include <time.h>

#include "plan/stopwatch.h"

enum { EVENTS_PER_READ = 1 << 16, MOST_READS = 32, TIMINGS = 3 };
static const double enough_reading = 0.1; // seconds

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The first read also pays for the reader's buffers, so it counts only if there is no other.
static wf_status time_reads(wf_source *source, wf_reader *reader, uint64_t begin, uint64_t end,
                            double *out, wf_error *err) {
    double seconds = 0, events = 0;
    for (int reads = 0; begin < end && reads < MOST_READS && seconds < enough_reading; reads++) {
        uint64_t cut;
        wf_chunk chunk;
        WF_TRY(wf_source_cut(source, begin, EVENTS_PER_READ, &cut, err));
        if (cut > end) cut = end;
        double start = thread_seconds();
        wf_status status = wf_reader_read(reader, begin, cut, &chunk, err);
        if (status == WF_EFAULT && reads) break; // beyond the sample, so it is the run's to report
        WF_TRY(status);
        if (reads == 1 && (double)(cut - begin) > events / 2) seconds = events = 0;
        seconds += thread_seconds() - start;
        events += (double)(cut - begin);
        begin = cut;
    }
    *out = seconds / events;
    return WF_OK;
}

wf_status wf_measure_reading(wf_source *source, uint64_t begin, uint64_t end, double *out,
                             wf_error *err) {
    wf_reader *reader;
    WF_TRY(wf_reader_open(source, &reader, err));
    wf_status status = time_reads(source, reader, begin, end, out, err);
    wf_reader_close(reader);
    return status;
}

static wf_status time_best(wf_lab *lab, const wf_schedule *schedule, double *best, wf_error *err) {
    void *plan;
    wf_schedule made;
    WF_TRY(lab->build(lab, schedule, &plan, &made, err));
    wf_status status = WF_OK;
    for (int i = 0; i < TIMINGS && !status; i++) {
        double seconds;
        status = lab->time(lab, plan, &seconds, err);
        if (!status) *best = i ? fmin(*best, seconds) : seconds;
    }
    lab->release(lab, plan);
    return status;
}

wf_status wf_measure_kernel(wf_device *device, const wf_explain_request *request,
                            const wf_chunk *sample, double *seconds_per_event, uint64_t *suspect,
                            wf_error *err) {
    wf_stopwatch watch = {.lab = {.builders = 1, .cancelled = request->cancelled},
                          .candidates = {.device = device,
                                         .module = request->module,
                                         .bindings = request->bindings,
                                         .recipe = request->recipe},
                          .threads = request->threads};
    wf_status status = wf_stopwatch_open(&watch, sample, err);
    if (!status) status = time_best(&watch.lab, &request->recipe.schedule, seconds_per_event, err);
    if (status == WF_EFAULT) *suspect = watch.candidates.suspect;
    wf_stopwatch_close(&watch);
    return status;
}
