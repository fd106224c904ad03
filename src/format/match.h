// match.h: finds the column of a file that an input stands for.
#ifndef WF_FORMAT_MATCH_H
#define WF_FORMAT_MATCH_H

#include "format/format.h"

// Gives the column's index in the catalog, or -1 where an optional input has none. It is an error
// if the column is missing, unreadable or of another shape.
wf_status wf_match_input(const wf_catalog *, const wf_input *, int *column, wf_error *err);

// The index of the column that answers to a name, or -1. A file's one array answers to any.
wf_status wf_match_name(const wf_catalog *, const char *name, int *out, wf_error *err);

// Whether a name is a column's path, with or without the dimensions at its end. The path may be
// NULL.
bool wf_path_is(const char *path, const char *name);

#endif
