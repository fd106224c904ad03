// region.h: what a box of an output's cells comes to, roughly: enough to draw it.
#ifndef WF_REPORT_REGION_H
#define WF_REPORT_REGION_H

#include "fold/view.h"
#include "report/page.h"
#include "result/result.h"

// The slots from begin up to end, along each axis.
typedef struct wf_box {
    int32_t begin[WF_MAX_AXES], end[WF_MAX_AXES];
} wf_box;

// The total of counts and sums, the mean of means, or the best of minima or maxima.
typedef struct wf_region {
    bool filled; // false if nothing shows that any fill went here
    uint64_t count;
    double value;
} wf_region;

// One output with axes, and the page that it goes on.
typedef struct wf_figure {
    const wf_page *page;
    const wf_tally *tally;
    const wf_output *output;
    int index;
} wf_figure;

// One with keys must be seen through a view, for all but its name.
static inline wf_figure wf_figure_of_view(const wf_page *page, const wf_dense_view *view) {
    return (wf_figure){page, view->tally, view->output, view->index};
}

static inline int32_t wf_first_bin_slot(const wf_axis *axis) {
    return axis->kind != WF_AXIS_CATEGORY;
}

// Whether values add up from zero, and so are drawn as bars and not as points.
bool wf_figure_adds(const wf_figure *);

wf_box wf_box_of_bins(const wf_output *); // all but the flow slots
wf_box wf_box_of_slots(const wf_output *);
wf_region wf_region_of(const wf_figure *, const wf_box *);
double wf_region_error(const wf_figure *, const wf_box *); // of a histogram or a mean
wf_number_text wf_region_text(const wf_figure *, const wf_region *, int digits);

// Splits an axis into at most `room` groups of neighbouring bins, equal where that is possible.
typedef struct wf_grouping {
    int axis;
    int32_t size; // in bins; the last group may have fewer
    int count;
} wf_grouping;

wf_grouping wf_group_bins(const wf_output *, int axis, int room);

// Narrows a box, along the grouping's axis, to one group.
void wf_box_select(wf_box *, const wf_output *, const wf_grouping *, int group);

// The span of some regions' finite values, with 0 if they add up from there.
typedef struct wf_scale {
    double low, high;
} wf_scale;

wf_scale wf_scale_of(const wf_figure *, const wf_region *, int count);
double wf_scale_fraction(const wf_scale *, double value); // always from 0 to 1

// An edge, with enough digits to tell it from those `step` bins away.
wf_number_text wf_edge_text(const wf_axis *, int32_t edge, int32_t step);

#endif
