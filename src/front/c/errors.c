// errors.c: collects the errors of a compilation, and lists them in the order of the source.
#include <string.h>

#include "base/unicode.h"
#include "front/c/parse.h"

static bool same_place(wf_location a, wf_location b) {
    return a.offset == b.offset && a.file && b.file && !strcmp(a.file->name, b.file->name);
}

// A function's copies, and the files that include one header, repeat their errors.
static bool is_known(const wf_compiler *c, const wf_diagnostic *error) {
    for (int i = 0; i < c->error_count; i++)
        if ((error->once || same_place(c->errors[i]->where, error->where)) &&
            !strcmp(c->errors[i]->message, error->message))
            return true;
    return false;
}

static void add(wf_compiler *c, wf_diagnostic *error) {
    WF_PUSH(&c->arena, c->errors, c->error_count, error);
    int at = c->error_count - 1;
    for (int i = at; i--;) {
        const wf_location other = c->errors[i]->where;
        if (other.file == error->where.file && other.offset > error->where.offset) at = i;
    }
    memmove(&c->errors[at + 1], &c->errors[at], (size_t)(c->error_count - 1 - at) * sizeof(void *));
    c->errors[at] = error;
}

void wf_report(wf_compiler *c, wf_diagnostic *error) {
    if (c->frame->unreached && !error->invalid) return;
    if (c->frame->instance) c->frame->instance->error = error;
    for (; error && !error->reported; error = error->also) {
        error->reported = true;
        if (!is_known(c, error)) add(c, error);
        if (c->error_count == MAX_ERRORS) longjmp(c->failure, 1);
    }
}

void wf_give_up(wf_compiler *c, wf_diagnostic *last) {
    c->frame->unreached = false;
    if (last) wf_report(c, last);
    longjmp(c->failure, 1);
}

static void put_error(const wf_diagnostic *error, bool quoted, wf_text *out) {
    wf_text message = {0}, whole = {0};
    wf_text_put(&message, "error: ");
    wf_text_put_harmless(&message, error->message);
    if (!message.failed) wf_location_quote(error->where, message.data, &whole);
    if (error->cause.file) {
        wf_text_put(&whole, "\n");
        wf_location_quote(error->cause, error->note, &whole);
    }
    out->failed |= message.failed || whole.failed;
    if (!out->failed)
        wf_text_append(out, whole.data, quoted ? whole.size : strcspn(whole.data, "\n"));
    wf_text_release(&message);
    wf_text_release(&whole);
}

// The first `count` errors, of which the first `quoted` come with their source lines.
static void put_errors(const wf_compiler *c, int count, int quoted, wf_text *out) {
    for (int i = 0; i < count; i++) {
        if (i) wf_text_put(out, "\n");
        put_error(c->errors[i], i < quoted, out);
    }
    if (count < c->error_count)
        wf_text_printf(out, "\nand %d more", c->error_count - count);
    else if (count == MAX_ERRORS)
        wf_text_printf(out, "\nstopped after %d errors", count);
    else if (count > 1)
        wf_text_printf(out, "\n%d errors", count);
}

// A wf_error is short, so it loses source lines first, and then the last errors.
wf_status wf_list_errors(const wf_compiler *c) {
    enum { MOST_THAT_FIT = 40 };
    if (c->options->errors) put_errors(c, c->error_count, c->error_count, c->options->errors);
    wf_text text = {0};
    int count = c->error_count < MOST_THAT_FIT ? c->error_count : MOST_THAT_FIT;
    for (int quoted = count;; quoted > 1 ? quoted-- : count--) {
        text.size = 0;
        put_errors(c, count, quoted, &text);
        if (text.size < sizeof(wf_error) || count == 1) break;
    }
    wf_status status = wf_text_status(&text, c->err);
    if (!status) status = wf_fail(c->err, WF_ECOMPILE, "%s", text.data);
    wf_text_release(&text);
    return status;
}
