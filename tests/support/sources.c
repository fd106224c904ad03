// sources.c: gathers a source's chunks, checking the promises that each one makes.
#include "support/sources.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void gather(const wf_shape *shape, const wf_column *column, int32_t events,
                   whole_column *out) {
    size_t width = (size_t)wf_shape_width(shape), size = wf_type_size(shape->type);
    size_t first = 0, end = (size_t)events;
    assert_int_equal((uintptr_t)column->values % size, 0);
    if (shape->open) {
        first = (size_t)column->offsets[0];
        end = (size_t)column->offsets[events];
        for (int32_t i = 0; i < events; i++) {
            int64_t length = column->offsets[i + 1] - column->offsets[i];
            assert_in_range(length, 0, column->longest);
            wf_text_append(&out->lengths, &length, sizeof length);
        }
    }
    wf_text_append(&out->values, (const char *)column->values + first * width * size,
                   (end - first) * width * size);
    out->count += (end - first) * width;
}

wf_status read_source(wf_source *source, const wf_input *inputs, int count, uint64_t step,
                      whole_column *out, wf_error *err) {
    for (int i = 0; i < count; i++) out[i] = (whole_column){0};
    wf_reader *reader;
    WF_TRY(wf_reader_open(source, &reader, err));
    wf_status status = WF_OK;
    for (uint64_t begin = 0, end = 0; !status && begin < wf_source_events(source); begin = end) {
        status = wf_source_cut(source, begin, step, &end, err);
        if (status) break;
        assert_true(end > begin);
        if (end - begin > step) end = begin + step;
        wf_chunk chunk;
        status = wf_reader_read(reader, begin, end, &chunk, err);
        if (status && status != WF_EFAULT) break;
        assert_int_equal(chunk.first_event, begin);
        assert_int_equal((uint64_t)chunk.events == end - begin, status == WF_OK);
        for (int i = 0; i < count; i++)
            gather(&inputs[i].shape, &chunk.columns[i], chunk.events, &out[i]);
    }
    wf_reader_close(reader);
    return status;
}

wf_status read_file(const char *path, const char *tree, const wf_input *inputs, int count,
                    uint64_t step, whole_column *out, wf_error *err) {
    for (int i = 0; i < count; i++) out[i] = (whole_column){0};
    wf_source *source;
    WF_TRY(wf_source_open(&(wf_source_request){inputs, count, &path, 1, tree, .threads = 1},
                          &source, err));
    wf_status status = read_source(source, inputs, count, step, out, err);
    wf_source_close(source);
    return status;
}

void release_columns(whole_column *columns, int count) {
    for (int i = 0; i < count; i++) {
        wf_text_release(&columns[i].values);
        wf_text_release(&columns[i].lengths);
    }
}

static bool same_bytes(const wf_text *a, const wf_text *b) {
    return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

bool same_columns(const whole_column *a, const whole_column *b, int count) {
    for (int i = 0; i < count; i++)
        if (!same_bytes(&a[i].values, &b[i].values) || !same_bytes(&a[i].lengths, &b[i].lengths))
            return false;
    return true;
}

void assert_succeeds(wf_status status, const wf_error *err) {
    if (status) fail_msg("status %d: %s", status, err->message);
}

void assert_refused(wf_status status, wf_status expected, const wf_error *err, const char *words) {
    if (status != expected || !strstr(err->message, words))
        fail_msg("expected status %d and \"%s\", got %d: %s", expected, words, status,
                 status ? err->message : "");
}

int enter_scratch_folder(void **state) {
    const char *parent = getenv("TMPDIR");
    char *folder;
    if (asprintf(&folder, "%s/warpfold-test-XXXXXX", parent ? parent : "/tmp") < 0) return -1;
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

int leave_scratch_folder(void **state) {
    DIR *folder = opendir(*state);
    if (!folder) return -1;
    for (struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    int result = rmdir(*state);
    free(*state);
    return result;
}

void write_bytes(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void write_npy(const char *path, const char *dtype, const char *shape, const void *values,
               size_t size) {
    enum { HEADER_BYTES = 118 };
    char header[HEADER_BYTES];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': %s, }", dtype,
             shape);
    wf_text file = {0};
    wf_text_append(&file, "\x93NUMPY\1\0", 8);
    wf_text_append(&file, &(uint16_t){HEADER_BYTES}, 2);
    wf_text_printf(&file, "%-*s\n", HEADER_BYTES - 1, header);
    wf_text_append(&file, values, size);
    write_bytes(path, file.data, file.size);
    wf_text_release(&file);
}
