// resume.c: guards the code before each stop, so that an event can skip to where it broke off.
//
//     before                    if (!resume) { before }
//     if (c) { early       =>   if (kept c) { if (!resume) { early }
//              stop                           stop
//              late }                         late }
//
// A stretch is a run of statements that one guard skips. A holder is a stop, or has one inside.
#include "lower/resume.h"

enum { SHORT_ARRAY = 64 };

typedef struct inst_notes {
    int last_stop;  // in or below it, from 1; 0 unless it is a holder
    int stretch;    // from 1, or 0 if no guard skips it
    wf_var *kept;   // the variable that takes its value beyond that
    bool invariant; // the same for all events, and safe to compute at any time
} inst_notes;

typedef struct resumer {
    inst_notes *insts;
    int *var_stretches; // the same for variables, or -1 for those that are used beyond theirs
    int stretch_count;
    wf_var *resume;
    wf_builder *outside;
} resumer;

// ---- What is live

// In steps of a walk through the function.
typedef struct lifetime {
    wf_live what;
    int born, first_write, last_use;
} lifetime;

typedef struct timeline {
    lifetime *values, *variables;
    int *ends; // by instruction
    bool *invariant;
    int clock;
} timeline;

static bool is_invariant(const wf_inst *inst) {
    if (inst->op == WF_OP_DATA) return wf_is_const(inst->args[0], 0);
    if (inst->op == WF_OP_CONVERT && wf_type_is_integer(inst->type))
        return !wf_type_is_float(inst->args[0]->type);
    return (wf_ops[inst->op].flags & WF_PURE) || inst->op == WF_OP_PRESENT;
}

static void touch(timeline *t, const wf_var *var, bool reads, bool writes) {
    lifetime *life = &t->variables[var->id];
    if (reads) life->last_use = t->clock;
    if (writes && !life->first_write) life->first_write = t->clock;
}

static void time_block(timeline *t, const wf_block *block) {
    WF_EACH (inst, block) {
        int now = ++t->clock;
        t->values[inst->id] = (lifetime){{.value = inst}, now, now, 0};
        t->invariant[inst->id] = is_invariant(inst);
        for (int i = 0; i < inst->arg_count; i++) {
            t->invariant[inst->id] &= t->invariant[inst->args[i]->id];
            if (!t->invariant[inst->args[i]->id]) t->values[inst->args[i]->id].last_use = now;
        }
        if (inst->op == WF_OP_DECLARE)
            t->variables[inst->var->id] = (lifetime){{.var = inst->var}, now, 0, 0};
        if (inst->var)
            touch(t, inst->var, inst->op == WF_OP_LOAD,
                  inst->op == WF_OP_STORE || (inst->op == WF_OP_DECLARE && inst->var->array));
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            touch(t, inst->references[i], true, true);
        time_block(t, &inst->body);
        time_block(t, &inst->otherwise);
        t->ends[inst->id] = t->clock;
    }
}

typedef struct path {
    wf_inst *holder;
    bool in_body;
    const struct path *outer;
} path;

// Within a loop, what comes before the stop also comes after it.
static bool is_live(const timeline *t, const lifetime *life, int now, const path *around) {
    int from = now, to = now;
    for (; around; around = around->outer) {
        int id = around->holder->id;
        if (around->holder->op != WF_OP_LOOP || t->values[id].born < life->born) continue;
        from = t->values[id].born;
        to = t->ends[id];
    }
    return life->born < now && life->first_write && life->first_write <= to &&
           life->last_use > from;
}

static void list_live(wf_module *module, const timeline *t, wf_stop *stop, const path *around) {
    int now = t->values[stop->marker->id].born;
    for (int i = 0; i < module->inst_count + module->var_count; i++) {
        const lifetime *life =
            i < module->inst_count ? &t->values[i] : &t->variables[i - module->inst_count];
        if (!is_live(t, life, now, around)) continue;
        WF_PUSH(&module->arena, stop->live, stop->live_count, life->what);
        stop->state += life->what.var && life->what.var->array ? life->what.var->size : 1;
    }
    for (; around; around = around->outer) {
        wf_inst *condition = around->holder->op == WF_OP_IF ? around->holder->args[0] : NULL;
        if (condition && !t->invariant[condition->id])
            WF_PUSH(&module->arena, stop->live, stop->live_count,
                    ((wf_live){condition, .steers = true, .is_taken = around->in_body}));
    }
}

static wf_stop *find_live_in(wf_module *module, const timeline *t, const wf_block *block,
                             const path *around, wf_stop *next, const wf_stop *end) {
    for (wf_inst *inst = block->first; inst && next < end; inst = inst->next) {
        if (inst == next->marker) list_live(module, t, next++, around);
        next = find_live_in(module, t, &inst->body, &(path){inst, true, around}, next, end);
        next = find_live_in(module, t, &inst->otherwise, &(path){inst, false, around}, next, end);
    }
    return next;
}

void wf_find_live(wf_module *module, wf_stop *stops, int count) {
    timeline t = {WF_NOTES(module, lifetime, module->inst_count),
                  WF_NOTES(module, lifetime, module->var_count),
                  WF_NOTES(module, int, module->inst_count),
                  WF_NOTES(module, bool, module->inst_count), 0};
    time_block(&t, &module->event->body);
    find_live_in(module, &t, &module->event->body, NULL, stops, stops + count);
}

// ---- What outlasts its stretch

// Returns the last stop in or below a block.
static int find_holders(resumer *r, const wf_block *block) {
    int last = 0;
    WF_EACH (inst, block) {
        int *own = &r->insts[inst->id].last_stop;
        int in_body = find_holders(r, &inst->body), otherwise = find_holders(r, &inst->otherwise);
        if (in_body || otherwise) *own = otherwise ? otherwise : in_body;
        if (*own) last = *own;
    }
    return last;
}

static int last_stop_in(const resumer *r, const wf_block *block) {
    int last = 0;
    WF_EACH (inst, block)
        if (r->insts[inst->id].last_stop) last = r->insts[inst->id].last_stop;
    return last;
}

static void note_var(resumer *r, const wf_var *var, int stretch) {
    int *own = &r->var_stretches[var->id];
    if (*own > 0 && *own != stretch) *own = -1;
}

static void survey(resumer *r, const wf_block *block, int stretch) {
    int last = last_stop_in(r, block), before = last ? ++r->stretch_count : 0;
    WF_EACH (inst, block) {
        inst_notes *notes = &r->insts[inst->id];
        int own = notes->last_stop ? 0 : before, here = own ? own : stretch;
        if (notes->last_stop) before = notes->last_stop == last ? 0 : ++r->stretch_count;
        notes->invariant = is_invariant(inst);
        if (inst->op == WF_OP_DECLARE) r->var_stretches[inst->var->id] = own;

        for (int i = 0; i < inst->arg_count; i++) {
            inst_notes *used = &r->insts[inst->args[i]->id];
            notes->invariant &= used->invariant;
            if (used->stretch && used->stretch != here && !used->kept)
                used->kept = wf_build_local(r->outside, "kept", inst->args[i]->type);
        }
        notes->stretch = notes->invariant ? 0 : own;
        if (inst->var) note_var(r, inst->var, here);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            note_var(r, inst->references[i], here);
        survey(r, &inst->body, here);
        survey(r, &inst->otherwise, here);
    }
}

// ---- Rebuilding

// Each use of a kept value loads it, so that it takes no register in between.
static void load_kept(resumer *r, wf_builder *b, wf_inst *inst, int stretch) {
    for (int i = 0; i < inst->arg_count; i++) {
        const inst_notes *used = &r->insts[inst->args[i]->id];
        if (used->kept && used->stretch != stretch)
            inst->args[i] = wf_build_load(b, used->kept, NULL);
    }
}

static void build_clearing(wf_builder *b, wf_var *var) {
    wf_inst *zero = wf_build_const(b, var->type, 0);
    if (!var->array) {
        wf_build_store(b, var, zero, NULL);
    } else if (var->size > SHORT_ARRAY) {
        wf_build_zeroing(b, var, wf_build_int(b, var->size));
    } else {
        for (int32_t i = 0; i < var->size; i++) wf_build_store(b, var, zero, wf_build_int(b, i));
    }
}

static void rebuild(resumer *r, wf_block *block, int stretch);

static void move(resumer *r, wf_builder *b, wf_inst *inst, int stretch) {
    if (inst->op == WF_OP_DECLARE && r->var_stretches[inst->var->id] < 0) {
        wf_build_declare(r->outside, inst->var, NULL);
        if (!inst->arg_count) build_clearing(b, inst->var); // else the code that follows does it
        return;
    }
    load_kept(r, b, inst, stretch);
    wf_block_append(b->block, inst);
    rebuild(r, &inst->body, stretch);
    rebuild(r, &inst->otherwise, stretch);
    if (r->insts[inst->id].kept) wf_build_store(b, r->insts[inst->id].kept, inst, NULL);
}

// A block that is skipped on the way to any stop after the one with this number.
static wf_block *guarded(const resumer *r, wf_builder *b, int number) {
    wf_inst *skips = wf_build_load(b, r->resume, NULL);
    if (skips->type != WF_BOOL)
        skips = wf_build_binary(b, WF_OP_LT, wf_build_int(b, number), skips);
    return &wf_build_if(b, skips)->otherwise;
}

static void rebuild(resumer *r, wf_block *block, int stretch) {
    int last = last_stop_in(r, block);
    wf_block skipped = {0};
    wf_builder b = {.module = r->outside->module, .block = block}, before = wf_inside(&b, &skipped);
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        const inst_notes *notes = &r->insts[inst->id];
        if (!notes->last_stop) {
            move(r, last && !notes->invariant ? &before : &b, inst,
                 last ? notes->stretch : stretch);
            continue;
        }
        if (skipped.first) wf_block_splice(guarded(r, &b, 0), &skipped);
        if (notes->last_stop == last) last = 0;
        wf_builder own = wf_inside(&b, last ? guarded(r, &b, notes->last_stop) : block);
        move(r, &own, inst, stretch);
    }
}

wf_block wf_make_resumable(wf_builder *outside, wf_block *code, wf_stop *stops, int count,
                           wf_var *resume) {
    wf_module *module = outside->module;
    resumer r = {WF_NOTES(module, inst_notes, module->inst_count),
                 WF_NOTES(module, int, module->var_count), .resume = resume, .outside = outside};
    wf_block body = *code;
    wf_block_take(code);
    for (int i = 0; i < count; i++) r.insts[stops[i].marker->id].last_stop = i + 1;
    find_holders(&r, &body);
    survey(&r, &body, 0);
    rebuild(&r, &body, 0);
    for (const wf_stop *stop = stops; stop < stops + count; stop++)
        for (wf_live *live = stop->live; live < stop->live + stop->live_count; live++)
            if (live->value) live->var = r.insts[live->value->id].kept;
    return body;
}

void wf_insert_before(wf_block *block, const wf_inst *place, wf_block *code) {
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        if (inst == place) wf_block_splice(block, code);
        wf_block_append(block, inst);
    }
}

wf_inst *wf_mark_before(wf_module *module, wf_block *block, const wf_inst *place) {
    wf_block own = {0};
    wf_inst *marker =
        wf_build(&(wf_builder){module, &own, place->where}, WF_OP_BLOCK, WF_BOOL, 0, NULL);
    wf_insert_before(block, place, &own);
    return marker;
}
