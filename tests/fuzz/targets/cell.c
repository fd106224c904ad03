// cell.c: one cell of a CSV, as every type. The quick way must agree with the careful one and with
// the C library, and what looks like a number must read as one.
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "format/csv/cell.h"
#include "fuzz/fuzz.h"

static bool parse(wf_text_cell cell, wf_marks marks, wf_type type, wf_scalar *out) {
    wf_status status = wf_parse_cell(cell, marks, type, out, &error);
    return SUCCEEDS(status, STATUS(EDATA));
}

// `padded` is the cell behind a space, which keeps it off the quick way.
static bool read_as(wf_text_cell cell, wf_text_cell padded, wf_type type) {
    wf_scalar quick, careful;
    bool accepted = parse(padded, WF_DECIMAL_POINTS, type, &careful);
    if (wf_scan_number(cell.text, cell.text + cell.size + 1, '.', type, &quick) !=
        cell.text + cell.size)
        return accepted;
    REQUIRE(accepted && quick == careful);
    if (type == WF_F64) REQUIRE(quick == wf_bits_of_double(strtod(cell.text, NULL)));
    if (type == WF_F32) REQUIRE(quick == wf_bits_of_float(strtof(cell.text, NULL)));
    return true;
}

static void check_kind(wf_text_cell cell) {
    wf_marks marks = 0;
    wf_scalar value;
    wf_cell_kind kind = wf_classify_cell(cell, &marks);
    if (kind == WF_CELL_INTEGER || kind == WF_CELL_LONG)
        REQUIRE(parse(cell, marks, WF_I64, &value));
    if (kind == WF_CELL_TRUTH) REQUIRE(parse(cell, marks, WF_BOOL, &value));
    if (kind <= WF_CELL_TEXT) REQUIRE(!parse(cell, marks, WF_F64, &value));
}

bool fuzz(const char *bytes, size_t size) {
    wf_text text = {0};
    wf_text_put(&text, " ");
    wf_text_append(&text, bytes, size);
    wf_text_cell padded = {text.data, text.size}, cell = {text.data + 1, size};
    bool accepted = false;
    for (int type = 0; type <= WF_F64; type++) accepted |= read_as(cell, padded, (wf_type)type);
    check_kind(cell);
    wf_text_release(&text);
    return accepted;
}
