// survey.c: tells GPUs apart by their place on the PCI bus.
#include "device/survey.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool wf_is_same_hardware(const wf_device_info *a, const wf_device_info *b) {
    if (!a->is_gpu || !b->is_gpu) return !a->is_gpu && !b->is_gpu;
    // One driver never lists a GPU twice, though the parts of a partitioned one share an address.
    if (a->platform == b->platform) return false;
    if (*a->bus && *b->bus) return strcmp(a->bus, b->bus) == 0;
    return strcmp(a->description, b->description) == 0;
}

void wf_find_gpus(const char *kind, wf_device_info **list, int *count) {
    int devices = wf_device_count(kind, NULL);
    for (int index = 0; index < devices; index++) {
        wf_device_info info;
        char name[sizeof info.name];
        snprintf(name, sizeof name, "%s:%d", kind, index);
        bool is_new = wf_device_survey(name, &info, NULL) == WF_OK && info.is_gpu;
        for (int i = 0; is_new && i < *count; i++) is_new = !wf_is_same_hardware(&info, *list + i);
        wf_device_info *longer = is_new ? realloc(*list, (size_t)(*count + 1) * sizeof info) : NULL;
        if (!longer) continue;
        longer[(*count)++] = info;
        *list = longer;
    }
}
