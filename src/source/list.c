// list.c: describes a file's trees and columns, as text or as JSON.
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "format/phrases.h"
#include "format/root/file.h"
#include "format/visit.h"
#include "source/source.h"

enum { WIDEST_ALIGNED_NAME = 64 };

typedef struct listing {
    const char *tree;
    wf_text *out;
    wf_text word;  // the last name that was made harmless
    json_t *trees; // NULL for text
    const char *format;
    bool failed; // for want of memory
} listing;

// Valid until the next call.
static const char *harmless(listing *l, const char *name, size_t *width) {
    l->word.size = 0;
    size_t characters = wf_put_harmless(&l->word, name);
    if (width) *width = characters;
    return l->word.size ? l->word.data : "";
}

static wf_number_text spell_size(uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double size = (double)bytes;
    int unit = 0;
    for (; size >= 999.95; unit++) size /= 1000;
    unsigned tenths = (unsigned)(size * 10 + 0.5); // printf's own point would follow the locale
    wf_number_text out;
    if (unit)
        snprintf(out.text, sizeof out.text, "%u.%u %s", tenths / 10, tenths % 10, units[unit]);
    else
        snprintf(out.text, sizeof out.text, "%u B", tenths / 10);
    return out;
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
        wf_text_printf(l->out, "  %-8s  ",
                       column->refusal ? "-" : wf_type_name(column->shape.type));
        wf_text_append(l->out, l->word.data, l->word.size);
        wf_text_printf(l->out, "%*s  %8s  %8s", width < widest ? widest - width : 0, "",
                       spell_size(column->bytes).text, spell_size(column->file_bytes).text);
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
static json_t *name_to_json(listing *l, const char *name) {
    if (!name) return json_null();
    json_t *exact = json_string(name);
    return exact ? exact : json_string(harmless(l, name, NULL));
}

static void set(listing *l, json_t *object, const char *key, json_t *value) {
    l->failed |= json_object_set_new(object, key, value) != 0;
}

static void append(listing *l, json_t *array, json_t *value) {
    l->failed |= json_array_append_new(array, value) != 0;
}

static json_t *column_to_json(listing *l, const wf_stored_column *column) {
    json_t *out = json_object();
    set(l, out, "name", name_to_json(l, column->name));
    if (column->refusal) {
        set(l, out, "unreadable", json_string(column->refusal));
    } else {
        json_t *shape = json_array();
        if (column->shape.open) append(l, shape, json_null());
        for (int i = 0; i < column->shape.rank; i++)
            append(l, shape, json_integer(column->shape.extents[i]));
        set(l, out, "type", json_string(wf_type_name(column->shape.type)));
        set(l, out, "shape", shape);
    }
    set(l, out, "file_type", name_to_json(l, column->file_type));
    set(l, out, "bytes", json_integer((json_int_t)column->bytes));
    set(l, out, "file_bytes", json_integer((json_int_t)column->file_bytes));
    return out;
}

static void add_tree(listing *l, const char *path, const char *refusal, const wf_catalog *catalog) {
    json_t *out = json_object();
    set(l, out, "name", name_to_json(l, path));
    if (refusal) {
        set(l, out, "unreadable", json_string(refusal));
    } else {
        json_t *columns = json_array();
        for (int i = 0; i < catalog->column_count; i++) {
            json_t *column = column_to_json(l, &catalog->columns[i]);
            if (catalog->lengths)
                set(l, column, "entries", json_integer((json_int_t)catalog->lengths[i]));
            append(l, columns, column);
        }
        set(l, out, "entries", json_integer((json_int_t)catalog->entries));
        set(l, out, "columns", columns);
    }
    append(l, l->trees, out);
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
    l->format = visit->format->name ? visit->format->name : visit->contents.format_name;
    visit->contents.measures = true;
    const wf_tree_name chosen = {l->tree, NULL}, *trees = l->tree ? &chosen : visit->contents.trees;
    int count = l->tree ? 1 : visit->contents.tree_count;
    if (count == 0 && !l->trees) wf_text_put(l->out, "no trees\n");
    for (int i = 0; i < count; i++) {
        wf_catalog catalog = {.tree = trees[i].path};
        if (!trees[i].refusal)
            WF_TRY(visit->format->catalog(&visit->contents, trees[i].path, &visit->arena, &catalog,
                                          err));
        if (i > 0 && !l->trees) wf_text_put(l->out, "\n");
        (l->trees ? add_tree : print_tree)(l, catalog.tree, trees[i].refusal, &catalog);
    }
    if (visit->format == &wf_root_format && !l->tree && !l->trees)
        print_histograms(l, &((const wf_root_file *)visit->contents.detail)->histograms);
    return WF_OK;
}

static void print_json(listing *l, const char *path) {
    json_t *file = json_object();
    set(l, file, "format", json_integer(1));
    set(l, file, "file", name_to_json(l, path));
    set(l, file, "file_format", json_string(l->format));
    set(l, file, "trees", json_incref(l->trees));
    l->failed |= json_dump_callback(file, wf_json_append, l->out, JSON_ENSURE_ASCII) != 0;
    wf_text_put(l->out, "\n");
    json_decref(file);
}

wf_status wf_source_list(const char *path, const wf_file_format *formats, const char *csv,
                         const char *tree, bool json, wf_text *out, wf_error *err) {
    listing l = {.tree = tree, .out = out, .trees = json ? json_array() : NULL};
    if (json && !l.trees) return wf_out_of_memory(err);
    wf_status status = wf_visit_any_file(path, formats, csv, list_trees, &l, err);
    if (!status && json) print_json(&l, path);
    if (!status && (l.failed || l.word.failed || out->failed)) status = wf_out_of_memory(err);
    json_decref(l.trees);
    wf_text_release(&l.word);
    return status;
}
