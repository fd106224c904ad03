// sample.c: joins a source's chunks, which are far smaller than it takes to outgrow a cache.
#include "plan/sample.h"

#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

static wf_status append_offsets(wf_buffer *buffer, int32_t held, const wf_column *more,
                                int32_t events, wf_error *err) {
    size_t kept = held ? ((size_t)held + 1) * sizeof(int32_t) : 0;
    WF_TRY(wf_buffer_reserve(buffer, ((size_t)held + (size_t)events + 1) * sizeof(int32_t), kept,
                             err));
    int32_t *offsets = (int32_t *)buffer->bytes + held, start = held ? *offsets : 0;
    for (int32_t i = 0; i <= events; i++)
        offsets[i] = start + (more->offsets[i] - more->offsets[0]);
    return WF_OK;
}

// `foreseen` is how many events there will be at most, so that a column of single values grows
// once.
static wf_status append_column(wf_event_sample *sample, int input, const wf_chunk *chunk,
                               size_t foreseen, wf_error *err) {
    const wf_shape *shape = &sample->module->inputs[input].shape;
    const wf_column *more = &chunk->columns[input];
    wf_column *column = &sample->columns[input];
    wf_buffer *values = &sample->buffers[2 * input], *offsets = values + 1;
    int32_t held = sample->chunk.events;
    if (!held) *column = *more;
    if (more->on_device) return WF_OK; // it goes on where the first chunk began

    size_t item = wf_shape_bytes(*shape), kept = (size_t)held, first = 0,
           added = (size_t)chunk->events;
    if (shape->open) {
        WF_TRY(append_offsets(offsets, held, more, chunk->events, err));
        column->offsets = (const int32_t *)offsets->bytes;
        if (more->longest > column->longest) column->longest = more->longest;
        kept = (size_t)column->offsets[held];
        first = (size_t)more->offsets[0];
        added = (size_t)more->offsets[chunk->events] - first;
        sample->bytes += (size_t)chunk->events * sizeof(int32_t);
    }
    size_t room = shape->open || kept + added > foreseen ? kept + added : foreseen;
    WF_TRY(wf_buffer_reserve(values, room * item, kept * item, err));
    if (added)
        memcpy(values->bytes + kept * item, (const char *)more->values + first * item,
               added * item);
    column->values = values->bytes;
    sample->bytes += added * item;
    return WF_OK;
}

// A chunk has an input for all of its events or for none.
static bool can_join(const wf_event_sample *sample, const wf_chunk *chunk) {
    for (int i = 0; sample->chunk.events && i < sample->module->input_count; i++)
        if (chunk->columns[i].present != sample->columns[i].present) return false;
    return true;
}

static uint64_t most_events(const wf_module *module, const wf_event_sample_request *request) {
    size_t bytes = 0;
    for (const wf_input *input = module->inputs; input < module->inputs + module->input_count;
         input++)
        bytes += input->shape.open ? sizeof(int32_t) : wf_shape_bytes(input->shape);
    uint64_t events = request->end - request->begin;
    if (bytes && events > request->most_bytes / bytes) events = request->most_bytes / bytes;
    return events > WF_MAX_CHUNK ? WF_MAX_CHUNK : events ? events : 1;
}

static wf_status read_all(wf_event_sample *sample, const wf_event_sample_request *request,
                          wf_reader *reader, wf_error *err) {
    double deadline = wf_now() + request->most_seconds;
    uint64_t events = most_events(sample->module, request), end = request->begin + events, cut;
    for (uint64_t begin = request->begin; begin < end; begin = cut) {
        WF_TRY(wf_source_cut(request->source, begin, end - begin, &cut, err));
        if (cut > end) cut = end;
        wf_chunk chunk;
        wf_status status = wf_reader_read(reader, begin, cut, &chunk, err);
        if (status == WF_EFAULT) sample->chunk.events += chunk.events;
        if (status || !can_join(sample, &chunk)) return status;
        for (int i = 0; i < sample->module->input_count; i++)
            WF_TRY(append_column(sample, i, &chunk, events, err));
        sample->chunk.events += chunk.events;
        if (sample->bytes >= request->most_bytes || wf_now() >= deadline) break;
    }
    return WF_OK;
}

wf_status wf_event_sample_take(wf_event_sample *sample, const wf_module *module,
                               const wf_event_sample_request *request, wf_error *err) {
    size_t inputs = (size_t)module->input_count;
    *sample = (wf_event_sample){module, .columns = calloc(inputs + 1, sizeof(wf_column)),
                                .buffers = calloc(2 * inputs + 1, sizeof(wf_buffer))};
    if (!sample->columns || !sample->buffers) return wf_out_of_memory(err);
    sample->chunk = (wf_chunk){request->begin, 0, sample->columns};
    if (!inputs) {
        sample->chunk.events = (int32_t)most_events(module, request);
        return WF_OK;
    }
    wf_reader *reader;
    WF_TRY(wf_reader_open(request->source, &reader, err));
    wf_status status = read_all(sample, request, reader, err);
    wf_reader_close(reader);
    return status;
}

void wf_event_sample_release(wf_event_sample *sample) {
    for (int i = 0; sample->buffers && i < 2 * sample->module->input_count; i++)
        wf_buffer_release(&sample->buffers[i]);
    free(sample->buffers);
    free(sample->columns);
}
