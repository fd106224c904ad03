// options.c: the spellings of the CSV options.
#include "format/csv/options.h"

#include <stdlib.h>
#include <string.h>

typedef struct option {
    const char *name, *usage;
    size_t field;
    struct {
        const char *word;
        int value;
    } words[6];
    bool takes_line;
} option;

#define FIELD(name) offsetof(wf_csv_options, name)
static const option options[] = {
    {"separator", "comma, semicolon, tab, bar or blank", FIELD(separator),
     .words = {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}, {"blank", ' '}}},
    {"decimal", "point or comma", FIELD(decimal), .words = {{"point", '.'}, {"comma", ','}}},
    {"header", "a line's number, or none", FIELD(header), {{"none", WF_NO_HEADER}}, true},
    {"data", "a line's number", FIELD(data), .takes_line = true},
    {"blanks", "skip or missing", FIELD(blanks),
     .words = {{"skip", WF_PASSED_OVER}, {"missing", WF_TAKEN}}},
    {"comments", "skip or data", FIELD(comments),
     .words = {{"skip", WF_PASSED_OVER}, {"data", WF_TAKEN}}},
    {"totals", "skip or data", FIELD(totals),
     .words = {{"skip", WF_PASSED_OVER}, {"data", WF_TAKEN}}},
    {"units", "any", FIELD(any_units), .words = {{"any", true}}},
};

static bool spells(const char *text, size_t size, const char *word) {
    return strlen(word) == size && strncmp(text, word, size) == 0;
}

static const option *option_at(const char *text) {
    size_t size = strcspn(text, "=,");
    for (const option *o = options; o < options + WF_COUNT_OF(options); o++)
        if (text[size] == '=' && spells(text, size, o->name)) return o;
    return NULL;
}

bool wf_starts_csv_option(const char *text) { return option_at(text); }

// 0 if the option has no such value.
static int value_of(const option *o, const char *text, size_t size) {
    for (int i = 0; o->words[i].word; i++)
        if (spells(text, size, o->words[i].word)) return o->words[i].value;
    bool is_line = o->takes_line && size < 10 && strspn(text, "0123456789") == size;
    return is_line ? (int)strtol(text, NULL, 10) : 0;
}

wf_status wf_csv_options_parse(const char *text, wf_csv_options *out, wf_error *err) {
    wf_csv_options stated = {0};
    for (size_t size; text && *text; text += size + (text[size] == ',')) {
        text += strspn(text, " ");
        size = strcspn(text, ",");
        const option *o = option_at(text);
        if (!o)
            return wf_fail(err, WF_EUSAGE,
                           "'%.*s' is no CSV option; they are separator=, decimal=, header=, "
                           "data=, blanks=, comments=, totals= and units=",
                           (int)size, text);
        size_t name = strlen(o->name) + 1;
        int value = value_of(o, text + name, size - name);
        if (!value)
            return wf_fail(err, WF_EUSAGE, "the CSV option %s takes %s, not '%.*s'", o->name,
                           o->usage, (int)(size - name), text + name);
        memcpy((char *)&stated + o->field, &value, sizeof value);
    }
    if (stated.data && stated.data <= stated.header)
        return wf_fail(err, WF_EUSAGE, "the data must begin below the header");
    *out = stated;
    return WF_OK;
}
