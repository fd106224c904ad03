// correction_read.c: reads a correction from correctionlib's JSON, schema 2.
//
// Every rule for values out of range becomes a child at either end of a node, and a multibinning
// becomes a binning for each of its axes.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "front/import/correction.h"

enum { MOST_VALUES = 1 << 25, MOST_STEPS = 256, MOST_AXES = 16, MOST_PARAMETERS = 1024 };

typedef struct reader {
    wf_import_file *file;
    wf_correction *out;
    wf_tformula *generic; // of the correction being read
    int generic_count;
} reader;

#define PUSH(r, array, item) \
    WF_PUSH((r)->file->arena, (r)->out->array, (r)->out->array##_size, item)

static bool is_text(wf_json value, const char *text) {
    char buffer[32];
    return wf_json_copy(value, buffer, sizeof buffer) && strcmp(buffer, text) == 0;
}

static int32_t add_text(const reader *r, const char *text) {
    int32_t start = r->out->text_size;
    do PUSH(r, text, *text);
    while (*text++);
    return start;
}

static int32_t add_node(const reader *r, wf_node node, const int32_t *children, int32_t count) {
    const wf_correction *out = r->out;
    node.children = out->children_size;
    for (int32_t i = 0; i < count; i++) PUSH(r, children, children[i]);
    if (out->children_size + out->numbers_size + out->text_size / 8 > MOST_VALUES)
        wf_refuse(r->file, "it has more than %d bins, edges and parameters", MOST_VALUES);
    PUSH(r, nodes, node);
    return out->nodes_size - 1;
}

static int32_t find_input(const reader *r, wf_json name, bool may_be_string) {
    const char *text = wf_json_text(name);
    if (!text) wf_refuse(r->file, "an input's name is missing");
    for (int32_t i = 0; i < r->out->inputs_size; i++) {
        if (strcmp(r->out->text + r->out->inputs[i].name, text) != 0) continue;
        if (r->out->inputs[i].kind == WF_INPUT_STRING && !may_be_string)
            wf_refuse(r->file, "the string '%.100s' is used as a number", text);
        return i;
    }
    wf_refuse(r->file, "it uses '%.100s', which is not among its inputs", text);
}

static int32_t read_node(reader *, wf_json);

// ---- Formulas

static wf_tformula read_expression(const reader *r, wf_json json) {
    wf_tformula formula = {.expression = wf_need_text(r->file, json, "expression")};
    if (!is_text(wf_json_get(json, "parser"), "TFormula"))
        wf_refuse(r->file, "the parser '%.100s' is not supported",
                  wf_need_text(r->file, json, "parser"));
    int32_t *variables = NULL;
    WF_JSON_EACH (name, wf_need_array(r->file, json, "variables"))
        WF_PUSH(r->file->arena, variables, formula.variable_count, find_input(r, name, false));
    formula.variables = variables;
    wf_tformula_read(r->file, &formula, r->out);
    return formula;
}

static int32_t add_formula(const reader *r, wf_tformula formula, wf_json json) {
    double parameters[MOST_PARAMETERS];
    int count = 0;
    WF_JSON_EACH (item, wf_json_get(json, "parameters")) {
        if (count == MOST_PARAMETERS)
            wf_refuse(r->file, "a formula has more than %d parameters", MOST_PARAMETERS);
        parameters[count++] = wf_need_number(r->file, item, "a parameter");
    }
    wf_node node = {WF_NODE_FORMULA, .count = formula.number_count, .text = formula.code,
                    .numbers = r->out->numbers_size};
    for (int i = 0; i < formula.number_count; i++) {
        wf_tformula_number x = formula.numbers[i];
        if (x.parameter >= count)
            wf_refuse(r->file, "there are too few parameters for the formula %.300s",
                      formula.expression);
        PUSH(r, numbers, x.parameter < 0 ? x.value : parameters[x.parameter]);
    }
    return add_node(r, node, NULL, 0);
}

static int32_t read_formula(reader *r, wf_json json) {
    return add_formula(r, read_expression(r, json), json);
}

static int32_t read_formularef(reader *r, wf_json json) {
    double index = wf_need_number(r->file, wf_json_get(json, "index"), "a formularef's index");
    if (!(index >= 0 && index < r->generic_count))
        wf_refuse(r->file, "a formularef has the index %g, but there are %d generic formulas",
                  index, r->generic_count);
    return add_formula(r, r->generic[(int)index], json);
}

// ---- Binnings

typedef struct binning {
    wf_node axes[MOST_AXES];
    int rank;
    bool clamps;
    int32_t outside;
    wf_json next; // of its content
} binning;

static double read_edge(const reader *r, wf_json edge) {
    if (is_text(edge, "inf") || is_text(edge, "+inf")) return INFINITY;
    return is_text(edge, "-inf") ? -INFINITY : wf_need_number(r->file, edge, "an edge");
}

static void read_axis(const reader *r, binning *b, wf_json input, wf_json edges) {
    if (b->rank == MOST_AXES) wf_refuse(r->file, "a multibinning has more than %d axes", MOST_AXES);
    wf_node *axis = &b->axes[b->rank++];
    *axis = (wf_node){WF_NODE_BINS, find_input(r, input, false), .numbers = r->out->numbers_size};
    WF_JSON_EACH (edge, edges) PUSH(r, numbers, read_edge(r, edge));
    axis->count = r->out->numbers_size - axis->numbers;
    if (wf_json_is_object(edges)) {
        double bins = wf_need_number(r->file, wf_json_get(edges, "n"), "the number of bins");
        double low = read_edge(r, wf_json_get(edges, "low")),
               high = read_edge(r, wf_json_get(edges, "high"));
        PUSH(r, numbers, low);
        PUSH(r, numbers, high);
        axis->kind = WF_NODE_EVEN_BINS;
        axis->count =
            bins >= 1 && bins < MOST_VALUES && isfinite(high - low) ? (int32_t)bins + 1 : 0;
    }
    bool rises = axis->count >= 2;
    for (int32_t i = axis->numbers + 1; i < r->out->numbers_size; i++)
        rises &= r->out->numbers[i - 1] < r->out->numbers[i];
    if (!rises)
        wf_refuse(r->file, "the edges for '%.100s' are too few, or do not rise",
                  wf_json_text(input));
}

static int32_t read_bins(reader *r, binning *b, int axis) {
    if (axis == b->rank) {
        if (!b->next.at) wf_refuse(r->file, "a binning has less content than bins");
        wf_json item = b->next;
        b->next = wf_json_next(item);
        return read_node(r, item);
    }
    int32_t *children = NULL, count = 0;
    WF_PUSH(r->file->arena, children, count, b->outside);
    while (count < b->axes[axis].count) {
        int32_t child = read_bins(r, b, axis + 1);
        WF_PUSH(r->file->arena, children, count, child);
    }
    int32_t above = b->clamps ? children[count - 1] : b->outside;
    if (b->clamps) children[0] = children[1];
    WF_PUSH(r->file->arena, children, count, above);
    return add_node(r, b->axes[axis], children, count);
}

static int32_t read_content(reader *r, binning *b, wf_json json) {
    wf_json flow = wf_json_get(json, "flow");
    bool wraps = is_text(flow, "wrap");
    b->clamps = wraps || is_text(flow, "clamp");
    if (!b->clamps && !is_text(flow, "error") && (!flow.at || *flow.at == '"'))
        wf_refuse(r->file, "the flow '%.100s' is not supported",
                  wf_need_text(r->file, json, "flow"));
    b->outside = *flow.at == '"' ? WF_NO_NODE : read_node(r, flow);
    for (int i = 0; i < b->rank; i++) b->axes[i].wraps = wraps;
    b->next = wf_json_first(wf_need_array(r->file, json, "content"));
    int32_t node = read_bins(r, b, 0);
    if (b->next.at) wf_refuse(r->file, "a binning has more content than bins");
    return node;
}

static int32_t read_binning(reader *r, wf_json json) {
    binning b = {0};
    read_axis(r, &b, wf_json_get(json, "input"), wf_json_get(json, "edges"));
    return read_content(r, &b, json);
}

static int32_t read_multibinning(reader *r, wf_json json) {
    binning b = {0};
    wf_json input = wf_json_first(wf_need_array(r->file, json, "inputs"));
    WF_JSON_EACH (edges, wf_need_array(r->file, json, "edges")) {
        read_axis(r, &b, input, edges);
        input = wf_json_next(input);
    }
    if (input.at) wf_refuse(r->file, "a multibinning has more inputs than lists of edges");
    return read_content(r, &b, json);
}

// ---- Categories

typedef struct entry {
    const char *name;
    double key;
    int32_t child;
} entry;

static int by_key(const void *a, const void *b) {
    const entry *x = a, *y = b;
    return x->name ? strcmp(x->name, y->name) : (x->key > y->key) - (x->key < y->key);
}

static int by_key_and_place(const void *a, const void *b) {
    return by_key(a, b) ? by_key(a, b) : ((const entry *)a)->child - ((const entry *)b)->child;
}

static entry read_entry(reader *r, wf_json item, bool is_string) {
    entry e = {.name = is_string ? wf_need_text(r->file, item, "key") : NULL};
    if (!is_string) e.key = wf_need_number(r->file, wf_json_get(item, "key"), "a category's key");
    if (e.key != trunc(e.key) || fabs(e.key) >= 0x1p52)
        wf_refuse(r->file, "a category's key is %g, which is no integer below 2^52", e.key);
    e.child = read_node(r, wf_json_get(item, "value"));
    return e;
}

// As in correctionlib, the last of two equal keys holds.
static int32_t read_category(reader *r, wf_json json) {
    int32_t input = find_input(r, wf_json_get(json, "input"), true), count = 0;
    if (r->out->inputs[input].kind == WF_INPUT_REAL)
        wf_refuse(r->file, "a category's input '%.100s' is real",
                  wf_need_text(r->file, json, "input"));
    bool is_string = r->out->inputs[input].kind == WF_INPUT_STRING;
    entry *entries = NULL;
    WF_JSON_EACH (item, wf_need_array(r->file, json, "content")) {
        entry e = read_entry(r, item, is_string);
        WF_PUSH(r->file->arena, entries, count, e);
    }
    if (count) qsort(entries, (size_t)count, sizeof *entries, by_key_and_place);
    wf_json fallback = wf_json_get(json, "default");
    int32_t outside = !fallback.at || *fallback.at == 'n' ? WF_NO_NODE : read_node(r, fallback);

    wf_node node = {is_string ? WF_NODE_NAMES : WF_NODE_KEYS, input, .text = r->out->text_size,
                    .numbers = r->out->numbers_size};
    int32_t *children = WF_NEW(r->file->arena, int32_t, 2 * (size_t)count + 1);
    for (int32_t i = 0; i < count; i++) {
        const entry *e = &entries[i];
        if (i + 1 < count && !by_key(e, e + 1)) continue;
        if (is_string) {
            add_text(r, e->name);
        } else {
            PUSH(r, numbers, e->key);
            PUSH(r, numbers, e->key + 0.5);
            children[node.count++] = outside;
        }
        children[node.count++] = e->child;
    }
    children[node.count] = outside;
    return add_node(r, node, children, node.count + 1);
}

static int32_t read_transform(reader *r, wf_json json) {
    wf_node node = {WF_NODE_TRANSFORM, .input = find_input(r, wf_json_get(json, "input"), false)};
    int32_t children[2];
    children[0] = read_node(r, wf_json_get(json, "rule"));
    children[1] = read_node(r, wf_json_get(json, "content"));
    return add_node(r, node, children, 2);
}

static int32_t read_node(reader *r, wf_json json) {
    static const struct {
        const char *type;
        int32_t (*read)(reader *, wf_json);
    } types[] = {{"formularef", read_formularef}, {"formula", read_formula},
                 {"binning", read_binning},       {"multibinning", read_multibinning},
                 {"category", read_category},     {"transform", read_transform}};
    if (!wf_json_is_object(json)) {
        wf_node node = {WF_NODE_FORMULA, .count = 1, .text = add_text(r, WF_CODE_OF_NUMBER),
                        .numbers = r->out->numbers_size};
        PUSH(r, numbers, wf_need_number(r->file, json, "a value"));
        return add_node(r, node, NULL, 0);
    }
    char type[32] = "";
    wf_json_copy(wf_json_get(json, "nodetype"), type, sizeof type);
    for (size_t i = 0; i < WF_COUNT_OF(types); i++)
        if (strcmp(type, types[i].type) == 0) return types[i].read(r, json);
    wf_refuse(r->file, "nodes of the type '%.100s' are not supported",
              wf_need_text(r->file, json, "nodetype"));
}

// ---- Whole corrections

static const char *const lists[] = {"corrections", "compound_corrections"};

static wf_json root_of(wf_import_file *file) {
    wf_json root = wf_import_json(file);
    double version;
    if (!wf_json_number(wf_json_get(root, "schema_version"), &version))
        wf_refuse(file, "it has no schema_version, and so is not a set of correctionlib's");
    if (version != 2) wf_refuse(file, "its schema_version is %g, and only 2 is supported", version);
    return root;
}

const char **wf_correction_names(wf_import_file *file, int *count) {
    const char **names = NULL;
    *count = 0;
    for (size_t i = 0; i < WF_COUNT_OF(lists); i++)
        WF_JSON_EACH (item, wf_json_get(root_of(file), lists[i]))
            WF_PUSH(file->arena, names, *count, wf_need_text(file, item, "name"));
    return names;
}

wf_json wf_correction_entry(wf_import_file *file, const char *name) {
    wf_json found = {0};
    for (size_t i = 0; i < WF_COUNT_OF(lists) && !found.at; i++) {
        WF_JSON_EACH (item, wf_json_get(root_of(file), lists[i])) {
            if (strcmp(wf_need_text(file, item, "name"), name) != 0) continue;
            if (found.at) wf_refuse(file, "two corrections are called '%.200s'", name);
            found = item;
        }
    }
    return found;
}

static void read_inputs(const reader *r, wf_json json) {
    WF_JSON_EACH (item, wf_need_array(r->file, json, "inputs")) {
        const char *type = wf_need_text(r->file, item, "type");
        wf_correction_input input = {add_text(r, wf_need_text(r->file, item, "name")),
                                     !strcmp(type, "string") ? WF_INPUT_STRING
                                     : !strcmp(type, "int")  ? WF_INPUT_INT
                                                             : WF_INPUT_REAL,
                                     WF_OP_CONST};
        if (input.kind == WF_INPUT_REAL && strcmp(type, "real") != 0)
            wf_refuse(r->file, "inputs of the type '%.100s' are not supported", type);
        if (r->out->inputs_size == MAX_PARAMETERS)
            wf_refuse(r->file, "it has more than %d inputs", MAX_PARAMETERS);
        PUSH(r, inputs, input);
    }
}

static void read_step(reader *r, wf_json json) {
    if (r->out->steps_size == MOST_STEPS)
        wf_refuse(r->file, "it stacks more than %d corrections", MOST_STEPS);
    r->generic = NULL;
    r->generic_count = 0;
    WF_JSON_EACH (item, wf_json_get(json, "generic_formulas"))
        WF_PUSH(r->file->arena, r->generic, r->generic_count, read_expression(r, item));
    int32_t root = read_node(r, wf_json_get(json, "data"));
    PUSH(r, steps, root);
}

static wf_op read_op(const reader *r, wf_json json, const char *key) {
    const char *op = wf_need_text(r->file, json, key);
    if (!strcmp(op, "+")) return WF_OP_ADD;
    if (!strcmp(op, "*")) return WF_OP_MUL;
    if (!strcmp(op, "/")) return WF_OP_DIV;
    if (!strcmp(op, "last") && !strcmp(key, "output_op")) return WF_OP_CONST;
    wf_refuse(r->file, "the %s '%.100s' is not supported", key, op);
}

static void read_compound(reader *r, wf_json json) {
    r->out->combine = read_op(r, json, "output_op");
    WF_JSON_EACH (name, wf_need_array(r->file, json, "inputs_update"))
        r->out->inputs[find_input(r, name, false)].update = read_op(r, json, "input_op");
    WF_JSON_EACH (item, wf_need_array(r->file, json, "stack")) {
        const char *name = wf_json_text(item);
        wf_json step = name ? wf_correction_entry(r->file, name) : (wf_json){0};
        if (!wf_json_get(step, "data").at)
            wf_refuse(r->file, "it stacks '%.200s', which the file lacks", name ? name : "?");
        read_step(r, step);
    }
    if (!r->out->steps_size) wf_refuse(r->file, "its stack is empty");
}

const wf_correction *wf_correction_read(wf_import_file *file, const char *name) {
    reader r = {file, .out = WF_NEW(file->arena, wf_correction, 1)};
    wf_json json = wf_correction_entry(file, name);
    file->part = name;
    add_text(&r, name);
    read_inputs(&r, json);
    if (wf_json_get(json, "stack").at)
        read_compound(&r, json);
    else
        read_step(&r, json);
    file->part = NULL;
    return r.out;
}
