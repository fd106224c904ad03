// rows.c: the arrays that hold rows.
#include "fold/rows.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_ARRAY = 4 << 20 };

int wf_row_array_count(const wf_output *output) {
    int arrays = output->field_count;
    for (int f = 0; f < output->field_count; f++) arrays += output->fields[f].shape.open;
    return arrays;
}

// realloc moves a large array's pages and not its bytes. To fault fresh pages in takes longer than
// to fill them, unless they are huge. The advice is for all of them, or the mapping could not move.
static wf_status grow_on_host(wf_buffer *buffer, size_t size, wf_error *err) {
    size_t capacity = size > 2 * buffer->capacity ? size : 2 * buffer->capacity;
    capacity += -capacity % CACHE_LINE;
    uint8_t *bytes = buffer->bytes ? realloc(buffer->bytes, capacity + WF_BUFFER_SLACK)
                                   : aligned_alloc(CACHE_LINE, capacity + WF_BUFFER_SLACK);
    if (!bytes)
        return wf_fail(err, WF_ENOMEM, "there is no memory for the rows; send them to a file");
    *buffer = (wf_buffer){bytes, capacity, NULL};
    if (capacity < HUGE_ARRAY) return WF_OK;
    size_t before = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    madvise((void *)((uintptr_t)bytes - before), before + capacity + WF_BUFFER_SLACK,
            MADV_HUGEPAGE);
    return WF_OK;
}

wf_status wf_row_array_add(wf_row_array *array, size_t size, wf_error *err) {
    wf_buffer *buffer = &array->buffer;
    array->added = size;
    size += array->size;
    if (size <= buffer->capacity && (buffer->bytes || array->borrowed)) return WF_OK;
    if (array->borrowed)
        return wf_fail(err, WF_EUSAGE, "there are more rows than fit the array that was given");
    return buffer->space ? wf_buffer_reserve(buffer, size, array->size, err)
                         : grow_on_host(buffer, size, err);
}

void wf_row_array_release(wf_row_array *array) {
    if (!array->borrowed) wf_buffer_release(&array->buffer);
    *array = (wf_row_array){0};
}

wf_status wf_rows_start(wf_rows *rows, const wf_output *output, wf_error *err) {
    rows->count = rows->records.count = 0;
    rows->hash = 0;
    if (!output->field_count) return WF_OK;
    if (!rows->own) {
        int count = wf_row_array_count(output);
        rows->own = calloc(2 * (size_t)count, sizeof *rows->own);
        if (!rows->own) return wf_out_of_memory(err);
        rows->array_count = count;
    }
    rows->arrays = rows->own;
    for (int i = 0; i < rows->array_count; i++) rows->own[i].added = 0;
    return WF_OK;
}

void wf_rows_set_aside(wf_rows *rows) {
    rows->count_aside = rows->count;
    rows->hash_aside = rows->hash;
    rows->count = rows->hash = 0;
    for (int i = 0; i < rows->array_count; i++) {
        wf_row_array *array = &rows->arrays[i];
        array->size += array->aside = array->added;
        array->added = 0;
    }
}

void wf_rows_rejoin(wf_rows *rows) {
    rows->count += rows->count_aside;
    rows->hash += rows->hash_aside;
    for (int i = 0; i < rows->array_count; i++) {
        rows->arrays[i].size -= rows->arrays[i].aside;
        rows->arrays[i].added += rows->arrays[i].aside;
    }
}

void wf_rows_release(wf_rows *rows) {
    for (int i = 0; i < rows->array_count; i++) wf_row_array_release(&rows->own[i]);
    free(rows->own);
    free(rows->records.words);
    *rows = (wf_rows){0};
}
