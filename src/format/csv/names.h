// names.h: the names that people write above columns, and the units behind them.
#ifndef WF_FORMAT_CSV_NAMES_H
#define WF_FORMAT_CSV_NAMES_H

#include "base/arena.h"
#include "format/csv/cell.h"

// A header's cell as a string in UTF-8.
const char *wf_name_of_cell(wf_text_cell, wf_arena *);

// Whether two names are alike but for letter case, and for spaces that stand for underscores.
bool wf_names_are_alike(const char *a, const char *b);

bool wf_is_in_brackets(wf_text_cell); // as a unit is: "[GeV]" or "(cm)"
bool wf_is_usual_unit(wf_text_cell);  // with no brackets

// The length of a name without a unit in brackets behind it: 2 for "pt [GeV]".
size_t wf_name_without_unit(const char *name);

// A unit without its brackets and blanks, or NULL if that leaves nothing.
const char *wf_bare_unit(const char *unit, wf_arena *);

#endif
