// output.c: parses the declarations of outputs, with their axes and fields.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "front/c/sample.h"

enum { MAX_ROW_VALUES = 1 << 12, MAX_ALL_CELLS = 1 << 28 };

// output-type = "weighted"? ("count" | "sum" | "mean" | "min" | "max" | "histogram" | "rows" |
// "top" | "integral")
const wf_ctype *wf_parse_output_type(wf_compiler *c) {
    wf_ctype type = {TYPE_OUTPUT, .weighted = wf_accept_word(c, "weighted")};
    const wf_token *word = c->token;
    wf_nearest nearest = {.wanted = word->name->text};
    wf_nearest_offer(&nearest, "weighted");
    for (wf_output_kind kind = 0; kind < WF_KIND_TOTAL; kind++) {
        wf_nearest_offer(&nearest, wf_output_kind_name(kind));
        if (!wf_accept_word(c, wf_output_kind_name(kind))) continue;
        if (type.weighted &&
            (!wf_output_takes_weights(kind) || !wf_kinds[kind]->axes || kind == WF_OUTPUT_INTEGRAL))
            wf_reject(c, word->where,
                      "only a histogram or a mean can be weighted; for a weighted "
                      "total, fill a sum with w or w * x");
        type.output_kind = kind;
        return wf_new_type(c, type);
    }
    wf_reject(c, word->where, "'%s' is not a kind of output%s", word->name->text,
              nearest.best
                  ? wf_suggestion(c, &nearest)
                  : "; write count, sum, mean, min, max, histogram, integral, top or rows");
}

// An axis's arguments, before it is known what they mean.
typedef struct arguments {
    const wf_token *word;
    wf_axis_kind kind;
    double *numbers;
    const char **names;
    size_t number_count, name_count;
    const char *label, *name;
    wf_type type; // of keys
} arguments;

// A constant, or all of a const array.
static void parse_numbers(wf_compiler *c, arguments *given) {
    wf_block code = {0}, *outer = wf_divert(c, &code);
    wf_value value = wf_parse_conditional(c);
    bool is_array = value.type->kind == TYPE_ARRAY && value.type->length;
    for (int32_t i = 0; i < (is_array ? value.type->length : 1); i++) {
        wf_value item =
            is_array ? wf_element(c, wf_decay(c, value), wf_build_int(&c->b, i)) : value;
        double number = wf_double_of_bits(wf_compute(c, &code, wf_as_number(c, item, WF_F64)));
        WF_PUSH(&c->arena, given->numbers, given->number_count, number);
        code = (wf_block){0};
        wf_spend(c, given->word->where, 1);
    }
    wf_divert(c, outer);
}

// The enumerators are the categories, and the tag names the axis.
static void parse_enumeration(wf_compiler *c, arguments *given) {
    const wf_token *first = c->token;
    const wf_enumeration *listed = wf_parse_type_name(c)->enumeration;
    if (!listed || given->name_count)
        wf_reject(c, first->where, "a category takes strings, or else one enum");
    for (int i = 0; i < listed->count; i++) {
        if (listed->items[i].value != i)
            wf_reject(c, first->where,
                      "the enum of a category must count up from 0, but %s is %d and not %d",
                      listed->items[i].name, (int)listed->items[i].value, i);
        WF_PUSH(&c->arena, given->names, given->name_count, listed->items[i].name);
    }
    wf_spend(c, first->where, listed->count);
    if (listed->name)
        given->name = wf_arena_copy(&c->module->arena, listed->name, strlen(listed->name));
}

static void parse_key_type(wf_compiler *c, arguments *given) {
    const wf_token *first = c->token;
    const wf_ctype *type = wf_starts_type(c, first) ? wf_parse_type_name(c) : NULL;
    if (!type || type->kind != TYPE_NUMBER || !wf_type_is_integer(type->number))
        wf_reject(c, first->where, "a key axis takes an integer type, as in key(uint64_t)");
    given->type = type->number;
}

static bool accept_keyword(wf_compiler *c, const char *word) {
    return wf_peek(c)->kind == '=' && wf_accept_word(c, word) && wf_accept(c, '=');
}

// axis-arguments = "(" (constants | strings | type-name) ("," ("label" | "name") "=" string)* ")"
static arguments parse_axis_arguments(wf_compiler *c, const wf_token *word, wf_axis_kind kind) {
    arguments given = {.word = word, .kind = kind};
    wf_expect(c, '(');
    bool named = false, enumerated = false;
    if (kind == WF_AXIS_KEY) {
        parse_key_type(c, &given);
        enumerated = true;
        if (!wf_next_is(c, ')')) wf_expect(c, ',');
    }
    for (bool more = true; more && !wf_next_is(c, ')'); more = wf_accept(c, ',')) {
        if (!named && accept_keyword(c, "name")) {
            given.name = wf_parse_label(c);
            named = true;
        } else if (given.label) {
            wf_reject(c, c->token->where, "the label comes last");
        } else if (accept_keyword(c, "label") ||
                   (kind != WF_AXIS_CATEGORY && wf_next_is(c, TOKEN_STRING))) {
            given.label = wf_parse_label(c);
        } else if (named || enumerated) {
            wf_reject_next(c, "')' or a label");
        } else if (kind == WF_AXIS_CATEGORY && wf_starts_type(c, c->token)) {
            parse_enumeration(c, &given);
            enumerated = true;
        } else if (kind == WF_AXIS_CATEGORY) {
            const char *name = wf_parse_label(c);
            WF_PUSH(&c->arena, given.names, given.name_count, name);
        } else {
            parse_numbers(c, &given);
        }
    }
    wf_expect(c, ')');
    return given;
}

static int64_t whole(wf_compiler *c, const wf_token *axis, double number, const char *role) {
    if (number != trunc(number) || fabs(number) >= 0x1p53)
        wf_reject(c, axis->where, "%s must be a whole number below 2^53, not %s", role,
                  wf_format_double(number).text);
    return (int64_t)number;
}

// What the axis will have, if the arguments are otherwise sound.
static int64_t count_bins(wf_compiler *c, const arguments *given) {
    const wf_token *word = given->word;
    const double *x = given->numbers;
    if (given->kind == WF_AXIS_KEY) return 0;
    if (given->kind == WF_AXIS_CATEGORY) return (int64_t)given->name_count;
    if (given->kind == WF_AXIS_EDGES) return (int64_t)given->number_count - 1;
    bool is_integer = given->kind == WF_AXIS_INTEGER;
    if (given->number_count != (is_integer ? 2 : 3))
        wf_reject(c, word->where, "write %s(%slo, hi), with a label after them if you like",
                  word->name->text, is_integer ? "" : "bins, ");
    if (!is_integer) return whole(c, word, x[0], "the number of bins");
    int64_t lo = whole(c, word, x[0], "lo");
    return whole(c, word, x[1], "hi") - lo;
}

static wf_axis make_axis(wf_compiler *c, const arguments *given) {
    wf_arena *arena = &c->module->arena;
    const double *x = given->numbers;
    wf_axis_kind kind = given->kind;
    wf_axis axis = {kind, .type = given->type};
    wf_error err;
    wf_status status = WF_OK;
    if (kind == WF_AXIS_REGULAR || kind == WF_AXIS_LOGARITHMIC) {
        status = (kind == WF_AXIS_REGULAR ? wf_axis_regular : wf_axis_logarithmic)(
            arena, (int64_t)x[0], x[1], x[2], &axis, &err);
    } else if (kind == WF_AXIS_INTEGER) {
        status = wf_axis_integer(arena, (int64_t)x[0], (int64_t)x[1], &axis, &err);
    } else if (kind == WF_AXIS_EDGES) {
        status = wf_axis_edges(arena, x, given->number_count, &axis, &err);
    } else if (kind == WF_AXIS_CATEGORY) {
        status = wf_axis_category(arena, given->names, given->name_count, &axis, &err);
    }
    if (status == WF_ENOMEM) longjmp(c->failure, 1);
    if (status) wf_reject(c, given->word->where, "%s", err.message);
    axis.label = given->label;
    axis.name = given->name;
    return axis;
}

// axis = ("regular" | "logarithmic" | "edges" | "integer" | "category" | "key") axis-arguments
static arguments parse_axis(wf_compiler *c) {
    const wf_token *word = c->token;
    wf_nearest nearest = {.wanted = word->name->text};
    for (wf_axis_kind kind = WF_AXIS_REGULAR; kind <= WF_AXIS_KEY; kind++) {
        if (wf_accept_word(c, wf_axis_kind_name(kind))) return parse_axis_arguments(c, word, kind);
        wf_nearest_offer(&nearest, wf_axis_kind_name(kind));
    }
    wf_reject(c, word->where, "'%s' is not an axis%s", word->name->text,
              nearest.best
                  ? wf_suggestion(c, &nearest)
                  : "; write regular(bins, lo, hi), logarithmic, edges, integer, category or key");
}

// Returns the output's cells, of which the earlier axes make `cells`.
static int64_t charge_axis(wf_compiler *c, const arguments *given, int64_t cells) {
    wf_location where = given->word->where;
    int64_t bins = count_bins(c, given);
    if (bins < 1) return cells; // it has keys, or making it will refuse it
    int64_t slots = given->kind == WF_AXIS_CATEGORY ? bins : bins + 2;
    if (slots > WF_MAX_CELLS / cells)
        wf_reject(c, where, "an output has at most %d bins, with the flow bins", WF_MAX_CELLS);
    c->bins += bins;
    if (c->bins > WF_MAX_CELLS)
        wf_reject(c, where, "all axes together have more than %d bins", WF_MAX_CELLS);
    if (c->cells + cells * slots > MAX_ALL_CELLS)
        wf_reject(c, where, "all outputs together have more than %d bins", MAX_ALL_CELLS);
    return cells * slots;
}

// axes = "(" axis ("," axis)* ")"
static void parse_axes(wf_compiler *c, wf_output *output) {
    arguments given[WF_MAX_AXES];
    int64_t cells = 1;
    do {
        if (output->axis_count == WF_MAX_AXES)
            wf_reject(c, c->token->where, "an output has at most %d axes", WF_MAX_AXES);
        const arguments *axis = &given[output->axis_count];
        given[output->axis_count] = parse_axis(c);
        for (const arguments *earlier = given; axis->name && earlier < axis; earlier++)
            if (earlier->name && strcmp(earlier->name, axis->name) == 0)
                wf_reject(c, axis->word->where,
                          "two axes are called \"%s\"; give one name = \"...\"", axis->name);
        cells = charge_axis(c, &given[output->axis_count++], cells);
    } while (wf_accept(c, ','));
    c->cells += cells;
    // Millions of edges take seconds to compute, so none is until all are known to fit.
    for (int i = 0; i < output->axis_count; i++) output->axes[i] = make_axis(c, &given[i]);
}

// keep = "keep" "(" string ("," string)* ")"
static const char *parse_keep(wf_compiler *c) {
    wf_expect(c, '(');
    char *all = NULL;
    size_t size = 0;
    do {
        const char *patterns = wf_parse_label(c);
        if (size) all[size - 1] = ',';
        do WF_PUSH(&c->module->arena, all, size, *patterns);
        while (*patterns++);
    } while (wf_accept(c, ','));
    wf_expect(c, ')');
    return all;
}

// fields = "(" (keep | specifiers declarator) ("," specifiers declarator)* ")"
static void parse_fields(wf_compiler *c, wf_output *output) {
    wf_field *fields = NULL;
    int32_t values = 0;
    do {
        if (!wf_starts_type(c, c->token) && wf_accept_word(c, "keep")) {
            if (fields) wf_reject(c, c->token[-1].where, "keep() comes once, before the fields");
            output->keep = parse_keep(c);
            WF_PUSH(&c->module->arena, fields, output->field_count,
                    ((wf_field){"event_number", .shape.type = WF_U64}));
            continue;
        }
        wf_declared declared = wf_parse_declarator(c, wf_parse_specifiers(c).type, NAME_REQUIRED);
        const wf_name *name = declared.name->name;
        wf_location where = declared.name->where;
        wf_field field = {wf_arena_copy(&c->module->arena, name->text, name->size),
                          .shape = wf_shape_of(c, declared, "a field")};
        values += wf_shape_width(&field.shape);
        if (values > MAX_ROW_VALUES)
            wf_reject(c, where, "a row has at most %d values", MAX_ROW_VALUES);
        for (int i = 0; i < output->field_count; i++)
            if (!strcmp(fields[i].name, field.name))
                wf_reject(c, where, "there are two fields named '%s'", field.name);
        WF_PUSH(&c->module->arena, fields, output->field_count, field);
    } while (wf_accept(c, ','));
    output->fields = fields;
}

// top = "(" constant ("," specifiers declarator)* ")"
static void parse_top(wf_compiler *c, const wf_token *name, wf_output *output) {
    if (!wf_accept(c, '(') || wf_starts_type(c, c->token) || wf_next_is(c, ')'))
        wf_reject(c, name->where, "say how many values it keeps, as in %s(100, float eta)",
                  output->name);
    arguments given = {.word = c->token};
    parse_numbers(c, &given);
    double kept = given.number_count == 1 ? given.numbers[0] : 0;
    if (kept != trunc(kept) || kept < 1 || kept > WF_MAX_KEPT)
        wf_reject(c, given.word->where, "a top keeps a whole number of values, from 1 to %d",
                  WF_MAX_KEPT);
    output->kept = (int32_t)kept;
    output->value_type = WF_F64;
    wf_output listed = {0};
    if (wf_accept(c, ',')) parse_fields(c, &listed);
    wf_expect(c, ')');
    if (listed.keep || listed.field_count > WF_MAX_PAYLOADS)
        wf_reject(c, name->where, "a top has at most %d payloads, and no keep()", WF_MAX_PAYLOADS);
    for (const wf_field *field = listed.fields; field && field < listed.fields + listed.field_count;
         field++)
        if (field->shape.open || field->shape.rank)
            wf_reject(c, name->where, "a payload is one number, and '%s' is %s", field->name,
                      field->shape.is_complex ? "complex" : "an array");
    output->payloads = listed.fields;
    output->payload_count = listed.field_count;
}

// The name that results have for it. It must serve as a key of a ROOT file, and in OUTPUT=FILE.
static void parse_public_name(wf_compiler *c, const wf_token *name, wf_output *output) {
    if (wf_accept_word(c, "as")) {
        name = c->token;
        output->name = wf_parse_label(c);
        if (!*output->name || strpbrk(output->name, "/;="))
            wf_reject(c, name->where, "an output's name cannot be empty, or hold / ; or =");
    }
    for (int i = 0; i < c->module->output_count; i++)
        if (strcmp(c->module->outputs[i].name, output->name) == 0)
            wf_reject(c, name->where, "two outputs are called \"%s\"", output->name);
}

// output = NAME (axes | fields | top)? ("as" string)?
static void parse_output(wf_compiler *c, const wf_ctype *type) {
    wf_module *module = c->module;
    const wf_token *name = wf_expect(c, TOKEN_NAME);
    const char *text = wf_arena_copy(&module->arena, name->name->text, name->name->size);
    wf_output output = {text, type->output_kind, .weighted = type->weighted};
    if (module->output_count == MAX_OUTPUTS)
        wf_reject(c, name->where, "a kernel has at most %d outputs", MAX_OUTPUTS);
    if (wf_next_is(c, '['))
        wf_reject(c, c->token->where,
                  "there are no arrays of outputs; add an axis, such as integer(0, 4)");
    const wf_kind *kind = wf_kind_of(&output);
    if (output.kind == WF_OUTPUT_TOP) {
        parse_top(c, name, &output);
    } else if (wf_accept(c, '(')) {
        if (!kind->axes && !kind->has_fields)
            wf_reject(c, name->where, "a %s has no axes; declare a histogram", kind->name);
        (kind->has_fields ? parse_fields : parse_axes)(c, &output);
        wf_expect(c, ')');
    } else if (kind->axes == WF_REQUIRED) {
        wf_reject(c, name->where, "a %s needs an axis, as in %s(regular(100, 0, 1))", kind->name,
                  text);
    } else if (kind->has_fields) {
        wf_reject(c, name->where, "rows need fields, as in %s(double x, int n)", text);
    }
    if (output.kind == WF_OUTPUT_INTEGRAL) wf_add_replicas(c, name, &output);
    if (wf_key_axes(&output) && wf_output_cells(&output) > WF_MAX_CELLS_OF_KEY)
        wf_reject(c, name->where, "an output has at most %d bins for each key",
                  WF_MAX_CELLS_OF_KEY);
    wf_declare(c, name->name, name->where, SYMBOL_VALUE,
               (wf_value){type, .output = module->output_count});
    parse_public_name(c, name, &output);
    WF_PUSH(&module->arena, module->outputs, module->output_count, output);
}

// outputs = output-type output ("," output)* ";"
void wf_parse_outputs(wf_compiler *c) {
    const wf_ctype *type = wf_parse_output_type(c);
    do parse_output(c, type);
    while (wf_accept(c, ','));
    wf_expect(c, ';');
}
