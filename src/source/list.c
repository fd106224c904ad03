// list.c: describes a file's trees and columns, as text or as JSON.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "base/unicode.h"
#include "base/units.h"
#include "format/phrases.h"
#include "format/root/file.h"
#include "format/visit.h"
#include "io/url.h"
#include "source/source.h"

enum { WIDEST_ALIGNED_NAME = 64 };

typedef struct listing {
    const char *tree;
    wf_text *out;
    wf_text word; // the last name that was made harmless
    bool json;
} listing;

// Valid until the next call.
static const char *harmless(listing *l, const char *name, size_t *width) {
    l->word.size = 0;
    size_t characters = wf_put_harmless(&l->word, name);
    if (width) *width = characters;
    return l->word.size ? l->word.data : "";
}

// Spells "name[3]" into l->word, and returns its width.
static int spell_declarator(listing *l, const wf_stored_column *column) {
    size_t width;
    harmless(l, column->name ? column->name : "(array)", &width);
    size_t before = l->word.size;
    if (!column->refusal) wf_text_put(&l->word, wf_spell_dimensions(&column->shape).text);
    return (int)(width + l->word.size - before);
}

static void print_tree(listing *l, const char *path, const char *refusal,
                       const wf_catalog *catalog) {
    if (path) wf_text_printf(l->out, "%s: ", harmless(l, path, NULL));
    if (refusal) {
        wf_text_printf(l->out, "cannot be read: %s\n", refusal);
        return;
    }
    wf_text_printf(l->out, "%" PRIu64 " %s, %d column%s\n", catalog->entries,
                   catalog->entries == 1 ? "entry" : "entries", catalog->column_count,
                   catalog->column_count == 1 ? "" : "s");
    if (catalog->column_count == 0) return;
    int widest = 4;
    for (int i = 0; i < catalog->column_count; i++) {
        int width = spell_declarator(l, &catalog->columns[i]);
        if (width > widest && width <= WIDEST_ALIGNED_NAME) widest = width;
    }
    wf_text_printf(l->out, "  %-8s  %-*s  %8s  %8s\n", "type", widest, "name", "size", "on disk");
    for (int i = 0; i < catalog->column_count; i++) {
        const wf_stored_column *column = &catalog->columns[i];
        int width = spell_declarator(l, column);
        wf_text_printf(l->out, "  %-8s  ", column->refusal ? "-" : wf_spell_type(&column->shape));
        wf_text_append(l->out, l->word.data, l->word.size);
        wf_text_printf(l->out, "%*s  %8s  %8s", width < widest ? widest - width : 0, "",
                       wf_spell_bytes((double)column->bytes).text,
                       wf_spell_bytes((double)column->file_bytes).text);
        if (column->refusal)
            wf_text_printf(l->out, "  %s: %s",
                           column->is_split ? "split into members" : "cannot be read",
                           harmless(l, column->file_type, NULL));
        else if (catalog->lengths && catalog->lengths[i] != catalog->entries)
            wf_text_printf(l->out, "  has %" PRIu64 " entries", catalog->lengths[i]);
        wf_text_put(l->out, "\n");
    }
}

// JSON can escape any character, but has no way to hold bytes that are not UTF-8.
static void put_name(listing *l, const char *key, const char *name) {
    l->word.size = 0;
    wf_text_put(&l->word, "");
    if (name) wf_text_put_valid(&l->word, name);
    wf_json_put_string(l->out, key, name ? l->word.data : NULL);
}

static void put_column(listing *l, const wf_stored_column *column) {
    wf_text *out = l->out;
    put_name(l, "name", column->name);
    if (column->refusal) {
        wf_json_put_string(out, "unreadable", column->refusal);
    } else {
        wf_json_put_string(out, "type", wf_spell_type(&column->shape));
        wf_json_begin_list(out, "shape");
        if (column->shape.open) wf_text_put(out, "null");
        for (int i = 0; i < column->shape.nested; i++) wf_text_put(out, ", null");
        for (int i = 0; i < column->shape.rank; i++)
            wf_text_printf(out, "%s%d", i || column->shape.open ? ", " : "",
                           column->shape.extents[i]);
        wf_json_end_list(out);
        if (column->host_only) wf_json_put_bool(out, "host_only", true);
    }
    put_name(l, "file_type", column->file_type);
    wf_json_put_count(out, "bytes", column->bytes);
    wf_json_put_count(out, "file_bytes", column->file_bytes);
}

static void put_tree(listing *l, const char *path, const char *refusal, const wf_catalog *catalog) {
    wf_text *out = l->out;
    wf_json_begin(out, NULL);
    put_name(l, "name", path);
    if (refusal) {
        wf_json_put_string(out, "unreadable", refusal);
    } else {
        wf_json_put_count(out, "entries", catalog->entries);
        wf_json_begin_list(out, "columns");
        for (int i = 0; i < catalog->column_count; i++) {
            wf_json_begin(out, NULL);
            put_column(l, &catalog->columns[i]);
            if (catalog->lengths) wf_json_put_count(out, "entries", catalog->lengths[i]);
            wf_json_end(out);
        }
        wf_json_end_list(out);
    }
    wf_json_end(out);
}

// They can serve as tables.
static void print_histograms(listing *l, const wf_root_keys *keys) {
    for (int i = 0, listed = 0; i < keys->count; i++) {
        const wf_root_named_key *item = &keys->items[i];
        if (!item->newest) continue;
        char kind[16];
        snprintf(kind, sizeof kind, "%.*s", (int)item->key.class_name.size,
                 item->key.class_name.text);
        if (!listed++) wf_text_put(l->out, "\nhistograms, for --table:\n");
        wf_text_printf(l->out, "  %-9s ", harmless(l, kind, NULL));
        wf_text_printf(l->out, "%s\n", harmless(l, item->path, NULL));
    }
}

static wf_status list_trees(wf_visit *visit, void *context, wf_error *err) {
    listing *l = context;
    if (l->json) {
        wf_text_put(l->out, "{\"format\": 1");
        put_name(l, "file", WF_SHOWN(visit->path));
        put_name(l, "file_format",
                 visit->format->name ? visit->format->name : visit->contents.format_name);
        wf_json_begin_list(l->out, "trees");
    }
    visit->contents.measures = true;
    const wf_tree_name chosen = {l->tree, NULL}, *trees = l->tree ? &chosen : visit->contents.trees;
    int count = l->tree ? 1 : visit->contents.tree_count;
    if (count == 0 && !l->json) wf_text_put(l->out, "no trees\n");
    for (int i = 0; i < count; i++) {
        wf_catalog catalog = {.tree = trees[i].path};
        if (!trees[i].refusal)
            WF_TRY(visit->format->catalog(&visit->contents, trees[i].path, &visit->arena, &catalog,
                                          err));
        if (i > 0 && !l->json) wf_text_put(l->out, "\n");
        (l->json ? put_tree : print_tree)(l, catalog.tree, trees[i].refusal, &catalog);
    }
    if (visit->format == &wf_root_format && !l->tree && !l->json)
        print_histograms(l, &((const wf_root_file *)visit->contents.detail)->histograms);
    return WF_OK;
}

wf_status wf_source_list(const char *path, const wf_file_format *formats, const char *csv,
                         const char *tree, bool json, wf_text *out, wf_error *err) {
    listing l = {.tree = tree, .out = out, .json = json};
    wf_status status = wf_visit_any_file(path, formats, csv, list_trees, &l, err);
    if (!status && json) wf_text_put(out, "]}\n");
    if (!status && (l.word.failed || out->failed)) status = wf_out_of_memory(err);
    wf_text_release(&l.word);
    return status;
}
