// sparse.c: turns the fills of outputs with keys, and of `top`, into the words that fold/sparse.h
// describes.
#include "fold/sparse.h"

#include "base/bits.h"
#include "lower/passes.h"

#define SIGN_BIT (UINT64_C(1) << 63)

enum { MOST_TILE_ROWS = 4096, MOST_TILE_BYTES = 128 << 10, FEWEST_TILE_ROWS = 16, BUCKET_ROWS = 8 };

static wf_inst *word(wf_builder *b, uint64_t bits) { return wf_build_const(b, WF_U64, bits); }

static wf_inst *ordered(wf_builder *b, wf_type type, wf_inst *x) {
    return wf_build_with(b, WF_OP_XOR, wf_build_convert(b, WF_U64, x), wf_key_word(type, 0));
}

static wf_inst *is_nan(wf_builder *b, wf_inst *x) { return wf_build_binary(b, WF_OP_NE, x, x); }

// All ones for a negative number, or else zero.
static wf_inst *sign_of(wf_builder *b, wf_inst *bits) {
    return wf_build_unary(b, WF_OP_NEG, wf_build_with(b, WF_OP_SHR, bits, 63));
}

typedef struct number {
    wf_inst *band, *low, *high;
} number;

static number cut_integer(wf_builder *b, wf_inst *x) {
    wf_inst *low = wf_build_convert(b, WF_U64, x);
    return (number){word(b, WF_BAND_WHOLE), low,
                    wf_type_is_signed(x->type) ? sign_of(b, low) : word(b, 0)};
}

static number cut_double(wf_builder *b, wf_inst *x) {
    wf_inst *bits = wf_build_bitcast(b, x), *size = wf_build_with(b, WF_OP_AND, bits, ~SIGN_BIT);
    wf_inst *field = wf_build_with(b, WF_OP_SHR, size, 52), *sign = sign_of(b, bits);
    wf_inst *position = wf_build_select(b, wf_build_with(b, WF_OP_EQ, field, 0), field,
                                        wf_build_with(b, WF_OP_SUB, field, 1));
    wf_inst *digits =
        wf_build_binary(b, WF_OP_SUB, size, wf_build_with(b, WF_OP_SHL, position, 52));
    digits = wf_build_binary(b, WF_OP_SUB, wf_build_binary(b, WF_OP_XOR, digits, sign), sign);
    position = wf_build_with(b, WF_OP_ADD, position, WF_BAND_OFFSET + 32 * WF_BAND_LOWEST);
    wf_inst *shift = wf_build_with(b, WF_OP_AND, position, 31);
    wf_inst *half = wf_build_with(b, WF_OP_SHR, wf_build_convert(b, WF_I64, digits), 1);
    wf_inst *high = wf_build_binary(
        b, WF_OP_SHR, half, wf_build_convert(b, WF_I64, wf_build_with(b, WF_OP_XOR, shift, 63)));

    wf_inst *infinite = wf_build_binary(b, WF_OP_SUB, word(b, WF_BAND_PLUS_INFINITY), sign);
    wf_inst *band =
        wf_build_select(b, wf_build_with(b, WF_OP_EQ, field, 0x7ff),
                        wf_build_select(b, is_nan(b, x), word(b, WF_BAND_NAN), infinite),
                        wf_build_with(b, WF_OP_SHR, position, 5));
    band = wf_build_select(b, wf_build_with(b, WF_OP_EQ, size, 0), word(b, WF_BAND_OF_ONE), band);
    return (number){band, wf_build_binary(b, WF_OP_SHL, digits, shift),
                    wf_build_convert(b, WF_U64, high)};
}

void wf_build_entry(wf_builder *b, const wf_inst *fill, wf_inst *cell, wf_role role, wf_inst *x) {
    const wf_output *output = &b->module->outputs[fill->index];
    wf_inst *words[WF_MAX_AXES + WF_ENTRY_WORDS];
    int keys = 0;
    for (int a = 0; a < output->axis_count; a++)
        if (output->axes[a].kind == WF_AXIS_KEY)
            words[keys++] = ordered(b, output->axes[a].type, fill->args[a]);
    number n = role == WF_ROLE_BEST
                   ? (number){word(b, WF_BAND_BEST), x, wf_build(b, WF_OP_EVENT, WF_U64, 0, NULL)}
               : wf_type_is_float(x->type) ? cut_double(b, wf_build_convert(b, WF_F64, x))
                                           : cut_integer(b, x);
    wf_inst *label = wf_build_convert(b, WF_U64, wf_build_convert(b, WF_U32, cell));
    label = wf_build_with(b, WF_OP_OR, wf_build_with(b, WF_OP_SHL, label, WF_LABEL_CELL_SHIFT),
                          (uint64_t)role << WF_LABEL_ROLE_SHIFT);
    words[keys + WF_ENTRY_LABEL] = wf_build_binary(b, WF_OP_OR, label, n.band);
    words[keys + WF_ENTRY_LOW] = n.low;
    words[keys + WF_ENTRY_HIGH] = n.high;
    wf_build(b, WF_OP_POST, WF_BOOL, keys + WF_ENTRY_WORDS, words)->index = fill->index;
}

// ---- Top

static wf_inst *place_of(wf_builder *b, wf_type type, wf_inst *x) {
    if (type != WF_F64) return wf_build_unary(b, WF_OP_NOT, ordered(b, type, x));
    x = wf_build_convert(b, WF_F64, x);
    wf_inst *bits = wf_build_bitcast(b, x);
    wf_inst *flips = wf_build_with(b, WF_OP_SHR, wf_build_unary(b, WF_OP_NOT, sign_of(b, bits)), 1);
    return wf_build_select(b, is_nan(b, x), word(b, 0), wf_build_binary(b, WF_OP_XOR, bits, flips));
}

static wf_inst *expand_top(void *context, wf_builder *b, wf_inst *fill) {
    if (fill->op != WF_OP_FILL || !b->module->outputs[fill->index].kept) return fill;
    const wf_output *output = &b->module->outputs[fill->index];
    wf_var **ordinal = (wf_var **)context + fill->index;
    if (!*ordinal) *ordinal = wf_new_var(b->module, "ordinal", WF_STORAGE_STATE, WF_U64);
    wf_inst **words = WF_NOTES(b->module, wf_inst *, wf_item_words(output));
    words[WF_TOP_PLACE] = place_of(b, output->value_type, fill->args[0]);
    words[WF_TOP_EVENT] = wf_build(b, WF_OP_EVENT, WF_U64, 0, NULL);
    words[WF_TOP_ORDINAL] = wf_build_load(b, *ordinal, NULL);
    for (int i = 0; i < output->payload_count; i++)
        words[WF_TOP_PAYLOADS + i] = wf_build_word(b, fill->args[1 + i]);
    wf_build(b, WF_OP_POST, WF_BOOL, wf_item_words(output), words)->index = fill->index;
    wf_build_store(b, *ordinal, wf_build_with(b, WF_OP_ADD, words[WF_TOP_ORDINAL], 1), NULL);
    return NULL;
}

void wf_expand_tops(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    if (wf_has_sparse_outputs(module->outputs, module->output_count))
        wf_rewrite(module, expand_top, WF_NOTES(module, wf_var *, module->output_count));
}

// ---- A GPU block's tile

// The outputs that add entries up share what room the others have left.
wf_status wf_place_entry_tile(wf_lowered *lowered, wf_error *err) {
    const wf_module *module = &lowered->module;
    const wf_schedule *schedule = &lowered->recipe.schedule;
    int words = 0; // in one bucket of each
    for (const wf_output *o = module->outputs; o < module->outputs + module->output_count; o++) {
        if (!wf_for_gpu(lowered) || !wf_key_axes(o)) continue;
        if (schedule->atomics != WF_ATOMICS_WIDE)
            return wf_fail(
                err, WF_EDECLINED,
                "atomics=32 needs a kernel without keys, since those of '%s' take 64-bit atomics",
                o->name);
        words += wf_entry_tile_words(o, BUCKET_ROWS);
    }
    if (!words) return WF_OK;
    lowered->traits |= WF_TRAIT_BINS;
    if (schedule->bins == WF_BINS_GLOBAL) return WF_OK;
    int shared = lowered->target.shared_bytes;
    int room = (shared < MOST_TILE_BYTES ? shared : MOST_TILE_BYTES) / 4 - 64 - lowered->tile_words;
    int rows = MOST_TILE_ROWS;
    while (rows && rows / BUCKET_ROWS * words > room) rows /= 2;
    if (rows < FEWEST_TILE_ROWS) return WF_OK;
    lowered->entry_rows = rows;
    lowered->entry_tile_at = lowered->tile_words += lowered->tile_words % 2;
    lowered->tile_words += rows / BUCKET_ROWS * words;
    return WF_OK;
}
