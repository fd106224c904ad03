// tune.h: what explaining a job shares with tuning it.
#ifndef WF_API_TUNE_H
#define WF_API_TUNE_H

#include "api/api.h"
#include "device/device.h"

// Opens the one device that the job names, or else a CUDA GPU or the CPU. `verb` is for messages.
wf_status wf_job_open_one_device(const wf_job *, const char *verb, wf_device **out, wf_error *err);

#endif
