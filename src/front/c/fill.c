// fill.c: parses fill(), whose arguments depend on how the output was declared.
#include <stdlib.h>
#include <string.h>

#include "front/c/sample.h"

// What a field that is a list was given: a pointer to all its values, flattened.
typedef struct list {
    wf_value values;
    wf_type type;   // the field's
    wf_inst *start; // among the values of all the row's lists
} list;

typedef struct filling {
    wf_compiler *c;
    const wf_token *name; // of the output, as written here
    wf_output output;
    int index; // the output's
    wf_inst **operands;
    int count;
    list *lists;
    int list_count;
} filling;

static _Noreturn void reject_count(const filling *f, const char *fault) {
    static const char *const coordinates[WF_MAX_AXES] = {"x", "y", "z", "t", "u", "v", "r", "s"};
    wf_compiler *c = f->c;
    const char *usage = f->name->name->text;
    for (int i = f->output.keep != NULL; i < f->output.field_count; i++)
        usage = wf_phrase(c, "%s, %s", usage, f->output.fields[i].name);
    for (int i = 0; i < f->output.axis_count; i++) {
        const wf_axis *axis = &f->output.axes[i];
        const char *unnamed = axis->names                 ? "category"
                              : axis->kind == WF_AXIS_KEY ? "key"
                                                          : coordinates[i];
        usage = wf_phrase(c, "%s, %s", usage, axis->name ? axis->name : unnamed);
    }
    const char *payloads = "";
    for (int i = 0; i < f->output.payload_count; i++)
        payloads = wf_phrase(c, "%s, %s", payloads, f->output.payloads[i].name);
    const wf_kind *kind = wf_kind_of(&f->output);
    bool lacks_weight =
        kind->axes && kind->roles[1] && !wf_output_shows_weights(&f->output) && wf_next_is(c, ',');
    wf_reject(c, c->token->where, "too %s arguments: write fill(%s%s%s)%s", fault, usage,
              kind->takes_value ? ", value" : "", f->output.weighted ? ", weight" : payloads,
              lacks_weight ? ", or declare it 'output weighted'" : "");
}

static wf_value parse_operand(const filling *f) {
    if (wf_next_is(f->c, ')')) reject_count(f, "few");
    wf_expect(f->c, ',');
    wf_value x = wf_read(f->c, wf_parse_assignment(f->c));
    f->c->b.where = x.token->where;
    return x;
}

static void add(filling *f, wf_inst *operand) {
    WF_PUSH(&f->c->arena, f->operands, f->count, operand);
}

// The text of a constant string, or NULL if the pointer is to anything else.
static const char *text_of(wf_compiler *c, const wf_value *x) {
    if (!x->length || !wf_same_type(x->type->base, wf_number_type(WF_I8))) return NULL;
    const wf_var *var = x->vars[0];
    if (var->storage != WF_STORAGE_CONSTANT || !var->array || (x->index && !wf_is_const(x->index)))
        return NULL;
    char *text = WF_NEW(&c->arena, char, (size_t)var->size + 1);
    wf_scalar first = x->index ? x->index->bits : 0;
    for (wf_scalar i = first; i < (wf_scalar)var->size; i++) text[i - first] = (char)var->values[i];
    wf_spend(c, x->token->where, var->size);
    return text;
}

// An output's categories, for each axis that a fill has named one of: sorted by name.
typedef struct wf_categories {
    struct category {
        const char *name;
        int32_t bin;
    } * sorted[WF_MAX_AXES];
} wf_categories;

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct category *)a)->name, ((const struct category *)b)->name);
}

static const struct category *find_category(const filling *f, const wf_axis *axis,
                                            const char *name) {
    wf_compiler *c = f->c;
    if (!c->categories) c->categories = WF_NEW(&c->arena, wf_categories, MAX_OUTPUTS);
    struct category **sorted = &c->categories[f->index].sorted[axis - f->output.axes];
    size_t count = (size_t)axis->bins;
    if (!*sorted) {
        *sorted = WF_NEW(&c->arena, struct category, count);
        for (int32_t i = 0; i < axis->bins; i++)
            (*sorted)[i] = (struct category){axis->names[i], i};
        qsort(*sorted, count, sizeof **sorted, by_name);
    }
    return bsearch(&(struct category){.name = name}, *sorted, count, sizeof **sorted, by_name);
}

static void go_on_if(wf_compiler *c, wf_inst *condition) {
    wf_divert(c, &wf_build_if(&c->b, condition)->body);
}

static wf_inst *has_character(wf_compiler *c, wf_value string, int32_t at, char character) {
    wf_inst *found = wf_read(c, wf_element(c, string, wf_build_int(&c->b, at))).inst;
    return wf_operate(c, WF_OP_EQ, wf_cast_number(c, found, WF_I32),
                      wf_build_int(&c->b, (signed char)character));
}

// For a string that is only known at run time. It ends with its list, or at a NUL.
static wf_inst *search_categories(const filling *f, const wf_axis *axis, wf_value string) {
    wf_compiler *c = f->c;
    wf_block *outer = c->b.block;
    wf_var *found = wf_build_local(&c->b, "category", WF_I32); // counted from 1
    for (int32_t bin = 0; bin < axis->bins; bin++) {
        int32_t size = (int32_t)strlen(axis->names[bin]);
        wf_spend(c, string.token->where, 64 + 16 * (int64_t)size);
        wf_inst *length = wf_build_int(&c->b, size), *number = wf_build_int(&c->b, bin + 1);
        go_on_if(c, wf_operate(c, WF_OP_LE, length, string.length));
        wf_inst *same = wf_build_const(&c->b, WF_BOOL, 1), *no = wf_build_const(&c->b, WF_BOOL, 0);
        for (int32_t i = 0; i < size; i++)
            same =
                wf_build_select(&c->b, has_character(c, string, i, axis->names[bin][i]), same, no);
        go_on_if(c, same);
        wf_inst *ends = wf_build_if(&c->b, wf_operate(c, WF_OP_EQ, length, string.length));
        wf_divert(c, &ends->body);
        wf_build_store(&c->b, found, number, NULL);
        wf_divert(c, &ends->otherwise);
        go_on_if(c, has_character(c, string, size, 0));
        wf_build_store(&c->b, found, number, NULL);
        wf_divert(c, outer);
    }
    wf_inst *number = wf_build_load(&c->b, found, NULL);
    wf_check(c, wf_operate(c, WF_OP_NE, number, wf_build_int(&c->b, 0)), WF_FAULT_ASSERT,
             wf_phrase(c, "the string is a category of %s", f->output.name), NULL);
    return wf_operate(c, WF_OP_SUB, number, wf_build_int(&c->b, 1));
}

static wf_inst *category_index(const filling *f, const wf_axis *axis, wf_value x) {
    wf_compiler *c = f->c;
    if (x.stand_in) return wf_build_int(&c->b, 0);
    const char *text = text_of(c, &x);
    if (!text && x.length && wf_same_type(x.type->base, wf_number_type(WF_I8)))
        return search_categories(f, axis, x);
    if (!text) {
        wf_inst *index = wf_as_integer(c, x, "a category's index");
        wf_check_index(c, index, wf_build_int(&c->b, axis->bins),
                       wf_phrase(c, "the categories of %s", f->output.name));
        return wf_cast_number(c, index, WF_I32);
    }
    const struct category *found = find_category(f, axis, text);
    if (found) return wf_build_int(&c->b, found->bin);
    wf_nearest nearest = {.wanted = text};
    for (int32_t i = 0; i < axis->bins; i++) wf_nearest_offer(&nearest, axis->names[i]);
    wf_reject(c, x.token->where, "'%s' has no category \"%s\"%s", f->output.name, text,
              wf_suggestion(c, &nearest));
}

// Two keys must never become one, so a key that its axis cannot hold is a fault.
static wf_inst *key_of(wf_compiler *c, const wf_axis *axis, wf_value x) {
    wf_inst *given = wf_as_integer(c, x, "a key"), *key = wf_cast_number(c, given, axis->type);
    if (given->type == axis->type) return key;
    wf_inst *fits =
        wf_operate(c, WF_OP_EQ, wf_cast_number(c, given, WF_I64), wf_cast_number(c, key, WF_I64));
    if ((given->type == WF_U64) != (axis->type == WF_U64))
        fits = wf_operate(c, WF_OP_AND, fits,
                          wf_operate(c, WF_OP_LE, wf_build_const(&c->b, WF_I64, 0),
                                     wf_cast_number(c, key, WF_I64)));
    wf_check(c, fits, WF_FAULT_CONVERSION, wf_type_name(axis->type), given);
    return key;
}

// A top compares its values exactly if one type holds them all.
static void note_value(wf_output *top, wf_type type) {
    unsigned types = top->value_types |= 1U << type;
    top->value_type = !(types & ~(1U << WF_I32 | 1U << WF_U32 | 1U << WF_I64)) ? WF_I64
                      : !(types & ~(1U << WF_U32 | 1U << WF_U64))              ? WF_U64
                                                                               : WF_F64;
}

static void add_list(filling *f, const wf_field *field, wf_value x) {
    wf_compiler *c = f->c;
    const wf_shape *shape = &field->shape;
    const wf_ctype *item = x.length ? wf_innermost(x.type->base) : NULL;
    const char *extents = "";
    for (int i = shape->rank; i--;) {
        if (item) item = wf_array_of(c, item, shape->extents[i], NULL, x.token->where);
        extents = wf_phrase(c, "[%d]%s", (int)shape->extents[i], extents);
    }
    if (!item || wf_innermost(item)->kind != TYPE_NUMBER || !wf_same_type(x.type->base, item))
        wf_reject(c, x.token->where, "field '%s' needs a list or an array like %s[]%s", field->name,
                  wf_type_name(shape->type), extents);
    add(f, x.length);
    while (x.type->base->kind == TYPE_ARRAY) x = wf_flatten(c, x);
    WF_PUSH(&c->arena, f->lists, f->list_count, ((list){x, .type = shape->type}));
}

// The real and imaginary parts of a complex number, or of an array of them.
static wf_value as_pairs(wf_compiler *c, const wf_field *field, wf_value x) {
    const wf_shape *shape = &field->shape;
    if (!shape->open && shape->rank == 1) {
        wf_value z = wf_new_object(c, "parts", wf_complex_type(c, shape->type));
        wf_write(c, z, x);
        z.token = x.token;
        return wf_cast_pointer(c, wf_address_of(c, z),
                               wf_pointer_to(c, wf_number_type(shape->type)));
    }
    if (!x.length || !wf_is_complex(wf_innermost(x.type->base)))
        wf_reject(c, x.token->where, "field '%s' needs an array of complex numbers", field->name);
    const wf_ctype *row =
        wf_array_of(c, wf_number_type(wf_innermost(x.type->base)->number), 2, NULL, c->b.where);
    int32_t lengths[WF_MAX_RANK], rank = 0;
    for (const wf_ctype *t = x.type->base; t->kind == TYPE_ARRAY; t = t->base)
        lengths[rank++] = t->length;
    while (rank--) row = wf_array_of(c, row, lengths[rank], NULL, c->b.where);
    return wf_pun(c, x, wf_pointer_to(c, row));
}

static void add_field(filling *f, const wf_field *field, wf_value x) {
    wf_compiler *c = f->c;
    const wf_shape *shape = &field->shape;
    if (x.stand_in) return;
    if (shape->is_complex) x = as_pairs(c, field, x);
    if (wf_is_complex(x.type)) wf_as_promoted(c, x); // which rejects it
    if (shape->open) {
        add_list(f, field, x);
        return;
    }
    if (!shape->rank) {
        add(f, wf_as_number(c, x, shape->type));
        return;
    }
    const wf_ctype *wanted = wf_number_type(shape->type),
                   *given = x.length ? wf_innermost(x.type->base) : wanted;
    for (int i = shape->rank; --i;) {
        wanted = wf_array_of(c, wanted, shape->extents[i], NULL, x.token->where);
        given = wf_array_of(c, given, shape->extents[i], NULL, x.token->where);
    }
    bool is_short =
        x.length && wf_is_const(x.length) && x.length->bits < (wf_scalar)shape->extents[0];
    if (shape->is_complex && (is_short || !wf_same_type(x.type->base, given)))
        wf_reject(c, x.token->where, "field '%s' needs %d complex numbers, in its own shape",
                  field->name, wf_shape_width(shape) / 2);
    if (!x.length || is_short || !wf_same_type(x.type->base, given))
        wf_reject(c, x.token->where, "field '%s' needs an array like %s", field->name,
                  wf_describe(c, wf_array_of(c, wanted, shape->extents[0], NULL, x.token->where)));
    wf_check_index(c, wf_build_int(&c->b, shape->extents[0] - 1), x.length,
                   wf_phrase(c, "%s", x.token->name->text));
    while (x.type->base->kind == TYPE_ARRAY) x = wf_flatten(c, x);
    for (int32_t i = 0; i < wf_shape_width(shape); i++)
        add(f, wf_as_number(c, wf_element(c, x, wf_build_int(&c->b, i)), shape->type));
}

static wf_inst *as_word(wf_compiler *c, wf_inst *x) {
    return wf_cast_number(c, wf_type_is_float(x->type) ? wf_build_bitcast(&c->b, x) : x, WF_U64);
}

static wf_inst *extreme(wf_compiler *c, bool greater, wf_inst *x, wf_inst *y) {
    wf_inst *less = wf_operate(c, WF_OP_LT, x, y);
    return wf_build_ternary(&c->b, WF_OP_SELECT, less, greater ? y : x, greater ? x : y);
}

// Sets where each list starts, and returns how many values they have together.
static wf_inst *place_lists(filling *f) {
    enum { MOST_VALUES = 1 << 26 };
    wf_compiler *c = f->c;
    wf_inst *total = wf_build_const(&c->b, WF_I64, 0);
    for (list *l = f->lists; l < f->lists + f->list_count; l++) {
        l->start = wf_cast_number(c, total, WF_I32);
        total = wf_operate(c, WF_OP_ADD, total, wf_cast_number(c, l->values.length, WF_I64));
    }
    wf_check(c, wf_operate(c, WF_OP_LE, total, wf_build_const(&c->b, WF_I64, MOST_VALUES)),
             WF_FAULT_ASSERT, "the lists of a row have at most 2^26 values", NULL);
    return wf_cast_number(c, total, WF_I32);
}

// Copies the part of a list that falls in the record that starts with value `at` of the row.
static void copy_part(wf_compiler *c, const list *l, wf_inst *at, wf_var *record) {
    wf_inst *shift = wf_operate(c, WF_OP_SUB, at, l->start);
    wf_inst *begin = extreme(c, true, shift, wf_build_int(&c->b, 0));
    wf_inst *end = extreme(c, false, l->values.length,
                           wf_operate(c, WF_OP_ADD, shift, wf_build_int(&c->b, record->size)));
    wf_counted_loop loop = wf_open_count(c, wf_operate(c, WF_OP_SUB, end, begin));
    wf_inst *i = wf_operate(c, WF_OP_ADD, begin, loop.position);
    wf_inst *word = as_word(c, wf_as_number(c, wf_element(c, l->values, i), l->type));
    wf_build_store(&c->b, record, word, wf_operate(c, WF_OP_SUB, i, shift));
    wf_close_count(c, loop);
}

// The lists' values follow the row's head in records of its size, so no device knows of lists.
static void append_lists(filling *f, int output, wf_inst *total) {
    wf_compiler *c = f->c;
    wf_var *record = wf_new_var(c->module, "record", WF_STORAGE_LOCAL, WF_U64);
    record->array = true;
    record->size = f->count;
    wf_build_declare(&c->b, record, NULL);
    wf_inst *size = wf_build_int(&c->b, f->count);
    wf_inst *padded = wf_operate(c, WF_OP_ADD, total, wf_build_int(&c->b, f->count - 1));
    wf_counted_loop loop = wf_open_count(c, wf_operate(c, WF_OP_DIV, padded, size));
    wf_inst *at = wf_operate(c, WF_OP_MUL, loop.position, size);
    for (int i = 0; i < f->list_count; i++) copy_part(c, &f->lists[i], at, record);
    for (int i = 0; i < f->count; i++)
        f->operands[i] = wf_build_load(&c->b, record, wf_build_int(&c->b, i));
    wf_build(&c->b, WF_OP_FILL, WF_BOOL, f->count, f->operands)->index = output;
    wf_close_count(c, loop);
}

// fill = "fill" "(" assignment ("," assignment)* ")"
wf_value wf_parse_fill(wf_compiler *c, const wf_token *name) {
    wf_expect(c, '(');
    wf_value target = wf_parse_assignment(c);
    if (target.type->kind != TYPE_OUTPUT)
        wf_reject(c, target.token->where, "fill() takes an output first, not %s",
                  wf_describe(c, target.type));
    if (target.stand_in) {
        while (wf_accept(c, ',')) wf_parse_assignment(c);
        wf_expect(c, ')');
        return wf_no_value(name);
    }
    filling f = {c, target.token, .output = wf_output_as_shown(&c->module->outputs[target.output]),
                 .index = target.output};
    if (f.output.keep) add(&f, wf_build(&c->b, WF_OP_EVENT, WF_U64, 0, NULL));
    for (int i = f.output.keep != NULL; i < f.output.field_count; i++)
        add_field(&f, &f.output.fields[i], parse_operand(&f));
    for (int i = 0; i < f.output.axis_count; i++) {
        const wf_axis *axis = &f.output.axes[i];
        wf_value x = parse_operand(&f);
        add(&f, axis->kind == WF_AXIS_KEY        ? key_of(c, axis, x)
                : axis->kind == WF_AXIS_CATEGORY ? category_index(&f, axis, x)
                                                 : wf_as_promoted(c, x));
    }
    wf_inst *value = NULL;
    if (wf_kind_of(&f.output)->takes_value) {
        value = wf_as_promoted(c, parse_operand(&f));
        if (f.output.kept) note_value(&c->module->outputs[f.index], value->type);
        if (!f.output.replicated) add(&f, value);
    }
    if (f.output.weighted) add(&f, wf_as_promoted(c, parse_operand(&f)));
    for (int i = 0; i < f.output.payload_count; i++)
        add(&f, wf_as_number(c, parse_operand(&f), f.output.payloads[i].shape.type));
    if (wf_next_is(c, ',')) reject_count(&f, "many");
    wf_expect(c, ')');
    c->b.where = name->where;
    if (f.output.replicated) {
        value = wf_weigh_by_sample(c, f.index, value);
        add(&f, wf_build_replica(c));
        add(&f, value);
    }
    wf_block *outer = c->b.block;
    if (f.output.field_count) wf_divert_to_sampled_rows(c);
    wf_inst *list_values = f.list_count ? place_lists(&f) : NULL;
    while (list_values && (size_t)f.count + 2 < wf_row_words(&f.output))
        add(&f, wf_build_const(&c->b, WF_U64, 0));
    wf_build(&c->b, WF_OP_FILL, WF_BOOL, f.count, f.operands)->index = target.output;
    if (list_values) append_lists(&f, target.output, list_values);
    wf_divert(c, outer);
    return wf_no_value(name);
}
