// sources.h: declares inputs, and reads whole sources, for the tests of the readers.
#ifndef WF_TESTS_SOURCES_H
#define WF_TESTS_SOURCES_H

#include "source/source.h"
#include "support/support.h"

#define FIXTURE(name) WF_SOURCE_DIR "/tests/fixtures/" name

// An input that reads the column of its own name. Its type follows, then any other fields of its
// shape.
#define INPUT(name_, ...)                                                                    \
    (wf_input) {                                                                             \
        .name = (name_), .shape = {.type = __VA_ARGS__}, .columns = (const char *[]){name_}, \
        .column_count = 1                                                                    \
    }

// All the events of one input, in order.
typedef struct whole_column {
    wf_text values;
    wf_text lengths; // of its lists, as int64_t
    size_t count;    // of values
} whole_column;

#define VALUES(type, column) ((const type *)(column).values.data)

// Reads every input of a source into `out`, `step` events at a time or fewer. The caller releases
// each column, whatever happens.
wf_status read_source(wf_source *, const wf_input *inputs, int count, uint64_t step,
                      whole_column *out, wf_error *err);
wf_status read_file(const char *path, const char *tree, const wf_input *inputs, int count,
                    uint64_t step, whole_column *out, wf_error *err);
void release_columns(whole_column *, int count);
bool same_columns(const whole_column *, const whole_column *, int count);

// Fails the test, and shows the message, unless the status is WF_OK.
void assert_succeeds(wf_status, const wf_error *err);
// Fails the test unless the status is `expected` and the message holds `words`.
void assert_refused(wf_status, wf_status expected, const wf_error *err, const char *words);

// A group's setup and teardown: its tests run in a new, empty working directory.
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

void write_bytes(const char *path, const void *bytes, size_t size);
// `dtype` and `shape` are as NumPy spells them: "<f8", "(3, 2)".
void write_npy(const char *path, const char *dtype, const char *shape, const void *values,
               size_t size);

#endif
