// commands.c: the commands that run no events, and the steps that commands share.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"

static wf_status compile(const arguments *given, char **flags, wf_kernel **out, wf_error *err) {
    for (int i = 0, count = 0; i < given->setting_count; i++) {
        const setting *s = &given->settings[i];
        if (s->option->id != OPTION_INCLUDE && s->option->id != OPTION_DEFINE) continue;
        char *flag;
        if (asprintf(&flag, "%s%s", s->option->name, s->value) < 0) return WF_ENOMEM;
        flags[count++] = flag;
    }
    wf_status status =
        wf_kernel_from_file(given->operands[0], (const char *const *)flags, out, err);
    return status == WF_EIO ? WF_EUSAGE : status;
}

int load_kernel(const arguments *given, wf_kernel **out) {
    wf_error err = {"out of memory"};
    char **flags = calloc((size_t)given->setting_count + 1, sizeof *flags);
    wf_status status = flags ? compile(given, flags, out, &err) : WF_ENOMEM;
    for (int i = 0; flags && flags[i]; i++) free(flags[i]);
    free(flags);
    return report(status, &err);
}

int read_budget(const char *text, double *out) {
    char *end = NULL;
    *out = text ? strtod(text, &end) : 0;
    if (!text || (!*end && *out > 0 && isfinite(*out))) return 0;
    return complain(EXIT_USAGE, "--budget takes a positive number of seconds, not '%s'", text);
}

int check_outputs(const arguments *given) {
    wf_error err;
    int failure = 0;
    for (int i = 0; i < given->setting_count && !failure; i++)
        if (given->settings[i].option->id == OPTION_OUTPUT)
            failure = report(wf_result_check_path(given->settings[i].value, &err), &err);
    return failure;
}

int check_outputs_of(const wf_job *job, const arguments *given) {
    wf_error err;
    int failure = 0;
    for (int i = 0; i < given->setting_count && !failure; i++)
        if (given->settings[i].option->id == OPTION_OUTPUT)
            failure = report(wf_job_check_result_path(job, given->settings[i].value, &err), &err);
    return failure;
}

// Files come first, as a closed pipe on standard output ends the process. One that cannot be
// written does not cost the user the others.
int deliver_result(const arguments *given, const wf_result *result) {
    wf_error err;
    int failure = 0;
    for (int i = 0; i < given->setting_count; i++) {
        if (given->settings[i].option->id != OPTION_OUTPUT) continue;
        int status = report(wf_result_save(result, given->settings[i].value, &err), &err);
        if (status) failure = status;
    }
    return print_result(result, last_value(given, OPTION_JSON)) ? EXIT_FAILED : failure;
}

static unsigned flags_of(const arguments *given) {
    return last_value(given, OPTION_JSON) ? WF_AS_JSON : 0;
}

static int list_file(const arguments *given) {
    char *text = NULL;
    wf_error err;
    unsigned flags = flags_of(given) | (last_value(given, OPTION_DECLARE) ? WF_AS_INPUTS : 0);
    wf_status status =
        wf_describe_file(given->operands[0], last_value(given, OPTION_TREE), flags, &text, &err);
    return print_text(status, text, &err);
}

static const option ls_options[] = {
    {"--tree", "PATH", OPTION_TREE, "list only this tree"},
    {"--declare", NULL, OPTION_DECLARE, "print the columns as a kernel's input lines"},
    {"--json", NULL, OPTION_JSON, "print JSON"},
    {0},
};

const command ls_command = {.name = "ls",
                            .operands = "FILE",
                            .summary = "list a file's trees and columns",
                            .least_operands = 1,
                            .most_operands = 1,
                            .options = ls_options,
                            .run = list_file};

static int show(const arguments *given) {
    wf_result *result = NULL;
    wf_error err;
    int failure = check_outputs(given);
    if (!failure) failure = report(wf_result_load(given->operands[0], &result, &err), &err);
    if (!failure) failure = deliver_result(given, result);
    wf_result_free(result);
    return failure;
}

static const option show_options[] = {
    {"-o", "FILE", OPTION_OUTPUT, "also save the result: .json, .root, .html, .svg or .txt"},
    {"--json", NULL, OPTION_JSON, "print the result as JSON"},
    {0},
};

const command show_command = {.name = "show",
                              .operands = "RESULT",
                              .summary = "print a saved result",
                              .least_operands = 1,
                              .most_operands = 1,
                              .options = show_options,
                              .run = show};

static int emit(const arguments *given) {
    bool ir = last_value(given, OPTION_IR), lowered = last_value(given, OPTION_LOWERED);
    if (ir && lowered) return complain(EXIT_USAGE, "emit takes --ir or --lowered, but not both");
    wf_kernel *kernel = NULL;
    int failure = load_kernel(given, &kernel);
    if (failure) return failure;
    wf_stage stage = ir ? WF_STAGE_IR : lowered ? WF_STAGE_LOWERED : WF_STAGE_SOURCE;
    const char *device = last_value(given, OPTION_DEVICE);
    char *text = NULL;
    wf_error err;
    wf_status status = wf_kernel_emit(kernel, stage, device ? device : "cpu",
                                      last_value(given, OPTION_SCHEDULE), &text, &err);
    wf_kernel_free(kernel);
    return print_text(status, text, &err);
}

static const option emit_options[] = {
    {"--device", "KIND", OPTION_DEVICE, "cpu (the default), cuda or opencl; it need not be here"},
    {"--schedule", "SPEC", OPTION_SCHEDULE, "such as lanes=16,isa=avx2"},
    {"--ir", NULL, OPTION_IR, "print the IR before it is lowered"},
    {"--lowered", NULL, OPTION_LOWERED, "print the IR after it is lowered"},
    {"-I", "FOLDER", OPTION_INCLUDE, "look there for included files"},
    {"-D", "NAME[=VALUE]", OPTION_DEFINE, "define a macro"},
    {0},
};

const command emit_command = {.name = "emit",
                              .operands = "KERNEL",
                              .summary = "print the code that is generated for a device",
                              .least_operands = 1,
                              .most_operands = 1,
                              .options = emit_options,
                              .run = emit};
