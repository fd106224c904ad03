// memory.c: makes a source of columns that the caller holds. They are read as a format with no
// file.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "data/convert.h"
#include "format/arrow/arrow.h"
#include "format/phrases.h"
#include "source/chain.h"

enum { MOST_COPIED_VALUES = 1 << 23, MOST_GATHERED_EVENTS = 1 << 16 };

typedef struct memory_slot {
    wf_memory_column column; // its name is NULL in a slot that is not used
    uint64_t width;
    uint64_t most_items; // in a chunk of lists
} memory_slot;

typedef struct memory_selection {
    int slot_count;
    memory_slot slots[];
} memory_selection;

static uint64_t cut(const void *opaque, uint64_t begin, uint64_t target) {
    const memory_selection *selection = opaque;
    for (int i = 0; i < selection->slot_count; i++) {
        const memory_slot *slot = &selection->slots[i];
        const int64_t *offsets = slot->column.offsets;
        if (slot->column.strided && target - begin > MOST_GATHERED_EVENTS)
            target = begin + MOST_GATHERED_EVENTS;
        while (offsets && target - begin > 1 &&
               (uint64_t)offsets[target] - (uint64_t)offsets[begin] > slot->most_items)
            target = begin + (target - begin) / 2;
    }
    return target;
}

// Checks the offsets of some lists, and counts them again from the first, in 32 bits.
static wf_status narrow_offsets(const memory_slot *slot, uint64_t begin, uint64_t end,
                                int32_t *into, wf_error *err) {
    const int64_t *offsets = slot->column.offsets;
    uint64_t first = (uint64_t)offsets[begin], items = slot->column.value_count / slot->width;
    into[0] = 0;
    for (uint64_t event = begin; event < end; event++) {
        uint64_t start = (uint64_t)offsets[event], stop = (uint64_t)offsets[event + 1];
        if (stop < start || stop > items || stop - first > WF_MAX_CHUNK / slot->width)
            return wf_fail(err, WF_EDATA,
                           "column '%s' has %" PRIu64 " items, and entry %" PRIu64
                           " cannot run from offset %" PRId64 " to %" PRId64,
                           slot->column.name, items, event, offsets[event], offsets[event + 1]);
        into[event - begin + 1] = (int32_t)(stop - first);
    }
    return WF_OK;
}

static wf_status gather(const memory_slot *slot, uint64_t begin, uint64_t end, wf_buffer *into,
                        wf_stored_values *out, wf_error *err) {
    int64_t stride = slot->column.stride;
    size_t size = slot->width * wf_type_size(slot->column.type), count = end - begin;
    WF_TRY(wf_buffer_reserve(into, count * size, 0, err));
    const char *from = (const char *)slot->column.values + (int64_t)begin * stride;
    wf_copy_strided(into->bytes, (int64_t)size, from, stride, count, size);
    *out = (wf_stored_values){.values = into->bytes, .count = count * slot->width};
    return WF_OK;
}

static wf_status read_values(const void *selection, void *state, int index, uint64_t begin,
                             uint64_t end, wf_stored_values *out, wf_error *err) {
    const memory_slot *slot = &((const memory_selection *)selection)->slots[index];
    const wf_memory_column *column = &slot->column;
    *out = (wf_stored_values){0};
    struct wf_plain_slot *buffers = &((wf_plain_state *)state)->slots[index];
    if (column->strided) return gather(slot, begin, end, &buffers->values, out, err);
    if (column->device_offsets) {
        *out = (wf_stored_values){.values = column->values,
                                  .offsets = column->device_offsets + begin,
                                  .longest = column->longest};
        return WF_OK;
    }
    if (column->offsets) {
        wf_buffer *offsets = &buffers->offsets;
        WF_TRY(wf_buffer_reserve(offsets, (end - begin + 1) * sizeof(int32_t), 0, err));
        WF_TRY(narrow_offsets(slot, begin, end, (int32_t *)offsets->bytes, err));
        out->offsets = (const int32_t *)offsets->bytes;
        begin = (uint64_t)column->offsets[begin];
        end = (uint64_t)column->offsets[end];
    }
    out->count = (end - begin) * slot->width;
    if (column->values)
        out->values =
            (const char *)column->values + begin * slot->width * wf_type_size(column->type);
    return WF_OK;
}

static const wf_format memory_format = {
    .name = "memory", .cut = cut, WF_PLAIN_STATE, .decode = read_values};

static const wf_memory_column *find(const wf_input *input, const wf_memory_column *columns,
                                    int count) {
    for (int n = 0; n <= input->column_count; n++) {
        const char *name = n < input->column_count ? input->columns[n] : input->name;
        for (int i = 0; i < count; i++)
            if (strcmp(columns[i].name, name) == 0) return &columns[i];
    }
    return NULL;
}

static wf_status report_missing(const wf_input *input, const wf_memory_column *columns, int count,
                                wf_error *err) {
    wf_nearest nearest = {.wanted = input->column_count ? input->columns[0] : input->name};
    for (int i = 0; i < count; i++) wf_nearest_offer(&nearest, columns[i].name);
    if (!nearest.best) return wf_fail(err, WF_EDATA, "no column '%s' is given", nearest.wanted);
    return wf_fail(err, WF_EDATA, "no column '%s' is given; did you mean '%s'?", nearest.wanted,
                   nearest.best);
}

static bool is_aligned(const wf_memory_column *column) {
    return (uintptr_t)column->values % wf_type_size(column->type) == 0;
}

static wf_status check_column(const wf_memory_column *column, const wf_input *input,
                              wf_error *err) {
    const wf_shape *shape = &input->shape;
    uint64_t width = (uint64_t)wf_shape_width(shape);
    if ((unsigned)column->type > WF_F64 || (!column->values && column->value_count))
        return wf_fail(err, WF_EUSAGE, "column '%s' has no valid type or address", column->name);
    if (column->events && shape->open != (column->offsets || column->device_offsets))
        return wf_fail(err, WF_EDATA, "column '%s' has %s, but is declared as `input %s %s%s`",
                       column->name, column->offsets ? "offsets, as a list does" : "no offsets",
                       wf_spell_type(shape), input->name, wf_spell_dimensions(shape).text);
    if (column->value_count % width ||
        (!shape->open && column->value_count / width != column->events))
        return wf_fail(err, WF_EDATA,
                       "column '%s' has %" PRIu64 " values for %" PRIu64
                       " events, which does not suit `input %s %s%s`",
                       column->name, column->value_count, column->events, wf_spell_type(shape),
                       input->name, wf_spell_dimensions(shape).text);
    if (column->on_device &&
        (column->offsets || column->type != shape->type || !is_aligned(column)))
        return wf_fail(err, WF_EDATA,
                       "column '%s' is in a device's memory, so it must be aligned and "
                       "of the declared type %s; it holds %s",
                       column->name, wf_type_name(shape->type), wf_type_name(column->type));
    return WF_OK;
}

// Its batches are its own, so it counts as a file beside the others.
static void bind_arrow(const wf_arrow_column *column, int input, wf_part *part) {
    wf_part_file *file = &part->files[part->file_count++];
    *file = (wf_part_file){part->files[0].path, {.descriptor = -1}, &wf_arrow_format, column, NULL};
    part->bindings[input] = (wf_binding){file, column->name, .stored = column->input.shape};
}

static wf_status bind_columns(const wf_source *source, const wf_memory_column *columns, int count,
                              wf_part *part, wf_error *err) {
    memory_selection *selection = wf_arena_alloc(
        &part->arena, sizeof *selection + (size_t)source->input_count * sizeof(memory_slot), 1);
    if (!selection) return wf_out_of_memory(err);
    selection->slot_count = source->input_count;
    part->file_count = 1;
    part->files[0].format = &memory_format;
    part->files[0].selection = selection;
    part->files[0].path = source->links[0].summary.name;

    const wf_memory_column *first = NULL;
    for (int i = 0; i < source->input_count; i++) {
        const wf_input *input = &source->inputs[i];
        const wf_memory_column *column = find(input, columns, count);
        if (!column && input->optional) continue;
        if (!column) return report_missing(input, columns, count, err);
        if (!column->arrow) WF_TRY(check_column(column, input, err));
        if (!first) first = column;
        if (column->events != first->events)
            return wf_fail(err, WF_EDATA,
                           "column '%s' has %" PRIu64 " events, but column '%s' has %" PRIu64,
                           column->name, column->events, first->name, first->events);
        part->bindings[i].skipped = input->unused && !column->on_device;
        if (part->bindings[i].skipped) continue;
        if (column->arrow) {
            bind_arrow(column->arrow, i, part);
            continue;
        }

        bool borrowed = column->type == input->shape.type && is_aligned(column) && !column->strided;
        memory_slot *slot = &selection->slots[i];
        *slot = (memory_slot){.column = *column, .width = (uint64_t)wf_shape_width(&input->shape)};
        slot->most_items = (borrowed ? WF_MAX_CHUNK : MOST_COPIED_VALUES) / slot->width;
        slot->column.name = wf_arena_copy(&part->arena, column->name, strlen(column->name));
        if (!slot->column.name) return wf_out_of_memory(err);
        part->bindings[i] = (wf_binding){part->files, slot->column.name, input->shape,
                                         .borrowed = borrowed, .on_device = column->on_device};
        part->bindings[i].stored.type = column->type;
    }
    part->entries = first ? first->events : count ? columns[0].events : 0;
    return WF_OK;
}

wf_status wf_source_of_memory(const wf_input *inputs, int input_count,
                              const wf_memory_column *columns, int column_count, wf_source **out,
                              wf_error *err) {
    for (int i = 0; i < column_count; i++)
        if (!columns[i].name) return wf_fail(err, WF_EUSAGE, "column %d has no name", i);
    wf_source *source = wf_chain_new(inputs, input_count, 1);
    wf_part *part = wf_part_new(1 + input_count, input_count);
    if (source) source->links[0].summary.name = "columns in memory";
    wf_status status = source && part ? bind_columns(source, columns, column_count, part, err)
                                      : wf_out_of_memory(err);
    if (status) {
        wf_part_close(part);
    } else {
        wf_chain_adopt(source, 0, part);
        status = wf_chain_finish(source, err);
    }
    if (status)
        wf_source_close(source);
    else
        *out = source;
    return wf_harmless_failure(status, err);
}

void wf_source_start_at(wf_source *source, uint64_t first) {
    source->links[0].summary.first_event = first;
    source->events = first + source->links[0].summary.entries;
}

void wf_source_move_column(wf_source *source, int input, const void *values) {
    memory_selection *selection = (memory_selection *)source->links[0].part->files[0].selection;
    selection->slots[input].column.values = values;
}
