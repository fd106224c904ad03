// write.c: writes rows as NumPy's .npz: a zip file that stores one .npy array for each field.
//
// A zip member is one run of bytes, so none can be placed until all rows are known. The draft is
// therefore a series of batches, which the end of the run deals out to the members. Only
// where the number of rows is known beforehand do they go straight to their places.
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

#include "data/buffer.h"
#include "format/rows_format.h"

enum { ZIP64_VERSION = 45, UTF8_NAMES = 1 << 11, FIRST_DAY = 1 << 5 | 1, NPY_ALIGNMENT = 64 };

typedef struct member {
    const wf_field *field;
    bool offsets;   // it holds where each row's list starts, and not the values
    wf_text name;   // in the zip file
    uint64_t size;  // of the array, and later of the whole .npy
    uint64_t start; // of its local header
    uint64_t next;  // where more of it goes
    int64_t items;  // so far: its own, or those that its offsets span
    uint32_t crc;
} member;

typedef struct archive {
    wf_rows_writer *writer;
    wf_draft *file;
    member *members;
    int count;
    uint64_t end;     // of the last member
    uint64_t *header; // of the batch in hand
    wf_buffer bytes;
} archive;

static void put_number(wf_text *out, uint64_t value, size_t size) {
    wf_text_append(out, &value, size);
}

// What a member's two headers share, from the version needed to the size of the extra field.
static void put_description(const member *m, size_t extra, wf_text *out) {
    put_number(out, ZIP64_VERSION, 2);
    put_number(out, UTF8_NAMES, 2);
    put_number(out, 0, 4); // stored as it is, at midnight
    put_number(out, FIRST_DAY, 2);
    put_number(out, m->crc, 4);
    put_number(out, UINT64_MAX, 8); // both sizes are in the extra field
    put_number(out, m->name.size, 2);
    put_number(out, 4 + extra, 2);
}

static void put_name_and_sizes(const member *m, size_t extra, wf_text *out) {
    wf_text_append(out, m->name.data, m->name.size);
    put_number(out, 1, 2); // the tag of ZIP64's field
    put_number(out, extra, 2);
    put_number(out, m->size, 8);
    put_number(out, m->size, 8);
}

static void put_local_header(const member *m, wf_text *out) {
    wf_text_put(out, "PK\3\4");
    put_description(m, 16, out);
    put_name_and_sizes(m, 16, out);
}

static void put_directory(const archive *a, uint64_t at, wf_text *out) {
    for (const member *m = a->members; m < a->members + a->count; m++) {
        wf_text_put(out, "PK\1\2");
        put_number(out, ZIP64_VERSION, 2);
        put_description(m, 24, out);
        put_number(out, 0, 6); // no comment, the first disk, no attributes
        put_number(out, 0, 4);
        put_number(out, UINT32_MAX, 4); // its place is in the extra field too
        put_name_and_sizes(m, 24, out);
        put_number(out, m->start, 8);
    }
    uint64_t size = out->size;
    wf_text_put(out, "PK\6\6");
    put_number(out, 44, 8); // the rest of this record
    put_number(out, ZIP64_VERSION << 16 | ZIP64_VERSION, 4);
    put_number(out, 0, 8); // disks
    put_number(out, (uint64_t)a->count, 8);
    put_number(out, (uint64_t)a->count, 8);
    put_number(out, size, 8);
    put_number(out, at, 8);
    wf_text_put(out, "PK\6\7");
    put_number(out, 0, 4);
    put_number(out, at + size, 8);
    put_number(out, 1, 4);
    wf_text_put(out, "PK\5\6");
    put_number(out, 0, 4);
    put_number(out, UINT32_MAX, 4); // the counts, the size and the place are in ZIP64's record
    put_number(out, UINT64_MAX, 8);
    put_number(out, 0, 2);
}

static void put_npy_header(const member *m, wf_text *out) {
    wf_shape shape = m->offsets ? (wf_shape){.type = WF_I64} : m->field->shape;
    size_t size = wf_type_size(shape.type);
    shape.rank -= shape.is_complex;
    size <<= shape.is_complex;
    char kind = shape.is_complex                ? 'c'
                : shape.type == WF_BOOL         ? 'b'
                : wf_type_is_float(shape.type)  ? 'f'
                : wf_type_is_signed(shape.type) ? 'i'
                                                : 'u';
    wf_text_append(out, "\x93NUMPY\1\0\0\0", 10);
    wf_text_printf(out, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%" PRIu64 ",",
                   size == 1 ? '|' : '<', kind, size,
                   m->size / size / (uint64_t)wf_shape_width(&shape));
    for (int i = 0; i < shape.rank; i++) wf_text_printf(out, " %" PRId32 ",", shape.extents[i]);
    wf_text_put(out, ")}");
    wf_text_printf(out, "%*s", (int)(NPY_ALIGNMENT - out->size % NPY_ALIGNMENT), "\n");
    if (!out->failed) memcpy(out->data + 8, &(uint16_t){(uint16_t)(out->size - 10)}, 2);
}

static wf_status extend(archive *a, member *m, const void *bytes, size_t size, wf_error *err) {
    if (!size) return WF_OK;
    m->crc = libdeflate_crc32(m->crc, bytes, size);
    m->next += size;
    return wf_draft_write_at(a->file, m->next - size, bytes, size, err);
}

// Writes and releases a text.
static wf_status place(archive *a, uint64_t at, wf_text *text, wf_error *err) {
    wf_status status = wf_text_status(text, err);
    if (!status) status = wf_draft_write_at(a->file, at, text->data, text->size, err);
    wf_text_release(text);
    return status;
}

static wf_status damaged(const archive *a, wf_error *err) {
    return wf_fail(err, WF_EDATA, "%s is damaged", a->writer->draft.temporary);
}

static size_t item_size(const member *m) {
    const wf_shape *shape = &m->field->shape;
    return m->offsets ? sizeof(int32_t) : wf_shape_bytes(*shape);
}

// A draft may have lain on disk since a checkpoint, whose mark vouches only for its end.
static bool fits_batch(const archive *a, const member *m, uint64_t size) {
    bool one_for_each_row = m->offsets || !m->field->shape.open;
    return size % item_size(m) == 0 && (!one_for_each_row || size / item_size(m) == a->header[0]);
}

typedef wf_status array_visitor(archive *, member *, uint64_t at, size_t size, wf_error *);

static wf_status visit_arrays(archive *a, array_visitor *visit, wf_error *err) {
    size_t header_size = (1 + (size_t)a->count) * sizeof *a->header;
    for (uint64_t at = 0; at < a->writer->size;) {
        WF_TRY(wf_rows_read(a->writer, at, a->header, header_size, err));
        at += header_size;
        for (int i = 0; i < a->count; i++) {
            uint64_t size = a->header[1 + i];
            if (at > a->writer->size || size > a->writer->size - at ||
                !fits_batch(a, &a->members[i], size))
                return damaged(a, err);
            WF_TRY(visit(a, &a->members[i], at, size, err));
            at += size;
        }
    }
    return WF_OK;
}

static wf_status measure(archive *a, member *m, uint64_t at, size_t size, wf_error *err) {
    (void)a, (void)at, (void)err;
    m->size += m->offsets ? 2 * size : size;
    return WF_OK;
}

static wf_status copy(archive *a, member *m, uint64_t at, size_t size, wf_error *err) {
    size_t room = m->offsets ? 2 * size : 0;
    WF_TRY(wf_buffer_reserve(&a->bytes, room + size, 0, err));
    WF_TRY(wf_rows_read(a->writer, at, a->bytes.bytes + room, size, err));
    if (!m->offsets) {
        m->items += (int64_t)(size / item_size(m));
        if (m->field->shape.open && m->items != m[-1].items) return damaged(a, err);
        return extend(a, m, a->bytes.bytes, size, err);
    }
    const int32_t *lengths = (const int32_t *)(a->bytes.bytes + room);
    int64_t *offsets = (int64_t *)a->bytes.bytes;
    for (size_t i = 0; i < size / sizeof *lengths; i++) {
        if (lengths[i] < 0) return damaged(a, err);
        offsets[i] = m->items += lengths[i];
    }
    return extend(a, m, offsets, room, err);
}

// Gives a measured member its place at *end, and all that comes before the first row.
static wf_status begin_member(archive *a, member *m, uint64_t *end, wf_error *err) {
    wf_text local = {0}, npy = {0};
    wf_text_printf(&m->name, "%s%s.npy", m->field->name, m->offsets ? ".offsets" : "");
    put_local_header(m, &local);
    m->start = *end;
    m->next = m->start + local.size;
    m->size += m->offsets * sizeof(int64_t);
    put_npy_header(m, &npy);
    m->size += npy.size;
    *end = m->next + m->size;
    if (m->offsets) put_number(&npy, 0, sizeof(int64_t));
    wf_status status = m->name.failed || local.failed || npy.failed
                           ? wf_out_of_memory(err)
                           : extend(a, m, npy.data, npy.size, err);
    wf_text_release(&local);
    wf_text_release(&npy);
    return status;
}

static void release(void *state) {
    archive *a = state;
    for (int i = 0; a->members && i < a->count; i++) wf_text_release(&a->members[i].name);
    wf_buffer_release(&a->bytes);
    free(a->members);
    free(a->header);
    free(a);
}

static wf_status open_archive(wf_rows_writer *writer, wf_draft *file, wf_error *err) {
    const wf_output *output = writer->output;
    size_t count = (size_t)wf_row_array_count(output);
    archive *a = writer->state = malloc(sizeof *a);
    if (!a) return wf_out_of_memory(err);
    *a = (archive){writer, file, calloc(count, sizeof *a->members), (int)count,
                   .header = calloc(1 + count, sizeof *a->header)};
    if (!a->members || !a->header) return wf_out_of_memory(err);
    const wf_field *field = output->fields;
    for (int i = 0; i < a->count; i++) {
        bool offsets = field->shape.open && !(i && a->members[i - 1].offsets);
        a->members[i] = (member){field, .offsets = offsets};
        field += !offsets;
    }
    return WF_OK;
}

static wf_status begin_members(archive *a, wf_error *err) {
    for (int i = 0; i < a->count; i++) WF_TRY(begin_member(a, &a->members[i], &a->end, err));
    return WF_OK;
}

static wf_status finish(wf_rows_writer *writer, wf_error *err) {
    archive *a = writer->state;
    wf_text text = {0};
    for (int i = 0; i < a->count; i++) {
        put_local_header(&a->members[i], &text);
        WF_TRY(place(a, a->members[i].start, &text, err));
    }
    put_directory(a, a->end, &text);
    return place(a, a->end, &text, err);
}

static wf_status convert(wf_rows_writer *writer, wf_draft *into, wf_error *err) {
    WF_TRY(open_archive(writer, into, err));
    WF_TRY(visit_arrays(writer->state, measure, err));
    WF_TRY(begin_members(writer->state, err));
    WF_TRY(visit_arrays(writer->state, copy, err));
    return finish(writer, err);
}

static wf_status start_counted(wf_rows_writer *writer, wf_error *err) {
    WF_TRY(open_archive(writer, &writer->draft, err));
    archive *a = writer->state;
    for (int i = 0; i < a->count; i++)
        a->members[i].size = writer->expected * item_size(&a->members[i]);
    return begin_members(a, err);
}

static wf_status write_counted(wf_rows_writer *writer, const wf_text *batch, wf_error *err) {
    archive *a = writer->state;
    const uint64_t *sizes = (const uint64_t *)batch->data + 1;
    const char *at = (const char *)(sizes + a->count);
    for (int i = 0; i < a->count; at += sizes[i++])
        WF_TRY(extend(a, &a->members[i], at, sizes[i], err));
    return WF_OK;
}

static wf_status encode(const wf_rows_writer *writer, const wf_rows *rows, wf_text *out,
                        wf_error *err) {
    return wf_batch_of_rows(writer->output, rows, false, out, err);
}

static const wf_rows_format counted = {.extension = ".npz",
                                       .start = start_counted,
                                       .encode = encode,
                                       .write = write_counted,
                                       .finish = finish,
                                       .release = release};

const wf_rows_format wf_npz_rows = {.extension = ".npz",
                                    .counted = &counted,
                                    .encode = encode,
                                    .write = wf_rows_append,
                                    .convert = convert,
                                    .release = release};
