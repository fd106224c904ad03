// reference.c: the interpreter, as a device. It needs no compiler, and defines every answer.
#include <stdio.h>

#include "device/backend.h"
#include "interp/interp.h"

typedef struct reference_queue {
    wf_queue base;
    wf_interp *interp;
} reference_queue;

static wf_status open_device(wf_device *device, int index, wf_error *err) {
    (void)index, (void)err;
    snprintf(device->info.description, sizeof device->info.description, "the interpreter");
    device->info.on_host = true;
    device->info.compute_units = wf_usable_cores();
    return WF_OK;
}

static wf_status open_queue(wf_queue *base, wf_error *err) {
    reference_queue *queue = (reference_queue *)base;
    return wf_interp_new(base->plan->module, base->bindings, &queue->interp, err);
}

static void close_queue(wf_queue *base) {
    reference_queue *queue = (reference_queue *)base;
    if (queue->interp) wf_interp_free(queue->interp);
}

static wf_status refresh(wf_queue *base, wf_error *err) {
    close_queue(base);
    ((reference_queue *)base)->interp = NULL;
    return open_queue(base, err);
}

static wf_status submit(wf_queue *base, const wf_chunk *chunk, wf_rows *rows, wf_error *err) {
    uint64_t event;
    wf_status status = wf_interp_run(((reference_queue *)base)->interp, chunk, rows, &event, err);
    if (status != WF_EFAULT) return status;
    wf_queue_note_fault(base, event);
    return WF_OK;
}

static wf_status drain(wf_queue *base, wf_tally *into, wf_error *err) {
    return wf_interp_drain(((reference_queue *)base)->interp, into, err);
}

const wf_backend wf_backend_reference = {
    .kind = "reference",
    .interprets = true,
    .typical = {.dialect = WF_DIALECT_C, .isa = WF_ISA_PORTABLE},
    .device_size = sizeof(wf_device),
    .plan_size = sizeof(wf_plan),
    .queue_size = sizeof(reference_queue),
    .open = open_device,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .refresh = refresh,
    .submit = submit,
    .drain = drain,
};
