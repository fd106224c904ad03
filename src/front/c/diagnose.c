// diagnose.c: words errors, with advice for the names that are not known.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/embedded.h"
#include "front/c/parse.h"

static WF_PRINTF(3, 0) wf_diagnostic *diagnose(wf_compiler *c, wf_location where,
                                               const char *format, va_list args) {
    char message[768];
    vsnprintf(message, sizeof message, format, args);
    wf_diagnostic *error = WF_NEW(&c->arena, wf_diagnostic, 1);
    *error = (wf_diagnostic){.where = where,
                             .message = wf_arena_copy(&c->arena, message, strlen(message)),
                             .note = "note: with the arguments of this call"};
    if (c->frame->instance) error->cause = c->frame->instance->caller;
    c->work += 64;
    return error;
}

wf_diagnostic *wf_diagnose(wf_compiler *c, wf_location where, const char *format, ...) {
    va_list args;
    va_start(args, format);
    wf_diagnostic *error = diagnose(c, where, format, args);
    va_end(args);
    return error;
}

wf_diagnostic *wf_garbling(wf_diagnostic *error) {
    error->garbles = error->invalid = true;
    error->cause = (wf_location){0};
    return error;
}

void wf_reject(wf_compiler *c, wf_location where, const char *format, ...) {
    va_list args;
    va_start(args, format);
    wf_diagnostic *error = diagnose(c, where, format, args);
    va_end(args);
    wf_raise(c, error);
}

void wf_reject_once(wf_compiler *c, wf_location where, const char *format, ...) {
    va_list args;
    va_start(args, format);
    wf_diagnostic *error = diagnose(c, where, format, args);
    va_end(args);
    error->once = true;
    wf_raise(c, error);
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
static const char *advice_for(wf_compiler *c, const char *name) {
    static const struct {
        const char *names, *advice;
    } absent[] = {
        {"alloca aligned_alloc posix_memalign new delete",
         "call malloc(), or declare a local array, such as double a[16] or double a[len(list)]"},
        {"atof atoi atol strtod strtof strtol strtoul sscanf",
         "a kernel reads no numbers from text; declare an input, a param or a table"},
        {"cout", "write printf(), which `warpfold debug` shows"},
        {"FILE stdout stderr", "include <stdio.h>"},
        {"scanf fscanf fopen fclose fread fgets getchar stdin",
         "a kernel cannot read files; declare an input, a param or a table"},
        {"gRandom rand_r",
         "call uniform(), normal() or random_bits(), and set the seed with --seed"},
        {"time clock gmtime localtime gettimeofday omp_get_wtime",
         "a kernel has no clock; each event has its own random numbers, from --seed"},
        {"setjmp longjmp jmp_buf", "return a status instead"},
        {"va_arg", "a function cannot read its '...'; pass an array"},
        {"__int128 __int128_t __uint128_t",
         "there are no 128-bit integers; build a wide product from halves of 32 bits"},
        {"asm __asm __asm__", "a kernel runs on any device; write it in C"},
        {"omp_get_thread_num omp_get_num_threads omp_get_max_threads",
         "Warpfold shares out the events itself; call event_number() to tell them apart"},
        {"fesetround feraiseexcept feclearexcept fetestexcept",
         "rounding is to nearest, with no flags; test results with isnan() and isinf()"},
        {"j0 j1 jn y0 y1 yn",
         "for a Bessel function, add a source file that has it, as Cephes does"},
        {"signgam", "call lgamma_r(x, &sign)"},
        {"event", "call event_number() for the event's position, or declare an input"},
        {"std namespace using template class constexpr nullptr endl", "a kernel is C, not C++"},
        {"static_cast", "in C, a cast is written (double)x"},
        {"vector RVec", "write x[] for a list, or x[3] for an array"},
        {"TMath", "call the functions of <math.h>, such as sqrt() and fabs(); pi is M_PI"},
        {"TLorentzVector ROOT", "a kernel is C, not C++; <physics.wf> has the four-vector p4"},
        {"Double_t Float_t Int_t UInt_t Short_t UShort_t Char_t UChar_t Bool_t Long64_t ULong64_t",
         "write C's own type, such as double, float, int, bool or int64_t"},
        {"min max", "write fmin() or fmax(), or a < b ? a : b for integers"}};
    for (size_t i = 0; i < WF_COUNT_OF(absent); i++)
        if (find_word(absent[i].names, absent[i].names, name)) return absent[i].advice;
    return wf_double_twin(c, name)
               ? "there is no long double; drop the l, or " WF_LONG_DOUBLE_ADVICE
               : NULL;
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

// What to say behind the name.
static const char *advice_on_unknown(wf_compiler *c, const wf_token *token, const char *what) {
    const char *name = token->name->text, *header = header_for(name);
    if (header) return wf_phrase(c, "; add #include <%s>", header);

    c->work += 1024 + (int64_t)c->name_count / 4;
    wf_nearest own = {.wanted = name}, others = own;
    bool wants_type = !strcmp(what, "type");
    for (size_t i = 0; i < c->bucket_count; i++) {
        for (const wf_name *candidate = c->buckets[i]; candidate; candidate = candidate->next) {
            const wf_symbol *symbol = wf_lookup(c, candidate);
            if (candidate == token->name || (symbol && wants_type && symbol->kind != SYMBOL_TYPE) ||
                (symbol && symbol->error))
                continue;
            if (symbol || candidate->macro || candidate->keyword)
                wf_nearest_offer(symbol && symbol->level == LEVEL_USER ? &own : &others,
                                 candidate->text);
        }
    }
    static const char *const openers[] = {"input", "param", "table", "output", "per_event"};
    for (size_t i = 0; wants_type && !c->frame->scope && i < WF_COUNT_OF(openers); i++)
        wf_nearest_offer(&own, openers[i]);
    if (token->name->tag && wf_lookup(c, token->name->tag))
        return "; write struct or enum before it";
    bool is_near = own.best || others.best;
    if (!is_near && c->module->input_count && !c->frame->unit && !strcmp(what, "name") &&
        *name != '_')
        return "; a column must be declared as an input";
    bool own_is_nearer = own.best && (!others.best || own.distance <= others.distance);
    return wf_suggestion(c, own_is_nearer ? &own : &others);
}

void wf_reject_unknown(wf_compiler *c, const wf_token *token, const char *what) {
    const wf_symbol *symbol = wf_lookup(c, token->name);
    if (symbol && symbol->kind == SYMBOL_FAULTY) wf_raise_for(c, symbol->error, token->where);
    const char *name = token->name->text, *instead = advice_for(c, name);
    if (instead && strlen(name) == 2 && token[1].kind != '(') instead = NULL; // y0 is also a number
    wf_diagnostic *error =
        wf_diagnose(c, token->where, "unknown %s '%s'%s%s", what, name, instead ? ": " : "",
                    instead ? instead : advice_on_unknown(c, token, what));
    error->cause = (wf_location){0};
    error->once = true;
    error->foreign = instead;
    // A type may be from a header that is not here. No type is followed by another, though.
    const wf_token *next = token + 1;
    bool misplaced =
        wf_starts_type(c, next) || (next->kind == TOKEN_NAME && next[1].kind == TOKEN_NAME);
    error->invalid = c->frame->instance ? !instead : misplaced && next->kind != TOKEN_CONST;
    wf_raise(c, error);
}
