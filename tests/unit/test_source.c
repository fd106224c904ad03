// test_source.c: chains, files side by side, fallbacks, fingerprints and columns in memory.
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "support/sources.h"

#define PATHS(...) (const char *[]){__VA_ARGS__}, (int)WF_COUNT_OF(((const char *[]){__VA_ARGS__}))

static wf_source *open_source(const wf_input *inputs, int count, const char **paths,
                              int path_count) {
    wf_source *source = NULL;
    wf_error err;
    assert_succeeds(
        wf_source_open(&(wf_source_request){inputs, count, paths, path_count, NULL, .threads = 4},
                       &source, &err),
        &err);
    return source;
}

static void assert_open_refused(const wf_input *inputs, int count, const char **paths,
                                int path_count, wf_status expected, const char *words) {
    wf_source *source;
    wf_error err;
    wf_status status = wf_source_open(
        &(wf_source_request){inputs, count, paths, path_count, NULL, .threads = 4}, &source, &err);
    assert_refused(status, expected, &err, words);
}

static void write_small_arrays(void) {
    write_npy("a.npy", "|u1", "(3,)", "abc", 3);
    write_npy("b.npy", "|u1", "(3,)", "def", 3);
    write_npy("short.npy", "|u1", "(2,)", "gh", 2);
    write_npy("none.npy", "|u1", "(0,)", "", 0);
}

// Reads bytes, and closes the source.
static void assert_letters(wf_source *source, const wf_input *inputs, int count,
                           const char **expected) {
    whole_column read[3];
    wf_error err;
    assert_succeeds(read_source(source, inputs, count, 2, read, &err), &err);
    for (int i = 0; i < count; i++) assert_string_equal(read[i].values.data, expected[i]);
    release_columns(read, count);
    wf_source_close(source);
}

static void files_are_chained_in_order(void **state) {
    (void)state;
    write_small_arrays();
    const wf_input x = INPUT("x", WF_U8);
    wf_source *source =
        open_source(&x, 1, PATHS("none.npy", "b.npy", "none.npy", "a.npy", "none.npy"));
    assert_int_equal(wf_source_part_count(source), 5);
    assert_int_equal(wf_source_part_at(source, 3)->first_event, 3);
    assert_string_equal(wf_source_part_at(source, 3)->name, "a.npy");
    assert_letters(source, &x, 1, (const char *[]){"defabc"});

    source = open_source(NULL, 0, PATHS("a.npy", FIXTURE("muons.root")));
    assert_int_equal(wf_source_events(source), 3003);
    assert_letters(source, NULL, 0, NULL);
    assert_open_refused(&x, 1, PATHS("a.npy", "lost.npy", "."), WF_EIO, "lost.npy: cannot open");
    assert_open_refused(&x, 1, PATHS("."), WF_EIO, "it is a directory");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_open_refused(&x, 1, PATHS("pipe"), WF_EIO, "a regular file is needed");
}

static void files_stand_side_by_side(void **state) {
    (void)state;
    write_small_arrays();
    wf_input inputs[] = {INPUT("left", WF_U8), INPUT("right", WF_U8), INPUT("spare", WF_U8)};
    inputs[2].optional = true;
    inputs[2].fallback = "z";
    assert_letters(open_source(inputs, 3, PATHS("right=a.npy", "left=b.npy")), inputs, 3,
                   (const char *[]){"def", "abc", "zzz"});
    assert_open_refused(inputs, 2, PATHS("left=a.npy", "right=short.npy"), WF_EDATA,
                        "short.npy: it has 2 entries, but a.npy has 3");
    assert_open_refused(inputs, 2, PATHS("left=a.npy"), WF_EUSAGE, "add right=FILE");
    assert_open_refused(inputs, 2, PATHS("left=a.npy", "rigth=b.npy"), WF_EUSAGE,
                        "did you mean 'right'?");
    assert_open_refused(inputs, 2, PATHS("left=a.npy", "b.npy"), WF_EUSAGE, "either chained or");
    assert_open_refused(inputs, 1, PATHS("left=a.npy", "left=b.npy"), WF_EUSAGE, "two files");
    assert_open_refused(inputs, 2, PATHS("a.npy"), WF_EUSAGE, "as in left=a.npy");

    const wf_input mass = INPUT("mass", WF_U8);
    write_npy("mass=a.npy", "|u1", "(4,)", "path", 4);
    assert_letters(open_source(&mass, 1, PATHS("mass=a.npy")), &mass, 1, (const char *[]){"path"});
}

static void other_names_and_fallbacks_apply_file_by_file(void **state) {
    (void)state;
    wf_input inputs[] = {INPUT("number", WF_I64), INPUT("list", WF_F32, .open = true)};
    inputs[0].columns = (const char *[]){"event", "entry", "nMuon"};
    inputs[0].column_count = 3;
    inputs[1].optional = true;
    inputs[1].fallback = (const float[]){7, 8};
    inputs[1].fallback_length = 2;
    wf_source *source = open_source(
        inputs, 2, PATHS(FIXTURE("muons.root"), FIXTURE("shapes-lz4.root"), FIXTURE("muons.root")));
    assert_false(wf_source_part_at(source, 0)->present[1]);
    assert_true(wf_source_part_at(source, 1)->present[1]);
    whole_column read[2];
    wf_error err;
    assert_succeeds(read_source(source, inputs, 2, 700, read, &err), &err);
    assert_int_equal(VALUES(int64_t, read[0])[2999], 2999);
    assert_int_equal(VALUES(int64_t, read[0])[3299], 299);
    assert_int_equal(read[1].count, 6000 + 450 + 6000);
    for (size_t i = 0; i < 6000; i++) assert_true(VALUES(float, read[1])[6450 + i] == 7 + i % 2);
    release_columns(read, 2);
    wf_source_close(source);
}

typedef struct team {
    wf_source *source;
    atomic_uint_fast64_t next, total;
    atomic_int failures;
} team;

static void *add_up(void *argument) {
    enum { STEP = 60 };
    team *t = argument;
    wf_reader *reader = NULL;
    t->failures += wf_reader_open(t->source, &reader, NULL) != WF_OK;
    for (uint64_t at;
         !t->failures && (at = atomic_fetch_add(&t->next, STEP)) < wf_source_events(t->source);) {
        wf_chunk chunk = {0};
        t->failures += wf_reader_read(reader, at, at + STEP, &chunk, NULL) != WF_OK;
        for (int32_t i = 0; i < chunk.events; i++)
            t->total += ((const uint32_t *)chunk.columns[0].values)[i];
    }
    wf_reader_close(reader);
    return NULL;
}

static void threads_read_a_long_chain_with_few_descriptors(void **state) {
    (void)state;
    enum { FILES = 2000, THREADS = 4 };
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){40, before.rlim_max}), 0);
    const char *paths[FILES];
    for (int i = 0; i < FILES; i++)
        paths[i] = i % 2 ? FIXTURE("shapes-lz4.root") : FIXTURE("shapes-zlib.root");
    const wf_input entry = INPUT("entry", WF_U32);
    team t = {.source = open_source(&entry, 1, paths, FILES)};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_up, &t), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    wf_source_close(t.source);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
    assert_int_equal(t.failures, 0);
    assert_int_equal(t.total, FILES * (299 * 300 / 2));
}

static void a_file_replaced_during_a_run_is_noticed(void **state) {
    (void)state;
    write_small_arrays();
    const char *paths[100];
    for (int i = 0; i < 100; i++) paths[i] = i < 99 ? "a.npy" : "b.npy";
    const wf_input x = INPUT("x", WF_U8);
    wf_source *source = open_source(&x, 1, paths, 100);
    write_npy("b.npy", "|u1", "(3,)", "new", 3);
    whole_column read;
    wf_error err;
    assert_refused(read_source(source, &x, 1, 9, &read, &err), WF_EDATA, &err,
                   "b.npy: the file changed");
    release_columns(&read, 1);
    wf_source_close(source);
}

static uint64_t fingerprint_of(const wf_input *inputs, int count, const char **paths,
                               int path_count) {
    wf_source *source = open_source(inputs, count, paths, path_count);
    uint64_t half;
    memcpy(&half, wf_source_part_at(source, 0)->fingerprint, sizeof half);
    wf_source_close(source);
    return half;
}

static void fingerprints_follow_content_and_not_paths(void **state) {
    (void)state;
    write_small_arrays();
    write_npy("twin.npy", "|u1", "(3,)", "abc", 3);
    const wf_input in[] = {INPUT("x", WF_U8), INPUT("y", WF_U8)};
    assert_int_equal(fingerprint_of(in, 1, PATHS("a.npy")),
                     fingerprint_of(in, 1, PATHS("x=twin.npy")));
    assert_int_not_equal(fingerprint_of(in, 1, PATHS("a.npy")),
                         fingerprint_of(in, 1, PATHS("b.npy")));
    uint64_t pair = fingerprint_of(in, 2, PATHS("x=a.npy", "y=b.npy"));
    assert_int_equal(pair, fingerprint_of(in, 2, PATHS("y=b.npy", "x=a.npy")));
    assert_int_not_equal(pair, fingerprint_of(in, 2, PATHS("y=a.npy", "x=b.npy")));
    assert_int_not_equal(fingerprint_of(NULL, 0, PATHS(FIXTURE("shapes-lz4.root"))),
                         fingerprint_of(NULL, 0, PATHS(FIXTURE("shapes-zlib.root"))));

    enum { SIZE = 3000000 };
    char *bytes = test_calloc(SIZE, 1);
    write_npy("a.npy", "|u1", "(3000000,)", bytes, SIZE);
    bytes[SIZE - 1] = 1;
    write_npy("b.npy", "|u1", "(3000000,)", bytes, SIZE);
    test_free(bytes);
    assert_int_not_equal(fingerprint_of(in, 1, PATHS("a.npy")),
                         fingerprint_of(in, 1, PATHS("b.npy")));
}

static void memory_is_copied_only_where_it_must_be(void **state) {
    (void)state;
    const wf_input inputs[] = {INPUT("same", WF_F64), INPUT("list", WF_I32, .open = true),
                               INPUT("crooked", WF_I16), INPUT("far", WF_F32)};
    const double same[] = {1, 2, 3};
    const uint8_t items[] = {9, 10, 11, 12};
    _Alignas(2) const char crooked[] = {0, 1, 0, 2, 0, 3, 0};
    const char *device = (const char *)4096; // never read
    const wf_memory_column columns[] = {
        {"far", WF_F32, device, 3, NULL, 3, .on_device = true},
        {"same", WF_F64, same, 3, NULL, 3, .on_device = false},
        {"list", WF_U8, items, 4, (const int64_t[]){1, 2, 2, 4}, 3, .on_device = false},
        {"crooked", WF_I16, crooked + 1, 3, NULL, 3, .on_device = false}};
    wf_source *source;
    wf_reader *reader;
    wf_chunk chunk;
    wf_error err;
    assert_succeeds(wf_source_of_memory(inputs, 4, columns, 4, &source, &err), &err);
    wf_space far = {.name = "far"};
    wf_source_place(source, &far);
    assert_succeeds(wf_reader_open(source, &reader, &err), &err);
    assert_succeeds(wf_reader_read(reader, 1, 3, &chunk, &err), &err);
    assert_ptr_equal(chunk.columns[0].values, same + 1);
    assert_memory_equal(chunk.columns[1].offsets, ((int32_t[]){0, 0, 2}), 12);
    assert_memory_equal(chunk.columns[1].values, ((int32_t[]){11, 12}), 8);
    assert_int_equal(chunk.columns[1].longest, 2);
    assert_int_equal(((const int16_t *)chunk.columns[2].values)[1], 3);
    assert_ptr_equal(chunk.columns[3].values, device + 4);
    assert_ptr_equal(chunk.columns[3].space, &far);
    assert_null(chunk.columns[0].space);
    assert_memory_equal(wf_source_part_at(source, 0)->fingerprint, (char[16]){0}, 16);
    wf_reader_close(reader);
    wf_source_close(source);
}

static uint64_t first_cut_of_memory(wf_type declared) {
    const wf_input x = INPUT("x", declared);
    const wf_memory_column huge = {"x",  WF_F32,     (const void *)4096, 1ULL << 33,
                                   NULL, 1ULL << 33, .on_device = false};
    wf_source *source;
    wf_error err;
    uint64_t end;
    assert_succeeds(wf_source_of_memory(&x, 1, &huge, 1, &source, &err), &err);
    assert_succeeds(wf_source_cut(source, 0, UINT64_MAX, &end, &err), &err);
    wf_source_close(source);
    return end;
}

static void only_chunks_that_are_copied_are_kept_small(void **state) {
    (void)state;
    assert_int_equal(first_cut_of_memory(WF_F32), WF_MAX_CHUNK);
    assert_int_equal(first_cut_of_memory(WF_F64), (64 << 20) / sizeof(double));
}

static void assert_memory_refused(wf_input input, wf_memory_column column, const char *words) {
    const wf_input inputs[] = {INPUT("first", WF_U8), input};
    const wf_memory_column columns[] = {{"first", WF_U8, "ab", 2, NULL, 2, .on_device = false},
                                        column};
    wf_source *source = NULL;
    whole_column read[2] = {0};
    wf_error err;
    wf_status status = wf_source_of_memory(inputs, 2, columns, 2, &source, &err);
    if (!status) status = read_source(source, inputs, 2, 9, read, &err);
    assert_refused(status, WF_EDATA, &err, words);
    release_columns(read, 2);
    wf_source_close(source);
}

static void wrong_columns_in_memory_are_refused(void **state) {
    (void)state;
    const wf_input one = INPUT("mass", WF_U8), list = INPUT("mass", WF_U8, .open = true);
    assert_memory_refused(one,
                          (wf_memory_column){"Mass", WF_U8, "ab", 2, NULL, 2, .on_device = false},
                          "did you mean 'Mass'?");
    assert_memory_refused(one,
                          (wf_memory_column){"mass", WF_U8, "abc", 3, NULL, 3, .on_device = false},
                          "has 3 events, but");
    assert_memory_refused(one,
                          (wf_memory_column){"mass", WF_U8, "abc", 3, NULL, 2, .on_device = false},
                          "3 values for 2 events");
    assert_memory_refused(one,
                          (wf_memory_column){"mass", WF_I8, "ab", 2, NULL, 2, .on_device = true},
                          "device's memory");
    assert_memory_refused(list,
                          (wf_memory_column){"mass", WF_U8, "ab", 2, NULL, 2, .on_device = false},
                          "no offsets");
    static const int64_t offsets[][3] = {{0, 2, 1}, {0, 1, 3}, {-1, 0, 1}};
    for (size_t i = 0; i < WF_COUNT_OF(offsets); i++)
        assert_memory_refused(
            list, (wf_memory_column){"mass", WF_U8, "ab", 2, offsets[i], 2, .on_device = false},
            "cannot run from offset");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_chained_in_order),
        cmocka_unit_test(files_stand_side_by_side),
        cmocka_unit_test(other_names_and_fallbacks_apply_file_by_file),
        cmocka_unit_test(threads_read_a_long_chain_with_few_descriptors),
        cmocka_unit_test(a_file_replaced_during_a_run_is_noticed),
        cmocka_unit_test(fingerprints_follow_content_and_not_paths),
        cmocka_unit_test(memory_is_copied_only_where_it_must_be),
        cmocka_unit_test(only_chunks_that_are_copied_are_kept_small),
        cmocka_unit_test(wrong_columns_in_memory_are_refused),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
