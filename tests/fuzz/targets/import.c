// import.c: a file of corrections or a model. Whatever is accepted must be listed, and must give
// code that runs to its end and reads nothing outside its tables.
#include "front/import/describe.h"
#include "front/import/model.h"
#include "fuzz/fuzz.h"

static const char correction_kernel[] =
    "correction double f(const char *syst, int flavour, double eta, double pt);\n"
    "enum variation { nominal, up, down }; output sum y;\n"
    "const double x[] = {-1.0 / 0, -2.5, 0, 0.3, 2, 1e300, 0.0 / 0};\n"
    "void event(void) {\n"
    "    for (int i = 0; i < 7; i++)\n"
    "        fill(y, f((enum variation)(i % 3), i - 1, x[i], x[(i + event_number()) % 7]));\n"
    "    fill(y, f(\"up\", 5, 1, 1));\n"
    "}";

static bool compile_and_run(const char *text, const char *option, const char *path) {
    wf_text flag = {0};
    wf_text_printf(&flag, "%s=f=%s", option, path);
    wf_kernel *kernel = NULL;
    wf_result *result = NULL;
    bool accepted = SUCCEEDS(
        wf_kernel_from_text("k.wf", text, (const char *[]){flag.data, NULL}, &kernel, &error),
        STATUS(EDATA) | STATUS(ECOMPILE));
    if (accepted) {
        wf_job *job = short_job(kernel);
        SUCCEEDS(wf_job_run(job, &result, &error), STATUS(EFAULT));
        wf_result_free(result);
        wf_job_free(job);
    }
    wf_kernel_free(kernel);
    wf_text_release(&flag);
    return accepted;
}

static void write_model_kernel(wf_import_file *file, unsigned flags, wf_text *out) {
    (void)flags;
    const wf_model *model = wf_model_read(file, NULL);
    wf_text_printf(out, "%s;\nvoid event(void) { float y[%d]; f(", wf_model_declaration(model, "f"),
                   model->output->width);
    for (int i = 0; i < model->input_count; i++)
        wf_text_printf(out, "%s(float[%d]){event_number() - 1.5f}", i ? ", " : "",
                       model->layers[i]->width);
    wf_text_printf(out, "%s); }", model->output->width > 1 ? ", y" : "");
}

typedef void writer(wf_import_file *, unsigned flags, wf_text *out);

static void try_to_write(wf_import_file *file, writer *write, unsigned flags, wf_text *out) {
    jmp_buf failure;
    file->arena->on_failure = &failure;
    if (!setjmp(failure)) {
        wf_import_read(file);
        write(file, flags, out);
    }
    file->arena->on_failure = NULL;
}

static bool write_text(const char *path, writer *write, unsigned flags, wf_text *out) {
    wf_arena arena = {0};
    wf_status status = WF_OK;
    wf_text_release(out);
    try_to_write(&(wf_import_file){&arena, &status, &error, .path = path}, write, flags, out);
    wf_arena_release(&arena);
    return SUCCEEDS(status, STATUS(EDATA));
}

bool fuzz(const char *bytes, size_t size) {
    static const unsigned forms[] = {0, WF_AS_INPUTS, WF_AS_JSON};
    const char *path = as_file(bytes, size);
    wf_text text = {0};
    bool is_model = write_text(path, write_model_kernel, 0, &text);
    bool accepted = is_model ? compile_and_run(text.data, "--model", path)
                             : compile_and_run(correction_kernel, "--correction", path);
    unsigned flags = forms[pick(bytes, size) % WF_COUNT_OF(forms)];
    if (write_text(path, is_model ? wf_describe_model : wf_describe_corrections, flags, &text) &&
        text.size)
        REQUIRE(flags == WF_AS_JSON ? is_json(text.data) : is_harmless(text.data));
    wf_text_release(&text);
    return accepted;
}
