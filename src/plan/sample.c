// sample.c: joins a source's chunks, which are far smaller than it takes to outgrow a cache.
#include "plan/sample.h"

#include "base/thread.h"

// A chunk has an input for all of its events or for none.
static bool can_join(const wf_kept *sample, const wf_chunk *chunk) {
    for (int i = 0; sample->chunk.events && i < sample->input_count; i++)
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

static wf_status read_all(wf_kept *sample, const wf_module *module,
                          const wf_event_sample_request *request, wf_reader *reader,
                          wf_error *err) {
    double deadline = wf_now() + request->most_seconds;
    uint64_t events = most_events(module, request), end = request->begin + events, cut;
    for (uint64_t begin = request->begin; begin < end; begin = cut) {
        WF_TRY(wf_source_cut(request->source, begin, end - begin, &cut, err));
        if (cut > end) cut = end;
        wf_chunk chunk;
        wf_status status = wf_reader_read(reader, begin, cut, &chunk, err);
        if (status == WF_EFAULT) sample->chunk.events += chunk.events;
        if (status || !can_join(sample, &chunk)) return status;
        WF_TRY(wf_kept_append(sample, &chunk, events, err));
        if (sample->bytes >= request->most_bytes || wf_now() >= deadline) break;
    }
    return WF_OK;
}

wf_status wf_event_sample_take(wf_kept *sample, const wf_module *module,
                               const wf_event_sample_request *request, wf_error *err) {
    WF_TRY(wf_kept_start(sample, module->inputs, module->input_count, request->begin, err));
    if (!module->input_count) {
        sample->chunk.events = (int32_t)most_events(module, request);
        return WF_OK;
    }
    wf_reader *reader;
    WF_TRY(wf_reader_open(request->source, &reader, err));
    wf_status status = read_all(sample, module, request, reader, err);
    wf_reader_close(reader);
    return status;
}
