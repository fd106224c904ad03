// forecast.c: climbs from the usual schedule, along the choices that a trace's scores point to.
#include "cost/forecast.h"

#include <math.h>
#include <string.h>

#include "cost/trace.h"
#include "device/host.h"
#include "lower/data.h"
#include "lower/passes.h"

// In a trace's work. All traces together may take about a twentieth of the time of a compile, and
// a hundredth of the time that the first predicts for the job. Patience allows several times that.
enum { WORK_FOR_TRACE = 1 << 19, ALLOWANCE = 5 << 20, ALLOWANCE_PER_INSTRUCTION = 200 };
enum { ALLOWANCE_PER_SECOND = 1 << 20, MOST_SECONDS = 100, ALLOWANCE_FOR_PATIENCE = 2 * ALLOWANCE };

enum { ALLOWANCE_FOR_IDLE_LANES = 12 << 20 }; // where most is to be won

// A trace packs the tables, which must not take long beside the job. A layout may copy a table
// several times over.
enum { SLIGHT_BYTES = 16 << 20, BYTES_PER_EVENT = 2, COPIES = 8, MOST_TO_PACK = 512 << 20 };
enum { MOST_REGISTERS = 8, AMPLE_INLINING = 4096 };

// A CPU needs only a fair sample, since it compiles its best plan only for a job that is long
// enough. A GPU compiles for any.
enum { FEWEST_ON_CPU = 1 << 10, FEWEST_ON_GPU = 1 << 20 };

// Refilling scatters a warp's reads, so it needs events of so many operations, and several for
// each lane.
enum { REFILLED_ON_GPU = 500, FEWEST_ROUNDS = 4, FEWEST_GATHERED_ON_GPU = 16 };

// Work of so many times an event's operations matters even if no event of a sample gets to it. To
// gather for it is worth a slight loss.
enum { UNSEEN_WORK = 100 };
static const double insured = 0.95;

// A GPU's model is the rougher, since it knows nothing of occupancy.
static const double clear_gain = 1.12, clear_gain_on_gpu = 1.3;
static const double some = 0.05, notable = 0.1, much = 0.25, nearly_all = 0.7; // scores

// On a CPU the model underrates two changes. A second register halves the branches that a core
// guesses wrong, and events that are not sorted read their lists in order.
static const double slight_gain = 1.02;

// Seconds: for any kernel, and for each operation of each register.
static const double least_compiling = 0.2, compiling_each = 4e-4;
static const double slightly_longer = 1.1, worth_any_compile = 1.5; // the second is a gain

// What is kept of a trace.
typedef struct reading {
    wf_forecast forecast;
    wf_schedule made; // with every choice made
    unsigned traits;
    bool flat, cut_short;
    double events, seconds;
    double operations; // for each event
    double rounds;     // the events of the job for each lane of the device
    double arrays;     // bytes of a gang's large local arrays
    double sorting;    // a score
    bool scatters;     // a sort would
} reading;

typedef struct forecaster {
    wf_explain_request request;
    wf_ambition ambition;
    reading best;
    double most_compiling;
    double heaviest; // the most work that lies behind one branch
    int64_t allowance, most_for_trace;
} forecaster;

static void find_scores(const wf_trace *t, double *scores) {
    double summing = t->summing_time * (double)t->request->events / t->events;
    scores[WF_CONCERN_ARITHMETIC] = t->limits[WF_LIMIT_ARITHMETIC] - summing;
    scores[WF_CONCERN_SUMMING] = summing;
    scores[WF_CONCERN_DIVERGENCE] = t->limits[WF_LIMIT_DIVERGENCE];
    scores[WF_CONCERN_LATENCY] = t->stalled;
    scores[WF_CONCERN_BINS] = t->limits[WF_LIMIT_ATOMICS];
    scores[WF_CONCERN_LAUNCH] = t->limits[WF_LIMIT_LAUNCH];
    for (const wf_array *array = t->arrays; array < t->arrays + t->array_count; array++)
        scores[array->found.kind == WF_ARRAY_COLUMN   ? WF_CONCERN_COLUMNS
               : array->found.kind == WF_ARRAY_OUTPUT ? WF_CONCERN_BINS
                                                      : WF_CONCERN_TABLES] += array->found.seconds;
    // A launch takes nothing from the others' shares, so that they are those of a job of any size.
    double launch = scores[WF_CONCERN_LAUNCH], kernel = t->kernel_seconds;
    for (int i = 0; i < WF_CONCERNS; i++) scores[i] = kernel > 0 ? scores[i] / kernel : 0;
    scores[WF_CONCERN_LAUNCH] = launch > 0 ? launch / (launch + kernel) : 0;
}

static double code_size(const wf_lowered *code, const wf_block *block) {
    double size = 0;
    WF_EACH (inst, block) {
        bool repeated = code->registers && (inst->varying || !wf_yields_value(inst));
        size += wf_cost(inst) * (repeated ? code->registers >> wf_is_paired(code, inst) : 1) +
                code_size(code, &inst->body) + code_size(code, &inst->otherwise);
    }
    return size;
}

static reading reading_of(const wf_trace *t, const wf_schedule *asked) {
    reading r = {{.schedule = *asked},
                 t->code->recipe.schedule,
                 t->code->traits,
                 t->flat,
                 t->cut_short,
                 t->events,
                 .seconds = t->kernel_seconds};
    double events = (double)t->request->events;
    r.scatters = wf_sorting_scatters(t->code);
    r.operations = t->operations / t->events;
    r.arrays = (double)t->code->array_bytes;
    r.rounds = events / wf_events_to_fill(t);
    if (!t->cut_short) r.forecast.seconds_each = r.seconds / events;
    find_scores(t, r.forecast.scores);
    r.forecast.compiling = least_compiling;
    WF_EACH_FUNCTION (function, &t->code->module)
        r.forecast.compiling += compiling_each * code_size(t->code, &function->body);
    if (t->sorting_time) r.sorting = t->sorting_time * events / t->events / t->kernel_seconds;
    return r;
}

// Every trace after the first has the first one's events.
static bool take_reading(forecaster *f, const wf_schedule *asked, reading *out) {
    if (f->allowance <= 0) return false;
    f->request.most_work =
        (uint64_t)(f->allowance < f->most_for_trace ? f->allowance : f->most_for_trace);
    wf_trace t;
    bool taken = wf_trace_take(&t, &f->request, asked, f->best.events, NULL) == WF_OK;
    if (taken) *out = reading_of(&t, asked);
    if (taken && out == &f->best) {
        f->heaviest = (double)wf_heaviest_stop(t.code);
        taken = f->heaviest >= 0;
    }
    f->allowance -= (int64_t)t.work;
    wf_trace_release(&t);
    return taken;
}

// Two traces may not have had the same events: one was cut short, or its lanes took events ahead.
// Both schedules do about the same operations, so those tell how much of the job each has seen.
static void make_comparable(const forecaster *f, reading *r) {
    bool same_events = !r->cut_short && !f->best.cut_short && r->events == f->best.events;
    if (same_events || !(r->operations > 0)) return;
    // Moving events into queues takes operations too, which may be why this one alone was cut
    // short.
    if (r->cut_short && !f->best.cut_short && r->operations > f->best.operations) return;
    r->seconds *= f->best.operations / r->operations;
    r->operations = f->best.operations;
    r->forecast.seconds_each = f->best.forecast.seconds_each * r->seconds / f->best.seconds;
}

static bool has_unseen_work(const forecaster *f) {
    return f->heaviest > UNSEEN_WORK * f->best.operations;
}

static double least_gain(const forecaster *f, const reading *r) {
    if (f->request.profile->is_gpu) return clear_gain_on_gpu;
    if (r->made.gather != WF_OFF && f->best.made.gather == WF_OFF && has_unseen_work(f))
        return insured;
    if (r->made.lanes == 1 && f->best.made.spread != WF_ON) return 1;
    int width = wf_isa_lanes(r->made.isa);
    bool underrated = (f->best.made.lanes == width && r->made.lanes > width) ||
                      (f->best.made.sort == WF_ON && r->made.sort != WF_ON && r->made.lanes > 1);
    return underrated ? slight_gain : clear_gain;
}

// Returns false if the user has made that choice.
static bool ask(const forecaster *f, wf_schedule *asked, size_t field, int value) {
    if (*(const int *)((const char *)&f->request.recipe.schedule + field)) return false;
    *(int *)((char *)asked + field) = value;
    return true;
}

static bool try_choice(forecaster *f, size_t field, int value) {
    wf_schedule asked = f->best.forecast.schedule;
    if (!ask(f, &asked, field, value)) return false;
    reading r;
    if (!take_reading(f, &asked, &r)) return false;
    make_comparable(f, &r);
    if (!(r.seconds * least_gain(f, &r) < f->best.seconds)) return false;
    double saved = f->best.seconds - r.seconds, longer = r.forecast.compiling - f->most_compiling;
    if (longer > fmax(saved, 0) && r.seconds * worth_any_compile > f->best.seconds) return false;
    f->most_compiling = fmax(f->most_compiling, r.forecast.compiling);
    r.events = f->best.events;
    f->best = r;
    return true;
}

#define TRY_CHOICE(f, choice, value) try_choice(f, offsetof(wf_schedule, choice), value)

static double score(const forecaster *f, wf_concern concern) {
    return f->best.forecast.scores[concern];
}

// Idle lanes also wait for latencies, so this leaves those out.
static double idle_share(const forecaster *f) {
    double idle = score(f, WF_CONCERN_DIVERGENCE);
    return idle ? idle / (idle + score(f, WF_CONCERN_ARITHMETIC) + score(f, WF_CONCERN_SUMMING))
                : 0;
}

static double table_bytes(const wf_explain_request *r) {
    double bytes = 0;
    for (int i = 0; i < r->module->table_count; i++)
        bytes += (double)r->bindings->tables[i].rows *
                 (double)wf_shape_bytes(r->module->tables[i].shape);
    return bytes;
}

static bool may_pack(const wf_explain_request *r, double bytes) {
    return bytes <= fmin(SLIGHT_BYTES + BYTES_PER_EVENT * (double)r->events, MOST_TO_PACK);
}

static bool may_refill(const forecaster *f) {
    return (f->best.traits & WF_TRAIT_RAGGED_LOOP) && f->best.rounds >= FEWEST_ROUNDS &&
           (!f->request.profile->is_gpu || f->best.operations >= REFILLED_ON_GPU);
}

static void choose_order(forecaster *f) {
    const reading *now = &f->best;
    if (now->made.flatten == WF_ON && !now->flat) TRY_CHOICE(f, flatten, WF_OFF);
    if (now->flat) return;
    if ((now->traits & WF_TRAIT_LENGTHS) && !now->scatters && now->made.spread != WF_ON) {
        if (now->made.sort == WF_ON ? now->sorting > some : idle_share(f) > much)
            TRY_CHOICE(f, sort, now->made.sort == WF_ON ? WF_OFF : WF_ON);
    }
    if ((now->traits & WF_TRAIT_RAGGED_NEST) && idle_share(f) > much)
        TRY_CHOICE(f, coalesce, now->made.coalesce == WF_ON ? WF_OFF : WF_ON);
    if (now->made.sort == WF_ON || now->made.spread == WF_ON) return; // refilling undoes both
    if (now->made.refill != WF_OFF) {
        if (idle_share(f) > much) TRY_CHOICE(f, refill, WF_OFF);
    } else if (may_refill(f) && idle_share(f) > much) {
        if (f->allowance < 2 * WORK_FOR_TRACE) f->allowance = 2 * WORK_FOR_TRACE;
        TRY_CHOICE(f, refill, WF_REFILL_QUARTER);
    }
}

// Stops in loops cost every round something, so they must do better than those outside.
static void choose_gathering(forecaster *f) {
    bool on_gpu = f->request.profile->is_gpu;
    if (idle_share(f) < (on_gpu ? much : notable) && (on_gpu || !has_unseen_work(f))) return;
    if (on_gpu && (f->best.rounds < FEWEST_GATHERED_ON_GPU ||
                   fmax(f->best.operations, f->heaviest) < REFILLED_ON_GPU))
        return;
    unsigned traits = f->best.traits;
    for (int way = WF_GATHER_CUTS; way <= WF_GATHER_NESTS; way++)
        if ((traits & wf_gathering_trait(way)) &&
            (f->best.made.gather == WF_OFF || idle_share(f) > notable))
            TRY_CHOICE(f, gather, way);
    if (f->best.made.gather != WF_OFF && f->best.made.sort == WF_ON && f->best.sorting > some)
        TRY_CHOICE(f, sort, WF_OFF);
}

static void choose_spreading(forecaster *f) {
    bool adds_runs = (f->best.traits & WF_TRAIT_FILLS_IN_TURN) && !f->request.profile->is_gpu;
    if ((f->best.traits & WF_TRAIT_SPREADS) &&
        (idle_share(f) > much || f->best.rounds < 1 || adds_runs))
        TRY_CHOICE(f, spread, f->best.made.spread == WF_ON ? WF_OFF : WF_ON);
}

static void choose_layout(forecaster *f) {
    if (!(f->best.traits & WF_TRAIT_GRIDS) || score(f, WF_CONCERN_TABLES) < much ||
        !may_pack(&f->request, COPIES * table_bytes(&f->request)))
        return;
    if (!TRY_CHOICE(f, layout, WF_LAYOUT_CELLS)) TRY_CHOICE(f, layout, WF_LAYOUT_TILES);
}

// The model leaves out local arrays' use of the caches, so it cannot judge a gang with larger ones.
static bool may_widen(const forecaster *f) {
    return f->ambition == WF_PATIENT && f->best.arrays <= f->request.profile->caches[0].bytes;
}

// A copy of a function at each call is slow to compile, and pays where its arguments fold it.
static void choose_inlining(forecaster *f) {
    if (f->best.traits & WF_TRAIT_CALLS) TRY_CHOICE(f, inlining, AMPLE_INLINING);
}

// A kernel that the usual rules leave in one lane has arrays that are too large for more.
static void choose_lanes(forecaster *f) {
    const int *lanes = &f->best.made.lanes, width = wf_isa_lanes(f->best.made.isa), usual = *lanes;
    if (usual == 1) return;
    while (may_widen(f) && *lanes < MOST_REGISTERS * width &&
           (*lanes == width || score(f, WF_CONCERN_LATENCY) > notable))
        if (!TRY_CHOICE(f, lanes, 2 * *lanes)) break;
    while (*lanes <= usual && *lanes > width && idle_share(f) > much)
        if (!TRY_CHOICE(f, lanes, *lanes / 2)) break;
    // One lane is the plainest schedule, and no default may lose to it.
    if (idle_share(f) < much && score(f, WF_CONCERN_LATENCY) < nearly_all) return;
    if (f->allowance < ALLOWANCE) f->allowance = ALLOWANCE;
    TRY_CHOICE(f, lanes, 1);
}

// An estimate only guesses how slow a card's doubles are.
static void choose_window(forecaster *f) {
    if (f->request.profile->origin != WF_PROFILE_ESTIMATED && score(f, WF_CONCERN_SUMMING) > much)
        TRY_CHOICE(f, window, WF_WINDOW_INTEGER);
}

static void climb(forecaster *f) {
    const wf_profile *profile = f->request.profile;
    f->allowance += (int64_t)(ALLOWANCE_PER_SECOND * fmin(f->best.seconds, MOST_SECONDS));
    bool on_cpu = profile->target.dialect == WF_DIALECT_C;
    bool patient = on_cpu && f->ambition == WF_PATIENT;
    if (f->allowance < 0) f->allowance = 0;
    if (idle_share(f) > much) f->allowance += ALLOWANCE_FOR_IDLE_LANES;
    if (patient) f->allowance += ALLOWANCE_FOR_PATIENCE;
    f->most_compiling = patient ? INFINITY : slightly_longer * f->best.forecast.compiling;
    choose_order(f);
    if (!f->best.flat) choose_gathering(f);
    if (!f->best.flat) choose_spreading(f);
    choose_layout(f);
    if (on_cpu) choose_lanes(f);
    if (patient) choose_inlining(f);
    if (profile->is_gpu) choose_window(f);
}

bool wf_forecast_suits(const wf_target *target, uint64_t events, bool resident) {
    return !resident && events >= (target->dialect == WF_DIALECT_C ? FEWEST_ON_CPU : FEWEST_ON_GPU);
}

bool wf_forecast_make(const wf_explain_request *request, wf_ambition ambition, wf_forecast *out) {
    wf_chunk sample = *request->sample;
    if (sample.events > WF_FORECAST_EVENTS) sample.events = WF_FORECAST_EVENTS;
    forecaster f = {*request, ambition,
                    .allowance = ALLOWANCE +
                                 (int64_t)ALLOWANCE_PER_INSTRUCTION * request->module->inst_count};
    f.most_for_trace = f.allowance;
    f.request.sample = &sample;
    f.request.work = WORK_FOR_TRACE;
    f.request.threads = request->profile->compute_units;
    f.best.forecast.schedule = request->recipe.schedule;

    wf_float_mode saved = wf_float_mode_enter();
    bool made = may_pack(request, table_bytes(request)) &&
                take_reading(&f, &request->recipe.schedule, &f.best);
    bool climbs = ambition != WF_SCORES_ONLY &&
                  wf_forecast_suits(&request->profile->target, request->events, request->resident);
    if (made && climbs) climb(&f);
    wf_float_mode_leave(&saved);
    *out = f.best.forecast;
    return made && !(request->cancelled && *request->cancelled);
}
