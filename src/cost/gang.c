// gang.c: runs lowered code as a device would: the events of a gang or a warp in step.
//
// It traces what is left after optimising, under the schedule's own layouts and order of events. It
// keeps no totals. A lane that is idle is charged to the place where it parted from the others.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "cost/trace.h"
#include "lower/passes.h"

enum { MOST_EVENTS = 1 << 20, BATCH_OVERRUN = 3 };
enum { THREADS_PER_GPU_UNIT = 1024, SLICES_PER_CORE = 4, FEWEST_REFILLS = 4 };

typedef struct departure {
    double clock;
    int site;
} departure;

typedef struct machine {
    wf_trace *t;
    const wf_chunk *sample;
    size_t lanes;
    wf_scalar *values;     // [instruction][lane]
    wf_scalar **variables; // [variable][element][lane]; a reference shares its caller's
    int32_t *sizes;        // by variable
    wf_lanes *left;        // by BLOCK or LOOP
    departure departures[WF_MOST_LANES];
    int site; // of the call that is running

    int32_t positions[WF_MOST_LANES];
    int present;        // lanes that the stretch has events for
    int32_t begin, end; // the gang's stretch of the sample
    int32_t claims;     // events of it that have been started
    wf_lanes claimed;
    int unfinished; // events that were under way when the stretch was broken off

    wf_scalar *queues; // [row][place], as the prelude has them
    int *waiting, resuming, closed;

    bool stopped, faulted;
} machine;

static wf_scalar *values_of(const machine *m, const wf_inst *inst) {
    return m->values + (size_t)inst->id * m->lanes;
}

static wf_scalar *operand(const machine *m, const wf_inst *inst, int index) {
    return index < inst->arg_count ? values_of(m, inst->args[index]) : NULL;
}

static wf_scalar *variable(machine *m, const wf_var *var) {
    if (!m->variables[var->id]) {
        m->sizes[var->id] = var->array ? var->size : 1;
        m->variables[var->id] =
            WF_NEW(&m->t->arena, wf_scalar, (size_t)m->sizes[var->id] * m->lanes);
    }
    return m->variables[var->id];
}

// Where a gang has one event, its first lane alone does what all would do alike.
static bool is_shared(const machine *m, const wf_var *var) {
    return m->t->code->spread && !var->varying;
}

static bool is_for_one_lane(const machine *m, const wf_inst *inst) {
    if (!m->t->code->spread) return false;
    if (inst->op == WF_OP_STORE || inst->op == WF_OP_DECLARE) return !inst->var->varying;
    return wf_yields_value(inst) && !inst->varying && inst->op != WF_OP_SOME;
}

static bool has_enough(const machine *m) {
    if (m->t->wanted) return m->t->events + m->claims >= m->t->wanted;
    return m->t->work >= m->t->enough_work || m->t->touch_count >= m->t->enough_touches;
}

// ---- Values

static void evaluate(machine *m, const wf_inst *inst, wf_lanes active) {
    wf_scalar *out = values_of(m, inst), args[3] = {0};
    const wf_scalar *from[3] = {operand(m, inst, 0), operand(m, inst, 1), operand(m, inst, 2)};
    WF_EACH_LANE (lane, active) {
        for (int i = 0; i < 3; i++) args[i] = from[i] ? from[i][lane] : 0;
        wf_evaluate(inst, args, &out[lane]); // a CHECK has seen to any fault
    }
}

static void access_variable(machine *m, const wf_inst *inst, wf_lanes active) {
    bool stores = inst->op == WF_OP_STORE;
    wf_scalar *held = variable(m, inst->var), *value = values_of(m, stores ? inst->args[0] : inst);
    const wf_scalar *index = operand(m, inst, stores);
    WF_EACH_LANE (lane, active) {
        wf_scalar at = index ? index[lane] : 0;
        if (at >= (wf_scalar)m->sizes[inst->var->id]) continue;
        wf_scalar *element = &held[at * m->lanes + (is_shared(m, inst->var) ? 0 : lane)];
        *(stores ? element : &value[lane]) = stores ? value[lane] : *element;
    }
}

static void declare(machine *m, const wf_inst *inst, wf_lanes active) {
    wf_scalar *held = variable(m, inst->var);
    size_t size = inst->arg_count ? 0 : (size_t)m->sizes[inst->var->id]; // or later code clears it
    for (size_t i = 0; i < size; i++)
        WF_EACH_LANE (lane, is_shared(m, inst->var) ? 1 : active) held[i * m->lanes + lane] = 0;
    m->t->work += size * (size_t)wf_lane_count(active) / 8;
}

static void read_input(machine *m, const wf_inst *inst, int site, wf_lanes active) {
    const wf_shape *shape = &m->t->code->module.inputs[inst->index].shape;
    const wf_column *column = &m->sample->columns[inst->index];
    bool offsets = inst->op == WF_OP_OFFSET;
    if (offsets && m->t->flat) return;
    wf_type type = offsets ? WF_I32 : shape->type;
    uint64_t items =
        (uint64_t)(shape->open ? column->offsets[m->sample->events] : m->sample->events);
    uint64_t count =
        offsets ? (uint64_t)m->sample->events + 1 : items * (uint64_t)wf_shape_width(shape);
    const void *values = offsets ? column->offsets : column->values;
    const wf_scalar *index = operand(m, inst, 0);
    wf_scalar *out = values_of(m, inst);
    uint64_t places[WF_MOST_LANES], size = wf_type_size(type);
    WF_EACH_LANE (lane, active) {
        uint64_t at = (index ? index[lane] : (uint64_t)m->positions[lane]) + inst->bits;
        out[lane] = at < count ? wf_scalar_load(type, values, at) : 0;
        places[lane] = at < count ? at * size : 0;
    }
    wf_touch_lines(m->t, 2 * inst->index + offsets, site, places, size, active);
}

// A TWIN reads the double after that of its TWINS, which has been charged for both.
static void read_data(machine *m, const wf_inst *inst, int site, wf_lanes active) {
    wf_trace *t = m->t;
    const wf_inst *read = inst->op == WF_OP_TWIN ? inst->args[0] : inst;
    wf_type type = (wf_type)read->index;
    const wf_scalar *index = operand(m, read, 0);
    wf_scalar *out = values_of(m, inst);
    uint64_t places[WF_MOST_LANES], size = wf_type_size(type), last = 0;
    WF_EACH_LANE (lane, active) {
        uint64_t at = read->bits + (index[lane] + (read != inst)) * size;
        last = places[lane] = at < t->data.size ? at : 0;
        out[lane] = wf_scalar_load(type, t->data.data + last, 0);
    }
    int array = read == inst ? wf_array_at(t, last) : -1;
    if (array >= 0)
        wf_touch_lines(t, array, site, places, inst->op == WF_OP_TWINS ? 2 * size : size, active);
}

static wf_scalar saturate(wf_scalar bits) {
    return (wf_scalar)(int64_t)fmin(fmax(floor(wf_double_of_bits(bits)), INT32_MIN), INT32_MAX);
}

static wf_lanes those_true(const wf_scalar *values, wf_lanes active) {
    wf_lanes found = 0;
    WF_EACH_LANE (lane, active) found |= (wf_lanes)(values[lane] != 0) << lane;
    return found;
}

// As the preludes decide it.
static bool is_crowded(const machine *m, const wf_inst *inst, wf_lanes active) {
    if (inst->bits) return wf_lane_count(active) >= (int)inst->bits || inst->index < m->closed;
    int idle = (int)m->lanes - wf_lane_count(active);
    bool none_left = !m->t->request->profile->is_gpu && m->claims == m->end - m->begin;
    return none_left || idle << (m->t->code->recipe.schedule.refill - WF_OFF) < (int)m->lanes;
}

static wf_scalar *queue_end(const machine *m, int queue, wf_scalar row) {
    return m->queues + row * (size_t)wf_queue_room(m->t->code) + m->waiting[queue];
}

static void park(machine *m, const wf_inst *inst, wf_lanes active) {
    const wf_scalar *values = operand(m, inst, 0), *index = operand(m, inst, 1);
    wf_scalar row = !values ? (wf_scalar)inst->index
                            : inst->bits + (index ? index[__builtin_ctzll(active)] : 0);
    wf_scalar *to = queue_end(m, inst->index, row);
    WF_EACH_LANE (lane, active) *to++ = values ? values[lane] : (wf_scalar)m->positions[lane];
    if (!values) m->waiting[inst->index] += wf_lane_count(active);
}

static wf_scalar lane_value(machine *m, const wf_inst *inst, size_t lane, wf_lanes active) {
    switch (inst->op) {
    case WF_OP_EVENT: return m->sample->first_event + (uint64_t)m->positions[lane];
    case WF_OP_STREAM_SHIFT: return 0; // any stream serves to measure
    case WF_OP_LEADING:
        return UINT64_MAX - 1 - (UINT64_C(1) << 52); // which nearly all fall short of
    case WF_OP_POSITION: return (wf_scalar)m->positions[lane];
    case WF_OP_PRESENT: return m->sample->columns[inst->index].present;
    case WF_OP_SATURATE: return saturate(values_of(m, inst->args[0])[lane]);
    case WF_OP_LANE: return lane;
    case WF_OP_PICK:
        return variable(m, inst->var)[inst->var->varying ? values_of(m, inst->args[0])[lane] : 0];
    case WF_OP_RESUMING: return (wf_scalar)m->resuming;
    case WF_OP_UNPARK:
        return queue_end(m, inst->index,
                         inst->bits +
                             (inst->arg_count ? values_of(m, inst->args[0])[lane] : 0))[lane];
    case WF_OP_FLAT: return m->t->flat;
    case WF_OP_CLAIMED: return m->claimed >> lane & 1;
    case WF_OP_SOME:
    case WF_OP_ANY: return those_true(values_of(m, inst->args[0]), active) != 0;
    default: return is_crowded(m, inst, active);
    }
}

// A long stretch is broken off, and not run to its end, so that its idle tail is not overrated.
static void claim(machine *m, wf_lanes active) {
    m->stopped |= has_enough(m) && m->claims >= FEWEST_REFILLS * (int)m->lanes;
    m->unfinished = m->present - wf_lane_count(active);
    if (m->stopped) return;
    m->claimed &= ~active;
    WF_EACH_LANE (lane, active) {
        if (m->begin + m->claims >= m->end) break;
        m->positions[lane] = m->begin + m->claims++;
        m->claimed |= (wf_lanes)1 << lane;
    }
}

static void check(machine *m, const wf_inst *inst, wf_lanes active) {
    wf_lanes failed = active & ~those_true(values_of(m, inst->args[0]), active);
    if (!failed) return;
    m->stopped = m->faulted = true;
    int32_t near =
        m->positions[__builtin_ctzll(failed)] - (WF_MOST_LANES - 1); // may yet fail first
    m->t->suspect = m->sample->first_event + (uint64_t)(near > 0 ? near : 0);
}

// ---- Control. Each of these returns the lanes that go on to the next instruction.

static wf_lanes run_block(machine *m, const wf_block *block, wf_lanes active);

// While some lanes run a block, the others wait.
static wf_lanes run_beside(machine *m, const wf_block *block, int site, wf_lanes active,
                           wf_lanes waiting) {
    double start = m->t->clock;
    active = run_block(m, block, active);
    m->t->sites[site].lost += (m->t->clock - start) * wf_lane_count(waiting);
    return active;
}

static wf_lanes run_if(machine *m, const wf_inst *inst, int site, wf_lanes active) {
    wf_lanes yes = those_true(values_of(m, inst->args[0]), active), no = active & ~yes;
    wf_pipeline_branch(m->t, inst, yes, no);
    yes = run_beside(m, &inst->body, site, yes, no);
    return yes | run_beside(m, &inst->otherwise, site, no, yes);
}

static wf_lanes leave(machine *m, const wf_inst *inst, int site, wf_lanes active) {
    m->left[inst->target->id] |= active;
    m->t->sites[site].loop |= inst->target->op == WF_OP_LOOP;
    WF_EACH_LANE (lane, active) m->departures[lane] = (departure){m->t->clock, site};
    return 0;
}

static void look_at_limits(machine *m) {
    const atomic_bool *cancelled = m->t->request->cancelled;
    m->t->cut_short |= m->t->work >= m->t->most_work;
    m->stopped |= m->t->cut_short || (cancelled && *cancelled);
}

static wf_lanes run_region(machine *m, const wf_inst *inst, wf_lanes active) {
    m->left[inst->id] = 0;
    do {
        active = run_block(m, &inst->body, active);
        look_at_limits(m);
    } while (active && inst->op == WF_OP_LOOP);
    WF_EACH_LANE (lane, m->left[inst->id])
        m->t->sites[m->departures[lane].site].lost += m->t->clock - m->departures[lane].clock;
    return active | m->left[inst->id];
}

static wf_lanes run_call(machine *m, const wf_inst *inst, int site, wf_lanes active) {
    const wf_function *callee = inst->callee;
    for (int i = 0; i < callee->value_count; i++)
        memcpy(variable(m, callee->values[i]), values_of(m, inst->args[i]),
               m->lanes * sizeof(wf_scalar));
    for (int i = 0; i < callee->reference_count; i++) {
        m->variables[callee->references[i]->id] = variable(m, inst->references[i]);
        m->sizes[callee->references[i]->id] = m->sizes[inst->references[i]->id];
    }
    int outer = m->site;
    m->site = site;
    active = run_block(m, &callee->body, active);
    m->site = outer;
    look_at_limits(m);
    return active;
}

static void run_simple(machine *m, const wf_inst *inst, int site, wf_lanes active) {
    switch (inst->op) {
    case WF_OP_PARK:
    case WF_OP_PARKED: park(m, inst, active); break;
    case WF_OP_DECLARE: declare(m, inst, active); break;
    case WF_OP_LOAD:
    case WF_OP_STORE: access_variable(m, inst, active); break;
    case WF_OP_COLUMN:
    case WF_OP_OFFSET:
    case WF_OP_NEXT_ITEM:
    case WF_OP_ITEM: read_input(m, inst, site, active); break;
    case WF_OP_DATA:
    case WF_OP_TWINS:
    case WF_OP_TWIN: read_data(m, inst, site, active); break;
    case WF_OP_CHECK: check(m, inst, active); break;
    case WF_OP_CLAIM: claim(m, active); break;
    case WF_OP_COUNT: wf_meter_fill(m->t, inst, site, operand(m, inst, 0), active); break;
    case WF_OP_DEPOSIT:
    case WF_OP_BEST: wf_meter_fill(m->t, inst, site, operand(m, inst, 1), active); break;
    case WF_OP_POST: break;
    case WF_OP_APPEND: m->t->rows[inst->index] += wf_lane_count(active); break;
    default:
        if ((wf_ops[inst->op].flags & WF_PURE) && inst->op != WF_OP_SOME) {
            evaluate(m, inst, active);
        } else {
            WF_EACH_LANE (lane, active)
                values_of(m, inst)[lane] = lane_value(m, inst, lane, active);
        }
    }
}

static wf_lanes run_instruction(machine *m, const wf_inst *inst, wf_lanes active) {
    int site = wf_meter(m->t, inst, m->site, wf_lane_count(active), m->present);
    bool alone = is_for_one_lane(m, inst);
    m->t->work += alone ? 4 : (uint64_t)wf_lane_count(active) + 2;
    switch (inst->op) {
    case WF_OP_IF: return run_if(m, inst, site, active);
    case WF_OP_EXIT: return leave(m, inst, site, active);
    case WF_OP_BLOCK:
    case WF_OP_LOOP: return run_region(m, inst, active);
    case WF_OP_CALL: return run_call(m, inst, site, active);
    default: run_simple(m, inst, site, alone ? active & -active : active);
    }
    wf_scalar *values = values_of(m, inst), shared = values[__builtin_ctzll(active)];
    for (size_t lane = 0; alone && lane < m->lanes; lane++) values[lane] = shared;
    return active;
}

static wf_lanes run_block(machine *m, const wf_block *block, wf_lanes active) {
    for (const wf_inst *inst = block->first; inst && active && !m->stopped; inst = inst->next)
        if (inst->op != WF_OP_CONST) active = run_instruction(m, inst, active);
    return m->stopped ? 0 : active;
}

// ---- The sample

static void set_constants(machine *m, const wf_block *block) {
    WF_EACH (inst, block) {
        for (size_t lane = 0; inst->op == WF_OP_CONST && lane < m->lanes; lane++)
            values_of(m, inst)[lane] = inst->bits;
        set_constants(m, &inst->body);
        set_constants(m, &inst->otherwise);
    }
}

// The events that one gang is given. With refilling, that is about what it would get in the job.
static int32_t stretch_of(const wf_trace *t) {
    const wf_explain_request *r = t->request;
    if (t->code->recipe.schedule.refill == WF_OFF) return t->code->spread ? 1 : t->lanes;
    double takers = r->profile->is_gpu ? (double)r->profile->compute_units * THREADS_PER_GPU_UNIT
                                       : (double)r->threads * SLICES_PER_CORE * t->lanes;
    return t->lanes * (int32_t)fmin(ceil((double)r->events / takers), MOST_EVENTS);
}

static void run_once(machine *m) {
    wf_trace *t = m->t;
    WF_PUSH(&t->arena, t->gang_starts, t->gang_count, t->touch_count);
    run_block(m, &t->code->module.event->body, ~(wf_lanes)0 >> (WF_MOST_LANES - m->present));
}

// A gang that is not full is charged only its share, since a job would have had more events for it.
// The rest is noted, as what each chunk of the job loses at its end.
static void resume(machine *m, int queue) {
    int present = m->present;
    m->present = m->waiting[queue] < m->t->lanes ? m->waiting[queue] : m->t->lanes;
    m->waiting[queue] -= m->present;
    for (int lane = 0; lane < m->present; lane++)
        m->positions[lane] = (int32_t)queue_end(m, queue, (wf_scalar)queue)[lane];
    m->resuming = queue + 1;
    double before = wf_pipeline_waiting(m->t), clock = m->t->clock;
    run_once(m);
    m->t->draining += (m->t->clock - clock) * (m->t->lanes - m->present);
    m->t->waiting_spared +=
        (wf_pipeline_waiting(m->t) - before) * (1 - (double)m->present / m->t->lanes);
    m->resuming = 0;
    m->present = present;
}

static void run_full_queues(machine *m) {
    for (int queue = m->t->code->queue_count - 1; queue >= 0 && !m->stopped; queue--) {
        if (m->waiting[queue] < m->t->lanes) continue;
        resume(m, queue);
        queue = m->t->code->queue_count;
    }
}

static void run_gang(machine *m) {
    run_once(m);
    run_full_queues(m);
}

static void empty_queues(machine *m) {
    while (m->closed < m->t->code->queue_count && !m->stopped) {
        int queue = m->closed++;
        if (m->waiting[queue]) resume(m, queue);
        run_full_queues(m);
    }
}

static void fill_gang(machine *m, int32_t first, int32_t end) {
    bool spread = m->t->code->spread;
    m->present = end - first < m->t->lanes && !spread ? end - first : m->t->lanes;
    for (int lane = 0; lane < m->present; lane++)
        m->positions[lane] = spread ? first : first + lane;
}

static void run_stretch(machine *m) {
    wf_trace *t = m->t;
    int32_t events = m->end - m->begin;
    fill_gang(m, m->begin, m->end);
    run_gang(m);
    t->events += !m->stopped || t->code->spread ? events
                 : m->claims > m->present       ? m->claims - m->unfinished / 2.0
                                                : m->present;
    m->claims = 0;
}

typedef struct ticket {
    uint64_t key;
    int32_t position;
} ticket;

static int by_key(const void *left, const void *right) {
    const ticket *a = left, *b = right;
    return a->key == b->key ? a->position - b->position : a->key < b->key ? -1 : 1;
}

static ticket ticket_of(const machine *m, int32_t position) {
    ticket found = {0, position};
    for (int i = 0; i < m->t->code->sort_key_count; i++) {
        const int32_t *offsets = m->sample->columns[m->t->code->sort_keys[i]].offsets + position;
        found.key += (uint64_t)(offsets[1] - offsets[0]) << 64 / WF_MOST_SORT_KEYS * i;
    }
    return found;
}

static int32_t full_batch(const wf_trace *t) {
    return wf_for_gpu(t->code) ? WF_GPU_SORT_BATCH : WF_SORT_BATCH;
}

// The first batch is short, and shows how long a one the trace can afford.
static int32_t next_batch(const wf_trace *t) {
    if (!t->events) return WF_MOST_LANES;
    double affordable = BATCH_OVERRUN * (double)t->enough_work * t->events / (double)t->work;
    if (t->wanted || affordable >= full_batch(t)) return full_batch(t);
    return WF_MOST_LANES * (1 + (int32_t)affordable / WF_MOST_LANES);
}

// A part of a batch is not typical, so the trace does not end within one.
static void run_sorted(machine *m, ticket *tickets) {
    int32_t count = m->end - m->begin;
    for (int32_t i = 0; i < count; i++) tickets[i] = ticket_of(m, m->begin + i);
    qsort(tickets, (size_t)count, sizeof *tickets, by_key);
    wf_meter_sort(m->t, count);
    for (int32_t at = 0; at < count && !m->stopped; at += m->present) {
        fill_gang(m, at, count);
        for (int lane = 0; lane < m->present; lane++)
            m->positions[lane] = tickets[at + lane].position;
        run_gang(m);
        m->t->events += m->present;
    }
}

// A forecast goes on to trace the same events in gangs that are twice as wide.
static bool may_end(const machine *m) {
    const wf_trace *t = m->t;
    bool widens = t->request->work && !t->wanted && t->code->registers &&
                  t->lanes < WF_MOST_LANES && !t->code->spread;
    return has_enough(m) && !(widens && m->begin % (2 * t->lanes));
}

static void run_events(machine *m, int32_t last) {
    wf_trace *t = m->t;
    ticket *tickets = NULL;
    if (t->code->recipe.schedule.sort == WF_ON) {
        tickets = WF_NEW(&t->arena, ticket, (size_t)full_batch(t));
        if (t->wanted && t->wanted < last) last = (int32_t)ceil(t->wanted);
    }
    for (; m->begin < last && !m->stopped && !may_end(m); m->begin = m->end) {
        int32_t stretch = tickets ? next_batch(t) : stretch_of(t);
        m->end = last - m->begin < stretch ? last : m->begin + stretch;
        if (tickets) {
            run_sorted(m, tickets);
        } else {
            run_stretch(m);
        }
    }
    empty_queues(m);
}

static bool runs_flat(const machine *m, int32_t events) {
    const wf_column *columns = m->sample->columns;
    if (m->t->code->recipe.schedule.flatten != WF_ON || !m->t->code->module.input_count)
        return false;
    for (int i = 1; i < m->t->code->module.input_count; i++)
        if (memcmp(columns->offsets, columns[i].offsets, ((size_t)events + 1) * sizeof(int32_t)) !=
            0)
            return false;
    uint64_t items = (uint64_t)(columns->offsets[events] - columns->offsets[0]);
    return items && items <= m->t->code->recipe.max_steps;
}

static void run_items(machine *m, int32_t events) {
    int32_t first = m->sample->columns->offsets[0], end = m->sample->columns->offsets[events];
    for (int32_t at = first; at < end && !m->stopped && !has_enough(m);) {
        fill_gang(m, at, end);
        run_gang(m);
        at += m->present;
        m->t->events = (double)events * (at - first) / (end - first);
    }
}

wf_status wf_run_gangs(wf_trace *t, wf_error *err) {
    const wf_module *module = &t->code->module;
    size_t insts = (size_t)module->inst_count, vars = (size_t)module->var_count;
    machine m = {t,
                 t->request->sample,
                 (size_t)t->lanes,
                 .values = WF_NEW(&t->arena, wf_scalar, insts * (size_t)t->lanes),
                 .variables = WF_NEW(&t->arena, wf_scalar *, vars),
                 .sizes = WF_NEW(&t->arena, int32_t, vars),
                 .left = WF_NEW(&t->arena, wf_lanes, insts),
                 .queues = WF_NEW(&t->arena, wf_scalar,
                                  t->code->queue_rows * (size_t)wf_queue_room(t->code)),
                 .waiting = WF_NEW(&t->arena, int, (size_t)t->code->queue_count)};
    for (int i = 0; i < t->code->module.listed; i++)
        set_constants(&m, &t->code->module.functions[i]->body);

    int32_t last = m.sample->events < MOST_EVENTS ? m.sample->events : MOST_EVENTS;
    t->flat = runs_flat(&m, last);
    (t->flat ? run_items : run_events)(&m, last);
    if (t->request->cancelled && *t->request->cancelled)
        return wf_fail(err, WF_ECANCELLED, "the trace was cancelled");
    return m.faulted ? wf_fail(err, WF_EFAULT, "an event of the sample failed") : WF_OK;
}
