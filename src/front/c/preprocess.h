// preprocess.h: what the parts of the preprocessor share.
#ifndef WF_FRONT_C_PREPROCESS_H
#define WF_FRONT_C_PREPROCESS_H

#include "front/c/compiler.h"

typedef struct wf_preprocessor {
    wf_compiler *c;
    struct wf_open_file *file;      // the innermost
    struct wf_expansion *expansion; // the innermost; its tokens come before the file's
    struct wf_file_key *once;       // the files that are not to be read again
    size_t once_count;
    struct wf_file_key *declared; // the library's files that an earlier unit has read
    size_t declared_count;
    bool incomplete;                   // a file is missing
    size_t source_bytes, macro_tokens; // so far
    wf_token end;                      // of the last file that was closed
} wf_preprocessor;

// preprocess.c: the next token that the directives leave.
wf_token wf_next_in_files(wf_preprocessor *);

// macro.c. A `line` is the rest of a directive, and it ends in TOKEN_END, as does the result of
// wf_expand_line.
void wf_define_macro(wf_preprocessor *, const wf_token *line);
void wf_undefine_macro(const wf_token *name);
bool wf_is_defined(const wf_token *name);
wf_token wf_next_expanded(wf_preprocessor *);
const wf_token *wf_expand_line(wf_preprocessor *, const wf_token *line, bool is_condition);

// condition.c: the truth of an #if, once it is expanded.
bool wf_condition_holds(wf_compiler *, const wf_token *line);

// How tightly a binary operator binds, from 1 for || upwards, or 0 for any other token.
int wf_precedence(int kind);

#endif
