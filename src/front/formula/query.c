// query.c: writes a one-liner's kernel around its formulas.
#include "front/formula/query.h"

#include <inttypes.h>
#include <string.h>

#include "base/embedded.h"
#include "base/unicode.h"
#include "format/phrases.h"

static const char AXIS_NAMES[] = "xyz";

typedef wf_status guarded_step(wf_query *, const void *context, wf_error *err);

static wf_status guard(wf_query *query, guarded_step *step, const void *context, wf_error *err) {
    jmp_buf on_failure;
    query->formula.err = err;
    query->formula.status = WF_OK;
    if (setjmp(on_failure))
        return query->formula.status ? query->formula.status : wf_out_of_memory(err);
    query->arena.on_failure = &on_failure;
    return step(query, context, err);
}

static void read_formulas(wf_query *query, const wf_query_spec *spec) {
    wf_formula *f = &query->formula;
    query->loops = (wf_formula_loops){0};
    f->helpers = "";

    // As in TTree::Draw, "y:x" names the horizontal axis last.
    wf_term terms[WF_MOST_QUERY_AXES];
    if (spec->kind == WF_QUERY_SKIM)
        query->patterns = wf_arena_copy(f->arena, spec->expression, strlen(spec->expression));
    else
        query->axis_count = wf_formula_read(f, "the expression", spec->expression, terms,
                                            spec->kind == WF_QUERY_HIST ? WF_MOST_QUERY_AXES : 1);
    for (int i = 0; i < query->axis_count; i++)
        query->axes[i].term = terms[query->axis_count - 1 - i];
    if (spec->by)
        query->key_count = wf_formula_read(f, "the key", spec->by, query->keys, WF_MOST_QUERY_AXES);
    if (spec->where) {
        wf_formula_read(f, "the condition", spec->where, terms, 1);
        query->where = terms->code;
    }
    if (spec->weight) {
        wf_formula_read(f, "the weight", spec->weight, terms, 1);
        query->weight = wf_formula_real(f, *terms);
    }
}

static wf_status read_spec(wf_query *query, const void *context, wf_error *err) {
    const wf_query_spec *spec = context;
    bool retyped;
    WF_TRY(wf_query_find_columns(query, spec, err));
    read_formulas(query, spec);
    WF_TRY(wf_query_settle_types(query, &retyped, err));
    if (retyped) read_formulas(query, spec);
    return spec->bins ? wf_query_read_bins(query, spec->bins, err) : WF_OK;
}

wf_status wf_query_read(wf_query *query, const wf_query_spec *spec, wf_error *err) {
    query->formula = (wf_formula){.arena = &query->arena, .loops = &query->loops};
    return guard(query, read_spec, spec, err);
}

// A string as the kernel language spells it. What is not printable UTF-8 goes in octal.
static const char *quote(wf_formula *f, const char *string) {
    char *text = WF_NEW(f->arena, char, 4 * strlen(string) + 3), *end = text;
    *end++ = '"';
    for (int size; *string; string += size ? size : 1) {
        size = wf_harmless_size(string);
        if (*string == '"' || *string == '\\') *end++ = '\\';
        if (size) end = mempcpy(end, string, (size_t)size);
        if (!size) end = stpcpy(end, wf_formula_print(f, "\\%03o", (unsigned char)*string));
    }
    *end = '"';
    return text;
}

static const char *declare_inputs(wf_formula *f) {
    const char *text = "";
    for (const wf_formula_column *c = f->columns; c < f->columns + f->column_count; c++)
        if (c->input)
            text =
                wf_formula_print(f, "%sinput %s %s%s from %s;\n", text, wf_type_name(c->shape.type),
                                 c->input, wf_spell_dimensions(&c->shape).text, quote(f, c->name));
    return text;
}

// The outputs, and the statements that fill them.
typedef struct filling {
    const char *outputs, *statements;
} filling;

static filling fill_range(wf_query *query) {
    wf_formula *f = &query->formula;
    filling out = {"", ""};
    for (int i = 0; i < query->axis_count; i++) {
        char x = AXIS_NAMES[i];
        out.outputs =
            wf_formula_print(f, "%soutput min least_%c;\noutput max most_%c;\n", out.outputs, x, x);
        out.statements = wf_formula_print(
            f, "%sdouble %c = %s;\nif (isfinite(%c)) fill(least_%c, %c), fill(most_%c, %c);\n",
            out.statements, x, query->axes[i].term.code, x, x, x, x, x);
    }
    return out;
}

static const char *spell_limit(wf_formula *f, double limit) {
    wf_number_text digits = wf_format_double(limit);
    bool too_long = !strpbrk(digits.text, ".e") && strlen(digits.text) > 9;
    return wf_formula_print(f, "%s%s", digits.text, too_long ? ".0" : "");
}

static filling fill_histogram(wf_query *query) {
    wf_formula *f = &query->formula;
    const char *axes = "", *values = "";
    for (const wf_query_axis *a = query->axes; a < query->axes + query->axis_count; a++) {
        axes = wf_formula_print(f, "%s%sregular(%" PRId64 ", %s, %s, %s)", axes, *axes ? ", " : "",
                                a->bins, spell_limit(f, a->lo), spell_limit(f, a->hi),
                                quote(f, a->term.source));
        values = wf_formula_print(f, "%s, %s", values, a->term.code);
    }
    if (query->weight) values = wf_formula_print(f, "%s, %s", values, query->weight);
    return (filling){wf_formula_print(f, "output %shistogram hist(%s);\n",
                                      query->weight ? "weighted " : "", axes),
                     wf_formula_print(f, "fill(hist%s);\n", values)};
}

// It has a bracket for each quantile if they are few, and else the most that a selection makes.
static filling with_quantiles(wf_query *query, const char *type, filling stats) {
    wf_formula *f = &query->formula;
    int brackets = query->quantile_count == 1 ? 1 : query->quantile_count <= 3 ? 3 : 2048;
    return (filling){wf_formula_print(f, "#define X %s\n#define VARIANT %d\n%s\n%s", type, brackets,
                                      wf_embedded_find("src/array/code/brackets.wf")->text,
                                      stats.outputs),
                     wf_formula_print(f, "%squantile_count(x);\n", stats.statements)};
}

// Formulas compute in doubles, which are exact keys only while they are whole and below 2^53.
static filling fill_by_keys(wf_query *query, const char *value) {
    wf_formula *f = &query->formula;
    const char *axes = "", *keys = "", *statements = value;
    for (int i = 1; i <= query->key_count; i++) {
        wf_term key = query->keys[i - 1];
        const char *type = key.kind == WF_TERM_UNSIGNED ? "uint64_t" : "int64_t";
        bool is_real = key.kind == WF_TERM_REAL;
        statements = wf_formula_print(f, "%s%s key%d = %s;\n", statements,
                                      is_real ? "double" : type, i, key.code);
        if (is_real)
            statements = wf_formula_print(
                f, "%sassert(key%d == floor(key%d) && fabs(key%d) < 0x1p53); // keys are whole\n",
                statements, i, i, i);
        axes = wf_formula_print(f, "%s%skey(%s, %s)", axes, *axes ? ", " : "", type,
                                quote(f, key.source));
        keys = wf_formula_print(f, "%s, %skey%d", keys, is_real ? "(int64_t)" : "", i);
    }
    filling out = {wf_formula_print(f, "output histogram count(%s);\n", axes),
                   wf_formula_print(f, "%sfill(count%s);\n", statements, keys)};
    static const char *const kinds[] = {"sum", "mean", "min", "max"};
    for (size_t i = 0; i < WF_COUNT_OF(kinds); i++)
        out = (filling){
            wf_formula_print(f, "%soutput %s %s(%s);\n", out.outputs, kinds[i], kinds[i], axes),
            wf_formula_print(f, "%sfill(%s%s, x);\n", out.statements, kinds[i], keys)};
    return out;
}

static filling fill_stats(wf_query *query) {
    wf_term term = query->axes->term;
    const char *type = !term.column || term.kind == WF_TERM_REAL ? "double"
                       : term.kind == WF_TERM_UNSIGNED           ? "uint64_t"
                                                                 : "int64_t";
    if (query->key_count)
        return fill_by_keys(query,
                            wf_formula_print(&query->formula, "%s x = %s;\n", type, term.code));
    filling plain = {
        "output count count;\noutput sum sum;\noutput mean mean;\noutput min min;\noutput max "
        "max;\n",
        wf_formula_print(&query->formula,
                         "%s x = %s;\nfill(count);\nfill(sum, x);\nfill(mean, x);\nfill(min, x);\n"
                         "fill(max, x);\n",
                         type, term.code)};
    return query->quantile_count ? with_quantiles(query, type, plain) : plain;
}

// As in TTree::CopyTree, an entry is kept if any of its elements passes.
static filling fill_skim(wf_query *query) {
    wf_formula *f = &query->formula;
    const char *tree = query->found_tree ? query->found_tree : "Events";
    if (strrchr(tree, '/')) tree = strrchr(tree, '/') + 1;
    tree = wf_arena_copy(f->arena, tree, strcspn(tree, ";="));
    return (filling){wf_formula_print(f, "output rows skim(keep(%s)) as %s;\n",
                                      quote(f, query->patterns), quote(f, tree)),
                     "fill(skim);\nreturn;\n"};
}

static wf_status write_kernel(wf_query *query, const void *context, wf_error *err) {
    (void)context, (void)err;
    wf_formula *f = &query->formula;
    f->title = "the one-liner";
    f->text = f->at = "";
    bool range = query->kind == WF_QUERY_HIST && !query->axes->limited;
    filling fills = range                          ? fill_range(query)
                    : query->kind == WF_QUERY_HIST ? fill_histogram(query)
                    : query->kind == WF_QUERY_SKIM ? fill_skim(query)
                                                   : fill_stats(query);
    const char *body = fills.statements;
    if (query->where)
        body = wf_formula_block(f, wf_formula_print(f, "if (%s)", query->where), body);
    body = wf_formula_block(f, "void event(void)", wf_formula_loop(f, &query->loops, body));
    body = wf_formula_print(f, "%s%s", f->helpers, body);
    bool physics = strstr(body, "delta_") || strstr(body, "transverse_mass");
    const char *square =
        strstr(body, "square(") ? "double square(double x) { return x * x; }\n\n" : "";
    const char *sign =
        strstr(body, "sign_of(") ? "double sign_of(double x) { return x < 0 ? -1 : 1; }\n\n" : "";
    query->texts[range] =
        wf_formula_print(f, "%s%s\n%s\n%s%s%s", physics ? "#include <physics.wf>\n\n" : "",
                         declare_inputs(f), fills.outputs, square, sign, body);
    return WF_OK;
}

wf_status wf_query_write(wf_query *query, wf_error *err) {
    return guard(query, write_kernel, NULL, err);
}
