// loop.c: has a primal loop leave behind what it takes to run its iterations again.
//
// That is its count, and its variables as it began. A loop with a known bound also writes costly
// values to tapes, as long as those fit a budget that a GPU's thread can afford.
#include "opt/diff/loop.h"

enum { MOST_ON_HOST = 1 << 18 }; // taped values of one loop

typedef struct surveyor {
    wf_diff *d;
    wf_loop *loop;
    int64_t taped_values; // in each iteration, at most
} surveyor;

static wf_outer_var *outer_var(const surveyor *s, wf_var *var) {
    if (var->storage != WF_STORAGE_LOCAL) return NULL;
    wf_var_note *note = wf_note_of_var(s->d, var);
    if (note->visit != s->d->visit) {
        note->visit = s->d->visit;
        note->place = s->loop->var_count;
        WF_PUSH(&s->d->module->arena, s->loop->vars, s->loop->var_count,
                (wf_outer_var){.var = var});
    }
    return note->place < 0 ? NULL : &s->loop->vars[note->place];
}

bool wf_is_worth_taping(wf_diff *d, const wf_inst *inst) {
    if (inst->var && inst->op == WF_OP_LOAD && inst->var->storage == WF_STORAGE_LOCAL)
        return inst->var->array || wf_note_of_var(d, inst->var)->from_call;
    if (inst->op == WF_OP_SOME) return true; // it might come out otherwise
    return (inst->op == WF_OP_DIV || inst->op == WF_OP_SQRT) && wf_type_is_float(inst->type);
}

static bool is_step(const surveyor *s, const wf_inst *store) {
    const wf_inst *next = store->args[0];
    if (store->var->array || store->var->type != WF_I32) return false;
    if (next->op != WF_OP_ADD && next->op != WF_OP_SUB) return false;
    const wf_inst *now = next->args[0];
    const wf_block *body = &s->loop->inst->body;
    return now->op == WF_OP_LOAD && now->var == store->var && next->args[1]->op == WF_OP_CONST &&
           wf_note_of(s->d, now)->block == body && wf_note_of(s->d, store)->block == body;
}

static void survey(surveyor *s, const wf_block *block, bool deep) {
    WF_EACH (inst, block) {
        if (!wf_is_primal(s->d, inst)) continue;
        if (inst->op == WF_OP_DECLARE) {
            wf_var_note *note = wf_note_of_var(s->d, inst->var);
            note->visit = s->d->visit;
            note->place = -1;
        }
        wf_outer_var *outer = inst->var ? outer_var(s, inst->var) : NULL;
        if (outer && inst->op == WF_OP_STORE) {
            outer->writes++;
            outer->step = is_step(s, inst) ? inst : NULL;
        } else if (outer) {
            outer->read_deep |= deep;
        }
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++) {
            outer = outer_var(s, inst->references[i]);
            if (outer) outer->writes++, outer->read_deep = true;
        }
        s->taped_values += !deep && wf_is_worth_taping(s->d, inst);
        survey(s, &inst->body, deep || inst->op == WF_OP_LOOP);
        survey(s, &inst->otherwise, deep);
    }
}

static bool may_write(const wf_inst *inst, const wf_var *var) {
    wf_inst alone = *inst;
    alone.next = NULL;
    return wf_count_writes(&(wf_block){&alone, &alone}, var) > 0;
}

// The block often shows the value, which may then be a constant.
static wf_inst *build_start(wf_diff *d, wf_builder *b, const wf_inst *loop, wf_var *var) {
    const wf_inst *last = NULL;
    for (const wf_inst *at = wf_note_of(d, loop)->block->first; at != loop; at = at->next)
        if (may_write(at, var)) last = at;
    if (last && last->op == WF_OP_DECLARE) return wf_build_const(b, var->type, 0);
    return last && last->op == WF_OP_STORE ? last->args[0] : wf_build_load(b, var, NULL);
}

static bool is_written_later(wf_diff *d, const wf_inst *inst, const wf_var *var) {
    for (; inst && wf_is_primal(d, inst); inst = wf_note_of(d, inst)->parent)
        if (wf_count_writes(&(wf_block){inst->next, NULL}, var)) return true;
    return false;
}

wf_inst *wf_build_size(wf_diff *d, wf_builder *b, const wf_var *array) {
    const wf_inst *declare = wf_note_of_var(d, array)->declare;
    return declare->arg_count ? declare->args[0] : wf_build_int(b, array->size);
}

wf_var *wf_build_array_like(wf_diff *d, wf_builder *b, const wf_var *like, int32_t copies) {
    wf_var *array = wf_copy_var(d->module, like);
    int64_t size = (int64_t)like->size * copies;
    if (size > WF_MAX_LOCAL_VALUES && !like->degree)
        wf_cannot_derive(d, b->where,
                         "this loop changes '%s', which is too large to keep copies of",
                         like->name);
    array->size = size < WF_MAX_LOCAL_VALUES ? (int32_t)size : WF_MAX_LOCAL_VALUES;
    array->is_tape = true;
    wf_inst *length = like->degree ? wf_build_size(d, b, like) : NULL;
    if (length && copies > 1) {
        wf_inst *most = wf_build_int(b, WF_MAX_LOCAL_VALUES / copies);
        wf_inst *fits = wf_build_binary(b, WF_OP_LE, length, most);
        wf_build(b, WF_OP_CHECK, WF_BOOL, 1, &fits)->text =
            "the arrays that a differentiated loop changes are small enough to keep copies of";
        length = wf_build_with(b, WF_OP_MUL, length, (wf_scalar)copies);
    }
    wf_note_of_var(d, array)->declare = wf_build_declare(b, array, length);
    return array;
}

void wf_build_copying(wf_builder *b, wf_var *to, wf_inst *to_at, wf_var *from, wf_inst *from_at,
                      wf_inst *size) {
    wf_index_loop each = wf_begin_loop(b, size);
    wf_inst *i = each.index;
    from_at = from_at ? wf_build_binary(&each.body, WF_OP_ADD, from_at, i) : i;
    to_at = to_at ? wf_build_binary(&each.body, WF_OP_ADD, to_at, i) : i;
    wf_build_store(&each.body, to, wf_build_load(&each.body, from, from_at), to_at);
    wf_end_loop(&each);
}

static void keep_start(wf_diff *d, wf_builder *b, const wf_inst *loop, wf_outer_var *outer) {
    wf_var *var = outer->snapshot = outer->var;
    if (outer->writes != 1) outer->step = NULL;
    if (!var->array) {
        outer->start = build_start(d, b, loop, var);
    } else if (outer->writes || is_written_later(d, loop, var)) {
        outer->snapshot = wf_build_array_like(d, b, var, 1);
        wf_build_copying(b, outer->snapshot, NULL, var, NULL, wf_build_size(d, b, var));
    }
}

// For `loop { ...; if (!(counter < limit)) exit; ... }` and its like, with constants throughout.
static int64_t trips_of(const wf_loop *loop, const wf_inst *test) {
    if (test->op != WF_OP_IF || !wf_ends_in_exit(&test->otherwise) ||
        test->otherwise.last->target != loop->inst)
        return -1;
    const wf_inst *holds = test->args[0];
    if (holds->op != WF_OP_LT && holds->op != WF_OP_LE) return -1;
    bool falls = holds->args[0]->op == WF_OP_CONST;
    const wf_inst *counter = holds->args[falls], *limit = holds->args[!falls];
    for (const wf_outer_var *outer = loop->vars; outer < loop->vars + loop->var_count; outer++) {
        if (!outer->step || outer->step->args[0]->args[0] != counter) continue;
        if (limit->op != WF_OP_CONST || outer->start->op != WF_OP_CONST) return -1;
        const wf_inst *next = outer->step->args[0];
        int64_t step = (int64_t)next->args[1]->bits * ((next->op == WF_OP_SUB) != falls ? -1 : 1);
        int64_t span = ((int64_t)limit->bits - (int64_t)outer->start->bits) * (falls ? -1 : 1) +
                       (holds->op == WF_OP_LE);
        int64_t end = (int64_t)limit->bits + (falls ? -step : step);
        if (step <= 0 || end != (int32_t)end) return -1;
        return span > 0 ? (span + step - 1) / step : 0;
    }
    return -1;
}

static void count_trips(wf_diff *d, wf_loop *loop) {
    loop->trips = -1;
    int exits = 0;
    WF_EACH (inst, &loop->inst->body) {
        if (!wf_may_leave(d, inst)) continue;
        int64_t trips = exits++ ? -1 : trips_of(loop, inst);
        if (trips >= 0 && trips < INT32_MAX) loop->trips = (int32_t)trips;
        loop->exact = exits == 1 && loop->trips >= 0 && !inst->body.first;
    }
}

static wf_var *build_tape(const wf_loop *loop, wf_builder *before, wf_type type) {
    wf_var *tape = wf_new_var(before->module, "tape", WF_STORAGE_LOCAL, type);
    tape->array = tape->is_tape = true;
    tape->size = loop->trips + 1;
    return wf_build_declare(before, tape, NULL)->var;
}

static void tape_values(wf_diff *d, const wf_loop *loop, wf_builder *before,
                        const wf_block *block) {
    WF_EACH (inst, block) {
        if (!wf_is_primal(d, inst) || inst->op == WF_OP_LOOP) continue;
        tape_values(d, loop, before, &inst->body);
        tape_values(d, loop, before, &inst->otherwise);
        if (!wf_is_worth_taping(d, inst)) continue;
        wf_block code = {0};
        wf_var *tape = wf_note_of(d, inst)->tape = build_tape(loop, before, inst->type);
        wf_build_store(&(wf_builder){d->module, &code, inst->where}, tape, inst, loop->index);
        wf_splice_after(d, inst, &code);
    }
}

static bool is_carried_scalar(const wf_outer_var *outer) {
    return outer->writes && !outer->step && !outer->var->array;
}

static void add_tapes(wf_diff *d, wf_loop *loop, wf_builder *before, wf_builder *first,
                      int64_t values) {
    for (int i = 0; i < loop->var_count; i++) values += is_carried_scalar(&loop->vars[i]);
    values *= (int64_t)loop->trips + 1;
    loop->taped = loop->trips >= 0 && values <= (d->for_host ? MOST_ON_HOST : d->tape_room);
    if (!loop->taped) return;
    if (!d->for_host) d->tape_room -= values;
    for (wf_outer_var *outer = loop->vars; outer < loop->vars + loop->var_count; outer++) {
        if (!is_carried_scalar(outer)) continue;
        outer->tape = build_tape(loop, before, outer->var->type);
        wf_build_store(first, outer->tape, wf_build_load(first, outer->var, NULL), loop->index);
    }
    tape_values(d, loop, before, &loop->inst->body);
}

wf_loop *wf_record_loop(wf_diff *d, wf_inst *inst) {
    wf_inst_note *note = wf_note_of(d, inst);
    if (note->loop) return note->loop;
    wf_loop *loop = note->loop = WF_NOTES(d->module, wf_loop, 1);
    loop->inst = inst;
    surveyor s = {.d = d, .loop = loop};
    d->visit++;
    survey(&s, &inst->body, false);

    wf_block entry = {0}, top = {0};
    wf_builder before = {d->module, &entry, inst->where}, first = wf_inside(&before, &top);
    for (int i = 0; i < loop->var_count; i++) keep_start(d, &before, inst, &loop->vars[i]);
    count_trips(d, loop);
    loop->begun = wf_build_local(&before, "begun", WF_I32);
    loop->index = wf_build_load(&first, loop->begun, NULL);
    wf_build_store(&first, loop->begun, wf_build_with(&first, WF_OP_ADD, loop->index, 1), NULL);
    add_tapes(d, loop, &before, &first, s.taped_values);
    wf_splice_before(d, inst, &entry);
    wf_block_splice(&top, &inst->body);
    inst->body = top;
    return loop;
}
