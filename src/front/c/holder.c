// holder.c: keeps pointers in variables, members and elements, as four integers.
//
// The variable that has the tags also has a list of all the targets that the code so far has stored
// in it. Code runs forward, so that covers each use, except around a loop. All functions share the
// list of a per_event variable, so the kernel is parsed again if that grows after a use.
#include "front/c/indirect.h"

enum { TAG, ORIGIN, EXTENT, POSITION }; // as in wf_leaf_of

// A target that a holder got, in the order of the frame's code, latest first.
typedef struct wf_gain {
    const wf_var *holder;
    const wf_pointee *target;
    int read_at; // the holder's, until then
    wf_location where;
    const struct wf_gain *earlier;
} wf_gain;

const wf_pointee *wf_targets_in(wf_compiler *c, const wf_var *holder) {
    wf_var_notes *notes = wf_notes_of(c, holder);
    const wf_pointee *targets = notes->targets;
    notes->read_at = c->module->inst_count;
    c->frame->has_strays = true;
    for (int i = 0; notes->choice && i < notes->choice->count; i++)
        targets = wf_join_targets(c, targets, wf_targets_in(c, notes->choice->options[i]));
    return targets;
}

static void require_lasting(wf_compiler *c, const wf_var *holder, const wf_var *target) {
    if (target->storage >= WF_STORAGE_STATE) return;
    wf_reject(c, c->b.where,
              "'%s' outlasts the local '%s', so it cannot point there; make that per_event too, "
              "or pass the pointer as an argument",
              holder->name, target->name);
}

void wf_add_targets(wf_compiler *c, const wf_var *holder, const wf_pointee *targets) {
    wf_var_notes *notes = wf_notes_of(c, holder);
    for (int i = 0; notes->choice && i < notes->choice->count; i++)
        wf_add_targets(c, notes->choice->options[i], targets);
    if (notes->choice || holder->storage > WF_STORAGE_STATE) return;
    for (const wf_pointee *t = targets; t; t = t->next) {
        bool is_shared = holder->storage == WF_STORAGE_STATE;
        if (is_shared && t->vars) require_lasting(c, holder, wf_viewed_var(c, t->vars[0]));
        const wf_pointee *grown = wf_with_target(c, notes->targets, *t);
        if (grown == notes->targets) continue;
        notes->targets = grown;
        if (is_shared && notes->read_at) c->late_holder = holder;
        if (is_shared) continue;
        wf_gain gain = {holder, grown, notes->read_at, c->b.where, c->frame->gains};
        c->frame->gains = wf_arena_copy(&c->arena, &gain, sizeof gain);
    }
}

static wf_inst *load_part(wf_compiler *c, const wf_value *holder, int part) {
    return wf_load_leaf(c, holder, part, NULL);
}

static void store_part(wf_compiler *c, const wf_value *holder, int part, wf_inst *x) {
    wf_store_var(c, holder->vars[part], x, holder->index);
}

wf_value wf_load_pointer(wf_compiler *c, wf_value holder) {
    wf_aim aim = {load_part(c, &holder, TAG), wf_targets_in(c, holder.vars[TAG])};
    wf_window window = {0};
    if (holder.type->kind == TYPE_POINTER) {
        window.origin = load_part(c, &holder, ORIGIN);
        window.extent = load_part(c, &holder, EXTENT);
        window.position = load_part(c, &holder, POSITION);
    }
    wf_value pointer = wf_aimed_pointer(c, holder.type, holder.token, aim, window);
    pointer.stand_in = holder.stand_in;
    return pointer;
}

wf_value wf_store_pointer(wf_compiler *c, wf_value holder, wf_value value) {
    wf_require_fixed_rows(c, &holder);
    value = wf_bind(c, value, holder.type);
    wf_aim aim = wf_aim_of(c, &value);
    store_part(c, &holder, TAG, aim.which);
    wf_add_targets(c, holder.vars[TAG], aim.targets);
    if (holder.type->kind == TYPE_POINTER) {
        wf_window window = wf_window_of(c, &value);
        store_part(c, &holder, ORIGIN, window.origin);
        store_part(c, &holder, EXTENT, window.extent);
        store_part(c, &holder, POSITION, window.position);
    }
    return value;
}

void wf_store_place(wf_compiler *c, const wf_value *holder, const wf_value *moved) {
    store_part(c, holder, POSITION, wf_window_of(c, moved).position);
}

static bool steps(const wf_token *t) {
    return t->kind == TOKEN_INCREMENT || t->kind == TOKEN_DECREMENT;
}

static bool is_changed_at(const wf_token *name) {
    const wf_token *before = name - 1, *after = name + 1;
    if (before->kind == '.' || before->kind == TOKEN_ARROW) return false;
    for (; before->kind == '(' && after->kind == ')'; before--, after++)
        if (before[-1].kind == TOKEN_NAME || before[-1].kind == TOKEN_IF ||
            before[-1].kind == TOKEN_WHILE)
            return false;
    if (steps(after)) return true;
    if (after->kind == '[' || after->kind == '(' || after->kind == TOKEN_ARROW) return false;
    if (steps(before) || before->kind == '&') return true;
    return before->kind != '*' && (after->kind == '=' || after->kind == TOKEN_ADD_ASSIGN ||
                                   after->kind == TOKEN_SUB_ASSIGN);
}

bool wf_may_change(wf_compiler *c, wf_declared pointer, const wf_token *code) {
    if (pointer.type->kind == TYPE_POINTER && wf_is_variable(pointer.type->base)) return false;
    const wf_token *t = code;
    for (int depth = 0; depth >= 0 && t->kind != TOKEN_END; t++) {
        depth += (t->kind == '{') - (t->kind == '}');
        if (t->name == pointer.name->name && is_changed_at(t)) break;
    }
    wf_spend(c, code->where, (t - code) / 16);
    return t->name == pointer.name->name && is_changed_at(t);
}

bool wf_is_bound_once(wf_compiler *c, wf_declared pointer) {
    return wf_peek(c)->kind != '{' && !wf_may_change(c, pointer, c->token) && wf_accept(c, '=');
}

wf_value wf_hold(wf_compiler *c, wf_declared parameter, wf_value value) {
    const wf_ctype *type = parameter.type;
    if (type->kind == TYPE_POINTER && wf_is_variable(type->base)) type = value.type;
    wf_value holder = wf_new_object(c, parameter.name->name->text, type);
    holder.token = parameter.name;
    holder.stand_in = value.stand_in;
    wf_store_pointer(c, holder, value);
    return holder;
}

wf_loop_start wf_start_of_loop(const wf_compiler *c) {
    return (wf_loop_start){c->token, c->frame->gains, c->module->var_count,
                           .inst_count = c->module->inst_count};
}

// Its variable, if the target lives for one turn of the loop.
static const wf_var *born_in(wf_compiler *c, const wf_loop_start *loop, const wf_pointee *target) {
    const wf_var *var = target->vars ? wf_real_var(c, target->vars[0]) : NULL;
    return var && var->storage == WF_STORAGE_LOCAL && var->id >= loop->var_count ? var : NULL;
}

static void forget_born_in(wf_compiler *c, const wf_loop_start *loop, const wf_var *holder) {
    wf_var_notes *notes = wf_notes_of(c, holder);
    const wf_pointee *kept = NULL;
    for (const wf_pointee *t = notes->targets; t; t = t->next)
        if (!born_in(c, loop, t)) kept = wf_with_target(c, kept, *t);
    notes->targets = kept;
}

bool wf_rewind_loop(wf_compiler *c, wf_loop_start *loop) {
    const wf_gain *late = NULL;
    for (const wf_gain *gain = c->frame->gains; gain != loop->gains; gain = gain->earlier) {
        if (gain->holder->id >= loop->var_count) continue;
        const wf_var *brief = born_in(c, loop, gain->target);
        if (brief && brief->degree) wf_reject_outliving(c, brief, gain->where);
        if (!brief && gain->read_at > loop->inst_count) late = gain;
    }
    if (!late) return false;
    if (++loop->rounds == MOST_ROUNDS)
        wf_reject(c, late->where,
                  "what this points into does not settle from turn to turn; keep an index");
    for (const wf_gain *gain = c->frame->gains; gain != loop->gains; gain = gain->earlier)
        if (born_in(c, loop, gain->target)) forget_born_in(c, loop, gain->holder);
    wf_spend(c, late->where, c->token - loop->token);
    c->token = loop->token;
    loop->gains = c->frame->gains;
    loop->inst_count = c->module->inst_count;
    return true;
}
