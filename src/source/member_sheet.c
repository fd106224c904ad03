// member_sheet.c: reads the members of a table of structs from the columns of a text file.
#include <stdio.h>
#include <string.h>

#include "format/csv/names.h"
#include "source/table.h"

static int folded(char c) { return strchr(" .[", c) ? '_' : c >= 'A' && c <= 'Z' ? c + 32 : c; }

// Letter case and a unit do not count, and `v[0]`, `v.0` and `v_0` are one name.
static bool is_alike(const char *known, const char *wanted) {
    const char *end = known + wf_name_without_unit(known);
    for (;; known++, wanted++) {
        known += known < end && *known == ']';
        wanted += *wanted == ']';
        if (known == end || !*wanted) return known == end && !*wanted;
        if (folded(*known) != folded(*wanted)) return false;
    }
}

// As a rows output spells it. With `as_part`, a complex number's last index is "re" or "im".
static const char *name_of(const wf_table_member *member, int32_t flat, bool as_part,
                           wf_arena *arena) {
    const wf_shape *shape = &member->shape;
    size_t room = strlen(member->name) + 16 * (size_t)WF_MAX_RANK;
    char *name = wf_arena_alloc(arena, room, 1), *end = stpcpy(name, member->name);
    int32_t stride = wf_shape_width(shape);
    for (int k = 0; k < shape->rank; k++) {
        stride /= shape->extents[k];
        int index = flat / stride % shape->extents[k];
        if (as_part && k == shape->rank - 1)
            end = stpcpy(end, index ? ".im" : ".re");
        else
            end += snprintf(end, 16, "[%d]", index);
    }
    return name;
}

// An exact match is the best.
static wf_status find_column(const wf_sheet *sheet, const wf_table_member *member, int32_t flat,
                             wf_arena *arena, int *out, wf_error *err) {
    const char *name = name_of(member, flat, false, arena);
    const char *part = name_of(member, flat, member->shape.is_complex, arena);
    wf_nearest nearest = {.wanted = part};
    *out = -1;
    for (int loosely = 0; loosely < 2 && *out < 0; loosely++) {
        for (int i = 0; i < sheet->columns; i++) {
            const char *known = wf_sheet_name(sheet, i);
            wf_nearest_offer(&nearest, known);
            if (loosely ? !is_alike(known, name) && !is_alike(known, part)
                        : strcmp(known, name) != 0)
                continue;
            if (*out >= 0)
                return wf_fail(err, WF_EDATA, "columns %d and %d could both be the member '%s'",
                               *out + 1, i + 1, part);
            *out = i;
        }
    }
    if (*out >= 0) return WF_OK;
    return wf_fail(err, WF_EDATA,
                   "it has no column for the member '%s'%s%s%s; rename one, or name the columns "
                   "behind the file in the members' order, as in FILE:A,B,C",
                   part, nearest.best ? " (the nearest is '" : "", nearest.best ? nearest.best : "",
                   nearest.best ? "')" : "");
}

wf_status wf_members_of_sheet(const wf_sheet *sheet, const wf_table_request *table, wf_arena *arena,
                              void *const *values, wf_error *err) {
    bool by_name = sheet->by_default && sheet->layout.dialect.names;
    int64_t width = 0;
    for (int m = 0; m < table->member_count; m++) width += wf_shape_width(&table->members[m].shape);
    WF_TRY(wf_refuse_stray_line(&sheet->layout, err));
    if (!by_name) WF_TRY(wf_sheet_check_header(sheet, err));
    if (!by_name && sheet->columns != width) {
        wf_error_set(err, "it has %d column%s, but the structs of table '%s' hold %lld numbers",
                     sheet->columns, sheet->columns == 1 ? "" : "s", table->name, (long long)width);
        return sheet->columns > width ? wf_sheet_advise_choice(sheet, err) : WF_EDATA;
    }
    for (int m = 0, next = 0; m < table->member_count; m++) {
        const wf_table_member *member = &table->members[m];
        size_t count = (size_t)wf_shape_width(&member->shape);
        for (size_t i = 0; i < count; i++) {
            int column = next++;
            if (by_name) WF_TRY(find_column(sheet, member, (int32_t)i, arena, &column, err));
            for (size_t row = 0; row < sheet->rows; row++)
                WF_TRY(wf_sheet_number(sheet, row, column, member->shape.type, values[m],
                                       row * count + i, err));
        }
    }
    return WF_OK;
}
