// describe.c: tells a user what there is to work with: devices, and the contents of files.
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "api/api.h"
#include "device/device.h"
#include "source/declare.h"

wf_status wf_describe_file(const char *path, const char *tree, unsigned flags, char **out,
                           wf_error *err) {
    wf_text text = {0};
    if ((flags & WF_AS_INPUTS) && (flags & WF_AS_JSON))
        return wf_fail(err, WF_EUSAGE, "ask for either declarations or JSON, not both");
    wf_status status = flags & WF_AS_INPUTS
                           ? wf_source_declare(path, tree, &text, err)
                           : wf_source_list(path, tree, flags & WF_AS_JSON, &text, err);
    return wf_hand_over(status, &text, out, err);
}

typedef struct survey {
    const wf_module *trial;
    bool json;
    wf_text text;
    json_t *list;
} survey;

// Drivers and compilers may answer with many lines, in any encoding.
static wf_error one_line(const char *text) {
    wf_error line;
    wf_error_set(&line, "%.*s", (int)strcspn(text, "\r\n"), text);
    json_t *valid = json_string(line.message);
    for (char *c = line.message; !valid && *c; c++)
        if ((unsigned char)*c > '~') *c = '?';
    json_decref(valid);
    return line;
}

static void note(survey *s, const char *name, bool usable, const char *detail) {
    wf_error line = one_line(detail);
    if (!s->json) {
        wf_text_printf(&s->text, "%-10s %s%s\n", name, usable ? "" : "unavailable: ", line.message);
        return;
    }
    json_t *entry = json_pack("{s:s, s:b, s:s}", "name", name, "usable", usable,
                              usable ? "description" : "reason", line.message);
    s->text.failed |= json_array_append_new(s->list, entry) != 0;
}

static void try_device(survey *s, const char *name) {
    wf_error why;
    wf_device *device;
    if (wf_device_open(name, &device, &why)) {
        note(s, name, false, why.message);
        return;
    }
    wf_recipe recipe = {.max_steps = WF_DEFAULT_MAX_STEPS, .longest = WF_SHORTEST_LONGEST};
    wf_plan *plan;
    bool usable = wf_plan_make(device, s->trial, &recipe, WF_COMPILE, &plan, &why) == WF_OK;
    note(s, name, usable, usable ? wf_device_describe(device)->description : why.message);
    if (usable) wf_plan_free(plan);
    wf_device_close(device);
}

static void try_kind(survey *s, const char *kind) {
    wf_error why = {""};
    int count = wf_device_count(kind, &why);
    if (count <= 0) note(s, kind, false, why.message);
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s:%d", kind, i);
        try_device(s, name);
    }
}

static int append_json(const char *bytes, size_t size, void *text) {
    wf_text_append(text, bytes, size);
    return 0;
}

wf_status wf_describe_devices(unsigned flags, char **out, wf_error *err) {
    wf_kernel *trial;
    WF_TRY(wf_kernel_from_text("trial", "output count n; void event(void) { fill(n); }", NULL,
                               &trial, err));
    survey s = {.trial = trial->module, .json = flags & WF_AS_JSON, .list = json_array()};
    try_device(&s, "cpu");
    try_kind(&s, "cuda");
    try_kind(&s, "opencl");
    try_device(&s, "reference");
    if (s.json) {
        json_t *whole = json_pack("{s:O}", "devices", s.list);
        if (!whole || json_dump_callback(whole, append_json, &s.text, JSON_INDENT(2)))
            s.text.failed = true;
        wf_text_put(&s.text, "\n");
        json_decref(whole);
    }
    json_decref(s.list);
    wf_kernel_free(trial);
    return wf_hand_over(WF_OK, &s.text, out, err);
}
