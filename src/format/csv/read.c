// read.c: one pass over a chunk's text fills all its columns, one block at a time.
#include "format/csv/read.h"

#include <stdlib.h>
#include <string.h>

#include "data/buffer.h"

enum { MOST_CHUNK_BLOCKS = 16 };

typedef struct slot_state {
    wf_buffer values, offsets;
    size_t count; // of values
    size_t defaults;
    bool is_list;
    // What was last parsed into it.
    const wf_csv_selection *selection;
    uint64_t begin, end;
    const wf_flaw *flaw;
} slot_state;

typedef struct csv_state {
    wf_buffer text;
    int slot_count;
    wf_flaw *flaws; // by the first slot of a selection
    slot_state slots[];
} csv_state;

// The last block that starts at or before an entry.
static size_t block_of(const wf_csv_index *index, uint64_t entry) {
    size_t low = 0;
    for (size_t left = index->count + 1; left > 1; left -= left / 2)
        if (index->blocks[low + left / 2].first_entry <= entry) low += left / 2;
    return low;
}

uint64_t wf_csv_cut(const void *selection, uint64_t begin, uint64_t target) {
    const wf_csv_index *index = &((const wf_csv_selection *)selection)->index;
    size_t first = block_of(index, begin), last = block_of(index, target);
    if (last == first) return target;
    if (last > first + MOST_CHUNK_BLOCKS) last = first + MOST_CHUNK_BLOCKS;
    return index->blocks[last].first_entry;
}

void *wf_csv_new_state(int slots, const wf_extents *fetched) {
    (void)fetched;
    csv_state *state = calloc(1, sizeof *state + (size_t)slots * sizeof state->slots[0]);
    if (!state) return NULL;
    state->slot_count = slots;
    state->flaws = calloc((size_t)slots + 1, sizeof *state->flaws);
    if (state->flaws) return state;
    free(state);
    return NULL;
}

void wf_csv_forget(void *opaque) {
    csv_state *state = opaque;
    for (int i = 0; i < state->slot_count; i++) state->slots[i].selection = NULL;
}

void wf_csv_free_state(void *opaque) {
    csv_state *state = opaque;
    for (int i = 0; i < state->slot_count; i++) {
        wf_buffer_release(&state->slots[i].values);
        wf_buffer_release(&state->slots[i].offsets);
    }
    wf_buffer_release(&state->text);
    free(state->flaws);
    free(state);
}

typedef struct parser {
    const wf_csv_selection *csv;
    csv_state *state;
    const char *end; // of the block's text
    size_t entry;    // within the chunk
    int column;      // where the flaw is, or -1
    wf_error *err;
} parser;

static inline void store(wf_type type, uint8_t *values, size_t index, wf_scalar value) {
    if (type == WF_F64 || type == WF_I64)
        ((uint64_t *)values)[index] = value;
    else if (type == WF_F32 || type == WF_I32)
        ((uint32_t *)values)[index] = (uint32_t)value;
    else
        wf_scalar_store(type, values, index, value);
}

static wf_status refuse_empty(const wf_input *input, wf_text_cell cell, wf_error *err) {
    return wf_fail(err, WF_EFAULT,
                   "the cell %s%.*s%s, and input '%s' has no default; declare one, as in `%s%s`",
                   cell.size ? "holds '" : "is empty", (int)cell.size, cell.text,
                   cell.size ? "'" : "", input->name, input->name,
                   input->shape.open   ? "[] = {}"
                   : input->shape.rank ? "[...] = {0}"
                                       : " = 0");
}

static wf_status parse_value(const parser *p, const wf_csv_target *target, wf_text_cell cell,
                             wf_scalar *out) {
    return wf_parse_cell(cell, target->marks, target->input->shape.type, out, p->err) ? WF_EFAULT
                                                                                      : WF_OK;
}

static wf_status append(slot_state *slot, wf_type type, wf_scalar value, wf_error *err) {
    size_t size = wf_type_size(type), kept = slot->count * size;
    if (kept + size > slot->values.capacity)
        WF_TRY(wf_buffer_reserve(&slot->values, 2 * kept + size, kept, err));
    store(type, slot->values.bytes, slot->count++, value);
    return WF_OK;
}

static wf_status parse_list(const parser *p, const wf_input *input, wf_text_cell cell,
                            slot_state *slot) {
    wf_type type = input->shape.type;
    size_t width = (size_t)wf_shape_width(&input->shape), before = slot->count;
    size_t declared = input->shape.open ? (size_t)input->fallback_length * width : width;
    wf_text_cell item;
    if (wf_cell_is_empty(cell)) {
        if (!input->optional) return refuse_empty(input, cell, p->err);
        slot->defaults++;
        for (size_t i = 0; i < declared; i++)
            WF_TRY(append(slot, type, wf_scalar_load(type, input->fallback, i), p->err));
        return WF_OK;
    }
    if (!wf_cell_is_list(cell))
        return wf_fail(p->err, WF_EFAULT, "'%.*s' is not a list, such as [1, 2.5]",
                       cell.size < 60 ? (int)cell.size : 60, cell.text);
    while (wf_next_item(&cell, &item)) {
        wf_scalar value;
        if (wf_parse_cell(item, WF_DECIMAL_POINTS, type, &value, p->err)) return WF_EFAULT;
        WF_TRY(append(slot, type, value, p->err));
    }
    size_t count = slot->count - before;
    if (input->shape.open ? count % width == 0 : count == width) return WF_OK;
    return wf_fail(p->err, WF_EFAULT, "the list has %zu value%s, but input '%s' takes %zu%s", count,
                   count == 1 ? "" : "s", input->name, width,
                   input->shape.open ? " at a time" : "");
}

static wf_status deliver(const parser *p, const wf_csv_target *target, wf_text_cell cell) {
    const wf_input *input = target->input;
    slot_state *slot = &p->state->slots[target->slot];
    if (!target->stride) {
        WF_TRY(parse_list(p, input, cell, slot));
        if (slot->is_list)
            ((int32_t *)slot->offsets.bytes)[p->entry + 1] =
                (int32_t)(slot->count / (size_t)wf_shape_width(&input->shape));
        return WF_OK;
    }
    wf_scalar value;
    if (!wf_cell_is_empty(cell))
        WF_TRY(parse_value(p, target, cell, &value));
    else if (input->optional && !input->shape.open)
        value = wf_scalar_load(input->shape.type, input->fallback, (size_t)target->element);
    else if (input->optional)
        return wf_fail(p->err, WF_EFAULT, "the cell is empty, and is one of a list's values");
    else
        return refuse_empty(input, cell, p->err);
    slot->defaults += wf_cell_is_empty(cell);
    store(input->shape.type, slot->values.bytes,
          p->entry * (size_t)target->stride + (size_t)target->element, value);
    return WF_OK;
}

// Each of these two returns the end of the cell, or NULL if it is not a plain one.

static inline const char *pass_plain_cell(const wf_csv_dialect *dialect, const char *at) {
    if ((unsigned char)*at <= '"' || dialect->separator == ' ') return NULL;
    while (*at != dialect->separator && *at != dialect->line_end) at++;
    return at;
}

static inline const char *parse_plain_cell(const parser *p, const wf_csv_target *target,
                                           const char *at) {
    const wf_csv_dialect *dialect = &p->csv->dialect;
    wf_type type = target->input->shape.type;
    wf_scalar value;
    while (*at == ' ') at++;
    if (!target->stride || !(at = wf_scan_number(at, p->end, target->mark, type, &value)))
        return NULL;
    if (*at != dialect->separator && *at != dialect->line_end && (*at != '\r' || *++at != '\n'))
        return NULL;
    store(type, p->state->slots[target->slot].values.bytes,
          p->entry * (size_t)target->stride + (size_t)target->element, value);
    return at;
}

// Returns the start of the next record through *start. A flaw is WF_EFAULT.
static wf_status parse_record(parser *p, const char **start) {
    const wf_csv_dialect *dialect = &p->csv->dialect;
    const wf_csv_target *target = p->csv->targets; // the last has no column
    const char *at = *start;
    int column = 0, used = 0;
    for (bool more = true; more; column++) {
        const char *behind = NULL;
        if (target->column != column)
            behind = column < dialect->columns ? pass_plain_cell(dialect, at) : NULL;
        else if (target[1].column != column && (behind = parse_plain_cell(p, target, at)))
            target++;
        if (!behind) {
            wf_text_cell cell;
            if (!(behind = wf_scan_cell(dialect, at, p->end, &cell)))
                return wf_fail(p->err, WF_EDATA, "the file changed during the run");
            if (cell.size) used = column + 1;
            for (p->column = column; target->column == column; target++)
                WF_TRY(deliver(p, target, cell));
        }
        at = behind;
        if (*at == dialect->separator && *at != ' ')
            at++;
        else
            more = wf_next_cell(dialect, &at);
    }
    p->column = -1;
    if (column != dialect->columns && wf_check_cell_count(dialect, column, used, p->err))
        return WF_EFAULT;
    *start = at;
    return WF_OK;
}

// A wrong number of cells explains a strange cell, so it is reported first.
static void place_flaw(parser *p, const char *record, uint64_t at) {
    wf_record cells = {0};
    if (wf_split_record(&p->csv->dialect, record, p->end, &cells) &&
        wf_check_cell_count(&p->csv->dialect, cells.count, cells.used, p->err))
        p->column = -1;
    wf_csv_prefix_place(p->csv->file, &p->csv->dialect, at, p->column, p->err);
}

// Parses the block's share of the entries from `begin` up to `end`.
static wf_status parse_block(parser *p, const wf_csv_block *block, uint64_t begin, uint64_t end) {
    const wf_csv_dialect *dialect = &p->csv->dialect;
    size_t size = block[1].at - block->at;
    if (block[1].first_entry < end) end = block[1].first_entry;
    if (block->first_entry == end) return WF_OK;
    WF_TRY(wf_buffer_reserve(&p->state->text, size + 2, 0, p->err));
    char *text = (char *)p->state->text.bytes;
    WF_TRY(wf_input_file_read(p->csv->file, block->at, size, text, p->err));
    text[size] = dialect->line_end;
    text[size + 1] = 0;
    p->end = text + size + 1;
    const char *at = text, *next;
    for (uint64_t entry = block->first_entry; entry < end;) {
        if (!at || at >= p->end)
            return wf_fail(p->err, WF_EDATA, "the file changed during the run");
        if (wf_may_be_no_record(dialect, at) && (next = wf_skip_line(dialect, at, p->end))) {
            at = next;
        } else if (entry++ < begin) {
            next = (const char *)rawmemchr(at, dialect->line_end) + 1;
            bool quoted = memchr(at, '"', (size_t)(next - at));
            at = quoted ? wf_split_record(dialect, at, p->end, &(wf_record){0}) : next;
        } else {
            p->column = -1;
            wf_status status = parse_record(p, &at);
            if (status == WF_EFAULT) place_flaw(p, at, block->at + (uint64_t)(at - text));
            WF_TRY(status);
            p->entry++;
        }
    }
    return WF_OK;
}

static wf_status prepare_slot(const wf_csv_target *target, size_t entries, slot_state *slot,
                              wf_error *err) {
    const wf_shape *shape = &target->input->shape;
    slot->selection = NULL;
    slot->defaults = 0;
    slot->count = entries * (size_t)target->stride;
    slot->is_list = !target->stride && shape->open;
    WF_TRY(wf_buffer_reserve(&slot->values, slot->count * wf_type_size(shape->type), 0, err));
    if (!slot->is_list) return WF_OK;
    WF_TRY(wf_buffer_reserve(&slot->offsets, (entries + 1) * sizeof(int32_t), 0, err));
    *(int32_t *)slot->offsets.bytes = 0;
    return WF_OK;
}

// From a flaw on, entries are zeros or empty lists.
static wf_status blank_rest(const wf_csv_target *target, size_t good, size_t entries,
                            slot_state *slot, wf_error *err) {
    const wf_shape *shape = &target->input->shape;
    size_t width = (size_t)(target->stride ? target->stride : wf_shape_width(shape));
    if (slot->is_list) {
        int32_t *offsets = (int32_t *)slot->offsets.bytes;
        for (size_t i = good; i < entries; i++) offsets[i + 1] = offsets[good];
        slot->count = (size_t)offsets[good] * width;
        return WF_OK;
    }
    size_t size = width * wf_type_size(shape->type);
    WF_TRY(wf_buffer_reserve(&slot->values, entries * size, good * size, err));
    memset(slot->values.bytes + good * size, 0, (entries - good) * size);
    slot->count = entries * width;
    return WF_OK;
}

static wf_status parse_chunk(const wf_csv_selection *csv, csv_state *state, uint64_t begin,
                             uint64_t end, wf_error *err) {
    const wf_csv_target *targets = csv->targets, *last = targets + csv->target_count;
    for (const wf_csv_target *t = targets; t < last; t++)
        if (!t->element) WF_TRY(prepare_slot(t, end - begin, &state->slots[t->slot], err));
    wf_flaw *flaw = &state->flaws[targets->slot];
    parser p = {csv, state, .err = &flaw->error};
    wf_status status = WF_OK;
    const wf_csv_block *block = &csv->index.blocks[block_of(&csv->index, begin)];
    for (; !status && block->first_entry < end; block++)
        status = parse_block(&p, block, begin, end);
    if (status && status != WF_EFAULT) return wf_fail(err, status, "%s", flaw->error.message);
    flaw->entry = p.entry;
    for (const wf_csv_target *t = targets; t < last; t++) {
        slot_state *slot = &state->slots[t->slot];
        if (t->element) continue;
        if (status) WF_TRY(blank_rest(t, p.entry, end - begin, slot, err));
        slot->selection = csv;
        slot->begin = begin;
        slot->end = end;
        slot->flaw = status ? flaw : NULL;
    }
    return WF_OK;
}

wf_status wf_csv_read(const void *selection, void *state, int index, uint64_t begin, uint64_t end,
                      wf_stored_values *out, wf_error *err) {
    slot_state *slot = &((csv_state *)state)->slots[index];
    if (slot->selection != selection || slot->begin != begin || slot->end != end)
        WF_TRY(parse_chunk(selection, state, begin, end, err));
    *out =
        (wf_stored_values){.values = slot->values.bytes, .count = slot->count, .flaw = slot->flaw};
    out->defaults = slot->defaults;
    if (slot->is_list) out->offsets = (const int32_t *)slot->offsets.bytes;
    return WF_OK;
}
