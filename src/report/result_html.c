// result_html.c: a result as a page: its single values, its charts, and what made it.
#include <inttypes.h>

#include "report/charts.h"
#include "report/html.h"
#include "report/integration.h"
#include "report/phrases.h"
#include "report/plot.h"
#include "report/report.h"
#include "report/stack.h"
#include "result/derivatives.h"

// Tips are most of a chart's bytes, and a page of hundreds of charts must still open quickly.
enum { MOST_OUTPUTS_WITH_TIPS = 100, MOST_LISTED_FILES = 20, TOP_WIDTH = 200 };

typedef struct writer {
    const wf_result *result;
    wf_text *out;
    wf_text said;
    wf_page page; // on `said`
} writer;

// What has been said since the last call. It lasts until more is said.
static const char *take_said(writer *w) {
    bool is_empty = !w->said.size;
    w->said.size = 0;
    return is_empty ? "" : w->said.data;
}

static wf_figure figure_of(const writer *w, int output) {
    return (wf_figure){&w->page, w->result->tally, &w->result->outputs[output], output};
}

static void put_values(writer *w) {
    wf_html_table table = {0};
    for (int i = 0; i < w->result->output_count; i++) {
        wf_figure figure = figure_of(w, i);
        if (figure.output->axis_count) continue;
        if (!table.out)
            table = wf_html_table_begin(w->out, "cll", (const char *[]){"Output", "Kind", "Value"});
        wf_html_cell(&table, "%s", figure.output->name);
        wf_html_cell(&table, "%s%s", figure.output->weighted ? "weighted " : "",
                     wf_output_kind_name(figure.output->kind));
        wf_say_value(&figure);
        wf_html_cell(&table, "%s", take_said(w));
    }
    if (table.out) wf_html_table_end(&table);
}

static void put_tops(writer *w) {
    wf_page wide = w->page;
    wide.width = TOP_WIDTH;
    for (int i = 0; i < w->result->output_count; i++) {
        wf_figure figure = figure_of(w, i);
        figure.page = &wide;
        if (figure.output->kept) wf_plot_top(&figure);
        if (!w->said.size) continue;
        wf_html_heading(w->out, figure.output->name);
        wf_html_code(w->out, take_said(w));
    }
}

// An output's caption goes under the first of its charts.
static void put_chart(void *context, const wf_chart *chart, bool can_be_log) {
    writer *w = context;
    wf_html_chart(w->out, chart, can_be_log, take_said(w));
}

static wf_status put_charts_of(writer *w, const wf_result *result, wf_error *err) {
    wf_chart_taker taker = {put_chart, w, w->result->output_count <= MOST_OUTPUTS_WITH_TIPS};
    for (int i = 0; i < wf_own_outputs(result); i++) {
        wf_figure figure = {&w->page, result->tally, &result->outputs[i], i};
        if (!figure.output->axis_count) continue;
        wf_say_contents(&figure, &w->said);
        if (wf_tally_nans(figure.tally, i)) wf_text_put(&w->said, "; ");
        wf_say_nans(&figure, &w->said);
        WF_TRY(wf_charts_of(&figure, &taker, err));
    }
    return WF_OK;
}

static wf_status put_charts(writer *w, wf_error *err) {
    wf_result *derivatives;
    WF_TRY(put_charts_of(w, w->result, err));
    WF_TRY(wf_result_of_derivatives(w->result, &derivatives, err));
    wf_status status = put_charts_of(w, derivatives, err);
    wf_result_free(derivatives);
    return status;
}

static void put_sample_table(writer *w) {
    const wf_result *result = w->result;
    wf_html_table table = wf_html_table_begin(
        w->out, "clrrl", (const char *[]){"Sample", "Process", "Events", "Scale", "Remarks"});
    for (size_t i = 0; i < result->dataset_count; i++) {
        const wf_dataset *dataset = &result->datasets[i];
        wf_html_cell(&table, "%s", dataset->name);
        wf_html_cell(&table, "%s", dataset->is_data ? "data" : dataset->process);
        wf_html_cell(&table, "%" PRIu64, dataset->run->events);
        wf_html_cell(&table, "%s", wf_brief(dataset->scale, 6).text);
        for (size_t k = 0; k < dataset->run->remark_count; k++) {
            wf_text_put(&w->said, k ? "; " : "");
            wf_remark_say(&dataset->run->remarks[k], &w->said);
        }
        wf_html_cell(&table, "%s", take_said(w));
    }
    wf_html_table_end(&table);
}

static wf_status put_datasets(writer *w, wf_error *err) {
    const wf_result *result = w->result, *first = result->datasets->run;
    put_sample_table(w);
    wf_chart_taker taker = {put_chart, w, first->output_count <= MOST_OUTPUTS_WITH_TIPS};
    for (int i = 0; i < wf_own_outputs(first); i++) WF_TRY(wf_stacks_of(result, i, &taker, err));
    wf_html_heading(w->out, "Nominal totals");
    wf_html_table table =
        wf_html_table_begin(w->out, "ccl", (const char *[]){"Output", "Sample", "Value"});
    for (int i = 0; i < wf_own_outputs(first); i++) {
        for (size_t k = 0; k < result->dataset_count; k++) {
            wf_html_cell(&table, "%s", k ? "" : first->outputs[i].name);
            wf_html_cell(&table, "%s", result->datasets[k].name);
            wf_say_yield(&w->page, &result->datasets[k], i);
            wf_html_cell(&table, "%s", take_said(w));
        }
    }
    wf_html_table_end(&table);
    return WF_OK;
}

static void put_parts(wf_html_table *table, const wf_result *result) {
    for (size_t i = 0; i < result->part_count && i < MOST_LISTED_FILES; i++) {
        const wf_covered_part *part = &result->parts[i];
        wf_html_cell(table, "input");
        wf_html_cell(table, "%s: %" PRIu64 " events, seed %" PRIu64,
                     part->kind == WF_PART_FILE     ? part->name
                     : part->kind == WF_PART_MEMORY ? "columns in memory"
                                                    : "generated",
                     part->entries, part->seed);
    }
    if (result->part_count <= MOST_LISTED_FILES) return;
    wf_html_cell(table, "input");
    wf_html_cell(table, "and %zu more", result->part_count - MOST_LISTED_FILES);
}

static void put_origin(const writer *w) {
    static const char *const kinds[WF_SETTING_KINDS] = {"param", "table", "column"};
    const wf_result *result = w->result;
    wf_html_heading(w->out, "What made this");
    wf_html_table table = wf_html_table_begin(w->out, "lc", NULL);
    wf_html_cell(&table, "kernel");
    wf_html_cell(&table, "%s", result->kernel);
    for (const wf_setting *s = result->settings; s && s < result->settings + result->setting_count;
         s++) {
        wf_html_cell(&table, "%s", kinds[s->kind]);
        wf_html_cell(&table, "%s = %s", s->name, s->value);
    }
    put_parts(&table, result);
    char digest[33];
    wf_result_hash_values(result, digest);
    wf_html_cell(&table, "digest");
    wf_html_cell(&table, "%s", digest);
    wf_html_table_end(&table);
}

wf_status wf_report_html(const wf_result *result, wf_text *out, wf_error *err) {
    writer w = {result, out, .page = {&w.said, .unicode = true}};
    wf_say_run(result, &w.said);
    wf_html_begin(out, result->kernel, take_said(&w));
    for (int i = 0; i < WF_INTEGRATION_LINES; i++) {
        wf_say_integration(result, i, &w.said);
        if (w.said.size) wf_html_paragraph(out, take_said(&w));
    }
    wf_say_standing(&w.page, result, &w.said);
    if (w.said.size) wf_html_paragraph(out, take_said(&w));
    for (size_t i = 0; i < result->remark_count; i++) {
        if (result->remarks[i].kind == WF_REMARK_INCOMPLETE) continue; // that is its standing
        wf_remark_say(&result->remarks[i], &w.said);
        wf_html_paragraph(out, take_said(&w));
    }
    put_values(&w);
    wf_status status = result->dataset_count ? put_datasets(&w, err) : put_charts(&w, err);
    put_tops(&w);
    put_origin(&w);
    wf_html_end(out);
    out->failed |= w.said.failed;
    wf_text_release(&w.said);
    return status ? status : wf_text_status(out, err);
}
