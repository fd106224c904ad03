// items.c: lists the items of sparse outputs as tables: the best values of a `top`, or the cells of
// several outputs for each of their keys.
#include <stdio.h>
#include <string.h>

#include "base/small.h"
#include "fold/sparse.h"
#include "fold/values.h"
#include "report/plot.h"

enum { MOST_TOP_LINES = 10, MOST_KEY_LINES = 64, MOST_COLUMNS = 2 + WF_MAX_PAYLOADS, DIGITS = 7 };

typedef struct table {
    const wf_figure *figure;
    wf_number_text (*text_of)(const wf_figure *, size_t item, int column);
    const char *titles[MOST_COLUMNS];
    int columns, least_columns; // the others are left out if the page has no room for them
    size_t most_lines;
} table;

static const uint64_t *item_at(const wf_figure *figure, size_t item) {
    size_t count;
    return wf_tally_items(figure->tally, figure->index, &count) +
           item * (size_t)wf_item_words(figure->output);
}

static size_t count_of(const wf_figure *figure) {
    size_t count;
    wf_tally_items(figure->tally, figure->index, &count);
    return count;
}

// Returns how many columns it has shown.
static int put_table(const table *t) {
    const wf_page *page = t->figure->page;
    size_t count = count_of(t->figure), lines = wf_smaller(count, t->most_lines);
    int widths[MOST_COLUMNS], columns = 0;
    for (int used = 0; columns < t->columns; columns++) {
        size_t width = (size_t)wf_page_measure(page, t->titles[columns]);
        for (size_t i = 0; i < lines; i++)
            width = wf_larger(width, strlen(t->text_of(t->figure, i, columns).text));
        used += widths[columns] = (int)width + WF_PLOT_INDENT;
        if (columns >= t->least_columns && used > page->width) break;
    }
    for (size_t line = 0; count && line <= lines; line++) {
        for (int c = 0; c < columns; c++)
            wf_page_put_right(page, line ? t->text_of(t->figure, line - 1, c).text : t->titles[c],
                              widths[c]);
        wf_page_end_line(page);
    }
    if (lines < count) wf_text_printf(page->out, "  and %zu more\n", count - lines);
    return columns;
}

// ---- Top

static wf_number_text text_of_top(const wf_figure *figure, size_t at, int column) {
    const wf_output *output = figure->output;
    const uint64_t *item = item_at(figure, at);
    if (column == 0)
        return wf_scalar_format(output->value_type, wf_top_value(output->value_type, *item));
    if (column == 1) return wf_scalar_format(WF_U64, item[WF_TOP_EVENT]);
    return wf_scalar_format(output->payloads[column - 2].shape.type,
                            item[WF_TOP_PAYLOADS + column - 2]);
}

void wf_say_top(const wf_figure *figure) {
    size_t count = count_of(figure);
    wf_text *out = figure->page->out;
    if (!count) {
        wf_text_put(out, "no fills");
        return;
    }
    wf_text_printf(out, "%s  (event %s)", text_of_top(figure, 0, 0).text,
                   text_of_top(figure, 0, 1).text);
    if (count > 1)
        wf_text_printf(out, " and %zu more, down to %s", count - 1,
                       text_of_top(figure, count - 1, 0).text);
}

void wf_plot_top(const wf_figure *figure) {
    table t = {figure, text_of_top, {"value", "at event"}, 2, 1, MOST_TOP_LINES};
    for (int i = 0; i < figure->output->payload_count; i++)
        t.titles[t.columns++] = figure->output->payloads[i].name;
    put_table(&t);
}

// ---- Keys

static wf_number_text text_by_key(const wf_figure *figure, size_t item, int column) {
    int keys = figure->output->axis_count, index = figure->index + column - keys;
    if (column < keys) {
        wf_type type = figure->output->axes[column].type;
        return wf_scalar_format(type, wf_key_word(type, item_at(figure, item)[column]));
    }
    wf_number_text text =
        wf_brief(wf_tally_cell(figure->tally, index, (int32_t)item).value, DIGITS);
    if (!figure->output[column - keys].integer) return text;
    wf_text exact = {0};
    wf_tally_exact(figure->tally, index, (int32_t)item, &exact);
    if (exact.size && exact.size < sizeof text.text)
        snprintf(text.text, sizeof text.text, "%s", exact.data);
    figure->page->out->failed |= exact.failed;
    wf_text_release(&exact);
    return text;
}

// Errors that weights bring would not show.
static bool suits_table(const wf_output *output) {
    return output->axis_count && wf_key_axes(output) == output->axis_count && !output->weighted &&
           output->kind != WF_OUTPUT_INTEGRAL;
}

static const char *title_of(const wf_axis *axis) {
    return axis->label ? axis->label : axis->name ? axis->name : "key";
}

static bool have_same_keys(const wf_figure *a, const wf_figure *b) {
    int keys = a->output->axis_count;
    if (!suits_table(b->output) || b->output->axis_count != keys || count_of(a) != count_of(b))
        return false;
    for (int k = 0; k < keys; k++) {
        const wf_axis *first = &a->output->axes[k], *second = &b->output->axes[k];
        if (first->type != second->type || strcmp(title_of(first), title_of(second)) != 0)
            return false;
    }
    return memcmp(item_at(a, 0), item_at(b, 0), count_of(a) * (size_t)keys * sizeof(uint64_t)) == 0;
}

int wf_plot_by_keys(const wf_figure *first, int outputs) {
    if (!suits_table(first->output) || !count_of(first)) return 0;
    int keys = first->output->axis_count;
    table t = {first, text_by_key, .least_columns = keys + 1, MOST_KEY_LINES};
    for (; t.columns < keys; t.columns++)
        t.titles[t.columns] = title_of(&first->output->axes[t.columns]);
    wf_figure next = *first;
    for (; outputs-- && t.columns < MOST_COLUMNS && have_same_keys(first, &next);
         next.output++, next.index++)
        t.titles[t.columns++] = next.output->name;
    return t.columns > keys + 1 || keys > 1 ? put_table(&t) - keys : 0;
}
