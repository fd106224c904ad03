// jobs.c: short runs in the interpreter, of any kernel.
#include "api/api.h"
#include "fuzz/fuzz.h"

enum { MOST_STEPS = 300, MOST_VALUES = 4096, TABLE_ROWS = 2 };

const wf_kernel *every_output(void) {
    static wf_kernel *kernel;
    static const char path[] = WF_SOURCE_DIR "/tests/fuzz/every_output.wf";
    if (!kernel) MUST_SUCCEED(wf_kernel_from_file(path, NULL, &kernel, &error));
    return kernel;
}

void make_short(wf_job *job) {
    MUST_SUCCEED(wf_job_set_devices(job, "reference", &error));
    MUST_SUCCEED(wf_job_set_threads(job, 1, &error));
    MUST_SUCCEED(wf_job_set_max_steps(job, MOST_STEPS, &error));
    wf_job_set_event_count(job, SAMPLE_EVENTS);
}

wf_job *short_job(const wf_kernel *kernel) {
    wf_job *job;
    MUST_SUCCEED(wf_job_new(kernel, &job, &error));
    make_short(job);
    return job;
}

// Every type holds them.
static const uint8_t *samples(wf_arena *arena, size_t count) {
    uint8_t *values = WF_NEW(arena, uint8_t, count);
    REQUIRE(values);
    for (size_t i = 0; i < count; i++) values[i] = i % 3 != 0;
    return values;
}

static void bind_input(wf_job *job, const wf_input *input, wf_arena *arena) {
    static const int64_t offsets[SAMPLE_EVENTS + 1] = {0, 2, 2, 3, 7};
    size_t items = input->shape.open ? (size_t)offsets[SAMPLE_EVENTS] : SAMPLE_EVENTS;
    size_t count = items * (size_t)wf_shape_width(&input->shape);
    const uint8_t *values = samples(arena, count);
    MUST_SUCCEED(
        input->shape.open
            ? wf_job_set_list_column(job, input->name, WF_HOST_MEMORY, WF_U8, values, count,
                                     offsets, SAMPLE_EVENTS, &error)
            : wf_job_set_column(job, input->name, WF_HOST_MEMORY, WF_U8, values, count, &error));
}

static void bind_structs(wf_job *job, const wf_table_decl *table, wf_arena *arena) {
    wf_table_column *columns = WF_NEW(arena, wf_table_column, (size_t)table->member_count);
    REQUIRE(columns);
    for (int m = 0; m < table->member_count; m++) {
        size_t count = (size_t)wf_shape_width(&table->members[m].shape) * TABLE_ROWS;
        columns[m] =
            (wf_table_column){table->members[m].name, WF_U8, .values = samples(arena, count)};
    }
    MUST_SUCCEED(wf_job_set_table_columns(job, table->name, columns, table->member_count,
                                          TABLE_ROWS, &error));
}

static void bind_table(wf_job *job, const wf_table_decl *table, wf_arena *arena) {
    static const double edges[TABLE_ROWS + 1] = {0, 1, 2};
    wf_grid_axis axes[WF_MAX_RANK];
    size_t count = (size_t)wf_shape_width(&table->shape) * TABLE_ROWS;
    for (int k = 0; k < table->grid_rank; k++) {
        axes[k] = (wf_grid_axis){edges, TABLE_ROWS + 1};
        if (k) count *= TABLE_ROWS;
    }
    const uint8_t *values = samples(arena, count);
    MUST_SUCCEED(table->grid_rank
                     ? wf_job_set_grid(job, table->name, WF_GRID_OF_BINS, axes, table->grid_rank,
                                       WF_U8, values, count, &error)
                     : wf_job_set_table(job, table->name, WF_U8, values, count, &error));
}

void bind_samples(wf_job *job, wf_arena *arena) {
    const wf_module *module = job->module;
    for (int i = 0; i < module->input_count; i++) bind_input(job, &module->inputs[i], arena);
    for (const wf_table_decl *t = module->tables; t && t < module->tables + module->table_count;
         t++)
        if (!t->hidden) (t->member_count ? bind_structs : bind_table)(job, t, arena);
    for (int i = 0; i < module->param_count; i++) {
        const wf_param *param = &module->params[i];
        size_t count = (size_t)wf_shape_width(&param->shape);
        if (!param->initial)
            MUST_SUCCEED(
                wf_job_set_param(job, param->name, WF_U8, samples(arena, count), count, &error));
    }
}

bool is_small(const wf_kernel *kernel) {
    const wf_module *module = kernel->module;
    int64_t values = 0;
    for (int i = 0; i < module->input_count; i++)
        values += wf_shape_width(&module->inputs[i].shape);
    for (int i = 0; i < module->param_count; i++)
        values += wf_shape_width(&module->params[i].shape);
    for (int i = 0; i < module->table_count; i++)
        values += wf_shape_width(&module->tables[i].shape);
    for (int i = 0; i < module->output_count; i++) values += wf_output_cells(&module->outputs[i]);
    return values <= MOST_VALUES;
}
