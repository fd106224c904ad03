// arrow.c: gives a public job's inputs their columns from Arrow's arrays and streams.
#include "format/arrow/arrow.h"

#include <stdlib.h>

#include "api/api.h"

// Finds the columns of the inputs from `first` up to `end`.
static wf_status find_columns(const wf_job *job, wf_arrow_data *data, int first, int end,
                              wf_arrow_column **columns, wf_error *err) {
    bool any = false;
    for (int i = first; i < end; i++) {
        wf_input input = wf_job_renamed_input(job, i);
        WF_TRY(wf_arrow_column_new(data, &input, &columns[i], err));
        any |= columns[i] != NULL;
    }
    return any ? WF_OK : wf_fail(err, WF_EDATA, "Arrow data: no input has a column among them");
}

static wf_status bind(wf_job *job, const char *input, wf_arrow_data *data, wf_error *err) {
    int first = 0, end = job->module->input_count;
    if (input) {
        WF_TRY(wf_find_declared(job->module, WF_DECLARED_INPUT, input, &first, err));
        first -= job->module->inputs[first].level;
        end = first + 1 + job->module->inputs[first].shape.nested;
    } else if (end > 1 && end > 1 + job->module->inputs->shape.nested &&
               !wf_arrow_has_fields(data)) {
        return wf_fail(err, WF_EUSAGE, "the Arrow data are one column; say which input it is for");
    }
    WF_TRY(wf_job_check_no_files(job, err));
    wf_arrow_column **columns = calloc((size_t)end + 1, sizeof *columns);
    if (!columns) return wf_out_of_memory(err);
    wf_status status = find_columns(job, data, first, end, columns, err);
    for (int i = first; i < end; i++) {
        wf_memory_column column = {columns[i] ? job->module->inputs[i].name : NULL,
                                   .events = data->starts[data->batch_count], .arrow = columns[i]};
        if (status)
            wf_arrow_column_free(columns[i]);
        else
            wf_job_replace_column(job, i, column);
    }
    free(columns);
    return status;
}

static wf_status bind_and_drop(wf_job *job, const char *input, wf_arrow_data *data, wf_error *err) {
    wf_status status = bind(job, input, data, err);
    wf_arrow_drop(data);
    return status;
}

wf_status wf_job_set_arrow_array(wf_job *job, const char *input, struct ArrowSchema *schema,
                                 struct ArrowArray *array, wf_error *err) {
    wf_arrow_data *data;
    WF_TRY(wf_arrow_take_array(schema, array, &data, err));
    return bind_and_drop(job, input, data, err);
}

wf_status wf_job_set_arrow_stream(wf_job *job, const char *input, struct ArrowArrayStream *stream,
                                  wf_error *err) {
    wf_arrow_data *data;
    WF_TRY(wf_arrow_take_stream(stream, &data, err));
    return bind_and_drop(job, input, data, err);
}
