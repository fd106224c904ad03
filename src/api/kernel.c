// kernel.c: the public kernel: checked from text, and printed as code.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "device/device.h"
#include "front/import/import.h"
#include "opt/opt.h"

static const char *behind(const char *option, const char *prefix) {
    return strncmp(option, prefix, strlen(prefix)) == 0 ? option + strlen(prefix) : NULL;
}

// `room` holds 3 * count pointers, and `imports` has room for all.
static wf_status sort_options(const char *const *options, size_t count, const char **room,
                              wf_import_file_name *imports, wf_lang_options *out, wf_error *err) {
    *out = (wf_lang_options){.include_folders = room,
                             .defines = room + count,
                             .sources = room + 2 * count,
                             .imports = imports,
                             .load_import = wf_import_load};
    for (size_t i = 0; i < count; i++) {
        const char *option = options[i], *correction = behind(option, "--correction="),
                   *model = behind(option, "--model=");
        if (correction || model) {
            imports[out->import_count++] = (wf_import_file_name){model ? model : correction, model};
        } else if (behind(option, "--source=")) {
            room[2 * count + (size_t)out->source_count++] = behind(option, "--source=");
        } else if (behind(option, WF_FUNCTION_OPTION)) {
            out->function = behind(option, WF_FUNCTION_OPTION);
        } else if (behind(option, WF_POINT_OPTION)) {
            out->point = behind(option, WF_POINT_OPTION);
        } else if (strncmp(option, "-I", 2) == 0 && option[2]) {
            room[out->include_count++] = option + 2;
        } else if (strncmp(option, "-D", 2) == 0 && option[2]) {
            room[count + (size_t)out->define_count++] = option + 2;
        } else if (strcmp(option, WF_OPEN_NUMBERS) != 0) {
            return wf_fail(err, WF_EUSAGE,
                           "a kernel's option is -IFOLDER or -DNAME, or --source=FILE, "
                           "--correction=NAME=FILE or "
                           "--model=NAME=FILE, not '%s'",
                           option);
        }
    }
    return WF_OK;
}

static wf_status compile(const char *name, const char *text, size_t size,
                         const char *const *options, wf_kernel **out, wf_text *errors,
                         wf_error *err) {
    size_t count = 0;
    while (options && options[count]) count++;
    const char **room = calloc(3 * count + 1, sizeof *room);
    wf_import_file_name *imports = calloc(count + 1, sizeof *imports);
    wf_kernel *kernel = calloc(1, sizeof *kernel);
    wf_lang_options sorted;
    wf_status status = room && imports && kernel
                           ? sort_options(options, count, room, imports, &sorted, err)
                           : wf_out_of_memory(err);
    sorted.errors = errors;
    if (!status) status = wf_lang_compile(name, text, size, &sorted, &kernel->module, err);
    for (size_t i = 0; i < count && !status; i++)
        if (strcmp(options[i], WF_OPEN_NUMBERS) == 0) status = wf_open_numbers(kernel->module, err);
    if (!status) status = wf_kernel_list_declarations(kernel, err);
    if (!status && sorted.function) status = wf_kernel_waive_unused(kernel, err);
    free(room);
    free(imports);
    if (status) {
        wf_kernel_free(kernel);
        return status;
    }
    *out = kernel;
    return WF_OK;
}

static wf_status compile_file(const char *path, const char *const *options, wf_kernel **out,
                              wf_text *errors, wf_error *err) {
    if (wf_has_extension(path, ".root") || wf_has_extension(path, ".npy"))
        return wf_fail(err, WF_EUSAGE, "%s is a data file, where a kernel should be", path);
    wf_text text = {0};
    wf_status status = wf_file_read(path, WF_MAX_SOURCE_BYTES, &text, err);
    if (!status) status = compile(path, text.data, text.size, options, out, errors, err);
    wf_text_release(&text);
    return status;
}

wf_status wf_kernel_compile(const char *name, const char *text, const char *const *options,
                            wf_kernel **out, char **errors, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_text list = {0}, *wanted = errors ? &list : NULL;
    wf_status status = text ? compile(name, text, strlen(text), options, out, wanted, err)
                            : compile_file(name, options, out, wanted, err);
    if (list.failed) status = wf_out_of_memory(err);
    if (status != WF_ECOMPILE) wf_text_release(&list);
    if (errors) *errors = list.data;
    return status;
}

wf_status wf_kernel_from_text(const char *name, const char *text, const char *const *options,
                              wf_kernel **out, wf_error *err) {
    return wf_kernel_compile(name, text, options, out, NULL, err);
}

wf_status wf_kernel_from_file(const char *path, const char *const *options, wf_kernel **out,
                              wf_error *err) {
    return wf_kernel_compile(path, NULL, options, out, NULL, err);
}

void wf_kernel_free(wf_kernel *kernel) {
    if (!kernel) return;
    wf_module_free(kernel->module);
    free(kernel);
}

static wf_status emit(const wf_module *module, wf_stage stage, const char *device,
                      const char *schedule, char **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_text text = {0};
    WF_TRY(wf_import_check_given(module, err));
    if (stage == WF_STAGE_IR) {
        wf_module_print(module, &text);
        return wf_hand_over(WF_OK, &text, out, err);
    }
    if (strcmp(device, "reference") == 0 || strcmp(device, "auto") == 0)
        return wf_fail(err, WF_EUSAGE, "code is emitted for cpu, cuda or opencl, not %s", device);
    wf_recipe recipe = {.max_steps = WF_DEFAULT_MAX_STEPS, .longest = WF_SHORTEST_LONGEST};
    wf_target target;
    wf_program program;
    if (schedule) WF_TRY(wf_schedule_parse(schedule, &recipe.schedule, err));
    WF_TRY(wf_device_target(device, &target, err));
    if (stage == WF_STAGE_PASSES) {
        wf_lowered *lowered = NULL;
        wf_status status = wf_lower(module, &target, &recipe, true, &text, &lowered, err);
        wf_lowered_free(lowered);
        return wf_hand_over(status, &text, out, err);
    }
    WF_TRY(wf_program_make(module, &target, &recipe, &program, err));
    if (stage == WF_STAGE_LOWERED) wf_module_print(&program.lowered->module, &text);
    if (stage == WF_STAGE_SOURCE) wf_text_append(&text, program.source.data, program.source.size);
    wf_program_release(&program);
    return wf_hand_over(WF_OK, &text, out, err);
}

wf_status wf_kernel_emit(const wf_kernel *kernel, wf_stage stage, const char *device,
                         const char *schedule, char **out, wf_error *err) {
    return emit(kernel->module, stage, device, schedule, out, err);
}

wf_status wf_job_emit(const wf_job *job, wf_stage stage, const char *device, const char *schedule,
                      char **out, wf_error *err) {
    return emit(job->module, stage, device, schedule, out, err);
}
