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

// Whether some input's first name is still to be found.
static bool lacks_columns(const wf_part_request *request, const wf_catalog *catalog) {
    for (const wf_input *input = request->inputs; input < request->inputs + request->input_count;
         input++) {
        int column;
        if (!wf_position_of(input) && !wf_match_name(catalog, input->columns[0], &column, NULL) &&
            column < 0)
            return true;
    }
    return false;
}

static const char *keep(wf_part *part, const char *string) {
    return string ? wf_arena_copy(&part->arena, string, strlen(string)) : NULL;
}

static wf_status join_friend(wf_join *join, wf_friend friend, wf_part *part, wf_error *err) {
    wf_part_file *file = &part->files[part->file_count++];
    file->path = keep(part, WF_SHOWN(friend.path));
    file->friend_path = keep(part, friend.path);
    return wf_join_friend(join, friend, &file->file, err);
}

// A recorded friend is opened only if it is needed, since files often outlive theirs.
static wf_status join_friends(const wf_part_request *request, wf_join *join, wf_part *part,
                              wf_error *err) {
    const wf_friend_chains *given = request->friends;
    for (int i = 0; given && i < given->count; i++)
        WF_TRY(join_friend(join, wf_friend_at(given, i, request->place), part, err));
    if ((given && given->replace_recorded) || !join->catalog.friend_count) return WF_OK;
    for (wf_friend friend;
         lacks_columns(request, &join->catalog) && wf_join_next_recorded(join, &friend);)
        WF_TRY(join_friend(join, friend, part, err));
    return WF_OK;
}

static wf_status open_file(const wf_part_request *request, int index, wf_part *part, wf_join *join,
                           wf_error *err) {
    wf_file_request *wanted = &request->files[index];
    wf_part_file *file = &part->files[index];
    file->path = keep(part, WF_SHOWN(wanted->path));
    wf_contents contents;
    wf_catalog catalog;
    wf_status status = wf_format_open(wanted->path, request->formats, request->network, &file->file,
                                      join->arena, &file->format, &contents, err);
    if (!wanted->stamp.size) wanted->stamp = file->file.stamp;
    if (file->file.stamp.size && wf_stamps_differ(&wanted->stamp, &file->file.stamp))
        return wf_fail(err, WF_EDATA, WF_CHANGED);
    WF_TRY(status);
    contents.threads = request->threads;
    contents.csv = request->csv;
    contents.beside_others =
        request->file_count > 1 || (request->friends && request->friends->count);
    WF_TRY(file->format->catalog(&contents, request->tree, join->arena, &catalog, err));
    wf_join_start(join, wanted->path, file->format, &catalog);
    return request->file_count == 1 ? join_friends(request, join, part, err) : WF_OK;
}

static wf_status match_inputs(const wf_part_request *request, const wf_file_request *wanted,
                              const wf_catalog *catalog, int *columns, wf_error *err) {
    bool nameless = catalog->column_count == 1 && !catalog->columns[0].name;
    int needed = 0;
    for (int i = 0; i < request->input_count; i++)
        needed += !wf_position_of(&request->inputs[i]) && !request->inputs[i].level;
    if (nameless && wanted->input < 0 && needed > 1)
        return wf_fail(err, WF_EUSAGE,
                       "it %s one array, and the kernel has %d inputs; say which it is for, "
                       "as in %s=%s",
                       catalog->is_text ? "has no header line above its numbers, so it is"
                                        : "holds",
                       needed, request->inputs[0].name, WF_SHOWN(wanted->path));

    for (int i = 0; i < request->input_count; i++) {
        columns[i] = -1;
        if ((wanted->input >= 0 && wanted->input != i - request->inputs[i].level) ||
            wf_position_of(&request->inputs[i]))
            continue;
        wf_input input = request->inputs[i];
        input.optional &= wanted->input < 0; // a file that is given for it must have it
        wf_status status = wf_match_input(catalog, &input, &columns[i], err);
        if (status && err && catalog->doubt)
            wf_error_set(err, "%s (%s)", err->message, catalog->doubt);
        WF_TRY(status);
    }
    return WF_OK;
}

// Leaves in `columns` only those that are read.
static wf_status bind_inputs(const wf_part_request *request, wf_catalog *catalog, int *columns,
                             wf_part_file *file, wf_part *part, wf_error *err) {
    for (int i = 0; i < request->input_count; i++) {
        if (columns[i] < 0) continue;
        const wf_stored_column *column = &catalog->columns[columns[i]];
        part->bindings[i] =
            (wf_binding){.file = file, .stored = column->shape, .host_only = column->host_only};
        if (catalog->is_text) part->bindings[i].stored.type = request->inputs[i].shape.type;
        if (catalog->converts || request->inputs[i].level ||
            (catalog->is_text && !column->shape.rank))
            part->bindings[i].stored = request->inputs[i].shape;
        part->bindings[i].column = keep(part, column->name);
        part->bindings[i].unit = keep(part, catalog->units ? catalog->units[columns[i]] : NULL);
    }
    WF_TRY(settle_entries(catalog, columns, request->input_count, err));
    for (int i = 0; i < request->input_count; i++) {
        if (columns[i] < 0 || !request->inputs[i].unused) continue;
        part->bindings[i] = (wf_binding){.skipped = true};
        columns[i] = -1;
    }
    if (file > part->files && catalog->entries != part->entries)
        return wf_fail(err, WF_EDATA,
                       "it has %" PRIu64 " entries, but %s has %" PRIu64
                       ", and files side by side must be equally long",
                       catalog->entries, part->files[0].path, part->entries);
    part->entries = catalog->entries;

    return WF_OK;
}

static wf_status bind_file(const wf_part_request *request, int index, wf_part *part,
                           wf_arena *scratch, wf_error *err) {
    const wf_file_request *wanted = &request->files[index];
    wf_join *join = WF_NEW(scratch, wf_join, 1);
    *join = (wf_join){request->formats, request->network, request->csv, request->threads,
                      .arena = scratch};
    WF_TRY(open_file(request, index, part, join, err));
    int *matched = WF_NEW(scratch, int, 2 * (size_t)request->input_count),
        *columns = matched + request->input_count;
    WF_TRY(match_inputs(request, wanted, &join->catalog, matched, err));
    for (wf_joined_tree *tree = join->trees; tree < join->trees + join->count; tree++) {
        wf_part_file *file = &part->files[index + (tree - join->trees)];
        wf_catalog *catalog = &tree->catalog;
        file->format = tree->format;
        catalog->inputs = request->inputs;
        for (int i = 0; i < request->input_count; i++)
            columns[i] =
                matched[i] >= tree->first && matched[i] - tree->first < catalog->column_count
                    ? matched[i] - tree->first
                    : -1;
        WF_TRY(bind_inputs(request, catalog, columns, file, part, err));
        bool is_read = false;
        for (int i = 0; i < request->input_count; i++) is_read |= columns[i] >= 0;

        // The same array is the same events, whether it is given alone or by name.
        if (request->file_count > 1)
            wf_fingerprint_add(part->fingerprint, &wanted->input, sizeof wanted->input);
        if (is_read || !file->friend_path)
            wf_fingerprint_add(part->fingerprint, catalog->fingerprint,
                               sizeof catalog->fingerprint);
        if (is_read || join->count == 1)
            WF_TRY(file->format->select(catalog, columns, request->input_count, &part->arena,
                                        &file->selection, err));
    }
    return WF_OK;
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
    wf_part *part = wf_part_new(request->file_count + WF_MOST_FRIENDS + 1, request->input_count);
    if (!part) return wf_out_of_memory(err);
    part->file_count = request->file_count;
    for (int i = 0; i < request->file_count; i++) {
        wf_arena scratch = {0};
        wf_status status = bind_guarded(request, i, part, &scratch, err);
        wf_arena_release(&scratch);
        if (!status) continue;
        wf_error_prefix(err, "%s: ", WF_SHOWN(request->files[i].path));
        wf_part_close(part);
        return status;
    }
    for (int i = 0; i < part->file_count; i++) wf_remote_end_metadata(part->files[i].file.remote);
    *out = part;
    return WF_OK;
}
