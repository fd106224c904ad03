// derivatives.c: shows the gradient or the Hessian of an output without axes as plain numbers.
#include <string.h>

#include "report/plot.h"

enum { DIGITS = 6, NUMBER_WIDTH = DIGITS + 9 };

bool wf_plot_derivatives(const wf_figure *figure) {
    const wf_page *page = figure->page;
    const wf_output *sum = figure->output;
    const char *suffix = strrchr(sum->name, '.');
    int order = suffix && strcmp(suffix, ".hessian") == 0 ? 2 : 1, width = 0;
    const wf_axis *components = sum->axes;
    if (sum->axis_count != order || !components->names ||
        components->bins != components[order - 1].bins)
        return false;
    for (int32_t i = 0; i < components->bins; i++) {
        int own = wf_page_measure(page, components->names[i]);
        if (own > width) width = own;
    }
    int32_t columns = order == 1 ? 1 : components->bins;
    if (WF_PLOT_INDENT + width + columns * NUMBER_WIDTH > page->width) return false;
    wf_page_put(page, sum->name);
    wf_page_end_line(page);
    for (int32_t row = 0; row < components->bins; row++) {
        wf_page_repeat(page, " ", WF_PLOT_INDENT);
        wf_page_put_left(page, components->names[row], width);
        for (int32_t column = 0; column < columns; column++) {
            double value =
                wf_tally_cell(figure->tally, figure->index, row * columns + column).value;
            wf_page_put_right(page, wf_brief(value, DIGITS).text, NUMBER_WIDTH);
        }
        wf_page_end_line(page);
    }
    return true;
}
