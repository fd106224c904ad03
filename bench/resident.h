// resident.h: a kernel with one input, whose column stays in an OpenCL device's memory.
#ifndef WF_BENCH_RESIDENT_H
#define WF_BENCH_RESIDENT_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct resident resident;

// The first three arguments are as for open_job. A failure stops the program.
resident *resident_open(const char *path, const char *option, const char *device,
                        const char *schedule, const void *values, int count);

// The seconds from the launch until the exact totals are in host memory, and then their digest.
double resident_time(resident *);
const char *resident_digest(const resident *);
void resident_close(resident *);

#ifdef __cplusplus
}
#endif

#endif
