// machine.c: tries each device, and says what is wrong with those that fail.
#include "cost/probe/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

// Drivers and compilers may answer with many lines, in any encoding.
static void make_harmless(char *text) {
    text[strcspn(text, "\r\n")] = 0;
    for (int size; *text; text += size ? size : 1)
        if (!(size = wf_harmless_size(text))) *text = '?';
}

static const char *usual_fix(const wf_listing *l) {
    if (strcmp(l->name, "cpu") == 0)
        return "set WARPFOLD_CC to a plain gcc or clang, which adds no flags such as -ffast-math";
    if (strncmp(l->name, "cuda", 4) == 0)
        return "check that nvidia-smi works, and upgrade NVIDIA's driver and NVRTC";
    return "upgrade this device's OpenCL driver, or use another device";
}

// A device's message is "cause; fix", after which may come the driver's own words in brackets.
static void explain_failure(wf_listing *l, const wf_error *why) {
    l->reason = *why;
    make_harmless(l->reason.message);
    char opening[64];
    size_t skipped = (size_t)snprintf(opening, sizeof opening, "cannot use %s: ", l->name);
    const char *cause = l->reason.message;
    if (strncmp(cause, opening, skipped) == 0) cause += skipped;
    const char *gap = strstr(cause, "; ");
    if (gap) {
        const char *fix = gap + 2, *code = strstr(fix, " (CUDA error");
        if (!code) code = fix + strlen(fix);
        wf_error_set(&l->cause, "%.*s%s", (int)(gap - cause), cause, code);
        wf_error_set(&l->fix, "%.*s", (int)(code - fix), fix);
    } else {
        wf_error_set(&l->cause, "%s", cause);
        wf_error_set(&l->fix, "%s", usual_fix(l));
    }
    if (strstr(cause, "failed the rounding self-test")) l->self_test = WF_FAILED;
}

static wf_listing *add_listing(wf_machine *machine, const char *name) {
    wf_listing *longer = realloc(machine->listings, (size_t)(machine->count + 1) * sizeof *longer);
    if (!longer) return NULL;
    machine->listings = longer;
    wf_listing *l = memset(&longer[machine->count++], 0, sizeof *l);
    snprintf(l->name, sizeof l->name, "%s", name);
    return l;
}

static void describe(wf_listing *l, const wf_device *device) {
    l->described = true;
    l->info = *wf_device_describe(device);
    memcpy(l->name, l->info.name, sizeof l->name);
    wf_device_inspect(device, &l->facts);
    make_harmless(l->info.description);
    make_harmless(l->facts.driver);
    make_harmless(l->facts.compiler);
}

static wf_status probe(const wf_machine_request *request, wf_listing *l, wf_device *device,
                       wf_plan *plan, wf_error *err) {
    if (request->starting) request->starting(request->context, l->name);
    wf_findings *findings = calloc(1, sizeof *findings);
    if (!findings) return wf_out_of_memory(err);
    wf_status status = wf_probe(device, request->trial, plan, request->budget, findings, err);
    if (status) {
        free(findings);
        wf_error_prefix(err, "the probe of %s failed: ", l->name);
        return status;
    }
    l->findings = findings;
    l->profile = findings->profile;
    return WF_OK;
}

// A device is usable once it has compiled a kernel, which it does only after the self-test.
static wf_status use(const wf_machine_request *request, wf_listing *l, wf_device *device,
                     wf_error *err) {
    describe(l, device);
    if (strcmp(l->name, "reference") == 0) return WF_OK;
    wf_plan *plan;
    WF_TRY(wf_plan_make(device, request->trial, &request->recipe, WF_COMPILE, &plan, err));
    l->self_test = WF_PASSED;
    wf_profile_of(device, &l->profile);
    wf_status status = request->budget > 0 ? probe(request, l, device, plan, err) : WF_OK;
    l->has_profile = l->profile.origin == WF_PROFILE_MEASURED;
    make_harmless(l->profile.description);
    wf_plan_free(plan);
    return status;
}

static wf_status try_device(const wf_machine_request *request, wf_machine *machine,
                            const char *name, wf_error *err) {
    wf_listing *l = add_listing(machine, name);
    if (!l) return wf_out_of_memory(err);
    wf_error why;
    wf_device *device = NULL;
    wf_status status = wf_device_open(name, &device, &why);
    if (!status) status = use(request, l, device, &why);
    wf_device_close(device);
    l->usable = !status;
    if (!status) return WF_OK;
    explain_failure(l, &why);
    // The host's lack of memory says nothing about the device.
    return request->devices || status == WF_ENOMEM ? wf_fail(err, status, "%s", why.message)
                                                   : WF_OK;
}

static wf_status try_kind(const wf_machine_request *request, wf_machine *machine, const char *kind,
                          wf_error *err) {
    wf_error why = {""};
    int count = wf_device_count(kind, &why);
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s:%d", kind, i);
        WF_TRY(try_device(request, machine, name, err));
    }
    if (count > 0) return WF_OK;
    wf_listing *l = add_listing(machine, kind);
    if (!l) return wf_out_of_memory(err);
    explain_failure(l, &why);
    return WF_OK;
}

// With no machine it only checks the names, so that a mistake in the last costs no probe.
static wf_status try_named(const wf_machine_request *request, wf_machine *machine, wf_error *err) {
    for (const char *at = request->devices;; at++) {
        char name[64];
        int length = (int)strcspn(at, ",");
        snprintf(name, sizeof name, "%.*s", length, at);
        if (strcmp(name, "reference") == 0)
            return wf_fail(err, WF_EUSAGE, "the reference is no hardware to probe; use cpu");
        WF_TRY(machine ? try_device(request, machine, name, err)
                       : wf_device_survey(name, &(wf_device_info){0}, err));
        if (!*(at += length)) return WF_OK;
    }
}

wf_status wf_machine_examine(const wf_machine_request *request, wf_machine *machine,
                             wf_error *err) {
    machine->probed = request->budget > 0;
    if (request->devices) {
        WF_TRY(try_named(request, NULL, err));
        return try_named(request, machine, err);
    }
    WF_TRY(try_device(request, machine, "cpu", err));
    WF_TRY(try_kind(request, machine, "cuda", err));
    WF_TRY(try_kind(request, machine, "opencl", err));
    return machine->probed ? WF_OK : try_device(request, machine, "reference", err);
}

void wf_machine_release(wf_machine *machine) {
    for (int i = 0; i < machine->count; i++) free(machine->listings[i].findings);
    free(machine->listings);
    *machine = (wf_machine){0};
}
