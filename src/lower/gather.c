// gather.c: lets a CPU's thin gangs wait at a stop, until their events make a full one.
//
// Each stop has a queue. A gang that gets there with too few lanes parks what is live, and leaves.
// The prelude runs the event function again whenever a queue holds a gang:
//
//     if (resuming from this stop) { unpark }
//     block turn {
//         if (!resuming) { before }
//         if (resuming) { resuming = 0 } else if (!crowded) { park; exit turn }
//         after
//     }
//
// A queue is rows of scratch memory: one for the events' positions, and one for each live value.
#include "lower/resume.h"

enum { MOST_STOPS = 16, DETOUR = 24 }; // what parking costs, apart from the state

typedef struct gatherer {
    wf_lowered *lowered;
    wf_builder *b;
    int queue;
    wf_scalar rows;
} gatherer;

static void move_value(gatherer *g, wf_builder *b, wf_var *var, wf_inst *index, bool parks) {
    wf_inst *move;
    if (parks) {
        wf_inst *value = wf_build_storable(b, wf_build_load(b, var, index));
        move = wf_build(b, WF_OP_PARK, WF_BOOL, index ? 2 : 1, (wf_inst *[]){value, index});
    } else {
        move = wf_build(b, WF_OP_UNPARK, wf_storable_type(var->type), index ? 1 : 0, &index);
        wf_build_store(b, var, wf_build_stored(b, move, var->type), index);
    }
    move->index = g->queue;
    move->bits = g->rows;
}

static void move_state(gatherer *g, wf_builder *b, const wf_stop *stop, bool parks) {
    for (const wf_live *live = stop->live; live < stop->live + stop->live_count; live++) {
        wf_var *var = live->var;
        if (live->steers) {
            if (!parks) wf_build_store(b, var, wf_build_const(b, WF_BOOL, live->is_taken), NULL);
        } else if (var->array) {
            wf_index_loop each = wf_begin_loop(b, wf_build_int(b, var->size));
            move_value(g, &each.body, var, each.index, parks);
            wf_end_loop(&each);
            g->rows += (wf_scalar)var->size;
        } else {
            move_value(g, b, var, NULL, parks);
            g->rows++;
        }
    }
}

// Going on wastes the idle lanes' share of the work ahead.
static int least_lanes(const wf_stop *stop, int lanes) {
    int64_t detour = DETOUR + WF_PARKING_COST * stop->state;
    int least = (int)(lanes * stop->weight / (stop->weight + detour));
    return least < 2 ? 2 : least < lanes - lanes / 8 ? least : lanes - lanes / 8;
}

static void build_stop(gatherer *g, const wf_stop *stop, wf_inst *turn) {
    wf_builder b = {g->b->module, &stop->marker->body, stop->marker->where};
    wf_var *resume = g->lowered->resume;
    wf_inst *arrives =
        wf_build_if(&b, wf_build_with(&b, WF_OP_NE, wf_build_load(&b, resume, NULL), 0));
    b.block = &arrives->body;
    wf_build_store(&b, resume, wf_build_int(&b, 0), NULL);
    b.block = &arrives->otherwise;
    wf_inst *crowded = wf_build(&b, WF_OP_CROWDED, WF_BOOL, 0, NULL);
    crowded->index = g->queue;
    crowded->bits = (wf_scalar)least_lanes(stop, g->lowered->recipe.schedule.lanes);
    b.block = &wf_build_if(&b, crowded)->otherwise;
    wf_scalar first_row = g->rows;
    move_state(g, &b, stop, true);
    wf_build(&b, WF_OP_PARKED, WF_BOOL, 0, NULL)->index = g->queue;
    wf_build_exit(&b, turn);

    b.block = g->b->block;
    wf_inst *own =
        wf_build_with(&b, WF_OP_EQ, wf_build_load(&b, resume, NULL), (wf_scalar)g->queue + 1);
    b.block = &wf_build_if(&b, own)->body;
    g->rows = first_row;
    move_state(g, &b, stop, false);
}

typedef struct reader {
    wf_module *module;
    const wf_inst *first_stop;
    bool late;
} reader;

// A gang from a queue has events from anywhere. So what it may read, it reads by position.
static void read_by_position(reader *r, wf_block *block) {
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        r->late = r->late || inst == r->first_stop ||
                  (inst->op == WF_OP_LOOP && wf_holds(&inst->body, r->first_stop));
        if (r->late && (inst->op == WF_OP_COLUMN || inst->op == WF_OP_OFFSET)) {
            wf_builder b = {r->module, block, inst->where};
            WF_PUSH(&r->module->arena, inst->args, inst->arg_count,
                    wf_build(&b, WF_OP_POSITION, WF_I32, 0, NULL));
            if (inst->op == WF_OP_COLUMN) inst->op = WF_OP_ITEM;
        }
        wf_block_append(block, inst);
        read_by_position(r, &inst->body);
        read_by_position(r, &inst->otherwise);
    }
}

// Each array is cleared where it was declared, or unparked.
static void skip_zeroing(wf_builder *b) {
    for (wf_inst *inst = wf_block_take(b->block), *next; inst; inst = next) {
        next = inst->next;
        if (inst->var->array)
            WF_PUSH(&b->module->arena, inst->args, inst->arg_count,
                    wf_build_int(b, inst->var->size));
        wf_block_append(b->block, inst);
    }
}

void wf_gather(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    wf_schedule *schedule = &lowered->recipe.schedule;
    if (wf_for_gpu(lowered) || schedule->gather == WF_OFF) return;
    wf_stop *stops;
    int count = lowered->queue_count = wf_find_stops(lowered, MOST_STOPS, &stops);
    if (!count) {
        schedule->gather = WF_OFF;
        return;
    }
    wf_builder b = {.module = module, .block = &module->event->body};
    lowered->resume = wf_new_var(module, "resume", WF_STORAGE_LOCAL, WF_I32);
    wf_block body = wf_make_resumable(&b, b.block, stops, count, lowered->resume);
    read_by_position(&(reader){module, stops->marker, false}, &body);
    WF_EACH_FUNCTION (function, module)
        if (function != module->event)
            read_by_position(&(reader){module, .late = true}, &function->body);
    skip_zeroing(&b);
    wf_build_declare(&b, lowered->resume, NULL);
    wf_build_store(&b, lowered->resume, wf_build(&b, WF_OP_RESUMING, WF_I32, 0, NULL), NULL);

    wf_block later = {0};
    wf_inst *turn =
        wf_build(&(wf_builder){.module = module, .block = &later}, WF_OP_BLOCK, WF_BOOL, 0, NULL);
    turn->body = body;
    gatherer g = {lowered, &b, .rows = (wf_scalar)count};
    for (; g.queue < count; g.queue++) build_stop(&g, &stops[g.queue], turn);
    wf_block_append(b.block, turn);

    lowered->queues_at = lowered->scratch_bytes;
    lowered->queue_rows = (size_t)g.rows;
    lowered->scratch_bytes +=
        lowered->queue_rows * (size_t)wf_queue_room(lowered) * sizeof(uint64_t);
}
