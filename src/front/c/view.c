// view.c: sees the bytes of variables as numbers of another type, with the lowest byte first.
#include <string.h>

#include "base/bits.h"
#include "front/c/indirect.h"

static int32_t size_of(wf_type type) { return (int32_t)wf_type_size(type); }

static bool is_dense(const wf_leaf_layout *layout) {
    return layout->rank == 1 && layout->strides[0] == size_of(layout->type);
}

// The same view of each option, with one switch between them.
static wf_var *view_options(wf_compiler *c, wf_var **backing, int count,
                            const wf_leaf_layout *layout) {
    wf_switch choice = *wf_notes_of(c, backing[0])->choice;
    wf_var **options = WF_NEW(&c->arena, wf_var *, (size_t)choice.count);
    for (int i = 0; i < choice.count; i++) {
        wf_var **own = WF_NEW(&c->arena, wf_var *, (size_t)count);
        for (int k = 0; k < count; k++) own[k] = wf_notes_of(c, backing[k])->choice->options[i];
        options[i] = wf_view_of(c, own, count, layout);
    }
    choice.options = options;
    return wf_switch_between(c, choice);
}

// Old libraries write their tables of doubles as shorts. Those are put together once, in a copy.
static wf_var *copy_constants(wf_compiler *c, const wf_var *words, const wf_leaf_layout *layout) {
    int32_t bits = 8 * size_of(layout->word), share = size_of(layout->type) / size_of(layout->word);
    if (words->storage != WF_STORAGE_CONSTANT || !words->values || words->opaque || !words->array ||
        !is_dense(layout) || layout->offset || share < 2 || words->size < share ||
        !wf_type_is_float(layout->type) || !wf_type_is_integer(layout->word))
        return NULL;
    wf_spend(c, c->b.where, words->size);
    wf_var *copy = wf_copy_var(c->module, words);
    copy->type = layout->type;
    copy->size = words->size / share;
    wf_scalar *values = WF_NEW(&c->module->arena, wf_scalar, (size_t)copy->size);
    for (int32_t i = 0; i < copy->size * share; i++)
        values[i / share] |= (words->values[i] & ((UINT64_C(1) << bits) - 1)) << i % share * bits;
    copy->values = values;
    return copy;
}

wf_var *wf_view_of(wf_compiler *c, wf_var **backing, int count, const wf_leaf_layout *layout) {
    wf_var_notes *notes = wf_notes_of(c, backing[0]);
    if (notes->choice) return view_options(c, backing, count, layout);
    if (count == 1 && is_dense(layout) && layout->type == layout->word && !layout->offset)
        return backing[0];
    const wf_view *inner = count > 1 ? NULL : notes->view ? notes->view : notes->copied;
    if (inner && is_dense(&inner->layout) &&
        (layout->offset + inner->layout.offset) % size_of(layout->type) == 0) {
        wf_leaf_layout direct = *layout;
        direct.word = inner->layout.word;
        direct.offset += inner->layout.offset;
        return wf_view_of(c, inner->backing, inner->backing_count, &direct);
    }
    for (const wf_view *view = notes->views; view; view = view->next) {
        wf_spend(c, c->b.where, 1);
        if (view->backing_count == count && !memcmp(&view->layout, layout, sizeof *layout))
            return view->proxy;
    }
    wf_var *copy = count == 1 ? copy_constants(c, backing[0], layout) : NULL;
    wf_view view = {*layout, backing, count,
                    copy ? copy : wf_new_proxy(c, backing[0]->name, layout->type), notes->views};
    notes->views = wf_arena_copy(&c->arena, &view, sizeof view);
    wf_var_notes *own = wf_notes_of(c, view.proxy);
    *(copy ? &own->copied : &own->view) = notes->views;
    return view.proxy;
}

typedef struct viewing {
    wf_compiler *c;
    wf_var **backing, **next;
    int count;
} viewing;

// A dimension that leaves no gaps joins the one around it.
static void add_dimension(wf_compiler *c, wf_leaf_layout *layout, int32_t count, int64_t stride) {
    if (count == 1) return;
    int last = layout->rank - 1;
    if (layout->strides[last] == count * stride) {
        layout->counts[last] *= count;
        layout->strides[last] = (int32_t)stride;
        return;
    }
    if (layout->rank == MAX_VIEW_RANK) wf_reject(c, c->b.where, "this is nested too deeply");
    layout->counts[layout->rank] = count;
    layout->strides[layout->rank++] = (int32_t)stride;
}

static void view_leaves(viewing *v, const wf_ctype *type, wf_leaf_layout layout) {
    wf_compiler *c = v->c;
    for (; type->kind == TYPE_ARRAY; type = type->base)
        add_dimension(c, &layout, type->length, wf_fixed_size(type->base));
    if (type->kind == TYPE_NUMBER || type->record->is_union) {
        wf_leaf leaf = wf_leaf_of(type, 0);
        add_dimension(c, &layout, leaf.count, size_of(leaf.type));
        layout.type = leaf.type;
        *v->next++ = wf_view_of(c, v->backing, v->count, &layout);
        return;
    }
    if (type->record->is_packed && type->record->used < 8 * type->record->size)
        wf_reject(c, c->b.where,
                  "%s is packed, but its members keep their alignment here; take the bytes apart "
                  "with shifts",
                  wf_describe(c, type));
    wf_descend(c, c->b.where);
    for (int i = 0; i < type->record->member_count; i++) {
        wf_leaf_layout member = layout;
        member.offset += (int32_t)type->record->members[i].offset;
        view_leaves(v, type->record->members[i].type, member);
    }
    wf_ascend(c);
}

wf_var **wf_view_objects(wf_compiler *c, wf_var **backing, int count, wf_type word,
                         const wf_ctype *type, int64_t offset, int64_t stride) {
    if (stride > INT32_MAX / 2) wf_reject(c, c->b.where, "%s is too large", wf_describe(c, type));
    wf_var **vars = WF_NEW(&c->arena, wf_var *, (size_t)wf_leaf_count(type));
    wf_leaf_layout layout = {
        .word = word, .offset = (int32_t)offset, .rank = 1, .strides = {(int32_t)stride}};
    view_leaves(&(viewing){c, backing, vars, count}, type, layout);
    return vars;
}

static wf_inst *with(wf_compiler *c, wf_op op, wf_inst *x, int64_t constant) {
    bool is_factor = op == WF_OP_MUL || op == WF_OP_DIV;
    if (constant == is_factor && op != WF_OP_AND) return x;
    return wf_operate(c, op, x, wf_build_const(&c->b, x->type, (wf_scalar)constant));
}

// Where a value starts, in units of so many bytes.
static wf_inst *locate(wf_compiler *c, const wf_leaf_layout *layout, wf_inst *index, int32_t unit) {
    wf_inst *place = wf_build_int(&c->b, layout->offset / unit);
    for (int k = layout->rank; k--;) {
        wf_inst *own = k ? with(c, WF_OP_REM, index, layout->counts[k]) : index;
        place = wf_index_of(c, place, NULL, with(c, WF_OP_MUL, own, layout->strides[k] / unit));
        if (k) index = with(c, WF_OP_DIV, index, layout->counts[k]);
    }
    return place;
}

// The variable that has a word. *index goes from among all words to among its own.
static wf_var *var_with(wf_compiler *c, const wf_view *view, wf_inst **index) {
    int count = view->backing_count;
    if (count == 1) return view->backing[0];
    wf_inst *turn = with(c, WF_OP_REM, *index, count);
    *index = with(c, WF_OP_DIV, *index, count);
    if (wf_is_const(turn)) return view->backing[turn->bits % (wf_scalar)count];
    int32_t *turns = WF_NEW(&c->arena, int32_t, (size_t)count);
    for (int i = 0; i < count; i++) turns[i] = i;
    return wf_switch_between(c, (wf_switch){turn, count, turns, view->backing});
}

static wf_inst *load_word(wf_compiler *c, const wf_view *view, wf_inst *index) {
    wf_var *var = var_with(c, view, &index);
    return wf_load_var(c, var, index);
}

static void store_word(wf_compiler *c, const wf_view *view, wf_inst *x, wf_inst *index) {
    wf_var *var = var_with(c, view, &index);
    wf_store_var(c, var, x, index);
}

static wf_type bits_type(wf_type type) { return size_of(type) == 8 ? WF_U64 : WF_U32; }

static wf_inst *usual_nan(wf_compiler *c, wf_type type) {
    return wf_build_const(&c->b, bits_type(type), type == WF_F64 ? WF_NAN_F64 : WF_NAN_F32);
}

static wf_inst *float_bits(wf_compiler *c, wf_inst *x, wf_inst *nan) {
    return wf_select(c, wf_operate(c, WF_OP_EQ, x, x), wf_folded(wf_build_bitcast(&c->b, x)), nan);
}

// A number's bits, with zeros above them. Every NaN has the same ones.
static wf_inst *bits_of(wf_compiler *c, wf_inst *x, wf_type type, wf_type as) {
    if (wf_type_is_float(type)) x = float_bits(c, x, usual_nan(c, type));
    x = wf_cast_number(c, x, bits_type(type));
    if (size_of(type) < 4) x = with(c, WF_OP_AND, x, (1 << 8 * size_of(type)) - 1);
    return wf_cast_number(c, x, as);
}

// The number in the low bits.
static wf_inst *from_bits(wf_compiler *c, wf_inst *bits, wf_type type) {
    if (type == WF_BOOL) bits = with(c, WF_OP_AND, bits, 0xff);
    if (!wf_type_is_float(type)) return wf_cast_number(c, bits, type);
    return wf_folded(wf_build_bitcast(&c->b, wf_cast_number(c, bits, bits_type(type))));
}

// Makes *place that of the word that has a smaller value, and returns the bits below the value.
static wf_inst *split_place(wf_compiler *c, const wf_leaf_layout *layout, wf_inst **place) {
    int32_t size = size_of(layout->type), share = size_of(layout->word) / size;
    wf_inst *shift = with(c, WF_OP_MUL, with(c, WF_OP_AND, *place, share - 1), 8 * (int64_t)size);
    *place = with(c, WF_OP_SHR, *place, __builtin_ctz((unsigned)share));
    return wf_cast_number(c, shift, bits_type(layout->word));
}

wf_inst *wf_load_view(wf_compiler *c, const wf_view *view, wf_inst *index) {
    wf_type type = view->layout.type, word = view->layout.word;
    int32_t size = size_of(type), word_size = size_of(word);
    wf_inst *place = locate(c, &view->layout, index, size < word_size ? size : word_size), *bits;
    if (type == word) return load_word(c, view, place);
    if (size < word_size) {
        wf_inst *shift = split_place(c, &view->layout, &place);
        bits = bits_of(c, load_word(c, view, place), word, shift->type);
        return from_bits(c, wf_operate(c, WF_OP_SHR, bits, shift), type);
    }
    bits = bits_of(c, load_word(c, view, place), word, bits_type(type));
    for (int32_t i = 1; i < size / word_size; i++) {
        wf_inst *next =
            bits_of(c, load_word(c, view, with(c, WF_OP_ADD, place, i)), word, bits->type);
        bits = wf_operate(c, WF_OP_OR, bits, with(c, WF_OP_SHL, next, 8 * (int64_t)word_size * i));
    }
    return from_bits(c, bits, type);
}

// A float that is written piece by piece may be a NaN on the way, whose bits must last until the
// next piece. Devices do not agree on a NaN's bits, so the function keeps those of the latest such
// one itself, as their difference from the usual. Returns that variable, or NULL.
static wf_var *nan_keeper(wf_compiler *c, wf_type word) {
    if (!wf_type_is_float(word) || !c->frame->instance) return NULL;
    wf_var **keeper = &c->frame->nan_keepers[word == WF_F64];
    if (!*keeper) *keeper = wf_new_var(c->module, "nan", WF_STORAGE_LOCAL, bits_type(word));
    c->frame->has_strays = true;
    return *keeper;
}

static void store_piece(wf_compiler *c, const wf_view *view, wf_inst *x, wf_inst *place) {
    wf_type word = view->layout.word, as = bits_type(word);
    wf_inst *shift = split_place(c, &view->layout, &place), *old = load_word(c, view, place);
    wf_var *keeper = nan_keeper(c, word);
    wf_inst *nan = keeper ? usual_nan(c, word) : NULL;
    old = keeper ? float_bits(c, old, wf_operate(c, WF_OP_XOR, nan, wf_load_var(c, keeper, NULL)))
                 : bits_of(c, old, word, as);
    wf_inst *ones = wf_build_const(&c->b, as, (UINT64_C(1) << 8 * size_of(view->layout.type)) - 1);
    wf_inst *others = wf_operate(c, WF_OP_NOT, wf_operate(c, WF_OP_SHL, ones, shift), NULL);
    wf_inst *piece = wf_operate(c, WF_OP_SHL, bits_of(c, x, view->layout.type, as), shift);
    wf_inst *bits = wf_operate(c, WF_OP_OR, wf_operate(c, WF_OP_AND, old, others), piece);
    x = from_bits(c, bits, word);
    store_word(c, view, x, place);
    if (!keeper) return;
    wf_inst *kept = wf_select(c, wf_operate(c, WF_OP_EQ, x, x), nan, bits);
    wf_store_var(c, keeper, wf_operate(c, WF_OP_XOR, kept, nan), NULL);
}

void wf_store_view(wf_compiler *c, const wf_view *view, wf_inst *x, wf_inst *index) {
    wf_type type = view->layout.type, word = view->layout.word;
    int32_t size = size_of(type), word_size = size_of(word);
    wf_inst *place = locate(c, &view->layout, index, size < word_size ? size : word_size);
    if (type == word) {
        store_word(c, view, x, place);
    } else if (size < word_size) {
        store_piece(c, view, x, place);
    } else {
        wf_inst *bits = bits_of(c, x, type, bits_type(type));
        for (int32_t i = 0; i < size / word_size; i++) {
            wf_inst *part = with(c, WF_OP_SHR, bits, 8 * (int64_t)word_size * i);
            store_word(c, view, from_bits(c, part, word), with(c, WF_OP_ADD, place, i));
        }
    }
}
