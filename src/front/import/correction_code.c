// correction_code.c: matches a correction with its declaration, and settles its strings for a call.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "front/import/code.h"
#include "front/import/correction_walk.h"

// What the categories that were reached made of a string argument.
typedef struct outcome {
    bool taken;
    const wf_node *refusing;
} outcome;

typedef struct settler {
    wf_walk walk;
    wf_vertex **vertices; // by node
    outcome *outcomes;    // by input
} settler;

static wf_vertex *settle(const settler *, int32_t node);

static const char **names_of(const settler *s, const wf_node *node) {
    const char **names = WF_NEW(&s->walk.c->arena, const char *, (size_t)node->count);
    const char *name = s->walk.correction->text + node->text;
    for (int32_t i = 0; i < node->count; i++, name += strlen(name) + 1) names[i] = name;
    return names;
}

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static wf_vertex *settle_name(const settler *s, const wf_node *node, const char **names,
                              const char *name) {
    const char **found = bsearch(&name, names, (size_t)node->count, sizeof *names, by_name);
    wf_vertex *child = settle(
        s, s->walk.correction->children[node->children + (found ? found - names : node->count)]);
    outcome *o = &s->outcomes[node->input];
    o->taken |= child != NULL;
    if (!child && !o->refusing) o->refusing = node;
    return child;
}

typedef struct choice {
    int32_t value, place;
} choice;

static int by_value(const void *a, const void *b) {
    const choice *x = a, *y = b;
    return x->value != y->value ? (x->value > y->value) - (x->value < y->value)
                                : x->place - y->place;
}

// A string that is chosen at run time is an integer, and so its category becomes one of integers.
static void settle_choices(const settler *s, const wf_node *node, const wf_choices *choices,
                           wf_vertex *v) {
    wf_compiler *c = s->walk.c;
    size_t count = (size_t)choices->count;
    const char **names = names_of(s, node);
    choice *sorted = WF_NEW(&c->arena, choice, count);
    double *edges = WF_NEW(&c->arena, double, 2 * count);
    wf_spend(c, choices->where, 1 + choices->count / 8);
    for (int i = 0; i < choices->count; i++) sorted[i] = (choice){choices->values[i], i};
    qsort(sorted, count, sizeof *sorted, by_value);
    v->numbers = edges;
    v->children = WF_NEW(&c->arena, wf_vertex *, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        if (i && sorted[i].value == sorted[i - 1].value) continue;
        edges[v->count++] = sorted[i].value;
        v->children[v->count] = settle_name(s, node, names, choices->names[sorted[i].place]);
        edges[v->count++] = sorted[i].value + 0.5;
    }
}

static wf_vertex *new_vertex(const settler *s, const wf_node *node) {
    wf_arena *arena = &s->walk.c->arena;
    const wf_correction *correction = s->walk.correction;
    wf_vertex v = {node->kind, node->input, .wraps = node->wraps};
    if (node->kind == WF_NODE_NAMES) {
        const wf_choices *choices = s->walk.arguments[node->input].choices;
        wf_vertex *child =
            choices->values ? NULL : settle_name(s, node, names_of(s, node), choices->names[0]);
        if (child) return child;
        v.kind = WF_NODE_KEYS;
        v.children = WF_NEW(arena, wf_vertex *, 1);
        if (choices->values) settle_choices(s, node, choices, &v);
    } else {
        v.count = node->count;
        v.code = correction->text + node->text;
        if (node->count) v.numbers = correction->numbers + node->numbers;
        int32_t first = node->children;
        if (node->kind == WF_NODE_TRANSFORM) v.rule = settle(s, correction->children[first++]);
        if (node->kind != WF_NODE_FORMULA)
            v.children = WF_NEW(arena, wf_vertex *, (size_t)v.count + 1);
        for (int32_t i = 0; v.children && i <= v.count; i++)
            v.children[i] = settle(s, correction->children[first + i]);
    }
    v.height = v.children != NULL;
    for (int32_t i = 0; v.children && i <= v.count; i++)
        if (v.children[i] && v.children[i]->height >= v.height)
            v.height = v.children[i]->height + 1;
    return wf_arena_copy(arena, &v, sizeof v);
}

static wf_vertex *settle(const settler *s, int32_t node) {
    if (node == WF_NO_NODE) return NULL;
    if (!s->vertices[node]) s->vertices[node] = new_vertex(s, &s->walk.correction->nodes[node]);
    return s->vertices[node];
}

// A string that some branches lack is a fault there. One that all lack is a mistake in the kernel.
static void check_strings(const settler *s) {
    wf_compiler *c = s->walk.c;
    const wf_correction *correction = s->walk.correction;
    for (int32_t i = 0; i < correction->inputs_size; i++) {
        const wf_node *node = s->outcomes[i].refusing;
        const wf_choices *choices = s->walk.arguments[i].choices;
        if (!node || !choices || s->outcomes[i].taken) continue;
        wf_reject(c, choices->where, "'%s' has no %s \"%.100s\"%s%s", s->walk.name,
                  correction->text + correction->inputs[i].name, choices->names[0],
                  choices->count > 1 ? ", nor any other that this may be" : "",
                  wf_list_choices(&c->arena, choices->names[0], names_of(s, node), node->count));
    }
}

static void define(wf_compiler *c, const wf_imported *imported, const wf_argument *arguments,
                   const wf_value *result) {
    const wf_correction *correction = imported->content;
    size_t count = (size_t)correction->inputs_size;
    settler s = {{c, correction, imported->name->name->text, arguments},
                 WF_NEW(&c->arena, wf_vertex *, (size_t)correction->nodes_size),
                 WF_NEW(&c->arena, outcome, count)};
    wf_spend(c, c->b.where, correction->nodes_size / 64);
    wf_inst **inputs = WF_NEW(&c->arena, wf_inst *, count), *total = NULL;
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].choices && !arguments[i].choices->count) return; // it never runs
        inputs[i] = wf_as_number(c, arguments[i].value, WF_F64);
    }
    for (int32_t step = 0; step < correction->steps_size; step++) {
        memset(s.outcomes, 0, count * sizeof *s.outcomes);
        wf_vertex *root = settle(&s, correction->steps[step]);
        check_strings(&s);
        wf_inst *value = wf_build_walk(&s.walk, &root, 1, wf_int(c, 0), inputs);
        for (size_t i = 0; i < count; i++)
            if (correction->inputs[i].update != WF_OP_CONST)
                inputs[i] = wf_operate(c, correction->inputs[i].update, inputs[i], value);
        total = total && correction->combine != WF_OP_CONST
                    ? wf_operate(c, correction->combine, total, value)
                    : value;
    }
    wf_write(c, *result, wf_number_value(WF_F64, total, imported->name));
}

static void check_parameter(wf_compiler *c, const wf_imported *imported,
                            const wf_correction *correction, int index) {
    static const char *const types[] = {"double", "int", "const char *"};
    wf_declared parameter = imported->type->parameters[index];
    const wf_correction_input *input = &correction->inputs[index];
    const char *name = correction->text + input->name;
    wf_location where = (parameter.name ? parameter.name : imported->name)->where;
    for (int i = 0; parameter.name && i < correction->inputs_size; i++) {
        const char *given = parameter.name->name->text,
                   *other = correction->text + correction->inputs[i].name;
        if (strcasecmp(given, name) != 0 && strcasecmp(given, other) == 0)
            wf_reject(c, where, "in the file, '%s' is input %d, and input %d is '%s'", other, i + 1,
                      index + 1, name);
    }
    bool fits = input->kind == WF_INPUT_STRING ? wf_is_string_type(parameter.type)
                : input->kind == WF_INPUT_INT  ? wf_is_integer(parameter.type)
                                               : wf_is_floating(parameter.type);
    if (!fits)
        wf_reject(c, where, "input %d of '%s' is '%s', which is declared %s, not %s", index + 1,
                  correction->text, name, types[input->kind], wf_describe(c, parameter.type));
    imported->takes_string[index] = input->kind == WF_INPUT_STRING;
}

void wf_import_correction(wf_compiler *c, wf_imported *imported, const wf_correction *correction) {
    const wf_ctype *type = imported->type;
    if (!wf_is_floating(type->base))
        wf_reject(c, imported->name->where, "a correction returns a double, or a float");
    if (type->parameter_count != correction->inputs_size)
        wf_reject(c, imported->name->where,
                  "'%s' has %d inputs, not %d; 'warpfold ls --declare FILE' prints its declaration",
                  correction->text, correction->inputs_size, type->parameter_count);
    for (int i = 0; i < type->parameter_count; i++) check_parameter(c, imported, correction, i);
    imported->content = correction;
    imported->define = define;
}
