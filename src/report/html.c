// html.c: the parts of a page, and their style.
#include "report/html.h"

#include "report/markup.h"

// A switchable chart is drawn twice, and its checkbox chooses the one that shows.
static const char style[] =
    "body{margin:0 auto;padding:24px;max-width:1320px;background:#f6f7f9;color:#1c2024;"
    "font:15px/1.45 Helvetica,Arial,'Liberation Sans',sans-serif;overflow-wrap:anywhere}\n"
    "h1{font-size:24px;margin:0}h2{font-size:17px;margin:24px 0 8px}\n"
    "header{margin-bottom:16px}header p{margin:2px 0;color:#60666e}\n"
    "figure,table,pre{background:#fff;border:1px solid #dde1e6;border-radius:6px}\n"
    "figure{display:inline-block;vertical-align:top;margin:0 12px 12px 0;padding:2px;"
    "box-sizing:border-box;width:646px;max-width:100%;break-inside:avoid}\n"
    "@media(min-width:1000px){figure{max-width:calc(50% - 14px)}}\n"
    "svg{display:block;width:100%;height:auto}.tip:hover{fill-opacity:.12}\n"
    "figcaption{display:flex;gap:16px;padding:0 14px 8px;font-size:13px;color:#60666e}\n"
    "figcaption span{flex:1}label{cursor:pointer;white-space:nowrap;user-select:none}\n"
    "input{margin:0 5px 0 0;vertical-align:-2px}\n"
    "figure:has(:checked) .linear,.log{display:none}figure:has(:checked) .log{display:block}\n"
    "table{border-spacing:0;margin:0 0 16px;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:5px 14px;text-align:left;vertical-align:top}\n"
    "th{color:#60666e;font-size:13px}tr+tr td{border-top:1px solid #eceef1}.r{text-align:right}\n"
    "td.c,pre{font:13px/1.65 ui-monospace,Menlo,Consolas,monospace}\n"
    "pre{padding:10px 14px;overflow:auto}\n"
    "@media print{body{background:#fff;padding:0}label{display:none}}\n";

void wf_html_begin(wf_text *out, const char *title, const char *subtitle) {
    wf_markup(out,
              "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
              "<meta http-equiv='Content-Security-Policy' "
              "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
              "<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
              "<title>%s</title>\n<style>\n",
              title);
    wf_text_put(out, style);
    wf_markup(out, "</style>\n</head>\n<body>\n<header><h1>%s</h1>", title);
    if (subtitle) wf_markup(out, "<p>%s</p>", subtitle);
    wf_markup(out, "</header>\n");
}

void wf_html_end(wf_text *out) { wf_markup(out, "</body>\n</html>\n"); }

void wf_html_heading(wf_text *out, const char *text) { wf_markup(out, "<h2>%s</h2>\n", text); }
void wf_html_paragraph(wf_text *out, const char *text) { wf_markup(out, "<p>%s</p>\n", text); }
void wf_html_code(wf_text *out, const char *text) { wf_markup(out, "<pre>%s</pre>\n", text); }

void wf_html_chart(wf_text *out, const wf_chart *chart, bool switchable, const char *caption) {
    wf_chart copy = *chart;
    wf_chart_axis *values = copy.map ? &copy.z : copy.y.names ? &copy.x : &copy.y;
    bool starts_log = values->log;
    wf_markup(out, "<figure>");
    if (!switchable) wf_svg_chart(chart, out);
    for (int log = 0; switchable && log < 2; log++) {
        values->log = log;
        wf_markup(out, "<div class='%s'>", log ? "log" : "linear");
        wf_svg_chart(&copy, out);
        wf_markup(out, "</div>");
    }
    wf_markup(out, "<figcaption><span>%s</span>", caption ? caption : "");
    if (switchable)
        wf_markup(out, "<label><input type='checkbox'%s>log scale</label>",
                  starts_log ? " checked" : "");
    wf_markup(out, "</figcaption></figure>");
}

wf_html_table wf_html_table_begin(wf_text *out, const char *columns, const char *const *headings) {
    wf_markup(out, headings ? "<table>\n<tr>" : "<table>\n");
    for (int i = 0; headings && columns[i]; i++)
        wf_markup(out, columns[i] == 'r' ? "<th class='r'>%s</th>" : "<th>%s</th>", headings[i]);
    if (headings) wf_markup(out, "</tr>\n");
    return (wf_html_table){out, columns, 0};
}

void wf_html_cell(wf_html_table *table, const char *format, ...) {
    wf_text text = {0};
    va_list args;
    va_start(args, format);
    wf_text_vprintf(&text, format, args);
    va_end(args);
    if (!table->column) wf_markup(table->out, "<tr>");
    wf_markup(table->out, "<td class='%s'>%s</td>", (char[]){table->columns[table->column], 0},
              text.size ? text.data : "");
    if (!table->columns[++table->column]) {
        table->column = 0;
        wf_markup(table->out, "</tr>\n");
    }
    table->out->failed |= text.failed;
    wf_text_release(&text);
}

void wf_html_table_end(wf_html_table *table) { wf_markup(table->out, "</table>\n"); }
