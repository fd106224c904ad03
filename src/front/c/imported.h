// imported.h: functions that a kernel declares and a file defines: corrections and models.
//
// The front end parses their declarations and calls. front/import reads the files, and builds a
// body for each instance.
#ifndef WF_FRONT_C_IMPORTED_H
#define WF_FRONT_C_IMPORTED_H

#include "front/c/parse.h"

// The strings that an argument may be. Only an int is passed, which is one of the values.
typedef struct wf_choices {
    const char **names;
    int32_t *values; // NULL if the argument is a constant, and so has one name
    int count;       // 0 for a stand-in
    wf_location where;
} wf_choices;

typedef struct wf_argument {
    wf_value value;
    const wf_choices *choices; // NULL unless it is a string
} wf_argument;

typedef struct wf_imported {
    const wf_token *name;
    const wf_ctype *type;
    const char *given;  // "FILE" or "FILE:KEY"
    const char *key;    // behind `from`, or NULL
    bool *takes_string; // by parameter

    // The importer sets these. `result` is NULL if the function returns nothing.
    void (*define)(wf_compiler *, const struct wf_imported *, const wf_argument *,
                   const wf_value *result);
    const void *content;
} wf_imported;

// imported.c
bool wf_starts_import(const wf_compiler *);
void wf_parse_import(wf_compiler *);
void wf_finish_imports(wf_compiler *);        // once the whole kernel is declared
void wf_drop_uncalled_imports(wf_compiler *); // once it is linked, those that have no file

bool wf_is_string_type(const wf_ctype *); // a pointer to char, or an enum
// What a string argument may be, and in *passed which it is.
const wf_choices *wf_choices_of(wf_compiler *, wf_value, const wf_ctype *, wf_inst **passed);
bool wf_same_choices(const wf_choices *, const wf_choices *);

// call.c: calls a function of stdlib/builtin/ that takes and returns numbers.
wf_inst *wf_call_builtin(wf_compiler *, const char *name, wf_inst *x, wf_inst *y_or_null);

#endif
