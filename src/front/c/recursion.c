// recursion.c: replaces recursion that has a stated bound by a copy of each function for each
// depth.
//
// Functions that call one another form a cycle, and their calls count together, against the sum of
// their bounds. So no event fails that keeps to each bound. link.c refuses the recursion that is
// left.
#include "front/c/parse.h"

enum { MOST_DEPTH = 200 };

bool wf_starts_bound(const wf_compiler *c, const wf_token *t) {
    return !c->frame->scope && wf_is_word(c, t, "recursive") && t[1].kind == '(';
}

// bound = "recursive" "(" constant ")"
int wf_parse_bound(wf_compiler *c) {
    c->token += 2;
    const wf_token *first = c->token;
    int64_t bound = wf_parse_constant_integer(c, "a depth");
    wf_expect(c, ')');
    if (bound >= 1 && bound <= MOST_DEPTH) return (int)bound;
    wf_report(
        c, wf_diagnose(c, first->where,
                       "a depth is from 1 to %d; for more, write a loop with an array for a stack",
                       MOST_DEPTH));
    return 1;
}

// bounded-names = bound ("*" | NAME ("," NAME)*) ";"
bool wf_accept_bounded_names(wf_compiler *c) {
    const wf_token *first = c->token;
    if (!wf_starts_bound(c, first)) return false;
    int bound = wf_parse_bound(c);
    if (wf_accept(c, '*')) {
        wf_expect(c, ';');
        c->common_bound = bound;
        return true;
    }
    if (!wf_next_is(c, TOKEN_NAME) || (wf_peek(c)->kind != ',' && wf_peek(c)->kind != ';')) {
        c->token = first;
        return false;
    }
    do wf_expect(c, TOKEN_NAME)->name->recursion_bound = bound;
    while (wf_accept(c, ','));
    wf_expect(c, ';');
    return true;
}

// An instance, in Tarjan's search for the cycles.
typedef struct wf_call_node {
    const struct search *search;
    wf_instance *instance, **copies; // by depth, once it is known to be in a cycle
    int order, lowest;
    bool on_stack, on_path;
    struct wf_call_node *below;
} wf_call_node;

typedef struct search {
    wf_compiler *c;
    wf_call_node *top;
    int count;
} search;

typedef struct calls {
    wf_inst **items;
    int count;
} calls;

typedef struct cycle {
    int most; // calls of functions with bounds, below the first call into it
    int bound;
} cycle;

static void find_calls(wf_compiler *c, const wf_block *block, int depth, calls *found) {
    if (depth > WF_MAX_NESTING) return;
    WF_EACH (inst, block) {
        if (inst->callee) WF_PUSH(&c->arena, found->items, found->count, inst);
        find_calls(c, &inst->body, depth + 1, found);
        find_calls(c, &inst->otherwise, depth + 1, found);
    }
}

static int bound_of(const wf_instance *instance) {
    const wf_routine *routine = instance->routine;
    return routine->level == LEVEL_BUILTIN ? 0 : routine->name->name->recursion_bound;
}

// It counts as a turn of a loop, since calls that branch can take for ever. Beyond the bound it
// only fails the event.
static wf_instance *new_copy(wf_compiler *c, const wf_instance *original, const cycle *whole,
                             int depth) {
    wf_instance *copy = wf_copy_instance(c, original);
    if (depth > whole->most) {
        copy->routine = wf_arena_copy(&c->arena, original->routine, sizeof *copy->routine);
        copy->routine->body = NULL;
    }
    wf_builder b = {c->module, &copy->function->body, original->routine->name->where};
    wf_build(&b, WF_OP_STEP, WF_BOOL, 0, NULL);
    wf_try_instance(c, copy);
    if (depth <= whole->most) return copy;
    wf_inst *never = wf_build_const(&b, WF_BOOL, 0);
    wf_build(&b, WF_OP_CHECK, WF_BOOL, 1, &never)->text =
        wf_phrase(c, "the recursion of %s is at most %d deep", copy->function->name, whole->bound);
    return copy;
}

static void lead_to_copies(wf_compiler *c, const wf_instance *caller, const cycle *whole,
                           int depth) {
    calls found = {0};
    find_calls(c, &caller->function->body, 0, &found);
    for (int i = 0; i < found.count; i++) {
        const wf_instance *callee = c->instances[found.items[i]->callee->id];
        if (!callee->node || !callee->node->copies) continue;
        int deeper = depth + (bound_of(callee) > 0);
        wf_instance **copy = &callee->node->copies[deeper];
        if (!*copy) *copy = new_copy(c, callee, whole, deeper);
        found.items[i]->callee = (*copy)->function;
    }
}

static void unfold(wf_compiler *c, wf_call_node *first, const wf_call_node *end) {
    cycle whole = {.most = -1};
    for (const wf_call_node *node = first; node != end; node = node->below) {
        const wf_call_node *same = first;
        while (same->instance->routine != node->instance->routine) same = same->below;
        if (same == node) whole.bound += bound_of(node->instance);
        if (!bound_of(node->instance)) whole.most = 0;
        if (node->instance->error) return;
    }
    if (!whole.bound) return;
    whole.most += whole.bound;
    for (wf_call_node *node = first; node != end; node = node->below) {
        node->copies = WF_NEW(&c->arena, wf_instance *, (size_t)whole.most + 2);
        node->copies[0] = node->instance;
    }
    for (int depth = 0; depth <= whole.most; depth++) {
        // A copy may call for further ones at its own depth.
        for (bool more = true; more;) {
            more = false;
            for (const wf_call_node *node = first; node != end; node = node->below) {
                wf_instance *copy = node->copies[depth];
                if (!copy || copy->unfolded) continue;
                more = copy->unfolded = true;
                lead_to_copies(c, copy, &whole, depth);
            }
        }
    }
    for (wf_call_node *node = first; node != end; node = node->below) node->copies = NULL;
}

static void visit(search *s, wf_instance *instance, int depth) {
    wf_compiler *c = s->c;
    int entries = 0;
    for (const wf_call_node *node = s->top; node; node = node->below)
        entries += node->instance->routine == instance->routine;
    if (entries >= 4 * MOST_REENTRIES || 2 * depth > WF_MAX_NESTING) return;
    wf_call_node *node = instance->node = WF_NEW(&c->arena, wf_call_node, 1);
    *node = (wf_call_node){s, instance, .order = s->count, .lowest = s->count, .below = s->top};
    node->on_stack = node->on_path = true;
    s->count++;
    s->top = node;
    if (instance->state == INSTANCE_WAITING) wf_try_instance(c, instance);
    calls found = {0};
    if (instance->state == INSTANCE_PARSED) find_calls(c, &instance->function->body, 0, &found);
    for (int i = 0; i < found.count; i++) {
        wf_instance *callee = c->instances[found.items[i]->callee->id];
        if (!callee->node) visit(s, callee, depth + 1);
        const wf_call_node *other = callee->node;
        if (other && other->search == s && other->on_stack && other->lowest < node->lowest)
            node->lowest = other->lowest;
        if (other && other->on_path && !bound_of(callee))
            callee->routine->name->name->recursion_bound = c->common_bound;
    }
    node->on_path = false;
    if (node->lowest < node->order) return;
    wf_call_node *first = s->top;
    for (; s->top != node->below; s->top = s->top->below) s->top->on_stack = false;
    unfold(c, first, node->below);
}

void wf_unfold_recursion(wf_compiler *c, wf_instance *root) {
    if (root->node || root->is_copy) return;
    search *s = WF_NEW(&c->arena, search, 1); // its nodes outlast it
    s->c = c;
    visit(s, root, 0);
}
