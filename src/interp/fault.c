// fault.c: words a fault: its cause with the values at fault, its line, and the calls before it.
#include "interp/fault.h"

#include <inttypes.h>
#include <string.h>

#include "base/unicode.h"

enum { MOST_CALLS_SHOWN = 6 };

static wf_scalar operand(const wf_fault *fault, int index) {
    return fault->slots[fault->inst->args[index]->id];
}

static wf_number_text quoted(const wf_fault *fault, int index) {
    if (index >= fault->inst->arg_count) return (wf_number_text){"the value"};
    return wf_scalar_format(fault->inst->args[index]->type, operand(fault, index));
}

static void describe_index(const wf_fault *fault, wf_text *out) {
    int32_t count = (int32_t)operand(fault, 1);
    wf_text_printf(out, "index %s is out of range for %s, which ", quoted(fault, 0).text,
                   fault->inst->text ? fault->inst->text : "the array");
    if (count <= 0)
        wf_text_put(out, "is empty");
    else
        wf_text_printf(out, "has %" PRId32 " element%s", count, count == 1 ? "" : "s");
}

static void describe_check(const wf_fault *fault, wf_text *out) {
    const char *text = fault->inst->text ? fault->inst->text : "";
    switch (fault->inst->fault) {
    case WF_FAULT_ASSERT: wf_text_printf(out, "assertion failed: %.300s", text); break;
    case WF_FAULT_CONVERSION:
        wf_text_printf(out, "%s does not fit in %s", quoted(fault, 1).text, text);
        break;
    case WF_FAULT_ARRAY_SIZE:
        wf_text_printf(out,
                       "the array %s cannot have length %s: a local array holds 0 to %d values",
                       text, quoted(fault, 1).text, WF_MAX_LOCAL_VALUES);
        break;
    }
}

// Only a debugger's trap stops at these.
static void describe_nan(const wf_fault *fault, wf_text *out) {
    static const char signs[WF_OP_TOTAL] = {
        [WF_OP_ADD] = '+', [WF_OP_SUB] = '-', [WF_OP_MUL] = '*', [WF_OP_DIV] = '/'};
    const wf_inst *inst = fault->inst;
    if (inst->op == WF_OP_FILL) {
        wf_text_put(out, "a NaN is filled that no operation made: it is an input, a param, a "
                         "table's value or a constant");
        return;
    }
    if (signs[inst->op]) {
        wf_text_printf(out, "%s %c %s", quoted(fault, 0).text, signs[inst->op],
                       quoted(fault, 1).text);
    } else {
        const char *name = inst->callee ? inst->callee->name : wf_ops[inst->op].spelling;
        bool is_variant = inst->callee && strncmp(name, "__", 2) == 0; // such as __pow_half
        wf_text_append(out, is_variant ? name + 2 : name,
                       is_variant ? strcspn(name + 2, "_") : strlen(name));
        for (int i = 0; i < inst->arg_count; i++)
            wf_text_printf(out, "%s%s", i ? ", " : "(", quoted(fault, i).text);
        wf_text_put(out, inst->arg_count ? ")" : "()");
    }
    wf_text_put(out, " makes a NaN");
}

static void describe_cause(const wf_fault *fault, wf_text *out) {
    if (fault->inst->op == WF_OP_FILL || fault->inst->callee ||
        wf_type_is_float(fault->inst->type)) {
        describe_nan(fault, out);
        return;
    }
    switch (fault->inst->op) {
    case WF_OP_CHECK_INDEX: describe_index(fault, out); break;
    case WF_OP_CHECK: describe_check(fault, out); break;
    case WF_OP_CONVERT:
        wf_text_printf(out, "%s does not fit in %s", quoted(fault, 0).text,
                       wf_type_name(fault->inst->type));
        break;
    case WF_OP_STEP:
        wf_text_printf(out,
                       "more than %" PRIu64 " loop iterations in one event; if that is meant, "
                       "raise --max-steps",
                       fault->max_steps);
        break;
    default:
        wf_text_printf(out, "division by zero: %s %c 0", quoted(fault, 0).text,
                       fault->inst->op == WF_OP_REM ? '%' : '/');
    }
}

// If the fault lies in a library, the user's own line that led there is quoted in full as well.
static void describe_calls(const wf_fault *fault, wf_text *out) {
    bool quoted_user = wf_is_users(fault->inst->where);
    int shown = 0;
    int outermost = fault->point != NULL; // a sampler's call of the event is no news
    for (int i = fault->call_count - 1; i >= outermost; i--) {
        wf_location where = fault->calls[i]->inst->where;
        if (!where.file) continue;
        if (!quoted_user && wf_is_users(where)) {
            wf_text_put(out, "\n");
            wf_location_quote(where, "called from here", out);
            quoted_user = true;
        } else if (++shown <= MOST_CALLS_SHOWN || i == outermost) {
            wf_text_printf(out, "\n  in %s, called from ", fault->calls[i]->inst->callee->name);
            wf_location_put(where, out);
        } else if (shown == MOST_CALLS_SHOWN + 1) {
            wf_text_put(out, "\n  ...");
        }
    }
}

wf_location wf_users_place(const wf_fault *fault) {
    for (int i = fault->call_count - 1; i >= 0 && !wf_is_users(fault->inst->where); i--)
        if (wf_is_users(fault->calls[i]->inst->where)) return fault->calls[i]->inst->where;
    return fault->inst->where;
}

wf_status wf_fault_describe(const wf_fault *fault, wf_error *err) {
    wf_text cause = {0}, harmless = {0}, message = {0};
    describe_cause(fault, &cause);
    if (!cause.failed) wf_text_put_harmless(&harmless, cause.data);
    if (harmless.size) wf_location_quote(fault->inst->where, harmless.data, &message);
    describe_calls(fault, &message);
    for (int d = 0; fault->point && d < fault->dimensions; d++)
        wf_text_printf(&message, "%s%s%s", d ? ", " : "\n  at the point (",
                       wf_scalar_format(WF_F64, fault->point[d]).text,
                       d + 1 < fault->dimensions ? "" : ")");
    wf_error_set(err, "%s", message.size ? message.data : "a fault, and no memory to describe it");
    wf_text_release(&cause);
    wf_text_release(&harmless);
    wf_text_release(&message);
    return WF_EFAULT;
}
