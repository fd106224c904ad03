// npz.c: the arrays of an .npz archive, as columns. They need not be equally long.
#include <stdlib.h>
#include <string.h>

#include "format/npy/npy.h"

// As Warpfold writes lists: "x" holds all the items, and "x.offsets" where each list starts.
static const char OFFSETS[] = ".offsets";

typedef struct listing {
    wf_arena *arena;
    wf_stored_column *columns;
    wf_npy_place *places;
    uint64_t *lengths;
    int column_count, place_count, length_count;
} listing;

static const char *joined(wf_arena *arena, const char *first, const char *second,
                          const char *third) {
    char *text = wf_arena_alloc(arena, strlen(first) + strlen(second) + strlen(third) + 1, 1);
    stpcpy(stpcpy(stpcpy(text, first), second), third);
    return text;
}

static void add(listing *l, wf_stored_column column, wf_npy_place place, uint64_t length) {
    WF_PUSH(l->arena, l->columns, l->column_count, column);
    WF_PUSH(l->arena, l->places, l->place_count, place);
    WF_PUSH(l->arena, l->lengths, l->length_count, length);
}

static bool holds_offsets(const wf_npy_array *array) {
    const wf_stored_column *column = array->header.columns;
    return !array->member.refusal && array->header.count == 1 && array->header.entries &&
           !column->name && !column->refusal && !column->shape.rank &&
           wf_type_is_integer(column->shape.type);
}

static int by_name(const void *name, const void *array) {
    return strcmp(name, ((const wf_npy_array *)array)->member.name);
}

static int by_names(const void *a, const void *b) {
    return by_name(((const wf_npy_array *)a)->member.name, b);
}

static void add_array(listing *l, const wf_npy_array *array, const wf_npy_array *sorted,
                      int count) {
    const wf_zip_member *member = &array->member;
    if (member->refusal) {
        wf_stored_column column = {member->name, .file_type = "array", .refusal = member->refusal};
        add(l, column, (wf_npy_place){0}, 0);
        return;
    }
    const char *dot = strrchr(member->name, '.');
    if (dot && strcmp(dot, OFFSETS) == 0 && holds_offsets(array) &&
        bsearch(wf_arena_copy(l->arena, member->name, (size_t)(dot - member->name)), sorted,
                (size_t)count, sizeof *sorted, by_name))
        return;
    const wf_npy_array *offsets = bsearch(joined(l->arena, member->name, OFFSETS, ""), sorted,
                                          (size_t)count, sizeof *sorted, by_name);
    if (offsets && !holds_offsets(offsets)) offsets = NULL;
    for (int i = 0; i < array->header.count; i++) {
        wf_stored_column column = array->header.columns[i];
        column.alias = column.name;
        column.name = column.name ? joined(l->arena, member->name, ".", column.name) : member->name;
        column.file_bytes =
            (uint64_t)((double)column.bytes * (double)member->packed_size / (double)member->size);
        column.shape.open = offsets != NULL;
        add(l, column, (wf_npy_place){array, offsets, i},
            offsets ? offsets->header.entries - 1 : array->header.entries);
    }
}

static int by_size(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

// The length that most columns have, or the greatest of several such.
static uint64_t usual_length(const listing *l) {
    uint64_t *lengths = WF_NEW(l->arena, uint64_t, (size_t)l->column_count), usual = 0;
    size_t count = 0;
    for (int i = 0; i < l->column_count; i++)
        if (!l->columns[i].refusal) lengths[count++] = l->lengths[i];
    qsort(lengths, count, sizeof *lengths, by_size);
    for (size_t i = 0, run = 0, longest = 0; i < count; i++) {
        run = i && lengths[i] == lengths[i - 1] ? run + 1 : 1;
        if (run < longest) continue;
        longest = run;
        usual = lengths[i];
    }
    return usual;
}

wf_status wf_npz_open(const wf_input_file *file, wf_arena *arena, wf_npy_file *out, wf_error *err) {
    wf_zip_member *members;
    int member_count, count = 0;
    WF_TRY(wf_zip_list(file, arena, &members, &member_count, err));
    wf_npy_array *arrays = WF_NEW(arena, wf_npy_array, (size_t)member_count);
    bool is_workbook = false;
    for (const wf_zip_member *member = members; member < members + member_count; member++) {
        size_t size = strlen(member->name);
        is_workbook |= strcmp(member->name, "xl/workbook.xml") == 0 ||
                       strcmp(member->name, "content.xml") == 0;
        if (size < 4 || strcmp(member->name + size - 4, ".npy") != 0 ||
            strncmp(member->name, "__MACOSX/", 9) == 0)
            continue;
        wf_npy_array *array = &arrays[count++];
        array->member = *member;
        array->member.name = wf_arena_copy(arena, member->name, size - 4);
        wf_status status =
            member->refusal ? WF_OK : wf_npy_read_header(file, member, arena, &array->header, err);
        if (array->header.pickled) array->member.refusal = "it holds pickled Python objects";
        if (status && !array->member.refusal) {
            wf_error_prefix(err, "array '%s': ", array->member.name);
            return status;
        }
        wf_fingerprint_add(out->catalog.fingerprint, &member->crc, sizeof member->crc);
    }
    if (!count)
        return wf_fail(err, WF_EDATA, "not a ROOT, NumPy or CSV file: it is %s",
                       is_workbook ? "a spreadsheet; save it as CSV"
                                   : "a zip archive with no .npy array in it; unpack it");

    wf_npy_array *sorted = wf_arena_copy(arena, arrays, (size_t)count * sizeof *arrays);
    qsort(sorted, (size_t)count, sizeof *sorted, by_names);
    listing l = {.arena = arena};
    for (int i = 0; i < count; i++) add_array(&l, &arrays[i], sorted, count);
    out->places = l.places;
    out->catalog.entries = usual_length(&l);
    out->catalog.columns = l.columns;
    out->catalog.column_count = l.column_count;
    out->catalog.lengths = l.lengths;
    return WF_OK;
}
