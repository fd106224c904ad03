// arguments.h: how a GPU kernel is given its columns, within the bytes that its arguments may take.
//
// While they fit, each column's values, offsets and presence are arguments, in the order of emit.h.
// Otherwise one buffer takes their place: the bundle. It opens with a 64-bit word for each of them,
// in the same order, which is the presence itself, or the distance in bytes from the bundle's start
// to the array. CUDA has one address space, so there an array may lie outside the bundle.
#ifndef WF_EMIT_ARGUMENTS_H
#define WF_EMIT_ARGUMENTS_H

#include "ir/ir.h"
#include "schedule/schedule.h"

// How many arguments, or words of a bundle, the columns take.
int wf_column_arguments(const wf_module *);

bool wf_bundles_columns(const wf_module *, const wf_target *);

#endif
