// spread.c: gives a gang or a warp one event at a time, and puts its lanes across inner loops.
//
// Outside those loops all lanes do the same, so a CPU's code is scalar there, and the first lane
// alone fills outputs. Within one, a round is as many iterations as there are lanes:
//
//     for (i …) {                     for (i …; i += count) {
//         x = costly(i)        =>         if (lane < count) x = costly(i + lane)
//         total += x                      for (k < count) total += x of lane k
//     }                               }
//
// What depends on earlier iterations keeps its order, so no bit changes.
#include "lower/slice.h"

enum { ROUND_COST = 4 };        // of the lanes' work, in that of one iteration
enum { HANDOVER = 6 };          // what the serial part costs anyway, for each iteration
enum { FEW = 4, SLIGHT = 400 }; // so few iterations run as they did, if that code is no larger
enum { SHARE = 32 };            // a loop must save this part of the whole kernel's weight
enum { FARTHEST = 4 };          // operations between a loop's bound and a counter that decides it
enum { FARTHEST_CELL = 10 };    // and between a cell and the counter
enum { GANG_REGISTERS = 4 };
enum { THREAD_REGISTERS = 64 }; // a warp with one event waits much, so there must be many warps

// What spreading saves: in all, in loops of one length for all events, and in such loops within
// others that lanes leave one by one. Lanes that have events of their own are mostly idle there.
typedef struct gains {
    double all, even, stranded;
} gains;

typedef struct function_notes {
    double calls; // for each event
    gains gains;
    wf_function *copy; // for the parallel parts
} function_notes;

typedef struct spreader {
    wf_lowered *lowered;
    wf_module *module;
    wf_slicer slicer;
    int lanes;
    function_notes *functions;
    bool *chosen; // by loop
    bool *counts; // by variable: every round of some loop sets it
    double least_gain;
    bool fills_in_parallel;

    wf_inst **insts; // the copies
    wf_var **vars;
    wf_var **passed; // by instruction: what takes its value to the serial part
} spreader;

// ---- Choosing the loops

static double trips_of(const wf_inst *inst) {
    return inst->op == WF_OP_LOOP ? (double)wf_guess_trips(inst) : 1;
}

static void count_calls(spreader *s, const wf_block *block, double times) {
    WF_EACH (inst, block) {
        if (inst->callee) s->functions[inst->callee->id].calls += times;
        count_calls(s, &inst->body, times * trips_of(inst));
        count_calls(s, &inst->otherwise, times);
    }
}

static double gain_of(spreader *s, const wf_inst *loop, double times) {
    double trips = trips_of(loop), rounds = (int)((trips - 1) / s->lanes) + 1;
    if (trips <= ROUND_COST || (double)s->slicer.weights[loop->id] * times < s->least_gain ||
        !wf_slice(&s->slicer, loop))
        return 0;
    double gain = (trips - rounds * ROUND_COST) * (double)s->slicer.parallel - trips * HANDOVER;
    return gain * times < s->least_gain ? 0 : gain;
}

static gains add(gains a, gains b, double times) {
    return (gains){a.all + b.all * times, a.even + b.even * times, a.stranded + b.stranded * times};
}

static void note_counters(spreader *s, const wf_inst *loop) {
    WF_EACH (inst, &loop->body)
        if (inst->op == WF_OP_STORE) s->counts[inst->var->id] = true;
}

static bool follows_counter(const spreader *s, const wf_inst *value, int reach) {
    if (value->op == WF_OP_LOAD) return s->counts[value->var->id];
    for (int i = 0; reach && (wf_ops[value->op].flags & WF_PURE) && i < value->arg_count; i++)
        if (follows_counter(s, value->args[i], reach - 1)) return true;
    return false;
}

// Of the loop that was sliced last. All lanes agree on `j < i`, but that is no table's length: in
// the pairs of a list, it is as short as the list.
static bool has_one_length(const spreader *s) {
    const wf_inst *bound = s->slicer.test->args[0]->args[1];
    return !s->slicer.loop->varying && !follows_counter(s, bound, FARTHEST);
}

static bool is_made_from(const wf_inst *x, const wf_var *counter, int reach) {
    if (x->op == WF_OP_LOAD) return x->var == counter;
    bool computes = wf_type_is_integer(x->type) && (wf_ops[x->op].flags & WF_PURE);
    for (int i = 0; reach && computes && i < x->arg_count; i++)
        if (is_made_from(x->args[i], counter, reach - 1)) return true;
    return false;
}

static void note_fill_in_turn(void *context, wf_inst *inst) {
    spreader *s = context;
    if (inst->op == WF_OP_DEPOSIT && inst->arg_count == 2 && !s->slicer.insts[inst->id].serial &&
        is_made_from(inst->args[1], s->slicer.loop->body.last->var, FARTHEST_CELL))
        s->lowered->traits |= WF_TRAIT_FILLS_IN_TURN;
}

// The block runs so many times in an event. Its gains are those of one time.
static gains choose_loops(spreader *s, const wf_block *block, double times) {
    gains total = {0};
    WF_EACH (inst, block) {
        if (wf_is_builtin_branch(inst)) continue;
        if (inst->op == WF_OP_LOOP) note_counters(s, inst);
        double trips = trips_of(inst);
        gains inner = add(choose_loops(s, &inst->otherwise, times),
                          choose_loops(s, &inst->body, times * trips), trips);
        if (inst->callee) inner = s->functions[inst->callee->id].gains;
        if (wf_is_ragged(inst)) inner.stranded = inner.even;
        double own = gain_of(s, inst, times);
        s->chosen[inst->id] = own > inner.all;
        if (s->chosen[inst->id]) inner = (gains){own, has_one_length(s) ? own : 0, 0};
        if (s->chosen[inst->id]) wf_visit(&inst->body, note_fill_in_turn, s);
        total = add(total, inner, 1);
    }
    return total;
}

// Returns the gains as shares of the kernel's weight.
static gains survey(spreader *s) {
    wf_module *module = s->module;
    wf_find_varying(s->lowered);
    s->slicer = wf_slicer_open(module, wf_weigh(module));
    double whole = (double)wf_block_weight(s->slicer.weights, &module->event->body) + 1;
    s->least_gain = whole / SHARE;
    s->functions[module->event->id].calls = 1;
    for (int i = module->listed - 1; i >= 0; i--)
        count_calls(s, &module->functions[i]->body, s->functions[module->functions[i]->id].calls);
    WF_EACH_FUNCTION (function, module) {
        function_notes *notes = &s->functions[function->id];
        notes->gains = choose_loops(s, &function->body, notes->calls);
    }
    wf_forget_varying(s->lowered);
    return add((gains){0}, s->functions[module->event->id].gains, 1 / whole);
}

// ---- Copying the parts

static void copy_block(spreader *s, const wf_block *from, wf_block *to);

static wf_function *copy_callee(spreader *s, const wf_function *callee) {
    wf_function **copy = &s->functions[callee->id].copy;
    if (*copy) return *copy;
    wf_function *made = *copy = wf_new_function(s->module, callee->name);
    wf_arena *arena = &s->module->arena;
    for (int i = 0; i < callee->value_count + callee->reference_count; i++) {
        bool is_value = i < callee->value_count;
        const wf_var *var =
            is_value ? callee->values[i] : callee->references[i - callee->value_count];
        s->vars[var->id] = wf_copy_var(s->module, var);
        if (is_value) WF_PUSH(arena, made->values, made->value_count, s->vars[var->id]);
        if (!is_value) WF_PUSH(arena, made->references, made->reference_count, s->vars[var->id]);
    }
    copy_block(s, &callee->body, &made->body);
    return made;
}

static wf_inst *copy_inst(spreader *s, const wf_inst *inst, wf_block *to) {
    return wf_copy_inst(&(wf_builder){s->module, to, inst->where}, inst, s->insts, s->vars);
}

static bool is_fill(const wf_inst *inst) {
    return (wf_ops[inst->op].flags & WF_INDEXED) && !wf_yields_value(inst);
}

static wf_inst *copy_for_lanes(spreader *s, const wf_inst *inst, wf_block *to) {
    wf_inst *copy = copy_inst(s, inst, to);
    if (inst->callee) copy->callee = copy_callee(s, inst->callee);
    s->fills_in_parallel |= is_fill(inst);
    return copy;
}

static void copy_block(spreader *s, const wf_block *from, wf_block *to) {
    WF_EACH (inst, from) {
        wf_inst *copy = copy_for_lanes(s, inst, to);
        copy_block(s, &inst->body, &copy->body);
        copy_block(s, &inst->otherwise, &copy->otherwise);
    }
}

static bool is_frame(const spreader *s, const wf_inst *inst) {
    return inst == s->slicer.test || inst == s->slicer.loop->body.last;
}

static void copy_parallel(spreader *s, const wf_block *from, wf_block *to) {
    WF_EACH (inst, from) {
        if (s->slicer.insts[inst->id].serial || is_frame(s, inst)) continue;
        wf_inst *copy = copy_for_lanes(s, inst, to);
        copy_parallel(s, &inst->body, &copy->body);
        copy_parallel(s, &inst->otherwise, &copy->otherwise);
        if (!s->passed[inst->id]) continue;
        wf_builder b = {s->module, to, inst->where};
        wf_build_store(&b, s->passed[inst->id], wf_build_storable(&b, copy), NULL);
    }
}

static wf_inst *build_pick(wf_builder *b, wf_var *var, wf_inst *lane) {
    wf_inst *pick = wf_build(b, WF_OP_PICK, var->type, 1, &lane);
    pick->var = var;
    return pick;
}

// `round` declares what is passed.
static void copy_serial(spreader *s, const wf_block *from, wf_block *to, wf_builder *round,
                        wf_inst *lane) {
    WF_EACH (inst, from) {
        if (!s->slicer.insts[inst->id].needed || is_frame(s, inst)) continue;
        wf_builder b = {s->module, to, inst->where};
        for (int i = 0; i < inst->arg_count; i++) {
            const wf_inst *arg = inst->args[i];
            if (!s->slicer.insts[arg->id].inside || s->slicer.insts[arg->id].serial) continue;
            if (arg->op == WF_OP_CONST) {
                copy_inst(s, arg, to);
                continue;
            }
            wf_var **passed = &s->passed[arg->id];
            if (!*passed) *passed = wf_build_local(round, "passed", wf_storable_type(arg->type));
            s->insts[arg->id] = wf_build_stored(&b, build_pick(&b, *passed, lane), arg->type);
        }
        wf_inst *copy = copy_inst(s, inst, to);
        copy_serial(s, &inst->body, &copy->body, round, lane);
        copy_serial(s, &inst->otherwise, &copy->otherwise, round, lane);
    }
}

// In what is copied next, the counter is `first + offset`.
static void count_from(spreader *s, wf_builder *b, wf_inst *first, wf_inst *offset) {
    wf_var *own = s->vars[first->var->id] = wf_build_local(b, first->var->name, first->type);
    wf_build_store(b, own,
                   wf_build_binary(b, WF_OP_ADD, first, wf_build_convert(b, first->type, offset)),
                   NULL);
}

static void build_adding_steps(const spreader *s, wf_builder *b, wf_inst *more) {
    wf_inst *taken = wf_build_load(b, s->slicer.steps, NULL);
    wf_inst *limit = wf_build_const(b, taken->type, s->lowered->recipe.max_steps);
    wf_build_check(b,
                   wf_build_binary(b, WF_OP_LE, more, wf_build_binary(b, WF_OP_SUB, limit, taken)));
    wf_build_store(b, s->slicer.steps, wf_build_binary(b, WF_OP_ADD, taken, more), NULL);
}

// Whether all iterations count their steps once, before they can part.
static bool steps_alike(const spreader *s) {
    for (const wf_inst *inst = s->slicer.test->next; inst; inst = inst->next) {
        if (inst->op == WF_OP_STORE && inst->var == s->slicer.steps)
            return wf_count_writes(&s->slicer.loop->body, inst->var) == 1;
        if (wf_ops[inst->op].flags & WF_CONTROL) break;
    }
    return false;
}

static void build_round(spreader *s, wf_builder *b, wf_inst *first, wf_inst *count) {
    const wf_block *body = &s->slicer.loop->body;
    wf_var *steps = s->slicer.steps,
           *own_steps = steps ? wf_build_local(b, "own_steps", steps->type) : NULL;
    wf_block serial = {0};
    wf_index_loop each = wf_begin_loop(&(wf_builder){s->module, &serial, b->where}, count);
    count_from(s, &each.body, first, each.index);
    bool alike = steps && steps_alike(s);
    if (steps && !alike)
        build_adding_steps(s, &each.body, build_pick(&each.body, own_steps, each.index));
    copy_serial(s, body, each.body.block, b, each.index);
    bool is_needed = (steps && !alike) || s->slicer.serial;
    WF_EACH (inst, body) is_needed |= s->slicer.insts[inst->id].needed;
    wf_end_loop(&each);

    wf_inst *lane = wf_build(b, WF_OP_LANE, WF_I32, 0, NULL);
    wf_inst *parallel = wf_build_if(b, wf_build_binary(b, WF_OP_LT, lane, count));
    parallel->index = WF_IF_SPREAD;
    wf_builder inside = wf_inside(b, &parallel->body);
    count_from(s, &inside, first, lane);
    if (steps) s->vars[steps->id] = own_steps;
    copy_parallel(s, body, inside.block);
    if (steps) s->vars[steps->id] = NULL;
    s->vars[first->var->id] = NULL;
    if (alike) {
        wf_inst *each_takes = build_pick(b, own_steps, wf_build_int(b, 0));
        build_adding_steps(
            s, b,
            wf_build_binary(b, WF_OP_MUL, each_takes, wf_build_convert(b, steps->type, count)));
    }
    if (is_needed) wf_block_splice(b->block, &serial);
    wf_build_store(b, first->var,
                   wf_build_binary(b, WF_OP_ADD, first, wf_build_convert(b, first->type, count)),
                   NULL);
}

static void spread_loop(spreader *s, wf_inst *loop) {
    wf_slice(&s->slicer, loop);
    wf_inst *test = s->slicer.test, *goes_on = test->args[0], *first = goes_on->args[0];
    wf_block start = {0}, round = {0};
    wf_builder b = {s->module, &start, loop->where};
    wf_type type = wf_type_size(first->type) == 8 ? WF_U64 : WF_U32;
    wf_inst *after =
        wf_build_convert(&b, type, wf_build_binary(&b, WF_OP_SUB, goes_on->args[1], first));
    if (goes_on->op == WF_OP_LT) after = wf_build_with(&b, WF_OP_SUB, after, 1); // this iteration
    wf_inst *most = wf_build_const(&b, type, (wf_scalar)s->lanes - 1);
    wf_inst *last = wf_build_select(&b, wf_build_binary(&b, WF_OP_LT, after, most), after, most);
    wf_inst *count = wf_build_with(&b, WF_OP_ADD, wf_build_convert(&b, WF_I32, last), 1);
    build_round(s, &(wf_builder){s->module, &round, loop->where}, first, count);

    wf_block rest = {test->next, loop->body.last};
    test->next = NULL;
    loop->body.last = test;
    wf_block_splice(&loop->body, &start);
    b.block = &loop->body;
    if (wf_for_gpu(s->lowered) || s->slicer.parallel > SLIGHT) {
        wf_block_splice(b.block, &round);
        return;
    }
    wf_inst *few = wf_build_if(&b, wf_build_with(&b, WF_OP_LT, count, FEW));
    few->body = rest;
    few->otherwise = round;
}

static void forget_copy_of(void *context, wf_inst *inst) {
    spreader *s = context;
    s->insts[inst->id] = NULL;
    if (inst->var) s->vars[inst->var->id] = NULL;
}

// A function's own loops must not reach into the copy that its callers were given.
static void forget_copy(spreader *s, const wf_function *function) {
    if (!s->functions[function->id].copy) return;
    wf_visit(&function->body, forget_copy_of, s);
    for (int i = 0; i < function->value_count; i++) s->vars[function->values[i]->id] = NULL;
    for (int i = 0; i < function->reference_count; i++) s->vars[function->references[i]->id] = NULL;
}

static void spread_loops(spreader *s, const wf_block *block) {
    WF_EACH (inst, block) {
        if (s->chosen[inst->id]) {
            spread_loop(s, inst);
            continue;
        }
        spread_loops(s, &inst->body);
        spread_loops(s, &inst->otherwise);
    }
}

static void guard_fills(wf_builder *b, wf_block *fills) {
    if (!fills->first) return;
    b->where = fills->first->where;
    wf_inst *lane = wf_build(b, WF_OP_LANE, WF_I32, 0, NULL);
    wf_build_if(b, wf_build_with(b, WF_OP_EQ, lane, 0))->body = *fills;
    *fills = (wf_block){0};
}

// Fills wait for the values between them, so that the terms of one stay together.
static void fill_from_first_lane(wf_module *module, wf_block *block) {
    wf_builder b = {.module = module, .block = block};
    wf_block fills = {0};
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        if (!is_fill(inst) && !(wf_ops[inst->op].flags & WF_PURE)) guard_fills(&b, &fills);
        wf_block_append(is_fill(inst) ? &fills : block, inst);
        if (inst->op == WF_OP_IF && inst->index == WF_IF_SPREAD) continue;
        fill_from_first_lane(module, &inst->body);
        fill_from_first_lane(module, &inst->otherwise);
    }
    guard_fills(&b, &fills);
}

static void find_loop(void *found, wf_inst *inst) { *(bool *)found |= inst->op == WF_OP_LOOP; }

// A warp can share an event where its threads can exchange values, and none is missing.
static int lanes_for_spreading(const wf_lowered *lowered) {
    const wf_schedule *schedule = &lowered->recipe.schedule;
    bool loops = false;
    WF_EACH_FUNCTION (function, &lowered->module) wf_visit(&function->body, find_loop, &loops);
    if (!loops || lowered->module.is_direct || lowered->target.dialect == WF_DIALECT_OPENCL)
        return 1;
    if (wf_for_gpu(lowered))
        return schedule->block % lowered->target.warp ? 1 : lowered->target.warp;
    return schedule->lanes ? schedule->lanes : GANG_REGISTERS * wf_isa_lanes(schedule->isa);
}

static void find_parallel(void *found, wf_inst *inst) { *(bool *)found |= inst->op == WF_OP_LANE; }

// Of two ways to do the same, the second stays only if it has been spread.
static wf_inst *keep_one_way(void *context, wf_builder *b, wf_inst *inst) {
    (void)context;
    if (!wf_is_either(inst)) return inst;
    bool spread = false;
    wf_visit(&inst->otherwise, find_parallel, &spread);
    wf_block_splice(b->block, spread ? &inst->otherwise : &inst->body);
    return NULL;
}

void wf_spread(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    wf_schedule *schedule = &lowered->recipe.schedule;
    spreader s = {lowered,
                  module,
                  .lanes = lanes_for_spreading(lowered),
                  .functions = WF_NOTES(module, function_notes, module->function_count),
                  .chosen = WF_NOTES(module, bool, module->inst_count),
                  .counts = WF_NOTES(module, bool, module->var_count)};
    gains shares = s.lanes > 1 ? survey(&s) : (gains){0};
    if (shares.all > 0) lowered->traits |= WF_TRAIT_SPREADS;
    bool wants_another =
        schedule->sort == WF_ON || schedule->refill > WF_OFF || schedule->gather > WF_OFF;
    if (!schedule->spread && shares.stranded > 2. / 3 && !wants_another) schedule->spread = WF_ON;
    if (schedule->spread != WF_ON || !(shares.all > 0) || schedule->flatten == WF_ON) {
        schedule->spread = WF_OFF;
        wf_rewrite(module, keep_one_way, NULL);
        return;
    }
    lowered->spread = true;
    schedule->sort = schedule->refill = schedule->gather = WF_OFF;
    *(wf_for_gpu(lowered) ? &schedule->unroll : &schedule->lanes) =
        wf_for_gpu(lowered) ? 1 : s.lanes;

    s.insts = WF_NOTES(module, wf_inst *, module->inst_count);
    s.vars = WF_NOTES(module, wf_var *, module->var_count);
    s.passed = WF_NOTES(module, wf_var *, module->inst_count);
    // Callers come first, so that each function is copied as it was.
    for (int i = module->listed - 1; i >= 0; i--) {
        wf_function *function = module->functions[i];
        forget_copy(&s, function);
        spread_loops(&s, &function->body);
        fill_from_first_lane(module, &function->body);
    }
    wf_list_functions(module);
    wf_rewrite(module, keep_one_way, NULL);
    if (wf_for_gpu(lowered) && !schedule->registers) schedule->registers = THREAD_REGISTERS;
    // Fills from one thread do not contend, and their tiles would take the room of the cache.
    if (wf_for_gpu(lowered) && !s.fills_in_parallel && !schedule->bins)
        schedule->bins = WF_BINS_GLOBAL;
}
