// emit.c: `warpfold emit`: prints the code that a kernel becomes.
#include "cli.h"

static int emit_job(wf_job *job, const arguments *given) {
    bool ir = last_value(given, OPTION_IR), lowered = last_value(given, OPTION_LOWERED);
    bool passes = last_value(given, OPTION_PASSES);
    if (ir + lowered + passes > 1)
        return complain(EXIT_USAGE, "emit takes only one of --ir, --lowered and --passes");
    wf_stage stage = ir        ? WF_STAGE_IR
                     : lowered ? WF_STAGE_LOWERED
                     : passes  ? WF_STAGE_PASSES
                               : WF_STAGE_SOURCE;
    const char *device = last_value(given, OPTION_DEVICE);
    char *text = NULL;
    wf_error err;
    wf_status status = wf_job_emit(job, stage, device ? device : "cpu",
                                   last_value(given, OPTION_SCHEDULE), &text, &err);
    return print_text(status, text, &err);
}

static int emit(const arguments *given) { return with_job(given, emit_job); }

static const option options[] = {
    {"--device", "KIND", OPTION_DEVICE, "cpu (the default), cuda or opencl; it need not be here"},
    {"--schedule", "SPEC", OPTION_SCHEDULE, "such as lanes=16,isa=avx2"},
    {"--ir", NULL, OPTION_IR, "print the IR before it is lowered"},
    {"--lowered", NULL, OPTION_LOWERED, "print the IR after it is lowered"},
    {"--passes", NULL, OPTION_PASSES, "print the IR after each pass"},
    {0},
};

const command emit_command = {.name = "emit",
                              .operands = "KERNEL",
                              .summary = "print the code that is generated for a device",
                              .least_operands = 1,
                              .most_operands = 1,
                              .options = {options, kernel_options},
                              .run = emit};
