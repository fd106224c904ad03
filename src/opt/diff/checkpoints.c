// checkpoints.c: reverses a loop of any length in a fixed amount of memory.
//
// A stack holds the loop's state at some of its iterations. To sweep iteration k, the state at the
// top is advanced to k, and further ones are pushed on the way. With d iterations to go and room
// for f, the next is pushed after 1 if d <= f, after up to f if d <= f^2 / 2, and else half way. So
// n iterations are computed again at most twice each up to n = 480, and about log2(n) / 2 - 2 times
// beyond. Where the sweep needs no state, or has it from tapes, all of this is dropped as unused.
//
// The lanes of a gang or a warp all go by the longest count among them, and so stay in step.
#include "opt/diff/loop.h"

enum { MOST_SLOTS = 32, FEWEST_SLOTS = 8, ROOM = 2048, LIKELY_LENGTH = 32 };

typedef struct stack {
    const wf_replay *r;
    int32_t slots;
    wf_var *top, *iterations; // the second is by slot
    wf_var **saved;           // by outer variable
} stack;

static int32_t count_slots(const wf_replay *r) {
    int64_t values = 1;
    for (int i = 0; i < r->loop->var_count; i++) {
        const wf_var *state = r->states[i];
        if (state) values += state->array ? state->size * (state->degree ? LIKELY_LENGTH : 1) : 1;
    }
    int64_t slots = ROOM / values;
    slots = slots < FEWEST_SLOTS ? FEWEST_SLOTS : slots > MOST_SLOTS ? MOST_SLOTS : slots;
    return r->loop->trips >= 0 && r->loop->trips < slots ? r->loop->trips + 1 : (int32_t)slots;
}

static wf_var *build_slots(const stack *s, wf_builder *b, const char *name, wf_type type) {
    wf_var *array = wf_new_var(b->module, name, WF_STORAGE_LOCAL, type);
    array->array = array->is_tape = true;
    array->size = s->slots;
    return wf_build_declare(b, array, NULL)->var;
}

// Between the states and the top of the stack.
static void move_states(const stack *s, wf_builder *b, bool saves) {
    wf_inst *top = wf_build_load(b, s->top, NULL);
    for (int i = 0; i < s->r->loop->var_count; i++) {
        wf_var *state = s->r->states[i], *saved = s->saved[i];
        if (state && state->array) {
            wf_inst *size = wf_build_size(s->r->d, b, state);
            wf_inst *at = wf_build_binary(b, WF_OP_MUL, top, size);
            if (saves) wf_build_copying(b, saved, at, state, NULL, size);
            if (!saves) wf_build_copying(b, state, NULL, saved, at, size);
        } else if (state && saves) {
            wf_build_store(b, saved, wf_build_load(b, state, NULL), top);
        } else if (state) {
            wf_build_store(b, state, wf_build_load(b, saved, top), NULL);
        }
    }
}

static void move_top(const stack *s, wf_builder *b, wf_op op) {
    wf_build_store(b, s->top, wf_build_with(b, op, wf_build_load(b, s->top, NULL), 1), NULL);
}

static void build_save(const stack *s, wf_builder *b, wf_inst *iteration) {
    wf_build_store(b, s->iterations, iteration, wf_build_load(b, s->top, NULL));
    move_states(s, b, true);
}

static wf_inst *build_least(wf_builder *b, wf_inst *x, wf_inst *y) {
    return wf_build_select(b, wf_build_binary(b, WF_OP_LT, x, y), x, y);
}

// At least 1, and all of the distance if there is no room.
static wf_inst *build_stride(wf_builder *b, wf_inst *distance, wf_inst *room) {
    wf_inst *one = wf_build_int(b, 1), *excess = wf_build_binary(b, WF_OP_SUB, distance, room);
    wf_inst *half = wf_build_with(b, WF_OP_SHR, wf_build_with(b, WF_OP_ADD, distance, 1), 1);
    wf_inst *reach = wf_build_with(b, WF_OP_SHR, wf_build_binary(b, WF_OP_MUL, room, room), 1);
    wf_inst *stride = wf_build_select(b, wf_build_binary(b, WF_OP_LE, distance, reach),
                                      build_least(b, excess, room), half);
    stride = wf_build_select(b, wf_build_binary(b, WF_OP_LT, excess, one), one, stride);
    return wf_build_select(b, wf_build_with(b, WF_OP_EQ, room, 0), distance, stride);
}

// Sweeps an iteration or else advances the states, if this lane has run it.
static void build_if_run(const wf_replay *r, wf_builder *b, wf_inst *index, bool sweeps) {
    wf_inst *count = r->count;
    if (count->op == WF_OP_CONST) {
        wf_build_iteration(r, b, index, sweeps, !sweeps);
        return;
    }
    if (!sweeps) count = wf_build_with(b, WF_OP_SUB, count, 1); // the last may leave the loop
    wf_builder run =
        wf_inside(b, &wf_build_if(b, wf_build_binary(b, WF_OP_LT, index, count))->body);
    wf_build_iteration(r, &run, index, sweeps, !sweeps);
}

// Brings the states to the start of an iteration, and leaves only earlier ones on the stack.
static void build_seek(const stack *s, wf_builder *b, wf_inst *wanted) {
    move_states(s, b, false);
    wf_var *position = wf_build_local(b, "position", WF_I32);
    wf_inst *saved_at = wf_build_load(b, s->iterations, wf_build_load(b, s->top, NULL));
    wf_build_store(b, position, saved_at, NULL);
    wf_builder used =
        wf_inside(b, &wf_build_if(b, wf_build_binary(b, WF_OP_EQ, saved_at, wanted))->body);
    move_top(s, &used, WF_OP_SUB);

    wf_inst *strides = wf_build(b, WF_OP_LOOP, WF_BOOL, 0, NULL);
    wf_builder in = wf_inside(b, &strides->body);
    wf_inst *from = wf_build_load(&in, position, NULL);
    wf_build_exit_unless(&in, wf_build_binary(&in, WF_OP_LT, from, wanted), strides);
    wf_inst *last = wf_build_int(&in, s->slots - 1);
    wf_inst *room = wf_build_binary(&in, WF_OP_SUB, last, wf_build_load(&in, s->top, NULL));
    wf_inst *stride = build_stride(&in, wf_build_binary(&in, WF_OP_SUB, wanted, from), room);
    wf_index_loop each = wf_begin_loop(&in, stride);
    build_if_run(s->r, &each.body, wf_build_binary(&each.body, WF_OP_ADD, from, each.index), false);
    wf_end_loop(&each);
    wf_inst *to = wf_build_binary(&in, WF_OP_ADD, from, stride);
    wf_build_store(&in, position, to, NULL);
    wf_builder push =
        wf_inside(&in, &wf_build_if(&in, wf_build_binary(&in, WF_OP_LT, to, wanted))->body);
    move_top(s, &push, WF_OP_ADD);
    build_save(s, &push, to);
}

static wf_inst *build_some_reach(wf_builder *b, wf_inst *count, wf_inst *bound) {
    return wf_build_unary(b, WF_OP_SOME, wf_build_binary(b, WF_OP_LE, bound, count));
}

// The greatest count among the lanes, or any number that is no less than this one's.
static wf_inst *build_span(wf_builder *b, wf_inst *count) {
    if (count->op == WF_OP_CONST) return count;
    count = wf_build_convert(b, WF_U32, count);
    wf_var *bit = wf_build_local(b, "bit", WF_U32), *span = wf_build_local(b, "span", WF_U32);
    wf_build_store(b, bit, wf_build_const(b, WF_U32, 1), NULL);
    for (int rises = 1; rises >= 0; rises--) {
        wf_inst *loop = wf_build(b, WF_OP_LOOP, WF_BOOL, 0, NULL);
        wf_builder in = wf_inside(b, &loop->body);
        wf_inst *now = wf_build_load(&in, bit, NULL);
        wf_inst *next = wf_build_with(&in, rises ? WF_OP_SHL : WF_OP_SHR, now, 1);
        wf_build_exit_unless(
            &in, rises ? build_some_reach(&in, count, now) : wf_build_with(&in, WF_OP_NE, next, 0),
            loop);
        wf_build_store(&in, bit, next, NULL);
        if (rises) continue;
        wf_inst *less = wf_build_load(&in, span, NULL);
        wf_inst *more = wf_build_binary(&in, WF_OP_ADD, less, next);
        wf_inst *reached = build_some_reach(&in, count, more);
        wf_build_store(&in, span, wf_build_select(&in, reached, more, less), NULL);
    }
    return wf_build_convert(b, WF_I32, wf_build_load(b, span, NULL));
}

void wf_reverse_from_checkpoints(const wf_replay *r, wf_builder *b) {
    stack s = {.r = r,
               .slots = count_slots(r),
               .top = wf_build_local(b, "top", WF_I32),
               .saved = WF_NOTES(b->module, wf_var *, r->loop->var_count)};
    bool has_state = false;
    for (int i = 0; i < r->loop->var_count; i++) {
        const wf_var *state = r->states[i];
        if (!state) continue;
        has_state = true;
        s.saved[i] = state->array ? wf_build_array_like(r->d, b, state, s.slots)
                                  : build_slots(&s, b, state->name, state->type);
    }
    s.iterations = build_slots(&s, b, "iterations", WF_I32);
    build_save(&s, b, wf_build_int(b, 0));
    wf_inst *span = build_span(b, r->count), *last = wf_build_with(b, WF_OP_SUB, span, 1);
    wf_index_loop each = wf_begin_loop(b, span);
    wf_inst *index = wf_build_binary(&each.body, WF_OP_SUB, last, each.index);
    if (has_state) build_seek(&s, &each.body, index);
    build_if_run(r, &each.body, index, true);
    wf_end_loop(&each);
}
