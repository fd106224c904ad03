// test_cache.c: the compile cache gives back what was stored, or nothing.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/cache.h"
#include "support/folder.h"

static wf_cache located(void) {
    wf_cache cache;
    wf_cache_locate(&cache);
    return cache;
}

static wf_cache_key key_of(int number) {
    wf_cache_key key = {0};
    wf_cache_key_add(&key, &number, sizeof number);
    return key;
}

static bool holds(const wf_cache *cache, wf_cache_key key, const char *bytes, size_t size) {
    wf_text found = {0};
    bool same = wf_cache_load(cache, key, &found) && found.size == size &&
                memcmp(found.data, bytes, size) == 0;
    wf_text_release(&found);
    return same;
}

static bool misses(const wf_cache *cache, wf_cache_key key) {
    wf_text found = {0};
    bool hit = wf_cache_load(cache, key, &found);
    wf_text_release(&found);
    return !hit;
}

static bool equal(wf_cache_key a, wf_cache_key b) { return memcmp(&a, &b, sizeof a) == 0; }

static void folder_follows_the_environment(void **state) {
    assert_string_equal(located().folder, *state);
    setenv("WARPFOLD_CACHE", "", 1);
    setenv("HOME", "/home/someone", 1);
    setenv("XDG_CACHE_HOME", "/xdg", 1);
    assert_string_equal(located().folder, "/xdg/warpfold");
    setenv("XDG_CACHE_HOME", "relative", 1);
    assert_string_equal(located().folder, "/home/someone/.cache/warpfold");
    unsetenv("HOME");
    assert_string_equal(located().folder, "");
}

static void keys_know_where_their_parts_end(void **state) {
    (void)state;
    wf_cache_key one = {0}, other = {0};
    wf_cache_key_add_string(&one, "ab");
    wf_cache_key_add_string(&one, "c");
    wf_cache_key_add_string(&other, "a");
    wf_cache_key_add_string(&other, "bc");
    assert_false(equal(one, other));
}

static void an_upgraded_compiler_has_another_key(void **state) {
    wf_cache_key before = {0}, again = {0}, after = {0};
    const char *path = put_file(*state, "cc", "version 1");
    wf_cache_key_add_file(&before, path);
    wf_cache_key_add_file(&again, path);
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    wf_cache_key_add_file(&after, path);
    assert_true(equal(before, again));
    assert_false(equal(before, after));
}

static void cut_short(const char *path) { assert_int_equal(truncate(path, 20), 0); }
static void emptied(const char *path) { assert_int_equal(truncate(path, 0), 0); }

static void changed(const char *path) {
    int descriptor = open(path, O_WRONLY);
    assert_int_equal(pwrite(descriptor, "!", 1, 3), 1);
    close(descriptor);
}

static void a_damaged_entry_is_a_miss_and_is_replaced(void **state) {
    void (*damages[])(const char *) = {cut_short, emptied, changed};
    const char code[] = "some compiled\0code";
    wf_cache cache = located();
    for (size_t i = 0; i < WF_COUNT_OF(damages); i++) {
        wf_cache_store(&cache, key_of(1), code, sizeof code);
        assert_true(holds(&cache, key_of(1), code, sizeof code));
        assert_true(misses(&cache, key_of(2)));
        assert_int_equal(visit_files(*state, damages[i]), 1);
        assert_true(misses(&cache, key_of(1)));
    }
}

static void an_unwritable_cache_only_misses(void **state) {
    setenv("WARPFOLD_CACHE", put_file(*state, "a file", "not a folder"), 1);
    wf_cache cache = located();
    wf_cache_store(&cache, key_of(1), "code", 4);
    assert_true(misses(&cache, key_of(1)));
}

static void the_size_is_bounded_and_other_files_are_kept(void **state) {
    static const char code[1000];
    wf_cache cache = located();
    cache.limit = 64 * sizeof code;
    const char *other = put_file(*state, "code/0/notes.txt", "mine");
    for (int i = 0; i < 400; i++) wf_cache_store(&cache, key_of(i), code, sizeof code);
    assert_in_range(visit_files(*state, NULL), 32, 64);
    assert_true(misses(&cache, key_of(0)));
    assert_int_equal(access(other, F_OK), 0);
}

static void processes_never_see_half_an_entry(void **state) {
    enum { PROCESSES = 6, ROUNDS = 40 };
    static char code[200000];
    memset(code, 'x', sizeof code);
    wf_cache cache = located();
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() != 0) continue;
        for (int round = 0; round < ROUNDS; round++) {
            wf_cache_store(&cache, key_of(1), code, sizeof code);
            if (!holds(&cache, key_of(1), code, sizeof code)) _exit(1);
        }
        _exit(0);
    }
    for (int i = 0; i < PROCESSES; i++) {
        int ending = -1;
        wait(&ending);
        assert_int_equal(ending, 0);
    }
    assert_int_equal(visit_files(*state, NULL), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(folder_follows_the_environment),
        test_in_folder(keys_know_where_their_parts_end),
        test_in_folder(an_upgraded_compiler_has_another_key),
        test_in_folder(a_damaged_entry_is_a_miss_and_is_replaced),
        test_in_folder(an_unwritable_cache_only_misses),
        test_in_folder(the_size_is_bounded_and_other_files_are_kept),
        test_in_folder(processes_never_see_half_an_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
