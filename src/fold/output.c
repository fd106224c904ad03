// output.c: what follows from an output's declaration.
#include "fold/output.h"

#include <string.h>

#define AS_DECLARATION(NAME, name) extern const wf_kind wf_kind_##name;
#define AS_ROW(NAME, name) &wf_kind_##name,
WF_KINDS(AS_DECLARATION)
const wf_kind *const wf_kinds[] = {WF_KINDS(AS_ROW)};

const char *wf_axis_kind_name(wf_axis_kind kind) {
    static const char *const names[] = {"regular", "logarithmic", "edges",
                                        "integer", "category",    "key"};
    return names[kind];
}

bool wf_output_has(const wf_output *output, wf_role role) {
    if (role == WF_ROLE_NANS) return output->axis_count > 0;
    return wf_kind_of(output)->roles[output->weighted] >> role & 1;
}

bool wf_row_has_lists(const wf_output *output) {
    for (int i = 0; i < output->field_count; i++)
        if (output->fields[i].shape.open) return true;
    return false;
}

size_t wf_row_head_words(const wf_output *output) {
    size_t words = 2;
    for (int i = 0; i < output->field_count; i++) {
        const wf_shape *shape = &output->fields[i].shape;
        words += shape->open ? 1 : (size_t)wf_shape_width(shape);
    }
    return words;
}

size_t wf_row_size(const wf_output *output, const uint64_t *row) {
    size_t head = 2, items = 0;
    for (int i = 0; i < output->field_count; i++) {
        const wf_shape *shape = &output->fields[i].shape;
        size_t width = (size_t)wf_shape_width(shape);
        if (shape->open) items += (uint32_t)row[head] * width;
        head += shape->open ? 1 : width;
    }
    return head + items;
}

size_t wf_row_words(const wf_output *output) {
    enum { FEWEST_WITH_LISTS = 8 }; // or events and ordinals would outweigh the values
    size_t words = wf_row_head_words(output);
    return words < FEWEST_WITH_LISTS && wf_row_has_lists(output) ? FEWEST_WITH_LISTS : words;
}

static bool same_axis(const wf_axis *a, const wf_axis *b) {
    if (a->kind != b->kind || a->bins != b->bins || a->type != b->type) return false;
    for (int32_t i = 0; a->edges && i <= a->bins; i++)
        if (a->edges[i] != b->edges[i]) return false;
    for (int32_t i = 0; a->names && i < a->bins; i++)
        if (strcmp(a->names[i], b->names[i]) != 0) return false;
    return true;
}

static bool same_field(const wf_field *a, const wf_field *b) {
    const wf_shape *x = &a->shape, *y = &b->shape;
    return strcmp(a->name, b->name) == 0 && x->type == y->type && x->open == y->open &&
           x->rank == y->rank &&
           memcmp(x->extents, y->extents, (size_t)x->rank * sizeof *x->extents) == 0;
}

bool wf_output_equal(const wf_output *a, const wf_output *b) {
    if (strcmp(a->name, b->name) != 0 || a->kind != b->kind || a->weighted != b->weighted ||
        a->integer != b->integer || a->axis_count != b->axis_count ||
        a->field_count != b->field_count || a->kept != b->kept || a->value_type != b->value_type ||
        a->payload_count != b->payload_count)
        return false;
    for (int i = 0; i < a->axis_count; i++)
        if (!same_axis(&a->axes[i], &b->axes[i])) return false;
    for (int i = 0; i < a->field_count; i++)
        if (!same_field(&a->fields[i], &b->fields[i])) return false;
    for (int i = 0; i < a->payload_count; i++)
        if (!same_field(&a->payloads[i], &b->payloads[i])) return false;
    return true;
}
