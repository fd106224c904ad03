// expression.c: prints values, as scalars in any dialect or as one register of a gang.
#include <inttypes.h>
#include <math.h>

#include "base/bits.h"
#include "emit/printer.h"
#include "lower/data.h"

// Bools in memory are bytes, and in registers "bit".
const char *wf_c_type(wf_type type) {
    static const char *const names[] = {"u8",  "i8",  "u8",  "i16", "u16", "i32",
                                        "u32", "i64", "u64", "f32", "f64"};
    return names[type];
}

static void print_type(wf_printer *p, wf_type type, bool vector) {
    wf_text_put(p->out, !vector ? "" : p->paired ? "w" : "v");
    wf_text_put(p->out, type == WF_BOOL ? "bit" : wf_c_type(type));
}

// In hexadecimal, which is exact, and with no point, which would depend on the locale.
static void print_float(wf_printer *p, double value, const char *suffix) {
    int exponent;
    uint64_t digits = (uint64_t)ldexp(frexp(fabs(value), &exponent), 53);
    for (exponent -= 53; digits && digits % 2 == 0; digits /= 2) exponent++;
    wf_text_printf(p->out, signbit(value) ? "(-0x%" PRIx64 "p%d%s)" : "0x%" PRIx64 "p%d%s", digits,
                   digits ? exponent : 0, suffix);
}

bool wf_is_pooled(const wf_printer *p, wf_scalar bits) {
    for (int i = 0; i < p->pool_count; i++)
        if (p->pool[i] == bits) return true;
    return false;
}

static void print_constant(wf_printer *p, wf_type type, wf_scalar bits) {
    bool single = type == WF_F32;
    double value = single ? wf_float_of_bits((uint32_t)bits) : wf_double_of_bits(bits);
    if (type == WF_F64 && wf_is_pooled(p, bits)) {
        wf_text_printf(p->out, "k%" PRIx64, bits);
    } else if (wf_type_is_float(type) && (isnormal(value) || value == 0)) {
        print_float(p, value, single ? "f" : "");
    } else if (wf_type_is_float(type)) {
        wf_text_printf(p->out, "wf_bitcast_%s(0x%" PRIx64 "%s)", wf_c_type(type), bits,
                       single ? "u" : "ul");
    } else if (type == WF_BOOL || (type == WF_I32 && bits <= INT32_MAX)) {
        wf_text_printf(p->out, "%" PRIu64, bits);
    } else {
        wf_text_printf(p->out, "(%s)0x%" PRIx64 "ul", wf_c_type(type), bits);
    }
}

// Joins two registers of a value, or takes half of a pair.
static void print_in_other_form(wf_printer *p, const wf_inst *value) {
    wf_text_put(p->out, p->paired ? "wf_join" : "wf_half");
    if (value->type == WF_BOOL) wf_text_put(p->out, "_bit(");
    if (value->type != WF_BOOL) wf_text_printf(p->out, "(%s, ", wf_c_type(value->type));
    wf_text_printf(p->out, "v%d_%d, ", value->id, p->part & ~1);
    if (p->paired) wf_text_printf(p->out, "v%d_%d)", value->id, p->part + 1);
    if (!p->paired) wf_text_printf(p->out, "%d)", p->part & 1);
}

void wf_print_value(wf_printer *p, const wf_inst *value) {
    if (value->varying && wf_is_paired(p->lowered, value) != p->paired) {
        print_in_other_form(p, value);
        return;
    }
    bool spread = p->vector && !value->varying;
    if (spread) wf_print(p, value->type == WF_BOOL ? "wf_$psplat_bit(" : "wf_$psplat(");
    if (spread && value->type != WF_BOOL) wf_text_printf(p->out, "%s, ", wf_c_type(value->type));
    if (value->op == WF_OP_CONST) {
        print_constant(p, value->type, value->bits);
    } else {
        wf_text_printf(p->out, "v%d", value->id);
    }
    if (value->varying) wf_text_printf(p->out, "_%d", p->part);
    if (spread) wf_text_put(p->out, ")");
}

// It is computed apart, since it is slow to leave the vector unit.
void wf_print_first_lane(wf_printer *p, const wf_inst *x) {
    if (x->op == WF_OP_LANE) {
        wf_print(p, "($r * (u32)WF_LANES)");
    } else if (!x->varying) {
        wf_text_put(p->out, "(u32)");
        if (x->op == WF_OP_CONST) print_constant(p, x->type, x->bits);
        if (x->op != WF_OP_CONST) wf_text_printf(p->out, "v%d", x->id);
    } else if (x->op == WF_OP_CONVERT || x->op == WF_OP_SELECT) {
        wf_print_first_lane(p, wf_stepping_operand(x));
    } else {
        wf_text_put(p->out, "(");
        wf_print_first_lane(p, x->args[0]);
        wf_text_put(p->out, x->op == WF_OP_ADD   ? " + "
                            : x->op == WF_OP_SUB ? " - "
                            : x->op == WF_OP_MUL ? " * "
                                                 : " << ");
        wf_print_first_lane(p, x->args[1]);
        wf_text_put(p->out, ")");
    }
}

static void print_part(wf_printer *p, char key) {
    const wf_inst *inst = p->inst;
    bool wide = wf_type_size(inst->type) == 8;
    switch (key) {
    case 't': print_type(p, inst->type, false); break;
    case 'T': print_type(p, inst->type, p->vector); break;
    case 'a': print_type(p, inst->args[0]->type, false); break;
    case 'U': print_type(p, wide ? WF_U64 : WF_U32, p->vector); break;
    case 'm': wf_print_value(p, inst->mask); break;
    case 'v': wf_print_value(p, inst); break;
    case 'x': wf_text_printf(p->out, "x%d", inst->var->id); break;
    case 'n': wf_text_put(p->out, wf_ops[inst->op].spelling); break;
    case 'w': wf_text_put(p->out, wide ? "63" : "31"); break;
    case 'i': wf_text_printf(p->out, "%d", inst->index); break;
    case 'b': wf_text_printf(p->out, "%" PRIu64, inst->bits); break;
    case 'r': wf_text_printf(p->out, "%d", p->part); break;
    case 'p': wf_text_put(p->out, p->paired ? "pair_" : ""); break;
    case 's': wf_text_printf(p->out, "%d", p->part >> p->paired); break;
    case 'S': wf_text_printf(p->out, "%d", p->lowered->registers >> p->paired); break;
    default: wf_print_value(p, inst->args[key - '0']);
    }
}

void wf_print(wf_printer *p, const char *template) {
    for (const char *c = template; *c; c++) {
        if (*c == '$') {
            print_part(p, *++c);
        } else {
            wf_text_append(p->out, c, 1);
        }
    }
}

// How an op is written. The later columns, where filled, take the place of the first.
typedef struct form {
    const char *usual, *integer, *vector;
} form;

// Signed arithmetic is done in the unsigned twin, where it is sure to wrap.
static const form forms[WF_OP_TOTAL] = {
    [WF_OP_ADD] = {"$0 + $1", "($T)(($U)$0 + ($U)$1)", NULL},
    [WF_OP_SUB] = {"$0 - $1", "($T)(($U)$0 - ($U)$1)", NULL},
    [WF_OP_MUL] = {"$0 * $1", "($T)(($U)$0 * ($U)$1)", NULL},
    [WF_OP_DIV] = {"$0 / $1", NULL, NULL},
    [WF_OP_REM] = {"$0 % $1", NULL, NULL},
    [WF_OP_NEG] = {"-$0", "($T)-($U)$0", NULL},
    [WF_OP_AND] = {"$0 & $1", NULL, NULL},
    [WF_OP_OR] = {"$0 | $1", NULL, NULL},
    [WF_OP_XOR] = {"$0 ^ $1", NULL, NULL},
    [WF_OP_NOT] = {"!$0", "~$0", "~$0"},
    [WF_OP_SHL] = {"($T)(($U)$0 << (($U)$1 & $w))", NULL, NULL},
    [WF_OP_SHR] = {"$0 >> ($1 & $w)", NULL, NULL},
    [WF_OP_EQ] = {"$0 == $1", NULL, "wf_$peq($a, $0, $1)"},
    [WF_OP_NE] = {"$0 != $1", NULL, "wf_$pne($a, $0, $1)"},
    [WF_OP_LT] = {"$0 < $1", NULL, "wf_$plt($a, $0, $1)"},
    [WF_OP_LE] = {"$0 <= $1", NULL, "wf_$ple($a, $0, $1)"},
    [WF_OP_SELECT] = {"$0 ? $1 : $2", NULL, "wf_$pselect($t, $0, $1, $2)"},
    [WF_OP_CONVERT] = {"($T)$0", NULL, "wf_$pconvert($t, $a, $0)"},
    [WF_OP_BITCAST] = {"wf_bitcast_$t($0)", NULL, "($T)$0"},
    [WF_OP_SQRT] = {"wf_$n_$T($0)", NULL, NULL},
    [WF_OP_FMA] = {"wf_$n_$T($0, $1, $2)", NULL, NULL},
    [WF_OP_ABS] = {"wf_$n_$T($0)", NULL, NULL},
    [WF_OP_FLOOR] = {"wf_$n_$T($0)", NULL, NULL},
    [WF_OP_CEIL] = {"wf_$n_$T($0)", NULL, NULL},
    [WF_OP_TRUNC] = {"wf_$n_$T($0)", NULL, NULL},
    [WF_OP_RINT] = {"wf_$n_$T($0)", NULL, NULL},
    [WF_OP_MUL_WIDE] = {"($T)wf_mul_32_to_64($0, $1)", NULL, "($T)wf_mul_wide(($U)$0, ($U)$1)"},
    [WF_OP_LESSER] = {"$0 < $1 ? $0 : $1", NULL, "wf_$n_$T($0, $1)"},
    [WF_OP_GREATER] = {"$0 > $1 ? $0 : $1", NULL, "wf_$n_$T($0, $1)"},
    [WF_OP_SOME] = {"wf_some($0)", NULL, NULL},
    [WF_OP_SATURATE] = {"wf_saturate_i32($0)", NULL, NULL},
    [WF_OP_EVENT] = {"t->first_event + t->position", NULL, "wf_events(t, $r)"},
    [WF_OP_STREAM_SHIFT] = {"t->stream_shift", NULL, NULL},
    [WF_OP_POSITION] = {"t->position", NULL, "wf_positions(t, $r)"},
    [WF_OP_CLAIMED] = {"wf_claimed(t)", NULL, "wf_claimed(t, $r)"},
    [WF_OP_RESUMING] = {"t->resuming", NULL, NULL},
    [WF_OP_LANE] = {"wf_lane_number()", NULL, "wf_lane_numbers(i32) + $r * WF_LANES"},
    [WF_OP_TWINS] = {"both_$v.first", NULL, NULL},
    [WF_OP_TWIN] = {"both_$0.second", NULL, NULL},
    [WF_OP_LEADING] = {"t->totals[$b]", NULL, NULL},
    [WF_OP_FLAT] = {"t->flat", NULL, NULL},
    [WF_OP_PRESENT] = {"wf_present(t, $i)", NULL, NULL},
    [WF_OP_OFFSET] = {"wf_offset(t, $i, $b)", NULL, "wf_offsets(t, $i, $b, $r)"},
};

// Any lane may hold a divisor of 0, or of -1 with the least integer. The prelude's cannot trap.
static const char *division_form(const wf_printer *p) {
    const wf_inst *divisor = p->inst->args[1];
    if (divisor->op == WF_OP_CONST && divisor->bits != 0 && divisor->bits != UINT64_MAX)
        return forms[p->inst->op].usual;
    return p->vector ? "wf_by_lane($t, wf_$n_$t, $0, $1)" : "wf_$n_$t($0, $1)";
}

static bool is_tiny(size_t count, wf_type type) {
    return wf_type_size(type) >= 4 && count * wf_type_size(type) <= 128;
}

// A scalar variable is one value or a row of registers. An array of a gang is such rows, in order.
static void print_load(wf_printer *p) {
    const wf_inst *load = p->inst;
    const wf_var *var = load->var;
    if (load->mask && !var->varying && var->storage == WF_STORAGE_LOCAL &&
        is_tiny((size_t)var->size, var->type)) {
        wf_print(p, "wf_look_up($t, $x, ");
        wf_text_printf(p->out, "%d", var->size);
        wf_print(p, ", $0, $m)");
        return;
    }
    if (load->mask) {
        wf_print(p, var->varying ? "wf_gather($t, ($t *)$x, wf_lane_places($0, $r), $m)"
                                 : "wf_gather($t, $x, $0, $m)");
        return;
    }
    p->vector = false;
    if (var->array) {
        wf_print(p, var->varying ? "$x[$0 * $S + $s]" : "$x[$0]");
    } else {
        wf_print(p, var->varying ? "$x[$s]" : var->storage == WF_STORAGE_REFERENCE ? "*$x" : "$x");
    }
}

// In place of a table's values, idle lanes would read the integers at the start of the data. As
// floats those are subnormal, which makes some processors' arithmetic a hundred times slower.
static bool idles_on_headers(const wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    return p->vector && p->inst->op == WF_OP_DATA && wf_type_is_float(p->inst->type) &&
           p->inst->bits < (lowered->datum_count ? lowered->data->at : lowered->data_bytes);
}

// The values in the constant array or the parameter that a DATA reads, or 0 for a table.
static int datum_width(const wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    for (int i = 0; i < lowered->datum_count; i++) {
        const wf_datum *datum = &lowered->data[i];
        wf_shape shape = wf_datum_shape(&lowered->module, datum->var);
        if (datum->at == p->inst->bits && p->inst->op == WF_OP_DATA) return wf_shape_width(&shape);
    }
    return 0;
}

// Whether an ITEM's lanes read one part of pairs that lie side by side.
static bool reads_pairs(const wf_printer *p) {
    const wf_schedule *schedule = &p->lowered->recipe.schedule;
    const wf_inst *index = p->inst->args[0];
    if (p->lowered->queue_count || schedule->refill != WF_OFF || schedule->sort == WF_ON)
        return false;
    return p->inst->op == WF_OP_ITEM && p->inst->bits < 2 && index->varying &&
           index->op == WF_OP_MUL && index->args[0]->op == WF_OP_POSITION &&
           index->args[1]->op == WF_OP_CONST && index->args[1]->bits == 2;
}

static void print_read(wf_printer *p) {
    const wf_inst *inst = p->inst;
    wf_type stored = inst->op == WF_OP_DATA ? (wf_type)inst->index
                                            : p->lowered->module.inputs[inst->index].shape.type;
    if (inst->op == WF_OP_COLUMN) {
        wf_print(p, p->vector ? "wf_$pcolumns(" : "wf_column(");
        wf_text_printf(p->out, "%s, ", wf_c_type(stored));
        wf_print(p, p->vector ? "$t, t, $i, $r)" : "t, $i)");
        return;
    }
    if (inst->op == WF_OP_NEXT_ITEM) {
        wf_print(p, p->vector ? "wf_$pnext_items(" : "wf_next_item(");
        wf_text_printf(p->out, "%s, ", wf_c_type(stored));
        wf_print(p, p->vector ? "$t, t, $i, $r)" : "t, $i)");
        return;
    }
    int width = p->vector ? datum_width(p) : 0;
    if (width && is_tiny((size_t)width, stored)) {
        wf_print(p, "wf_look_up($t, (const $t *)(data + $b), ");
        wf_text_printf(p->out, "%d", width);
        wf_print(p, ", $0, $m)");
        return;
    }
    bool in_run = p->vector && inst->type != WF_BOOL && wf_lane_step(inst->args[0], false) == 1;
    if (in_run) wf_text_printf(p->out, "wf_gather_run(%s, ", wf_c_type(stored));
    bool in_pairs = p->vector && wf_type_is_float(inst->type) && reads_pairs(p);
    if (in_pairs)
        wf_text_printf(p->out, "wf_gather_part(%s, %d, ", wf_c_type(stored), (int)inst->bits);
    wf_print(p, in_run || in_pairs    ? "$t, "
                : idles_on_headers(p) ? "wf_gather_or_zero($t, "
                : p->vector           ? "wf_gather($t, "
                                      : "wf_read(");
    wf_text_printf(p->out, "(WF_GLOBAL const %s *)", wf_c_type(stored));
    wf_print(p, inst->op == WF_OP_DATA ? "(data + $b)" : "wf_values(t, $i)");
    if (inst->op == WF_OP_ITEM && inst->bits) wf_print(p, " + $b");
    if (in_run) {
        wf_text_put(p->out, ", ");
        wf_print_first_lane(p, inst->args[0]);
    }
    wf_print(p, in_run ? ", $m)" : p->vector ? ", $0, $m)" : " + $0)");
}

static void print_any(wf_printer *p) {
    p->vector = p->lowered->registers;
    p->paired = wf_is_paired(p->lowered, p->inst->args[0]);
    p->part = 0;
    wf_print(p, "wf_$pany($0");
    for (wf_next_part(p); p->part < p->lowered->registers; wf_next_part(p)) wf_print(p, " | $0");
    wf_text_put(p->out, ")");
}

void wf_print_lanes_call(wf_printer *p) {
    p->vector = p->inst->mask;
    wf_print(p, p->inst->op == WF_OP_PARKED ? "wf_$n(t, $i"
                : p->inst->bits             ? "wf_$n_at(t, $i, $b"
                                            : "wf_$n(t");
    if (p->vector) wf_print(p, ", wf_gang(vbit");
    for (p->part = 0; p->vector && p->part < p->lowered->registers; p->part++) wf_print(p, ", $m");
    wf_print(p, p->vector ? "))" : ")");
}

// A gang's variable is a row of registers in memory, and a warp's is in the threads' own.
static const char *pick_form(const wf_printer *p) {
    return !wf_for_cpu(p) ? "wf_pick($x, $0)" : p->inst->var->varying ? "(($t *)$x)[$0]" : "$x";
}

void wf_print_row(wf_printer *p, int operand) {
    p->vector = false;
    wf_print(p, "t, $i, $b");
    if (operand < p->inst->arg_count) wf_print(p, operand ? " + $1" : " + $0");
}

// AVX-512 has one instruction for a floor and its conversion.
static bool converts_downward(const wf_printer *p) {
    const wf_inst *inst = p->inst;
    return inst->op == WF_OP_CONVERT && inst->type == WF_I32 && inst->args[0]->op == WF_OP_FLOOR &&
           inst->args[0]->type == WF_F64 && p->vector && !p->paired &&
           p->lowered->recipe.schedule.isa == WF_ISA_AVX512;
}

void wf_print_expression(wf_printer *p) {
    const wf_inst *inst = p->inst;
    const form *f = &forms[inst->op];
    bool integer = wf_type_is_integer(inst->type);
    if (inst->op == WF_OP_LOAD) {
        print_load(p);
    } else if (inst->op == WF_OP_COLUMN || inst->op == WF_OP_ITEM || inst->op == WF_OP_DATA ||
               inst->op == WF_OP_NEXT_ITEM) {
        print_read(p);
    } else if (inst->op == WF_OP_OFFSET && inst->arg_count) {
        wf_print(p, "wf_gather(i32, wf_all_offsets(t, $i) + $b, $0, $m)");
    } else if (inst->op == WF_OP_UNPARK) {
        wf_print(p, "wf_unpark($t, ");
        wf_print_row(p, 0);
        wf_print(p, ", $r)");
    } else if (converts_downward(p)) {
        wf_text_put(p->out, "wf_i32_below(");
        wf_print_value(p, inst->args[0]->args[0]);
        wf_text_put(p->out, ")");
    } else if (inst->op == WF_OP_PICK) {
        wf_print(p, pick_form(p));
    } else if (inst->op == WF_OP_ANY) {
        print_any(p);
    } else if (inst->op == WF_OP_CROWDED) {
        wf_print_lanes_call(p);
    } else if (integer && (inst->op == WF_OP_DIV || inst->op == WF_OP_REM)) {
        wf_print(p, division_form(p));
    } else if (inst->op == WF_OP_DIV && inst->type == WF_F32 &&
               p->lowered->target.dialect == WF_DIALECT_OPENCL) {
        wf_print(p, "wf_div_f32($0, $1)"); // its operator need not round correctly
    } else {
        wf_print(p, integer && f->integer    ? f->integer
                    : p->vector && f->vector ? f->vector
                                             : f->usual);
    }
}
