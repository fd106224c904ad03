// options.h: what a user may state about delimited text, where the text itself leaves it open.
#ifndef WF_FORMAT_CSV_OPTIONS_H
#define WF_FORMAT_CSV_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { WF_NO_HEADER = -1 };

// What becomes of a kind of line.
enum { WF_UNSTATED, WF_PASSED_OVER, WF_TAKEN };

// Each is 0 unless it is stated.
typedef struct wf_csv_options {
    int separator, decimal; // characters
    int header, data;       // lines, from 1
    int blanks, comments, totals;
    int any_units; // so they may differ along a chain
} wf_csv_options;

// Reads a comma list such as "decimal=comma,header=2", or NULL. WF_EUSAGE.
wf_status wf_csv_options_parse(const char *text, wf_csv_options *out, wf_error *err);

// Whether text begins as such a list does.
bool wf_starts_csv_option(const char *text);

#endif
