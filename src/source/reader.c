// reader.c: cuts a source into chunks, and delivers each in the types that the kernel declares.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/small.h"
#include "data/buffer.h"
#include "data/convert.h"
#include "format/phrases.h"
#include "source/chain.h"
#include "source/defaults.h"
#include "source/prefetch.h"

enum {
    USUAL_CHUNK_BYTES = 64 << 20,
    MOST_CHUNK_BYTES = 1 << 30, // for a file that can be cut only at a high price
    CACHED_CHUNK_BYTES = 512 << 10,
    MOST_FORMATS = 8,
    MOST_SHARED_READ =
        64 << 10, // a larger extent is read as it is decoded, to be in the cache then
};

// What stands for an unused input: its values, or the offsets of empty lists.
static size_t zero_bytes(const wf_input *input, size_t events) {
    return input->shape.open ? (events + 1) * sizeof(int32_t)
                             : events * wf_shape_bytes(input->shape);
}

// The events of a part that fit into `bytes` and into 32-bit indexes, or 1. Lists whose length
// varies are left to their format.
static uint64_t events_within(const wf_source *source, const wf_part *part, uint64_t bytes) {
    uint64_t event_bytes = 0, widest = 1, zeros = 0;
    for (int i = 0; i < source->input_count; i++) {
        const wf_input *input = &source->inputs[i];
        const wf_binding *binding = &part->bindings[i];
        uint64_t width = (uint64_t)wf_shape_width(binding->file ? &binding->stored : &input->shape);
        if (!binding->file && input->shape.open) width *= (uint64_t)input->fallback_length;
        if (width > widest) widest = width;
        if (input->unused && !binding->file) {
            zeros = wf_larger(zeros, zero_bytes(input, 1));
            continue;
        }
        if (!binding->borrowed) event_bytes += width * wf_type_size(input->shape.type);
        if (input->shape.open && !binding->on_device) event_bytes += sizeof(int32_t);
    }
    event_bytes += zeros;
    uint64_t events = WF_MAX_CHUNK / widest;
    if (event_bytes && bytes / event_bytes < events) events = bytes / event_bytes;
    return events ? events : 1;
}

uint64_t wf_source_events_in_cache(const wf_source *source) {
    uint64_t bytes = 0;
    for (const wf_input *input = source->inputs; input < source->inputs + source->input_count;
         input++)
        if (!input->unused) bytes += wf_shape_bytes(input->shape);
    bool is_read = source->links[0].request.file_count && !source->held_count;
    return is_read && bytes ? CACHED_CHUNK_BYTES / bytes : UINT64_MAX;
}

void wf_source_place(wf_source *source, wf_space *space) { source->space = space; }

void wf_source_hold(wf_source *source, const wf_chunk *chunks, int count) {
    source->held = chunks;
    source->held_count = count;
}

static uint64_t end_of(const wf_chunk *chunk) {
    return chunk->first_event + (uint64_t)chunk->events;
}

static const wf_chunk *find_held(const wf_source *source, uint64_t event) {
    for (int i = 0; i < source->held_count; i++)
        if (event >= source->held[i].first_event && event < end_of(&source->held[i]))
            return &source->held[i];
    return NULL;
}

uint64_t wf_part_cut(const wf_source *source, const wf_part *part, uint64_t entry,
                     uint64_t wanted) {
    uint64_t left = part->entries - entry;
    wanted = wf_smaller(wanted ? wanted : 1, events_within(source, part, USUAL_CHUNK_BYTES));
    uint64_t target = entry + wf_smaller(wanted, left), cut = UINT64_MAX;
    uint64_t events = wf_smaller(left, events_within(source, part, MOST_CHUNK_BYTES));
    for (const wf_part_file *file = part->files; file < part->files + part->file_count; file++)
        if (file->selection)
            cut = wf_smaller(cut, file->format->cut(file->selection, entry, target));
    return wf_smaller(entry + events, cut == UINT64_MAX ? target : cut);
}

wf_status wf_source_cut(wf_source *source, uint64_t begin, uint64_t wanted, uint64_t *end,
                        wf_error *err) {
    if (begin >= source->events)
        return wf_fail(err, WF_EINTERNAL, "the input has no event %" PRIu64, begin);
    const wf_chunk *held = find_held(source, begin);
    if (held) {
        *end = begin + wf_smaller(wanted ? wanted : 1, end_of(held) - begin);
        return WF_OK;
    }
    int link = wf_chain_find(source, begin);
    const wf_part *part;
    WF_TRY(wf_harmless_failure(wf_chain_acquire(source, link, &part, err), err));
    uint64_t first = source->links[link].summary.first_event;
    *end = first + wf_part_cut(source, part, begin - first, wanted);
    wf_chain_release(source, link);
    return WF_OK;
}

wf_status wf_part_locate(const wf_source *source, const wf_part *part, uint64_t entry,
                         uint64_t events, wf_extents *extents, wf_error *err) {
    wf_status status = WF_OK;
    for (int i = 0; i < source->input_count; i++) {
        const wf_part_file *file = part->bindings[i].file;
        if (file && file->format->locate)
            WF_TRY(file->format->locate(file->selection, i, entry, entry + events, extents, err));
        else if (file)
            status = WF_EDECLINED;
    }
    return status;
}

wf_status wf_source_locate(wf_source *source, uint64_t begin, uint64_t end, wf_located *out,
                           wf_error *err) {
    *out = (wf_located){.link = wf_chain_find(source, begin)};
    if (source->held_count) return WF_EDECLINED;
    out->entry = begin - source->links[out->link].summary.first_event;
    WF_TRY(wf_chain_acquire(source, out->link, &out->part, err));
    WF_TRY(wf_part_locate(source, out->part, out->entry, end - begin, &out->extents, err));
    for (size_t i = 0; i < out->extents.count; i++)
        if (out->extents.items[i].kind == WF_EXTENT_BYTES) return WF_EDECLINED;
    wf_prefetch_mark mark = {.event = begin};
    wf_prefetch_enter(source->prefetch, &mark);
    wf_prefetch_leave(source->prefetch, &mark);
    out->size = wf_extents_arrange(&out->extents);
    return WF_OK;
}

wf_status wf_located_fetch(wf_located *located, uint8_t *memory, wf_error *err) {
    return wf_part_check_unchanged(located->part, wf_extents_fetch(&located->extents, memory, err),
                                   err);
}

void wf_located_release(wf_source *source, wf_located *located) {
    if (located->part) wf_chain_release(source, located->link);
    wf_buffer_release(&located->extents.buffer);
    *located = (wf_located){0};
}

// One input's buffers.
typedef struct input_buffers {
    wf_buffer values, offsets;
    size_t fallback_events; // how many events' worth of the fallback they hold
} input_buffers;

struct wf_reader {
    wf_source *source;
    int link; // that it keeps open, if `part` is set
    const wf_part *part;
    struct {
        const wf_format *format;
        void *state;
    } states[MOST_FORMATS];
    wf_extents fetched;
    wf_buffer packed; // their bytes
    wf_buffer zeros;  // for all unused inputs
    wf_column *columns;
    input_buffers *buffers;
};

wf_status wf_reader_open(wf_source *source, wf_reader **out, wf_error *err) {
    wf_reader *reader = calloc(1, sizeof *reader);
    if (!reader) return wf_out_of_memory(err);
    reader->source = source;
    reader->columns = calloc((size_t)source->input_count + 1, sizeof *reader->columns);
    reader->buffers = calloc((size_t)source->input_count + 1, sizeof *reader->buffers);
    if (!reader->columns || !reader->buffers) {
        wf_reader_close(reader);
        return wf_out_of_memory(err);
    }
    *out = reader;
    return WF_OK;
}

void wf_reader_close(wf_reader *reader) {
    if (!reader) return;
    if (reader->part) wf_chain_release(reader->source, reader->link);
    for (int i = 0; i < MOST_FORMATS && reader->states[i].state; i++)
        reader->states[i].format->free_state(reader->states[i].state);
    for (int i = 0; reader->buffers && i < reader->source->input_count; i++) {
        wf_buffer_release(&reader->buffers[i].values);
        wf_buffer_release(&reader->buffers[i].offsets);
    }
    wf_buffer_release(&reader->fetched.buffer);
    wf_buffer_release(&reader->packed);
    wf_buffer_release(&reader->zeros);
    free(reader->buffers);
    free(reader->columns);
    free(reader);
}

static wf_status turn_to(wf_reader *reader, int link, wf_error *err) {
    if (reader->part && reader->link == link) return WF_OK;
    if (reader->part) wf_chain_release(reader->source, reader->link);
    reader->part = NULL;
    reader->link = link;
    for (int i = 0; i < MOST_FORMATS && reader->states[i].state; i++)
        reader->states[i].format->forget(reader->states[i].state);
    WF_TRY(wf_chain_acquire(reader->source, link, &reader->part, err));
    wf_chain_look_ahead(reader->source, link);
    return WF_OK;
}

// NULL if memory is short.
static void *state_for(wf_reader *reader, const wf_format *format) {
    for (int i = 0; i < MOST_FORMATS; i++) {
        if (!reader->states[i].state) {
            reader->states[i].format = format;
            reader->states[i].state =
                format->new_state(reader->source->input_count, &reader->fetched);
        }
        if (reader->states[i].format == format) return reader->states[i].state;
    }
    return NULL;
}

static wf_status fill_even_offsets(input_buffers *buffers, size_t events, int32_t length,
                                   wf_error *err) {
    WF_TRY(wf_buffer_reserve(&buffers->offsets, (events + 1) * sizeof(int32_t), 0, err));
    int32_t *offsets = (int32_t *)buffers->offsets.bytes;
    for (size_t i = 0; i <= events; i++) offsets[i] = (int32_t)i * length;
    return WF_OK;
}

static wf_status give_fallback(const wf_input *input, input_buffers *buffers, size_t events,
                               wf_column *out, wf_error *err) {
    const wf_shape *shape = &input->shape;
    int32_t length = shape->open ? input->fallback_length : 1;
    size_t size = (size_t)length * wf_shape_bytes(*shape);
    if (events > buffers->fallback_events) {
        buffers->fallback_events = 0;
        if (shape->open) WF_TRY(fill_even_offsets(buffers, events, length, err));
        WF_TRY(wf_buffer_reserve(&buffers->values, events * size, 0, err));
        uint8_t *values = buffers->values.bytes;
        if (input->fallback)
            memcpy(values, input->fallback, size);
        else
            memset(values, 0, size);
        for (size_t done = size; done < events * size; done *= 2)
            memcpy(values + done, values, wf_smaller(done, events * size - done));
        buffers->fallback_events = events;
    }
    *out = (wf_column){.values = buffers->values.bytes};
    if (shape->open) {
        out->offsets = (const int32_t *)buffers->offsets.bytes;
        out->longest = length;
    }
    return WF_OK;
}

static wf_status give_zeros(wf_reader *reader, size_t events, wf_error *err) {
    const wf_input *inputs = reader->source->inputs;
    wf_buffer *zeros = &reader->zeros;
    size_t size = 0;
    for (int i = 0; i < reader->source->input_count; i++)
        if (inputs[i].unused) size = wf_larger(size, zero_bytes(&inputs[i], events));
    if (size > zeros->capacity) {
        WF_TRY(wf_buffer_reserve(zeros, size, 0, err));
        memset(zeros->bytes, 0, zeros->capacity);
    }
    for (int i = 0; size && i < reader->source->input_count; i++)
        if (inputs[i].unused)
            reader->columns[i] = (wf_column){
                zeros->bytes, inputs[i].shape.open ? (const int32_t *)zeros->bytes : NULL,
                .present = reader->part->bindings[i].skipped};
    return WF_OK;
}

// For an input that has no column.
static wf_status make_up(wf_reader *reader, int index, uint64_t entry, size_t events,
                         wf_error *err) {
    const wf_input *input = &reader->source->inputs[index];
    input_buffers *buffers = &reader->buffers[index];
    wf_position position = wf_position_of(input);
    if (!position) return give_fallback(input, buffers, events, &reader->columns[index], err);
    WF_TRY(wf_buffer_reserve(&buffers->values, events * sizeof(uint64_t), 0, err));
    uint64_t *values = (uint64_t *)buffers->values.bytes;
    uint64_t entries = position == WF_ENTRIES ? reader->source->events : reader->part->entries;
    for (size_t i = 0; i < events; i++)
        values[i] = position == WF_LOCAL_ENTRY ? entry + i : entries;
    reader->columns[index] = (wf_column){.values = values, .present = true};
    return WF_OK;
}

// The first value that its declared type cannot hold, or that is missing.
typedef struct misfit {
    size_t event; // within the chunk; the chunk's length while there is none
    int input;
    wf_number_text value;
    const wf_flaw *flaw; // if the format found it
} misfit;

static size_t event_of_value(const wf_column *column, const wf_shape *shape, size_t value) {
    size_t item = value / (size_t)wf_shape_width(shape), event = 0;
    if (!shape->open) return item;
    while ((size_t)column->offsets[event + 1] <= item) event++;
    return event;
}

static wf_status read_input(wf_reader *reader, int index, uint64_t entry, size_t events,
                            misfit *first, wf_error *err) {
    const wf_shape *shape = &reader->source->inputs[index].shape;
    const wf_binding *binding = &reader->part->bindings[index];
    const wf_part_file *file = binding->file;
    input_buffers *buffers = &reader->buffers[index];
    buffers->fallback_events = 0;
    void *state = state_for(reader, file->format);
    if (!state) return wf_out_of_memory(err);
    wf_stored_values stored = {0};
    WF_TRY(
        file->format->decode(file->selection, state, index, entry, entry + events, &stored, err));
    if (!stored.flaw)
        wf_source_note_defaults(reader->source, reader->link, index, entry, events,
                                stored.defaults);
    if (stored.flaw && stored.flaw->entry < first->event)
        *first = (misfit){stored.flaw->entry, index, .flaw = stored.flaw};

    wf_column *out = &reader->columns[index];
    *out = (wf_column){stored.values, stored.offsets, .present = true,
                       .space = binding->on_device ? reader->source->space : NULL};
    if (stored.next && binding->stored.type == shape->type)
        out->next = (intptr_t)stored.next - (intptr_t)stored.values;
    if (stored.offsets && index > 0 && stored.offsets == out[-1].offsets) {
        out->longest = out[-1].longest;
    } else if (stored.offsets) {
        out->longest =
            binding->on_device ? stored.longest : wf_longest_list(stored.offsets, events);
    } else if (shape->open) { // a fixed array that serves as a list
        out->longest = binding->stored.extents[0];
        WF_TRY(fill_even_offsets(buffers, events, out->longest, err));
        out->offsets = (const int32_t *)buffers->offsets.bytes;
    }

    wf_type type = binding->stored.type;
    if (binding->on_device || (stored.count && type == shape->type &&
                               wf_values_are_canonical(type, stored.values, stored.count)))
        return WF_OK;
    WF_TRY(wf_buffer_reserve(&buffers->values, stored.count * wf_type_size(shape->type), 0, err));
    out->values = buffers->values.bytes;
    size_t good = wf_convert(shape->type, buffers->values.bytes, type, stored.values, stored.count);
    size_t event = good < stored.count ? event_of_value(out, shape, good) : events;
    if (event < first->event)
        *first = (misfit){event, index, .value = wf_format_value(type, stored.values, good)};
    return WF_OK;
}

static wf_status report_misfit(const wf_reader *reader, const misfit *first, uint64_t entry,
                               wf_error *err) {
    const wf_input *input = &reader->source->inputs[first->input];
    const wf_binding *binding = &reader->part->bindings[first->input];
    if (first->flaw)
        return wf_fail(err, WF_EFAULT, "%s, %s", binding->file->path, first->flaw->error.message);
    wf_error_set(
        err, "input '%s' is declared %s, which cannot hold the value %s unchanged; declare it %s",
        input->name, wf_type_name(input->shape.type), first->value.text,
        wf_type_name(binding->stored.type));
    if (binding->column) wf_error_prefix(err, "column '%s': ", binding->column);
    wf_error_prefix(err, "%s, entry %" PRIu64 "%s", binding->file->path, entry + first->event,
                    binding->column ? ", " : ": ");
    return WF_EFAULT;
}

// An extent that other events share is left to the decoder, which may hold it already. So is any
// that cannot be read, since the decoder can say what it is.
static void fetch(wf_reader *reader, uint64_t entry, size_t events) {
    wf_extents *extents = &reader->fetched;
    size_t kept = extents->count = 0;
    wf_part_locate(reader->source, reader->part, entry, events, extents, NULL);
    for (size_t i = 0; i < extents->count; i++)
        if (extents->items[i].whole && extents->items[i].size <= MOST_SHARED_READ)
            extents->items[kept++] = extents->items[i];
    extents->count = kept;
    if (kept && (wf_buffer_reserve(&reader->packed, wf_extents_arrange(extents), 0, NULL) ||
                 wf_extents_fetch(extents, reader->packed.bytes, NULL)))
        extents->count = 0;
}

static wf_status decode(wf_reader *reader, uint64_t entry, size_t events, wf_chunk *chunk,
                        wf_error *err) {
    misfit first = {.event = events};
    WF_TRY(give_zeros(reader, events, err));
    for (int i = 0; i < reader->source->input_count; i++) {
        const wf_part_file *file = reader->part->bindings[i].file;
        if (!file && reader->source->inputs[i].unused) continue;
        wf_status status = file ? read_input(reader, i, entry, events, &first, err)
                                : make_up(reader, i, entry, events, err);
        if (status && file) wf_error_prefix(err, "%s: ", file->path);
        WF_TRY(status);
    }
    chunk->events = (int32_t)first.event;
    return first.event < events ? report_misfit(reader, &first, entry, err) : WF_OK;
}

static wf_status read_chunk(wf_reader *reader, uint64_t begin, uint64_t end, wf_chunk *chunk,
                            wf_error *err) {
    wf_source *source = reader->source;
    *chunk = (wf_chunk){.first_event = begin, .columns = reader->columns};
    if (begin == end) return WF_OK;
    const wf_chunk *held = find_held(source, begin);
    if (held && end <= end_of(held)) {
        for (int i = 0; i < source->input_count; i++)
            reader->columns[i] = wf_column_after(&held->columns[i], &source->inputs[i].shape,
                                                 begin - held->first_event);
        chunk->events = (int32_t)(end - begin);
        return WF_OK;
    }
    int link = wf_chain_find(source, begin);
    const wf_source_part *summary = &source->links[link].summary;
    if (end < begin || end > summary->first_event + summary->entries || end - begin > WF_MAX_CHUNK)
        return wf_fail(err, WF_EINTERNAL, "events %" PRIu64 " to %" PRIu64 " are not one chunk",
                       begin, end);
    WF_TRY(turn_to(reader, link, err));
    uint64_t entry = begin - summary->first_event;
    fetch(reader, entry, end - begin);
    return wf_part_check_unchanged(reader->part, decode(reader, entry, end - begin, chunk, err),
                                   err);
}

wf_status wf_reader_read(wf_reader *reader, uint64_t begin, uint64_t end, wf_chunk *chunk,
                         wf_error *err) {
    wf_prefetch *prefetch = reader->source->held_count ? NULL : reader->source->prefetch;
    wf_prefetch_mark mark = {.event = begin};
    wf_prefetch_enter(prefetch, &mark);
    wf_status status = read_chunk(reader, begin, end, chunk, err);
    wf_prefetch_leave(prefetch, &mark);
    return wf_harmless_failure(status, err);
}
