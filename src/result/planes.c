// planes.c: the packed form of a large output's sums or counts in the result file.
//
// It is the tally's own arrays in base64, so to read it is little more than a copy.
#include <string.h>

#include "base/json_write.h"
#include "base/pages.h"
#include "fold/state.h"
#include "result/read.h"

enum { FEWEST_CELLS = 4096, SUM_ENTRY = 32, COUNT_ENTRY = 14 }; // the last two in usual characters

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static size_t spelled_size(size_t size) { return (size + 2) / 3 * 4; }

static void put_base64(wf_text *out, const void *array, size_t size) {
    const uint8_t *bytes = array;
    char line[4096];
    wf_text_put(out, "\"");
    for (size_t at = 0, used = 0; at < size; at += 3) {
        uint32_t three = (uint32_t)bytes[at] << 16;
        if (at + 1 < size) three |= (uint32_t)bytes[at + 1] << 8;
        if (at + 2 < size) three |= bytes[at + 2];
        line[used++] = alphabet[three >> 18];
        line[used++] = alphabet[three >> 12 & 63];
        line[used++] = at + 1 < size ? alphabet[three >> 6 & 63] : '=';
        line[used++] = at + 2 < size ? alphabet[three & 63] : '=';
        if (used < sizeof line && at + 3 < size) continue;
        wf_text_append(out, line, used);
        used = 0;
    }
    wf_text_put(out, "\"");
}

static bool read_base64(wf_json json, void *array, size_t size) {
    enum { INVALID = 1 << 24 };
    if (!json.at || *json.at != '"') return false;
    const char *text = json.at + 1;
    if (wf_json_span(json) != spelled_size(size) + 2) { // some tools escape every slash
        text = wf_json_text(json);
        if (!text || strlen(text) != spelled_size(size)) return false;
    }
    uint32_t values[256], all = 0;
    for (int c = 0; c < 256; c++) values[c] = INVALID;
    for (uint32_t i = 0; i < 64; i++) values[(uint8_t)alphabet[i]] = i;
    const uint8_t *four = (const uint8_t *)text;
    uint8_t *bytes = array;
    for (size_t at = 0; at < size; at += 3, four += 4) {
        uint32_t a = values[four[0]], b = values[four[1]];
        uint32_t c = at + 1 < size ? values[four[2]] : 0, d = at + 2 < size ? values[four[3]] : 0;
        all |= a | b | c | d;
        bytes[at] = (uint8_t)(a << 2 | b >> 4);
        if (at + 1 < size) bytes[at + 1] = (uint8_t)(b << 4 | c >> 2);
        if (at + 2 < size) bytes[at + 2] = (uint8_t)(c << 6 | d);
    }
    return all < INVALID;
}

static bool write_counts(wf_text *out, const wf_state *state) {
    size_t size = (size_t)state->cells * sizeof *state->fills, filled = 0;
    for (int32_t cell = 0; cell < state->cells; cell++) filled += state->fills[cell] != 0;
    if (filled * COUNT_ENTRY < spelled_size(size)) return false;
    wf_text_put(out, "{\"words\": ");
    put_base64(out, state->fills, size);
    wf_text_put(out, "}");
    return true;
}

// What is written depends only on the values, and not on which planes were once in use.
static bool write_sums(wf_text *out, const wf_sums *sums) {
    size_t size = (size_t)sums->cells * sizeof(int32_t), most = 0, count = 0;
    wf_plane_set planes = 0;
    WF_EACH_PLANE (k, sums->used) {
        size_t filled = 0;
        for (int32_t cell = 0; cell < sums->cells; cell++) filled += sums->planes[k][cell] != 0;
        if (filled) planes |= wf_plane_bit(k), count++;
        if (filled > most) most = filled;
    }
    if (sums->seen || most * SUM_ENTRY <= count * spelled_size(size)) return false;
    wf_text_put(out, "{\"planes\": [");
    WF_EACH_PLANE (k, planes) {
        wf_text_printf(out, "\n    [%d, ", 32 * k + WF_UNIT_EXPONENT);
        put_base64(out, sums->planes[k], size);
        wf_text_put(out, --count ? "]," : "]]}");
    }
    return true;
}

bool wf_write_packed(wf_text *out, const wf_tally *tally, int output, wf_role role) {
    const wf_state *state = &tally->states[output];
    if (state->cells < FEWEST_CELLS || role == WF_ROLE_BEST) return false;
    return role == WF_ROLE_FILLS ? write_counts(out, state)
                                 : write_sums(out, &state->sums[role - WF_ROLE_W]);
}

static wf_status read_plane(wf_sums *sums, wf_json entry, const char *key, wf_error *err) {
    wf_json unit = wf_json_first(entry), digits = wf_json_next(unit);
    size_t size = (size_t)sums->cells * sizeof(int32_t);
    double exponent;
    if (!wf_json_number(unit, &exponent) || wf_json_span(digits) < size)
        return wf_read_invalid(key, err);
    double plane = (exponent - WF_UNIT_EXPONENT) / 32;
    if (!(plane >= 0 && plane < WF_DIGITS) || plane != (int)plane ||
        sums->held & wf_plane_bit((int)plane))
        return wf_read_invalid(key, err);
    int32_t *array = wf_array_new_unset(size);
    if (!array) return wf_out_of_memory(err);
    wf_sums_adopt_plane(sums, (int)plane, array);
    return read_base64(digits, array, size) ? WF_OK : wf_read_invalid(key, err);
}

wf_status wf_read_packed(wf_tally *tally, int output, wf_role role, wf_json json, wf_error *err) {
    wf_state *state = &tally->states[output];
    const char *key = wf_role_key(role);
    wf_json list = wf_json_get(json, role == WF_ROLE_FILLS ? "words" : "planes");
    size_t size = (size_t)state->cells * sizeof *state->fills;
    if (role == WF_ROLE_FILLS && list.at) {
        wf_array_expect_dense(state->fills, size);
        return read_base64(list, state->fills, size) ? WF_OK : wf_read_invalid(key, err);
    }
    if (!wf_role_is_sum(role) || !wf_json_is_array(list)) return wf_read_invalid(key, err);
    WF_JSON_EACH (entry, list)
        WF_TRY(read_plane(wf_tally_sums(tally, output, role), entry, key, err));
    return WF_OK;
}
