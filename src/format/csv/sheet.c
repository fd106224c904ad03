// sheet.c: reads a table's text into memory, and splits it.
#include "format/csv/sheet.h"

#include <stdlib.h>
#include <string.h>

static wf_status find_column(const wf_csv_dialect *dialect, const char *name, int *out,
                             wf_error *err) {
    wf_nearest nearest = {.wanted = name};
    for (int loosely = 0; loosely < 2 && dialect->names; loosely++) {
        for (*out = 0; *out < dialect->columns; ++*out) {
            const char *known = dialect->names[*out];
            if (loosely ? wf_names_are_alike(known, name) : strcmp(known, name) == 0) return WF_OK;
            wf_nearest_offer(&nearest, known);
        }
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
        WF_TRY(find_column(dialect, strsep(&rest, ","), &column, err));
        WF_PUSH(arena, sheet->chosen, sheet->columns, column);
    }
    return WF_OK;
}

wf_status wf_sheet_read(const wf_input_file *file, const wf_text_layout *layout, const char *choice,
                        wf_arena *arena, wf_sheet *out, wf_error *err) {
    const wf_csv_dialect *dialect = &layout->dialect;
    *out = (wf_sheet){.layout = *layout, .by_default = !choice};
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
    for (const char *at = text + layout->data_at, *next; at < end; at = next) {
        if ((next = wf_skip_line(dialect, at, end))) continue;
        line += wf_count_lines(dialect, counted, (size_t)(at - counted));
        counted = at;
        next = wf_split_record(dialect, at, end, &record);
        wf_status status = next ? wf_check_cell_count(dialect, record.count, record.used, err)
                                : wf_fail(err, WF_EDATA, "a quote is never closed");
        if (status) wf_prefix_place(dialect, line, -1, err);
        WF_TRY(status);
        for (int i = 0; i < out->columns; i++)
            out->cells[out->rows * (size_t)out->columns + (size_t)i] = record.cells[out->chosen[i]];
        out->lines[out->rows++] = line;
    }
    wf_status status = out->rows ? wf_check_last_record(dialect, counted, end, err) : WF_OK;
    if (status) wf_prefix_place(dialect, line, -1, err);
    return status;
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
        wf_parse_cell(wf_sheet_cell(sheet, row, column), dialect->marks, type, &value, err);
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
