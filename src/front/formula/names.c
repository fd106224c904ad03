// names.c: what the names in a formula mean: columns with their loops, and functions.
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "format/csv/dialect.h"
#include "format/match.h"
#include "front/formula/formula.h"

// ---- Loops --------------------------------------------------------------------------------------

static const char *counter(wf_formula *f, const wf_formula_loops *loops, int level) {
    if (loops->id) return wf_formula_print(f, "%c%d", 'i' + level, loops->id);
    return wf_formula_print(f, "%c", 'i' + level);
}

// Adds a test to others, unless it is among them.
static const char *and_also(wf_formula *f, const char *tests, const char *test) {
    if (!tests) return test;
    const char *padded = wf_formula_print(f, "& %s &", tests);
    if (strstr(padded, wf_formula_print(f, "& %s &", test))) return tests;
    return wf_formula_print(f, "%s && %s", tests, test);
}

static const char *run_over(wf_formula *f, int level, const char *length) {
    wf_formula_loops *loops = f->loops;
    const char *index = counter(f, loops, level);
    const char *test = wf_formula_print(f, "%s < %s", index, length);
    if (level >= loops->counters) loops->counters = level + 1;
    loops->followers++;
    if (loops->inside_alt) {
        loops->guard = and_also(f, loops->guard, test);
    } else {
        loops->bounds[level] = and_also(f, loops->bounds[level], test);
    }
    return index;
}

const char *wf_formula_block(wf_formula *f, const char *head, const char *body) {
    const char *text = wf_formula_print(f, "%s%s{\n", head, *head ? " " : "");
    for (const char *end; (end = strchr(body, '\n')); body = end + 1)
        text = wf_formula_print(f, "%s    %.*s\n", text, (int)(end - body), body);
    return wf_formula_print(f, "%s}\n", text);
}

static const char *nest(wf_formula *f, const wf_formula_loops *loops, const char *statements) {
    for (int level = loops->counters - 1; level >= 0; level--) {
        const char *i = counter(f, loops, level), *bound = loops->bounds[level];
        if (bound) {
            const char *head = wf_formula_print(f, "for (int %s = 0; %s; %s++)", i, bound, i);
            statements = wf_formula_block(f, head, statements);
        } else {
            statements = wf_formula_print(f, "int %s = 0;\n%s", i, statements);
        }
    }
    return statements;
}

const char *wf_formula_loop(wf_formula *f, const wf_formula_loops *loops, const char *statements) {
    if (loops->guard)
        statements = wf_formula_block(f, wf_formula_print(f, "if (%s)", loops->guard), statements);
    if (loops->numbered) statements = wf_formula_print(f, "%siteration++;\n", statements);
    statements = nest(f, loops, statements);
    if (loops->numbered) statements = wf_formula_print(f, "int iteration = 0;\n%s", statements);
    if (!loops->counted) return statements;
    return wf_formula_print(f, "int length = 0;\n%s%s",
                            wf_formula_block(f, "", nest(f, loops, "length++;\n")), statements);
}

// ---- Columns ------------------------------------------------------------------------------------

static bool is(const char *known, const char *wanted) {
    return known && strcmp(known, wanted) == 0;
}

static bool is_like(const wf_formula_column *column, const char *name) {
    return column->in_text && ((column->name && wf_names_are_alike(column->name, name)) ||
                               (column->alias && wf_names_are_alike(column->alias, name)));
}

// As for a kernel's input: a full name wins over an alias, a path and a loose spelling, in that
// order. Those serve only if they suit one column alone.
static wf_formula_column *find_column(wf_formula *f, const char *name, const char *where) {
    wf_formula_column *found = NULL, *rival = NULL;
    for (wf_formula_column *c = f->columns; c < f->columns + f->column_count; c++) {
        if (is(c->name, name)) return c;
        if (is(c->alias, name)) *(found ? &rival : &found) = c;
    }
    for (int i = found ? f->column_count : 0; i < f->column_count; i++)
        if (wf_path_is(f->columns[i].path, name)) *(found ? &rival : &found) = &f->columns[i];
    for (int i = found ? f->column_count : 0; i < f->column_count; i++)
        if (is_like(&f->columns[i], name)) *(found ? &rival : &found) = &f->columns[i];
    if (rival)
        wf_formula_reject(f, WF_EDATA, where,
                          "column '%s' could be '%s' or '%s': give its full name", name,
                          found->name, rival->name);
    return found;
}

// The prefix keeps an input clear of keywords, macros and the kernel's other names.
static void name_input(wf_formula *f, wf_formula_column *column) {
    char *input = (char *)wf_formula_print(f, "in_%.100s", column->name);
    for (char *c = input; *c; c++)
        if (*c & 0x80 || !isalnum((unsigned char)*c)) *c = '_';
    for (int i = 0; i < f->column_count; i++)
        if (is(f->columns[i].input, input))
            input = (char *)wf_formula_print(f, "in%d%s", (int)(column - f->columns), input + 2);
    column->input = input;
}

// An element that does not exist is skipped.
static const char *pick(wf_formula *f, const char *length, int32_t extent, const char *name,
                        const char **reachable) {
    const char *where = f->at;
    int followers = f->loops->followers;
    const char *earlier = f->loops->guard;
    f->loops->guard = NULL;
    wf_term index = wf_formula_expression(f);
    wf_formula_expect(f, "]");
    // It selects in RDataFrame and NumPy, and in TTree::Draw it would pick element 0 or 1.
    if (index.truth && f->loops->followers > followers)
        wf_formula_reject(f, WF_EUSAGE, where,
                          "a mask is no index; select with --where, or write Sum$(x * (mask)), "
                          "MinIf$(x, mask) or MaxIf$(x, mask)");
    const char *code = wf_formula_print(f, index.compound ? "(%s)" : "%s", index.code);
    char *end;
    double constant = wf_parse_double(code, &end);
    if (!*end && constant < 0)
        wf_formula_reject(f, WF_EUSAGE, where,
                          "indices count from 0; the last element is %s[Length$(%s) - 1]", name,
                          name);
    if (!*end && extent && constant >= extent)
        wf_formula_reject(f, WF_EUSAGE, where, "'%s' has only %d elements here", name, extent);
    const char *test = wf_formula_print(f, "%s < %s", code, length);
    if (index.kind == WF_TERM_REAL || index.kind == WF_TERM_SIGNED)
        test = wf_formula_print(f, "%s >= 0 && %s", code, test);
    test = and_also(f, f->loops->guard, test); // behind those of the index's own indices
    f->loops->guard = and_also(f, earlier, test);
    *reachable = and_also(f, *reachable, test);
    return index.kind == WF_TERM_REAL ? wf_formula_print(f, "(int)%s", code) : code;
}

static const char *read_quoted(wf_formula *);

// Beside a string, double quotes hold text and not a column's name.
static wf_term compare_string(wf_formula *f, const wf_formula_column *column, const char *code) {
    const char *test = wf_formula_accept(f, "==") ? "!" : wf_formula_accept(f, "!=") ? "!!" : NULL;
    if (!test || !wf_formula_accept(f, "\""))
        wf_formula_reject(f, WF_EUSAGE, f->at,
                          "column '%s' holds text; compare it, as in %s == \"text\"", column->name,
                          column->name);
    f->at--;
    const char *literal = "";
    for (const unsigned char *c = (const unsigned char *)read_quoted(f); *c; c++)
        literal = wf_formula_print(f, *c < 0x80 && isalnum(*c) ? "%s%c" : "%s\\%03o", literal, *c);
    return (wf_term){.code = wf_formula_print(f, "%sstrcmp(%s, \"%s\")", test, code, literal),
                     WF_TERM_NATURAL,
                     .truth = true};
}

// column = name ("[" expression? "]")* (("==" | "!=") string)?
static wf_term read_column(wf_formula *f, wf_formula_column *column, const char *where) {
    if (column->refusal)
        wf_formula_reject(f, WF_EDATA, where, "column '%s' cannot be read: %s", column->name,
                          column->refusal);
    if (!column->input) name_input(f, column);
    const wf_shape *shape = &column->shape;
    const char *code = column->input;
    bool has_list_as_index = false, has_open_index = false;
    const char *reachable = NULL; // an inner list exists only if the indices to it are in range
    for (int dimension = -shape->open - shape->nested, level = 0; dimension < shape->rank;
         dimension++) {
        if (shape->is_string && dimension == -1 && f->at[strspn(f->at, " ")] != '[')
            return compare_string(f, column, code);
        int32_t extent = dimension < 0 ? 0 : shape->extents[dimension];
        const char *length = dimension >= 0 ? wf_formula_print(f, "%d", extent)
                             : reachable
                                 ? wf_formula_print(f, "(%s ? len(%s) : 0)", reachable, code)
                                 : wf_formula_print(f, "len(%s)", code);
        bool given = wf_formula_accept(f, "[") && !wf_formula_accept(f, "]");
        int followers = f->loops->followers;
        const char *index = given ? pick(f, length, extent, column->name, &reachable)
                                  : run_over(f, level++, length);
        if (!given && f->loops->inside_alt)
            reachable = and_also(f, reachable, wf_formula_print(f, "%s < %s", index, length));
        has_list_as_index |= given && f->loops->followers > followers;
        has_open_index |= !given;
        code = wf_formula_print(f, "%s[%s]", code, index);
    }
    if (has_list_as_index && has_open_index)
        wf_formula_reject(f, WF_EUSAGE, where,
                          "with a list as one index of '%s', the others must be given too",
                          column->name);
    if (wf_formula_accept(f, "["))
        wf_formula_reject(f, WF_EUSAGE, f->at - 1, "column '%s' takes no %sindex", column->name,
                          shape->open || shape->rank ? "further " : "");
    wf_type type = shape->type;
    if (type == WF_F32) code = wf_formula_print(f, "(double)%s", code);
    wf_term_kind kind = wf_type_is_float(type)    ? WF_TERM_REAL
                        : wf_type_is_signed(type) ? WF_TERM_SIGNED
                        : type == WF_U64          ? WF_TERM_UNSIGNED
                                                  : WF_TERM_NATURAL;
    return (wf_term){.code = code, .kind = kind, .column = true, .truth = type == WF_BOOL};
}

bool wf_formula_whole_name(wf_formula *f, wf_term *out) {
    const char *where = f->at;
    wf_formula_column *column = *where ? find_column(f, where, where) : NULL;
    if (!column) return false;
    f->at += strlen(where);
    *out = read_column(f, column, where);
    return true;
}

// ---- Functions ----------------------------------------------------------------------------------

typedef struct function {
    const char *name;
    int operands;
    const char *in_kernel; // NULL if it is called the same there
} function;

// clang-format off
static const function functions[] = {
    {"abs", 1, "fabs"}, {"fabs", 1, NULL}, {"sqrt", 1, NULL}, {"cbrt", 1, NULL}, {"sq", 1, "square"},
    {"exp", 1, NULL}, {"exp2", 1, NULL}, {"exp10", 1, NULL}, {"expm1", 1, NULL},
    {"log", 1, NULL}, {"log2", 1, NULL}, {"log10", 1, NULL}, {"log1p", 1, NULL},
    {"sin", 1, NULL}, {"cos", 1, NULL}, {"tan", 1, NULL},
    {"asin", 1, NULL}, {"acos", 1, NULL}, {"atan", 1, NULL}, {"atan2", 2, NULL},
    {"sinh", 1, NULL}, {"cosh", 1, NULL}, {"tanh", 1, NULL},
    {"asinh", 1, NULL}, {"acosh", 1, NULL}, {"atanh", 1, NULL}, {"erf", 1, NULL}, {"erfc", 1, NULL},
    {"erfinv", 1, NULL}, {"erfinverse", 1, "erfinv"},
    {"lgamma", 1, NULL}, {"tgamma", 1, NULL}, {"lngamma", 1, "lgamma"}, {"gamma", 1, "tgamma"},
    {"floor", 1, NULL}, {"ceil", 1, NULL}, {"round", 1, NULL}, {"rint", 1, NULL},
    {"trunc", 1, NULL}, {"int", 1, "trunc"}, {"nint", 1, "rint"},
    {"sign", 1, "sign_of"}, {"sign", 2, "copysign"},
    {"pi", 0, "M_PI"}, {"twopi", 0, "(2 * M_PI)"}, {"piover2", 0, "M_PI_2"}, {"e", 0, "M_E"},
    {"pow", 2, NULL}, {"power", 2, "pow"}, {"hypot", 2, NULL}, {"fmod", 2, NULL},
    {"remainder", 2, NULL}, {"copysign", 2, NULL}, {"fdim", 2, NULL}, {"fma", 3, NULL},
    {"min", 2, "fmin"}, {"max", 2, "fmax"}, {"fmin", 2, NULL}, {"fmax", 2, NULL},
    {"isnan", 1, "(double)isnan"}, {"isinf", 1, "(double)isinf"},
    {"isfinite", 1, "(double)isfinite"}, {"finite", 1, "(double)isfinite"},
    {"delta_phi", 2, NULL}, {"delta_r", 4, NULL}, {"transverse_mass", 4, NULL}};

// Each loops over one entry's elements, and updates `total` with each `x`.
static const struct reduction {
    const char *name, *update; // `update` is NULL if the values do not matter
    bool conditional;
} reductions[] = {
    {"Sum$", "total += x;", false}, {"Length$", NULL, false}, {"len", NULL, false},
    {"Min$", "if (!count++ || x < total || isnan(x)) total = x;", false},
    {"Max$", "if (!count++ || x > total || isnan(x)) total = x;", false},
    {"MinIf$", "if (!count++ || x < total || isnan(x)) total = x;", true},
    {"MaxIf$", "if (!count++ || x > total || isnan(x)) total = x;", true}};

static const struct {
    const char *name;
    wf_term term;
} constants[] = {
    {"pi", {.code = "M_PI"}}, {"M_PI", {.code = "M_PI"}}, {"inf", {.code = "(double)INFINITY"}},
    {"true", {.code = "1", WF_TERM_NATURAL}}, {"false", {.code = "0", WF_TERM_NATURAL}},
    {"Entry$", {.code = "event_number()", WF_TERM_UNSIGNED}}};

// The source makes up these columns.
static const struct position {
    const char *name, *input;
} positions[] = {
    {"Entries$", "entries"}, {"LocalEntry$", "local_entry"}, {"LocalEntries$", "local_entries"}};
// clang-format on

static wf_term read_position(wf_formula *f, const struct position *p) {
    const char *input =
        wf_formula_print(f, "input uint64_t %s from \"%s\" = 0;\n", p->input, p->name);
    if (!strstr(f->helpers, input)) f->helpers = wf_formula_print(f, "%s%s", input, f->helpers);
    return (wf_term){.code = p->input, WF_TERM_UNSIGNED};
}

static wf_term read_reduction(wf_formula *f, const struct reduction *reduction) {
    wf_formula_loops *outer = f->loops, *inner = WF_NEW(f->arena, wf_formula_loops, 1);
    inner->id = ++f->loops_made;
    f->loops = inner;
    const char *value = wf_formula_real(f, wf_formula_expression(f)), *step = "total++;\n";
    if (reduction->update)
        step = wf_formula_print(f, "double x = %s;\n%s\n", value, reduction->update);
    if (reduction->conditional) {
        wf_formula_expect(f, ",");
        step = wf_formula_block(f, wf_formula_print(f, "if (%s)", wf_formula_expression(f).code),
                                step);
    }
    wf_formula_expect(f, ")");
    f->loops = outer;
    const char *body = wf_formula_print(f, "double total = 0, count = 0;\n%sreturn total;\n",
                                        wf_formula_loop(f, inner, step));
    const char *head = wf_formula_print(f, "double reduction%d(void)", inner->id);
    f->helpers = wf_formula_print(f, "%s%s\n", f->helpers, wf_formula_block(f, head, body));
    return (wf_term){.code = wf_formula_print(f, "reduction%d()", inner->id)};
}

// Alt$(x, y) is y where x does not exist. So x follows the loops, but neither makes nor ends one.
static wf_term read_alternative(wf_formula *f) {
    wf_formula_loops *loops = f->loops, before = *loops;
    loops->guard = NULL;
    loops->inside_alt = true;
    const char *first = wf_formula_real(f, wf_formula_expression(f)), *exists = loops->guard;
    loops->guard = before.guard;
    loops->inside_alt = before.inside_alt;
    wf_formula_expect(f, ",");
    const char *second = wf_formula_real(f, wf_formula_expression(f));
    wf_formula_expect(f, ")");
    return (wf_term){
        .code = wf_formula_print(f, "(%s ? %s : %s)", exists ? exists : "1", first, second)};
}

static wf_term read_operands(wf_formula *f, const function *called, const char *where) {
    const char *operands = "";
    int count = 0;
    if (!wf_formula_accept(f, ")")) {
        do {
            const char *operand = wf_formula_real(f, wf_formula_expression(f));
            operands = wf_formula_print(f, "%s%s%s", operands, count++ ? ", " : "", operand);
        } while (wf_formula_accept(f, ","));
        wf_formula_expect(f, ")");
    }
    const function *next = called + 1; // one name may have two rows
    if (next < functions + WF_COUNT_OF(functions) && is(next->name, called->name) && count > 1)
        called = next;
    if (count != called->operands)
        wf_formula_reject(f, WF_EUSAGE, where, "%s takes %d argument%s, not %d", called->name,
                          called->operands, called->operands == 1 ? "" : "s", count);
    const char *name = called->in_kernel ? called->in_kernel : called->name;
    return (wf_term){.code = count ? wf_formula_print(f, "%s(%s)", name, operands) : name};
}

static wf_term read_call(wf_formula *f, const char *name, const char *where) {
    const char *space_end = strstr(name, "::");
    if (space_end && (!strncmp(name, "TMath::", 7) || !strncmp(name, "std::", 5)))
        name = space_end + 2;
    if (strcmp(name, "Alt$") == 0) return read_alternative(f);
    wf_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < WF_COUNT_OF(reductions); i++) {
        if (strcmp(name, reductions[i].name) == 0) return read_reduction(f, &reductions[i]);
        wf_nearest_offer(&nearest, reductions[i].name);
    }
    for (size_t i = 0; i < WF_COUNT_OF(functions); i++) {
        if (strcasecmp(name, functions[i].name) == 0) return read_operands(f, &functions[i], where);
        wf_nearest_offer(&nearest, functions[i].name);
    }
    const char *dot = strrchr(name, '.');
    if (dot && strcmp(dot, ".size") == 0)
        wf_formula_reject(f, WF_EUSAGE, where, "write Length$(%.*s) for a list's size",
                          (int)(dot - name), name);
    if (memmem(f->text, (size_t)(where - f->text), ">>", 2) && !nearest.best)
        wf_formula_reject(
            f, WF_EUSAGE, where,
            "there is no function '%s'; for ROOT's >>%s(N,LO,HI), write --bins N,LO,HI", name,
            name);
    if (!nearest.best) wf_formula_reject(f, WF_EUSAGE, where, "there is no function '%s'", name);
    wf_formula_reject(f, WF_EUSAGE, where, "there is no function '%s'; did you mean '%s'?", name,
                      nearest.best);
}

// ---- Names --------------------------------------------------------------------------------------

// A name in backquotes or double quotes, where a doubled quote stands for one.
static const char *read_quoted(wf_formula *f) {
    const char *start = f->at++;
    char *name = WF_NEW(f->arena, char, strlen(start)), *end = name;
    for (; *f->at != *start || *++f->at == *start; f->at++) {
        if (!*f->at) wf_formula_reject(f, WF_EUSAGE, start, "this quote is not closed");
        *end++ = *f->at;
    }
    return name;
}

static const char *read_word(wf_formula *f) {
    const char *start = f->at;
    while (isalnum((unsigned char)*f->at) || *f->at & 0x80 || (*f->at && strchr("_.$", *f->at)) ||
           (f->at > start && strncmp(f->at, "::", 2) == 0))
        f->at += *f->at == ':' ? 2 : 1;
    if (*start == '@')
        wf_formula_reject(f, WF_EUSAGE, start, "write Length$(x) for ROOT's @x.size()");
    if (f->at == start) wf_formula_reject(f, WF_EUSAGE, start, "expected a column or a number");
    return wf_arena_copy(f->arena, start, (size_t)(f->at - start));
}

static _Noreturn void reject_column(wf_formula *f, const char *name, const char *where) {
    wf_nearest nearest = {.wanted = name};
    for (const wf_formula_column *c = f->columns; c < f->columns + f->column_count; c++) {
        if (strncmp(where, c->name, strlen(c->name)) == 0 && strlen(c->name) > strlen(name))
            wf_formula_reject(f, WF_EDATA, where, "write this column's name in backquotes: `%s`",
                              c->name);
        wf_nearest_offer(&nearest, c->name);
        if (c->alias) wf_nearest_offer(&nearest, c->alias);
    }
    const char *advice =
        nearest.best ? wf_formula_print(f, "did you mean '%s'?", nearest.best) : f->advice;
    wf_formula_reject(f, WF_EDATA, where, "there is no column '%s' in %s; %s", name, f->origin,
                      advice);
}

wf_term wf_formula_name(wf_formula *f) {
    const char *where = f->at;
    bool quoted = *where == '`' || *where == '"';
    const char *name = quoted ? read_quoted(f) : read_word(f);
    if (!quoted && wf_formula_accept(f, "(")) return read_call(f, name, where);
    wf_formula_column *column = find_column(f, name, where);
    if (column) return read_column(f, column, where);
    for (size_t i = 0; i < WF_COUNT_OF(constants) && !quoted; i++)
        if (strcmp(name, constants[i].name) == 0) return constants[i].term;
    for (size_t i = 0; i < WF_COUNT_OF(positions) && !quoted; i++)
        if (strcmp(name, positions[i].name) == 0) return read_position(f, &positions[i]);
    if (!quoted && strcmp(name, "Iteration$") == 0) {
        f->loops->numbered = true;
        return (wf_term){.code = "iteration", WF_TERM_NATURAL};
    }
    if (!quoted && strcmp(name, "Length$") == 0) {
        f->loops->counted = true;
        return (wf_term){.code = "length", WF_TERM_NATURAL};
    }
    if (f->column_count != 1 || f->columns->name) reject_column(f, name, where);
    if (f->columns->in_text && f->columns->shape.rank && f->at[strspn(f->at, " ")] != '[')
        wf_formula_reject(f, WF_EDATA, where,
                          "%s has no header to name its %d columns; write %s[0] for the first, or "
                          "%s[] for them all",
                          f->origin, f->columns->shape.extents[0], name, name);
    f->columns->name = name;
    return read_column(f, f->columns, where);
}
