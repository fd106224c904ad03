// emit.h: turns a kernel into source code for one device under one schedule.
//
// The source stands alone: it includes nothing, and holds no name or text of the user's. Its entry
// point is wf_main. For the CPU that is `void wf_main(wf_frame *)`; see prelude/frame.h. For a GPU
// it is a kernel over any number of one-dimensional blocks of schedule.block threads, taking
//
//   uint64 first_event, int32 events, the packed data, the totals, uint64 stream_shift,
//   for each input:       its values; if it is a list, its events + 1 offsets, and then the values
//                         start at item offsets[0]; if it is optional, int32 present
//   if it is direct:      the bindings' memory
//   with sparse outputs:  the buffer of prelude/sparse_head.h
//   if it has rows:       a buffer for them, and the table of prelude/row_places.h
//   if it has records:    a buffer of 1 + blocks * record_words words, of which the first is 0
//
// If the inputs are too many for that, one argument stands for them all: see arguments.h.
// A CUDA launch asks for shared_bytes of dynamic shared memory; an OpenCL kernel declares its own.
// With records and finish=pass, one more block must follow, with minus the blocks for `events`.
#ifndef WF_EMIT_EMIT_H
#define WF_EMIT_EMIT_H

#include "lower/lower.h"

// The cache keeps it as it is, but for its pointers: see device/program_cache.c.
typedef struct wf_program {
    wf_text source;
    wf_text row_order;    // GPU: the source of wf_order_rows, if any rows are spooled
    wf_schedule schedule; // with every choice made, except perhaps `blocks`
    wf_layout layout;
    size_t shared_bytes;
    size_t scratch_bytes;
    size_t record_words;     // GPU: of one block; 0 if there are no records
    unsigned traits;         // see schedule/space.h
    int32_t block_events;    // GPU: a launch needs at least one block for this many events
    const wf_row_plan *rows; // as in wf_lowered
    int row_places;
    wf_lowered *lowered; // NULL in a plan
} wf_program;

// Only reads the module, which must outlive the program. WF_EDECLINED says why this kernel or
// schedule does not suit the target. On failure there is nothing to release.
wf_status wf_program_make(const wf_module *, const wf_target *, const wf_recipe *, wf_program *out,
                          wf_error *err);
void wf_program_release(wf_program *);

// Appends the source of prelude/gpu_carry.h's kernel, and returns the threads of its blocks.
int wf_print_carrier(const wf_target *, wf_text *out);

// Appends the source of prelude/gpu_entry_tools.h's kernel.
void wf_print_entry_tools(const wf_target *, int block, wf_text *out);

// Appends the source of a wf_prologue_code for the CPU, whose name is wf_main too.
wf_status wf_prologue_print(const wf_prologue *, wf_text *out, wf_error *err);

#endif
