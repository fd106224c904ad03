// revision.c: the calls that later revisions of the arithmetic compute in another way.
//
// A kernel has the revision of the latest such change that touches it, so that all other kernels'
// results still merge with earlier ones.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "front/c/parse.h"

enum { CHEAP_POWERS = 2, MOST_CHEAP_EXPONENT = 8 };

static bool keeps_first_revision(const wf_compiler *c) {
    for (int i = 0; i < c->options->define_count; i++)
        if (strcmp(c->options->defines[i], "WARPFOLD_ARITHMETIC=1") == 0) return true;
    return false;
}

// What stdlib/builtin/power_constant.wf calls an exponent, or NULL if it has no function for it.
static const char *name_of_exponent(wf_compiler *c, const wf_inst *exponent) {
    if (exponent->op != WF_OP_CONST) return NULL;
    double y = exponent->type == WF_F32 ? wf_float_of_bits((uint32_t)exponent->bits)
                                        : wf_double_of_bits(exponent->bits);
    if (y == 0.5) return "half";
    if (y != trunc(y) || y == 0 || fabs(y) > MOST_CHEAP_EXPONENT) return NULL;
    return wf_phrase(c, "%s%d", y < 0 ? "minus_" : "", (int)fabs(y));
}

wf_routine *wf_revised_routine(wf_compiler *c, wf_routine *routine, wf_inst *const *arguments) {
    bool is_power = wf_spells(routine->name, "pow") || wf_spells(routine->name, "powf");
    if (routine->level != LEVEL_BUILTIN || !is_power || keeps_first_revision(c)) return routine;
    const char *exponent = name_of_exponent(c, arguments[1]);
    if (!exponent) return routine;
    c->module->arithmetic = CHEAP_POWERS;
    const char *name = wf_phrase(c, "__%s_%s", routine->name->name->text, exponent);
    return wf_name_of(c, name)->globals[LEVEL_BUILTIN]->value.routine;
}
