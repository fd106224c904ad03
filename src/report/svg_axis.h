// svg_axis.h: places values along one side of a chart, and marks that side.
#ifndef WF_REPORT_SVG_AXIS_H
#define WF_REPORT_SVG_AXIS_H

#include "report/svg.h"

#define WF_INK "#1c2024"
#define WF_FAINT_INK "#60666e"
enum { WF_SMALL_FONT = 12, WF_FONT = 13, WF_LARGE_FONT = 15 };

typedef struct wf_ruler {
    const wf_chart_axis *axis;
    bool upright;
    bool seen;        // whether any value has been included
    double low, high; // the range
    double from, to;  // the pixels of its two ends
} wf_ruler;

bool wf_ruler_shows(const wf_ruler *, double value);
void wf_ruler_include(wf_ruler *, double value);

// Fixes the range: the axis's own, or else what was included and these shares of it beyond.
// For categories the shares are of five of them.
void wf_ruler_settle(wf_ruler *, double below, double above);

// 0 at the low end and 1 at the high one. It is -1 for a value that a log scale cannot show.
double wf_ruler_fraction(const wf_ruler *, double value);
double wf_ruler_pixel(const wf_ruler *, double value); // never beyond the ends

// How far from the frame the tick labels reach. For a level axis, set the pixels first.
double wf_ruler_depth(const wf_ruler *);

// Draws ticks from the line at `near` towards the one at `far`, and back from there if `mirrored`.
// Their labels go on the outer side of `near`.
void wf_ruler_draw(const wf_ruler *, double near, double far, bool mirrored, wf_text *out);

#endif
