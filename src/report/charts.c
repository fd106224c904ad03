// charts.c: one axis is a histogram or points, and two are a map, or series if one is a few
// categories. Further axes of categories give a chart each, and numeric ones are projected out.
#include "report/charts.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SERIES = 10, MOST_BAR_SERIES = 4, MOST_PANELS = 24, MOST_TIPS = 900 };
enum { MOST_STEPS = 1000, MOST_MAP_CELLS_ALONG = 200 };

// A box of the output's cells, and which axes of it are still to be shown.
typedef struct view {
    const wf_figure *figure;
    const wf_chart_taker *taker;
    wf_arena *arena; // jumps on failure
    const char *title;
    wf_box box;
    int axes[WF_MAX_AXES], rank;
    bool projected;
} view;

static const char *phrase(const view *v, const char *format, ...) WF_PRINTF(2, 3);
static const char *phrase(const view *v, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = WF_NEW(v->arena, char, size);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

// One axis as a chart shows it: in groups of bins, if it has more than there is room for.
typedef struct side {
    const wf_axis *axis;
    wf_grouping groups;
    double *edges;
    wf_chart_axis drawn;
} side;

static int32_t first_bin(const side *s, int group) {
    return group < s->groups.count ? group * s->groups.size : s->axis->bins;
}

static side side_of(const view *v, int index, int room) {
    const wf_output *output = v->figure->output;
    const wf_axis *axis = &output->axes[index];
    side s = {axis,
              wf_group_bins(output, index, axis->names ? axis->bins : room),
              NULL,
              {axis->label, axis->kind == WF_AXIS_LOGARITHMIC,
               .whole = axis->kind == WF_AXIS_INTEGER, .names = axis->names, .count = axis->bins}};
    if (axis->names) return s;
    if (!axis->label) s.drawn.label = axis->name;
    if (!s.drawn.label && output->axis_count > 2) s.drawn.label = phrase(v, "axis %d", index + 1);
    s.edges = WF_NEW(v->arena, double, (size_t)s.groups.count + 1);
    for (int i = 0; i <= s.groups.count; i++)
        s.edges[i] = axis->edges[first_bin(&s, i)] - (s.drawn.whole ? 0.5 : 0);
    return s;
}

static const char *name_group(const view *v, const side *s, int group) {
    if (s->axis->names) return s->axis->names[group];
    wf_number_text low = wf_edge_text(s->axis, first_bin(s, group), s->groups.size);
    if (s->drawn.whole && s->groups.size == 1) return phrase(v, "%s", low.text);
    return phrase(v, "[%s, %s)", low.text,
                  wf_edge_text(s->axis, first_bin(s, group + 1), s->groups.size).text);
}

// What the values are. Along a regular axis that is "Entries / 0.5 GeV", if its label has a unit.
static const char *name_values(const view *v, const side *along) {
    const wf_output *output = v->figure->output;
    static const char *const nouns[] = {
        "Count", "Sum", "Mean", "Minimum", "Maximum", "Entries", [WF_OUTPUT_INTEGRAL] = "Integral"};
    bool is_histogram = !wf_kind_of(output)->takes_value;
    const char *noun = is_histogram && output->weighted ? "Weighted entries" : nouns[output->kind];
    if (!is_histogram || !along || along->axis->kind != WF_AXIS_REGULAR) return noun;
    const char *label = along->axis->label, *open = label ? strrchr(label, '[') : NULL;
    bool has_unit = open && open > label && open[-1] == ' ' && label[strlen(label) - 1] == ']';
    const wf_axis *axis = along->axis;
    double width = (axis->edges[axis->bins] - axis->edges[0]) / axis->bins * along->groups.size;
    return phrase(v, "%s / %s%s%.*s", noun, wf_brief(width, 3).text, has_unit ? " " : "",
                  has_unit ? (int)strlen(open) - 2 : 0, has_unit ? open + 1 : "");
}

static const char *note_of(const view *v, int32_t bins_in_group) {
    const char *note = v->projected ? "projection" : "";
    if (bins_in_group > 1)
        note = phrase(v, "%s%sbins merged by %" PRId32, note, *note ? ", " : "", bins_in_group);
    if (!wf_figure_adds(v->figure)) return note;
    wf_box inside = v->box, bins = wf_box_of_bins(v->figure->output);
    for (int i = 0; i < v->rank; i++) {
        inside.begin[v->axes[i]] = bins.begin[v->axes[i]];
        inside.end[v->axes[i]] = bins.end[v->axes[i]];
    }
    wf_region all = wf_region_of(v->figure, &v->box), shown = wf_region_of(v->figure, &inside);
    if (all.value == shown.value || isnan(shown.value)) return note;
    return phrase(v, "%s%s%s of %s out of range", note, *note ? ", " : "",
                  wf_brief(all.value - shown.value, 4).text, wf_brief(all.value, 6).text);
}

// A chart's numbers, series by series or column by column.
typedef struct numbers {
    int count, undrawn; // those that are infinite or NaN
    double *values, *errors;
    const char **texts, **tips; // NULL if there would be too many
} numbers;

static const char *spell(const view *v, double value, double error) {
    if (!(error > 0) ||
        (!wf_kind_of(v->figure->output)->takes_value && !v->figure->output->weighted))
        return phrase(v, "%s", wf_brief(value, 6).text);
    return phrase(v, "%s ± %s", wf_brief(value, wf_digits_for(value, error) - 1).text,
                  wf_brief(error, 2).text);
}

// `outer` is NULL where there is one axis. In a map an empty cell is blank, whatever the output.
static numbers read_numbers(const view *v, const side *outer, const side *inner, bool is_map) {
    const wf_output *output = v->figure->output;
    bool has_errors = !wf_kind_of(output)->takes_value || wf_output_shows_weights(output) ||
                      wf_output_has(output, WF_ROLE_XX);
    int along = inner->groups.count;
    numbers n = {.count = along * (outer ? outer->groups.count : 1)};
    n.values = WF_NEW(v->arena, double, (size_t)n.count);
    if (n.count <= MOST_TIPS) n.texts = WF_NEW(v->arena, const char *, (size_t)n.count);
    if (n.texts && v->taker->tips) n.tips = WF_NEW(v->arena, const char *, (size_t)n.count);
    if (has_errors && (!is_map || n.tips)) n.errors = WF_NEW(v->arena, double, (size_t)n.count);
    for (int i = 0; i < n.count; i++) {
        wf_box box = v->box;
        if (outer) wf_box_select(&box, output, &outer->groups, i / along);
        wf_box_select(&box, output, &inner->groups, i % along);
        wf_region region = wf_region_of(v->figure, &box);
        bool is_blank = !region.filled && (is_map || !wf_figure_adds(v->figure));
        n.values[i] = is_blank ? NAN : region.value;
        n.undrawn += !is_blank && !isfinite(region.value);
        if (n.errors) n.errors[i] = wf_region_error(v->figure, &box);
        if (is_blank || !n.texts) continue;
        n.texts[i] = spell(v, region.value, n.errors ? n.errors[i] : 0);
        if (n.tips)
            n.tips[i] = phrase(v, "%s%s%s: %s", outer ? name_group(v, outer, i / along) : "",
                               outer ? ", " : "", name_group(v, inner, i % along), n.texts[i]);
    }
    return n;
}

// The scale starts as a log one where a linear one would flatten most of the filled bins.
static void hand_over(const view *v, wf_chart *chart, wf_chart_axis *scale, const numbers *n) {
    double largest = 0;
    int positive = 0, negative = 0, flattened = 0;
    for (int i = 0; i < n->count; i++)
        if (isfinite(n->values[i])) largest = fmax(largest, n->values[i]);
    for (int i = 0; i < n->count; i++) {
        positive += n->values[i] > 0;
        negative += n->values[i] < 0;
        flattened += n->values[i] > 0 && n->values[i] < largest / 50;
    }
    scale->log = wf_figure_adds(v->figure) && 2 * flattened > positive && 20 * negative < positive;
    scale->whole = !wf_kind_of(v->figure->output)->takes_value && !v->figure->output->weighted;
    chart->title = v->title;
    if (n->undrawn)
        chart->note =
            phrase(v, "%d not finite%s%s", n->undrawn, *chart->note ? ", " : "", chart->note);
    v->taker->take(v->taker->context, chart, positive > 0);
}

// With `overlaid` at -1 there is one series.
static void show_series(const view *v, int axis, int overlaid) {
    side along = side_of(v, axis, MOST_STEPS), across = {.groups.count = 1};
    if (overlaid >= 0) across = side_of(v, overlaid, MOST_SERIES);
    numbers n = read_numbers(v, overlaid < 0 ? NULL : &across, &along, false);
    bool level = along.axis->names;
    wf_series_style style = !wf_figure_adds(v->figure) ? WF_SERIES_POINTS
                            : level                    ? WF_SERIES_BARS
                                                       : WF_SERIES_STEPS;
    wf_series series[MOST_SERIES];
    for (int i = 0, at = 0; i < across.groups.count; i++, at += along.groups.count)
        series[i] = (wf_series){style,
                                overlaid < 0 ? NULL : across.axis->names[i],
                                along.groups.count,
                                .x = level ? n.values + at : NULL,
                                .y = level ? NULL : n.values + at,
                                .edges = along.edges,
                                .errors = n.errors ? n.errors + at : NULL,
                                .labels = level && n.texts ? n.texts + at : NULL,
                                .tips = n.tips ? n.tips + at : NULL};
    wf_chart chart = {.note = note_of(v, along.groups.size),
                      .series = series,
                      .series_count = across.groups.count};
    wf_chart_axis *scale = level ? &chart.x : &chart.y;
    *(level ? &chart.y : &chart.x) = along.drawn;
    scale->label = name_values(v, &along);
    hand_over(v, &chart, scale, &n);
}

// Categories read best down the side.
static void show_map(const view *v) {
    const wf_axis *axes = v->figure->output->axes;
    bool turned = axes[v->axes[0]].names && !axes[v->axes[1]].names;
    side x = side_of(v, v->axes[turned], MOST_MAP_CELLS_ALONG);
    side y = side_of(v, v->axes[!turned], MOST_MAP_CELLS_ALONG);
    numbers n = read_numbers(v, &x, &y, true);
    wf_map map = {x.groups.count, y.groups.count, x.edges, y.edges, n.values, n.tips};
    wf_chart chart = {.note = note_of(v, x.groups.size * y.groups.size),
                      .x = x.drawn,
                      .y = y.drawn,
                      .z.label = name_values(v, NULL),
                      .map = &map};
    hand_over(v, &chart, &chart.z, &n);
}

// The position among the view's axes of the one with the fewest categories, if it has up to `most`.
static int fewest_categories(const view *v, int most) {
    int found = -1;
    for (int i = 0; i < v->rank; i++) {
        const wf_axis *axis = &v->figure->output->axes[v->axes[i]];
        if (!axis->names || axis->bins > most) continue;
        found = i;
        most = axis->bins - 1;
    }
    return found;
}

static void show(const view *v);

static void show_panels(const view *v, int position) {
    const wf_output *output = v->figure->output;
    side s = side_of(v, v->axes[position], MOST_PANELS);
    view panel = *v;
    panel.rank--;
    for (int i = position; i < panel.rank; i++) panel.axes[i] = v->axes[i + 1];
    for (int i = 0; i < s.groups.count; i++) {
        wf_box_select(&panel.box, output, &s.groups, i);
        panel.title = phrase(v, "%s: %s", v->title, s.axis->names[i]);
        show(&panel);
    }
}

static void show_projections(const view *v) {
    for (int i = 0; i < v->rank; i++)
        for (int j = i + 1; j < v->rank; j++) {
            view pair = {v->figure, v->taker, v->arena, v->title, v->box, {v->axes[i], v->axes[j]},
                         2,         true};
            show(&pair);
        }
}

static void show(const view *v) {
    const wf_axis *axes = v->figure->output->axes;
    if (v->rank == 1) {
        show_series(v, v->axes[0], -1);
    } else if (v->rank == 2) {
        bool has_bars = axes[v->axes[0]].names && axes[v->axes[1]].names;
        int few = fewest_categories(v, has_bars ? MOST_BAR_SERIES : MOST_SERIES);
        if (few < 0) show_map(v);
        if (few >= 0) show_series(v, v->axes[!few], v->axes[few]);
    } else {
        int few = fewest_categories(v, MOST_PANELS);
        if (few < 0) show_projections(v);
        if (few >= 0) show_panels(v, few);
    }
}

static bool try_to_show(const view *v) {
    jmp_buf failure;
    if (setjmp(failure)) return false;
    v->arena->on_failure = &failure;
    show(v);
    v->arena->on_failure = NULL;
    return true;
}

static wf_status show_whole(const wf_figure *figure, const wf_chart_taker *taker, wf_error *err) {
    const wf_output *output = figure->output;
    wf_arena arena = {0};
    view whole = {figure,
                  taker,
                  &arena,
                  output->name,
                  wf_box_of_slots(output),
                  {0, 1, 2, 3},
                  .rank = output->axis_count};
    bool shown = try_to_show(&whole);
    wf_arena_release(&arena);
    return shown ? WF_OK : wf_out_of_memory(err);
}

wf_status wf_charts_of(const wf_figure *figure, const wf_chart_taker *taker, wf_error *err) {
    wf_dense_view plain;
    wf_status status = wf_view_open(&plain, figure->tally, figure->index, err);
    wf_figure seen = wf_figure_of_view(figure->page, &plain);
    if (!status) status = show_whole(&seen, taker, err);
    wf_view_close(&plain);
    return status;
}
