// columns.c: finds the columns that a one-liner may name: in a chain, in files side by side, or
// among those that the caller holds in memory.
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "device/device.h"
#include "format/match.h"
#include "format/visit.h"
#include "front/formula/query.h"
#include "io/remote.h"
#include "io/url.h"
#include "source/expand.h"

static const char *keep(wf_query *query, const char *string) {
    return string ? wf_arena_copy(&query->arena, string, strlen(string)) : NULL;
}

static void add_column(wf_query *query, wf_formula_column column) {
    column.name = keep(query, column.name);
    column.alias = keep(query, column.alias);
    column.path = keep(query, column.path);
    column.refusal = keep(query, column.refusal);
    WF_PUSH(&query->arena, query->formula.columns, query->formula.column_count, column);
}

// Another file of a chain may hold a column in a wider type than the first does.
static wf_type widest(wf_type type) {
    return wf_type_is_float(type) ? WF_F64 : type == WF_U64 ? WF_U64 : WF_I64;
}

// `place` is the file's in the chain.
static wf_status read_catalog(wf_visit *visit, const wf_query *query, int place, wf_catalog *out,
                              wf_error *err) {
    wf_friend friends[WF_MOST_FRIENDS];
    for (int i = 0; i < query->friends.count; i++)
        friends[i] = wf_friend_at(&query->friends, i, place);
    bool recorded = !query->friends.replace_recorded && !query->side_by_side;
    return wf_visit_catalog(visit, query->tree, recorded ? NULL : friends,
                            query->side_by_side ? 0 : query->friends.count, out, err);
}

typedef struct look {
    wf_query *query;
    const char *name; // of the one column that is wanted, for a file beside others
    bool chained;
    bool *has_entries; // may be NULL
    int place;
} look;

static wf_status take_columns(wf_visit *visit, void *context, wf_error *err) {
    const look *l = context;
    wf_catalog catalog;
    WF_TRY(read_catalog(visit, l->query, l->place, &catalog, err));
    l->query->arena.on_failure = visit->arena.on_failure; // so that the visit is cleaned up
    // With no name, only a declaration could settle the doubt.
    if (catalog.doubt && !catalog.columns[0].name)
        return wf_fail(err, WF_EDATA, "%s", catalog.doubt);
    if (catalog.doubt) l->query->formula.advice = keep(l->query, catalog.doubt);
    if (!l->query->found_tree) l->query->found_tree = keep(l->query, catalog.tree);
    int first = 0, end = catalog.column_count;
    if (l->has_entries) *l->has_entries = catalog.entries > 0;
    if (l->name) {
        WF_TRY(wf_match_name(&catalog, l->name, &first, err));
        if (first < 0)
            return wf_fail(err, WF_EDATA, "it has no column '%s'; `warpfold ls` shows the columns",
                           l->name);
        end = first + 1;
    }
    for (int i = first; i < end; i++) {
        const wf_stored_column *stored = &catalog.columns[i];
        wf_formula_column column = {stored->name,    stored->alias, stored->path,
                                    stored->refusal, stored->shape, .in_text = catalog.is_text};
        if (l->chained && !column.shape.is_string) column.shape.type = widest(column.shape.type);
        if (l->name) column.name = l->name;
        add_column(l->query, column);
    }
    return WF_OK;
}

static wf_status look_into(const char *path, look l, wf_error *err) {
    jmp_buf *on_failure = l.query->arena.on_failure;
    wf_status status =
        wf_visit_any_file(path, l.query->formats, l.query->csv, take_columns, &l, err);
    l.query->arena.on_failure = on_failure;
    return status;
}

// The length of NAME in NAME=PATH, or 0. A path that exists wins over that reading.
static size_t name_length(const char *argument) {
    size_t length = strcspn(argument, "=/*?[");
    return argument[length] == '=' && access(argument, F_OK) != 0 ? length : 0;
}

static wf_status take_side_by_side(wf_query *query, wf_error *err) {
    for (int i = 0; i < query->path_count; i++) {
        const char *argument = query->paths[i];
        size_t length = name_length(argument);
        if (!length)
            return wf_fail(err, WF_EUSAGE,
                           "%s is not given as NAME=FILE like the first: files are either chained "
                           "or side by side",
                           WF_SHOWN(argument));
        const char *name = wf_arena_copy(&query->arena, argument, length);
        for (int k = 0; k < i; k++)
            if (strcmp(query->formula.columns[k].name, name) == 0)
                return wf_fail(err, WF_EUSAGE, "'%s' is given two files", name);
        query->paths[i] = argument + length + 1;
        WF_TRY(look_into(query->paths[i], (look){query, name, .chained = false}, err));
    }
    return WF_OK;
}

static wf_status take_described(wf_query *query, const wf_query_spec *spec, wf_error *err) {
    for (size_t i = 0; i < spec->column_count; i++) {
        const wf_query_column *given = &spec->columns[i];
        if (!given->name || (unsigned)given->type > WF_F64 || given->width < 0)
            return wf_fail(err, WF_EUSAGE, "column %zu has no valid name, type or width", i);
        wf_shape shape = {given->type, given->is_list, given->width > 0, .extents = {given->width}};
        add_column(query, (wf_formula_column){.name = given->name, .shape = shape});
    }
    return WF_OK;
}

static wf_status list_chain(wf_query *query, wf_error *err) {
    wf_paths paths = {0};
    wf_status status = WF_OK;
    for (int i = 0; i < query->path_count && !status; i++)
        status = wf_paths_expand(&paths, query->paths[i], err);
    jmp_buf *on_failure = query->arena.on_failure;
    query->arena.on_failure = NULL; // so that the list is released
    query->chain = WF_NEW(&query->arena, const char *, (size_t)paths.count);
    for (int i = 0; query->chain && i < paths.count; i++)
        query->chain_count += (query->chain[i] = keep(query, paths.items[i])) != NULL;
    if (!status && query->chain_count < paths.count) status = wf_out_of_memory(err);
    query->arena.on_failure = on_failure;
    wf_paths_release(&paths);
    return status;
}

// An empty file may lack any column, so it counts only if no other has more of them.
static wf_status take_chain(wf_query *query, wf_error *err) {
    wf_formula *f = &query->formula, widest_so_far = *f;
    WF_TRY(list_chain(query, err));
    WF_TRY(wf_friend_chains_check(&query->friends, query->chain_count, err));
    bool has_entries = false;
    for (int i = 0; i < query->chain_count && !has_entries; i++) {
        f->origin = keep(query, WF_SHOWN(query->chain[i]));
        f->columns = NULL;
        f->column_count = 0;
        WF_TRY(look_into(query->chain[i],
                         (look){query, NULL, query->chain_count > 1, &has_entries, i}, err));
        if (i == 0 || has_entries || f->column_count > widest_so_far.column_count)
            widest_so_far = *f;
    }
    *f = widest_so_far;
    return WF_OK;
}

static bool is_open_to_doubt(const wf_formula_column *column) {
    return column->input && !column->shape.is_string && !wf_type_is_float(column->shape.type);
}

typedef struct survey {
    const wf_query *query;
    atomic_bool *is_floating; // by column: in some file
    int place;
} survey;

static wf_status note_types(wf_visit *visit, void *context, wf_error *err) {
    const survey *s = context;
    const wf_formula *f = &s->query->formula;
    wf_catalog catalog;
    WF_TRY(read_catalog(visit, s->query, s->place, &catalog, err));
    for (int i = 0, found; i < f->column_count && catalog.entries; i++)
        if (is_open_to_doubt(&f->columns[i]) &&
            wf_match_name(&catalog, f->columns[i].name, &found, NULL) == WF_OK && found >= 0 &&
            wf_type_is_float(catalog.columns[found].shape.type))
            s->is_floating[i] = true;
    return WF_OK;
}

// A file that cannot be read is left for the run to report.
static wf_status survey_file(void *context, int index, wf_error *err) {
    survey s = *(survey *)context;
    s.place = index;
    wf_status status = wf_visit_any_file(s.query->chain[index], s.query->formats, s.query->csv,
                                         note_types, &s, err);
    return status == WF_ENOMEM ? status : WF_OK;
}

wf_status wf_query_settle_types(wf_query *query, bool *changed, wf_error *err) {
    wf_formula *f = &query->formula;
    bool has_doubt = *changed = false;
    for (int i = 0; i < f->column_count; i++) has_doubt |= is_open_to_doubt(&f->columns[i]);
    if (!has_doubt || query->chain_count < 2) return WF_OK;
    survey s = {query, WF_NEW(&query->arena, atomic_bool, (size_t)f->column_count), 0};
    int threads = wf_is_remote(query->chain[0]) ? WF_MOST_CONNECTIONS : wf_usable_cores();
    WF_TRY(wf_in_parallel(query->chain_count, threads, survey_file, &s, err));
    for (int i = 0; i < f->column_count; i++) {
        if (s.is_floating[i]) f->columns[i].shape.type = WF_F64;
        *changed |= s.is_floating[i];
    }
    return WF_OK;
}

wf_status wf_query_find_columns(wf_query *query, const wf_query_spec *spec, wf_error *err) {
    wf_formula *formula = &query->formula;
    if (!spec->path_count == !spec->column_count)
        return wf_fail(err, WF_EUSAGE, "a one-liner needs either files or columns in memory");
    formula->origin = "the input";
    formula->advice = "check the names that the columns are given";
    if (spec->column_count) return take_described(query, spec, err);

    query->formats = spec->formats;
    query->csv = keep(query, spec->csv);
    query->tree = keep(query, spec->tree);
    for (size_t i = 0; i < spec->path_count; i++)
        WF_PUSH(&query->arena, query->paths, query->path_count, keep(query, spec->paths[i]));
    for (const char *const *friend = spec->friends; friend && *friend; friend ++) {
        WF_PUSH(&query->arena, query->friend_arguments, query->friend_count, keep(query, *friend));
        WF_TRY(wf_friend_chains_add(&query->friends, *friend, err));
    }
    query->side_by_side = name_length(query->paths[0]) > 0;
    if (query->side_by_side) return take_side_by_side(query, err);
    formula->advice = "`warpfold ls` shows the columns";
    return take_chain(query, err);
}
