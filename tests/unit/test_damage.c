// test_damage.c: truncates files and changes their bytes. The reader must never crash or hang, and
// where every byte of the values has a checksum it must give the right values or an error.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "support/sources.h"

enum { MOST_INPUTS = 8, TRUNCATIONS = 40 };

static const char COPY[] = "victim";

typedef struct subject {
    const char *path, *tree;
    const wf_input *inputs;
    int count;
    bool guarded; // no change can give wrong values
} subject;

// The reader waits for the clock of files to pass a file's last change. Here it always has, which
// spares fifteen thousand waits.
int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
    int status = __real_clock_gettime(clock, now);
    now->tv_sec += clock == CLOCK_REALTIME_COARSE;
    return status;
}

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

// Returns whether the damage was noticed.
static bool try_copy(const subject *s, const whole_column *right, uint64_t step, size_t at) {
    whole_column read[MOST_INPUTS];
    wf_error err;
    wf_status status = read_file(COPY, s->tree, s->inputs, s->count, step, read, &err);
    if (status && ((status != WF_EDATA && status != WF_EFAULT) || !strstr(err.message, COPY)))
        fail_msg("%s, byte %zu: status %d: %s", s->path, at, status, err.message);
    if (!status && s->guarded && !same_columns(read, right, s->count))
        fail_msg("%s, byte %zu: wrong values and no error", s->path, at);
    release_columns(read, s->count);
    return status != WF_OK;
}

// WARPFOLD_DAMAGE_ROUNDS makes the search longer.
static void damage(subject s, int changes) {
    const char *rounds = getenv("WARPFOLD_DAMAGE_ROUNDS");
    if (rounds) changes *= (int)strtol(rounds, NULL, 10);
    wf_text bytes = {0};
    whole_column right[MOST_INPUTS];
    wf_error err;
    assert_succeeds(wf_file_read(s.path, SIZE_MAX, &bytes, &err), &err);
    assert_succeeds(read_file(s.path, s.tree, s.inputs, s.count, UINT64_MAX, right, &err), &err);
    write_bytes(COPY, bytes.data, bytes.size);
    int copy = open(COPY, O_WRONLY), noticed = 0;
    uint64_t random = 1;
    for (int i = 0; i < changes; i++) {
        size_t at = next_random(&random) % bytes.size;
        char changed = (char)(bytes.data[at] ^ (i % 2 ? 1U << next_random(&random) % 8
                                                      : 1 + next_random(&random) % 255));
        assert_int_equal(pwrite(copy, &changed, 1, (off_t)at), 1);
        noticed += try_copy(&s, right, i % 3 ? UINT64_MAX : 64, at);
        wf_text listing = {0};
        if (i % 8 == 0) wf_source_list(COPY, NULL, NULL, NULL, i % 16, &listing, NULL);
        wf_text_release(&listing);
        assert_int_equal(pwrite(copy, bytes.data + at, 1, (off_t)at), 1);
    }
    assert_true(noticed > 0);
    for (size_t i = 0, size = bytes.size - 1; i < TRUNCATIONS; i++, size = size * 3 / 4) {
        assert_int_equal(ftruncate(copy, (off_t)size), 0);
        assert_true(try_copy(&s, right, UINT64_MAX, size));
    }
    close(copy);
    release_columns(right, s.count);
    wf_text_release(&bytes);
}

static void synthetic_trees(void **state) {
    (void)state;
    const wf_input inputs[] = {INPUT("entry", WF_I32), INPUT("odd", WF_BOOL),
                               INPUT("matrix", WF_I16, .rank = 2, .extents = {2, 3}),
                               INPUT("list", WF_F32, .open = true)};
    damage((subject){FIXTURE("shapes-zlib.root"), NULL, inputs, 4, true}, 1500);
    // The columns left out have a basket that did not shrink, and so has no checksum.
    damage((subject){FIXTURE("shapes-lzma.root"), NULL, inputs + 2, 2, true}, 300);
    damage((subject){FIXTURE("shapes-lz4.root"), NULL, inputs + 1, 2, true}, 600);
    damage((subject){FIXTURE("shapes-zstd.root"), NULL, inputs, 4, false}, 600);
    damage((subject){FIXTURE("shapes-stored.root"), NULL, inputs, 4, false}, 1500);
    const wf_input layouts[] = {INPUT("vector", WF_F64, .open = true),
                                INPUT("rest", WF_F32, .open = true),
                                INPUT("mixed.first", WF_F64),
                                INPUT("hits.time", WF_F64, .open = true),
                                INPUT("samples", WF_F32, .open = true),
                                INPUT("packed", WF_F32, .open = true, .rank = 1, .extents = {2})};
    damage((subject){FIXTURE("layouts.root"), "clustered", layouts, 6, false}, 500);
    damage((subject){FIXTURE("layouts.root"), "ragged", layouts, 6, false}, 1000);
}

// Every byte of an RNTuple has a checksum, whether it is compressed or not.
static void ntuples(void **state) {
    (void)state;
    const wf_input inputs[] = {INPUT("odd", WF_BOOL), INPUT("steps", WF_F64), INPUT("n", WF_I32),
                               INPUT("points", WF_F64, .open = true, .rank = 1, .extents = {3}),
                               INPUT("small", WF_I16, .open = true)};
    damage((subject){FIXTURE("ntuples.root"), "packed", inputs, 5, true}, 600);
    damage((subject){FIXTURE("ntuples.root"), "plain", inputs, 5, true}, 600);
}

static void old_trees(void **state) {
    (void)state;
    const wf_input inputs[] = {INPUT("list", WF_F32, .open = true), INPUT("energy", WF_F32)};
    damage((subject){FIXTURE("versions.root"), "v4", inputs, 1, false}, 300);
    damage((subject){FIXTURE("versions.root"), "v13", inputs, 2, false}, 300);
}

static void arrays(void **state) {
    (void)state;
    const wf_input fields[] = {INPUT("flag", WF_BOOL), INPUT("track.half", WF_F32),
                               INPUT("position", WF_I32, .rank = 2, .extents = {2, 3})};
    damage((subject){FIXTURE("records.npy"), NULL, fields, 3, false}, 1500);
    const wf_input block = INPUT("x", WF_U32, .open = true, .rank = 1, .extents = {4});
    damage((subject){FIXTURE("fortran.npy"), NULL, &block, 1, false}, 1000);
}

static void trees_that_root_wrote(void **state) {
    (void)state;
    const wf_input muons[] = {INPUT("Muon_pt", WF_F32, .open = true),
                              INPUT("Jet_pt", WF_F32, .open = true)};
    damage((subject){shared_data("root/uproot-small-dy-nooffsets.root"), NULL, muons, 2, false},
           600);
    damage(
        (subject){shared_data("root/root640-ttree-dimuon-rvec-zstd.root"), NULL, muons, 1, false},
        600);
    damage((subject){shared_data("root/tree_cycles_hist.root"), NULL, muons + 1, 1, false}, 600);
    const wf_input members[] = {INPUT("evt.SliceF32", WF_F32, .open = true),
                                INPUT("evt.StlVecI16", WF_I16, .open = true)};
    damage((subject){shared_data("root/uproot-nesteddirs.root"), "three/tree", members, 2, true},
           400);
    const wf_input hits = INPUT("Laystrip", WF_I32);
    damage((subject){shared_data("root/uproot-from-geant4.root"), "HitStrips", &hits, 1, false},
           200);
    const wf_input leaves[] = {INPUT("Ai8", WF_I64, .open = true),
                               INPUT("ab", WF_BOOL, .open = true)};
    damage((subject){shared_data("root/uproot-sample-6.20.04-uncompressed.root"), NULL, leaves, 2,
                     false},
           1500);
}

static void a_file_that_shrinks_while_in_use(void **state) {
    (void)state;
    wf_text bytes = {0};
    wf_error err;
    assert_succeeds(wf_file_read(FIXTURE("muons.root"), SIZE_MAX, &bytes, &err), &err);
    write_bytes(COPY, bytes.data, bytes.size);
    const wf_input input = INPUT("MET_pt", WF_F32);
    wf_source *source;
    assert_succeeds(wf_source_open(&(wf_source_request){&input, 1, (const char *[]){COPY}, 1, NULL,
                                                        .threads = 1},
                                   &source, &err),
                    &err);
    assert_int_equal(truncate(COPY, (off_t)bytes.size - 5000), 0);
    whole_column read;
    assert_refused(read_source(source, &input, 1, 1000, &read, &err), WF_EDATA, &err,
                   "victim: the file changed");
    release_columns(&read, 1);
    wf_source_close(source);
    wf_text_release(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(synthetic_trees),
        cmocka_unit_test(ntuples),
        cmocka_unit_test(old_trees),
        cmocka_unit_test(arrays),
        cmocka_unit_test(trees_that_root_wrote),
        cmocka_unit_test(a_file_that_shrinks_while_in_use),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
