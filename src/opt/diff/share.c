// share.c: makes a call only once, where its results depend on its arguments alone.
//
// The optimiser leaves that until calls are inlined. Here it saves a second rule and a second
// sweep, and shows singular.c that two factors are one.
#include <string.h>

#include "opt/diff/diff.h"

typedef struct known_call {
    const wf_inst *inst;
    const wf_block *block;
    wf_inst **results;
    struct known_call *next;
} known_call;

typedef struct sharer {
    wf_diff *d;
    known_call **calls; // by the instruction that is their first argument
    bool changed;
} sharer;

static bool is_pure(wf_diff *d, const wf_inst *call) {
    const wf_function *callee = call->callee;
    return call->arg_count && callee->reference_count == callee->result_count &&
           !wf_note_of_function(d, callee)->needs_event;
}

static bool is_repeat(const known_call *known, const wf_block *block, const wf_inst *call) {
    return known->block == block && known->inst->callee == call->callee &&
           memcmp(known->inst->args, call->args, (size_t)call->arg_count * sizeof *call->args) == 0;
}

static wf_inst *share(void *context, wf_builder *b, wf_inst *call) {
    sharer *s = context;
    if (!call->callee || !is_pure(s->d, call)) return call;
    int count = call->callee->result_count;
    for (int r = 0; r < count; r++)
        if (call->references[r]->array) return call;
    known_call **first = &s->calls[call->args[0]->id], *known = *first;
    while (known && !is_repeat(known, b->block, call)) known = known->next;
    if (known) {
        for (int r = 0; r < count; r++)
            wf_build_store(b, call->references[r], known->results[r], NULL);
        s->changed = true;
        return NULL;
    }
    wf_block_append(b->block, call);
    known = WF_NOTES(b->module, known_call, 1);
    *known = (known_call){call, b->block, WF_NOTES(b->module, wf_inst *, count), *first};
    for (int r = 0; r < count; r++) known->results[r] = wf_build_load(b, call->references[r], NULL);
    *first = known;
    return NULL;
}

bool wf_share_calls(wf_diff *d) {
    sharer s = {.d = d, .calls = WF_NOTES(d->module, known_call *, d->module->inst_count)};
    wf_forget_notes(d);
    wf_rewrite(d->module, share, &s);
    return s.changed;
}
