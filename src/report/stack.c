// stack.c: stacks the simulated samples under the data.
//
// The band adds in quadrature the simulation's statistical error and each source of variation. Two
// variations whose names differ only by "up" and "down" are one source, which counts with its
// greater shift in each direction.
#include "report/stack.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "report/phrases.h"

enum { MOST_BINS = 200, MOST_CHARTS = 64, MOST_VARIATIONS = 1024 };

typedef struct curve {
    const char *name;
    double *values;
} curve;

typedef struct curves {
    curve *items;
    int count;
} curves;

typedef struct stacker {
    wf_arena arena;
    jmp_buf on_failure;
    const wf_result *result;
    const wf_output *output;
    int index, variation_axis;
    int32_t nominal;
    wf_grouping bins;
    wf_box box; // of the chart, along the other axes
    const wf_chart_taker *taker;
    int charts;
} stacker;

static double *new_values(stacker *s) {
    return WF_NEW(&s->arena, double, (size_t)s->bins.count + 1);
}

static double *curve_for(stacker *s, curves *all, const char *name) {
    for (int i = 0; i < all->count; i++)
        if (strcmp(all->items[i].name, name) == 0) return all->items[i].values;
    WF_PUSH(&s->arena, all->items, all->count, ((curve){name, new_values(s)}));
    return all->items[all->count - 1].values;
}

static wf_figure figure_of(const wf_page *page, const wf_dataset *dataset, int output) {
    return (wf_figure){page, dataset->scaled->tally, &dataset->scaled->outputs[output], output};
}

static wf_box in_variation(wf_box box, int axis, int32_t bin) {
    if (axis >= 0) box.begin[axis] = bin, box.end[axis] = bin + 1;
    return box;
}

// `variances` may be NULL.
static void add_bins(const stacker *s, const wf_dataset *dataset, int32_t variation, double sign,
                     double *values, double *variances) {
    wf_figure figure = figure_of(NULL, dataset, s->index);
    wf_box box = in_variation(s->box, s->variation_axis, variation);
    for (int i = 0; i < s->bins.count; i++) {
        wf_box_select(&box, s->output, &s->bins, i);
        values[i] += sign * wf_region_of(&figure, &box).value;
        if (variances && s->output->kind == WF_OUTPUT_HISTOGRAM)
            variances[i] += pow(wf_region_error(&figure, &box), 2);
    }
}

// A variation that a sample never fills does not apply to it.
static void add_own_shifts(stacker *s, const wf_dataset *dataset, const double *nominal,
                           curves *shifts) {
    const wf_axis *axis = &s->output->axes[s->variation_axis];
    wf_figure figure = figure_of(NULL, dataset, s->index);
    for (int32_t bin = 0; bin < axis->bins && bin < MOST_VARIATIONS; bin++) {
        wf_box all = in_variation(wf_box_of_slots(s->output), s->variation_axis, bin);
        if (bin == s->nominal || !wf_region_of(&figure, &all).filled) continue;
        double *shift = curve_for(s, shifts, axis->names[bin]);
        add_bins(s, dataset, bin, 1, shift, NULL);
        for (int i = 0; i < s->bins.count; i++) shift[i] -= nominal[i];
    }
}

// Samples that are a variation stand in for all the nominal ones of their process.
static void add_sample_shift(stacker *s, const wf_dataset *dataset, curves *processes,
                             curves *shifts) {
    double *shift = curve_for(s, shifts, dataset->variation);
    add_bins(s, dataset, s->nominal, 1, shift, NULL);
    for (const wf_dataset *other = s->result->datasets; other < dataset; other++)
        if (other->variation && strcmp(other->variation, dataset->variation) == 0 &&
            strcmp(other->process, dataset->process) == 0)
            return;
    const double *nominal = curve_for(s, processes, dataset->process);
    for (int i = 0; i < s->bins.count; i++) shift[i] -= nominal[i];
}

static size_t stem_of(const char *name) {
    size_t size = strlen(name);
    if (size >= 2 && strcasecmp(name + size - 2, "up") == 0) return size - 2;
    return size >= 4 && strcasecmp(name + size - 4, "down") == 0 ? size - 4 : size;
}

static int partner_of(const curves *shifts, int index) {
    const char *name = shifts->items[index].name;
    size_t stem = stem_of(name);
    for (int i = 0; name[stem] && i < shifts->count; i++) {
        const char *other = shifts->items[i].name;
        if (i != index && stem_of(other) == stem && other[stem] && !memcmp(name, other, stem))
            return i;
    }
    return index;
}

// Turns the variances in `low` and `high` into the band's edges.
static void find_band(const stacker *s, const curves *shifts, const double *total, double *low,
                      double *high) {
    for (int k = 0; k < shifts->count; k++) {
        int partner = partner_of(shifts, k);
        for (int i = 0; partner >= k && i < s->bins.count; i++) {
            double a = shifts->items[k].values[i], b = shifts->items[partner].values[i];
            low[i] += pow(fmin(fmin(a, b), 0), 2);
            high[i] += pow(fmax(fmax(a, b), 0), 2);
        }
    }
    for (int i = 0; i < s->bins.count; i++) {
        low[i] = total[i] - sqrt(low[i]);
        high[i] = total[i] + sqrt(high[i]);
    }
}

static double *ratio_of(stacker *s, const double *values, const double *total) {
    double *ratio = new_values(s);
    for (int i = 0; i < s->bins.count; i++) ratio[i] = total[i] > 0 ? values[i] / total[i] : NAN;
    return ratio;
}

static const double *edges_of(stacker *s) {
    const wf_axis *axis = &s->output->axes[s->bins.axis];
    double *edges = new_values(s);
    for (int i = 0; i <= s->bins.count; i++) {
        int32_t bin = i == s->bins.count ? axis->bins : i * s->bins.size;
        bool is_centred = axis->names || axis->kind == WF_AXIS_INTEGER;
        edges[i] = (axis->edges ? axis->edges[bin] : bin) - (is_centred ? 0.5 : 0);
    }
    return edges;
}

typedef struct contents {
    curves processes, shifts;
    double *total, *low, *high;
    double *data, *errors; // NULL if there are none
} contents;

static contents gather(stacker *s) {
    contents c = {.total = new_values(s), .low = new_values(s), .high = new_values(s)};
    const wf_dataset *all = s->result->datasets, *end = all + s->result->dataset_count;
    for (const wf_dataset *dataset = all; dataset < end; dataset++) {
        if (dataset->variation) continue;
        if (dataset->is_data) {
            if (!c.data) c.data = new_values(s), c.errors = new_values(s);
            add_bins(s, dataset, s->nominal, 1, c.data, c.errors);
            continue;
        }
        double *own = new_values(s), *process = curve_for(s, &c.processes, dataset->process);
        add_bins(s, dataset, s->nominal, 1, own, c.low);
        for (int i = 0; i < s->bins.count; i++) process[i] += own[i], c.total[i] += own[i];
        if (s->variation_axis >= 0) add_own_shifts(s, dataset, own, &c.shifts);
    }
    for (const wf_dataset *dataset = all; dataset < end; dataset++)
        if (dataset->variation && !dataset->is_data)
            add_sample_shift(s, dataset, &c.processes, &c.shifts);
    memcpy(c.high, c.low, (size_t)s->bins.count * sizeof *c.high);
    find_band(s, &c.shifts, c.total, c.low, c.high);
    for (int i = 0; c.data && i < s->bins.count; i++) c.errors[i] = sqrt(c.errors[i]);
    return c;
}

static const char *const *tips_of(stacker *s, const contents *c) {
    const char **tips = WF_NEW(&s->arena, const char *, (size_t)s->bins.count);
    for (int i = 0; i < s->bins.count; i++) {
        wf_error tip;
        wf_error_set(&tip, "simulation %s +%s -%s%s%s", wf_brief(c->total[i], 4).text,
                     wf_brief(c->high[i] - c->total[i], 3).text,
                     wf_brief(c->total[i] - c->low[i], 3).text, c->data ? ", data " : "",
                     c->data ? wf_brief(c->data[i], 4).text : "");
        tips[i] = wf_arena_copy(&s->arena, tip.message, strlen(tip.message));
    }
    return tips;
}

// The last process of the list lies at the bottom.
static void draw(stacker *s, const char *title) {
    contents c = gather(s);
    int count = c.processes.count;
    wf_series *series = WF_NEW(&s->arena, wf_series, (size_t)count + 2), ratios[2];
    wf_series base = {WF_SERIES_STACK, .count = s->bins.count, .edges = edges_of(s)};
    const double *floor = new_values(s);
    for (int k = count; k--;) {
        double *top = c.processes.items[k].values;
        for (int i = 0; i < s->bins.count; i++) top[i] += floor[i];
        series[k] = base;
        series[k].name = c.processes.items[k].name, series[k].floor = floor, series[k].y = top;
        floor = top;
    }
    wf_series band = base, data = base;
    band.style = WF_SERIES_BAND, band.colour = data.colour = WF_COLOUR_OF_INK;
    data.style = WF_SERIES_POINTS;
    ratios[0] = band, ratios[1] = data;
    ratios[0].floor = ratio_of(s, c.low, c.total), ratios[0].y = ratio_of(s, c.high, c.total);
    band.name = "uncertainty", band.floor = c.low, band.y = c.high;
    band.tips = s->taker->tips ? tips_of(s, &c) : NULL;
    if (c.processes.count) series[count++] = band;
    if (c.data) {
        data.name = "data", data.y = c.data, data.errors = c.errors;
        series[count++] = data;
        ratios[1].y = ratio_of(s, c.data, c.total),
        ratios[1].errors = ratio_of(s, c.errors, c.total);
    }
    const wf_axis *axis = &s->output->axes[s->bins.axis];
    wf_chart_axis x = {axis->label ? axis->label : axis->name, axis->kind == WF_AXIS_LOGARITHMIC,
                       .whole = axis->kind == WF_AXIS_INTEGER, .names = axis->names,
                       .count = axis->bins};
    wf_chart ratio = {.x = x,
                      .y = {"ratio", .low = 0.25, .high = 1.75},
                      .series = ratios,
                      .series_count = c.data ? 2 : 1};
    wf_chart chart = {title, .x = x, .series = series, .series_count = count,
                      .below = c.processes.count ? &ratio : NULL};
    s->taker->take(s->taker->context, &chart, true);
}

// Each category of the other axes has a chart, and numeric ones are summed over.
static void draw_each(stacker *s, int axis, const char *title) {
    if (axis == s->output->axis_count) {
        s->charts++;
        draw(s, title);
        return;
    }
    const wf_axis *along = &s->output->axes[axis];
    if (!along->names || axis == s->bins.axis || axis == s->variation_axis) {
        draw_each(s, axis + 1, title);
        return;
    }
    for (int32_t bin = 0; bin < along->bins && s->charts < MOST_CHARTS; bin++) {
        wf_error longer;
        wf_error_set(&longer, "%s, %s", title, along->names[bin]);
        s->box = in_variation(s->box, axis, bin);
        draw_each(s, axis + 1, longer.message);
    }
}

static wf_status try_to_draw(stacker *s, wf_error *err) {
    if (setjmp(s->on_failure)) return wf_out_of_memory(err);
    s->arena.on_failure = &s->on_failure;
    draw_each(s, 0, s->output->name);
    return WF_OK;
}

typedef struct noting {
    const wf_chart_taker *taker;
    const char *note;
} noting;

static void take_with_note(void *context, const wf_chart *chart, bool can_be_log) {
    const noting *n = context;
    wf_chart noted = *chart;
    noted.note = n->note;
    n->taker->take(n->taker->context, &noted, can_be_log);
}

wf_status wf_stacks_of(const wf_result *result, int index, const wf_chart_taker *taker,
                       wf_error *err) {
    wf_figure first = figure_of(NULL, result->datasets, index);
    const wf_output *output = first.output;
    if (!output->axis_count) return WF_OK;
    if (!wf_figure_adds(&first) || wf_key_axes(output)) {
        for (size_t i = 0; i < result->dataset_count; i++) {
            wf_figure figure = figure_of(NULL, &result->datasets[i], index);
            noting n = {taker, result->datasets[i].name};
            WF_TRY(wf_charts_of(&figure, &(wf_chart_taker){take_with_note, &n, false}, err));
        }
        return WF_OK;
    }
    stacker s = {.result = result, output, index, .box = wf_box_of_slots(output), .taker = taker};
    s.variation_axis = output->axis_count > 1 ? wf_variation_axis(output, &s.nominal) : -1;
    int x = s.variation_axis == 0;
    for (int i = output->axis_count; i--;)
        if (!output->axes[i].names) x = i;
    s.bins = wf_group_bins(output, x, output->axes[x].names ? output->axes[x].bins : MOST_BINS);
    wf_status status = try_to_draw(&s, err);
    wf_arena_release(&s.arena);
    return status;
}

static void say_yield(wf_figure figure) {
    const wf_page *page = figure.page;
    if (!figure.output->axis_count) {
        wf_say_value(&figure);
        return;
    }
    int32_t nominal;
    int axis = wf_variation_axis(figure.output, &nominal);
    wf_box box = in_variation(wf_box_of_slots(figure.output), axis, nominal);
    wf_region region = wf_region_of(&figure, &box);
    wf_text_put(page->out, wf_region_text(&figure, &region, 6).text);
    if (figure.output->kind == WF_OUTPUT_HISTOGRAM)
        wf_text_printf(page->out, " %s %s", wf_glyph(page, "±", "+-"),
                       wf_brief(wf_region_error(&figure, &box), 3).text);
}

void wf_say_yield(const wf_page *page, const wf_dataset *dataset, int index) {
    wf_dense_view view;
    if (wf_view_open(&view, dataset->scaled->tally, index, NULL)) {
        page->out->failed = true;
    } else {
        say_yield(wf_figure_of_view(page, &view));
    }
    wf_view_close(&view);
}
