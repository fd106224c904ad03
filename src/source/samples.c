// samples.c: reads the levels of a list: the whole, a sample or a process, and a process's
// variations. What one level says holds for those below it.
#include "source/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/json_read.h"

typedef struct member {
    const char *key;
    wf_json value;
} member;

static bool is(const char *a, const char *b) { return strcmp(a, b) == 0; }
static bool is_string(wf_json value) { return value.at && *value.at == '"'; }

static int by_place(const void *a, const void *b) {
    const char *x = ((const member *)a)->value.at, *y = ((const member *)b)->value.at;
    return (x > y) - (x < y);
}

// In the order of the text, and then one with no key.
static const member *members_of(wf_sample_list *list, wf_json object) {
    size_t count = wf_json_is_object(object) ? wf_json_length(object) : 0;
    member *all = WF_NEW(&list->arena, member, count + 1);
    for (size_t i = 0; i < count; i++) all[i].value = wf_json_member(object, i, &all[i].key);
    qsort(all, count, sizeof *all, by_place);
    return all;
}

const wf_sample_value *wf_sample_find(const wf_sample_value *value, const char *name) {
    while (value && !is(value->name, name)) value = value->earlier;
    return value;
}

static const char *text_of(const wf_listed_sample *sample, const char *name) {
    const wf_sample_value *value = wf_sample_find(sample->values, name);
    return value ? value->text : NULL;
}

static void say(wf_sample_list *list, wf_listed_sample *sample, const char *name, const char *text,
                bool is_param) {
    wf_sample_value value = {name, text, is_param, .earlier = sample->values};
    sample->values = wf_arena_copy(&list->arena, &value, sizeof value);
}

static void imply(wf_sample_list *list, wf_listed_sample *sample, const char *name, bool holds) {
    wf_sample_value value = {name, holds ? "1" : "0", false, sample->values, true};
    if (!text_of(sample, name)) sample->values = wf_arena_copy(&list->arena, &value, sizeof value);
}

static void say_member(wf_sample_list *list, wf_listed_sample *sample, const member *m,
                       bool is_param) {
    if (*m->value.at == 'n' && !is_param) return;
    const char *text = wf_json_text(m->value);
    if (!text) text = wf_arena_copy(&list->arena, m->value.at, wf_json_span(m->value));
    say(list, sample, m->key, text, is_param);
    if (!is_param && is(m->key, "scale")) sample->scale = text;
}

static bool is_annex(const member *m) { return is(m->key, "metadata") || is(m->key, "params"); }

// At the top, a string or an array is a sample's files.
static bool is_value(const member *m, int depth) {
    if (wf_json_is_object(m->value) || is(m->key, "files")) return false;
    return depth || is(m->key, "scale") || !(is_string(m->value) || wf_json_is_array(m->value));
}

static wf_status read_values(wf_sample_list *list, wf_json object, int depth,
                             wf_listed_sample *sample, wf_error *err) {
    for (const member *m = members_of(list, object); m->key; m++) {
        if (is_annex(m) && !wf_json_is_object(m->value) && *m->value.at != 'n')
            return wf_fail(err, WF_EDATA, "\"%s\" must be an object", m->key);
        if (is(m->key, "metadata")) WF_TRY(read_values(list, m->value, 1, sample, err));
        if (!is_annex(m) && is_value(m, depth)) say_member(list, sample, m, false);
    }
    for (const member *m = members_of(list, wf_json_get(object, "params")); m->key; m++)
        say_member(list, sample, m, true);
    return WF_OK;
}

static wf_status add_file(wf_sample_list *list, wf_listed_sample *sample, const char *path,
                          wf_json details, wf_error *err) {
    if (!path || !*path)
        return wf_fail(err, WF_EDATA, "a file must be a path, or an object with a \"path\"");
    wf_sample_file file = {path, NAN};
    if (!wf_json_number(wf_json_get(details, "nevts"), &file.events)) file.events = NAN;
    WF_PUSH(&list->arena, sample->files, sample->file_count, file);
    return WF_OK;
}

static wf_status read_files(wf_sample_list *list, wf_json files, wf_listed_sample *sample,
                            wf_error *err) {
    if (is_string(files)) WF_TRY(add_file(list, sample, wf_json_text(files), files, err));
    WF_JSON_EACH (file, files) {
        wf_json path = is_string(file) ? file : wf_json_get(file, "path");
        WF_TRY(add_file(list, sample, wf_json_text(path), file, err));
    }
    for (const member *m = members_of(list, files); m->key; m++) {
        const char *tree =
            wf_json_text(is_string(m->value) ? m->value : wf_json_get(m->value, "object_path"));
        if (tree && sample->tree && !is(tree, sample->tree))
            return wf_fail(err, WF_EDATA, "its files must have one tree, but have '%s' and '%s'",
                           sample->tree, tree);
        if (tree) sample->tree = tree;
        WF_TRY(add_file(list, sample, m->key, m->value, err));
    }
    if (!sample->tree) sample->tree = text_of(sample, "treename");
    return sample->file_count ? WF_OK : wf_fail(err, WF_EDATA, "it has no files");
}

static bool is_data(const wf_listed_sample *sample) {
    static const char *const flags[] = {"is_data", "isData", "is_mc", "isMC"};
    for (size_t i = 0; i < WF_COUNT_OF(flags); i++) {
        const char *text = text_of(sample, flags[i]);
        if (text) return (strcasecmp(text, "true") == 0 || is(text, "1")) == (i < 2);
    }
    const char *name = sample->process;
    return strncasecmp(name, "data", 4) == 0 && strchr("_-0123456789", name[4]);
}

static wf_status add_sample(wf_sample_list *list, wf_listed_sample sample, wf_json files,
                            const char *inherited_scale, wf_error *err) {
    if (list->count == WF_MOST_SAMPLES)
        return wf_fail(err, WF_EDATA, "a list has at most %d samples", WF_MOST_SAMPLES);
    WF_TRY(read_files(list, files, &sample, err));
    if (text_of(&sample, "process")) sample.process = text_of(&sample, "process");
    if (text_of(&sample, "variation")) sample.variation = text_of(&sample, "variation");
    if (sample.variation && is(sample.variation, "nominal")) sample.variation = NULL;
    sample.is_data = is_data(&sample);
    if (sample.is_data && sample.scale == inherited_scale) sample.scale = NULL;
    imply(list, &sample, "is_data", sample.is_data);
    imply(list, &sample, "is_nominal", !sample.variation);
    char *stem = wf_arena_copy(&list->arena, sample.name, strlen(sample.name));
    for (char *slash = stem; (slash = strchr(slash, '/'));) *slash = '_';
    sample.stem = stem;
    for (int i = 0; i < list->count; i++)
        if (is(list->samples[i].stem, stem))
            return wf_fail(err, WF_EDATA, "another sample is called '%s'", list->samples[i].name);
    WF_PUSH(&list->arena, list->samples, list->count, sample);
    return WF_OK;
}

static const char *joined(wf_sample_list *list, const char *process, const char *variation) {
    if (is(variation, "nominal")) return process;
    char *name = WF_NEW(&list->arena, char, strlen(process) + strlen(variation) + 2);
    stpcpy(stpcpy(stpcpy(name, process), "_"), variation);
    return name;
}

static wf_status read_process(wf_sample_list *list, const wf_listed_sample *whole,
                              const member *given, const char **name, wf_error *err) {
    wf_listed_sample process = *whole;
    *name = process.name = process.process = given->key;
    if (!**name) return wf_fail(err, WF_EDATA, "it needs a name");
    WF_TRY(read_values(list, given->value, 1, &process, err));
    wf_json files =
        wf_json_is_object(given->value) ? wf_json_get(given->value, "files") : given->value;
    if (files.at) return add_sample(list, process, files, whole->scale, err);
    int before = list->count;
    for (const member *m = members_of(list, given->value); m->key; m++) {
        if (is_annex(m) || is_value(m, 1)) continue;
        wf_listed_sample sample = process;
        *name = sample.name = joined(list, process.name, m->key);
        sample.variation = m->key;
        WF_TRY(read_values(list, m->value, 2, &sample, err));
        WF_TRY(add_sample(list, sample, wf_json_get(m->value, "files"), whole->scale, err));
    }
    return list->count > before ? WF_OK : wf_fail(err, WF_EDATA, "it has no \"files\"");
}

static wf_status read_list(wf_sample_list *list, const char *text, size_t size, wf_error *err) {
    wf_json root;
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; // of byte order
    WF_TRY(wf_json_scan(&list->arena, text + mark, size - mark, &root, err));
    wf_listed_sample whole = {0};
    WF_TRY(read_values(list, root, 0, &whole, err));
    for (const member *m = members_of(list, root); m->key; m++) {
        if (is_annex(m) || is_value(m, 0)) continue;
        const char *name;
        wf_status status = read_process(list, &whole, m, &name, err);
        if (status) wf_error_prefix(err, "sample '%s': ", name);
        WF_TRY(status);
    }
    if (wf_json_starved(root)) return wf_out_of_memory(err);
    if (list->count) return WF_OK;
    return wf_fail(err, WF_EDATA, "there are no samples; write {\"NAME\": {\"files\": [...]}}");
}

static wf_status try_to_read(wf_sample_list *list, const char *text, size_t size,
                             const char *folder, wf_error *err) {
    jmp_buf on_failure;
    if (setjmp(on_failure)) return wf_out_of_memory(err);
    list->arena.on_failure = &on_failure;
    if (folder) list->folder = wf_arena_copy(&list->arena, folder, strlen(folder));
    return read_list(list, wf_arena_copy(&list->arena, text, size), size, err);
}

wf_status wf_samples_parse(const char *text, size_t size, const char *folder, wf_sample_list **out,
                           wf_error *err) {
    wf_sample_list *list = calloc(1, sizeof *list);
    if (!list) return wf_out_of_memory(err);
    wf_status status = try_to_read(list, text, size, folder, err);
    list->arena.on_failure = NULL;
    if (status)
        wf_samples_free(list);
    else
        *out = list;
    return status;
}

wf_status wf_samples_read(const char *path, wf_sample_list **out, wf_error *err) {
    wf_text text = {0};
    wf_sample_list *list = NULL;
    wf_status status = wf_file_read(path, WF_MOST_SAMPLES_BYTES, &text, err);
    if (!status &&
        (status = wf_samples_parse(text.size ? text.data : "", text.size, NULL, &list, err)))
        wf_error_prefix(err, "%s: ", path);
    wf_text_release(&text);
    WF_TRY(status);
    const char *slash = strrchr(path, '/');
    list->path = wf_arena_copy(&list->arena, path, strlen(path));
    if (slash) list->folder = wf_arena_copy(&list->arena, path, (size_t)(slash - path));
    if (!list->path || (slash && !list->folder)) {
        wf_samples_free(list);
        return wf_out_of_memory(err);
    }
    *out = list;
    return WF_OK;
}

void wf_samples_free(wf_sample_list *list) {
    if (list) wf_arena_release(&list->arena);
    free(list);
}
