// top.c: lists the best values of a `top` as a table, with their events and payloads.
#include <string.h>

#include "base/small.h"
#include "fold/sparse.h"
#include "report/plot.h"

enum { MOST_LINES = 10, FIRST_PAYLOAD = 2 };

static wf_number_text text_of(const wf_output *output, const uint64_t *item, int column) {
    if (column == 0)
        return wf_scalar_format(output->value_type, wf_top_value(output->value_type, *item));
    if (column == 1) return wf_scalar_format(WF_U64, item[WF_TOP_EVENT]);
    return wf_scalar_format(output->payloads[column - FIRST_PAYLOAD].shape.type,
                            item[WF_TOP_PAYLOADS + column - FIRST_PAYLOAD]);
}

void wf_say_top(const wf_figure *figure) {
    size_t count, words = (size_t)wf_item_words(figure->output);
    const uint64_t *items = wf_tally_items(figure->tally, figure->index, &count);
    wf_text *out = figure->page->out;
    if (!count) {
        wf_text_put(out, "no fills");
        return;
    }
    wf_text_printf(out, "%s  (event %s)", text_of(figure->output, items, 0).text,
                   text_of(figure->output, items, 1).text);
    if (count > 1)
        wf_text_printf(out, " and %zu more, down to %s", count - 1,
                       text_of(figure->output, items + (count - 1) * words, 0).text);
}

// Columns that the page has no room for are left out.
void wf_plot_top(const wf_figure *figure) {
    const wf_output *output = figure->output;
    const wf_page *page = figure->page;
    size_t count, words = (size_t)wf_item_words(output);
    const uint64_t *items = wf_tally_items(figure->tally, figure->index, &count);
    size_t lines = wf_smaller(count, MOST_LINES);
    const char *titles[FIRST_PAYLOAD + WF_MAX_PAYLOADS] = {"value", "at event"};
    int widths[FIRST_PAYLOAD + WF_MAX_PAYLOADS], columns = 0;
    for (int used = 0; columns < FIRST_PAYLOAD + output->payload_count; columns++) {
        if (columns >= FIRST_PAYLOAD)
            titles[columns] = output->payloads[columns - FIRST_PAYLOAD].name;
        size_t width = (size_t)wf_page_measure(page, titles[columns]);
        for (size_t i = 0; i < lines; i++)
            width = wf_larger(width, strlen(text_of(output, items + i * words, columns).text));
        used += widths[columns] = (int)width + WF_PLOT_INDENT;
        if (columns && used > page->width) break;
    }
    for (size_t line = 0; count && line <= lines; line++) {
        for (int c = 0; c < columns; c++)
            wf_page_put_right(
                page, line ? text_of(output, items + (line - 1) * words, c).text : titles[c],
                widths[c]);
        wf_page_end_line(page);
    }
    if (lines < count) wf_text_printf(page->out, "  and %zu more\n", count - lines);
}
