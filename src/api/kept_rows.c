// kept_rows.c: keeps a public job's rows in memory, on the host or on its GPU.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/api.h"

static int index_of(const wf_device *gpu) {
    return (int)strtol(wf_device_describe(gpu)->name + strlen("cuda:"), NULL, 10);
}

static wf_status find_field(const wf_job *job, const char *output, const char *field,
                            wf_rows_file **file, int *index, wf_error *err) {
    int number;
    WF_TRY(wf_job_find_rows(job, output, &number, err));
    const wf_output *declared = &job->module->outputs[number];
    *file = &job->rows_files[number];
    if (!(*file)->kept)
        return wf_fail(err, WF_EUSAGE, "the rows of '%s' are not kept in memory", output);
    wf_nearest nearest = {.wanted = field};
    for (*index = 0; *index < declared->field_count; ++*index) {
        if (strcmp(declared->fields[*index].name, field) == 0) return WF_OK;
        wf_nearest_offer(&nearest, declared->fields[*index].name);
    }
    if (!nearest.best) return wf_fail(err, WF_EUSAGE, "'%s' has no field '%s'", output, field);
    return wf_fail(err, WF_EUSAGE, "'%s' has no field '%s'; did you mean '%s'?", output, field,
                   nearest.best);
}

void wf_job_stop_rows(wf_job *job, int output) {
    wf_rows_file *file = &job->rows_files[output];
    free(file->path);
    *file = (wf_rows_file){.store = file->store};
    if (!file->store) return;
    wf_row_store_drop(file->store);
    for (int f = 0; f < job->module->outputs[output].field_count; f++)
        wf_row_store_borrow(file->store, f, NULL, 0);
}

wf_status wf_job_keep_rows(wf_job *job, const char *output, wf_memory memory, wf_error *err) {
    int index;
    WF_TRY(wf_job_find_rows(job, output, &index, err));
    if (memory != WF_HOST_MEMORY && memory != WF_CUDA_MEMORY)
        return wf_fail(err, WF_EUSAGE, "rows are kept in WF_HOST_MEMORY or WF_CUDA_MEMORY");
    wf_rows_file *file = &job->rows_files[index];
    if (!file->store) WF_TRY(wf_row_store_new(&job->module->outputs[index], &file->store, err));
    wf_job_stop_rows(job, index);
    file->kept = true;
    file->memory = memory;
    return WF_OK;
}

wf_status wf_job_set_rows_array(wf_job *job, const char *output, const char *field, wf_type type,
                                void *values, uint64_t rows, wf_error *err) {
    wf_rows_file *file;
    int index;
    WF_TRY(find_field(job, output, field, &file, &index, err));
    const wf_shape *shape = &job->module->outputs[file - job->rows_files].fields[index].shape;
    if (shape->open)
        return wf_fail(err, WF_EUSAGE, "field '%s' is a list, and cannot go into a given array",
                       field);
    if (type != shape->type)
        return wf_fail(err, WF_EUSAGE, "field '%s' needs an array of %s", field,
                       wf_type_name(shape->type));
    if ((uintptr_t)values % wf_type_size(type) || rows > SIZE_MAX / 4 / wf_shape_bytes(*shape))
        return wf_fail(err, WF_EUSAGE, "the array for '%s' is not aligned, or is too large", field);
    wf_row_store_borrow(file->store, index, values, rows);
    return WF_OK;
}

wf_status wf_job_take_rows(wf_job *job, const char *output, const char *field, wf_rows_column *out,
                           wf_error *err) {
    wf_rows_file *file;
    int index;
    WF_TRY(find_field(job, output, field, &file, &index, err));
    WF_TRY(wf_row_store_take(file->store, index, out, err));
    if (file->memory == WF_CUDA_MEMORY) out->device = file->gpu;
    return WF_OK;
}

void wf_rows_column_release(wf_rows_column *column) {
    wf_row_store_give_back(column->owner);
    *column = (wf_rows_column){.device = -1};
}

// ---- Before a run

// Steps through the arrays that the caller has given. Start with a zeroed one.
typedef struct loan {
    int output, field; // of the next
    const char *name;
    const wf_buffer *buffer;
    wf_memory memory;
} loan;

static bool next_loan(const wf_job *job, loan *l) {
    for (; l->output < job->module->output_count; l->output++, l->field = 0) {
        const wf_rows_file *file = &job->rows_files[l->output];
        while (file->kept && l->field < job->module->outputs[l->output].field_count) {
            l->name = job->module->outputs[l->output].fields[l->field].name;
            l->buffer = wf_row_store_loan(file->store, l->field++);
            l->memory = file->memory;
            if (l->buffer->capacity) return true;
        }
    }
    return false;
}

static bool overlaps(const wf_buffer *buffer, uintptr_t begin, size_t size) {
    uintptr_t own = (uintptr_t)buffer->bytes;
    return size && begin < own + buffer->capacity && own < begin + size;
}

static bool overlaps_column(const wf_buffer *buffer, const wf_memory_column *column) {
    if (!column->name || column->arrow || !column->events) return false;
    size_t size = column->value_count * wf_type_size(column->type);
    if (!column->strided) return overlaps(buffer, (uintptr_t)column->values, size);
    int64_t reach = column->stride * (int64_t)(column->events - 1);
    return overlaps(buffer, (uintptr_t)column->values + (uintptr_t)(reach < 0 ? reach : 0),
                    (size_t)llabs(reach) + size / column->events);
}

// An event may run more than once, and in any order, so it must find its inputs as they were.
static wf_status check_loans(const wf_job *job, wf_error *err) {
    for (loan l = {0}; next_loan(job, &l);) {
        for (int i = 0; i < job->module->input_count; i++)
            if (overlaps_column(l.buffer, &job->columns[i]))
                return wf_fail(err, WF_EUSAGE,
                               "the array for '%s' shares memory with the input '%s'", l.name,
                               job->module->inputs[i].name);
        for (loan other = l; next_loan(job, &other);)
            if (overlaps(l.buffer, (uintptr_t)other.buffer->bytes, other.buffer->capacity))
                return wf_fail(err, WF_EUSAGE, "the arrays for '%s' and '%s' share memory", l.name,
                               other.name);
    }
    return WF_OK;
}

bool wf_job_keeps_rows_on_gpu(const wf_job *job) {
    for (int i = 0; i < job->module->output_count; i++)
        if (job->rows_files[i].kept && job->rows_files[i].memory == WF_CUDA_MEMORY) return true;
    return false;
}

// The GPU is the one that has the columns, or that is named, or that has the caller's arrays.
static wf_status find_holder(const wf_job *job, int *holder, wf_error *err) {
    const char *devices = job->devices;
    if (devices && (strncmp(devices, "cuda", 4) != 0 || strchr(devices, ',')))
        return wf_fail(err, WF_EUSAGE,
                       "rows can stay only on one CUDA device, and the job is to run on '%s'",
                       devices);
    *holder = job->holder                    ? index_of(job->holder)
              : devices && devices[4] == ':' ? (int)strtol(devices + 5, NULL, 10)
                                             : -1;
    for (loan l = {0}; next_loan(job, &l);) {
        if (l.memory != WF_CUDA_MEMORY) continue;
        int found = wf_device_holding(l.buffer->bytes);
        if (found < 0)
            return wf_fail(err, WF_EUSAGE, "the array for '%s' is not in CUDA memory", l.name);
        if (*holder >= 0 && found != *holder)
            return wf_fail(err, WF_EUSAGE,
                           "the array for '%s' is on cuda:%d, and the job runs on cuda:%d", l.name,
                           found, *holder);
        *holder = found;
    }
    if (*holder < 0) *holder = 0;
    return WF_OK;
}

wf_status wf_job_place_rows(wf_job *job, wf_device **gpu, wf_error *err) {
    *gpu = job->holder;
    WF_TRY(check_loans(job, err));
    if (!wf_job_keeps_rows_on_gpu(job)) return WF_OK;
    int index;
    WF_TRY(find_holder(job, &index, err));
    for (int i = 0; i < job->module->output_count; i++) job->rows_files[i].gpu = index;
    if (job->holder) return WF_OK;
    if (job->rows_holder && index_of(job->rows_holder) != index) {
        wf_job_release_devices(job);
        wf_device_close(job->rows_holder);
        job->rows_holder = NULL;
    }
    char name[32];
    snprintf(name, sizeof name, "cuda:%d", index);
    if (!job->rows_holder) WF_TRY(wf_device_open(name, &job->rows_holder, err));
    *gpu = job->rows_holder;
    return WF_OK;
}
