// unroll.c: unrolls short counted loops over small local arrays, so that their indices are
// constants and the arrays can become scalars; and likewise those over a few cells of a sum. Each
// call takes the outermost such loops of every nest; folding their counters then shows how long the
// inner ones are.
//
// It also unrolls a loop over the components of a model, where each turn works on params of its
// own, such as to normalise a shape. That work can then leave the event: see lower/hoist.c.
#include "opt/origins.h"

enum { MOST_TRIPS = 36, MOST_COPIED = 6000, MOST_IN_KERNEL = 1 << 16 };
enum { MOST_CELLS = 16 };
enum { COST_PER_ACCESS = 32 }; // in a loop that does more than this, the array hardly matters
enum { MOST_COMPONENTS = 128, LEAST_HOISTED = 12, COST_PER_HOISTED = 4 };

// The latest instruction that may have changed a variable.
typedef struct last_write {
    const wf_inst *inst;
    const wf_block *block; // that has it, or NULL if that is now inside an unrolled loop
} last_write;

typedef struct unroller {
    wf_module *module;
    wf_inst **insts; // by the original's id: its latest copy
    wf_var **vars;
    last_write *writes; // by variable
    int64_t room, unrolled;
    wf_origins origins;
    bool may_hoist; // from the function in hand
    bool spells_params;
} unroller;

static bool is_made_of_scalars(const wf_inst *value, int depth) {
    if (value->op == WF_OP_LOAD) return wf_is_own_scalar(value->var);
    if (depth > 6 || !(wf_ops[value->op].flags & WF_PURE) || wf_type_is_float(value->type))
        return false;
    for (int i = 0; i < value->arg_count; i++)
        if (!is_made_of_scalars(value->args[i], depth + 1)) return false;
    return true;
}

// Those to small arrays, at indices that counters may settle.
static void count_access(void *accesses, wf_inst *inst) {
    if ((inst->op != WF_OP_LOAD && inst->op != WF_OP_STORE) || !wf_is_small_array(inst->var))
        return;
    const wf_inst *index = inst->args[inst->arg_count - 1];
    *(int *)accesses += index->op != WF_OP_CONST && is_made_of_scalars(index, 0);
}

// Computes a value that depends on constants and on `counter` alone.
static bool evaluate(const wf_inst *value, const wf_var *counter, wf_scalar now, int depth,
                     wf_scalar *out) {
    bool counts = value->op == WF_OP_LOAD && value->var == counter;
    *out = counts ? now : value->bits;
    if (counts || value->op == WF_OP_CONST) return true;
    if (depth > 7 || !(wf_ops[value->op].flags & WF_PURE)) return false;
    wf_scalar args[3];
    for (int i = 0; i < value->arg_count; i++)
        if (!evaluate(value->args[i], counter, now, depth + 1, &args[i])) return false;
    return wf_evaluate(value, args, out);
}

static void note_write(unroller *u, const wf_inst *inst, const wf_block *block) {
    if (inst->var && inst->op != WF_OP_LOAD) u->writes[inst->var->id] = (last_write){inst, block};
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        u->writes[inst->references[i]->id] = (last_write){inst, block};
}

static void note_unrolled_write(void *context, wf_inst *inst) { note_write(context, inst, NULL); }

// The constant that a variable holds at this point of a block, if the block itself shows that.
static bool find_start(last_write last, const wf_block *block, wf_scalar *start) {
    if (last.block != block) return false;
    bool stores = last.inst->op == WF_OP_STORE && last.inst->args[0]->op == WF_OP_CONST;
    *start = stores ? last.inst->args[0]->bits : 0;
    return stores || last.inst->op == WF_OP_DECLARE;
}

// How often the body passes its test, for `loop { if (!test(i)) exit; …; i = next(i) }`, or -1.
static int count_trips(const unroller *u, const wf_block *block, const wf_inst *loop) {
    const wf_inst *step = loop->body.last, *test = loop->body.first;
    const wf_var *counter = NULL;
    if (!step || step->op != WF_OP_STORE || !wf_is_own_scalar(step->var)) return -1;
    for (; wf_yields_value(test); test = test->next)
        if (test->op == WF_OP_LOAD && test->var == step->var) counter = step->var;
    if (!counter || test->op != WF_OP_IF || !wf_ends_in_exit(&test->otherwise)) return -1;

    wf_scalar now = 0, passes;
    if (!find_start(u->writes[step->var->id], block, &now)) return -1;
    for (int trips = 0; trips <= MOST_COMPONENTS; trips++) {
        if (!evaluate(test->args[0], counter, now, 0, &passes)) return -1;
        if (!passes) return trips;
        if (!evaluate(step->args[0], counter, now, 0, &now)) return -1;
    }
    return -1;
}

static void copy_block(unroller *u, const wf_block *from, wf_block *to) {
    WF_EACH (inst, from) {
        wf_inst *copy =
            wf_copy_inst(&(wf_builder){u->module, to, inst->where}, inst, u->insts, u->vars);
        copy_block(u, &inst->body, &copy->body);
        copy_block(u, &inst->otherwise, &copy->otherwise);
    }
}

// The deposits of a loop's own body whose cell its counter settles.
static int count_cells(const wf_inst *loop, const wf_block *block) {
    int count = 0;
    WF_EACH (inst, block) {
        wf_scalar cell;
        if (inst->op != WF_OP_LOOP)
            count += count_cells(loop, &inst->body) + count_cells(loop, &inst->otherwise);
        count += inst->op == WF_OP_DEPOSIT && inst->arg_count == 2 &&
                 inst->args[1]->op != WF_OP_CONST &&
                 evaluate(inst->args[1], loop->body.last->var, 0, 0, &cell);
    }
    return count;
}

static bool settles_indices(const wf_inst *loop, int trips, int64_t cost) {
    int accesses = 0, cells = count_cells(loop, &loop->body);
    wf_visit(&loop->body, count_access, &accesses);
    if (cells * trips <= MOST_CELLS) accesses += 2 * cells;
    return accesses && cost <= (int64_t)COST_PER_ACCESS * accesses && trips <= MOST_TRIPS &&
           trips * cost <= MOST_COPIED;
}

static bool frees_params(unroller *u, const wf_inst *loop, int trips) {
    wf_loop_work work = wf_weigh_loop(&u->origins, loop, loop->body.last->var);
    return work.of_event && work.of_counter >= LEAST_HOISTED &&
           work.of_event <= COST_PER_HOISTED * work.of_counter &&
           trips * work.of_event <= MOST_IN_KERNEL / 4;
}

typedef struct contents {
    bool has_loop, indexes_param;
} contents;

static void note_contents(void *context, wf_inst *inst) {
    contents *found = context;
    found->has_loop |= inst->op == WF_OP_LOOP;
    found->indexes_param |= inst->op == WF_OP_LOAD && inst->var->storage == WF_STORAGE_PARAM &&
                            inst->arg_count && inst->args[0]->op != WF_OP_CONST &&
                            is_made_of_scalars(inst->args[0], 0);
}

static bool spells_params(const unroller *u, const wf_inst *loop, int64_t copied) {
    if (!u->spells_params || copied > MOST_COPIED / 2) return false;
    contents found = {0};
    wf_visit(&loop->body, note_contents, &found);
    return found.indexes_param && !found.has_loop;
}

// The loop becomes a BLOCK of copies. Each keeps its test, and the last one's fails.
static bool unroll(unroller *u, const wf_block *block, wf_inst *loop) {
    int trips = count_trips(u, block, loop);
    if (trips < 0 || wf_count_writes(&loop->body, loop->body.last->var) != 1) return false;
    int64_t cost = wf_block_cost(&loop->body), copied = trips * cost;
    if (copied > u->room ||
        !(settles_indices(loop, trips, cost) || spells_params(u, loop, copied) ||
          (u->may_hoist && frees_params(u, loop, trips))))
        return false;

    u->room -= copied;
    u->unrolled++;
    wf_visit(&loop->body, note_unrolled_write, u);
    wf_block body = loop->body;
    loop->op = WF_OP_BLOCK;
    loop->body = (wf_block){0};
    for (int i = 0; i < trips; i++) copy_block(u, &body, &loop->body);
    wf_block_splice(&loop->body, &body);
    return true;
}

static void unroll_block(unroller *u, const wf_block *block) {
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_LOOP && unroll(u, block, inst)) continue;
        note_write(u, inst, block);
        unroll_block(u, &inst->body);
        unroll_block(u, &inst->otherwise);
    }
}

void wf_unroll(wf_optimiser *o) {
    wf_module *module = o->module;
    unroller u = {.module = module,
                  .insts = WF_NOTES(module, wf_inst *, module->inst_count),
                  .vars = WF_NOTES(module, wf_var *, module->var_count),
                  .writes = WF_NOTES(module, last_write, module->var_count),
                  .room = MOST_IN_KERNEL,
                  .spells_params = o->spells_params};
    WF_EACH_FUNCTION (function, module) u.room -= wf_block_cost(&function->body);
    if (module->param_count) u.origins = wf_find_origins(module);
    WF_EACH_FUNCTION (function, module) {
        u.may_hoist = module->param_count && function == module->event;
        unroll_block(&u, &function->body);
    }
    o->changed |= u.unrolled > 0;
}
