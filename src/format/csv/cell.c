// cell.c: plain numbers take exact integer arithmetic. Any other is first spelt as C would.
#include "format/csv/cell.h"

#include <endian.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/bits.h"
#include "base/small.h"
#include "data/number.h"

enum { MOST_DIGITS = 19, LARGEST_POWER = 27, LONGEST_NUMBER = 1100, LONGEST_QUOTED = 60 };

// ---- The quick way

static const uint64_t powers_of_five[LARGEST_POWER + 1] = {1,
                                                           5,
                                                           25,
                                                           125,
                                                           625,
                                                           3125,
                                                           15625,
                                                           78125,
                                                           390625,
                                                           1953125,
                                                           9765625,
                                                           48828125,
                                                           244140625,
                                                           1220703125,
                                                           6103515625,
                                                           30517578125,
                                                           152587890625,
                                                           762939453125,
                                                           3814697265625,
                                                           19073486328125,
                                                           95367431640625,
                                                           476837158203125,
                                                           2384185791015625,
                                                           11920928955078125,
                                                           59604644775390625,
                                                           298023223876953125,
                                                           1490116119384765625,
                                                           7450580596923828125};

static double power_of_two(int n) { return wf_double_of_bits((uint64_t)(1023 + n) << 52); }

// Gives digits * 10^exponent as at least 61 leading bits, times 2^*scale. The last bit is set if
// anything was cut off, so that converting them rounds as the whole would.
static int64_t leading_bits(uint64_t digits, int exponent, int *scale) {
    int shift = __builtin_clzll(digits);
    uint64_t five = powers_of_five[exponent < 0 ? -exponent : exponent];
    int five_shift = __builtin_clzll(five);
    digits <<= shift;
    five <<= five_shift;
    if (exponent >= 0) {
        unsigned __int128 product = (unsigned __int128)digits * five;
        *scale = exponent - shift - five_shift + 65;
        return (int64_t)(product >> 65) | (product << 63 != 0);
    }
    unsigned __int128 dividend = (unsigned __int128)digits << 62;
    uint64_t quotient = (uint64_t)(dividend / five);
    *scale = exponent - shift + five_shift - 62;
    return (int64_t)quotient | ((uint64_t)dividend != quotient * five);
}

// Where both factors are doubles, one operation rounds once. Rounding that again to a float is the
// same as rounding once, unless it lies halfway between two floats.
static bool make_short_floating(uint64_t digits, int exponent, bool negative, wf_type type,
                                wf_scalar *out) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits >> 53 || exponent > 0 || -exponent >= (int)WF_COUNT_OF(tens)) return false;
    double value = (double)(int64_t)digits / tens[-exponent];
    uint64_t bits = wf_bits_of_double(value);
    *out = type == WF_F64 ? bits | (uint64_t)negative << 63
                          : wf_bits_of_float((float)value) | (uint32_t)negative << 31;
    return type == WF_F64 || (bits & ((1 << 29) - 1)) != 1 << 28;
}

static bool make_floating(uint64_t digits, int exponent, bool negative, wf_type type,
                          wf_scalar *out) {
    if (make_short_floating(digits, exponent, negative, type, out)) return true;
    if (exponent < -LARGEST_POWER || exponent > LARGEST_POWER) return false;
    int scale = 0;
    int64_t bits = digits ? leading_bits(digits, exponent, &scale) : 0;
    if (type == WF_F64) {
        *out = wf_bits_of_double((double)bits * power_of_two(scale)) | (uint64_t)negative << 63;
        return true;
    }
    float value = (float)((double)(float)bits * power_of_two(scale));
    *out = wf_bits_of_float(value) | (uint32_t)negative << 31;
    return !isinf(value);
}

static const char *scan_digits(const char *at, uint64_t *digits) {
    uint64_t value = *digits;
    for (; wf_is_digit(*at); at++) value = 10 * value + (uint64_t)(*at - '0');
    *digits = value;
    return at;
}

// Each byte is a digit, and the lowest comes first. Neighbours join to pairs, fours and all eight.
static uint64_t join_digits(uint64_t word) {
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    return (uint32_t)(word * 10000 + (word >> 32));
}

// Takes up to eight at a time, so that no branch has to guess how many there are.
static inline const char *scan_many_digits(const char *at, const char *limit, uint64_t *digits) {
    for (uint64_t word; limit - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word) ^ 0x3030303030303030;
        uint64_t others = (word | (word + 0x7676767676767676)) & 0x8080808080808080;
        if (others) {
            int count = __builtin_ctzll(others) / 8;
            *digits = (*digits * powers_of_five[count] << count) +
                      join_digits(word << 8 << (56 - 8 * count));
            return at + count;
        }
        *digits = *digits * 100000000 + join_digits(word);
    }
    return scan_digits(at, digits);
}

const char *wf_scan_number(const char *at, const char *limit, char mark, wf_type type,
                           wf_scalar *out) {
    bool negative = *at == '-';
    const char *first = at + negative;
    uint64_t digits = 0;
    // A real number seldom has many digits before its mark.
    at = wf_type_is_float(type) ? scan_digits(first, &digits)
                                : scan_many_digits(first, limit, &digits);
    ptrdiff_t count = at - first, exponent = 0;
    if (!count || count > MOST_DIGITS) return NULL;
    if (!wf_type_is_float(type)) {
        *out = negative ? -digits : digits;
        bool fits = type == WF_BOOL ? *out <= 1 : wf_scalar_wrap(type, *out) == *out;
        return fits && digits <= INT64_MAX && (!negative || wf_type_is_signed(type)) ? at : NULL;
    }
    if (*at == mark) {
        const char *fraction = ++at;
        at = scan_many_digits(at, limit, &digits);
        exponent = fraction - at;
        count -= exponent;
        for (; count > MOST_DIGITS && (*first == '0' || *first == mark); first++)
            count -= *first == '0'; // leading zeros do not count
        if (count > MOST_DIGITS || exponent < -LONGEST_NUMBER) return NULL;
    }
    if (*at == 'e' || *at == 'E') {
        const char *sign = at + 1, *start = sign + (*sign == '-' || *sign == '+');
        uint64_t power = 0;
        at = scan_digits(start, &power);
        if (at == start || at - start > 4) return NULL;
        exponent += *sign == '-' ? -(ptrdiff_t)power : (ptrdiff_t)power;
    }
    return make_floating(digits, (int)exponent, negative, type, out) ? at : NULL;
}

// ---- Numbers as people write them

static bool is_one_of(wf_text_cell cell, const char *const *words) {
    for (; *words; words++)
        if (strlen(*words) == cell.size && strncasecmp(cell.text, *words, cell.size) == 0)
            return true;
    return false;
}

#define IS_ONE_OF(cell, ...) is_one_of(cell, (const char *const[]){__VA_ARGS__, NULL})

static bool accept(wf_text_cell *cell, const char *prefix) {
    size_t size = strlen(prefix);
    if (cell->size < size || memcmp(cell->text, prefix, size) != 0) return false;
    *cell = (wf_text_cell){cell->text + size, cell->size - size};
    return true;
}

static bool accept_space(wf_text_cell *cell) {
    return accept(cell, " ") || accept(cell, "\u00a0") || accept(cell, "\u202f") ||
           accept(cell, "\u2009") || accept(cell, "\xa0");
}

static wf_text_cell trimmed(wf_text_cell cell) {
    while (accept_space(&cell)) continue;
    while (cell.size >= 2 && memcmp(cell.text + cell.size - 2, "\u00a0", 2) == 0) cell.size -= 2;
    return cell;
}

bool wf_cell_is_empty(wf_text_cell cell) {
    cell = trimmed(cell);
    if (cell.size && wf_is_digit(cell.text[0])) return false;
    return IS_ONE_OF(cell, "", "NA", "N/A", "#N/A", "<NA>", "null", "None", "\\N", "-");
}

bool wf_cell_labels_totals(wf_text_cell cell, bool in_last_row) {
    if (cell.size && cell.text[cell.size - 1] == ':') cell.size--;
    return IS_ONE_OF(cell, "total", "totals", "grand total", "subtotal") ||
           (in_last_row && IS_ONE_OF(cell, "sum", "average", "mean"));
}

bool wf_is_spreadsheet_error(const char *text) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NUM!", "#NAME?",  "#NULL!"};
    for (size_t i = 0; i < WF_COUNT_OF(errors); i++)
        if (strncmp(text, errors[i], strlen(errors[i])) == 0) return true;
    return false;
}

// A number with one sign for minus, one for the exponent, and ' ' for whatever else parts digits.
typedef struct spelling {
    char text[LONGEST_NUMBER + 1];
    char *digits, *exponent; // where they begin; the second may be the end
    char decimal;            // its mark, or 0
    bool ambiguous;          // that might part the thousands instead
} spelling;

static bool spell(wf_text_cell cell, spelling *s) {
    if (cell.size > LONGEST_NUMBER) return false;
    char *to = s->digits = s->text;
    s->exponent = NULL;
    while (cell.size) {
        char c = *cell.text;
        if (accept(&cell, "\u2212") || accept(&cell, "\u2013"))
            c = '-';
        else if (accept_space(&cell) || accept(&cell, "'") || accept(&cell, "\u2019"))
            c = ' ';
        else
            cell = (wf_text_cell){cell.text + 1, cell.size - 1};
        if ((c == 'e' || c == 'E' || c == 'd' || c == 'D') && !s->exponent) {
            s->exponent = to;
            c = 'e';
        } else if (c == '-' || c == '+') {
            if (to == s->text) s->digits++;
            if (to != s->text && to[-1] != 'e') return false;
        } else if (!wf_is_digit(c) && (s->exponent || (c != '.' && c != ',' && c != ' '))) {
            return false;
        }
        *to++ = c;
    }
    *to = 0;
    if (!s->exponent) s->exponent = to;
    return s->exponent == to || wf_is_digit(to[-1]);
}

// Whether text is digits in threes, behind a shorter group, and parted by one mark.
static bool is_grouped(const char *at, const char *end) {
    size_t lead = strspn(at, "0123456789");
    if (lead < 1 || lead > 3 || *at == '0' || (end - at - (ptrdiff_t)lead) % 4) return false;
    for (const char *group = at + lead; group < end; group += 4)
        if (*group != at[lead] || strspn(group + 1, "0123456789") != 3) return false;
    return true;
}

// Tells the decimal mark from those between thousands. Returns false if it is no number after all.
static bool find_marks(spelling *s, wf_marks *marks) {
    char *first = s->digits + strspn(s->digits, "0123456789"), *last = first;
    s->decimal = 0;
    s->ambiguous = false;
    if (first == s->exponent) return first > s->digits;
    for (char *at = first; at < s->exponent; at++)
        if (!wf_is_digit(*at)) last = at;
    if (first == last && *last != ' ') {
        if (s->exponent - s->digits < 2 || (*last == ',' && !last[1])) return false;
        s->ambiguous = !*s->exponent && is_grouped(s->digits, s->exponent);
        s->decimal = *last;
    } else if (!is_grouped(s->digits, s->exponent)) {
        if (*last == *first || *last == ' ' || !is_grouped(s->digits, last)) return false;
        s->decimal = *last;
    }
    if (s->decimal && !s->ambiguous)
        *marks |= s->decimal == '.' ? WF_DECIMAL_POINTS : WF_DECIMAL_COMMAS;
    if (*first == '.' && s->decimal != '.') *marks |= WF_GROUPING_POINTS;
    if (*first == ',' && s->decimal != ',') *marks |= WF_DECIMAL_POINTS;
    return true;
}

// NULL, or how C spells a number that is written as a word.
static const char *word_for(wf_text_cell cell) {
    if (IS_ONE_OF(cell, "true", "yes")) return "1";
    if (IS_ONE_OF(cell, "false", "no")) return "0";
    bool negative = accept(&cell, "-") || accept(&cell, "\u2212");
    if (!negative) accept(&cell, "+");
    if (IS_ONE_OF(cell, "inf", "infinity", "\u221e")) return negative ? "-inf" : "inf";
    return IS_ONE_OF(cell, "nan") ? "nan" : NULL;
}

bool wf_cell_is_list(wf_text_cell cell) {
    return cell.size > 1 && cell.text[0] == '[' && cell.text[cell.size - 1] == ']';
}

static bool parts_items(char c) { return c && strchr("[], \t\r\n", c); }

bool wf_next_item(wf_text_cell *list, wf_text_cell *item) {
    const char *at = list->text, *end = at + list->size;
    while (at < end && parts_items(*at)) at++;
    for (*item = (wf_text_cell){at, 0}; at < end && !parts_items(*at); at++) item->size++;
    *list = (wf_text_cell){at, (size_t)(end - at)};
    return item->size;
}

static bool is_list_of_numbers(wf_text_cell cell) {
    wf_text_cell item;
    wf_scalar value;
    return wf_cell_is_list(cell) && (!wf_next_item(&cell, &item) ||
                                     !wf_parse_cell(item, WF_DECIMAL_POINTS, WF_F64, &value, NULL));
}

wf_cell_kind wf_classify_cell(wf_text_cell cell, wf_marks *marks) {
    spelling s;
    cell = trimmed(cell);
    if (spell(cell, &s) && find_marks(&s, marks)) {
        if (s.decimal || *s.exponent) return WF_CELL_REAL;
        if (s.exponent - s.digits < 16) return WF_CELL_INTEGER;
        wf_scalar value;
        return wf_parse_cell(cell, *marks, WF_I64, &value, NULL) ? WF_CELL_HUGE : WF_CELL_LONG;
    }
    if (is_list_of_numbers(cell)) return WF_CELL_LIST;
    if (wf_cell_is_empty(cell)) return WF_CELL_EMPTY;
    const char *word = word_for(cell);
    return !word ? WF_CELL_TEXT : wf_is_digit(*word) ? WF_CELL_TRUTH : WF_CELL_REAL;
}

char wf_quick_mark(wf_marks marks) {
    if (marks & WF_DECIMAL_COMMAS) return marks & WF_DECIMAL_POINTS ? WF_NO_MARK : ',';
    bool doubted = marks & (WF_MARKS_IN_DOUBT | WF_GROUPING_POINTS);
    return marks & WF_DECIMAL_POINTS || !doubted ? '.' : WF_NO_MARK;
}

// Returns false if the other numbers do not settle what 1,234 or 1.234 is.
static bool settle(spelling *s, wf_marks marks) {
    char decimal = wf_quick_mark(marks), mark = s->decimal;
    if (mark == decimal) return true;
    s->decimal = 0;
    if (mark == '.') return decimal == ',' && marks & WF_GROUPING_POINTS;
    return decimal == '.' && marks & WF_DECIMAL_POINTS && !(marks & WF_MARKS_IN_DOUBT);
}

static void respell_as_c(spelling *s) {
    char *to = s->digits;
    for (const char *at = to; *at; at++) {
        if (*at == s->decimal)
            *to++ = '.';
        else if (*at != '.' && *at != ',' && *at != ' ')
            *to++ = *at;
    }
    *to = 0;
}

static wf_status parse_as_c(const char *text, wf_type type, wf_scalar *out, wf_error *err) {
    if (type != WF_BOOL) return wf_parse_scalar(type, text, out, err) ? WF_EDATA : WF_OK;
    if (!wf_parse_scalar(WF_U8, text, out, NULL) && *out <= 1) return WF_OK;
    return wf_fail(err, WF_EDATA, "a bool is true, false, 1 or 0, not %s", text);
}

wf_status wf_parse_cell(wf_text_cell cell, wf_marks marks, wf_type type, wf_scalar *out,
                        wf_error *err) {
    const char *end = cell.text + cell.size;
    if (cell.size && wf_scan_number(cell.text, end, wf_quick_mark(marks), type, out) == end)
        return WF_OK;
    cell = trimmed(cell);
    int shown = cell.size < LONGEST_QUOTED ? (int)cell.size : LONGEST_QUOTED;
    spelling s;
    wf_marks own = 0;
    if (!spell(cell, &s) || !find_marks(&s, &own)) {
        const char *word = word_for(cell);
        if (word) return parse_as_c(word, type, out, err);
        if (!cell.size) return wf_fail(err, WF_EDATA, "the cell is empty");
        return wf_fail(err, WF_EDATA, "'%.*s' is not a number", shown, cell.text);
    }
    char mark = s.decimal;
    if (s.ambiguous && !settle(&s, marks))
        return wf_fail(err, WF_EDATA,
                       "in '%.*s' the '%c' could mark decimals or thousands; say which with "
                       "--csv decimal=point or --csv decimal=comma",
                       shown, cell.text, mark);
    if (marks & WF_ONLY_POINTS && own & (WF_DECIMAL_COMMAS | WF_GROUPING_POINTS))
        return wf_fail(err, WF_EDATA,
                       "'%.*s' is not a number where points mark decimals; if commas do, give "
                       "--csv decimal=comma",
                       shown, cell.text);
    if (marks & WF_ONLY_COMMAS && own & WF_DECIMAL_POINTS)
        return wf_fail(err, WF_EDATA, "'%.*s' is not a number where commas mark decimals", shown,
                       cell.text);
    respell_as_c(&s);
    return parse_as_c(s.text, type, out, err);
}
