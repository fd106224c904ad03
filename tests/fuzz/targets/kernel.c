// kernel.c: a kernel's text, through the front end, the verifier, lowering, emitting and the
// interpreter. A first line such as "//cuda block=64" picks the device and the schedule.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "device/backend.h"
#include "emit/emit.h"
#include "fuzz/fuzz.h"

static wf_target target_of(const char *text) {
    if (strncmp(text, "//cuda", 6) == 0) return wf_backend_cuda.typical;
    if (strncmp(text, "//opencl", 8) == 0) return wf_backend_opencl.typical;
    return (wf_target){.dialect = WF_DIALECT_C, .isa = WF_ISA_AVX512};
}

static void emit(const wf_module *module, const char *text) {
    char *line = as_string(text, strcspn(text, "\n"));
    wf_recipe recipe = {.max_steps = WF_DEFAULT_MAX_STEPS, .longest = WF_SHORTEST_LONGEST};
    wf_schedule_parse(line + strcspn(line, " "), &recipe.schedule, NULL); // or it is the default
    free(line);
    wf_target target = target_of(text);
    wf_program program;
    if (!SUCCEEDS(wf_program_make(module, &target, &recipe, &program, &error),
                  STATUS(EDECLINED) | STATUS(EUSAGE)))
        return;
    REQUIRE(strlen(program.source.data) == program.source.size);
    wf_program_release(&program);
}

static void run(const wf_kernel *kernel) {
    wf_job *job = short_job(kernel);
    wf_arena samples = {0};
    bind_samples(job, &samples);
    wf_result *result;
    if (SUCCEEDS(wf_job_run(job, &result, &error), STATUS(EFAULT) | STATUS(EDECLINED))) {
        check_round_trip(result);
        wf_result_free(result);
    }
    char *transcript = NULL; // which the formats of its prints make
    SUCCEEDS(wf_job_debug(job, 0, WF_TRAP_NAN, &transcript, &error),
             STATUS(EFAULT) | STATUS(EDECLINED));
    wf_text_free(transcript);
    if (SUCCEEDS(wf_job_set_derivatives(job, 2, NULL, &error), STATUS(ECOMPILE) | STATUS(EUSAGE)) &&
        SUCCEEDS(wf_job_run(job, &result, &error), STATUS(EFAULT) | STATUS(EDECLINED))) {
        check_round_trip(result);
        wf_result_free(result);
    }
    wf_job_free(job);
    wf_arena_release(&samples);
}

// An #include must not wander over the machine.
static bool may_leave_folder(const char *text) {
    return strstr(text, "\"/") || strstr(text, "</") || strstr(text, "../");
}

bool fuzz(const char *bytes, size_t size) {
    static const char name[] = WF_SOURCE_DIR "/tests/language/fuzzed.wf";
    static const char *const options[] = {"-I" WF_SOURCE_DIR "/examples/tracking", NULL};
    char *text = as_string(bytes, size);
    wf_kernel *kernel = NULL;
    bool accepted =
        !may_leave_folder(text) &&
        SUCCEEDS(wf_kernel_from_text(name, text, options, &kernel, &error), STATUS(ECOMPILE));
    if (accepted) MUST_SUCCEED(wf_module_verify(kernel->module, "parsing", &error));
    if (accepted && is_small(kernel)) {
        emit(kernel->module, text);
        run(kernel);
    }
    wf_kernel_free(kernel);
    free(text);
    return accepted;
}
