// printer.h: what the parts of the emitter share.
#ifndef WF_EMIT_PRINTER_H
#define WF_EMIT_PRINTER_H

#include "lower/lower.h"

enum { WF_POOL = 512 };

typedef struct wf_printer {
    const wf_lowered *lowered;
    wf_text *out;
    int depth;
    wf_scalar pool[WF_POOL]; // the doubles that have a name
    int pool_count;
    // What the templates of wf_print refer to.
    const wf_inst *inst;
    bool vector; // values are wanted as vectors
    bool paired; // and as pairs
    int part;    // the register of the gang, or the first of a pair
} wf_printer;

// Prints a template, in which these stand for parts of the current instruction:
//
//   $0 … $9  an operand        $t  the type, as "f64"         $T  the same, as a vector if need be
//   $m       the mask          $a  the first operand's type   $U  its unsigned twin, likewise
//   $x       the variable      $n  the op's spelling          $w  the type's width, less one
//   $i       .index            $b  .bits                      $r  the register
//   $v       its own value     $p  "pair_", if need be        $s  its slot, among $S in a row
void wf_print(wf_printer *, const char *template);

void wf_print_value(wf_printer *, const wf_inst *value);
void wf_print_first_lane(wf_printer *, const wf_inst *); // as u32; it has a wf_lane_step
void wf_print_expression(wf_printer *);                  // of the current instruction
void wf_print_lanes_call(wf_printer *); // the same for an op that takes only its mask
void wf_print_row(wf_printer *,
                  int operand);     // the row of a queue, plus that operand if there is one
void wf_print_direct(wf_printer *); // the current GET, GOT or PUT, as whole lines
void wf_print_prelude(wf_printer *, const char *name);
void wf_print_define(wf_printer *, const char *name, int value); // as WF_NAME
void wf_print_functions(wf_printer *);

bool wf_is_sparse(const wf_printer *);               // whether any output is
void wf_print_post(wf_printer *);                    // the current instruction
int wf_sparse_number(const wf_module *, int output); // how many before that one are
void wf_print_gpu_sparse(wf_printer *);

// Each prints a whole program.
void wf_print_row_order(const wf_target *, wf_text *out);
void wf_print_for_cpu(wf_printer *);
void wf_print_for_gpu(wf_printer *);

// What a GPU's kernel needs that is no part of a program, and has that many words of local memory.
void wf_print_dialect(wf_printer *, const wf_target *, int block, int local_words);

// The definitions that both kinds of program begin with, and their channels.
void wf_print_constants(wf_printer *);
void wf_print_channels(wf_printer *);
void wf_print_rows(wf_printer *);

const char *wf_c_type(wf_type);
bool wf_is_pooled(const wf_printer *, wf_scalar bits);

static inline bool wf_for_cpu(const wf_printer *p) {
    return p->lowered->target.dialect == WF_DIALECT_C;
}

static inline void wf_next_part(wf_printer *p) { p->part += 1 + p->paired; }

// Whether each event has one value of this input.
static inline bool wf_is_single(const wf_input *input) {
    return !input->shape.open && input->shape.rank == 0;
}

#endif
