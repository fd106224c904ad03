// scale.c: arithmetic on doubles, from left to right as in C, and exact sums over files.
#include "source/scale.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "fold/big.h"

enum { MOST_DEPTH = 64, LONGEST_NAME = 255, CHUNK = 1 << 16 };

typedef struct parser {
    const char *at;
    const wf_scale_names *names;
    int depth;
    wf_error *err;
} parser;

static bool accept(parser *p, char c) {
    p->at += strspn(p->at, " \t\r\n");
    if (*p->at != c) return false;
    p->at += c != 0;
    return true;
}

static wf_status expected(const parser *p, const char *what) {
    if (!*p->at) return wf_fail(p->err, WF_EUSAGE, "expected %s at its end", what);
    return wf_fail(p->err, WF_EUSAGE, "expected %s at '%.40s'", what, p->at);
}

static wf_status parse_name(parser *p, const char *others, char name[LONGEST_NAME + 1]) {
    size_t size = 0;
    for (p->at += strspn(p->at, " \t"); size < LONGEST_NAME && *p->at; name[size++] = *p->at++)
        if (!isalnum((unsigned char)*p->at) && !strchr(others, *p->at)) break;
    name[size] = 0;
    return size ? WF_OK : expected(p, "a number or a name");
}

// total = "sum" "(" (TREE ".")? COLUMN ")", from the "("
static wf_status parse_total(parser *p, double *out) {
    char name[LONGEST_NAME + 1];
    WF_TRY(parse_name(p, "_./", name));
    if (!accept(p, ')')) return expected(p, "')'");
    char *dot = strchr(name, '.');
    if (dot) *dot = 0;
    return p->names->sum(p->names->context, dot ? name : NULL, dot ? dot + 1 : name, out, p->err);
}

static wf_status parse_terms(parser *, double *out);

// factor = "-"* (NUMBER | NAME | total | "(" terms ")")
static wf_status parse_factor(parser *p, double *out) {
    double sign = *out = 1;
    while (accept(p, '-')) sign = -sign;
    char name[LONGEST_NAME + 1], *end;
    if (accept(p, '(')) {
        WF_TRY(parse_terms(p, out));
        if (!accept(p, ')')) return expected(p, "')'");
    } else if (isdigit((unsigned char)p->at[*p->at == '.'])) {
        *out = wf_parse_double(p->at, &end);
        p->at = end;
    } else {
        WF_TRY(parse_name(p, "_", name));
        bool is_total = strcmp(name, "sum") == 0 && accept(p, '(');
        WF_TRY(is_total ? parse_total(p, out)
                        : p->names->value(p->names->context, name, out, p->err));
    }
    *out *= sign;
    return WF_OK;
}

// term = factor (("*" | "/") factor)*
static wf_status parse_term(parser *p, double *out) {
    WF_TRY(parse_factor(p, out));
    for (bool times; (times = accept(p, '*')) || accept(p, '/');) {
        double factor;
        WF_TRY(parse_factor(p, &factor));
        *out = times ? *out * factor : *out / factor;
    }
    return WF_OK;
}

// terms = term (("+" | "-") term)*
static wf_status parse_terms(parser *p, double *out) {
    if (p->depth++ > MOST_DEPTH)
        return wf_fail(p->err, WF_EUSAGE, "brackets are nested more than %d deep", MOST_DEPTH);
    WF_TRY(parse_term(p, out));
    for (bool plus; (plus = accept(p, '+')) || accept(p, '-');) {
        double term;
        WF_TRY(parse_term(p, &term));
        *out += plus ? term : -term;
    }
    p->depth--;
    return WF_OK;
}

wf_status wf_scale_compute(const char *formula, const wf_scale_names *names, double *out,
                           wf_error *err) {
    parser p = {formula, names, 0, err};
    WF_TRY(parse_terms(&p, out));
    return accept(&p, 0) ? WF_OK : expected(&p, "one of + - * /");
}

wf_status wf_read_through(wf_source *source, const atomic_bool *cancelled,
                          void (*take)(void *context, const wf_chunk *), void *context,
                          wf_error *err) {
    wf_reader *reader;
    WF_TRY(wf_reader_open(source, &reader, err));
    uint64_t events = wf_source_events(source);
    wf_source_start_run(source, events);
    wf_status status = WF_OK;
    for (uint64_t begin = 0, end = 0; begin < events && !status; begin = end) {
        wf_chunk chunk;
        status = wf_source_cut(source, begin, CHUNK, &end, err);
        if (!status) status = wf_reader_read(reader, begin, end, &chunk, err);
        if (!status && take) take(context, &chunk);
        if (status == WF_EFAULT && !take) status = WF_OK;
        if (cancelled && *cancelled) status = wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    }
    wf_reader_close(reader);
    return status;
}

typedef struct total {
    wf_big exact;
    double special; // 0 while every value is finite
} total;

static void add_chunk(void *context, const wf_chunk *chunk) {
    total *sum = context;
    const double *values = chunk->columns->values;
    for (uint64_t i = 0; i < (uint64_t)chunk->events; i++) {
        wf_big value;
        if (!isfinite(values[i])) sum->special += values[i];
        wf_big_set_double(&value, isfinite(values[i]) ? values[i] : 0);
        wf_big_add(&sum->exact, &sum->exact, &value);
    }
}

wf_status wf_sum_of_column(wf_source_request request, const char *column, double *out,
                           wf_error *err) {
    wf_input input = {column, {.type = WF_F64}, &column, .column_count = 1};
    request.inputs = &input;
    request.input_count = 1;
    wf_source *source;
    WF_TRY(wf_source_open(&request, &source, err));
    total sum = {0};
    wf_status status = wf_read_through(source, request.cancelled, add_chunk, &sum, err);
    wf_source_close(source);
    *out = sum.special != 0 ? sum.special : wf_big_round(&sum.exact);
    return status;
}
