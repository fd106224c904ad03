// site.c: the memory that a call's kernels reach, on the host or on a device.
//
// OpenCL's kernels can reach only the buffers that they are given, so all that is staged lies in
// one.
#include <string.h>

#include "array/workspace.h"

enum { ALIGNMENT = 256, MOST_KEPT_BYTES = 64 << 20 };

static size_t aligned(size_t size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

wf_status wf_site_scratch(wf_array_site *site, size_t size, uint64_t *address, wf_error *err) {
    size_t at = site->is_staged ? site->staged_bytes : 0;
    wf_buffer *buffer = site->is_staged ? &site->held : &site->scratch;
    WF_TRY(wf_buffer_reserve(buffer, at + size + 1, at, err));
    *address = site->is_staged ? at : (uintptr_t)buffer->bytes;
    return WF_OK;
}

wf_status wf_site_read(const wf_array_site *site, uint64_t address, size_t size, void *to,
                       wf_error *err) {
    const void *from = site->is_staged ? site->held.bytes : (const void *)address;
    return wf_space_read(site->held.space, from, site->is_staged ? address : 0, size, to, err);
}

wf_status wf_site_write(wf_array_site *site, uint64_t address, size_t size, const void *from,
                        wf_error *err) {
    if (site->is_staged) return wf_buffer_write(&site->held, address, size, from, err);
    wf_buffer there = {.bytes = (uint8_t *)address, .capacity = size, .space = site->held.space};
    return wf_buffer_write(&there, 0, size, from, err);
}

// No array is at address 0. There is room behind them for the usual scratch.
wf_status wf_site_open(wf_array_site *site, wf_operand *operands, int count, wf_error *err) {
    size_t end = ALIGNMENT;
    for (wf_operand *o = operands; o < operands + count; o++) {
        o->address = site->is_staged && o->bytes ? end : (uintptr_t)o->bytes;
        end += o->bytes ? aligned(o->size) : 0;
    }
    if (!site->is_staged) return WF_OK;
    site->staged_bytes = end;
    WF_TRY(wf_buffer_reserve(&site->held, end + end / 8, 0, err));
    for (const wf_operand *o = operands; o < operands + count; o++)
        if (o->bytes && o->is_read) WF_TRY(wf_site_write(site, o->address, o->size, o->bytes, err));
    return WF_OK;
}

wf_status wf_site_close(const wf_array_site *site, const wf_operand *operands, int count,
                        wf_error *err) {
    for (const wf_operand *o = operands; site->is_staged && o < operands + count; o++)
        if (o->bytes && o->is_written)
            WF_TRY(wf_site_read(site, o->address, o->size, o->bytes, err));
    return WF_OK;
}

void wf_site_tidy(wf_array_site *site) {
    if (site->held.capacity > MOST_KEPT_BYTES) wf_buffer_release(&site->held);
    if (site->scratch.capacity > MOST_KEPT_BYTES) wf_buffer_release(&site->scratch);
}
