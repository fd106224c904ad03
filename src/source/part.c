// part.c: opens the files of one part and binds them to the inputs.
#include "source/part.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/match.h"
#include "io/remote.h"
#include "io/url.h"

wf_part *wf_part_new(int file_count, int input_count) {
    wf_part *part = calloc(1, sizeof *part);
    if (!part) return NULL;
    part->files = WF_NEW(&part->arena, wf_part_file, (size_t)file_count);
    part->bindings = WF_NEW(&part->arena, wf_binding, (size_t)input_count);
    if (!part->files || !part->bindings) {
        wf_part_close(part);
        return NULL;
    }
    while (part->file_count < file_count) part->files[part->file_count++].file.descriptor = -1;
    return part;
}

void wf_part_close(wf_part *part) {
    if (!part) return;
    for (wf_part_file *file = part->files; file < part->files + part->file_count; file++) {
        if (file->selection && file->format->release) file->format->release(file->selection);
        wf_input_file_close(&file->file);
    }
    wf_arena_release(&part->arena);
    free(part);
}

wf_status wf_part_check_unchanged(const wf_part *part, wf_status status, wf_error *err) {
    for (const wf_part_file *file = part->files; file < part->files + part->file_count; file++)
        if (wf_input_file_has_changed(&file->file))
            return wf_fail(err, WF_EDATA, "%s: " WF_CHANGED, file->path);
    return status;
}

wf_position wf_position_of(const wf_input *input) {
    static const char *const names[] = {"", "Entries$", "LocalEntry$", "LocalEntries$"};
    bool suits =
        input->optional && input->shape.type == WF_U64 && !input->shape.open && !input->shape.rank;
    for (wf_position position = WF_ENTRIES; suits && position <= WF_LOCAL_ENTRIES; position++)
        if (strcmp(input->columns[0], names[position]) == 0) return position;
    return WF_NO_POSITION;
}

// Where columns differ in length, those that are read count.
static wf_status settle_entries(wf_catalog *catalog, const int *columns, int count, wf_error *err) {
    for (int i = 0, first = -1; catalog->lengths && i < count; i++) {
        if (columns[i] < 0) continue;
        if (first < 0) first = columns[i];
        catalog->entries = catalog->lengths[first];
        if (catalog->lengths[columns[i]] != catalog->entries)
            return wf_fail(err, WF_EDATA,
                           "column '%s' has %" PRIu64 " entries, but column '%s' has %" PRIu64,
                           catalog->columns[columns[i]].name, catalog->lengths[columns[i]],
                           catalog->columns[first].name, catalog->entries);
    }
    return WF_OK;
}

static wf_status bind_file(const wf_part_request *request, int index, wf_part *part,
                           wf_arena *scratch, wf_error *err) {
    wf_file_request *wanted = &request->files[index];
    wf_part_file *file = &part->files[index];
    const char *shown = WF_SHOWN(wanted->path);
    file->path = wf_arena_copy(&part->arena, shown, strlen(shown));
    wf_contents contents;
    wf_catalog catalog;
    wf_status status = wf_format_open(wanted->path, request->formats, request->network, &file->file,
                                      scratch, &file->format, &contents, err);
    if (!wanted->stamp.size) wanted->stamp = file->file.stamp;
    if (file->file.stamp.size && wf_stamps_differ(&wanted->stamp, &file->file.stamp))
        return wf_fail(err, WF_EDATA, WF_CHANGED);
    WF_TRY(status);
    contents.threads = request->threads;
    contents.csv = request->csv;
    contents.beside_others = request->file_count > 1;
    WF_TRY(file->format->catalog(&contents, request->tree, scratch, &catalog, err));
    catalog.inputs = request->inputs;
    bool nameless = catalog.column_count == 1 && !catalog.columns[0].name;
    int needed = 0;
    for (int i = 0; i < request->input_count; i++) needed += !wf_position_of(&request->inputs[i]);
    if (nameless && wanted->input < 0 && needed > 1)
        return wf_fail(err, WF_EUSAGE,
                       "it %s one array, and the kernel has %d inputs; say which it is for, "
                       "as in %s=%s",
                       catalog.is_text ? "has no header line above its numbers, so it is" : "holds",
                       needed, request->inputs[0].name, file->path);

    int *columns = WF_NEW(scratch, int, (size_t)request->input_count);
    for (int i = 0; i < request->input_count; i++) {
        columns[i] = -1;
        if ((wanted->input >= 0 && wanted->input != i) || wf_position_of(&request->inputs[i]))
            continue;
        wf_input input = request->inputs[i];
        input.optional &= wanted->input < 0; // a file that is given for it must have it
        status = wf_match_input(&catalog, &input, &columns[i], err);
        if (status && err && catalog.doubt)
            wf_error_set(err, "%s (%s)", err->message, catalog.doubt);
        WF_TRY(status);
        if (columns[i] < 0) continue;
        const wf_stored_column *column = &catalog.columns[columns[i]];
        part->bindings[i] = (wf_binding){.file = file, .stored = column->shape};
        if (catalog.is_text) part->bindings[i].stored.type = request->inputs[i].shape.type;
        if (catalog.converts || (catalog.is_text && !column->shape.rank))
            part->bindings[i].stored = request->inputs[i].shape;
        if (column->name)
            part->bindings[i].column =
                wf_arena_copy(&part->arena, column->name, strlen(column->name));
        const char *unit = catalog.units ? catalog.units[columns[i]] : NULL;
        if (unit) part->bindings[i].unit = wf_arena_copy(&part->arena, unit, strlen(unit));
    }
    WF_TRY(settle_entries(&catalog, columns, request->input_count, err));
    for (int i = 0; i < request->input_count; i++) {
        if (columns[i] < 0 || !request->inputs[i].unused) continue;
        part->bindings[i] = (wf_binding){.skipped = true};
        columns[i] = -1;
    }
    if (index > 0 && catalog.entries != part->entries)
        return wf_fail(err, WF_EDATA,
                       "it has %" PRIu64 " entries, but %s has %" PRIu64
                       ", and files side by side must be equally long",
                       catalog.entries, part->files[0].path, part->entries);
    part->entries = catalog.entries;

    // The same array is the same events, whether it is given alone or by name.
    if (request->file_count > 1)
        wf_fingerprint_add(part->fingerprint, &wanted->input, sizeof wanted->input);
    wf_fingerprint_add(part->fingerprint, catalog.fingerprint, sizeof catalog.fingerprint);
    return file->format->select(&catalog, columns, request->input_count, &part->arena,
                                &file->selection, err);
}

static wf_status bind_guarded(const wf_part_request *request, int index, wf_part *part,
                              wf_arena *scratch, wf_error *err) {
    jmp_buf on_failure;
    if (setjmp(on_failure)) return wf_out_of_memory(err);
    part->arena.on_failure = scratch->on_failure = &on_failure;
    wf_status status = bind_file(request, index, part, scratch, err);
    part->arena.on_failure = scratch->on_failure = NULL;
    return status;
}

wf_status wf_part_open(const wf_part_request *request, wf_part **out, wf_error *err) {
    wf_part *part = wf_part_new(request->file_count, request->input_count);
    if (!part) return wf_out_of_memory(err);
    for (int i = 0; i < request->file_count; i++) {
        wf_arena scratch = {0};
        wf_status status = bind_guarded(request, i, part, &scratch, err);
        wf_arena_release(&scratch);
        wf_remote_end_metadata(part->files[i].file.remote);
        if (!status) continue;
        wf_error_prefix(err, "%s: ", WF_SHOWN(request->files[i].path));
        wf_part_close(part);
        return status;
    }
    *out = part;
    return WF_OK;
}
