// diagnose.c: words the one error of a compilation, and ends it.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/embedded.h"
#include "base/unicode.h"
#include "front/c/parse.h"

void wf_reject(wf_compiler *c, wf_location where, const char *format, ...) {
    char message[768] = "error: ";
    va_list args;
    va_start(args, format);
    vsnprintf(message + strlen(message), sizeof message - strlen(message), format, args);
    va_end(args);

    wf_text harmless = {0}, text = {0};
    wf_text_put_harmless(&harmless, message);
    text.failed = harmless.failed;
    if (!text.failed) wf_location_quote(where, harmless.data, &text);
    wf_text_release(&harmless);
    const wf_instance *instance = c->frame ? c->frame->instance : NULL;
    if (instance && instance->caller.file) {
        wf_text_put(&text, "\n");
        wf_location_quote(instance->caller, "note: with the arguments of this call", &text);
    }
    c->status = wf_text_status(&text, c->err);
    if (!c->status) c->status = wf_fail(c->err, WF_ECOMPILE, "%s", text.data);
    wf_text_release(&text);
    longjmp(c->failure, 1);
}

const char *wf_phrase(wf_compiler *c, const char *format, ...) {
    char text[320];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return wf_arena_copy(&c->module->arena, text, strlen(text));
}

const char *wf_suggestion(wf_compiler *c, const wf_nearest *nearest) {
    return nearest->best ? wf_phrase(c, "; did you mean '%s'?", nearest->best) : "";
}

static bool is_name_part(char x) { return isalnum((unsigned char)x) || x == '_'; }

// The first place at or after `from` where `word` stands alone.
static const char *find_word(const char *text, const char *from, const char *word) {
    for (const char *at = from; (at = strstr(at, word)); at++)
        if ((at == text || !is_name_part(at[-1])) && !is_name_part(at[strlen(word)])) return at;
    return NULL;
}

// What to write in place of a name that C or C++ has.
static const char *advice_for(const char *name) {
    static const struct {
        const char *names, *advice;
    } absent[] = {
        {"malloc calloc realloc free alloca aligned_alloc new delete",
         "there is no heap; declare a local array, such as double a[16] or double a[len(list)]"},
        {"printf fprintf sprintf snprintf puts fputs putchar perror fflush stdout stderr cout",
         "a kernel cannot print; fill an output, such as `output rows r(double x);`"},
        {"scanf fscanf fopen fclose fread fgets getchar FILE stdin",
         "a kernel cannot read files; declare an input, a param or a table"},
        {"rand srand random drand48 srand48 RAND_MAX gRandom",
         "call uniform(), normal() or random_bits(), and set the seed with --seed"},
        {"exit abort", "write assert(0) to fail the run, or return to end the event"},
        {"event", "call event_number() for the event's position, or declare an input"},
        {"nan nanf", "write NAN"},
        {"errno", "there is no errno; test the result with isnan() or isinf()"},
        {"memmove memcmp qsort bsearch strlen strcmp strcpy", "write a loop over the elements"},
        {"std namespace using template class constexpr nullptr", "a kernel is C, not C++"},
        {"static_cast", "in C, a cast is written (double)x"},
        {"vector RVec", "write x[] for a list, or x[3] for an array"},
        {"TMath", "call the functions of <math.h>, such as sqrt() and fabs(); pi is M_PI"},
        {"TLorentzVector ROOT", "a kernel is C, not C++; <physics.wf> has the four-vector p4"},
        {"Double_t Float_t Int_t UInt_t Short_t UShort_t Char_t UChar_t Bool_t Long64_t ULong64_t",
         "write C's own type, such as double, float, int, bool or int64_t"},
        {"min max", "write fmin() or fmax(), or a < b ? a : b for integers"},
        {"sqrtl expl logl powl sinl cosl fabsl", "there is no long double; drop the l"}};
    for (size_t i = 0; i < WF_COUNT_OF(absent); i++)
        if (find_word(absent[i].names, absent[i].names, name)) return absent[i].advice;
    return NULL;
}

// Whether a library's file seems to define a macro, a function, a constant or a type of this name.
static bool defines(const wf_embedded *file, const char *name) {
    for (const char *at = file->text; (at = find_word(file->text, at, name)); at++) {
        const char *line = at, *after = at + strlen(name);
        while (line > file->text && line[-1] != '\n') line--;
        if (*line == '#' && at == line + strlen("#define ")) return true;
        bool declares =
            (is_name_part(*line) || *line == '}') && !memchr(line, '(', (size_t)(at - line));
        if (declares && (*after == '(' || *after == ';' || !strncmp(after, " =", 2))) return true;
    }
    return false;
}

static const char *header_for(const char *name) {
    for (const wf_embedded *file = wf_embedded_files; file->path; file++) {
        const char *base = strrchr(file->path, '/') + 1;
        size_t folder = (size_t)(base - file->path);
        bool is_header = !strncmp(file->path, "stdlib/include/", folder); // or lies in stdlib/
        if (is_header && defines(file, name)) return base;
    }
    return NULL;
}

void wf_reject_unknown(wf_compiler *c, const wf_token *token, const char *what) {
    const char *name = token->name->text, *advice = advice_for(name), *header = header_for(name);
    if (advice) wf_reject(c, token->where, "unknown %s '%s': %s", what, name, advice);
    if (header)
        wf_reject(c, token->where, "unknown %s '%s'; add #include <%s>", what, name, header);

    wf_nearest own = {.wanted = name}, others = own;
    bool wants_type = !strcmp(what, "type");
    for (size_t i = 0; i < c->bucket_count; i++) {
        for (const wf_name *candidate = c->buckets[i]; candidate; candidate = candidate->next) {
            const wf_symbol *symbol = wf_lookup(c, candidate);
            if (candidate == token->name || (symbol && wants_type && symbol->kind != SYMBOL_TYPE))
                continue;
            if (symbol || candidate->macro || candidate->keyword)
                wf_nearest_offer(symbol && symbol->level == LEVEL_USER ? &own : &others,
                                 candidate->text);
        }
    }
    static const char *const openers[] = {"input", "param", "table", "output"};
    for (size_t i = 0; wants_type && !c->frame->scope && i < WF_COUNT_OF(openers); i++)
        wf_nearest_offer(&own, openers[i]);
    if (token->name->tag && wf_lookup(c, token->name->tag))
        wf_reject(c, token->where, "unknown %s '%s'; write struct or enum before it", what, name);
    if (!own.best && !others.best && c->module->input_count && !strcmp(what, "name"))
        wf_reject(c, token->where, "unknown name '%s'; a column must be declared as an input",
                  name);
    bool own_is_nearer = own.best && (!others.best || own.distance <= others.distance);
    wf_reject(c, token->where, "unknown %s '%s'%s", what, name,
              wf_suggestion(c, own_is_nearer ? &own : &others));
}
