// intrinsic.c: the built-in names that cannot be written in the language.
#include <string.h>

#include "base/bits.h"
#include "front/c/direct.h"
#include "front/c/imported.h"
#include "front/c/indirect.h"
#include "front/c/sample.h"

typedef struct wf_intrinsic {
    const char *name;
    wf_value (*parse)(wf_compiler *, const wf_token *name);
    // One with no parse function is a single instruction, and private unless GCC has it too.
    wf_op op;
    wf_type operand, result;
} wf_intrinsic;

static wf_value parse_only_argument(wf_compiler *c, const wf_token *name) {
    wf_value x = wf_parse_argument(c, name, 0, 1);
    wf_end_arguments(c, name, 1);
    return x;
}

// len = "len" "(" assignment ")"
static wf_value parse_len(wf_compiler *c, const wf_token *name) {
    wf_value x = wf_read(c, parse_only_argument(c, name));
    if (!x.length)
        wf_reject(c, x.token->where, "len() takes a list or an array, not %s",
                  wf_describe(c, x.type));
    return wf_number_value(WF_I32, x.length, name);
}

// first = "first" "(" assignment "," assignment ")"
static wf_value parse_first(wf_compiler *c, const wf_token *name) {
    wf_value x = wf_read(c, wf_parse_argument(c, name, 0, 2));
    if (!x.length)
        wf_reject(c, x.token->where, "first() takes a list or an array, not %s",
                  wf_describe(c, x.type));
    wf_inst *count = wf_as_integer(c, wf_parse_argument(c, name, 1, 2), "a count");
    wf_end_arguments(c, name, 2);
    wf_inst *fits = wf_operate(c, WF_OP_LE, wf_cast_number(c, count, WF_U64),
                               wf_cast_number(c, x.length, WF_U64));
    if (!x.stand_in)
        wf_check(c, fits, WF_FAULT_ASSERT,
                 wf_phrase(c, "%s stays inside the array", wf_spelling(c, name, c->token)), NULL);
    // As the old length less a part of it, the new one can size a local array.
    wf_inst *rest = wf_operate(c, WF_OP_SUB, x.length, wf_cast_number(c, count, WF_I32));
    x.length = wf_operate(c, WF_OP_SUB, x.length, rest);
    WF_PUSH(&c->arena, c->tails, c->tail_count, x.length);
    x.array = NULL;
    x.window = NULL;
    return x;
}

// has = "has" "(" assignment ")"
static wf_value parse_has(wf_compiler *c, const wf_token *name) {
    wf_value x = parse_only_argument(c, name);
    if (wf_is_holder(&x)) x = wf_read(c, x);
    wf_storage storage = x.vars ? wf_viewed_var(c, x.vars[0])->storage : WF_STORAGE_LOCAL;
    if (wf_is_aimed(&x)) storage = WF_STORAGE_LOCAL;
    if (storage == WF_STORAGE_INPUT || storage == WF_STORAGE_TABLE) {
        wf_inst *given = wf_build(&c->b, WF_OP_HAS, WF_BOOL, 0, NULL);
        given->var = wf_viewed_var(c, x.vars[0]);
        return wf_number_value(WF_BOOL, given, name);
    }
    if (x.type->kind != TYPE_POINTER && !x.stand_in)
        wf_reject(c, x.token->where, "has() takes an input or a table");
    return wf_number_value(WF_BOOL, wf_is_not_null(c, x), name);
}

// sorted-mask = "__builtin_sorted_mask" "(" assignment ")"
//
// True for a whole table of ranges, which is then sorted as it is bound.
static wf_value parse_sorted_mask(wf_compiler *c, const wf_token *name) {
    wf_value x = wf_read(c, parse_only_argument(c, name));
    bool is_mask = x.vars && x.length && x.vars[0]->storage == WF_STORAGE_TABLE &&
                   wf_is_zero(x.index) && x.length->op == WF_OP_LENGTH &&
                   x.length->var == x.vars[0];
    if (is_mask) {
        wf_table_decl *table = &c->module->tables[x.vars[0]->index];
        is_mask = table->is_mask = !table->grid_rank && table->shape.type == WF_U32 &&
                                   table->shape.rank == 1 && table->shape.extents[0] == 3;
    }
    return wf_number_value(WF_BOOL, wf_build_const(&c->b, WF_BOOL, is_mask), name);
}

// assert = "assert" "(" assignment ")"
static wf_value parse_assert(wf_compiler *c, const wf_token *name) {
    wf_inst *holds = wf_as_truth(c, parse_only_argument(c, name));
    wf_check(c, holds, WF_FAULT_ASSERT, wf_spelling(c, name + 2, c->token - 1), NULL);
    return wf_no_value(name);
}

static wf_value parse_event_number(wf_compiler *c, const wf_token *name) {
    wf_end_arguments(c, name, 0);
    return wf_number_value(WF_U64, wf_build(&c->b, WF_OP_EVENT, WF_U64, 0, NULL), name);
}

// isnormal and fpclassify depend on the argument's type, so the library has a function for each.
static wf_value parse_generic(wf_compiler *c, const wf_token *name) {
    const wf_token *open = c->token;
    wf_block unevaluated = {0}, *outer = wf_divert(c, &unevaluated);
    wf_spend(c, name->where, 256); // the argument is parsed twice, and they can nest
    bool is_float = wf_as_promoted(c, parse_only_argument(c, name))->type == WF_F32;
    wf_divert(c, outer);
    c->token = open;
    const char *variant = wf_phrase(c, "__%s%s", name->name->text, is_float ? "f" : "");
    const wf_symbol *symbol = wf_name_of(c, variant)->globals[LEVEL_BUILTIN];
    if (!symbol) wf_reject(c, name->where, "the library lacks %s", variant);
    wf_value callee = symbol->value;
    callee.token = name;
    return wf_parse_call(c, callee);
}

// An integer's width depends on its type too.
static wf_value parse_popcount(wf_compiler *c, const wf_token *name) {
    wf_inst *x = wf_as_integer(c, parse_only_argument(c, name), "the argument of popcount()");
    if (wf_type_size(x->type) == 8)
        x = wf_cast_number(c, x, WF_U64);
    else
        x = wf_cast_number(c, x, WF_U32);
    x = wf_call_builtin(c, x->type == WF_U64 ? "__builtin_popcountl" : "__builtin_popcount", x,
                        NULL);
    return wf_number_value(WF_I32, x, name);
}

// A program that ends has no result, so the event fails.
static wf_value parse_exit(wf_compiler *c, const wf_token *name) {
    if (wf_spells(name, "abort"))
        wf_end_arguments(c, name, 0);
    else
        parse_only_argument(c, name);
    wf_check(c, wf_build_const(&c->b, WF_BOOL, 0), WF_FAULT_ASSERT,
             wf_phrase(c, "no event calls %s", wf_spelling(c, name, c->token)), NULL);
    return wf_no_value(name);
}

// Libraries word their errors with these, so it is only running one that fails.
static wf_value parse_sprintf(wf_compiler *c, const wf_token *name) {
    wf_skip_group(c);
    wf_check(c, wf_build_const(&c->b, WF_BOOL, 0), WF_FAULT_ASSERT,
             wf_phrase(c, "no event calls %s(); printf() shows in a replay", name->name->text),
             NULL);
    return wf_number_value(WF_I32, wf_build_int(&c->b, 0), name);
}

// Every NaN has the same bits, so the argument says nothing.
static wf_value parse_nan(wf_compiler *c, const wf_token *name) {
    parse_only_argument(c, name);
    bool is_float = wf_spells(name, "nanf");
    wf_type type = is_float ? WF_F32 : WF_F64;
    return wf_number_value(type, wf_build_const(&c->b, type, is_float ? WF_NAN_F32 : WF_NAN_F64),
                           name);
}

static wf_value parse_function_name(wf_compiler *c, const wf_token *name) {
    const wf_instance *instance = c->frame->instance;
    return wf_string_object(c, instance ? instance->routine->name->name : wf_name_of(c, ""), name);
}

// complex = "__builtin_complex" "(" assignment "," assignment ")"
static wf_value parse_complex(wf_compiler *c, const wf_token *name) {
    wf_inst *re = wf_as_promoted(c, wf_parse_argument(c, name, 0, 2));
    if (!wf_type_is_float(re->type)) re = wf_cast_number(c, re, WF_F64);
    wf_inst *im = wf_as_number(c, wf_parse_argument(c, name, 1, 2), re->type);
    wf_end_arguments(c, name, 2);
    return wf_complex_value(c, re, im, name);
}

// offsetof = "__builtin_offsetof" "(" type-name "," NAME ("." NAME | "[" constant "]")* ")"
static wf_value parse_offsetof(wf_compiler *c, const wf_token *name) {
    wf_expect(c, '(');
    const wf_ctype *type = wf_parse_type_name(c);
    wf_require_object(c, type, name->where);
    wf_scalar offset = 0;
    for (wf_expect(c, ','); type->kind == TYPE_STRUCT;) {
        const wf_member *member = wf_find_member(c, type, wf_expect(c, TOKEN_NAME));
        offset += (wf_scalar)member->offset;
        for (type = member->type; type->kind == TYPE_ARRAY && wf_accept(c, '[');
             wf_expect(c, ']')) {
            type = type->base;
            offset += (wf_scalar)wf_parse_constant_integer(c, "an index") *
                      (wf_scalar)wf_fixed_size(type);
        }
        c->token -= !member->name; // the name is inside that one
        if (member->name && !wf_accept(c, '.')) break;
    }
    wf_expect(c, ')');
    return wf_number_value(WF_U64, wf_build_const(&c->b, WF_U64, offset), name);
}

static wf_value parse_null(wf_compiler *c, const wf_token *name) {
    return wf_null_pointer(c, wf_pointer_to(c, wf_void_type()), name);
}

#define FLOATING(name, op)                                      \
    {"__builtin_" name, NULL, WF_OP_##op, WF_F64, WF_F64}, {    \
        "__builtin_" name "f", NULL, WF_OP_##op, WF_F32, WF_F32 \
    }

static const wf_intrinsic intrinsics[] = {
    {"len", .parse = parse_len},
    {"first", .parse = parse_first},
    {"has", .parse = parse_has},
    {"coordinates", .parse = wf_parse_coordinates},
    {"__builtin_sorted_mask", .parse = parse_sorted_mask},
    {"fill", .parse = wf_parse_fill},
    {"__set_samples", .parse = wf_parse_set_samples},
    {"assert", .parse = parse_assert},
    {"event_number", .parse = parse_event_number},
    {"isnormal", .parse = parse_generic},
    {"fpclassify", .parse = parse_generic},
    {"memset", .parse = wf_parse_memset},
    {"memcpy", .parse = wf_parse_memcpy},
    {"memmove", .parse = wf_parse_memcpy},
    {"__elements", .parse = wf_parse_elements},
    {"malloc", .parse = wf_parse_malloc},
    {"calloc", .parse = wf_parse_malloc},
    {"realloc", .parse = wf_parse_malloc},
    {"free", .parse = wf_parse_free},
    {"__builtin_offsetof", .parse = parse_offsetof},
    {"popcount", .parse = parse_popcount},
    {"abort", .parse = parse_exit},
    {"exit", .parse = parse_exit},
    {"sprintf", .parse = parse_sprintf},
    {"snprintf", .parse = parse_sprintf},
    {"vsprintf", .parse = parse_sprintf},
    {"vsnprintf", .parse = parse_sprintf},
    {"nan", .parse = parse_nan},
    {"nanf", .parse = parse_nan},
    {"__builtin_nan", .parse = parse_nan},
    {"__func__", .parse = parse_function_name},
    {"__builtin_complex", .parse = parse_complex},
    {"printf", .parse = wf_parse_print},
    {"fprintf", .parse = wf_parse_print},
    {"puts", .parse = wf_parse_print},
    {"fputs", .parse = wf_parse_print},
    {"putchar", .parse = wf_parse_print},
    {"putc", .parse = wf_parse_print},
    {"fputc", .parse = wf_parse_print},
    {"perror", .parse = wf_parse_print},
    {"fflush", .parse = wf_parse_print},
    {"NULL", .parse = parse_null},
    FLOATING("sqrt", SQRT),
    FLOATING("fma", FMA),
    FLOATING("fabs", ABS),
    FLOATING("floor", FLOOR),
    FLOATING("ceil", CEIL),
    FLOATING("trunc", TRUNC),
    FLOATING("rint", RINT),
    {"__bits_of_double", NULL, WF_OP_BITCAST, WF_F64, WF_U64},
    {"__double_of_bits", NULL, WF_OP_BITCAST, WF_U64, WF_F64},
    {"__bits_of_float", NULL, WF_OP_BITCAST, WF_F32, WF_U32},
    {"__float_of_bits", NULL, WF_OP_BITCAST, WF_U32, WF_F32},
    {"__some", NULL, WF_OP_SOME, WF_BOOL, WF_BOOL},
    {"__seed", NULL, WF_OP_SEED, WF_U64, WF_U64},
    {"__stream_shift", NULL, WF_OP_STREAM_SHIFT, WF_U64, WF_U64},
};

static const wf_intrinsic own_intrinsics[] = {{"__get", .parse = wf_parse_get},
                                              {"__put", .parse = wf_parse_put}};

void wf_declare_intrinsics(wf_compiler *c) {
    for (size_t i = 0; c->options->own_folder && i < WF_COUNT_OF(own_intrinsics); i++)
        wf_declare(c, wf_name_of(c, own_intrinsics[i].name), (wf_location){0}, SYMBOL_INTRINSIC,
                   (wf_value){0})
            ->intrinsic = &own_intrinsics[i];
    for (const wf_intrinsic *row = intrinsics; row < intrinsics + WF_COUNT_OF(intrinsics); row++) {
        wf_symbol *symbol = wf_declare(c, wf_name_of(c, row->name), (wf_location){0},
                                       SYMBOL_INTRINSIC, (wf_value){0});
        symbol->intrinsic = row;
        symbol->private = !row->parse && strncmp(row->name, "__builtin_", 10) != 0;
    }
}

wf_value wf_parse_intrinsic(wf_compiler *c, const wf_intrinsic *row, const wf_token *name) {
    if (row->parse != parse_null && row->parse != parse_function_name && !wf_next_is(c, '('))
        wf_reject(c, name->where, "'%s' is built in, and can only be called, with ()", row->name);
    if (row->parse) return row->parse(c, name);
    wf_inst *args[3];
    int count = wf_ops[row->op].operands;
    for (int i = 0; i < count; i++)
        args[i] = wf_as_number(c, wf_parse_argument(c, name, i, count), row->operand);
    wf_end_arguments(c, name, count);
    return wf_number_value(row->result,
                           wf_folded(wf_build(&c->b, row->op, row->result, count, args)), name);
}
