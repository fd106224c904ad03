// choice.c: the operators that skip an operand: ?:, && and ||.
//
// Where nobody could tell that the skipped side ran, both sides run and there is no branch.
#include "front/c/indirect.h"

enum { MOST_SPECULATED = 8 };

static bool can_fault(const wf_inst *inst) {
    if (!wf_type_is_integer(inst->type)) return false;
    if (inst->op == WF_OP_CONVERT) return wf_type_is_float(inst->args[0]->type);
    if (inst->op != WF_OP_DIV && inst->op != WF_OP_REM) return false;
    return !wf_is_const(inst->args[1]) || !inst->args[1]->bits;
}

// A load that could be out of range comes with a check, which yields no value.
static bool is_harmless(const wf_block *block) {
    int cost = 0;
    WF_EACH (inst, block) {
        cost += !wf_is_const(inst);
        if (cost > MOST_SPECULATED || !wf_yields_value(inst) || can_fault(inst)) return false;
    }
    return true;
}

static void branch(wf_compiler *c, wf_inst *condition, wf_block blocks[2]) {
    wf_inst *fork = wf_build_if(&c->b, condition);
    fork->body = blocks[0];
    fork->otherwise = blocks[1];
}

// Runs one of the blocks, and picks that side of each of up to four pairs of values.
static void pick(wf_compiler *c, wf_inst *condition, wf_block blocks[2], int count,
                 wf_inst *pairs[][2], wf_inst **picked) {
    if (wf_is_const(condition)) {
        wf_block_splice(c->b.block, &blocks[!condition->bits]);
        for (int i = 0; i < count; i++) picked[i] = pairs[i][!condition->bits];
    } else if (is_harmless(&blocks[0]) && is_harmless(&blocks[1])) {
        wf_block_splice(c->b.block, &blocks[0]);
        wf_block_splice(c->b.block, &blocks[1]);
        for (int i = 0; i < count; i++)
            picked[i] = wf_select(c, condition, pairs[i][0], pairs[i][1]);
    } else {
        wf_var *results[4];
        for (int i = 0; i < count; i++) {
            results[i] = wf_build_local(&c->b, "choice", pairs[i][0]->type);
            for (int side = 0; side < 2; side++) {
                wf_builder inside = wf_inside(&c->b, &blocks[side]);
                wf_build_store(&inside, results[i], pairs[i][side], NULL);
            }
        }
        branch(c, condition, blocks);
        for (int i = 0; i < count; i++) picked[i] = wf_build_load(&c->b, results[i], NULL);
    }
}

wf_value wf_logical_operator(wf_compiler *c, const wf_token *op, wf_inst *x, wf_block *block,
                             wf_inst *y) {
    bool is_or = op->kind == TOKEN_OR;
    c->b.where = op->where;
    if (!wf_is_const(x) && is_harmless(block)) {
        wf_block_splice(c->b.block, block);
        return wf_number_value(WF_I32, wf_operate(c, is_or ? WF_OP_OR : WF_OP_AND, x, y), op);
    }
    wf_block blocks[2] = {0};
    wf_inst *pair[1][2], *result;
    blocks[is_or] = *block;
    pair[0][is_or] = y;
    pair[0][!is_or] = wf_build_const(&c->b, WF_BOOL, is_or);
    pick(c, x, blocks, 1, pair, &result);
    return wf_number_value(WF_I32, result, op);
}

static wf_value choose_number(wf_compiler *c, wf_inst *condition, wf_block blocks[2],
                              wf_value sides[2]) {
    wf_type type = wf_common_type(sides[0].type->number, sides[1].type->number);
    bool truths = sides[0].inst->type == WF_BOOL && sides[1].inst->type == WF_BOOL;
    wf_inst *pair[1][2], *result;
    for (int side = 0; side < 2; side++) {
        wf_block *outer = wf_divert(c, &blocks[side]);
        pair[0][side] = wf_cast_number(c, sides[side].inst, truths ? WF_BOOL : type);
        wf_divert(c, outer);
    }
    pick(c, condition, blocks, 1, pair, &result);
    return wf_number_value(type, result, sides[0].token);
}

static wf_value choose_complex(wf_compiler *c, wf_inst *condition, wf_block blocks[2],
                               wf_value sides[2]) {
    wf_type type = wf_common_type(sides[0].type->number, sides[1].type->number);
    wf_inst *pairs[2][2], *picked[2];
    for (int side = 0; side < 2; side++) {
        wf_block *outer = wf_divert(c, &blocks[side]);
        wf_value z = wf_as_complex(c, sides[side], type);
        pairs[0][side] = z.inst;
        pairs[1][side] = z.imag;
        wf_divert(c, outer);
    }
    pick(c, condition, blocks, 2, pairs, picked);
    return wf_complex_value(c, picked[0], picked[1], sides[0].token);
}

static wf_value choose_struct(wf_compiler *c, wf_inst *condition, wf_block blocks[2],
                              wf_value sides[2]) {
    wf_value result = wf_new_object(c, "choice", sides[0].type);
    result.token = sides[0].token;
    result.temporary = true;
    for (int side = 0; side < 2; side++) {
        wf_block *outer = wf_divert(c, &blocks[side]);
        wf_write(c, result, sides[side]);
        wf_divert(c, outer);
    }
    branch(c, condition, blocks);
    return result;
}

static bool are_in_one_object(const wf_value sides[2]) {
    return sides[0].length && sides[1].length && sides[0].vars[0] == sides[1].vars[0] &&
           !wf_is_aimed(&sides[0]) && !wf_is_aimed(&sides[1]) &&
           wf_same_type(sides[0].type, sides[1].type);
}

static wf_value choose_pointer(wf_compiler *c, wf_inst *condition, wf_block blocks[2],
                               wf_value sides[2], const wf_ctype *type) {
    bool in_one = are_in_one_object(sides);
    wf_inst *pairs[4][2], *picked[4];
    const wf_pointee *targets = NULL;
    for (int side = 0; side < 2; side++) {
        wf_block *outer = wf_divert(c, &blocks[side]);
        wf_window window = wf_window_of(c, &sides[side]);
        pairs[0][side] = window.origin;
        pairs[1][side] = window.extent;
        pairs[2][side] = window.position;
        if (!in_one) {
            wf_value pointer = wf_bind(c, sides[side], type);
            wf_aim aim = wf_aim_of(c, &pointer);
            pairs[3][side] = aim.which;
            targets = wf_join_targets(c, targets, aim.targets);
        }
        wf_divert(c, outer);
    }
    pick(c, condition, blocks, in_one ? 3 : 4, pairs, picked);
    wf_window window = {picked[0], picked[1], picked[2]};
    c->frame->has_strays = true; // a side may have made its own target
    wf_value pointer =
        in_one ? wf_placed(c, (wf_value){type, sides[0].token, .vars = sides[0].vars}, window)
               : wf_aimed_pointer(c, type, sides[0].token, (wf_aim){picked[3], targets}, window);
    pointer.readonly = sides[0].readonly || sides[1].readonly;
    pointer.stand_in = sides[0].stand_in || sides[1].stand_in;
    return pointer;
}

wf_value wf_choose(wf_compiler *c, const wf_token *op, wf_inst *condition, wf_block blocks[2],
                   wf_value sides[2]) {
    const wf_ctype *first = sides[0].type, *second = sides[1].type;
    c->b.where = op->where;
    if (first->kind == TYPE_NUMBER && second->kind == TYPE_NUMBER)
        return choose_number(c, condition, blocks, sides);
    if (wf_is_arithmetic(first) && wf_is_arithmetic(second))
        return choose_complex(c, condition, blocks, sides);
    if (first->kind == TYPE_VOID || second->kind == TYPE_VOID) {
        branch(c, condition, blocks);
        return wf_no_value(op);
    }
    const wf_ctype *type = wf_is_null(&sides[0]) && wf_is_address(second) ? second : first;
    if (first->kind == TYPE_POINTER && wf_is_void_pointer(second) && !sides[1].null) type = second;
    bool converts = wf_is_address(type) && (wf_is_null(&sides[0]) || wf_is_null(&sides[1]));
    converts |= first->kind == second->kind && wf_is_void_pointer(type);
    if (!wf_same_type(first, second) && !converts)
        wf_reject(c, op->where, "the two sides of '?:' are %s and %s", wf_describe(c, first),
                  wf_describe(c, second));
    if (first->kind == TYPE_STRUCT && second->kind == TYPE_STRUCT)
        return choose_struct(c, condition, blocks, sides);
    if (wf_is_const(condition)) {
        wf_block_splice(c->b.block, &blocks[!condition->bits]);
        return wf_is_address(type) ? wf_bind(c, sides[!condition->bits], type)
                                   : sides[!condition->bits];
    }
    if (wf_is_address(type)) return choose_pointer(c, condition, blocks, sides, type);
    wf_reject(c, op->where,
              "'?:' cannot choose between two outputs at run time; write an if, with one of "
              "them in each branch");
}
