// test_rows.c: rows files, and drafts that outlast their process.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/file.h"
#include "format/rows_format.h"
#include "support/folder.h"
#include "support/folding.h"

static const char *path_in(void **state, const char *name, const char *suffix) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s%s", (const char *)*state, name, suffix);
    return path;
}

static wf_text contents(const char *path) {
    wf_text text = {0};
    MUST(wf_file_read(path, SIZE_MAX, &text, &err));
    return text;
}

// A list, if there is one, has up to six values, and so takes one more record.
static void put_row(wf_rows_writer *writer, const uint64_t *words) {
    const wf_output *output = writer->output;
    size_t head = wf_row_head_words(output), items = wf_row_size(output, words) - head;
    wf_rows rows = {0};
    uint64_t *record;
    MUST(wf_rows_start(&rows, output, &err));
    MUST(wf_records_append(&rows.records, output, &record, &err));
    memcpy(record, words, head * sizeof *words);
    if (items) {
        MUST(wf_records_append(&rows.records, output, &record, &err));
        memcpy(record, (uint64_t[]){words[0], 1}, 2 * sizeof *words);
        memcpy(record + 2, words + head, items * sizeof *words);
    }
    MUST(wf_rows_settle(&rows, output, &err));
    wf_text encoded = {0};
    MUST(wf_rows_encode(writer, &rows, &encoded, &err));
    wf_rows_release(&rows);
    MUST(wf_rows_write(writer, &encoded, &err));
    wf_text_release(&encoded);
}

static void rows_become_csv(void **state) {
    const wf_field fields[] = {{"x", .shape = {.type = WF_F32}},
                               {"a,\"b", .shape = {.type = WF_F64}},
                               {"n", .shape = {.type = WF_I64, .rank = 2, .extents = {2, 1}}},
                               {"u", .shape = {.type = WF_U64}}};
    wf_output output = {.name = "r", .kind = WF_OUTPUT_ROWS, .field_count = 4, .fields = fields};
    wf_rows_writer *writer;
    MUST(wf_rows_open(&output, path_in(state, "r.csv", ""), NULL, &writer, &err));
    put_row(writer, (uint64_t[]){0, 0, wf_bits_of_float(0.1F), WF_NAN_F64, (uint64_t)INT64_MIN, 0,
                                 UINT64_MAX});
    MUST(wf_rows_finish(writer, &err));
    wf_rows_close(writer);
    wf_text text = contents(path_in(state, "r.csv", ""));
    assert_string_equal(text.data, "x,\"a,\"\"b\",n[0][0],n[1][0],u\n"
                                   "0.1,nan,-9223372036854775808,0,18446744073709551615\n");
    wf_text_release(&text);
    assert_int_equal(visit_files(*state, NULL), 1);
}

static const wf_field two_fields[] = {{"n", .shape = {.type = WF_I32}},
                                      {"list", .shape = {.type = WF_I16, .open = true}}};

static wf_output output_for(const char *name) {
    return (wf_output){"r", WF_OUTPUT_ROWS, .field_count = strstr(name, ".csv") ? 1 : 2,
                       .fields = two_fields};
}

// Writes rows 1 and 3 with a commit between. An interruption comes after a row 2 that is lost.
static wf_text write_with(void **state, const char *name, bool interruption) {
    wf_output output = output_for(name);
    wf_rows_writer *writer;
    wf_rows_mark mark = {0}, later;
    MUST(wf_rows_open(&output, path_in(state, name, ""), &mark, &writer, &err));
    put_row(writer, (uint64_t[]){1, 0, 1, 2, 10, 11});
    MUST(wf_rows_commit(writer, &mark, &err));
    if (interruption) {
        put_row(writer, (uint64_t[]){2, 0, 2, 1, 20});
        MUST(wf_rows_commit(writer, &later, &err));
        wf_rows_close(writer);
        MUST(wf_rows_open(&output, path_in(state, name, ""), &mark, &writer, &err));
    }
    put_row(writer, (uint64_t[]){3, 0, 3, 3, 30, 31, 32});
    MUST(wf_rows_finish(writer, &err));
    wf_rows_close(writer);
    assert_int_not_equal(access(path_in(state, name, ".part"), F_OK), 0);
    return contents(path_in(state, name, ""));
}

static void check_tree(const char *path) {
    const char *text = "input int n, list[]; output sum s; void event(void) {"
                       "for (int i = 0; i < len(list); i++) fill(s, n * list[i]); }";
    wf_kernel *kernel;
    wf_job *job;
    wf_result *result;
    MUST(wf_kernel_from_text("k.wf", text, NULL, &kernel, &err));
    MUST(wf_job_new(kernel, &job, &err));
    MUST(wf_job_set_devices(job, "reference", &err));
    MUST(wf_job_add_file(job, path, &err));
    MUST(wf_job_run(job, &result, &err));
    assert_int_equal(wf_result_events(result), 2);
    assert_true(wf_result_value(result, 0, 0) == 1 * (10 + 11) + 3 * (30 + 31 + 32));
    wf_result_free(result);
    wf_job_free(job);
    wf_kernel_free(kernel);
}

static const char *const names[] = {"r.csv", "r.npz", "r.root"};

static void a_resumed_draft_gives_the_same_file(void **state) {
    for (size_t i = 0; i < WF_COUNT_OF(names); i++) {
        wf_text straight = write_with(state, names[i], false);
        wf_text resumed = write_with(state, names[i], true);
        if (i == 0) assert_string_equal(straight.data, "n\n1\n3\n");
        assert_int_equal(straight.size, resumed.size);
        if (strstr(names[i], ".root")) { // which holds the time, and a random identity
            check_tree(path_in(state, names[i], ""));
        } else {
            assert_memory_equal(straight.data, resumed.data, straight.size);
        }
        wf_text_release(&straight);
        wf_text_release(&resumed);
    }
}

static void check_refusal(void **state, const char *name, wf_rows_mark mark, const char *why) {
    wf_output output = output_for(name);
    wf_rows_writer *writer;
    wf_error err;
    assert_int_not_equal(wf_rows_open(&output, path_in(state, name, ""), &mark, &writer, &err), 0);
    assert_non_null(strstr(err.message, why));
}

static void only_the_committed_draft_is_resumed(void **state) {
    for (size_t i = 0; i < WF_COUNT_OF(names); i++) {
        wf_output output = output_for(names[i]);
        wf_rows_writer *writer;
        wf_rows_mark mark = {0};
        MUST(wf_rows_open(&output, path_in(state, names[i], ""), &mark, &writer, &err));
        put_row(writer, (uint64_t[]){1, 0, 1, 0});
        MUST(wf_rows_commit(writer, &mark, &err));
        check_refusal(state, names[i], mark, "another run is writing");
        wf_rows_close(writer);
        check_refusal(state, names[i], (wf_rows_mark){mark.size, mark.check + 1}, "does not hold");
        assert_int_equal(truncate(path_in(state, names[i], ".part"), (off_t)mark.size - 1), 0);
        check_refusal(state, names[i], mark, "cut short");
        assert_int_equal(unlink(path_in(state, names[i], ".part")), 0);
        check_refusal(state, names[i], mark, "is gone");
    }
    assert_int_equal(visit_files(*state, NULL), 0);
}

// The mark's check covers the draft's end, and these changes lie before that.
static void a_damaged_draft_is_not_made_into_an_archive(void **state) {
    enum { ROWS = 0, N_BYTES = 8, LENGTH_BYTES = 16, LIST_BYTES = 24, FIRST_LENGTH = 36 };
    static const struct {
        int at;
        int32_t value;
    } changes[] = {{ROWS, 2},       {N_BYTES, 3},      {LENGTH_BYTES, 5},
                   {LIST_BYTES, 3}, {FIRST_LENGTH, 1}, {FIRST_LENGTH, -2}};
    wf_output output = output_for("r.npz");
    for (size_t i = 0; i < WF_COUNT_OF(changes); i++) {
        wf_rows_writer *writer;
        wf_rows_mark mark = {0};
        MUST(wf_rows_open(&output, path_in(state, "r.npz", ""), &mark, &writer, &err));
        for (int row = 0; row < 500; row++) put_row(writer, (uint64_t[]){1, 0, 1, 2, 10, 11});
        MUST(wf_rows_commit(writer, &mark, &err));
        wf_rows_close(writer);
        int draft = open(path_in(state, "r.npz", ".part"), O_WRONLY);
        assert_int_equal(pwrite(draft, &changes[i].value, 4, changes[i].at), 4);
        close(draft);

        MUST(wf_rows_open(&output, path_in(state, "r.npz", ""), &mark, &writer, &err));
        wf_error err;
        assert_int_equal(wf_rows_finish(writer, &err), WF_EDATA);
        assert_non_null(strstr(err.message, "r.npz.part is damaged"));
        wf_rows_close(writer);
        assert_int_not_equal(access(path_in(state, "r.npz", ""), F_OK), 0);
    }
}

// Events that are close or far apart, with ordinals that count from 0 or skip, take three paths.
static void records_are_sorted_however_they_are_spread(void **state) {
    (void)state;
    enum { COUNT = 101, WIDTH = 3 };
    wf_output output = output_for(".csv");
    for (int spread = 0; spread < 3; spread++) {
        uint64_t words[COUNT][WIDTH], expected[COUNT][WIDTH];
        for (uint64_t i = 0; i < COUNT; i++) {
            uint64_t row[] = {7 + i / 3 * (spread == 1 ? 1000 : 2), i % 3 * (spread == 2 ? 2 : 1),
                              i};
            memcpy(expected[i], row, sizeof row);
            memcpy(words[i * 37 % COUNT], row, sizeof row);
        }
        wf_rows rows = {0};
        MUST(wf_rows_start(&rows, &output, &err));
        rows.records = (wf_records){&words[0][0], COUNT, COUNT};
        MUST(wf_rows_settle(&rows, &output, &err));
        assert_memory_equal(words, expected, sizeof words);
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(((int32_t *)rows.arrays->buffer.bytes)[i], i);
        rows.records.words = NULL;
        wf_rows_release(&rows);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(records_are_sorted_however_they_are_spread),
                                       test_in_folder(rows_become_csv),
                                       test_in_folder(a_damaged_draft_is_not_made_into_an_archive),
                                       test_in_folder(a_resumed_draft_gives_the_same_file),
                                       test_in_folder(only_the_committed_draft_is_resumed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
