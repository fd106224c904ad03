// prologue.c: lays a prologue out as steps, with every call in line, and interprets them.
//
// It also runs statements that no event will reach, whose checks may have been proved from the very
// conditions that keep events away. So it trusts neither an index nor a loop to stay within bounds.
#include "lower/prologue.h"

#include <stdlib.h>
#include <string.h>

// A variable's register, or else its words in memory.
typedef struct place {
    int32_t reg, at, size;
} place;

// While a jump's end is unknown, `jump` links it to the previous one to the same place, plus 1.
struct wf_prologue_builder {
    wf_prologue *prologue;
    wf_module *module;
    int32_t *registers; // by instruction
    int32_t *exits;     // by BLOCK or LOOP
    place *places;      // by variable
    int32_t failures;   // of the statement in hand
};

wf_prologue_builder *wf_prologue_start(wf_prologue *prologue, wf_module *module) {
    wf_arena *arena = &module->arena;
    *prologue = (wf_prologue){.register_count = 1};
    wf_prologue_builder b = {prologue, module, WF_NEW(arena, int32_t, (size_t)module->inst_count),
                             WF_NEW(arena, int32_t, (size_t)module->inst_count),
                             .places = WF_NEW(arena, place, (size_t)module->var_count)};
    return memcpy(WF_NEW(arena, wf_prologue_builder, 1), &b, sizeof b);
}

static void add(wf_prologue_builder *b, wf_prologue_step step) {
    WF_PUSH(&b->module->arena, b->prologue->steps, b->prologue->step_count, step);
}

static void add_jump(wf_prologue_builder *b, wf_prologue_step step, int32_t *jumps) {
    step.jump = *jumps;
    add(b, step);
    *jumps = b->prologue->step_count;
}

static void land_here(wf_prologue_builder *b, int32_t *jumps) {
    while (*jumps) {
        wf_prologue_step *step = &b->prologue->steps[*jumps - 1];
        *jumps = step->jump;
        step->jump = b->prologue->step_count;
    }
}

static int32_t add_word(wf_prologue_builder *b, wf_scalar value) {
    WF_PUSH(&b->module->arena, b->prologue->memory, b->prologue->memory_size, value);
    return b->prologue->memory_size - 1;
}

static int32_t add_constant(wf_prologue_builder *b, wf_type type, wf_scalar bits) {
    int32_t to = b->prologue->register_count++;
    add(b, (wf_prologue_step){bits, WF_OP_CONST, type, .to = to});
    return to;
}

static place place_of(wf_prologue_builder *b, const wf_var *var) {
    wf_prologue *prologue = b->prologue;
    place *known = &b->places[var->id];
    if (known->reg || known->size) return *known;
    if (!var->array && var->storage <= WF_STORAGE_VALUE)
        return *known = (place){.reg = prologue->register_count++};
    bool is_param = var->storage == WF_STORAGE_PARAM;
    int32_t size = is_param     ? wf_shape_width(&b->module->params[var->index].shape)
                   : var->array ? var->size
                                : 1;
    *known = (place){.at = prologue->memory_size, .size = size};
    for (int32_t i = 0; i < size; i++) add_word(b, var->values ? var->values[i] : 0);
    if (is_param)
        WF_PUSH(&b->module->arena, prologue->inputs, prologue->input_count,
                ((wf_prologue_input){var->index, known->at}));
    return *known;
}

static void add_move(wf_prologue_builder *b, wf_type type, int32_t to, int32_t from) {
    add(b, (wf_prologue_step){.op = WF_OP_BLOCK, .type = type, .to = to, .from = {from}});
}

static void add_access(wf_prologue_builder *b, const wf_inst *inst, wf_prologue_step step) {
    place var = place_of(b, inst->var);
    step.type = inst->op == WF_OP_LOAD ? inst->type : inst->var->type;
    step.at = var.at;
    step.bits = (wf_scalar)var.size;
    if (!var.reg) {
        add_jump(b, step, &b->failures);
    } else if (inst->op == WF_OP_LOAD) {
        add_move(b, step.type, step.to, var.reg);
    } else {
        add_move(b, step.type, var.reg, inst->op == WF_OP_STORE ? step.from[0] : 0);
    }
}

static void add_inst(wf_prologue_builder *, const wf_inst *);

static void add_block(wf_prologue_builder *b, const wf_block *block) {
    WF_EACH (inst, block) add_inst(b, inst);
}

static void add_control(wf_prologue_builder *b, const wf_inst *inst, int32_t condition) {
    int32_t *exits = &b->exits[inst->id], skips = 0;
    int32_t count = inst->op == WF_OP_LOOP ? add_constant(b, WF_U64, 0) : 0;
    int32_t start = b->prologue->step_count;
    if (inst->op == WF_OP_IF)
        add_jump(b, (wf_prologue_step){.op = WF_OP_IF, .from = {condition}}, &skips);
    add_block(b, &inst->body);
    if (count) {
        add(b, (wf_prologue_step){inst->bits, WF_OP_LOOP, WF_U64, .to = count, .jump = start});
        add_jump(b, (wf_prologue_step){.op = WF_OP_EXIT}, &b->failures);
    }
    if (inst->otherwise.first) add_jump(b, (wf_prologue_step){.op = WF_OP_EXIT}, exits);
    land_here(b, &skips);
    add_block(b, &inst->otherwise);
    land_here(b, exits);
}

static void add_call(wf_prologue_builder *b, const wf_inst *call) {
    const wf_function *callee = call->callee;
    for (int i = 0; i < callee->value_count; i++)
        add_move(b, callee->values[i]->type, place_of(b, callee->values[i]).reg,
                 b->registers[call->args[i]->id]);
    for (int i = 0; i < callee->reference_count; i++)
        b->places[callee->references[i]->id] = place_of(b, call->references[i]);
    add_block(b, &callee->body);
}

static void add_inst(wf_prologue_builder *b, const wf_inst *inst) {
    wf_prologue_step step = {inst->bits, inst->op, .type = inst->type};
    for (int i = 0; i < inst->arg_count && i < 3; i++)
        step.from[i] = b->registers[inst->args[i]->id];
    if (inst->arg_count) step.operand_type = inst->args[0]->type;
    if (wf_yields_value(inst)) step.to = b->registers[inst->id] = b->prologue->register_count++;
    switch (inst->op) {
    case WF_OP_LOAD:
    case WF_OP_STORE:
    case WF_OP_DECLARE: add_access(b, inst, step); break;
    case WF_OP_IF:
    case WF_OP_BLOCK:
    case WF_OP_LOOP: add_control(b, inst, step.from[0]); break;
    case WF_OP_EXIT: add_jump(b, step, &b->exits[inst->target->id]); break;
    case WF_OP_CALL: add_call(b, inst); break;
    case WF_OP_CHECK:
        add_jump(b, (wf_prologue_step){.op = WF_OP_IF, .from = {*step.from}}, &b->failures);
        break;
    default: add(b, step); // a CHECK stands for any fault
    }
}

int wf_prologue_add(wf_prologue_builder *b, const wf_inst *statement) {
    add_inst(b, statement);
    bool yields = wf_yields_value(statement);
    wf_prologue_step store = {
        1, WF_OP_STORE, yields ? statement->type : WF_BOOL,
        .from = {yields ? b->registers[statement->id] : add_constant(b, WF_BOOL, true)},
        .at = add_word(b, 0)};
    add_jump(b, store, &b->failures);
    land_here(b, &b->failures);
    return store.at;
}

// ---- Running

// Returns whether it jumps. `inst` stands in for the step, as far as wf_evaluate looks.
static bool take(const wf_prologue_step *step, wf_scalar *registers, wf_scalar *memory,
                 wf_inst *inst) {
    const int32_t *from = step->from;
    wf_scalar x[] = {registers[from[0]], registers[from[1]], registers[from[2]]};
    wf_scalar *to = &registers[step->to];
    switch (step->op) {
    case WF_OP_LOAD:
        if (x[0] < step->bits) *to = memory[(size_t)step->at + x[0]];
        return x[0] >= step->bits;
    case WF_OP_STORE:
        if (x[1] < step->bits) memory[(size_t)step->at + x[1]] = x[0];
        return x[1] >= step->bits;
    case WF_OP_DECLARE: memset(memory + step->at, 0, step->bits * sizeof *memory); return false;
    case WF_OP_BLOCK: *to = x[0]; return false;
    case WF_OP_CONST: *to = step->bits; return false;
    case WF_OP_IF: return !x[0];
    case WF_OP_EXIT: return true;
    case WF_OP_LOOP: return (*to)++ <= step->bits;
    default: break;
    }
    inst->op = step->op;
    inst->type = step->type;
    inst->args[0]->type = step->operand_type;
    wf_evaluate(inst, x, to);
    return false;
}

wf_scalar *wf_prologue_run(const wf_prologue *prologue, wf_prologue_code *code,
                           const wf_module *module, const wf_bindings *bindings) {
    size_t words = (size_t)prologue->memory_size;
    wf_scalar *memory =
        calloc(words + (code ? 0 : (size_t)prologue->register_count), sizeof *memory);
    if (!memory) return NULL;
    memcpy(memory, prologue->memory, words * sizeof *memory);
    for (int i = 0; i < prologue->input_count; i++) {
        const wf_prologue_input *input = &prologue->inputs[i];
        const wf_shape *shape = &module->params[input->param].shape;
        for (int32_t k = 0; k < wf_shape_width(shape); k++)
            memory[input->at + k] =
                wf_scalar_load(shape->type, bindings->params[input->param], (size_t)k);
    }
    if (code) code(memory);
    wf_inst inst = {.arg_count = 3, .args = (wf_inst *[]){&(wf_inst){0}}};
    for (int next = 0; !code && next < prologue->step_count;)
        next = take(&prologue->steps[next], memory + words, memory, &inst)
                   ? prologue->steps[next].jump
                   : next + 1;
    return memory;
}
