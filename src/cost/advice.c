// advice.c: says what to change about the bottleneck.
//
// A schedule is recommended only once a trace of it has predicted a gain. Changes to the kernel or
// to its input are recommended where the trace shows their cause.
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/bits.h"
#include "base/unicode.h"
#include "base/units.h"
#include "cost/trace.h"
#include "lower/passes.h"

enum { MOST_ADVICE = 8, MOST_NAMED = 3 };
static const double worthwhile_gain = 1.15, notable = 0.2; // the second is a share of a cost

typedef struct adviser {
    const wf_trace *t;
    const wf_explain_request *request;
    wf_explanation *e;
    wf_status status;
    wf_error *err;
} adviser;

// Releases the text.
static const char *keep(adviser *a, wf_text *text) {
    const char *kept = text->failed ? NULL : wf_arena_copy(&a->e->arena, text->data, text->size);
    wf_text_release(text);
    if (!kept && !a->status) a->status = wf_out_of_memory(a->err);
    return kept;
}

static wf_advice *WF_PRINTF(2, 3) advise(adviser *a, const char *format, ...) {
    if (a->e->advice_count == MOST_ADVICE) return NULL;
    wf_text text = {0};
    va_list args;
    va_start(args, format);
    wf_text_vprintf(&text, format, args);
    va_end(args);
    wf_advice *advice = &a->e->advice[a->e->advice_count++];
    *advice = (wf_advice){keep(a, &text), NULL, NAN};
    return advice;
}

static int percent(double share) { return (int)lround(100 * share); }

static const char *place_of(adviser *a, const char *file, int line) {
    wf_text text = {0};
    wf_text_printf(&text, "line %d", line);
    if (strcmp(file, a->request->module->name) != 0) {
        wf_text_put(&text, " of ");
        wf_text_put_valid(&text, file);
    }
    const char *kept = keep(a, &text);
    return kept ? kept : "";
}

static const char *place_of_site(adviser *a, const wf_site *site) {
    return place_of(a, wf_location_file(site->where), wf_location_line(site->where));
}

// Traces the same events with one choice changed, and recommends that if it pays.
static void try_choice(adviser *a, size_t field, int value, const char *effect) {
    const wf_schedule *now = &a->t->code->recipe.schedule;
    if (a->status || a->t->cut_short || *(const int *)((const char *)now + field) == value) return;
    wf_schedule asked = a->request->recipe.schedule;
    *(int *)((char *)&asked + field) = value;
    wf_trace trial;
    wf_error why;
    wf_status status = wf_trace_take(&trial, a->request, &asked, a->t->events, &why);
    double gain = status || trial.cut_short ? 0 : a->t->seconds / trial.seconds;
    wf_trace_release(&trial);
    if (status == WF_ENOMEM || status == WF_ECANCELLED)
        a->status = wf_fail(a->err, status, "%s", why.message);
    if (gain < worthwhile_gain) return;

    wf_text text = {0};
    wf_schedule_print(&asked, a->request->profile->target.dialect, &text);
    const char *schedule = keep(a, &text);
    wf_advice *advice =
        !schedule
            ? NULL
            : advise(a, "Run with --schedule %s, %s. A trace of that predicts %s times the speed.",
                     schedule, effect, wf_spell_amount(gain).text);
    if (!advice) return;
    *advice = (wf_advice){advice->text, schedule, gain};
    for (; advice > a->e->advice && !(advice[-1].gain >= gain); advice--) {
        wf_advice lesser = advice[-1];
        advice[-1] = *advice;
        *advice = lesser;
    }
}

#define TRY_CHOICE(a, choice, value, effect) \
    try_choice(a, offsetof(wf_schedule, choice), value, effect)

// ---- Reading and transfer

static bool holds(wf_type narrow, wf_type type, wf_scalar value) {
    if (wf_type_is_float(type)) {
        double x = wf_double_of_bits(value);
        return isnan(x) || (double)(float)x == x;
    }
    return wf_scalar_wrap(narrow, value) == value &&
           (wf_type_is_signed(type) || (int64_t)value >= 0);
}

// The narrowest type that holds all of a column's values in the sample.
static wf_type narrowest(const wf_shape *shape, const wf_column *column, int32_t events) {
    static const wf_type integers[] = {WF_U8, WF_I8, WF_U16, WF_I16, WF_U32, WF_I32};
    bool floating = wf_type_is_float(shape->type);
    size_t count =
        (size_t)(shape->open ? column->offsets[events] : events) * (size_t)wf_shape_width(shape);
    for (size_t k = 0; count && k < (floating ? 1 : WF_COUNT_OF(integers)); k++) {
        wf_type narrow = floating ? WF_F32 : integers[k];
        size_t i = 0;
        if (wf_type_size(narrow) >= wf_type_size(shape->type)) break;
        while (i < count &&
               holds(narrow, shape->type, wf_scalar_load(shape->type, column->values, i)))
            i++;
        if (i == count) return narrow;
    }
    return shape->type;
}

static void on_wide_columns(adviser *a) {
    const wf_module *module = a->request->module;
    wf_text list = {0};
    double saved = 0;
    for (int i = 0, named = 0; i < module->input_count; i++) {
        const wf_input *input = &module->inputs[i];
        wf_type type = input->shape.type;
        wf_type narrow =
            narrowest(&input->shape, &a->request->sample->columns[i], a->request->sample->events);
        if (narrow == type) continue;
        saved += a->t->arrays[2 * i].found.size *
                 (1 - (double)wf_type_size(narrow) / (double)wf_type_size(type));
        if (named < MOST_NAMED)
            wf_text_printf(&list, "%s%s as %s", named ? ", " : "", input->name,
                           wf_type_name(narrow));
        if (named++ == MOST_NAMED) wf_text_put(&list, ", and others likewise");
    }
    const char *names = keep(a, &list);
    if (names && saved > notable * a->request->column_bytes)
        advise(a,
               "Declare %s. The sample's values all fit, and %d%% fewer bytes would move. Cast "
               "them back where the arithmetic needs the wider type.",
               names, percent(saved / a->request->column_bytes));
}

static void on_unused_columns(adviser *a) {
    const wf_module *module = a->request->module;
    double unused = 0, most = 0;
    const char *worst = NULL;
    for (int i = 0; i < module->input_count; i++) {
        if (module->inputs[i].unused) continue;
        const wf_locality *column = &a->t->arrays[2 * i].found;
        double bytes =
            column->size - column->accesses * (double)wf_type_size(module->inputs[i].shape.type);
        unused += fmax(bytes, 0);
        if (bytes > most) most = bytes, worst = column->name;
    }
    if (worst && unused > 2 * notable * a->request->column_bytes)
        advise(a,
               "The kernel never looks at %d%% of the bytes that are read, above all those of %s. "
               "Skim the events once with a rows output.",
               percent(unused / a->request->column_bytes), worst);
}

static bool is_of_kind(const char *path, const char *extension) {
    const char *found = path ? strcasestr(path, extension) : NULL;
    return found && !strchr(found, '/');
}

static void on_reading(adviser *a) {
    const char *path = a->request->first_file;
    wf_number_text rate = wf_spell_bytes(a->request->column_bytes / a->request->reading_seconds);
    bool fetches = a->request->packed_bytes > 0;
    if (fetches) {
        advise(a,
               "A core fetches %s of packed bytes a second for the device. Put the files on faster "
               "storage.",
               wf_spell_bytes(a->request->packed_bytes / a->request->reading_seconds).text);
    } else if (is_of_kind(path, ".csv") || is_of_kind(path, ".tsv") || is_of_kind(path, ".txt") ||
               is_of_kind(path, ".dat")) {
        advise(
            a,
            "A core parses only %s of values a second from this text. Convert it once to a binary "
            "file: fill a rows output with the inputs, and run with --rows OUTPUT=FILE.npz.",
            rate.text);
    } else if (is_of_kind(path, ".root") || is_of_kind(path, ".npz")) {
        advise(a,
               "A core unpacks %s of values a second. If the files are compressed with LZMA or "
               "zlib, rewrite the columns that you need once, with LZ4, zstd or no compression: a "
               "rows output with --rows OUTPUT=FILE.npz does that.",
               rate.text);
    }
    on_unused_columns(a);
    advise(
        a,
        "Reading keeps %d %s busy, and a faster kernel cannot help. Use more cores%s, or fill all "
        "the outputs that you need in one pass.",
        a->request->threads, a->request->threads == 1 ? "core" : "cores",
        !a->request->profile->is_gpu && is_of_kind(path, ".root")
            ? " or a GPU, which unpacks ROOT files itself"
            : "");
}

static void on_unpacking(adviser *a) {
    advise(
        a,
        "The device unpacks %s of values a second. If the files are compressed with LZMA, rewrite "
        "the columns that you need once, with zstd. Otherwise fill all the outputs that you need "
        "in one pass, or keep the columns on the device between runs.",
        wf_spell_bytes(a->request->column_bytes / a->request->unpacking_seconds).text);
    on_unused_columns(a);
}

static void on_transfer(adviser *a) {
    on_wide_columns(a);
    on_unused_columns(a);
    advise(a,
           "The device computes for only %d%% of the time that copying takes. Give it more work "
           "for each byte, keep the columns on it between runs, or use --device cpu, which copies "
           "nothing.",
           percent(a->t->kernel_seconds / a->t->limits[WF_LIMIT_TRANSFER]));
}

// ---- Memory

static void on_array(adviser *a, const wf_locality *array) {
    const wf_profile *profile = a->request->profile;
    int level = profile->cache_count - 1;
    while (level > 0 && profile->caches[level].bytes > array->footprint) level--;
    wf_number_text footprint = wf_spell_bytes(array->footprint),
                   cache = wf_spell_bytes(profile->caches[level].bytes);
    if (array->kind == WF_ARRAY_OUTPUT) {
        advise(a,
               "The fills of %s range over %s, and the L%d cache holds %s. Use fewer bins, or sort "
               "the events by bin.",
               array->name, footprint.text, level + 1, cache.text);
        return;
    }
    if (array->spatial < 0.5)
        advise(a,
               "Only %d%% of each %d-byte line of %s is used. Put the values that an event reads "
               "together side by side, along the last dimension, and leave out those that it does "
               "not read.",
               percent(array->spatial), profile->line_bytes, array->name);
    if (array->kind != WF_ARRAY_COLUMN && array->footprint > profile->caches[level].bytes)
        advise(a,
               "The job ranges over %s of %s, and the L%d cache holds %s. Use a narrower type or a "
               "coarser table, or order the events so that neighbours read the same rows.",
               footprint.text, array->name, level + 1, cache.text);
}

static void on_memory(adviser *a) {
    double columns = 0, tables = 0, all = a->t->limits[WF_LIMIT_MEMORY];
    for (const wf_locality *array = a->e->arrays; array < a->e->arrays + a->e->array_count;
         array++) {
        if (array->seconds > notable * all) on_array(a, array);
        if (array->kind == WF_ARRAY_COLUMN) columns += array->seconds;
        if (array->kind == WF_ARRAY_TABLE) tables += array->seconds;
    }
    if (tables > notable * all && (a->t->code->traits & WF_TRAIT_GRIDS)) {
        TRY_CHOICE(a, layout, WF_LAYOUT_CELLS,
                   "which copies the values that are read together to one place");
        TRY_CHOICE(a, layout, WF_LAYOUT_TILES, "which interleaves a grid's neighbouring lines");
        TRY_CHOICE(a, layout, WF_LAYOUT_ROWS, "which reads tables as they are");
    }
    if (columns > notable * all) on_wide_columns(a);
    if (!a->e->advice_count)
        advise(a, "The kernel runs at the speed of memory. Read fewer bytes, or fill more outputs "
                  "in the same pass.");
}

// ---- Arithmetic and divergence

// The library's function that takes the most time, over all its calls.
static void on_calls(adviser *a, double busy) {
    const wf_site *sites = a->t->sites, *end = sites + a->t->site_count, *dearest = NULL;
    double most = 0;
    for (const wf_site *site = sites; site < end; site++) {
        double time = 0;
        for (const wf_site *other = sites; site->callee && other < end; other++)
            if (other->callee && strcmp(other->callee, site->callee) == 0) time += other->busy;
        if (time > most || (dearest && time == most && site->busy > dearest->busy))
            most = time, dearest = site;
    }
    if (dearest && most > notable * busy)
        advise(a,
               "Calls of %s, as on %s, are %d%% of the arithmetic. Make fewer: keep a result that "
               "is needed again, use plain arithmetic where that will do, or look the result up in "
               "a table.",
               dearest->callee, place_of_site(a, dearest), percent(most / busy));
}

static void on_arithmetic(adviser *a) {
    const wf_trace *t = a->t;
    const wf_profile *profile = a->request->profile;
    double busy = t->limits[WF_LIMIT_ARITHMETIC] * t->events / (double)a->request->events;
    if (t->common_time > 2 * notable * busy)
        advise(a,
               "%d%% of the arithmetic gives the same values in every event. Work them out once, "
               "and pass them in as a param or a table.",
               percent(t->common_time / busy));
    on_calls(a, busy);
    if (t->division_time > notable * busy)
        advise(a,
               "Divisions and square roots are %d%% of the arithmetic. Multiply by a reciprocal "
               "that is found once, and compare squares in place of roots.",
               percent(t->division_time / busy));
    if (profile->is_gpu && t->double_time > 3 * notable * busy)
        advise(a,
               "Doubles are %d%% of the arithmetic, and this device does floats %s times as fast. "
               "Use float, constants such as 1.0f and the functions that end in f, where their "
               "precision will do.",
               percent(t->double_time / busy),
               wf_spell_amount(profile->float_rate / profile->double_rate).text);
    if (!wf_for_gpu(t->code) && t->lanes < profile->lanes)
        TRY_CHOICE(a, lanes, profile->lanes, "which fills the vector registers");

    const wf_line_cost *dearest = a->e->lines;
    for (int i = 1; i < a->e->line_count; i++)
        if (a->e->lines[i].share > dearest->share) dearest = &a->e->lines[i];
    if (!a->e->advice_count && a->e->line_count && dearest->number)
        advise(a,
               "The lanes have work, so only less of it will help. Start with %s, which takes %d%% "
               "of the time, and reject events as early as you can.",
               place_of(a, dearest->file, dearest->number), percent(dearest->share));
}

static void on_divergence(adviser *a) {
    const wf_trace *t = a->t;
    const wf_site *worst = t->sites;
    double lane_time = 0;
    for (const wf_site *site = t->sites; site < t->sites + t->site_count; site++) {
        lane_time += site->busy + site->idle;
        if (site->where.file && site->lost > (worst->where.file ? worst->lost : 0)) worst = site;
    }
    if (worst->where.file)
        advise(a,
               worst->loop ? "Lanes leave the loop on %s at different times, and wait for the "
                             "last: that wastes %d%% of their time. Order the events by how long "
                             "they take, or make each round an event of its own."
                           : "Lanes part ways on %s, and each waits while the others go their way: "
                             "that wastes %d%% of their time. Order the events so that neighbours "
                             "go the same way, or skim the rare ones and run them apart.",
               place_of_site(a, worst), percent(worst->lost / lane_time));
    if (t->code->traits & WF_TRAIT_RAGGED_LOOP)
        TRY_CHOICE(a, refill, WF_REFILL_QUARTER,
                   "so that lanes that have finished start new events");
    if (t->code->traits & WF_TRAIT_GATHERS)
        TRY_CHOICE(a, gather,
                   t->code->traits & WF_TRAIT_NEST_CUTS   ? WF_GATHER_NESTS
                   : t->code->traits & WF_TRAIT_LOOP_CUTS ? WF_GATHER_LOOPS
                                                          : WF_GATHER_CUTS,
                   "so that events wait at the costly parts until they fill the lanes");
    if (t->code->traits & WF_TRAIT_RAGGED_NEST)
        TRY_CHOICE(a, coalesce, WF_ON, "so that lanes that leave an inner loop go on at once");
    if (t->code->traits & WF_TRAIT_SPREADS)
        TRY_CHOICE(a, spread, t->code->spread ? WF_OFF : WF_ON,
                   t->code->spread ? "so that each lane has an event of its own"
                                   : "so that the lanes share the loops of one event");
    if (wf_for_gpu(t->code)) return;
    TRY_CHOICE(a, lanes, a->request->profile->lanes, "so that fewer events wait for one another");
    TRY_CHOICE(a, lanes, 1, "so that no event waits for another");
}

// ---- Atomics and launch

static void on_atomics(adviser *a) {
    const wf_module *module = a->request->module;
    for (int i = 0; i < module->output_count; i++) {
        const wf_fill_cost *cost = &a->e->outputs[i];
        if (cost->seconds <= notable * a->t->limits[WF_LIMIT_ATOMICS]) continue;
        if (module->outputs[i].field_count) {
            advise(a, "All rows of %s take their places from one counter. Write fewer, wider rows.",
                   cost->name);
        } else if (cost->global_atomics > 0) {
            advise(a,
                   "%s has %d cells, which are not all in a block's local memory, so an event "
                   "makes %s atomic additions in global memory. Use fewer bins%s.",
                   cost->name, wf_output_cells(&module->outputs[i]),
                   wf_spell_amount(cost->global_atomics).text,
                   module->outputs[i].weighted ? ", or no weights" : "");
        } else {
            advise(a,
                   "An event makes %s atomic additions to %s in local memory. Add up what goes to "
                   "one bin in a variable, and fill once.",
                   wf_spell_amount(cost->local_atomics).text, cost->name);
        }
    }
    if (a->t->code->recipe.schedule.bins != WF_BINS_BLOCK ||
        (a->t->code->traits & WF_TRAIT_MANY_BINS))
        TRY_CHOICE(a, bins, WF_BINS_TILED, "which gathers fills in local memory");
    TRY_CHOICE(a, replicas, a->t->lanes,
               "which gives each thread of a warp its own copy of the sums");
}

static void on_launch(adviser *a) {
    double latency = a->request->profile->launch_latency;
    if (a->t->limits[WF_LIMIT_LAUNCH] > 2 * latency)
        advise(a,
               "The job has too few events to fill the device, which takes %s. Split the work into "
               "more, shorter events: let event_number() choose the rounds of the outer loop.",
               wf_spell_amount(wf_events_to_fill(a->t)).text);
    else
        advise(
            a,
            "The job is over in less time than it takes to start. Put more events into each run%s.",
            a->request->profile->is_gpu ? ", or use --device cpu" : "");
}

wf_status wf_advise(const wf_trace *t, wf_explanation *e, wf_error *err) {
    static void (*const advisers[WF_LIMIT_COUNT])(adviser *) = {
        on_reading,    on_transfer, on_memory, on_arithmetic,
        on_divergence, on_atomics,  on_launch, on_unpacking};
    adviser a = {t, t->request, e, WF_OK, err};
    e->advice = WF_NEW(&e->arena, wf_advice, MOST_ADVICE);
    if (!e->advice) return wf_out_of_memory(err);
    advisers[t->bottleneck](&a);
    return a.status;
}
