// survey.h: finds the machine's GPUs, each of them once, however many drivers offer it.
#ifndef WF_DEVICE_SURVEY_H
#define WF_DEVICE_SURVEY_H

#include "device/device.h"

// Adds the usable GPUs of a kind ("cuda", "opencl") to a list, but for those that it has already
// under another name. This starts the driver, but no GPU. The caller frees *list.
void wf_find_gpus(const char *kind, wf_device_info **list, int *count);

// Whether two devices are one piece of hardware, seen through two drivers.
bool wf_is_same_hardware(const wf_device_info *, const wf_device_info *);

#endif
