// meter.c: prices each instruction that a gang runs, and charges it to a place in the user's text.
//
// Prices are in the time of the simplest operation. They are throughputs: no latency is counted.
#include <math.h>

#include "cost/trace.h"
#include "lower/passes.h"

enum { HIT_BUCKETS = 1 << 14 };
enum { INTEGER_WINDOW = 24, SORTING = 18, SORTING_ON_GPU = 60 }; // prices, for each event

typedef struct wf_price {
    bool known, in_double;
    int site;
    int operations;
    double seconds; // for each lane
    double issue;   // for a CPU's gang, in wf_register_seconds
    double by_lane; // the share of that which idle lanes are spared
} price;

static int site_of(wf_trace *t, wf_location where) {
    if (!wf_is_users(where)) return 0;
    for (int i = t->site_count - 1; i > 0; i--) {
        wf_location other = t->sites[i].where;
        if (other.file == where.file && other.offset == where.offset && other.size == where.size)
            return i;
    }
    WF_PUSH(&t->arena, t->sites, t->site_count, (wf_site){.where = where});
    return t->site_count - 1;
}

static void note_library(void *found, wf_inst *inst) {
    if (inst->where.file && inst->where.file->library) *(bool *)found = true;
}

static void note_call(void *trace, wf_inst *inst) {
    wf_trace *t = trace;
    bool library = false;
    if (inst->op != WF_OP_CALL || !wf_is_users(inst->where)) return;
    wf_visit(&inst->callee->body, note_library, &library);
    int site = site_of(t, inst->where);
    if (library) t->sites[site].callee = inst->callee->name;
}

void wf_meter_open(wf_trace *t) {
    const wf_module *source = t->request->module;
    WF_PUSH(&t->arena, t->sites, t->site_count, (wf_site){0});
    int count;
    wf_function **functions = wf_reachable(&t->arena, source, source->event, &count);
    for (int i = 0; i < count; i++) wf_visit(&functions[i]->body, note_call, t);
    t->prices = WF_NEW(&t->arena, price, (size_t)t->code->module.inst_count);
    t->traffic = WF_NEW(&t->arena, wf_traffic, (size_t)t->code->channel_count);
    t->rows = WF_NEW(&t->arena, double, (size_t)source->output_count);
}

// ---- Prices

static bool is_summing(const wf_inst *inst) {
    return inst->op == WF_OP_DEPOSIT && inst->arg_count == 1;
}

static bool sums_in_integers(const wf_trace *t) {
    return wf_for_gpu(t->code) && t->code->recipe.schedule.window == WF_WINDOW_INTEGER;
}

// A conversion or a comparison works in the wider of its types.
static wf_type working_type(const wf_trace *t, const wf_inst *inst) {
    bool computes = (wf_ops[inst->op].flags & WF_PURE) && inst->op != WF_OP_SELECT;
    if (is_summing(inst)) return sums_in_integers(t) ? WF_I32 : WF_F64;
    if (!computes || !inst->arg_count) return WF_I32;
    return inst->type == WF_F64 ? WF_F64 : inst->args[0]->type;
}

static bool is_division(const wf_inst *inst) {
    return inst->op == WF_OP_DIV || inst->op == WF_OP_REM || inst->op == WF_OP_SQRT;
}

// Whether a core adds a register's values to their cells without taking it apart.
static bool adds_at_once(const wf_trace *t, const wf_inst *deposit) {
    return t->code->registers &&
           (!deposit->args[1]->varying || wf_lane_step(deposit->args[1], true));
}

// `apart` is what it costs to take a register apart, and do one simple thing to each lane.
static double units_of(const wf_trace *t, const wf_inst *inst, wf_type type, double apart) {
    bool gpu = t->request->profile->is_gpu, wide = type == WF_I64 || type == WF_U64;
    switch (inst->op) {
    case WF_OP_BITCAST:
    case WF_OP_BLOCK:
    case WF_OP_EXIT:
    case WF_OP_FLAT:
    case WF_OP_TWIN: return 0;
    case WF_OP_DECLARE: return inst->var->array && !inst->arg_count ? inst->var->size : 0;
    case WF_OP_LOAD:
    case WF_OP_STORE:
        if (!inst->var->array) return 0;
        if (!inst->args[inst->arg_count - 1]->varying) return 1;
        if (!inst->var->varying) return apart > 1 ? 3 : 1; // registers can hold most such arrays
        return apart == 1 ? 2 : (inst->op == WF_OP_STORE ? 6 : 3) * apart;
    case WF_OP_DATA:
        if (inst->args[0]->op == WF_OP_CONST) return 0; // a scalar, which is read once
        // falls through
    case WF_OP_ITEM:
        if (apart > 1 && wf_lane_step(inst->args[0], false) == 1) return 3;
        return (apart > 1 && wf_type_size(inst->type) == 4 ? 1.5 : 2) * apart;
    case WF_OP_TWINS: return 2 * apart;
    case WF_OP_MUL: return wide ? 4 : 1;
    case WF_OP_DIV:
    case WF_OP_REM:
        if (wf_type_is_float(type)) return type == WF_F64 ? 10 : 6;
        if (inst->args[1]->op == WF_OP_CONST) return wide ? 4 * apart : 4;
        return gpu ? (wide ? 80 : 20) : 14 * apart;
    case WF_OP_SQRT: return type == WF_F64 ? 16 : 8;
    case WF_OP_CALL: return 4 + inst->arg_count;
    case WF_OP_PARK:
    case WF_OP_PARKED: return t->code->recipe.schedule.isa == WF_ISA_AVX512 ? 5 : 4 * apart;
    case WF_OP_CROWDED: return 2 + (inst->bits ? 12 : 6) * t->code->registers;
    case WF_OP_CLAIM: return 4 * apart;
    case WF_OP_COUNT: return inst->arg_count ? 2 * apart : 1;
    case WF_OP_DEPOSIT:
        if (!is_summing(inst)) return 14 + (adds_at_once(t, inst) ? 2 : 6 * apart);
        return sums_in_integers(t) ? INTEGER_WINDOW : 3 * t->code->recipe.schedule.depth + 2;
    case WF_OP_BEST: return inst->arg_count == 2 ? 6 * apart : 2;
    case WF_OP_POST: return t->code->module.outputs[inst->index].kept ? 2 : 16 * apart;
    case WF_OP_APPEND: return inst->arg_count * apart;
    default: return wide && gpu ? 2 : 1;
    }
}

static bool is_done_by_lane(const wf_inst *inst) {
    return inst->op == WF_OP_APPEND || (inst->op == WF_OP_DEPOSIT && !is_summing(inst));
}

// A CPU repeats an instruction for each register, but does once what is the same in all lanes.
static void set_price(wf_trace *t, const wf_inst *inst, price *p) {
    const wf_profile *profile = t->request->profile;
    wf_type type = working_type(t, inst);
    bool effect = !wf_yields_value(inst) && !(wf_ops[inst->op].flags & WF_CONTROL);
    int registers = inst->varying || effect ? t->code->registers : 0;
    double units = units_of(t, inst, type, registers ? (double)t->lanes / registers : 1);
    if (!profile->is_gpu) {
        double issues = registers                ? registers >> wf_is_paired(t->code, inst)
                        : wf_type_is_float(type) ? 1
                        : t->code->registers     ? 0.5
                                                 : 0.35;
        units *= issues * profile->lanes / t->lanes;
    }
    bool counts = (wf_ops[inst->op].flags & WF_PURE) && units > 0;
    *p = (price){true,
                 type == WF_F64,
                 site_of(t, inst->where),
                 inst->op == WF_OP_FMA ? 2 : counts,
                 units * wf_operation_seconds(t, type),
                 units * t->lanes / profile->lanes,
                 registers && is_done_by_lane(inst)
                     ? 1 - units_of(t, inst, type, 0) /
                               units_of(t, inst, type, (double)t->lanes / registers)
                     : 0};
}

int wf_meter(wf_trace *t, const wf_inst *inst, int caller, int active, int present) {
    price *p = &t->prices[inst->id];
    if (!p->known) set_price(t, inst, p);
    int index = p->site ? p->site : caller;
    double share = p->by_lane ? 1 - p->by_lane * (t->lanes - active) / t->lanes : 1,
           seconds = p->seconds * share;
    wf_pipeline_issue(t, inst, p->issue * share);
    if (seconds == 0) return index;
    wf_site *site = &t->sites[index];
    double busy = seconds * active,
           operations = p->operations * (t->code->spread && !inst->varying ? 1 : active);
    site->operations += operations;
    site->busy += busy;
    site->idle += seconds * (present - active);
    t->clock += seconds;
    t->operations += operations;
    if (p->in_double) t->double_time += busy;
    if (p->in_double) t->double_operations += operations;
    if (is_summing(inst)) t->summing_time += busy;
    if (is_division(inst)) t->division_time += busy;
    if (p->operations && !inst->varying) t->common_time += busy;
    return index;
}

// A CPU also copies each input's values or offsets into the new order.
void wf_meter_sort(wf_trace *t, int events) {
    double seconds =
        t->request->profile->is_gpu
            ? events * SORTING_ON_GPU * wf_operation_seconds(t, WF_I32)
            : events * (SORTING + t->code->module.input_count) * wf_register_seconds(t);
    t->sites->busy += seconds;
    t->sorting_time += seconds;
}

// ---- Fills

// How many words a fill adds to, in a tile and in the totals.
static int words_added(const wf_inst *inst, bool in_tile) {
    if (inst->op != WF_OP_DEPOSIT) return 1;
    return in_tile && inst->args[0]->type == WF_F64 ? 3 : 2;
}

// As in gpu_tiles.h, the rows of a partial tile go to the cells that come first.
static bool has_row(wf_trace *t, const wf_channel *channel, wf_traffic *traffic, int32_t cell) {
    if (!channel->words || channel->rows == channel->accumulator->cells) return channel->words;
    if (!traffic->tags) traffic->tags = WF_NEW(&t->arena, int32_t, (size_t)channel->rows);
    int32_t *tag = &traffic->tags[cell & (channel->rows - 1)];
    if (!*tag) *tag = cell + 1;
    return *tag == cell + 1;
}

// The most lanes that add to one word of a tile. Hardware merges a warp's increments.
static int longest_queue(const wf_inst *inst, int replicas, const wf_scalar *cells,
                         wf_lanes lanes) {
    int longest = 1;
    for (wf_lanes rest = inst->op == WF_OP_DEPOSIT ? lanes : 0, queue; rest; rest &= ~queue) {
        wf_lanes first = (wf_lanes)__builtin_ctzll(rest);
        queue = 0;
        WF_EACH_LANE (lane, rest)
            if (cells[lane] == cells[first] && (lane - first) % (wf_lanes)replicas == 0)
                queue |= (wf_lanes)1 << lane;
        if (wf_lane_count(queue) > longest) longest = wf_lane_count(queue);
    }
    return longest;
}

static void fill_atomically(wf_trace *t, const wf_inst *inst, const wf_scalar *cells,
                            wf_lanes active) {
    const wf_channel *channel = &t->code->channels[inst->index];
    wf_traffic *traffic = &t->traffic[inst->index];
    wf_lanes local = 0;
    WF_EACH_LANE (lane, active) {
        if (has_row(t, channel, traffic, (int32_t)cells[lane])) {
            local |= (wf_lanes)1 << lane;
        } else if (inst->op != WF_OP_BEST) { // which seldom does more than look
            if (!traffic->hits) traffic->hits = WF_NEW(&t->arena, uint32_t, HIT_BUCKETS);
            uint32_t hits = ++traffic->hits[cells[lane] % HIT_BUCKETS];
            if (hits > traffic->hottest) traffic->hottest = hits;
            traffic->global += words_added(inst, false);
        }
    }
    if (!local || channel->replicas >= t->code->recipe.schedule.block) return;
    double added = words_added(inst, true) * wf_lane_count(local);
    traffic->local += added;
    traffic->turns += added * longest_queue(inst, channel->replicas, cells, local);
}

// On a CPU the bins are memory like any other. A sum's values are taken to share two planes.
static void fill_plainly(wf_trace *t, const wf_inst *inst, int site, const wf_scalar *cells,
                         wf_lanes active) {
    uint64_t places[WF_MOST_LANES],
        cell_count = (uint64_t)t->code->channels[inst->index].accumulator->cells;
    uint64_t size = sizeof(uint64_t), stride = inst->op == WF_OP_BEST ? WF_BEST_WORDS * size : size;
    for (int plane = 0; plane < words_added(inst, false); plane++) {
        WF_EACH_LANE (lane, active)
            places[lane] = ((uint64_t)plane * cell_count + cells[lane]) * stride;
        wf_touch_lines(t, t->traffic[inst->index].array, site, places, size, active);
    }
}

void wf_meter_fill(wf_trace *t, const wf_inst *inst, int site, const wf_scalar *cells,
                   wf_lanes active) {
    t->traffic[inst->index].fills += wf_lane_count(active);
    t->traffic[inst->index].site = site;
    if (cells && wf_for_gpu(t->code)) fill_atomically(t, inst, cells, active);
    if (cells && !t->request->profile->is_gpu) fill_plainly(t, inst, site, cells, active);
}
