// page_values.c: turns pages into columns.
//
// A page is verified and unpacked whole. The one copy that follows takes just the wanted elements,
// and decodes them on the way.
#include "format/root/page_values.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/fuzzing.h"
#include "base/small.h"
// One read of one column.
typedef struct reading {
    const wf_ntuple_selection *selection;
    const wf_ntuple_index *index;
    wf_root_workspace *workspace;
    uint64_t begin, end;
    wf_error *err;
} reading;

static size_t elements_in(const wf_ntuple_page *page) { return page[1].first - page->first; }

// Spare room costs nothing until it is touched, while a buffer that is outgrown leaves a hole.
static wf_status reserve(const reading *r, wf_buffer *buffer, size_t size) {
    if (buffer->bytes && size <= buffer->capacity) return WF_OK;
    return wf_buffer_reserve(buffer, 2 * size, 0, r->err);
}

static wf_status unpack(const reading *r, const wf_ntuple_page *page, wf_buffer *into) {
    size_t packed_size = page->stored.size;
    size_t size = wf_ntuple_page_bytes(page->coding, elements_in(page));
    size_t record_size = wf_ntuple_record_bytes(page);
    wf_buffer *spare = packed_size == size ? into : &r->workspace->record;
    const uint8_t *record;
    WF_TRY(reserve(r, spare, record_size));
    WF_TRY(wf_extents_get(r->workspace->fetched, r->selection->file, page->stored.position,
                          record_size, spare, &record, r->err));
    r->workspace->baskets_read++;
    wf_root_bytes behind = {.start = record, .size = record_size, .at = packed_size};
    if (page->has_checksum && !wf_checks_out(wf_ntuple_number(&behind, sizeof(uint64_t)) ==
                                             XXH3_64bits(record, packed_size)))
        return wf_fail(r->err, WF_EDATA, "damaged: it fails its checksum");
    if (spare == into && record != into->bytes) memcpy(into->bytes, record, size);
    if (spare == into) return WF_OK;
    WF_TRY(wf_root_check_blocks(record, packed_size, size, r->err));
    WF_TRY(reserve(r, into, size));
    return wf_root_unpack(&r->workspace->unpacker, record, packed_size, into->bytes, r->err);
}

static wf_status load_page(const reading *r, const wf_ntuple_page *page, wf_buffer *into) {
    wf_status status = unpack(r, page, into);
    if (status) wf_error_prefix(r->err, "page at byte %" PRIu64 ": ", page->stored.position);
    return status;
}

static wf_status too_many(const reading *r) {
    return wf_fail(r->err, WF_EDATA, "a chunk would hold more than 2^30 of its values");
}

static wf_status misfit(const reading *r, uint32_t cluster) {
    return wf_fail(r->err, WF_EDATA,
                   "cluster at entry %" PRIu64 ": damaged: its lists do not fit their values",
                   r->selection->first_entries[cluster]);
}

// Gives the ends of the lists in a page, each counted from its cluster's first item.
static wf_status load_ends(const reading *r, const wf_ntuple_page *page, wf_ntuple_held *held,
                           const uint64_t **out) {
    if (held->page != page) {
        held->page = NULL;
        wf_buffer *object = &r->workspace->object;
        size_t count = elements_in(page);
        WF_TRY(load_page(r, page, object));
        WF_TRY(reserve(r, &held->bytes, count * sizeof **out));
        wf_ntuple_decode((wf_ntuple_elements){page->coding, object->bytes, count}, 0, count, WF_U64,
                         held->bytes.bytes);
        held->page = page;
    }
    *out = (const uint64_t *)held->bytes.bytes;
    return WF_OK;
}

// Appends the offsets of `count` lists, the first of which starts at item `start`. Tells whether
// their ends rise.
static bool append_offsets(const uint64_t *restrict ends, size_t count, uint64_t start,
                           uint32_t *restrict offsets) {
    uint64_t signs = ends[0] | (ends[0] - start);
    uint32_t shift = offsets[0] - (uint32_t)start;
    for (size_t i = 1; i < count; i++) signs |= ends[i] | (ends[i] - ends[i - 1]);
    for (size_t i = 0; i < count; i++) offsets[i + 1] = (uint32_t)ends[i] + shift;
    return signs <= INT64_MAX;
}

// Brings a cursor's offsets to the entries of this read. An index has one element for each entry.
static wf_status read_lists(const reading *r, wf_ntuple_cursor *cursor) {
    if (cursor->begin == r->begin && cursor->end == r->end) return WF_OK;
    cursor->end = 0;
    WF_TRY(reserve(r, &cursor->offsets, (r->end - r->begin + 1) * sizeof(int32_t)));
    uint32_t *offsets = (uint32_t *)cursor->offsets.bytes;
    const uint64_t *first_entries = r->selection->first_entries, *ends;
    uint32_t cluster = wf_ntuple_cluster_of(r->selection, r->begin);
    uint64_t start = 0;
    if (r->begin > first_entries[cluster]) {
        const wf_ntuple_page *before = wf_ntuple_page_of(r->index->lists, r->begin - 1);
        if (before->coding) {
            WF_TRY(load_ends(r, before, &cursor->held_lists, &ends));
            start = ends[r->begin - 1 - before->first];
        }
        if (start > INT64_MAX) return misfit(r, cluster);
    }
    cursor->first_item = start;
    offsets[0] = 0;

    const wf_ntuple_page *page = wf_ntuple_page_of(r->index->lists, r->begin);
    for (uint64_t at = r->begin; at < r->end; page++) {
        if (at == first_entries[cluster + 1]) cluster++, start = 0;
        size_t count = wf_smaller(page[1].first, r->end) - at;
        if (page->coding) {
            WF_TRY(load_ends(r, page, &cursor->held_lists, &ends));
            ends += at - page->first;
            if (!append_offsets(ends, count, start, offsets)) return misfit(r, cluster);
            if (ends[count - 1] - start > WF_MAX_CHUNK - offsets[0]) return too_many(r);
            start = ends[count - 1];
        } else {
            for (size_t i = 1; i <= count; i++) offsets[i] = offsets[0];
        }
        offsets += count;
        at += count;
    }
    cursor->begin = r->begin;
    cursor->end = r->end;
    return WF_OK;
}

static wf_status read_elements(const reading *r, wf_ntuple_held *held, uint64_t first, uint64_t end,
                               uint8_t *into) {
    wf_type type = r->index->shape.type;
    const wf_ntuple_page *page = wf_ntuple_page_of(r->index->values, first);
    for (uint64_t at = first; at < end; page++) {
        size_t count = wf_smaller(page[1].first, end) - at;
        if (page->coding) {
            // All columns pass their finished pages through one buffer, which so stays in the
            // cache.
            bool hold = held->page == page || end < page[1].first;
            wf_buffer *buffer = hold ? &held->bytes : &r->workspace->object;
            if (held->page != page) {
                held->page = NULL;
                WF_TRY(load_page(r, page, buffer));
                if (hold) held->page = page;
            }
            wf_ntuple_decode((wf_ntuple_elements){page->coding, buffer->bytes, elements_in(page)},
                             at - page->first, count, type, into);
        } else {
            memset(into, 0, count * wf_type_size(type));
        }
        into += count * wf_type_size(type);
        at += count;
    }
    return WF_OK;
}

// Finds the first element of the lists that were read, once each cluster is known to hold its
// share. Those that end within the read must be used up, so the elements follow each other.
static wf_status locate_items(const reading *r, const wf_ntuple_cursor *lists, uint64_t width,
                              uint64_t *first) {
    const uint64_t *first_entries = r->selection->first_entries;
    const uint64_t *starts = r->index->values->cluster_starts;
    const int32_t *offsets = (const int32_t *)lists->offsets.bytes;
    uint32_t cluster = wf_ntuple_cluster_of(r->selection, r->begin);
    if (lists->first_item > (starts[cluster + 1] - starts[cluster]) / width)
        return misfit(r, cluster);
    *first = starts[cluster] + lists->first_item * width;
    for (; first_entries[cluster] < r->end; cluster++) {
        uint64_t stop = wf_smaller(first_entries[cluster + 1], r->end);
        uint64_t reached = *first + (uint64_t)offsets[stop - r->begin] * width;
        if (stop == first_entries[cluster + 1] ? reached != starts[cluster + 1]
                                               : reached > starts[cluster + 1])
            return misfit(r, cluster);
    }
    return WF_OK;
}

static void subtract_offsets(const int32_t *restrict offsets, size_t lists, wf_type type,
                             void *restrict into) {
    for (size_t i = 0; type == WF_U32 && i < lists; i++)
        ((uint32_t *)into)[i] = (uint32_t)(offsets[i + 1] - offsets[i]);
    for (size_t i = 0; type == WF_U64 && i < lists; i++)
        ((uint64_t *)into)[i] = (uint64_t)(offsets[i + 1] - offsets[i]);
}

static wf_status read_column(const reading *r, wf_ntuple_cursor *cursor, wf_ntuple_cursor *lists,
                             wf_stored_values *out) {
    const wf_shape *shape = &r->index->shape;
    uint64_t width = (uint64_t)wf_shape_width(shape), entries = r->end - r->begin;
    uint64_t first = r->begin * width, count = entries * width;
    if (r->index->lists) WF_TRY(read_lists(r, lists));
    const int32_t *offsets = (const int32_t *)lists->offsets.bytes;
    if (shape->open) {
        WF_TRY(locate_items(r, lists, width, &first));
        count = (uint64_t)offsets[entries] * width;
    }
    if (count > WF_MAX_CHUNK) return too_many(r);
    WF_TRY(reserve(r, &cursor->values, count * wf_type_size(shape->type)));
    *out = (wf_stored_values){cursor->values.bytes, count, .offsets = shape->open ? offsets : NULL};
    if (r->index->values)
        return read_elements(r, &cursor->held_values, first, first + count, cursor->values.bytes);
    subtract_offsets(offsets, entries, shape->type, cursor->values.bytes);
    return WF_OK;
}

// Some elements of one cluster, counted from its first.
typedef struct stretch {
    uint32_t cluster;
    uint64_t begin, end;
} stretch;

static bool lies_within(const wf_ntuple_stream *stream, stretch s, uint64_t width) {
    return s.end <=
           (stream->cluster_starts[s.cluster + 1] - stream->cluster_starts[s.cluster]) / width;
}

// Appends some lists to a level of the nest, and makes the stretch that of their items.
static wf_status descend(const reading *r, wf_ntuple_cursor *cursor, int level, stretch *s) {
    const wf_ntuple_stream *stream = level ? r->index->inner[level - 1] : r->index->lists;
    if (!lies_within(stream, *s, 1)) return misfit(r, s->cluster);
    wf_ntuple_held *held = &cursor->held_levels[level];
    uint64_t at = stream->cluster_starts[s->cluster] + s->begin, stop = at + (s->end - s->begin);
    const uint64_t *ends;
    uint64_t start = 0;
    if (s->begin && at < stop) {
        const wf_ntuple_page *before = wf_ntuple_page_of(stream, at - 1);
        if (before->coding) {
            WF_TRY(load_ends(r, before, held, &ends));
            start = ends[at - 1 - before->first];
        }
        if (start > INT64_MAX) return misfit(r, s->cluster);
    }
    s->begin = start;
    for (const wf_ntuple_page *page = wf_ntuple_page_of(stream, at); at < stop; page++) {
        size_t count = wf_smaller(page[1].first, stop) - at;
        int32_t *offsets;
        WF_TRY(wf_nest_extend(&cursor->nest, level, count, &offsets, r->err));
        if (page->coding) {
            WF_TRY(load_ends(r, page, held, &ends));
            ends += at - page->first;
            if (!append_offsets(ends, count, start, (uint32_t *)offsets))
                return misfit(r, s->cluster);
            if (ends[count - 1] - start > (uint64_t)(WF_MAX_CHUNK - offsets[0])) return too_many(r);
            start = ends[count - 1];
        } else {
            for (size_t i = 1; i <= count; i++) offsets[i] = offsets[0];
        }
        at += count;
    }
    s->end = start;
    return WF_OK;
}

static wf_status read_nested(const reading *r, wf_ntuple_cursor *cursor, wf_stored_values *out) {
    const wf_ntuple_index *index = r->index;
    const uint64_t *first_entries = r->selection->first_entries;
    size_t width = (size_t)wf_shape_width(&index->shape), size = wf_type_size(index->shape.type);
    size_t count = 0;
    WF_TRY(wf_nest_start(&cursor->nest, 1 + index->shape.nested, r->err));
    for (uint32_t c = wf_ntuple_cluster_of(r->selection, r->begin); first_entries[c] < r->end;
         c++) {
        stretch s = {c, wf_larger(r->begin, first_entries[c]) - first_entries[c],
                     wf_smaller(r->end, first_entries[c + 1]) - first_entries[c]};
        for (int level = 0; level <= index->shape.nested; level++)
            WF_TRY(descend(r, cursor, level, &s));
        if (!lies_within(index->values, s, width)) return misfit(r, c);
        uint64_t first = index->values->cluster_starts[c] + s.begin * width;
        size_t more = (s.end - s.begin) * width;
        if (more > WF_MAX_CHUNK - count) return too_many(r);
        WF_TRY(wf_buffer_reserve(&cursor->values, (count + more) * size, count * size, r->err));
        WF_TRY(read_elements(r, &cursor->held_values, first, first + more,
                             cursor->values.bytes + count * size));
        count += more;
    }
    *out = (wf_stored_values){cursor->values.bytes, .count = count};
    return wf_nest_flatten(&cursor->nest, 0, &cursor->flat_offsets, NULL, out, r->err);
}

wf_status wf_ntuple_read_values(const wf_ntuple_selection *selection, wf_root_workspace *workspace,
                                wf_ntuple_cursor *cursors, int slot, uint64_t begin, uint64_t end,
                                wf_stored_values *out, wf_error *err) {
    const reading r = {selection, &selection->indexes[slot], workspace, begin, end, err};
    wf_status status = r.index->shape.nested
                           ? read_nested(&r, &cursors[slot], out)
                           : read_column(&r, &cursors[slot], &cursors[r.index->lists_slot], out);
    if (status)
        wf_error_prefix(err, "column '%s', entries %" PRIu64 " to %" PRIu64 ", ", r.index->name,
                        begin, end - 1);
    return status;
}

void wf_ntuple_cursor_forget(wf_ntuple_cursor *cursor) {
    cursor->held_values.page = cursor->held_lists.page = NULL;
    for (int level = 0; level < WF_MAX_RANK; level++) cursor->held_levels[level].page = NULL;
    cursor->end = 0;
}

void wf_ntuple_cursor_release(wf_ntuple_cursor *cursor) {
    wf_buffer_release(&cursor->held_values.bytes);
    wf_buffer_release(&cursor->held_lists.bytes);
    wf_buffer_release(&cursor->values);
    wf_buffer_release(&cursor->offsets);
    for (int level = 0; level < WF_MAX_RANK; level++)
        wf_buffer_release(&cursor->held_levels[level].bytes);
    wf_buffer_release(&cursor->flat_offsets);
    wf_nest_release(&cursor->nest);
    *cursor = (wf_ntuple_cursor){0};
}
