// match.c: matches names and shapes, and says what to write when they do not match.
#include "format/match.h"

#include <string.h>

#include "format/csv/dialect.h"
#include "format/phrases.h"

static bool is(const char *known, const char *wanted) {
    return known && strcmp(known, wanted) == 0;
}

static bool is_alike(const char *known, const char *wanted) {
    return known && wf_names_are_alike(known, wanted);
}

bool wf_path_is(const char *path, const char *wanted) {
    size_t length = strlen(wanted);
    if (!path || strncmp(path, wanted, length) != 0) return false;
    const char *rest = path + length;
    return !*rest || (*rest == '[' && !strchr(wanted, '[') && !strpbrk(rest, "/."));
}

// The ways in which a name can match, from the best down. The last is only for text.
enum { BY_NAME, BY_ALIAS, BY_PATH, LOOSELY };

static bool matches(const wf_stored_column *column, const char *name, int way) {
    if (way == LOOSELY) return is_alike(column->name, name) || is_alike(column->alias, name);
    if (way == BY_PATH) return wf_path_is(column->path, name);
    return is(way == BY_NAME ? column->name : column->alias, name);
}

// The best way that matches at all must match one column alone.
wf_status wf_match_name(const wf_catalog *catalog, const char *name, int *out, wf_error *err) {
    const wf_stored_column *columns = catalog->columns;
    *out = catalog->column_count == 1 && !columns[0].name ? 0 : -1;
    for (int way = BY_NAME; way < LOOSELY + catalog->is_text && *out < 0; way++) {
        for (int i = 0; i < catalog->column_count; i++) {
            if (!matches(&columns[i], name, way)) continue;
            if (*out >= 0 && is(columns[*out].name, columns[i].name))
                return wf_fail(err, WF_EDATA, "two columns are called '%s'", columns[i].name);
            if (*out >= 0)
                return wf_fail(err, WF_EDATA,
                               "column '%s' could be '%s' or '%s': give its full name", name,
                               columns[*out].name, columns[i].name);
            *out = i;
            if (way == BY_NAME && !catalog->is_text) return WF_OK;
        }
    }
    return WF_OK;
}

static wf_status report_missing(const wf_catalog *catalog, const wf_input *input, wf_error *err) {
    wf_text text = {0};
    if (catalog->tree) wf_text_printf(&text, "tree '%s' has ", catalog->tree);
    const char *suggestion = NULL;
    for (int n = 0; n < input->column_count; n++) {
        wf_text_printf(&text, "%s '%s'", n ? " or" : "no column", input->columns[n]);
        wf_nearest nearest = {.wanted = input->columns[n]};
        for (int i = 0; i < catalog->column_count; i++) {
            wf_nearest_offer(&nearest, catalog->columns[i].name);
            if (catalog->columns[i].alias) wf_nearest_offer(&nearest, catalog->columns[i].alias);
        }
        if (!suggestion) suggestion = nearest.best;
    }
    if (!is(input->columns[0], input->name)) wf_text_printf(&text, " for input '%s'", input->name);
    if (suggestion)
        wf_text_printf(&text, "; did you mean '%s'?", suggestion);
    else if (!catalog->in_memory)
        wf_text_put(&text, "; `warpfold ls` shows the columns");
    wf_status status = wf_text_status(&text, err);
    if (!status) status = wf_fail(err, WF_EDATA, "%s", text.data);
    wf_text_release(&text);
    return status;
}

// A fixed array also serves as a list whose length never changes.
static bool shape_serves(const wf_shape *stored, const wf_shape *declared) {
    if ((stored->open && !declared->open) || stored->nested != declared->nested) return false;
    if (stored->is_string && declared->type != WF_I8) return false;
    int dropped = declared->open && !stored->open;
    return stored->rank - dropped == declared->rank &&
           memcmp(stored->extents + dropped, declared->extents,
                  (size_t)declared->rank * sizeof declared->extents[0]) == 0;
}

static const char *kind_of(const wf_shape *shape) {
    if (shape->is_string) return shape->nested ? "a list of strings" : "a string";
    if (shape->nested) return "a list of lists";
    return shape->open ? "a list" : shape->rank > shape->is_complex ? "an array" : "one value";
}

static wf_status check_column(const wf_catalog *catalog, const wf_stored_column *column,
                              const wf_input *input, wf_error *err) {
    const wf_shape *shape = &column->shape;
    if (input->level) return WF_OK; // the list of its values has been checked
    // A list in a cell of text is cut into whatever is declared.
    if (catalog->is_text && shape->open && !input->shape.nested &&
        (input->shape.open || input->shape.rank))
        return WF_OK;
    wf_shape advised = wf_shape_to_advise(*shape, &input->shape);
    if (column->refusal)
        wf_error_set(err, " (%s) cannot be read: %s", column->file_type, column->refusal);
    else if (input->shape.is_complex && !shape->rank)
        wf_error_set(
            err,
            " holds real numbers, but input '%s' is complex; declare it as `input %s %s%s`, "
            "and join two such with CMPLX()",
            input->name, wf_spell_type(shape), input->name, wf_spell_dimensions(shape).text);
    else if (!shape_serves(shape, &input->shape))
        wf_error_set(err,
                     " holds %s per entry, which does not suit `input %s %s%s`; declare it as "
                     "`input %s %s%s`",
                     kind_of(&advised), wf_spell_type(&input->shape), input->name,
                     wf_spell_dimensions(&input->shape).text, wf_spell_type(&advised), input->name,
                     wf_spell_dimensions(&advised).text);
    else
        return WF_OK;
    if (column->name)
        wf_error_prefix(err, "column '%s'", column->name);
    else
        wf_error_prefix(err, "its array");
    return WF_EDATA;
}

wf_status wf_match_input(const wf_catalog *catalog, const wf_input *input, int *column,
                         wf_error *err) {
    *column = -1;
    for (int n = 0; n < input->column_count && *column < 0; n++)
        WF_TRY(wf_match_name(catalog, input->columns[n], column, err));
    if (*column >= 0) return check_column(catalog, &catalog->columns[*column], input, err);
    // A job that selected nothing often leaves a tree with few branches, or none.
    bool is_empty_tree = catalog->tree && catalog->entries == 0;
    return input->optional || is_empty_tree ? WF_OK : report_missing(catalog, input, err);
}
