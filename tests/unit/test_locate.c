// test_locate.c: locating and fetching, as a device that decodes by itself uses them.
#include <stdlib.h>
#include <string.h>

#include "format/root/pages.h"
#include "support/sources.h"

static wf_source *open_file(const char *path, const char *tree, const wf_input *inputs, int count) {
    wf_source *source = NULL;
    wf_error err;
    wf_source_request request = {
        .inputs = inputs, .input_count = count, .paths = &path, .path_count = 1, .tree = tree};
    assert_succeeds(wf_source_open(&request, &source, &err), &err);
    return source;
}

// Checks that the caller's memory gets the file's bytes, and that no more of it is used.
static void fetch_and_compare(wf_located *located) {
    uint8_t *memory = malloc(located->size), *own = malloc(located->size);
    wf_error err;
    assert_succeeds(wf_located_fetch(located, memory, &err), &err);
    for (size_t i = 0; i < located->extents.count; i++) {
        const wf_extent *extent = &located->extents.items[i];
        assert_true(extent->bytes >= memory &&
                    extent->bytes + extent->size <= memory + located->size);
        assert_succeeds(wf_input_file_read(extent->file, extent->at, extent->size, own, &err),
                        &err);
        assert_memory_equal(extent->bytes, own, extent->size);
    }
    free(memory);
    free(own);
}

static void baskets_are_located_once_for_all_inputs(void **state) {
    (void)state;
    const wf_input inputs[] = {INPUT("Muon_pt", WF_F32, .open = true),
                               INPUT("Muon_pt", WF_F64, .open = true)};
    wf_source *source = open_file(FIXTURE("muons.root"), NULL, inputs, 2);
    wf_located located;
    assert_int_equal(wf_source_locate(source, 1000, 2500, &located, NULL), WF_OK); // of 1000 each
    const wf_extent *extents = located.extents.items;
    assert_int_equal(located.extents.count, 4);
    assert_int_equal(located.size, extents[0].size + extents[2].size);
    assert_true(extents[0].whole && !extents[2].whole && extents[0].slot != extents[1].slot);
    assert_int_equal(((const wf_root_basket_place *)extents[2].place)->first_entry, 2000);
    fetch_and_compare(&located);
    wf_located_release(source, &located);
    wf_source_close(source);
}

static void the_pages_of_lists_are_certain_for_whole_clusters(void **state) {
    (void)state;
    const wf_input input = INPUT("map._1", WF_F64, .open = true);
    wf_source *source = open_file(FIXTURE("ntuples.root"), "packed", &input, 1);
    uint64_t events = wf_source_events(source), ends = 0;
    wf_located located;
    assert_int_equal(wf_source_locate(source, 0, events, &located, NULL), WF_OK);
    assert_false(located.extents.guessed);
    for (size_t i = 0; i < located.extents.count; i++) {
        const wf_ntuple_page *page = located.extents.items[i].place;
        assert_true(located.extents.items[i].whole);
        if (located.extents.items[i].kind == WF_EXTENT_INDEX_PAGE)
            ends += page[1].first - page->first;
    }
    assert_int_equal(ends, events);
    fetch_and_compare(&located);
    wf_located_release(source, &located);
    assert_int_equal(wf_source_locate(source, events - 1, events, &located, NULL), WF_OK);
    assert_true(located.extents.guessed);
    wf_located_release(source, &located);
    wf_source_close(source);
}

static void other_formats_decline(void **state) {
    (void)state;
    const wf_input input = INPUT("x", WF_F64);
    wf_source *source = open_file(FIXTURE("x.npy"), NULL, &input, 1);
    wf_located located;
    assert_int_equal(wf_source_locate(source, 0, 1, &located, NULL), WF_EDECLINED);
    wf_located_release(source, &located);
    wf_source_close(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(baskets_are_located_once_for_all_inputs),
        cmocka_unit_test(the_pages_of_lists_are_certain_for_whole_clusters),
        cmocka_unit_test(other_formats_decline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
