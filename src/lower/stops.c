// stops.c: finds the places where a gang may have lost lanes, and has much work ahead.
//
// Those are the start of a branch, the start of a round of a loop that lanes leave one by one, and
// what follows a way out. The walk goes backwards, and work counts only for the nearest stop before
// it: of a series of cheap cuts, only the last has one.
#include "lower/resume.h"

enum { WORTH_STOPPING = 100, MOST_CANDIDATES = 64 };

typedef struct finder {
    wf_module *module;
    const int64_t *weights;
    int deepest; // in loops
    wf_stop *stops;
    int count;
    int64_t heaviest;
    unsigned traits; // with no room for stops, the search only finds these and the heaviest
} finder;

// Puts a stop at the front of a block, if the work ahead is worth one. Returns the work that is
// left for an earlier one.
static int64_t offer(finder *f, wf_block *block, int64_t ahead, int depth) {
    if (ahead < WORTH_STOPPING || depth > f->deepest || f->count == MOST_CANDIDATES) return ahead;
    f->traits |= wf_gathering_trait(WF_GATHER_CUTS + (depth < 2 ? depth : 2));
    if (ahead > f->heaviest) f->heaviest = ahead;
    if (!f->stops) return 0;
    wf_block rest = *block;
    wf_block_take(block);
    wf_builder b = {f->module, block, rest.first->where};
    f->stops[MOST_CANDIDATES - ++f->count] =
        (wf_stop){wf_build(&b, WF_OP_BLOCK, WF_BOOL, 0, NULL), .weight = ahead};
    wf_block_splice(block, &rest);
    return 0;
}

static int64_t search(finder *f, wf_block *block, int depth, const wf_inst *loop);

static int64_t search_within(finder *f, wf_inst *inst, int depth) {
    if (!(wf_ops[inst->op].flags & WF_CONTROL) || wf_is_builtin_branch(inst) ||
        f->weights[inst->id] < WORTH_STOPPING)
        return f->weights[inst->id];
    if (inst->op == WF_OP_LOOP) {
        int64_t ahead = search(f, &inst->body, depth + 1, inst) * wf_guess_trips(inst);
        return wf_is_ragged(inst) ? offer(f, &inst->body, ahead, depth + 1) : ahead;
    }
    int64_t ahead = 0;
    for (int truth = 0; truth < 2; truth++) {
        wf_block *branch = truth ? &inst->body : &inst->otherwise;
        int64_t own = search(f, branch, depth, NULL);
        ahead += inst->op == WF_OP_IF && inst->varying ? offer(f, branch, own, depth) : own;
    }
    return ahead;
}

// Lanes that leave a loop straight from its body are made up for at the start of its next round.
static bool skips(const wf_inst *inst, const wf_inst *loop) {
    const wf_block *way_out = wf_ends_in_exit(&inst->body) ? &inst->body : &inst->otherwise;
    if (loop && wf_ends_in_exit(way_out)) return false;
    return wf_sheds_lanes(inst);
}

// `loop` is the one whose body the block is, if any.
static int64_t search(finder *f, wf_block *block, int depth, const wf_inst *loop) {
    wf_inst **statements = NULL;
    int count = 0;
    for (wf_inst *inst = wf_block_take(block); inst; inst = inst->next)
        WF_PUSH(&f->module->arena, statements, count, inst);
    int64_t ahead = 0;
    while (count--) {
        wf_inst *inst = statements[count];
        if (ahead >= WORTH_STOPPING && skips(inst, loop)) ahead = offer(f, block, ahead, depth);
        ahead += search_within(f, inst, depth);
        inst->next = block->first;
        *block = (wf_block){inst, block->last ? block->last : inst};
    }
    return ahead < WF_HEAVIEST ? ahead : WF_HEAVIEST;
}

static const int depths[] = {
    [WF_GATHER_CUTS] = 0, [WF_GATHER_LOOPS] = 1, [WF_GATHER_NESTS] = WF_MAX_NESTING};

unsigned wf_gathering_traits(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    wf_find_varying(lowered);
    finder f = {module, .weights = wf_weigh(module)};
    unsigned found = 0;
    for (int way = WF_GATHER_CUTS; way <= WF_GATHER_NESTS; way++) {
        f.deepest = depths[way];
        search(&f, &module->event->body, 0, NULL);
        found |= f.traits & wf_gathering_trait(way);
    }
    wf_forget_varying(lowered);
    return found;
}

int64_t wf_heaviest_stop(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    jmp_buf failure;
    module->arena.on_failure = &failure;
    if (setjmp(failure)) {
        module->arena.on_failure = NULL;
        return -1;
    }
    finder f = {module, wf_weigh(module), .deepest = WF_MAX_NESTING};
    search(&f, &module->event->body, 0, NULL);
    module->arena.on_failure = NULL;
    return f.heaviest;
}

static wf_inst *drop_if_unused(void *context, wf_builder *b, wf_inst *inst) {
    (void)context, (void)b;
    return inst->op == WF_OP_BLOCK && !inst->body.first && inst->bits ? NULL : inst;
}

// A stop must be worth far more than moving its state is. The slightest of the rest go next.
int wf_find_stops(wf_lowered *lowered, int most, wf_stop **out) {
    wf_module *module = &lowered->module;
    wf_find_varying(lowered);
    wf_stop *room = WF_NOTES(module, wf_stop, MOST_CANDIDATES);
    finder f = {module, wf_weigh(module), depths[lowered->recipe.schedule.gather], .stops = room};
    search(&f, &module->event->body, 0, NULL);
    wf_forget_varying(lowered);

    wf_stop *stops = *out = room + MOST_CANDIDATES - f.count;
    if (!wf_for_gpu(lowered)) wf_find_live(module, stops, f.count);
    for (int i = 0; i < f.count; i++) stops[i].weight -= WF_PARKING_COST * stops[i].state;
    int count = 0;
    for (int i = 0; i < f.count; i++) {
        int rank = 0;
        for (int other = 0; other < f.count; other++)
            rank += stops[other].weight > stops[i].weight - (other < i);
        stops[i].marker->bits = rank >= most || stops[i].weight < WORTH_STOPPING / 2;
    }
    for (int i = 0; i < f.count; i++)
        if (!stops[i].marker->bits) stops[count++] = stops[i];
    wf_rewrite(module, drop_if_unused, NULL);
    return count;
}
