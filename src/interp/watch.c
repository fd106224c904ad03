// watch.c: writes an event's transcript, and finds where a NaN is made.
#include "interp/watch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/unicode.h"
#include "interp/format.h"

enum { MOST_TRANSCRIPT = 64 << 20, MOST_VALUES_SHOWN = 1000 };

void wf_watch_release(wf_watch *w) {
    wf_text_release(&w->pieces);
    wf_text_release(&w->characters);
    wf_text_release(&w->row);
}

static void start_line(wf_text *out) {
    if (out->size && out->data[out->size - 1] != '\n') wf_text_put(out, "\n");
}

typedef struct values {
    const wf_shape *shape;
    const char *next;
    size_t step, shown; // the first is in bytes
} values;

static void put_value(wf_text *out, values *v) {
    wf_type type = v->shape->type;
    wf_text_put(out,
                wf_scalar_format(wf_type_widened(type), wf_scalar_load(type, v->next, 0)).text);
    v->next += v->step;
    v->shown++;
}

// An item that has the shape's extents from `depth` on; at depth -1, a list of `length` of them.
static void put_item(wf_text *out, values *v, int depth, size_t length) {
    if (depth == v->shape->rank) {
        put_value(out, v);
        return;
    }
    size_t items = depth < 0 ? length : (size_t)v->shape->extents[depth], i = 0;
    wf_text_put(out, "[");
    for (; i < items && v->shown < MOST_VALUES_SHOWN; i++) {
        wf_text_put(out, i ? ", " : "");
        put_item(out, v, depth + 1, 0);
    }
    wf_text_put(out, i < items ? ", ...]" : "]");
}

void wf_watch_inputs(wf_watch *w, const wf_module *module, const wf_chunk *chunk, int32_t event) {
    wf_text *out = w->transcript;
    for (int i = 0; out && i < module->input_count; i++) {
        const wf_input *input = &module->inputs[i];
        const wf_shape *shape = &input->shape;
        const wf_column *column = &chunk->columns[i];
        if (input->unused) continue;
        wf_text_put_harmless(out,
                             input->level ? module->inputs[i - input->level].name : input->name);
        if (input->level) wf_text_printf(out, ", the ends of its lists at depth %d", input->level);
        wf_text_put(out, " = ");
        size_t first = shape->open ? (size_t)column->offsets[event] : (size_t)event;
        size_t length = shape->open ? (size_t)column->offsets[event + 1] - first : 1;
        values v = {.shape = shape, .step = wf_type_size(shape->type)};
        if (length) v.next = (const char *)column->values + first * wf_shape_bytes(*shape);
        put_item(out, &v, shape->open ? -1 : 0, length);
        wf_text_put(out, column->present ? "\n" : " (its default)\n");
    }
}

static void end_print(wf_watch *w, const char *format) {
    const wf_printed *arguments = (const wf_printed *)w->pieces.data;
    size_t count = w->pieces.size / sizeof *arguments, skipped = !format;
    wf_text line = {0};
    line.failed = w->pieces.failed || w->characters.failed;
    if (!line.failed)
        wf_format(format ? format : w->characters.data, arguments + skipped, count - skipped,
                  w->characters.data, &line);
    char *harmless = line.failed ? NULL : malloc(4 * line.size + 1);
    if (harmless) wf_copy_harmless(harmless, 4 * line.size + 1, line.size ? line.data : "", true);
    if (harmless) wf_text_put(w->transcript, harmless);
    w->transcript->failed |= !harmless;
    free(harmless);
    wf_text_release(&line);
    w->pieces.size = w->characters.size = w->text_begin = 0;
}

static void take_piece(wf_watch *w, const wf_inst *print, const wf_scalar *slots) {
    const wf_inst *arg = print->arg_count ? print->args[0] : NULL;
    wf_printed piece = {.is_text = !arg,
                        .type = arg ? arg->type : WF_I32,
                        .value = arg ? slots[arg->id] : w->text_begin};
    switch ((wf_print_piece)print->index) {
    case WF_PRINT_CHARACTER: wf_text_append(&w->characters, &(char){(char)piece.value}, 1); return;
    case WF_PRINT_END: end_print(w, print->text); return;
    case WF_PRINT_TEXT:
        wf_text_append(&w->characters, "", 1);
        w->text_begin = w->characters.size;
        break;
    case WF_PRINT_NUMBER: break;
    }
    wf_text_append(&w->pieces, (const char *)&piece, sizeof piece);
}

// Gathers a row's records, and returns it once it is whole.
static const uint64_t *take_record(wf_watch *w, const wf_output *output, const wf_fault *now) {
    size_t words = w->row.size ? (size_t)now->inst->arg_count : wf_row_head_words(output) - 2;
    if (!w->row.size) wf_text_append(&w->row, (const char[16]){0}, 16);
    for (size_t i = 0; i < words; i++)
        wf_text_append(&w->row, (const char *)&now->slots[now->inst->args[i]->id], 8);
    w->transcript->failed |= w->row.failed;
    const uint64_t *row = (const uint64_t *)w->row.data;
    if (w->row.failed || w->row.size / 8 < wf_row_size(output, row)) return NULL;
    w->row.size = 0;
    return row;
}

static void put_row(wf_text *out, const wf_output *output, const uint64_t *row) {
    const uint64_t *head = row + 2, *lists = row + wf_row_head_words(output);
    for (const wf_field *f = output->fields; f < output->fields + output->field_count; f++) {
        size_t length = f->shape.open ? (uint32_t)*head : 1;
        size_t words = length * (size_t)wf_shape_width(&f->shape);
        values v = {&f->shape, (const char *)(f->shape.open ? lists : head), sizeof *row, 0};
        wf_text_put(out, ", ");
        put_item(out, &v, f->shape.open ? -1 : 0, length);
        head += f->shape.open ? 1 : words;
        lists += f->shape.open ? words : 0;
    }
}

static void put_operands(wf_text *out, const wf_output *output, const wf_fault *now) {
    for (int i = 0; i < now->inst->arg_count; i++) {
        if (output->kind == WF_OUTPUT_INTEGRAL && i == output->axis_count - 1) continue; // replica
        const wf_inst *arg = now->inst->args[i];
        const char *const *names = i < output->axis_count ? output->axes[i].names : NULL;
        wf_text_put(out, names ? ", \"" : ", ");
        wf_text_put_harmless(out, names ? names[now->slots[arg->id]]
                                        : wf_scalar_format(arg->type, now->slots[arg->id]).text);
        wf_text_put(out, names ? "\"" : "");
    }
}

static void put_fill(wf_watch *w, const wf_output *output, const wf_fault *now) {
    wf_text *out = w->transcript;
    bool in_records = wf_kind_of(output)->has_fields;
    const uint64_t *row = in_records ? take_record(w, output, now) : NULL;
    if (in_records && !row) return;
    start_line(out);
    wf_location_put(wf_users_place(now), out);
    wf_text_printf(out, ": fill(%s", output->name);
    if (row) put_row(out, output, row);
    if (!row) put_operands(out, output, now);
    wf_text_put(out, ")\n");
}

static bool is_nan(wf_type type, wf_scalar bits) {
    return type == WF_F32 ? isnan(wf_float_of_bits((uint32_t)bits))
                          : type == WF_F64 && isnan(wf_double_of_bits(bits));
}

static bool is_given_nan(const wf_fault *now) {
    for (int i = 0; i < now->inst->arg_count; i++)
        if (is_nan(now->inst->args[i]->type, now->slots[now->inst->args[i]->id])) return true;
    return false;
}

static bool returns_nan(const wf_fault *now) {
    const wf_inst *call = now->inst;
    for (int i = 0; i < call->callee->reference_count; i++) {
        const wf_var *var = call->references[i];
        if (wf_var_has_slot(var) && is_nan(var->type, now->variables[var->id])) return true;
    }
    return false;
}

// A function of the maths library counts as one operation, since it makes NaNs that it then drops.
static bool makes_nan(const wf_fault *now) {
    const wf_inst *inst = now->inst;
    if (wf_is_builtin(inst->where)) return false;
    if (inst->op == WF_OP_FILL) return is_given_nan(now);
    if (!inst->callee) return is_nan(inst->type, now->slots[inst->id]) && !is_given_nan(now);
    const wf_inst *last = inst->callee->body.last;
    return last && wf_is_builtin(last->where) && returns_nan(now) && !is_given_nan(now);
}

bool wf_watch_step(wf_watch *w, const wf_module *module, const wf_fault *now) {
    const wf_inst *inst = now->inst;
    if (w->transcript && !w->is_full && w->transcript->size > MOST_TRANSCRIPT) {
        start_line(w->transcript);
        wf_text_put(w->transcript, "... and more, which is left out\n");
        w->is_full = true;
    }
    if (w->transcript && !w->is_full) {
        if (inst->op == WF_OP_PRINT) take_piece(w, inst, now->slots);
        if (inst->op == WF_OP_FILL) put_fill(w, &module->outputs[inst->index], now);
    }
    return w->traps_nan && inst->op != WF_OP_PRINT && makes_nan(now);
}
