// text.c: reports a result to a terminal: its outputs in their order, and then the run.
#include <inttypes.h>

#include "base/small.h"
#include "ir/sampler.h"
#include "report/integration.h"
#include "report/phrases.h"
#include "report/plot.h"
#include "report/report.h"
#include "report/stack.h"
#include "result/derivatives.h"

enum { MOST_LISTED_BINS = 32, WIDEST_NAME = 32 };

static void put_scalar(const wf_figure *figure, int name_width) {
    const wf_page *page = figure->page;
    const wf_output *output = figure->output;
    wf_page_put(page, output->name);
    wf_page_repeat(page, " ", name_width - wf_page_measure(page, output->name));
    wf_text_put(page->out, "  ");
    wf_say_value(figure);
    wf_page_end_line(page);
    if (output->kept) wf_plot_top(figure);
}

static void put_heading(const wf_figure *figure) {
    wf_text heading = {0};
    wf_text_printf(&heading, "%s  ", figure->output->name);
    wf_say_contents(figure, &heading);
    wf_page_put_paragraph(figure->page, &heading, 0, WF_PLOT_INDENT);
}

static void put_plain_figure(const wf_figure *figure) {
    const wf_output *output = figure->output;
    put_heading(figure);
    if (output->axis_count > 2)
        wf_plot_projections(figure);
    else if (output->axis_count == 2)
        wf_plot_map(figure);
    else if (output->axes[0].names || output->axes[0].bins <= MOST_LISTED_BINS)
        wf_plot_bars(figure);
    else
        wf_plot_columns(figure);

    wf_text note = {0};
    wf_say_nans(figure, &note);
    if (note.size || note.failed)
        wf_page_put_paragraph(figure->page, &note, WF_PLOT_INDENT, WF_PLOT_INDENT);
}

static void put_figure(const wf_figure *figure) {
    wf_dense_view view;
    figure->page->out->failed |= wf_view_open(&view, figure->tally, figure->index, NULL) != WF_OK;
    wf_figure seen = wf_figure_of_view(figure->page, &view);
    if (!figure->page->out->failed) put_plain_figure(&seen);
    wf_view_close(&view);
}

static void put_quantiles(const wf_page *page, const wf_result *result) {
    int width = 0;
    for (int puts = 0; puts < 2; puts++) {
        for (size_t i = 0; i < result->remark_count; i++) {
            const wf_remark *remark = &result->remarks[i];
            if (remark->kind != WF_REMARK_QUANTILE) continue;
            width = (int)wf_larger((uint64_t)width, strlen(remark->name));
            if (puts)
                wf_text_printf(page->out, "quantile %-*s  %s\n", width, remark->name,
                               remark->place);
        }
    }
    if (width) wf_text_put(page->out, "\n");
}

static void put_standing(const wf_page *page, const wf_result *result) {
    for (int i = 0; i < WF_INTEGRATION_LINES; i++) {
        wf_text sentence = {0};
        wf_say_integration(result, i, &sentence);
        if (sentence.size || sentence.failed)
            wf_page_put_paragraph(page, &sentence, 0, WF_PLOT_INDENT);
    }
    wf_text line = {0};
    wf_say_standing(page, result, &line);
    if (line.size || line.failed) wf_page_put_paragraph(page, &line, 0, WF_PLOT_INDENT);
    for (size_t i = 0; i < result->remark_count; i++) {
        if (result->remarks[i].kind == WF_REMARK_INCOMPLETE) continue; // that is its standing
        if (result->remarks[i].kind == WF_REMARK_QUANTILE) continue;
        wf_text remark = {0};
        wf_remark_say(&result->remarks[i], &remark);
        wf_page_put_paragraph(page, &remark, 0, WF_PLOT_INDENT);
    }
}

static void put_datasets(const wf_page *page, const wf_result *result) {
    const wf_dataset *all = result->datasets, *end = all + result->dataset_count;
    int width = 0;
    for (const wf_dataset *dataset = all; dataset < end; dataset++)
        width = (int)wf_larger((uint64_t)width, (uint64_t)wf_page_measure(page, dataset->name));
    for (int output = -1; output < wf_own_outputs(all->run); output++) {
        wf_page_put(page, output < 0 ? "samples" : all->run->outputs[output].name);
        wf_page_end_line(page);
        for (const wf_dataset *dataset = all; dataset < end; dataset++) {
            wf_page_repeat(page, " ", WF_PLOT_INDENT);
            wf_page_put_left(page, dataset->name, width + 2);
            if (output >= 0) wf_say_yield(page, dataset, output);
            if (output < 0) wf_text_printf(page->out, "%" PRIu64 " events", dataset->run->events);
            if (output < 0 && dataset->is_scaled)
                wf_text_printf(page->out, ", scaled by %s", wf_brief(dataset->scale, 6).text);
            wf_page_end_line(page);
        }
        wf_text_put(page->out, "\n");
    }
}

static void put_run(const wf_page *page, const wf_result *result) {
    wf_text line = {0};
    wf_say_run(result, &line);
    wf_page_put_paragraph(page, &line, 0, WF_PLOT_INDENT);
    char digest[33];
    wf_result_hash_values(result, digest);
    wf_text_printf(page->out, "digest %s\n", digest);
}

static void put_outputs(const wf_page *page, const wf_result *result, bool are_derivatives) {
    int name_width = 0, count = wf_own_outputs(result);
    if (wf_is_stage_of_integration(result)) count -= WF_SAMPLER_OUTPUTS;
    for (int i = 0; i < count; i++) {
        int width = wf_page_measure(page, result->outputs[i].name);
        if (!result->outputs[i].axis_count && width > name_width && width <= WIDEST_NAME)
            name_width = width;
    }
    for (int i = 0; i < count; i++) {
        wf_figure figure = {page, result->tally, &result->outputs[i], i};
        int listed = wf_plot_by_keys(&figure, count - i);
        if (listed)
            i += listed - 1;
        else if (!figure.output->axis_count)
            put_scalar(&figure, name_width);
        else if (!are_derivatives || !wf_plot_derivatives(&figure))
            put_figure(&figure);
        if (i + 1 == count || figure.output->axis_count || result->outputs[i + 1].axis_count)
            wf_text_put(page->out, "\n");
    }
}

wf_status wf_report_text(const wf_result *result, const wf_report_style *style, wf_text *out,
                         wf_error *err) {
    wf_page page = {out, style->width > 0 ? style->width : 80, style->unicode};
    if (page.width < WF_PAGE_NARROWEST) page.width = WF_PAGE_NARROWEST;
    if (page.width > WF_PAGE_WIDEST) page.width = WF_PAGE_WIDEST;
    wf_result *derivatives;
    WF_TRY(wf_result_of_derivatives(result, &derivatives, err));
    put_outputs(&page, result, false);
    put_outputs(&page, derivatives, true);
    wf_result_free(derivatives);
    if (result->dataset_count) put_datasets(&page, result);
    put_quantiles(&page, result);
    put_standing(&page, result);
    put_run(&page, result);
    return wf_text_status(out, err);
}
