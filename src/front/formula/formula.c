// formula.c: reads a formula's numbers and operators. Those that C has keep C's precedence, so
// their text goes into the kernel in the same order.
#include "front/formula/formula.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 60, LONGEST_CODE = 1 << 16, SHOWN = 60 };

const char *wf_formula_print(wf_formula *f, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    if (size > LONGEST_CODE) wf_formula_reject(f, WF_EUSAGE, f->at, "it is too long");
    char *text = WF_NEW(f->arena, char, size);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void wf_formula_reject(wf_formula *f, wf_status status, const char *where, const char *format,
                       ...) {
    char reason[sizeof(wf_error) / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    const char *start = where - f->text > SHOWN ? where - SHOWN : f->text;
    int column = 0;
    for (const char *c = start; c < where; c++) column += (*c & 0xC0) != 0x80;
    char line[2 * SHOWN + 1];
    snprintf(line, sizeof line, "%s", start);
    for (char *end = line; (end = strchr(end, '\n'));) *end = ' ';
    f->status = wf_fail(f->err, status, "\n    %s\n    %*s^", line, column, "");
    wf_error_prefix(f->err, "%s: %s", f->title, reason);
    longjmp(*f->arena->on_failure, 1);
}

static void skip_spaces(wf_formula *f) { f->at += strspn(f->at, " \t\r\n"); }

bool wf_formula_accept(wf_formula *f, const char *symbol) {
    skip_spaces(f);
    if (strncmp(f->at, symbol, strlen(symbol)) != 0) return false;
    f->at += strlen(symbol);
    return true;
}

static _Noreturn void reject_next(wf_formula *f, const char *wanted) {
    if (*f->at == '=') wf_formula_reject(f, WF_EUSAGE, f->at, "write == to compare");
    bool word = isalpha((unsigned char)*f->at);
    wf_formula_reject(f, WF_EUSAGE, f->at, "expected %s%s", wanted,
                      word ? "; write && and || for 'and' and 'or', and put a column's name in "
                             "`backquotes` if it has spaces"
                           : "");
}

void wf_formula_expect(wf_formula *f, const char *symbol) {
    if (!wf_formula_accept(f, symbol)) reject_next(f, wf_formula_print(f, "'%s'", symbol));
}

static const char *cast(wf_formula *f, const char *type, wf_term term) {
    return wf_formula_print(f, term.compound ? "(%s)(%s)" : "(%s)%s", type, term.code);
}

const char *wf_formula_real(wf_formula *f, wf_term term) {
    if (term.kind == WF_TERM_REAL) return term.code;
    bool digits = !term.code[strspn(term.code, "0123456789")];
    return digits ? wf_formula_print(f, "%s.0", term.code) : cast(f, "double", term);
}

static wf_term read_number(wf_formula *f) {
    const char *start = f->at;
    char *end, *whole_end;
    double real = wf_parse_double(start, &end);
    bool hexadecimal = start[0] == '0' && tolower((unsigned char)start[1]) == 'x';
    errno = 0;
    uint64_t whole = strtoull(start, &whole_end, hexadecimal ? 16 : 10);
    bool is_whole = whole_end == end && !errno;
    f->at = end + (!is_whole && *end == 'f');
    if (isalnum((unsigned char)*f->at) || *f->at == '_' || *f->at == '.')
        wf_formula_reject(f, WF_EUSAGE, start,
                          "this is no number; if it names a column, put it in `backquotes`");
    if (isinf(real)) wf_formula_reject(f, WF_EUSAGE, start, "this is too large for a double");
    if (is_whole && whole > INT64_MAX)
        return (wf_term){.code = wf_formula_print(f, "%" PRIu64 "u", whole), WF_TERM_UNSIGNED};
    if (is_whole) return (wf_term){.code = wf_formula_print(f, "%" PRIu64, whole), WF_TERM_NATURAL};
    wf_number_text digits = wf_format_double(real);
    const char *point = strpbrk(digits.text, ".e") ? "" : ".0";
    return (wf_term){.code = wf_formula_print(f, "%s%s", digits.text, point)};
}

// primary = number | "(" expression ")" | name
static wf_term read_primary(wf_formula *f) {
    if (wf_formula_accept(f, "(")) {
        wf_term inner = wf_formula_expression(f);
        wf_formula_expect(f, ")");
        if (inner.compound) inner.code = wf_formula_print(f, "(%s)", inner.code);
        inner.compound = false;
        inner.outermost = NULL;
        return inner;
    }
    if (isdigit((unsigned char)f->at[*f->at == '.'])) return read_number(f);
    return wf_formula_name(f);
}

static wf_term read_unary(wf_formula *f);

// power = primary (("^" | "**") (primary | unary))*
static wf_term read_power(wf_formula *f) {
    wf_term term = read_primary(f);
    while (wf_formula_accept(f, "^") || wf_formula_accept(f, "**")) {
        skip_spaces(f);
        wf_term exponent = *f->at == '-' || *f->at == '+' ? read_unary(f) : read_primary(f);
        const char *x = wf_formula_real(f, term), *y = wf_formula_real(f, exponent);
        term = (wf_term){.code = strcmp(y, "2.0") == 0 ? wf_formula_print(f, "square(%s)", x)
                                                       : wf_formula_print(f, "pow(%s, %s)", x, y)};
    }
    return term;
}

static void descend(wf_formula *f) {
    if (++f->nesting > DEEPEST) wf_formula_reject(f, WF_EUSAGE, f->at, "it is nested too deeply");
}

// unary = ("-" | "+" | "!") unary | power
static wf_term read_unary(wf_formula *f) {
    descend(f);
    wf_term term;
    if (wf_formula_accept(f, "-")) {
        const char *operand = wf_formula_real(f, read_unary(f));
        term = (wf_term){.code = wf_formula_print(f, "-%s%s", *operand == '-' ? " " : "", operand),
                         .outermost = "-"};
    } else if (wf_formula_accept(f, "!")) {
        term = (wf_term){
            .code = wf_formula_print(f, "!%s", read_unary(f).code), WF_TERM_NATURAL, .truth = true};
    } else {
        term = wf_formula_accept(f, "+") ? read_unary(f) : read_power(f);
    }
    f->nesting--;
    return term;
}

typedef enum operation { LOGIC, BITS, SHIFT, COMPARISON, ARITHMETIC, REMAINDER } operation;

typedef struct binary {
    const char *symbol;
    int level;
    operation operation;
} binary;

// A symbol comes before any that it starts with.
static const binary binaries[] = {
    {"||", 1, LOGIC},      {"&&", 2, LOGIC},      {"|", 3, BITS},       {"&", 4, BITS},
    {"==", 5, COMPARISON}, {"!=", 5, COMPARISON}, {"<<", 7, SHIFT},     {">>", 7, SHIFT},
    {"<=", 6, COMPARISON}, {">=", 6, COMPARISON}, {"<", 6, COMPARISON}, {">", 6, COMPARISON},
    {"+", 8, ARITHMETIC},  {"-", 8, ARITHMETIC},  {"*", 9, ARITHMETIC}, {"/", 9, ARITHMETIC},
    {"%", 9, REMAINDER}};

static const binary *peek_binary(wf_formula *f) {
    skip_spaces(f);
    for (const binary *b = binaries; b < binaries + WF_COUNT_OF(binaries); b++)
        if (strncmp(f->at, b->symbol, strlen(b->symbol)) == 0) return b;
    return NULL;
}

// The kind that holds both unchanged, or else REAL.
static wf_term_kind common_kind(wf_term a, wf_term b) {
    if (a.kind == WF_TERM_NATURAL) return b.kind;
    return b.kind == WF_TERM_NATURAL || b.kind == a.kind ? a.kind : WF_TERM_REAL;
}

// So that an event number of 64 bits is compared with all its digits.
static const char *as_kind(wf_formula *f, wf_term term, wf_term_kind kind) {
    if (kind == WF_TERM_REAL) return wf_formula_real(f, term);
    bool signs_differ = kind == WF_TERM_SIGNED && term.kind == WF_TERM_NATURAL;
    return signs_differ && !isdigit((unsigned char)*term.code) ? cast(f, "long", term) : term.code;
}

static wf_term combine(wf_formula *f, const binary *op, wf_term a, wf_term b) {
    wf_term_kind kind = common_kind(a, b);
    const char *left = a.code, *right = b.code;
    if (op->operation == REMAINDER && kind != WF_TERM_REAL && strtol(b.code, NULL, 10) > 0) {
        left = as_kind(f, a, kind);
    } else if (op->operation == REMAINDER) {
        return (wf_term){.code = wf_formula_print(f, "fmod(trunc(%s), trunc(%s))",
                                                  wf_formula_real(f, a), wf_formula_real(f, b))};
    } else if (op->operation == BITS || op->operation == SHIFT) {
        kind = a.kind == WF_TERM_UNSIGNED || b.kind == WF_TERM_UNSIGNED ? WF_TERM_UNSIGNED
                                                                        : WF_TERM_SIGNED;
        left = cast(f, kind == WF_TERM_SIGNED ? "long" : "uint64_t", a);
        right = cast(f, kind == WF_TERM_SIGNED ? "long" : "uint64_t", b);
    } else if (op->operation != LOGIC) {
        if (op->operation == ARITHMETIC) kind = WF_TERM_REAL;
        left = as_kind(f, a, kind);
        right = as_kind(f, b, kind);
    }
    bool tests = op->operation == LOGIC || op->operation == COMPARISON;
    bool joins_tests = op->operation == BITS && a.truth && b.truth;
    if (tests) kind = WF_TERM_NATURAL;
    return (wf_term){.code = wf_formula_print(f, "%s %s %s", left, op->symbol, right),
                     kind,
                     true,
                     .truth = tests || joins_tests};
}

static bool is_last_applied(wf_term term, operation kind) {
    for (const binary *b = binaries; term.outermost && b < binaries + WF_COUNT_OF(binaries); b++)
        if (strcmp(term.outermost, b->symbol) == 0) return b->operation == kind;
    return false;
}

static bool binds_below_shift_in_root(wf_term term) {
    return term.outermost && (strchr("+-%", *term.outermost) || is_last_applied(term, SHIFT));
}

// Whether TTree::Draw would group these operands in another way than C does.
static bool is_ambiguous(wf_term left, const binary *op, wf_term right) {
    if (op->operation == COMPARISON)
        return is_last_applied(left, COMPARISON) || is_last_applied(right, COMPARISON);
    if (op->operation == SHIFT)
        return binds_below_shift_in_root(left) || binds_below_shift_in_root(right);
    return strchr("*/%", *op->symbol) && is_last_applied(left, REMAINDER);
}

static wf_term read_binary(wf_formula *f, int least_level) {
    wf_term left = read_unary(f);
    for (const binary *op; (op = peek_binary(f)) && op->level >= least_level;) {
        const char *where = f->at;
        f->at += strlen(op->symbol);
        wf_term right = read_binary(f, op->level + 1);
        if (is_ambiguous(left, op, right))
            wf_formula_reject(
                f, WF_EUSAGE, where, "%s",
                op->operation == COMPARISON
                    ? "comparisons do not chain; write a < x && x < b, or add parentheses"
                    : "ROOT and C group this in different ways; add parentheses");
        left = combine(f, op, left, right);
        left.outermost = op->symbol;
    }
    return left;
}

// expression = binary ("?" expression ":" expression)?
wf_term wf_formula_expression(wf_formula *f) {
    descend(f);
    wf_term term = read_binary(f, 1);
    if (wf_formula_accept(f, "?")) {
        const char *yes = wf_formula_real(f, wf_formula_expression(f));
        wf_formula_expect(f, ":");
        const char *no = wf_formula_real(f, wf_formula_expression(f));
        term = (wf_term){.code = wf_formula_print(f, "%s ? %s : %s", term.code, yes, no),
                         .compound = true};
    }
    f->nesting--;
    return term;
}

int wf_formula_read(wf_formula *f, const char *title, const char *text, wf_term *out, int most) {
    f->title = title;
    f->text = f->at = text;
    int count = 0;
    do {
        if (count == most)
            wf_formula_reject(f, WF_EUSAGE, f->at - 1, "it takes at most %d formula%s", most,
                              most == 1 ? "" : "s");
        skip_spaces(f);
        const char *start = f->at;
        if (!wf_formula_whole_name(f, &out[count])) out[count] = wf_formula_expression(f);
        size_t size = (size_t)(f->at - start);
        while (size && start[size - 1] == ' ') size--;
        out[count++].source = wf_arena_copy(f->arena, start, size);
    } while (wf_formula_accept(f, ":"));
    if (*f->at) reject_next(f, "an operator");
    return count;
}
