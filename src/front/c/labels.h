// labels.h: goto, and how it becomes blocks, loops and exits.
//
// While a body is parsed, a label is an empty BLOCK that marks a place, and a goto is an EXIT with
// that as its target, wherever it lies.
#ifndef WF_FRONT_C_LABELS_H
#define WF_FRONT_C_LABELS_H

#include "front/c/parse.h"

// labels.c
void wf_open_labels(wf_compiler *); // at the "{" of a body; it sets the frame's, if there is a goto
bool wf_is_label(const wf_token *);
bool wf_has_label(const wf_token *first, const wf_token *end);
void wf_parse_goto(wf_compiler *); // behind its keyword
void wf_parse_goto_label(wf_compiler *);
void wf_close_labels(wf_compiler *, wf_block *body);

// structure.c
wf_inst *wf_new_mark(wf_compiler *);                            // not in any block yet
void wf_structure(wf_compiler *, wf_block *body, int first_id); // no value in it has a lower id

#endif
