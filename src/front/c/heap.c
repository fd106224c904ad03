// heap.c: malloc() and free(), on arrays that start afresh in each event.
//
// Each type has an array of its own, so a block is a window like any other, and is checked as one.
// A second array has the length of each block at its first index: see stdlib/builtin/heap.wf.
#include "front/c/indirect.h"
#include "front/c/parse.h"

typedef struct wf_heap {
    wf_value items, lengths;
    struct wf_heap *next;
} wf_heap;

bool wf_starts_heap(const wf_compiler *c) {
    return wf_spells(c->token, "heap") && c->token[1].kind == '(' &&
           c->token[2].kind == TOKEN_NUMBER;
}

// heap = "heap" "(" constant ")" ";"
void wf_parse_heap(wf_compiler *c) {
    const wf_token *word = c->token;
    c->token += 2;
    int64_t bytes = wf_parse_constant_integer(c, "a heap's size");
    if (bytes < 1 || bytes > INT32_MAX) wf_reject(c, word->where, "a heap has 1 to 2^31 - 1 bytes");
    if (bytes > c->heap_bytes) c->heap_bytes = bytes;
    wf_expect(c, ')');
    wf_expect(c, ';');
}

static wf_heap *heap_for(wf_compiler *c, const wf_token *name, const wf_ctype *type) {
    for (wf_heap *heap = c->heaps; heap; heap = heap->next)
        if (wf_same_type(heap->items.type->base, type)) return heap;
    if (!c->heap_bytes)
        wf_reject_once(c, name->where,
                       "say how many bytes of one type an event allocates at once, as in "
                       "`heap(4096);`, or declare a local array");
    int64_t count = c->heap_bytes / wf_fixed_size(type);
    if (!count)
        wf_reject(c, name->where, "%s does not fit in `heap(%d);`", wf_describe(c, type),
                  (int)c->heap_bytes);
    const wf_ctype *items = wf_array_of(c, type, count, NULL, name->where);
    const wf_ctype *lengths = wf_array_of(c, wf_number_type(WF_I32), count + 1, NULL, name->where);
    wf_token *word = wf_arena_copy(&c->arena, name, sizeof *name);
    word->name = wf_name_of(c, "the heap");
    wf_heap heap = {wf_new_per_event(c, word, items), wf_new_per_event(c, word, lengths), c->heaps};
    heap.items.token = heap.lengths.token = name;
    return c->heaps = wf_arena_copy(&c->arena, &heap, sizeof heap);
}

// What the result is to point to. For void or char, the first sizeof from `first` on knows better.
static const wf_ctype *type_to_allocate(wf_compiler *c, const wf_token *name,
                                        const wf_ctype *pointer, const wf_token *first) {
    const wf_token *end = c->token;
    bool is_told = pointer && pointer->kind == TYPE_POINTER && !wf_is_void_pointer(pointer);
    if (is_told) wf_require_object(c, pointer->base, name->where);
    while (first < end && first->kind != TOKEN_SIZEOF) first++;
    if (is_told &&
        (first == end || wf_fixed_size(pointer->base) > 1 || wf_is_variable(pointer->base)))
        return pointer->base;
    if (first == end)
        wf_reject(c, name->where,
                  "%s() must see the type that it allocates; cast its result here, as in "
                  "(double *)%s(...)",
                  name->name->text, name->name->text);
    wf_block unused = {0}, *outer = wf_divert(c, &unused);
    c->token = first + 1;
    const wf_ctype *type = wf_parse_measured(c, first).type;
    wf_divert(c, outer);
    c->token = end;
    while (wf_is_variable(type)) type = type->base;
    return type;
}

static wf_value parse_block(wf_compiler *c, const wf_token *name, int count) {
    wf_value x = wf_read(c, wf_parse_argument(c, name, 0, count));
    while (x.length && wf_is_variable(x.type->base)) x = wf_flatten(c, x);
    return wf_as_void_pointer(c, x);
}

// The heap that a target covers, or NULL.
static const wf_heap *heap_of(wf_compiler *c, const wf_pointee *target) {
    const wf_var *var = wf_viewed_var(c, target->vars[0]);
    const wf_heap *heap = c->heaps;
    while (heap && heap->items.vars[0] != var) heap = heap->next;
    bool is_member = heap && var == target->vars[0] &&
                     !wf_same_type(wf_innermost(target->type), wf_innermost(heap->items.type));
    return is_member ? NULL : heap;
}

static wf_value size_value(wf_compiler *c, const wf_token *name, const wf_ctype *type) {
    wf_inst *size = wf_build_const(&c->b, WF_U64, (wf_scalar)wf_fixed_size(type));
    return wf_number_value(WF_U64, size, name);
}

static void release(wf_compiler *c, const wf_token *name, wf_value block) {
    wf_aim aim = wf_aim_of(c, &block);
    wf_window window = wf_window_of(c, &block);
    wf_value index =
        wf_number_value(WF_I32, wf_index_of(c, window.origin, NULL, window.position), name);
    wf_var *done = wf_build_local(&c->b, "freed", WF_BOOL);
    wf_build_store(&c->b, done, wf_has_tag(c, aim.which, 0), NULL);
    for (const wf_pointee *t = aim.targets; t; t = t->next) {
        const wf_heap *heap = heap_of(c, t);
        if (!heap) continue;
        wf_block *outer = wf_divert(c, &wf_build_if(&c->b, wf_has_tag(c, aim.which, t->tag))->body);
        wf_value arguments[] = {heap->lengths, size_value(c, name, heap->items.type->base), index,
                                size_value(c, name, t->type)};
        wf_build_store(&c->b, done, wf_call_library(c, "free_block", arguments).inst, NULL);
        wf_divert(c, outer);
    }
    wf_check(c, wf_build_load(&c->b, done, NULL), WF_FAULT_ASSERT,
             wf_phrase(c, "%s() gets a block that is allocated", name->name->text), NULL);
}

// free = "free" "(" assignment ")"
wf_value wf_parse_free(wf_compiler *c, const wf_token *name) {
    wf_value block = parse_block(c, name, 1);
    wf_end_arguments(c, name, 1);
    release(c, name, block);
    return wf_no_value(name);
}

static wf_inst *lesser(wf_compiler *c, wf_inst *x, wf_inst *y) {
    return wf_select(c, wf_operate(c, WF_OP_LT, x, y), x, y);
}

// From the high-water mark on, it is zero anyway.
static void clear_block(wf_compiler *c, wf_value block, wf_inst *mark) {
    wf_inst *used = wf_operate(c, WF_OP_SUB, mark, lesser(c, mark, block.index));
    wf_counted_loop loop = wf_open_count(c, lesser(c, used, block.length));
    wf_value element = wf_element(c, block, loop.position);
    wf_clear(c, &element);
    wf_close_count(c, loop);
}

static void copy_block(wf_compiler *c, wf_value to, wf_value from) {
    while (to.type->base->kind == TYPE_ARRAY) to = wf_flatten(c, to);
    from = wf_cast_pointer(c, from, to.type);
    wf_counted_loop loop = wf_open_count(c, lesser(c, to.length, from.length));
    wf_write(c, wf_element(c, to, loop.position), wf_element(c, from, loop.position));
    wf_close_count(c, loop);
}

// malloc = "malloc" "(" assignment ")" | ("calloc" | "realloc") "(" assignment "," assignment ")"
wf_value wf_parse_malloc(wf_compiler *c, const wf_token *name) {
    const wf_ctype *type = c->awaited == name ? c->awaited_type : NULL;
    bool moves = wf_spells(name, "realloc");
    int count = wf_spells(name, "malloc") ? 1 : 2;
    wf_value old = moves ? parse_block(c, name, count) : (wf_value){.null = true};
    const wf_token *first = c->token;
    wf_value sizes[2] = {size_value(c, name, wf_number_type(WF_U8))};
    sizes[1] = sizes[0];
    for (int i = moves; i < count; i++) sizes[i] = wf_read(c, wf_parse_argument(c, name, i, count));
    wf_end_arguments(c, name, count);
    type = type_to_allocate(c, name, type, first);
    c->b.where = name->where;
    wf_value row = wf_number_value(WF_I32, wf_build_int(&c->b, 1), name);
    for (; wf_is_variable(type); type = type->base)
        if (type->length || type->extent)
            row.inst = wf_operate(c, WF_OP_MUL, row.inst, wf_extent(c, type, NULL));
    const wf_heap *heap = heap_for(c, name, wf_changeable_type(c, type));

    c->b.where = name->where;
    wf_value arguments[] = {sizes[0], sizes[1], size_value(c, name, heap->items.type->base)};
    wf_value length = wf_call_library(c, "block_length", arguments);
    wf_inst *mark =
        wf_load_leaf(c, &heap->lengths, 0, wf_build_int(&c->b, heap->items.type->length));
    wf_inst *start =
        wf_call_library(c, "take_block", (wf_value[]){heap->lengths, length, row}).inst;
    wf_inst *zero = wf_build_int(&c->b, 0);
    wf_check(c, wf_operate(c, WF_OP_LE, zero, start), WF_FAULT_ASSERT,
             wf_phrase(c, "%s() finds room in `heap(%d);`", name->name->text, (int)c->heap_bytes),
             NULL);
    wf_value block = wf_placed(c, wf_decay(c, heap->items), (wf_window){start, length.inst, zero});
    block.token = name;
    clear_block(c, block, mark);
    if (!old.null) {
        copy_block(c, block, old);
        release(c, name, old);
    }
    return wf_as_void_pointer(c, block);
}
