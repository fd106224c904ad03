// format.c: reads Arrow's arrays in place, and copies only for nulls, bits or another type.
#include <inttypes.h>
#include <string.h>

#include "base/small.h"
#include "data/convert.h"
#include "format/arrow/arrow.h"

enum {
    MOST_LIST_VALUES = 1 << 23,
    MOST_COPIED_ENTRIES = 1 << 15, // so that they are still in the cache for the kernel
    PIECE = 1024,                  // values that are widened at once
};

// The offsets of some consecutive lists.
typedef struct lists {
    const uint8_t *offsets;
    size_t size; // of one
    int64_t count;
} lists;

// Where some consecutive entries of a batch lie. Places count from a buffer's start.
typedef struct span {
    const uint8_t *values;
    int64_t first, count;
    const uint8_t *offsets; // of the first entry's list, or NULL
    size_t offset_size;
    int null_step; // the outermost level that has a null among them, or -1
    // The levels at which whole entries may be null, and whether any other has a null.
    struct {
        const uint8_t *valid;
        int64_t first;
    } masks[WF_ARROW_DEEPEST];
    int mask_count;
    bool has_null_items;
    lists levels[WF_MAX_RANK]; // from the outside in
    int depth;
} span;

static int64_t load_offset(const uint8_t *offsets, size_t size, int64_t index) {
    int32_t narrow;
    int64_t wide;
    if (size == sizeof wide) return memcpy(&wide, offsets + index * 8, 8), wide;
    return memcpy(&narrow, offsets + index * 4, 4), narrow;
}

// Up to WORD bits from `at` on, and zeros from `end` on.
enum { WORD = 56 };
static inline uint64_t load_bits(const uint8_t *bits, uint64_t at, uint64_t end, uint64_t flip) {
    uint64_t word = 0;
    if (end - at >= 64)
        memcpy(&word, bits + at / 8, sizeof word);
    else
        for (uint64_t i = 0; i < 8 && at / 8 + i < (end + 7) / 8; i++)
            word |= (uint64_t)bits[at / 8 + i] << 8 * i;
    return (word ^ flip) >> at % 8 & ((UINT64_C(1) << wf_smaller(end - at, WORD)) - 1);
}

static int64_t next_null(const uint8_t *valid, int64_t begin, int64_t end) {
    for (int64_t at = begin; valid && at < end; at += WORD) {
        uint64_t nulls = load_bits(valid, at, end, UINT64_MAX);
        if (nulls) return at + __builtin_ctzll(nulls);
    }
    return end;
}

// Writes up to 63 bytes too many.
static void widen_bits(uint8_t *into, const uint8_t *bits, int64_t first, int64_t count) {
    for (int64_t at = 0; at < count; at += WORD) {
        uint64_t word = load_bits(bits, first + at, first + count, 0);
        for (int i = 0; i < WORD; i += 8) {
            uint64_t spread = (word >> i & 0xff) * 0x0101010101010101 & 0x8040201008040201;
            spread = (spread + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101;
            memcpy(into + at + i, &spread, sizeof spread);
        }
    }
}

static bool is_well_formed(const struct ArrowArray *array, const wf_arrow_step *step, int64_t begin,
                           int64_t end) {
    if (step->is_string)
        return array && begin >= 0 && begin <= end && end <= array->length && array->offset >= 0 &&
               array->offset <= INT64_MAX / 8 - end && array->n_buffers == 3 && array->buffers &&
               (begin == end || array->buffers[1]);
    int buffers = step->kind == WF_ARROW_LIST || step->kind == WF_ARROW_VALUES ? 2 : 1;
    return array && begin >= 0 && begin <= end && end <= array->length && array->offset >= 0 &&
           array->offset <= INT64_MAX / 8 - end && array->n_buffers == buffers && array->buffers &&
           (buffers == 1 || begin == end || array->buffers[1]) &&
           (step->kind == WF_ARROW_VALUES || (array->children && step->child < array->n_children));
}

static int64_t offset_of(const lists *l, int64_t index) {
    return l->count ? load_offset(l->offsets, l->size, index) : 0;
}

static bool rises(const lists *l) {
    for (int64_t i = 0; i < l->count; i++)
        if (offset_of(l, i) > offset_of(l, i + 1)) return false;
    return true;
}

// How many items lie before one of a span's entries, `depth` lists down.
static int64_t items_before(const span *s, int64_t entry, int depth) {
    for (const lists *l = s->levels; l < s->levels + depth; l++)
        entry = offset_of(l, entry) - offset_of(l, 0);
    return entry;
}

// Follows entries down to their values. Returns false if the arrays on the way are malformed.
static bool locate_values(const wf_arrow_column *column, const struct ArrowArray *array,
                          int64_t begin, int64_t end, span *out) {
    out->offsets = NULL;
    out->depth = 0;
    out->levels[0].count = 0;
    out->null_step = -1;
    out->mask_count = out->has_null_items = 0;
    bool of_entries = true;
    for (const wf_arrow_step *step = column->steps;; array = array->children[step++->child]) {
        if (step->are_null) { // there are no buffers
            if (begin < end && out->null_step < 0) out->null_step = (int)(step - column->steps);
            out->has_null_items |= begin < end;
            out->values = NULL;
            out->first = 0;
            out->count = end - begin;
            return array && begin >= 0 && begin <= end && end <= array->length;
        }
        if (!is_well_formed(array, step, begin, end)) return false;
        begin += array->offset;
        end += array->offset;
        if (next_null(array->null_count ? array->buffers[0] : NULL, begin, end) < end) {
            if (out->null_step < 0) out->null_step = (int)(step - column->steps);
            out->has_null_items |= !of_entries;
            out->masks[out->mask_count].valid = array->buffers[0];
            out->masks[out->mask_count++].first = begin;
        }
        of_entries &= step->kind == WF_ARROW_STRUCT;
        if (step->kind == WF_ARROW_VALUES) {
            out->values = array->buffers[1];
            out->first = begin;
            out->count = end - begin;
            return true;
        }
        if (step->kind == WF_ARROW_LIST) {
            lists *l = &out->levels[out->depth++];
            *l = (lists){array->buffers[1], (size_t)step->size, end - begin};
            if (l->count) l->offsets += begin * step->size;
            if (column->stored.nested && !rises(l)) return false;
            out->offsets = out->levels->offsets;
            out->offset_size = out->levels->size;
            end = offset_of(l, l->count);
            begin = offset_of(l, 0);
            if (!step->is_string) continue;
            out->values = array->buffers[2];
            out->first = begin;
            if (begin < 0 || begin > end) return false;
            out->count = end - begin;
            return !out->count || out->values;
        } else if (step->kind == WF_ARROW_FIXED) {
            if (end > INT64_MAX / step->size) return false;
            begin *= step->size;
            end *= step->size;
        }
    }
}

// The values of a nested input's hidden list are the ends of its lists.
static bool locate(const wf_arrow_column *column, const struct ArrowArray *array, int64_t begin,
                   int64_t end, span *out) {
    if (!locate_values(column, array, begin, end, out)) return false;
    if (column->input.level) out->count = out->levels[column->input.level].count;
    return true;
}

static size_t batch_of(const wf_arrow_data *data, uint64_t entry) {
    size_t low = 0;
    for (size_t left = data->batch_count; left > 1; left -= left / 2)
        if (data->starts[low + left / 2] <= entry) low += left / 2;
    return low;
}

static uint64_t cut(const void *selection, uint64_t begin, uint64_t target) {
    const wf_arrow_column *column = selection;
    const wf_arrow_data *data = column->data;
    size_t batch = batch_of(data, begin);
    uint64_t start = data->starts[batch];
    if (target > data->starts[batch + 1]) target = data->starts[batch + 1];
    span s;
    if (target - begin > MOST_COPIED_ENTRIES &&
        locate(column, &data->batches[batch], (int64_t)(begin - start),
               (int64_t)(begin - start) + MOST_COPIED_ENTRIES, &s) &&
        s.null_step >= 0)
        target = begin + MOST_COPIED_ENTRIES;
    while (column->input.shape.open && target - begin > 1 &&
           locate(column, &data->batches[batch], (int64_t)(begin - start),
                  (int64_t)(target - start), &s) &&
           s.count > MOST_LIST_VALUES)
        target = begin + (target - begin) / 2;
    return target;
}

// One chunk on its way into a slot's buffers.
typedef struct reading {
    const wf_arrow_column *column;
    const struct ArrowArray *batch;
    int64_t first;  // the chunk's first entry, within the batch
    size_t entries; // that are done
    size_t count;   // of their values
    int64_t size;   // of a stored value
    int list_step;  // that into the dimension which the input leaves open, or -1
    struct wf_plain_slot *slot;
    size_t defaults;
} reading;

static wf_status malformed(const reading *r, wf_error *err) {
    return wf_fail(err, WF_EDATA,
                   "the Arrow arrays of column '%s' are malformed, or do not have "
                   "the lengths that their offsets need",
                   r->column->name);
}

static wf_status make_room(reading *r, size_t count, uint8_t **into, wf_error *err) {
    size_t size = wf_type_size(r->column->input.shape.type), kept = r->count * size;
    if (count > WF_MAX_CHUNK - r->count)
        return wf_fail(err, WF_EDATA, "a list of '%s' has more than 2^30 values", r->column->name);
    wf_buffer *values = &r->slot->values;
    if (!values->bytes || kept + count * size > values->capacity)
        WF_TRY(wf_buffer_reserve(values, 2 * kept + count * size, kept, err));
    *into = values->bytes + kept;
    return WF_OK;
}

// Counts entries as done, whose values have been. With no `s`, it is one entry.
static wf_status close_entries(reading *r, const span *s, size_t entries, size_t count,
                               wf_error *err) {
    const wf_shape *shape = &r->column->input.shape;
    if (shape->open) {
        int32_t *offsets = (int32_t *)r->slot->offsets.bytes + r->entries;
        int64_t items = (int64_t)count / wf_shape_width(shape), before = 0;
        bool stored = s && s->offsets;
        const wf_input *input = &r->column->input;
        int depth = !stored || !r->column->stored.nested ? 0
                    : input->level                       ? input->level
                                                         : s->depth;
        int64_t base = stored && !depth ? load_offset(s->offsets, s->offset_size, 0) : 0;
        for (int64_t i = 1, each = items / (int64_t)entries; i <= (int64_t)entries; i++) {
            int64_t end = depth    ? items_before(s, i, depth)
                          : stored ? load_offset(s->offsets, s->offset_size, i)
                                   : i * each;
            if (end < base + before || end > base + items) return malformed(r, err);
            before = end - base;
            offsets[i] = offsets[0] + (int32_t)before;
        }
    }
    r->entries += entries;
    r->count += count;
    return WF_OK;
}

static bool is_as_declared(const reading *r) {
    wf_type type = r->column->input.shape.type;
    return !r->column->input.level && r->column->stored.type == type &&
           (size_t)r->size == wf_type_size(type);
}

static wf_status put_ends(const reading *r, const span *s, int32_t *into) {
    int level = r->column->input.level;
    const lists *l = &s->levels[level];
    for (int64_t entry = 0, at = 0; entry < s->levels->count; entry++) {
        int64_t base = offset_of(l, at), stop = items_before(s, entry + 1, level);
        if (offset_of(l, stop) - base > WF_MAX_CHUNK)
            return wf_fail(&r->slot->flaw.error, WF_EFAULT, "it has more than 2^30 items");
        for (; at < stop; at++) into[at] = (int32_t)(offset_of(l, at + 1) - base);
    }
    return WF_OK;
}

// WF_EFAULT if a value does not fit, with the flaw's message.
static wf_status convert(const reading *r, const span *s, uint8_t *into) {
    const wf_input *input = &r->column->input;
    if (input->level) return put_ends(r, s, (int32_t *)into);
    wf_type from = r->column->stored.type, to = input->shape.type;
    bool packed = (size_t)r->size != wf_type_size(from);
    if (from == to && !r->size) return widen_bits(into, s->values, s->first, s->count), WF_OK;
    for (int64_t done = 0, count; done < s->count; done += count) {
        union {
            float floats[PIECE];
            uint8_t bools[PIECE + 64];
        } widened;
        count = packed && s->count - done > PIECE ? PIECE : s->count - done;
        const void *values = s->values + (s->first + done) * r->size;
        if (packed && r->size) wf_widen_halves(widened.floats, values, (size_t)count);
        if (!r->size) widen_bits(widened.bools, s->values, s->first + done, count);
        if (packed) values = &widened;
        size_t good =
            wf_convert(to, into + (size_t)done * wf_type_size(to), from, values, (size_t)count);
        if (good < (size_t)count)
            return wf_fail(&r->slot->flaw.error, WF_EFAULT,
                           "input '%s' is declared %s, which cannot hold the value %s unchanged; "
                           "declare it %s",
                           input->name, wf_type_name(to), wf_format_value(from, values, good).text,
                           wf_type_name(from));
    }
    return WF_OK;
}

// An entry that has a null anywhere in it takes the default as a whole.
static wf_status put_default(reading *r, const span *s, wf_error *err) {
    const wf_input *input = &r->column->input;
    if (input->shape.open && s->null_step > r->list_step)
        return wf_fail(&r->slot->flaw.error, WF_EFAULT, "an item of the list is null");
    if (!input->optional)
        return wf_fail(&r->slot->flaw.error, WF_EFAULT, "it is null, and input '%s' has no default",
                       input->name);
    size_t count = (size_t)wf_shape_width(&input->shape);
    if (input->shape.open) count *= (size_t)input->fallback_length;
    uint8_t *into;
    WF_TRY(make_room(r, count, &into, err));
    r->defaults++;
    if (count) memcpy(into, input->fallback, count * wf_type_size(input->shape.type));
    return close_entries(r, NULL, 1, count, err);
}

// A bit for each null among up to WORD entries from `at` on.
static uint64_t nulls_at(const span *s, uint64_t at, uint64_t entries) {
    uint64_t nulls = 0;
    for (int i = 0; i < s->mask_count; i++)
        nulls |= load_bits(s->masks[i].valid, s->masks[i].first + at, s->masks[i].first + entries,
                           UINT64_MAX);
    return nulls;
}

// Whether entries can be copied as they lie, with the default in place of each null. A list must be
// as empty as its default.
static bool takes_default_in_place(const wf_input *input, const span *s, size_t entries) {
    if (!input->optional || s->has_null_items) return false;
    if (!input->shape.open) return true;
    if (!s->offsets || input->fallback_length) return false;
    for (uint64_t at = 0; at < entries; at += WORD) {
        for (uint64_t nulls = nulls_at(s, at, entries); nulls; nulls &= nulls - 1) {
            const uint8_t *offset = s->offsets + (at + __builtin_ctzll(nulls)) * s->offset_size;
            if (load_offset(offset, s->offset_size, 0) != load_offset(offset, s->offset_size, 1))
                return false;
        }
    }
    return true;
}

static wf_status convert_with_defaults(reading *r, const span *s, size_t entries, uint8_t *into) {
    const wf_input *input = &r->column->input;
    if (s->null_step < 0) return convert(r, s, into);
    bool copies = is_as_declared(r) && !input->shape.open && s->mask_count;
    if (!copies) WF_TRY(convert(r, s, into));
    size_t nulls = 0;
    for (int i = 0; i < s->mask_count && !input->shape.open; i++)
        nulls = wf_copy_present(into, copies && !i ? s->values + s->first * r->size : into, entries,
                                wf_shape_bytes(input->shape), s->masks[i].valid,
                                (size_t)s->masks[i].first, input->fallback);
    bool counted = s->mask_count == 1 && !input->shape.open;
    r->defaults += counted ? nulls : 0;
    for (uint64_t at = 0; !counted && at < entries; at += WORD)
        r->defaults += (size_t)__builtin_popcountll(nulls_at(s, at, entries));
    return WF_OK;
}

// Copies the next entries at once if it can, and else each half of them in turn.
static wf_status copy_entries(reading *r, size_t entries, wf_error *err) {
    int64_t begin = r->first + (int64_t)r->entries;
    span s;
    if (!locate(r->column, r->batch, begin, begin + (int64_t)entries, &s)) return malformed(r, err);
    const wf_input *input = &r->column->input;
    if (s.null_step < 0 || takes_default_in_place(input, &s, entries)) {
        uint8_t *into;
        WF_TRY(make_room(r, (size_t)s.count, &into, err));
        if (!convert_with_defaults(r, &s, entries, into))
            return close_entries(r, &s, entries, (size_t)s.count, err);
    }
    if (entries == 1) return s.null_step < 0 ? WF_EFAULT : put_default(r, &s, err);
    WF_TRY(copy_entries(r, entries / 2, err));
    return copy_entries(r, entries - entries / 2, err);
}

// From the flaw on, entries are zeros or empty lists.
static wf_status blank_rest(reading *r, size_t entries, uint64_t begin, wf_error *err) {
    const wf_shape *shape = &r->column->input.shape;
    wf_flaw *flaw = &r->slot->flaw;
    flaw->entry = r->entries;
    wf_error_prefix(&flaw->error, "entry %" PRIu64 ", column '%s': ", begin + r->entries,
                    r->column->name);
    size_t rest = entries - r->entries;
    size_t count = shape->open ? 0 : rest * (size_t)wf_shape_width(shape);
    uint8_t *into;
    WF_TRY(make_room(r, count, &into, err));
    memset(into, 0, count * wf_type_size(shape->type));
    return close_entries(r, NULL, rest, count, err);
}

static wf_status read_values(const void *selection, void *state, int index, uint64_t begin,
                             uint64_t end, wf_stored_values *out, wf_error *err) {
    const wf_arrow_column *column = selection;
    const wf_shape *shape = &column->input.shape;
    size_t batch = batch_of(column->data, begin), entries = end - begin;
    reading r = {column, &column->data->batches[batch],
                 (int64_t)(begin - column->data->starts[batch]), .list_step = -1,
                 .slot = &((wf_plain_state *)state)->slots[index]};
    const wf_arrow_step *step = column->steps;
    for (; step->kind != WF_ARROW_VALUES; step++)
        if (r.list_step < 0 && step->kind != WF_ARROW_STRUCT)
            r.list_step = (int)(step - column->steps);
    r.size = step->size;
    *out = (wf_stored_values){0};
    if (shape->open) {
        WF_TRY(wf_buffer_reserve(&r.slot->offsets, (entries + 1) * sizeof(int32_t), 0, err));
        out->offsets = memset(r.slot->offsets.bytes, 0, sizeof(int32_t));
    }

    span s;
    if (!locate(column, r.batch, r.first, r.first + (int64_t)entries, &s))
        return malformed(&r, err);
    if (s.null_step < 0 && s.count > 0 && s.count <= WF_MAX_CHUNK && is_as_declared(&r)) {
        out->values = s.values + s.first * r.size;
        out->count = (size_t)s.count;
        return close_entries(&r, &s, entries, out->count, err);
    }
    wf_status status = copy_entries(&r, entries, err);
    if (status == WF_EFAULT) {
        status = blank_rest(&r, entries, begin, err);
        out->flaw = &r.slot->flaw;
    }
    out->values = r.slot->values.bytes;
    out->count = r.count;
    out->defaults = r.defaults;
    if (is_as_declared(&r) && s.values) out->next = s.values + (s.first + s.count) * r.size;
    return status;
}

const wf_format wf_arrow_format = {
    .name = "arrow", .cut = cut, WF_PLAIN_STATE, .decode = read_values};
