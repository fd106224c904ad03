// region.c: combines cells for display. Nothing here reaches a result's values.
#include "report/region.h"

#include <math.h>

bool wf_figure_adds(const wf_figure *figure) {
    return !wf_output_has(figure->output, WF_ROLE_XX) &&
           !wf_output_has(figure->output, WF_ROLE_BEST);
}

wf_box wf_box_of_slots(const wf_output *output) {
    wf_box box = {{0}, {0}};
    for (int i = 0; i < output->axis_count; i++) box.end[i] = wf_axis_slots(&output->axes[i]);
    return box;
}

wf_box wf_box_of_bins(const wf_output *output) {
    wf_box box = {{0}, {0}};
    for (int i = 0; i < output->axis_count; i++) {
        box.begin[i] = wf_first_bin_slot(&output->axes[i]);
        box.end[i] = box.begin[i] + output->axes[i].bins;
    }
    return box;
}

typedef struct gathered {
    wf_region region;
    double w, x;
    bool wants_error; // and so these
    double ww, xx;
    int32_t cells, last;
} gathered;

static void gather_cell(const wf_figure *figure, int32_t at, gathered *all) {
    const wf_tally *tally = figure->tally;
    wf_region *region = &all->region;
    if (wf_output_has(figure->output, WF_ROLE_BEST)) {
        wf_cell cell = wf_tally_cell(tally, figure->index, at);
        bool better = wf_kind_of(figure->output)->prefers_lowest ? cell.value < region->value
                                                                 : cell.value > region->value;
        if (cell.has_value && (!region->filled || better || isnan(cell.value)))
            *region = (wf_region){.filled = true, .value = cell.value};
        return;
    }
    uint64_t count = wf_tally_count(tally, figure->index, at);
    double w = wf_output_shows_weights(figure->output)
                   ? wf_tally_sum(tally, figure->index, WF_ROLE_W, at)
                   : (double)count;
    double x = wf_tally_sum(tally, figure->index, WF_ROLE_X, at);
    region->filled |= count || w != 0 || x != 0;
    region->count += count;
    all->w += w;
    all->x += x;
    if (!all->wants_error) return;
    all->ww += wf_output_shows_weights(figure->output)
                   ? wf_tally_sum(tally, figure->index, WF_ROLE_WW, at)
                   : w;
    all->xx += wf_tally_sum(tally, figure->index, WF_ROLE_XX, at);
    all->cells++;
    all->last = at;
}

static void gather(const wf_figure *figure, const wf_box *box, int axis, int32_t outer,
                   gathered *all) {
    if (axis == figure->output->axis_count) {
        gather_cell(figure, outer, all);
        return;
    }
    int32_t slots = wf_axis_slots(&figure->output->axes[axis]);
    for (int32_t slot = box->begin[axis]; slot < box->end[axis]; slot++)
        gather(figure, box, axis + 1, outer * slots + slot, all);
}

wf_region wf_region_of(const wf_figure *figure, const wf_box *box) {
    gathered all = {0};
    gather(figure, box, 0, 0, &all);
    if (wf_output_has(figure->output, WF_ROLE_XX))
        all.region.value = all.w != 0 ? all.x / all.w : NAN;
    else if (!wf_output_has(figure->output, WF_ROLE_BEST))
        all.region.value = figure->output->kind == WF_OUTPUT_SUM ? all.x : all.w;
    return all.region;
}

double wf_region_error(const wf_figure *figure, const wf_box *box) {
    gathered all = {.wants_error = true};
    gather(figure, box, 0, 0, &all);
    if (!wf_output_has(figure->output, WF_ROLE_XX)) return sqrt(all.ww);
    if (all.cells == 1) return wf_tally_cell(figure->tally, figure->index, all.last).error;
    double variance = (all.w * all.xx - all.x * all.x) / (all.w * all.w - all.ww);
    return sqrt(variance * all.ww) / fabs(all.w);
}

wf_number_text wf_region_text(const wf_figure *figure, const wf_region *region, int digits) {
    if (!wf_figure_adds(figure))
        return region->filled ? wf_brief(region->value, digits) : (wf_number_text){"-"};
    if (wf_output_has(figure->output, WF_ROLE_FILLS))
        return wf_scalar_format(WF_U64, region->count);
    return wf_brief(region->value, digits);
}

wf_grouping wf_group_bins(const wf_output *output, int axis, int room) {
    int32_t bins = output->axes[axis].bins, least = (bins + room - 1) / room, size = least;
    while (bins % size && size <= least + least / 2) size++;
    if (size > least + least / 2) size = least;
    return (wf_grouping){axis, size, (bins + size - 1) / size};
}

void wf_box_select(wf_box *box, const wf_output *output, const wf_grouping *grouping, int group) {
    const wf_axis *axis = &output->axes[grouping->axis];
    int32_t end = group + 1 < grouping->count ? (group + 1) * grouping->size : axis->bins;
    box->begin[grouping->axis] = wf_first_bin_slot(axis) + group * grouping->size;
    box->end[grouping->axis] = wf_first_bin_slot(axis) + end;
}

wf_scale wf_scale_of(const wf_figure *figure, const wf_region *regions, int count) {
    wf_scale scale = wf_figure_adds(figure) ? (wf_scale){0, 0} : (wf_scale){INFINITY, -INFINITY};
    for (int i = 0; i < count; i++)
        if (regions[i].filled && isfinite(regions[i].value))
            scale =
                (wf_scale){fmin(scale.low, regions[i].value), fmax(scale.high, regions[i].value)};
    return scale.low <= scale.high ? scale : (wf_scale){0, 0};
}

double wf_scale_fraction(const wf_scale *scale, double value) {
    // The halves cannot overflow.
    double fraction = (value / 2 - scale->low / 2) / (scale->high / 2 - scale->low / 2);
    return fraction > 1 ? 1 : fraction > 0 ? fraction : 0;
}

wf_number_text wf_edge_text(const wf_axis *axis, int32_t edge, int32_t step) {
    const double *edges = axis->edges;
    if (axis->kind == WF_AXIS_INTEGER)
        return wf_scalar_format(WF_I64, (wf_scalar)(int64_t)edges[edge]);
    double below = edge > 0 ? edges[edge] - edges[edge > step ? edge - step : 0] : INFINITY;
    double above = edge < axis->bins
                       ? edges[edge < axis->bins - step ? edge + step : axis->bins] - edges[edge]
                       : INFINITY;
    int digits = wf_digits_for(edges[edge], fmin(below, above));
    return wf_brief(edges[edge], digits < 4 ? 4 : digits);
}
