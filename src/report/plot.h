// plot.h: the ways to draw an output that has axes.
#ifndef WF_REPORT_PLOT_H
#define WF_REPORT_PLOT_H

#include "report/region.h"

enum { WF_PAGE_NARROWEST = 40, WF_PAGE_WIDEST = 160, WF_PLOT_INDENT = 2 };

// One axis: a line for each bin, with its value and a bar.
void wf_plot_bars(const wf_figure *);

// One axis: upright columns, each of one bin or of several.
void wf_plot_columns(const wf_figure *);

// Two axes: a shaded map.
void wf_plot_map(const wf_figure *);

// Any number of axes: a one-line sketch of the projection onto each.
void wf_plot_projections(const wf_figure *);

// A `top`: its first values as a table, and in a few words.
void wf_plot_top(const wf_figure *);
void wf_say_top(const wf_figure *);

// A sum of wf_result_of_derivatives, as numbers. Returns false if its output has axes, or if the
// page has no room.
bool wf_plot_derivatives(const wf_figure *);

// A table of this output and the next ones, of so many in all, while they have the same keys and no
// other axes. Returns how many it has shown, which is 0 where bars would show one better.
int wf_plot_by_keys(const wf_figure *, int outputs);

// Draws the axis under columns that are each `stretch` wide. Its corner comes after `margin`.
void wf_plot_ruler(const wf_figure *, const wf_grouping *, int stretch, int margin);

// The glyph for a column that is filled to so many eighths, from 0 to 8.
const char *wf_plot_eighths(const wf_page *, int eighths);

#endif
