// program.c: turns nested blocks into steps and jumps. It optimises nothing.
#include "interp/program.h"

#include "ir/hints.h"

typedef struct assembler {
    wf_arena *arena;
    wf_interp_program *program;
    int *ends;    // by the id of a BLOCK or LOOP: the step after it
    int *entries; // by function id
    bool prints;
} assembler;

// Returns the step's index.
static int add_step(assembler *a, wf_action action, const wf_inst *inst, int to) {
    wf_step step = {.action = action, .to = to, .inst = inst};
    for (int i = 0; i < 3; i++)
        step.from[i] = inst && i < inst->arg_count ? inst->args[i]->id : a->program->zero_slot;
    WF_PUSH(a->arena, a->program->steps, a->program->step_count, step);
    return a->program->step_count - 1;
}

static void add_move(assembler *a, int to, int from) {
    int move = add_step(a, WF_DO_MOVE, NULL, to);
    a->program->steps[move].from[0] = from;
}

// Notes that the code names a variable, and returns its slot.
static int note_var(assembler *a, const wf_var *var) {
    a->program->vars[var->id] = var;
    return a->program->first_var_slot + var->id;
}

static void add_access(assembler *a, const wf_inst *inst) {
    int slot = note_var(a, inst->var);
    if (!wf_var_has_slot(inst->var))
        add_step(a, WF_DO_INSTRUCTION, inst, inst->id);
    else if (inst->op == WF_OP_LOAD)
        add_move(a, inst->id, slot);
    else
        add_move(a, slot, inst->op == WF_OP_STORE ? inst->args[0]->id : a->program->zero_slot);
}

static void add_call(assembler *a, const wf_inst *inst) {
    const wf_function *callee = inst->callee;
    for (int i = 0; i < callee->value_count; i++)
        add_move(a, note_var(a, callee->values[i]), inst->args[i]->id);
    for (int i = 0; i < callee->reference_count; i++) note_var(a, inst->references[i]);
    add_step(a, WF_DO_CALL, inst, a->entries[callee->id]);
}

static void add_block(assembler *a, const wf_block *block);

static void add_if(assembler *a, const wf_inst *inst) {
    wf_interp_program *program = a->program;
    int skip = add_step(a, WF_DO_JUMP_UNLESS, inst, 0);
    add_block(a, &inst->body);
    if (inst->otherwise.first) {
        int skip_otherwise = add_step(a, WF_DO_JUMP, NULL, 0);
        program->steps[skip].to = program->step_count;
        add_block(a, &inst->otherwise);
        skip = skip_otherwise;
    }
    program->steps[skip].to = program->step_count;
}

static void add_block(assembler *a, const wf_block *block) {
    WF_EACH (inst, block) {
        if (wf_only_prints(inst) && !a->prints) continue;
        int start = a->program->step_count;
        switch (inst->op) {
        case WF_OP_CONST: a->program->slots[inst->id] = inst->bits; break;
        case WF_OP_LOAD:
        case WF_OP_STORE:
        case WF_OP_DECLARE:
        case WF_OP_LENGTH:
        case WF_OP_HAS: add_access(a, inst); break;
        case WF_OP_CALL: add_call(a, inst); break;
        case WF_OP_IF: add_if(a, inst); break;
        case WF_OP_EXIT: add_step(a, WF_DO_JUMP, inst, 0); break;
        case WF_OP_BLOCK:
        case WF_OP_LOOP:
            add_block(a, &inst->body);
            if (inst->op == WF_OP_LOOP) add_step(a, WF_DO_JUMP, NULL, start);
            a->ends[inst->id] = a->program->step_count;
            break;
        default:
            add_step(a, wf_ops[inst->op].flags & WF_PURE ? WF_DO_EVALUATE : WF_DO_INSTRUCTION, inst,
                     inst->id);
        }
    }
}

static void assemble(wf_arena *arena, const wf_module *module, bool prints,
                     wf_interp_program *program) {
    *program = (wf_interp_program){.first_var_slot = module->inst_count,
                                   .zero_slot = module->inst_count + module->var_count};
    program->slots = WF_NEW(arena, wf_scalar, (size_t)program->zero_slot + 1);
    program->vars = WF_NEW(arena, const wf_var *, (size_t)module->var_count);
    assembler a = {arena, program, WF_NEW(arena, int, (size_t)module->inst_count),
                   WF_NEW(arena, int, (size_t)module->function_count), prints};
    int count;
    wf_function **functions = wf_reachable(arena, module, module->event, &count);
    for (int i = 0; i < count; i++) {
        a.entries[functions[i]->id] = program->step_count;
        add_block(&a, &functions[i]->body);
        add_step(&a, WF_DO_RETURN, NULL, 0);
    }
    for (wf_step *step = program->steps; step < program->steps + program->step_count; step++)
        if (step->action == WF_DO_JUMP && step->inst) step->to = a.ends[step->inst->target->id];

    // Each event starts by clearing the variables that all functions share.
    program->entry = program->step_count;
    for (int id = 0; id < module->var_count; id++) {
        if (!program->vars[id] || program->vars[id]->storage != WF_STORAGE_STATE) continue;
        wf_inst *clear = WF_NEW(arena, wf_inst, 1);
        *clear = (wf_inst){.op = WF_OP_DECLARE, .var = (wf_var *)program->vars[id]};
        add_access(&a, clear);
    }
    add_step(&a, WF_DO_JUMP, NULL, a.entries[module->event->id]);
}

wf_status wf_interp_translate(wf_arena *arena, const wf_module *module, bool prints,
                              wf_interp_program *out, wf_error *err) {
    jmp_buf on_failure;
    arena->on_failure = &on_failure;
    if (setjmp(on_failure)) {
        arena->on_failure = NULL;
        return wf_out_of_memory(err);
    }
    assemble(arena, module, prints, out);
    arena->on_failure = NULL;
    return WF_OK;
}
