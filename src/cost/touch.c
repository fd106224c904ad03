// touch.c: names what lies in memory, and logs which lines of it a gang touches.
#include <stdio.h>
#include <string.h>

#include "cost/trace.h"
#include "lower/data.h"

// Later ones are counted, but not logged.
static int most_touches(const wf_trace *t) { return 2 * t->enough_touches; }

static void add_array(wf_trace *t, const char *name, wf_array_kind kind, size_t begin,
                      size_t size) {
    wf_array array = {{name, kind, .size = (double)size}, .begin = begin, .size = size};
    WF_PUSH(&t->arena, t->arrays, t->array_count, array);
}

static void list_input(wf_trace *t, const wf_input *input, const wf_column *column) {
    int32_t events = t->request->sample->events;
    size_t items =
        (size_t)(input->shape.open ? column->offsets[events] - column->offsets[0] : events);
    size_t room = strlen(input->name) + sizeof "len()";
    char *offsets = WF_NEW(&t->arena, char, room);
    snprintf(offsets, room, "len(%s)", input->name);
    add_array(t, input->name, WF_ARRAY_COLUMN, 0, items * wf_shape_bytes(input->shape));
    add_array(t, offsets, WF_ARRAY_COLUMN, 0,
              input->shape.open ? (size_t)events * sizeof(int32_t) : 0);
    for (int i = 1; i <= 2; i++) t->arrays[t->array_count - i].found.size /= events;
}

// A grid's hidden tables follow it.
static const char *table_name(wf_trace *t, const wf_table_decl *decl) {
    const wf_table_decl *grid = decl;
    const wf_sampler *sampler = &t->code->module.sampler;
    if (sampler->dimensions && decl >= t->code->module.tables + sampler->first_table)
        return decl->name;
    while (grid->hidden) grid--;
    if (grid == decl || !grid->grid_rank) return decl->name;
    size_t room = strlen(grid->name) + sizeof "coordinates(, -2147483648)";
    char *name = WF_NEW(&t->arena, char, room);
    snprintf(name, room, "coordinates(%s, %d)", grid->name, (int)(decl - grid) - 1);
    return name;
}

// Tables and then their copies lie in order, so each ends where the next begins, or earlier.
static void list_tables(wf_trace *t) {
    const wf_module *module = &t->code->module;
    size_t end = t->data.size;
    for (int i = module->table_count + t->code->copy_count - 1; i >= 0; i--) {
        bool copy = i >= module->table_count;
        const wf_table_decl *decl =
            &module->tables[copy ? t->code->copies[i - module->table_count].table : i];
        wf_table_header header;
        memcpy(&header, t->data.data + WF_HEADERS_AT + (size_t)i * sizeof header, sizeof header);
        size_t begin = (size_t)header.start * wf_type_size(decl->shape.type);
        add_array(t, table_name(t, decl), WF_ARRAY_TABLE, begin,
                  copy ? end - begin : (size_t)header.rows * wf_shape_bytes(decl->shape));
        end = begin;
    }
}

static void list_accumulators(wf_trace *t) {
    const wf_lowered *code = t->code;
    int first = t->array_count;
    for (int i = 0; i < code->layout.accumulator_count; i++) {
        const wf_accumulator *a = &code->layout.accumulators[i];
        size_t words = a->role == WF_ROLE_BEST ? WF_BEST_WORDS : wf_role_is_sum(a->role) ? 2 : 1;
        add_array(t, code->module.outputs[a->output].name, WF_ARRAY_OUTPUT, 0,
                  (size_t)a->cells * words * sizeof(uint64_t));
    }
    for (int i = 0; i < code->channel_count; i++)
        t->traffic[i].array =
            first + (int)(code->channels[i].accumulator - code->layout.accumulators);
}

void wf_list_arrays(wf_trace *t) {
    const wf_module *module = &t->code->module;
    for (int i = 0; i < module->input_count; i++)
        list_input(t, &module->inputs[i], &t->request->sample->columns[i]);
    list_tables(t);
    for (const wf_datum *d = t->code->data; d < t->code->data + t->code->datum_count; d++)
        if (d->var->array)
            add_array(t, d->var->name, WF_ARRAY_CONSTANT, d->at,
                      wf_shape_bytes(wf_datum_shape(module, d->var)));
    list_accumulators(t);
    t->touches = WF_NEW(&t->arena, wf_touch, (size_t)most_touches(t));
}

int wf_array_at(const wf_trace *t, size_t byte) {
    for (int i = 2 * t->code->module.input_count; i < t->array_count; i++) {
        const wf_array *array = &t->arrays[i];
        if (array->found.kind != WF_ARRAY_OUTPUT && byte - array->begin < array->size) return i;
    }
    return -1;
}

void wf_touch_lines(wf_trace *t, int array, int site, const uint64_t *places, size_t size,
                    wf_lanes active) {
    t->arrays[array].accesses += wf_lane_count(active);
    t->sites[site].bytes += (double)size * wf_lane_count(active);
    if (t->touch_count > most_touches(t) - WF_MOST_LANES) return;

    int shift = __builtin_ctz((unsigned)t->request->profile->line_bytes),
        grain = shift > 6 ? shift - 6 : 0;
    uint64_t bits = (UINT64_C(1) << (((size - 1) >> grain) + 1)) - 1;
    wf_touch *first = t->touches + t->touch_count, *end = first;
    WF_EACH_LANE (lane, active) {
        uint64_t line = places[lane] >> shift;
        wf_touch *touch = end;
        while (touch > first && touch[-1].line != line) touch--;
        if (touch > first) {
            touch--;
        } else {
            touch = end++;
            *touch = (wf_touch){0, line, array, site, 0, touch == first};
        }
        touch->used |= bits << ((places[lane] - (line << shift)) >> grain);
        touch->lanes++;
    }
    t->touch_count += (int)(end - first);
}
