// patterns.c: looks at the files' catalogs in parallel, and joins what they have in order.
#include "source/patterns.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/small.h"
#include "base/thread.h"
#include "format/visit.h"
#include "source/friend_chain.h"

enum { FILES_AT_ONCE = 64 };

typedef struct pattern {
    const char *text;
    bool excludes;
    atomic_bool has_matched;
} pattern;

typedef struct finding {
    wf_arena arena;
    wf_field *fields;
    int count;
    const struct search *search;
    int place; // of the file in the chain
} finding;

typedef struct search {
    const wf_source_request *request;
    pattern *patterns;
    int pattern_count;
    finding findings[FILES_AT_ONCE];
} search;

static bool is_wanted(const search *s, const char *name) {
    bool wanted = s->pattern_count && s->patterns->excludes;
    for (pattern *p = s->patterns; p < s->patterns + s->pattern_count; p++) {
        if (strcmp(p->text, name) != 0 && fnmatch(p->text, name, 0) != 0) continue;
        p->has_matched = true;
        wanted = !p->excludes;
    }
    return wanted;
}

static const char *copy(wf_arena *arena, const char *text) {
    return text ? wf_arena_copy(arena, text, strlen(text)) : NULL;
}

// Where a format records no counters, Jet_pt is taken to be counted by any nJet.
static const char *guess_counter(const wf_catalog *catalog, const char *list) {
    size_t stem = strcspn(list, "_");
    for (int i = 0; list[stem] && i < catalog->column_count; i++) {
        const wf_stored_column *other = &catalog->columns[i];
        if (other->name && *other->name == 'n' && !other->shape.open && !other->shape.rank &&
            strncmp(other->name + 1, list, stem) == 0 && !other->name[stem + 1])
            return other->name;
    }
    return NULL;
}

static wf_status take_columns(wf_visit *visit, void *context, wf_error *err) {
    finding *found = context;
    const wf_source_request *request = found->search->request;
    const wf_friend_chains *chains = request->friends;
    wf_friend friends[WF_MOST_FRIENDS];
    for (int i = 0; chains && i < chains->count; i++)
        friends[i] = wf_friend_at(chains, i, found->place);
    wf_catalog catalog;
    WF_TRY(wf_visit_catalog(visit, request->tree,
                            chains && chains->replace_recorded ? friends : NULL,
                            chains ? chains->count : 0, &catalog, err));
    found->arena.on_failure = visit->arena.on_failure;
    bool has_counters = false;
    for (int i = 0; i < catalog.column_count; i++)
        has_counters |= catalog.columns[i].counter != NULL;
    for (int i = 0; i < catalog.column_count; i++) {
        const wf_stored_column *column = &catalog.columns[i];
        const char *name = column->name ? column->name : "x", *counter = column->counter;
        if (column->is_split || !is_wanted(found->search, name)) continue;
        if (column->refusal)
            return wf_fail(err, WF_EDATA,
                           "column '%s' (%s) cannot be kept: %s; '!%s' leaves it out", name,
                           column->file_type, column->refusal, name);
        if (column->shape.open && !has_counters) counter = guess_counter(&catalog, name);
        if (column->shape.nested || column->shape.is_string) counter = NULL;
        wf_field field = {copy(&found->arena, name), column->shape, copy(&found->arena, counter)};
        WF_PUSH(&found->arena, found->fields, found->count, field);
    }
    return WF_OK;
}

static wf_status look_into(void *context, int index, wf_error *err) {
    search *s = context;
    const wf_source_request *request = s->request;
    return wf_visit_any_file(request->paths[s->findings[index].place], request->formats,
                             request->csv, take_columns, &s->findings[index], err);
}

static wf_type common_type(wf_type a, wf_type b) {
    if (a == b) return a;
    if (wf_type_is_float(a) || wf_type_is_float(b)) return WF_F64;
    return a == WF_U64 || b == WF_U64 ? WF_U64 : WF_I64;
}

// Files mostly have their columns in one order, so the search starts behind the last match.
static void join(wf_arena *arena, const finding *found, wf_matched_columns *all) {
    int known = all->count, next = 0;
    for (const wf_field *field = found->fields; field < found->fields + found->count; field++) {
        int step = 0;
        while (step < known && strcmp(all->fields[(next + step) % known].name, field->name) != 0)
            step++;
        if (step == known) {
            wf_field own = {copy(arena, field->name), field->shape, copy(arena, field->counter)};
            WF_PUSH(arena, all->fields, all->count, own);
            continue;
        }
        wf_shape *shape = &all->fields[(next + step) % known].shape;
        shape->type = common_type(shape->type, field->shape.type);
        next = (next + step + 1) % known;
    }
}

static void split_patterns(search *s, const char *patterns, wf_arena *arena) {
    char *rest = wf_arena_copy(arena, patterns, strlen(patterns));
    s->patterns = WF_NEW(arena, pattern, strlen(patterns) / 2 + 1);
    for (char *text; (text = strsep(&rest, ","));) {
        text += strspn(text, " ");
        for (size_t n = strlen(text); n && text[n - 1] == ' '; n--) text[n - 1] = 0;
        if (!*text) continue;
        pattern *p = &s->patterns[s->pattern_count++];
        p->excludes = *text == '!';
        p->text = text + p->excludes;
    }
}

static void declare(wf_arena *arena, const wf_matched_columns *columns, wf_matched_columns *out) {
    static const bool unset = false;
    size_t count = 0;
    for (int i = 0; i < columns->count; i++) count += 1 + (size_t)columns->fields[i].shape.nested;
    out->fields = WF_NEW(arena, wf_field, count);
    out->inputs = WF_NEW(arena, wf_input, count);
    for (const wf_field *column = columns->fields; column < columns->fields + columns->count;
         column++) {
        wf_field field = *column;
        bool is_flag = field.shape.type == WF_BOOL && !field.shape.open && !field.shape.rank;
        for (int level = 0; level <= column->shape.nested; level++) {
            if (level) field.shape = (wf_shape){WF_I32, .open = true};
            out->fields[out->count] = field;
            out->inputs[out->count++] = (wf_input){field.name, field.shape,        &column->name, 1,
                                                   is_flag,    .fallback = &unset, .level = level};
        }
    }
}

static wf_status match(search *s, const char *patterns, wf_arena *arena, wf_matched_columns *out,
                       wf_error *err) {
    wf_matched_columns columns = {0};
    split_patterns(s, patterns, arena);
    for (int first = 0; first < s->request->path_count; first += FILES_AT_ONCE) {
        int count = (int)wf_smaller(FILES_AT_ONCE, (uint64_t)(s->request->path_count - first));
        for (int i = 0; i < count; i++) {
            wf_arena_release(&s->findings[i].arena);
            s->findings[i] = (finding){.search = s, .place = first + i};
        }
        WF_TRY(wf_in_parallel(count, s->request->threads, look_into, s, err));
        for (int i = 0; i < count; i++) join(arena, &s->findings[i], &columns);
    }
    for (const pattern *p = s->patterns; p < s->patterns + s->pattern_count; p++)
        if (!p->has_matched && !p->excludes)
            return wf_fail(err, WF_EDATA, "no column matches '%s'; `warpfold ls` shows them",
                           p->text);
    if (!columns.count) return wf_fail(err, WF_EDATA, "'%s' leaves no column", patterns);
    declare(arena, &columns, out);
    return WF_OK;
}

static wf_status try_to_match(search *s, const char *patterns, wf_arena *arena,
                              wf_matched_columns *out, wf_error *err) {
    jmp_buf on_failure;
    if (setjmp(on_failure)) return wf_out_of_memory(err);
    arena->on_failure = &on_failure;
    return match(s, patterns, arena, out, err);
}

wf_status wf_match_patterns(const wf_source_request *request, const char *patterns, wf_arena *arena,
                            wf_matched_columns *out, wf_error *err) {
    search s = {.request = request};
    *out = (wf_matched_columns){0};
    wf_status status = try_to_match(&s, patterns, arena, out, err);
    arena->on_failure = NULL;
    for (int i = 0; i < FILES_AT_ONCE; i++) wf_arena_release(&s.findings[i].arena);
    return status;
}
