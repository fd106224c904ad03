// tuning_html.c: the ranking and the study, as a page with plots.
#include <inttypes.h>

#include "report/html.h"
#include "report/tuning.h"

static void put_sentences(void (*tell)(const wf_tuning *, wf_text *), const wf_tuning *tuning,
                          wf_text *out) {
    wf_text sentences = {0};
    tell(tuning, &sentences);
    out->failed |= sentences.failed;
    if (!sentences.failed) wf_html_paragraph(out, sentences.data);
    wf_text_release(&sentences);
}

static void plot_gains(const wf_tuning *tuning, const char *title,
                       double (*gain_of)(const wf_tuning *, const wf_contribution *),
                       const char *caption, wf_text *out) {
    const char *names[WF_MOST_DIMENSIONS], *labels[WF_MOST_DIMENSIONS], *tips[WF_MOST_DIMENSIONS];
    double gains[WF_MOST_DIMENSIONS];
    wf_number_text spelt[WF_MOST_DIMENSIONS];
    int count = tuning->class_count;
    for (int i = 0; i < count; i++) {
        names[i] = tuning->classes[i].class_name;
        tips[i] = tuning->classes[i].choices;
        gains[i] = gain_of(tuning, &tuning->classes[i]);
        spelt[i] = wf_spell_gain(gains[i]);
        labels[i] = spelt[i].text;
    }
    wf_series bars = {WF_SERIES_BARS, .count = count, .x = gains, .labels = labels, .tips = tips};
    wf_chart chart = {title, .x.label = "gain in speed", .y = {.names = names, .count = count},
                      .series = &bars, .series_count = 1};
    wf_html_chart(out, &chart, false, caption);
}

static void put_study(const wf_tuning *tuning, wf_text *out) {
    wf_html_heading(out, "What each class contributed");
    plot_gains(tuning, "Alone", wf_gain_alone,
               "The winner's choices in one class, added to the plainest schedule.", out);
    plot_gains(tuning, "In combination", wf_gain_combined,
               "The same choices added last, to the rest of the winner.", out);
    static const char *const headings[] = {"Class", "Alone", "Combined", "The winner's choices"};
    wf_html_table table = wf_html_table_begin(out, "lrrc", headings);
    for (const wf_contribution *c = tuning->classes; c < tuning->classes + tuning->class_count;
         c++) {
        wf_html_cell(&table, "%s", c->class_name);
        wf_html_cell(&table, "%s", wf_spell_gain(wf_gain_alone(tuning, c)).text);
        wf_html_cell(&table, "%s", wf_spell_gain(wf_gain_combined(tuning, c)).text);
        wf_html_cell(&table, "%s", c->choices);
    }
    wf_html_cell(&table, "all together");
    wf_html_cell(&table, "%s", "");
    wf_html_cell(&table, "%s",
                 wf_spell_gain(tuning->plainest_seconds / tuning->winner_seconds).text);
    wf_html_cell(&table, "%s", "");
    wf_html_table_end(&table);
    wf_html_paragraph(out, "The plainest schedule is");
    wf_html_code(out, tuning->plainest);
}

// Every schedule is a point, and the winner and the default stand out.
static void plot_speeds(const wf_tuning *tuning, wf_chart chart, const double *x,
                        const double *speeds, const char *const *tips, wf_text *out) {
    int usual = tuning->default_rank;
    wf_series series[] = {
        {WF_SERIES_POINTS, "tried", tuning->count, x, speeds, .tips = tips},
        {WF_SERIES_POINTS, "winner", 1, x, speeds, .tips = tips},
        {WF_SERIES_POINTS, "default", 1, x + usual, speeds + usual, .tips = tips + usual}};
    chart.y.label = "speed, where the default has 1";
    chart.series = series;
    chart.series_count = usual ? 3 : 2;
    wf_html_chart(out, &chart, true, NULL);
}

static void plot_ranking(const wf_tuning *tuning, wf_text *out) {
    wf_arena arena = {0};
    size_t count = (size_t)tuning->count;
    double *ranks = WF_NEW(&arena, double, 3 * count);
    const char **tips = WF_NEW(&arena, const char *, count);
    if (ranks && tips) {
        double *times = ranks + count, *speeds = times + count;
        for (size_t i = 0; i < count; i++) {
            ranks[i] = (double)i + 1;
            times[i] = tuning->ranking[i].entered;
            speeds[i] = tuning->ranking[tuning->default_rank].seconds / tuning->ranking[i].seconds;
            tips[i] = tuning->ranking[i].changes;
        }
        plot_speeds(tuning, (wf_chart){"By rank", .x = {"rank", .whole = true}}, ranks, speeds,
                    tips, out);
        plot_speeds(tuning, (wf_chart){"As the search went", .x.label = "seconds"}, times, speeds,
                    tips, out);
    }
    out->failed |= !ranks || !tips;
    wf_arena_release(&arena);
}

static void put_ranking(const wf_tuning *tuning, wf_text *out) {
    wf_html_heading(out, "The ranking");
    put_sentences(wf_tell_of_search, tuning, out);
    plot_ranking(tuning, out);
    static const char *const headings[] = {"Rank", "Per event", "Speed", "Timings",
                                           "Changes from the default"};
    wf_html_table table = wf_html_table_begin(out, "rrrrc", headings);
    double usual = tuning->ranking[tuning->default_rank].seconds;
    for (int i = 0; i < tuning->count; i++) {
        const wf_ranked *r = &tuning->ranking[i];
        wf_html_cell(&table, "%d", i + 1);
        wf_html_cell(&table, "%s", wf_spell_duration(r->seconds).text);
        wf_html_cell(&table, "%s", wf_spell_gain(usual / r->seconds).text);
        wf_html_cell(&table, "%d", r->timings);
        wf_html_cell(&table, "%s", r->changes);
    }
    wf_html_table_end(&table);
    wf_html_paragraph(out, "The default schedule is");
    wf_html_code(out, tuning->ranking[tuning->default_rank].schedule);
}

void wf_report_tuning_html(const wf_tuning *tuning, wf_text *out) {
    wf_error title, subtitle;
    wf_error_set(&title, "Tuning %s", tuning->kernel);
    wf_error_set(&subtitle, "%" PRIu64 " events on %s (%s)", tuning->events, tuning->device,
                 tuning->hardware);
    wf_html_begin(out, title.message, subtitle.message);
    put_sentences(wf_tell_of_winner, tuning, out);
    wf_html_code(out, tuning->ranking->schedule);
    if (tuning->class_count) put_study(tuning, out);
    put_ranking(tuning, out);
    wf_html_end(out);
}
