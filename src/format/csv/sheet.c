// sheet.c: reads a table's text into memory, and splits it.
#include "format/csv/sheet.h"

#include <stdlib.h>
#include <string.h>

static wf_status find_column(wf_sheet *sheet, const char *name, int *out, wf_error *err) {
    const wf_csv_dialect *dialect = &sheet->layout.dialect;
    wf_nearest nearest = {.wanted = name};
    for (int loosely = 0; loosely < 2 && dialect->names; loosely++) {
        *out = -1;
        for (int i = 0; i < dialect->columns; i++) {
            const char *known = dialect->names[i];
            wf_nearest_offer(&nearest, known);
            if (loosely ? !wf_names_are_alike(known, name) : strcmp(known, name) != 0) continue;
            if (*out >= 0)
                return wf_fail(err, WF_EDATA, "columns %d and %d are both called '%s'", *out + 1,
                               i + 1, name);
            *out = i;
        }
        sheet->by_name |= *out >= 0;
        if (*out >= 0) return WF_OK;
    }
    char *end;
    long number = strtol(name, &end, 10);
    *out = (int)number - 1;
    if (!*end && number >= 1 && number <= dialect->columns) return WF_OK;
    if (nearest.best)
        return wf_fail(err, WF_EDATA, "no column '%s'; did you mean '%s'?", name, nearest.best);
    return wf_fail(err, WF_EDATA, "no column '%s'; give a name, or a number from 1 to %d", name,
                   dialect->columns);
}

static wf_status choose(wf_sheet *sheet, const char *choice, wf_arena *arena, wf_error *err) {
    const wf_csv_dialect *dialect = &sheet->layout.dialect;
    for (int i = 0; !choice && i < dialect->columns; i++)
        WF_PUSH(arena, sheet->chosen, sheet->columns, i);
    for (char *rest = choice ? wf_arena_copy(arena, choice, strlen(choice)) : NULL; rest;) {
        int column;
        WF_TRY(find_column(sheet, strsep(&rest, ","), &column, err));
        WF_PUSH(arena, sheet->chosen, sheet->columns, column);
    }
    return WF_OK;
}

// Cuts the options off a choice, which may leave NULL.
static const char *split_options(const char **choice, wf_arena *arena) {
    for (const char *at = *choice; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        if (!wf_starts_csv_option(at)) continue;
        *choice = at == *choice ? NULL : wf_arena_copy(arena, *choice, (size_t)(at - *choice) - 1);
        return at;
    }
    return NULL;
}

static wf_status fail_at(const wf_csv_dialect *dialect, uint64_t line, const char *why,
                         wf_error *err) {
    if (why) wf_error_set(err, "%s", why);
    wf_prefix_place(dialect, line, -1, err);
    return WF_EDATA;
}

wf_status wf_sheet_read(const wf_input_file *file, const char *choice, wf_arena *arena,
                        wf_sheet *out, wf_error *err) {
    wf_csv_options stated;
    WF_TRY(wf_csv_options_parse(split_options(&choice, arena), &stated, err));
    *out = (wf_sheet){.by_default = !choice};
    const wf_text_layout *layout = &out->layout;
    const wf_csv_dialect *dialect = &layout->dialect;
    WF_TRY(wf_sniff_text(file, &stated, arena, &out->layout, err));
    // A lone 0 above real numbers is no name here: edges often begin so.
    if (layout->header_doubt && dialect->columns == 1 && strcmp(dialect->names[0], "0") == 0) {
        stated.header = WF_NO_HEADER;
        WF_TRY(wf_sniff_text(file, &stated, arena, &out->layout, err));
    }
    WF_TRY(choose(out, choice, arena, err));
    char *text = wf_arena_alloc(arena, file->size + 2, 1), *end = text + file->size + 1;
    WF_TRY(wf_input_file_read(file, 0, file->size, text, err));
    end[-1] = dialect->line_end;
    size_t most = wf_count_lines(dialect, text, file->size + 1);
    if (most > file->size / (size_t)dialect->columns + 1) // each cell takes a byte
        most = file->size / (size_t)dialect->columns + 1;
    out->cells = WF_NEW(arena, wf_text_cell, most * (size_t)out->columns);
    out->lines = WF_NEW(arena, uint64_t, most);
    wf_record record = {WF_NEW(arena, wf_text_cell, (size_t)dialect->columns),
                        .room = dialect->columns};
    uint64_t line = 1;
    const char *counted = text; // in the end, the last record
    for (const char *at = text + layout->data_at, *next; at < end - 1; at = next) {
        if ((next = wf_skip_line(dialect, at, end))) continue;
        line += wf_count_lines(dialect, counted, (size_t)(at - counted));
        counted = at;
        next = wf_split_record(dialect, at, end, &record);
        const char *why =
            next ? wf_doubt_record(dialect, at, end, false) : "a quote is never closed";
        if (why || wf_check_cell_count(dialect, record.count, record.used, err))
            return fail_at(dialect, line, why, err);
        for (int i = 0; i < out->columns; i++)
            out->cells[out->rows * (size_t)out->columns + (size_t)i] = record.cells[out->chosen[i]];
        out->lines[out->rows++] = line;
    }
    const char *why = out->rows ? wf_doubt_record(dialect, counted, end, true) : NULL;
    return why ? fail_at(dialect, line, why, err) : WF_OK;
}

wf_status wf_sheet_check_header(const wf_sheet *sheet, wf_error *err) {
    if (!sheet->layout.header_doubt || sheet->by_name) return WF_OK;
    return wf_fail(err, WF_EDATA, "%s", sheet->layout.header_doubt);
}

const char *wf_sheet_name(const wf_sheet *sheet, int column) {
    const char *const *names = sheet->layout.dialect.names;
    return names ? names[sheet->chosen[column]] : "";
}

wf_status wf_sheet_number(const wf_sheet *sheet, size_t row, int column, wf_type type, void *values,
                          size_t index, wf_error *err) {
    const wf_csv_dialect *dialect = &sheet->layout.dialect;
    wf_scalar value;
    wf_status status =
        wf_parse_cell(wf_sheet_cell(sheet, row, column),
                      dialect->column_marks[sheet->chosen[column]], type, &value, err);
    if (status)
        wf_prefix_place(dialect, sheet->lines[row], sheet->chosen[column], err);
    else
        wf_scalar_store(type, values, index, value);
    return status;
}

wf_status wf_sheet_advise_choice(const wf_sheet *sheet, wf_error *err) {
    wf_text list = {0};
    for (int i = 0; i < sheet->columns && i < 20; i++) {
        const char *name = wf_sheet_name(sheet, i);
        if (*name && !strchr(name, ','))
            wf_text_printf(&list, "%s%s", i ? "," : "", name);
        else
            wf_text_printf(&list, "%s%d", i ? "," : "", sheet->chosen[i] + 1);
    }
    if (err && !list.failed)
        wf_error_set(err, "%s; to take only some, name them behind the file, out of FILE:%s",
                     err->message, list.data);
    wf_text_release(&list);
    return WF_EDATA;
}
