// result_svg.c: a result as one picture, with its charts in one or two columns.
#include <stdlib.h>
#include <string.h>

#include "report/charts.h"
#include "report/markup.h"
#include "report/phrases.h"
#include "report/report.h"
#include "report/stack.h"
#include "result/derivatives.h"

typedef struct sheet {
    wf_text body;
    int heights[2];
    int only;    // the one output that it shows, or -1
    bool narrow; // the list goes under a lone chart, and not beside it
} sheet;

static bool shows(const sheet *s, int output) { return s->only < 0 || s->only == output; }

// Opens a group at the foot of the shorter column, and returns that column's height.
static int *open_place(sheet *s) {
    int column = !s->narrow && s->heights[1] < s->heights[0];
    wf_markup(&s->body, "<g transform='translate(%d %d)'>\n", column * WF_CHART_WIDTH,
              s->heights[column]);
    return &s->heights[column];
}

static void add_chart(void *context, const wf_chart *chart, bool can_be_log) {
    (void)can_be_log;
    sheet *s = context;
    int *height = open_place(s);
    *height += wf_svg_chart(chart, &s->body);
    wf_markup(&s->body, "</g>\n");
}

// Lists the outputs that have no axes, and what a reader must know about the result.
static void add_list(sheet *s, const wf_result *result, const char **names, const char **values) {
    wf_text said = {0}; // the values, each with its NUL
    wf_page page = {&said, .unicode = true};
    int count = 0;
    for (int i = 0; i < result->output_count; i++) {
        if (result->outputs[i].axis_count || !shows(s, i)) continue;
        names[count++] = result->outputs[i].name;
        wf_say_value(&(wf_figure){&page, result->tally, &result->outputs[i], i});
        wf_text_append(&said, "", 1);
    }
    for (size_t i = 0; i < result->remark_count && s->only < 0; i++) {
        const wf_remark *remark = &result->remarks[i];
        if (remark->kind != WF_REMARK_QUANTILE) continue;
        names[count++] = "quantile";
        wf_text_printf(&said, "%s at %s", remark->place, remark->name);
        wf_text_append(&said, "", 1);
    }
    size_t before = said.size;
    wf_say_standing(&page, result, &said);
    if (!result->output_count && said.size == before) wf_say_run(result, &said);
    if (said.size > before) names[count++] = "";
    if (count && !said.failed) {
        for (int i = 0; i < count; i++) values[i] = i ? strchr(values[i - 1], 0) + 1 : said.data;
        int *height = open_place(s);
        *height += wf_svg_list(names, values, count, &s->body);
        wf_markup(&s->body, "</g>\n");
    }
    s->body.failed |= said.failed;
    wf_text_release(&said);
}

static wf_status add_charts(sheet *s, const wf_result *result, wf_error *err) {
    for (int i = 0; i < wf_own_outputs(result); i++)
        if (result->outputs[i].axis_count && shows(s, i))
            WF_TRY(wf_charts_of(&(wf_figure){NULL, result->tally, &result->outputs[i], i},
                                &(wf_chart_taker){add_chart, s, false}, err));
    return WF_OK;
}

static wf_status fill_sheet(sheet *s, const wf_result *result, wf_error *err) {
    WF_TRY(add_charts(s, result, err));
    if (s->only < 0) {
        wf_result *derivatives;
        WF_TRY(wf_result_of_derivatives(result, &derivatives, err));
        wf_status status = add_charts(s, derivatives, err);
        wf_result_free(derivatives);
        WF_TRY(status);
    }
    for (int i = 0; result->dataset_count && i < wf_own_outputs(result->datasets->run); i++)
        WF_TRY(wf_stacks_of(result, i, &(wf_chart_taker){add_chart, s, false}, err));
    s->narrow = !s->heights[1];
    size_t most = (size_t)result->output_count + result->remark_count + 1;
    const char **strings = calloc(2 * most, sizeof *strings);
    if (!strings) return wf_out_of_memory(err);
    add_list(s, result, strings, strings + most);
    free(strings);
    return wf_text_status(&s->body, err);
}

wf_status wf_report_svg(const wf_result *result, wf_text *out, wf_error *err) {
    return wf_report_svg_of(result, -1, out, err);
}

wf_status wf_report_svg_of(const wf_result *result, int output, wf_text *out, wf_error *err) {
    sheet s = {.only = output};
    wf_status status = fill_sheet(&s, result, err);
    if (!status) {
        int width = (s.heights[1] ? 2 : 1) * WF_CHART_WIDTH;
        int height = s.heights[s.heights[1] > s.heights[0]];
        char digest[33];
        wf_result_hash_values(result, digest);
        wf_markup(out,
                  "<?xml version='1.0' encoding='UTF-8'?>\n<svg xmlns='http://www.w3.org/2000/svg' "
                  "width='%d' height='%d' viewBox='0 0 %d %d'>\n<desc>%s, digest %s</desc>\n"
                  "<rect width='%d' height='%d' fill='#fff'/>\n",
                  width, height, width, height, result->kernel, digest, width, height);
        wf_text_append(out, s.body.data, s.body.size);
        wf_markup(out, "</svg>\n");
    }
    wf_text_release(&s.body);
    return status ? status : wf_text_status(out, err);
}
