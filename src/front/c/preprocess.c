// preprocess.c: obeys the directives, and gathers the tokens of a translation unit.
#include "front/c/preprocess.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/embedded.h"
#include "base/file.h"

// Tells a file from others, whatever path led to it.
typedef struct wf_file_key {
    const wf_embedded *embedded;
    dev_t device;
    ino_t inode;
} wf_file_key;

// An #if whose #endif is still to come.
typedef struct conditional {
    wf_location where;
    bool live;  // the lines here are kept
    bool taken; // no later branch can be live
    bool in_else;
    struct conditional *outer;
} conditional;

typedef struct wf_open_file {
    wf_lexer lexer;
    wf_file_key key;
    conditional *conditional;
    int depth;
    bool macros_only;
    struct wf_open_file *outer;
} wf_open_file;

static bool starts_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

static char *join(wf_compiler *c, const char *a, size_t a_size, const char *b, const char *d) {
    char *text = WF_NEW(&c->arena, char, a_size + strlen(b) + strlen(d) + 1);
    stpcpy(stpcpy(mempcpy(text, a, a_size), b), d);
    return text;
}

static wf_file_key key_of(const struct stat *status) {
    return (wf_file_key){.device = status->st_dev, .inode = status->st_ino};
}

static bool is_done_with(const wf_preprocessor *p, wf_file_key key) {
    for (size_t i = 0; i < p->once_count; i++) {
        const wf_file_key *once = &p->once[i];
        if (once->embedded == key.embedded && once->device == key.device &&
            once->inode == key.inode)
            return true;
    }
    return false;
}

// Reads `source` next, and then goes on with the present file.
static void open_source(wf_preprocessor *p, wf_source_file source, wf_file_key key, int depth) {
    wf_open_file *file = WF_NEW(&p->c->arena, wf_open_file, 1);
    const wf_source_file *kept = wf_arena_copy(&p->c->module->arena, &source, sizeof source);
    *file = (wf_open_file){wf_lexer_open(p->c, kept), key, .depth = depth, .outer = p->file};
    p->file = file;
}

// Each of the library's files is read only once. Its declarations serve all units.
static bool open_embedded(wf_preprocessor *p, const wf_embedded *file, int depth) {
    if (!file) return false;
    wf_file_key key = {.embedded = file};
    if (is_done_with(p, key)) return true;
    WF_PUSH(&p->c->arena, p->once, p->once_count, key);
    open_source(p, (wf_source_file){file->path, file->text, file->size, .library = true}, key,
                depth);
    for (size_t i = 0; i < p->declared_count; i++)
        p->file->macros_only |= p->declared[i].embedded == file;
    if (!p->file->macros_only) WF_PUSH(&p->c->arena, p->declared, p->declared_count, key);
    return true;
}

static void count_source(wf_preprocessor *p, size_t size, wf_location where) {
    p->source_bytes += size + 256; // so that there is an end to empty files too
    if (p->source_bytes > WF_MAX_SOURCE_BYTES)
        wf_reject(p->c, where, "the kernel and its includes exceed %d MiB; put data in a table",
                  WF_MAX_SOURCE_BYTES >> 20);
}

// Returns what went wrong, if anything did.
static wf_status open_file(wf_preprocessor *p, const char *path, const struct stat *status,
                           wf_error *err) {
    wf_arena *arena = &p->c->module->arena;
    char *copy = WF_NEW(arena, char, (size_t)status->st_size + 1);
    wf_text text = {0};
    wf_status failed = wf_file_read(path, (size_t)status->st_size, &text, err);
    if (!failed && text.size) memcpy(copy, text.data, text.size);
    size_t size = text.size;
    wf_text_release(&text);
    if (failed) return failed;
    wf_source_file source = {wf_arena_copy(arena, path, strlen(path)), copy, size,
                             .library = false};
    WF_PUSH(arena, p->c->module->other_files, p->c->module->other_file_count, source.name);
    open_source(p, source, key_of(status), p->file ? p->file->depth + 1 : 0);
    return WF_OK;
}

static bool open_path(wf_preprocessor *p, const char *path, wf_location where) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode)) return false;
    if (is_done_with(p, key_of(&status))) return true;
    count_source(p, (size_t)status.st_size, where);
    wf_error err;
    if (open_file(p, path, &status, &err)) wf_reject(p->c, where, "%s", err.message);
    return true;
}

static bool open_from_disk(wf_preprocessor *p, const char *name, bool quoted, wf_location where) {
    if (*name == '/') return open_path(p, name, where);
    const char *includer = p->file->lexer.file->name, *slash = strrchr(includer, '/');
    size_t folder_size = slash ? (size_t)(slash + 1 - includer) : 0;
    if (quoted && open_path(p, join(p->c, includer, folder_size, name, ""), where)) return true;
    for (int i = 0; i < p->c->options->include_count; i++) {
        const char *folder = p->c->options->include_folders[i];
        if (open_path(p, join(p->c, folder, strlen(folder), "/", name), where)) return true;
    }
    return false;
}

// What an #include calls an embedded file, or NULL if it cannot be included.
static const char *header_name(const wf_embedded *file) {
    if (starts_with(file->path, "stdlib/include/")) return file->path + strlen("stdlib/include/");
    if (starts_with(file->path, "stdlib/builtin/") || !starts_with(file->path, "stdlib/"))
        return NULL;
    return file->path + strlen("stdlib/");
}

// Only code that no event reaches can use what these declare, so they may as well be empty.
static bool is_system_header(const char *name) {
    static const char *const names[] = {
        "alloca.h",   "fcntl.h",     "features.h", "getopt.h",   "libgen.h",       "locale.h",
        "malloc.h",   "memory.h",    "mpi.h",      "omp.h",      "pthread.h",      "setjmp.h",
        "signal.h",   "stdatomic.h", "strings.h",  "sys/mman.h", "sys/resource.h", "sys/stat.h",
        "sys/time.h", "sys/times.h", "threads.h",  "unistd.h",   "wchar.h",        "wctype.h"};
    for (size_t i = 0; i < WF_COUNT_OF(names); i++)
        if (!strcmp(name, names[i])) return true;
    return false;
}

// include = STRING | "<" token+ ">"
static void include(wf_preprocessor *p, const wf_token *line) {
    wf_compiler *c = p->c;
    if (line->kind == TOKEN_NAME) line = wf_expand_line(p, line, false);
    bool quoted = line->kind == TOKEN_STRING;
    const char *name = quoted ? join(c, line->name->text + 1, line->name->size - 2, "", "") : "";
    const wf_token *last = line;
    while (line->kind == '<' && (++last)->kind != '>' && last->kind != TOKEN_END &&
           strlen(name) < 4096)
        name = join(c, name, strlen(name), last->spaced && *name ? " " : "", last->name->text);
    if (!quoted && (line->kind != '<' || last->kind != '>'))
        wf_reject(c, line->where, "expected \"FILE\" or <FILE> after #include");
    if (p->file->depth >= MAX_INCLUDE_DEPTH)
        wf_reject(c, line->where, "includes are nested more than %d deep; add #pragma once",
                  MAX_INCLUDE_DEPTH);

    const char *folder = quoted ? c->options->own_folder : NULL;
    const wf_embedded *own =
        folder ? wf_embedded_find(join(c, folder, strlen(folder), "/", name)) : NULL;
    if (own) {
        open_source(p, (wf_source_file){own->path, own->text, own->size, .library = false},
                    (wf_file_key){.embedded = own}, p->file->depth + 1);
        return;
    }
    if (!p->file->lexer.file->library && open_from_disk(p, name, quoted, line->where)) return;
    wf_nearest nearest = {.wanted = name};
    for (const wf_embedded *file = wf_embedded_files; file->path; file++) {
        const char *header = header_name(file);
        if (!header) continue;
        if (!strcmp(header, name) && open_embedded(p, file, p->file->depth + 1)) return;
        wf_nearest_offer(&nearest, header);
    }
    if (is_system_header(name)) return;
    if (*name == 'c' && wf_embedded_find(wf_phrase(c, "stdlib/include/%s.h", name + 1)))
        nearest.best = wf_phrase(c, "%s.h", name + 1); // a C++ header
    wf_diagnostic *error =
        wf_diagnose(c, line->where, "cannot find '%s'%s", name,
                    nearest.best ? wf_suggestion(c, &nearest) : "; name its folder with -I");
    error->once = p->incomplete = true;
    wf_report(c, error);
}

static const wf_token *read_line(wf_preprocessor *p) {
    wf_tokens line = {0};
    for (;;) {
        wf_token token = wf_lex(p->c, &p->file->lexer, true);
        if (line.count == MAX_MACRO_TOKENS) wf_reject(p->c, token.where, "this line is too long");
        WF_PUSH(&p->c->arena, line.items, line.count, token);
        if (token.kind == TOKEN_END) return line.items;
    }
}

static bool is_live(const wf_open_file *file) {
    return !file->conditional || file->conditional->live;
}

static wf_name *macro_name(wf_compiler *c, const wf_token *token) {
    if (token->kind != TOKEN_NAME) wf_reject(c, token->where, "expected the name of a macro");
    return token->name;
}

// Whether the branch that `line` opens is taken. `test` is what follows "if" or "elif".
static bool branch_holds(wf_preprocessor *p, const char *test, const wf_token *line) {
    if (!*test) return wf_condition_holds(p->c, wf_expand_line(p, line + 1, true));
    macro_name(p->c, line + 1);
    return wf_is_defined(line + 1) == (*test == 'd');
}

// conditional = ("if" | "elif") condition | ("ifdef" | "ifndef" | "elifdef" | "elifndef") NAME
//             | "else" | "endif"
static bool obey_conditional(wf_preprocessor *p, const wf_token *line) {
    wf_open_file *file = p->file;
    const char *word = line->name->text;
    bool opens = wf_spells(line, "if") || wf_spells(line, "ifdef") || wf_spells(line, "ifndef");
    bool tests =
        wf_spells(line, "elif") || wf_spells(line, "elifdef") || wf_spells(line, "elifndef");
    if (!opens && !tests && !wf_spells(line, "else") && !wf_spells(line, "endif")) return false;
    if (opens) {
        conditional opened = {line->where, .taken = !is_live(file), .outer = file->conditional};
        file->conditional = wf_arena_copy(&p->c->arena, &opened, sizeof opened);
    }
    conditional *top = file->conditional;
    if (!top) wf_reject(p->c, line->where, "#%s has no #if", word);
    if (wf_spells(line, "endif")) {
        file->conditional = top->outer;
        return true;
    }
    if (top->in_else) wf_reject(p->c, line->where, "#%s comes after #else", word);
    top->in_else = !opens && !tests;
    top->live = !top->taken && (top->in_else || branch_holds(p, word + (opens ? 2 : 4), line));
    top->taken |= top->live;
    return true;
}

// line = NUMBER STRING? token*
//
// The rest are the flags of a compiler's own line markers.
static void renumber(wf_preprocessor *p, const wf_token *directive, const wf_token *line) {
    wf_compiler *c = p->c;
    const char *digits = line->kind == TOKEN_NUMBER ? line->name->text : "";
    if (!*digits || digits[strspn(digits, "0123456789")] || strlen(digits) > 9)
        wf_reject(c, directive->where, "write #line 12 \"file.c\", with a number below 10^9");
    wf_source_file *source = (wf_source_file *)p->file->lexer.file; // open_source made it
    wf_line_mark mark = {.offset = directive->where.offset,
                         .line = (int)strtol(digits, NULL, 10) - 1,
                         .file = wf_location_file(directive->where)};
    if (line[1].kind == TOKEN_STRING) {
        const wf_name *file = line[1].name;
        mark.file = wf_arena_copy(&c->module->arena, file->text + 1, strlen(file->text) - 2);
    }
    WF_PUSH(&c->module->arena, source->marks, source->mark_count, mark);
}

// directive = "#" (conditional | "define" define | "undef" NAME | "include" include
//                  | ("error" | "warning" | "pragma" | "line") token*)?
static void obey(wf_preprocessor *p) {
    static const char *const words[] = {"define", "undef",  "include", "error", "pragma", "if",
                                        "ifdef",  "ifndef", "elif",    "else",  "endif"};
    wf_compiler *c = p->c;
    const wf_token *line = read_line(p), *end = line;
    if (obey_conditional(p, line) || !is_live(p->file) || line->kind == TOKEN_END) return;
    if (wf_spells(line, "define")) {
        wf_define_macro(p, line + 1);
    } else if (wf_spells(line, "undef")) {
        macro_name(c, line + 1);
        wf_undefine_macro(line + 1);
    } else if (wf_spells(line, "include")) {
        include(p, line + 1);
    } else if (wf_spells(line, "error")) {
        while (end->kind != TOKEN_END) end++;
        wf_report(c, wf_diagnose(c, line->where, "#%s", wf_spelling(c, line, end)));
        p->incomplete = true;
    } else if (wf_spells(line, "pragma")) {
        c->has_pragma_pack |= wf_spells(line + 1, "pack");
        if (wf_spells(line + 1, "once") && !is_done_with(p, p->file->key))
            WF_PUSH(&c->arena, p->once, p->once_count, p->file->key);
    } else if (wf_spells(line, "line") || line->kind == TOKEN_NUMBER) {
        renumber(p, line, line->kind == TOKEN_NUMBER ? line : wf_expand_line(p, line + 1, false));
    } else if (!wf_spells(line, "warning")) {
        wf_nearest nearest = {.wanted = line->name->text};
        for (size_t i = 0; i < WF_COUNT_OF(words); i++) wf_nearest_offer(&nearest, words[i]);
        p->incomplete |= nearest.best != NULL;
        wf_report(c, wf_diagnose(c, line->where, "unknown directive '#%s'%s", line->name->text,
                                 nearest.best ? wf_suggestion(c, &nearest)
                                              : "; a comment starts with //"));
    }
}

wf_token wf_next_in_files(wf_preprocessor *p) {
    while (p->file) {
        wf_token token = wf_lex(p->c, &p->file->lexer, false);
        if (token.kind == TOKEN_END) {
            if (p->file->conditional)
                wf_reject(p->c, p->file->conditional->where, "this #if has no #endif");
            p->end = token;
            p->file = p->file->outer;
        } else if (token.kind == '#' && token.starts_line) {
            obey(p);
        } else if (is_live(p->file) && !p->file->macros_only) {
            return token;
        }
    }
    return p->end;
}

// A ";" comes before the first token, so that the parser may look behind any.
static const wf_token *gather(wf_preprocessor *p, wf_tokens *out) {
    for (size_t capacity = 0;;) {
        wf_token token = wf_next_expanded(p);
        if (token.kind == TOKEN_STRAY) wf_report(p->c, wf_diagnose_stray(p->c, &token));
        if (token.name->keyword) token.kind = (uint16_t)token.name->keyword;
        if (token.kind != TOKEN_STRING && token.name->size > MAX_WORD_BYTES)
            wf_reject(p->c, token.where, "a name or a number has at most %d characters",
                      MAX_WORD_BYTES);
        if (out->count == MAX_TOKENS)
            wf_reject(p->c, token.where, "the kernel has more than %d tokens", MAX_TOKENS);
        if (out->count == capacity) {
            capacity = capacity ? 4 * capacity : 1 << 15;
            wf_token *larger = realloc(out->items, capacity * sizeof *larger);
            if (!larger) longjmp(p->c->failure, 1);
            out->items = larger;
        }
        if (!out->count)
            out->items[out->count++] =
                (wf_token){';', .name = wf_name_of(p->c, ";"), .where = token.where};
        out->items[out->count++] = token;
        if (token.kind == TOKEN_END) return out->items + 1;
    }
}

static void forget_macros(wf_compiler *c) {
    for (size_t i = 0; i < c->bucket_count; i++)
        for (wf_name *name = c->buckets[i]; name; name = name->next)
            name->macro = name->library_macro = NULL;
}

// Files are opened in reverse, here and below, since the last opened is read first.
const wf_token *wf_preprocess_builtins(wf_compiler *c) {
    wf_preprocessor p = {.c = c};
    const wf_embedded *file = wf_embedded_files;
    while (file->path) file++;
    while (file > wf_embedded_files)
        if (starts_with((--file)->path, "stdlib/builtin/")) open_embedded(&p, file, 0);
    open_embedded(&p, wf_embedded_find("stdlib/include/warpfold/names.h"), 0);
    open_embedded(&p, wf_embedded_find("stdlib/include/warpfold/macros.h"), 0);
    return gather(&p, &c->builtins);
}

const wf_token *wf_preprocess_library(wf_compiler *c, const char *path, wf_tokens *out) {
    wf_preprocessor p = {.c = c};
    open_embedded(&p, wf_embedded_find(path), 0);
    return gather(&p, out);
}

const wf_token *wf_preprocess_text(wf_compiler *c, wf_source_file source, wf_tokens *out) {
    wf_preprocessor p = {.c = c};
    open_source(&p, source, (wf_file_key){0}, 0);
    return gather(&p, out);
}

// -D NAME=VALUE is the file "#define NAME VALUE".
static void open_definition(wf_preprocessor *p, const char *definition) {
    const char *equals = strchr(definition, '=');
    char *text = join(p->c, "#define ", strlen("#define "), definition, equals ? "" : " 1");
    if (equals) *strchr(text, '=') = ' ';
    for (char *at = text; (at = strpbrk(at, "\r\n"));) *at = ' ';
    size_t size = strlen(text);
    wf_source_file source = {"-D", wf_arena_copy(&p->c->module->arena, text, size), size,
                             .library = false};
    open_source(p, source, (wf_file_key){0}, 0);
}

static void open_kernel(wf_preprocessor *p, wf_source_file source) {
    count_source(p, source.size, (wf_location){0});
    source.text = wf_arena_copy(&p->c->module->arena, source.text, source.size);
    struct stat status = {0};
    if (stat(source.name, &status)) status = (struct stat){0};
    open_source(p, source, key_of(&status), 0);
}

static void open_unit(wf_preprocessor *p, const char *path) {
    struct stat status = {0};
    if (!stat(path, &status)) count_source(p, (size_t)status.st_size, (wf_location){0});
    p->c->status = open_file(p, path, &status, p->c->err);
    if (p->c->status) wf_give_up(p->c, NULL);
}

// With a file missing, most other errors would only follow from that.
void wf_preprocess_units(wf_compiler *c, const wf_source_file *kernel) {
    const wf_lang_options *options = c->options;
    if (options->source_count > MAX_SOURCES)
        wf_reject(c, (wf_location){0}, "a kernel has at most %d source files", MAX_SOURCES);
    c->units = WF_NEW(&c->arena, wf_tokens, 1 + (size_t)options->source_count);
    wf_preprocessor p = {0};
    for (size_t tokens = 0; c->unit_count <= options->source_count;) {
        p = (wf_preprocessor){.c = c,
                              .declared = p.declared,
                              .declared_count = p.declared_count,
                              .incomplete = p.incomplete};
        forget_macros(c);
        if (c->unit_count)
            open_unit(&p, options->sources[c->unit_count - 1]);
        else
            open_kernel(&p, *kernel);
        for (int i = options->define_count; i--;) open_definition(&p, options->defines[i]);
        open_embedded(&p, wf_embedded_find("stdlib/include/warpfold/macros.h"), 0);
        wf_tokens *unit = &c->units[c->unit_count++];
        gather(&p, unit);
        tokens += unit->count;
        if (tokens > MAX_ALL_TOKENS)
            wf_reject(c, (wf_location){0},
                      "the source files have more than %d tokens in all; name fewer",
                      MAX_ALL_TOKENS);
    }
    if (p.incomplete) wf_give_up(c, NULL);
}
