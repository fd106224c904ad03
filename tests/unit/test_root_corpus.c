// test_root_corpus.c: reads files from many writers, and compares with what ROOT and uproot read.
#include <jansson.h>
#include <libdeflate.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "data/convert.h"
#include "format/phrases.h"
#include "support/sources.h"

static const char *corpus_file(const char *name) {
    char relative[256];
    snprintf(relative, sizeof relative, "root/%s", name);
    return shared_data(relative);
}

static const char *string_at(json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static double number_at(json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static bool is_half(json_t *column) { return strcmp(string_at(column, "dtype"), "float16") == 0; }

static wf_shape expected_shape(json_t *column) {
    static const char *const dtypes[] = {"bool",   "int8",  "uint8",  "int16",   "uint16", "int32",
                                         "uint32", "int64", "uint64", "float32", "float64"};
    wf_shape shape = {.open = strcmp(string_at(column, "kind"), "jagged") == 0};
    const char *dtype = is_half(column) ? "float32" : string_at(column, "dtype");
    while (shape.type < WF_F64 && strcmp(dtypes[shape.type], dtype) != 0) shape.type++;
    assert_string_equal(dtypes[shape.type], dtype);
    if (strcmp(string_at(column, "kind"), "fixed") == 0)
        shape.extents[shape.rank++] = (int32_t)number_at(column, "fixed_size");
    return shape;
}

// For short columns of floats, whose sum 128 bits hold exactly.
static void assert_statistics(const whole_column *column, wf_type type, json_t *expected) {
    __int128 sum = 0;
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < column->count; i++) {
        double value;
        wf_convert(WF_F64, &value, type, column->values.data + i * wf_type_size(type), 1);
        sum += (__int128)(value * 0x1p100);
        least = fmin(least, value);
        most = fmax(most, value);
    }
    assert_true(least == number_at(expected, "min"));
    assert_true(most == number_at(expected, "max"));
    assert_true((double)sum * 0x1p-100 == number_at(expected, "sum"));
}

static bool has_checksum(const wf_text *bytes, json_t *column, const char *key) {
    return libdeflate_crc32(0, bytes->data, bytes->size) == number_at(column, key);
}

static void check_column(const char *name, const wf_input *input, const whole_column *column,
                         json_t *expected) {
    json_t *by_root = json_object_get(expected, "root"); // where uproot is wrong
    // uproot rounds a scaled Double32_t in its own way, so only these figures were ROOT's too.
    if (!by_root && strstr(string_at(expected, "typename"), "Double32_t")) by_root = expected;
    if (is_half(expected)) by_root = expected; // its checksum is of 16-bit values
    if (column->count != number_at(expected, "values") ||
        (!by_root && !has_checksum(&column->values, expected, "crc32")) ||
        (input->shape.open && !has_checksum(&column->lengths, expected, "counts_crc32")))
        fail_msg("%s: column %s differs", name, input->name);
    if (by_root) assert_statistics(column, input->shape.type, by_root);
}

enum { MOST_COLUMNS = 40 };

static int check_tree(const char *name, const char *tree, json_t *columns) {
    wf_input inputs[MOST_COLUMNS];
    char *names[MOST_COLUMNS];
    json_t *expected[MOST_COLUMNS], *column;
    const char *path;
    int count = 0;
    json_object_foreach (columns, path, column) {
        assert_true(count < MOST_COLUMNS);
        const char *last = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
        names[count] = strndup(last, strcspn(last, "["));
        inputs[count] = (wf_input){names[count], expected_shape(column),
                                   (const char *const *)&names[count], .column_count = 1};
        expected[count++] = column;
    }
    static const uint64_t steps[] = {UINT64_MAX, 97, 2}; // whole baskets, and pieces of them
    for (size_t s = 0; s < WF_COUNT_OF(steps); s++) {
        if (count && number_at(expected[0], "entries") > 20000.0 * (double)steps[s]) continue;
        whole_column read[MOST_COLUMNS];
        wf_error err;
        assert_succeeds(read_file(corpus_file(name), tree, inputs, count, steps[s], read, &err),
                        &err);
        for (int i = 0; i < count; i++) check_column(name, &inputs[i], &read[i], expected[i]);
        release_columns(read, count);
    }
    for (int i = 0; i < count; i++) free(names[i]);
    return count;
}

static json_t *load_expected(void) {
    json_t *expected = json_load_file(corpus_file("expected.json"), JSON_DECODE_INT_AS_REAL, NULL);
    assert_non_null(expected);
    return expected;
}

static void every_column_matches(void **state) {
    (void)state;
    json_t *expected = load_expected(), *file, *tree;
    const char *name, *path;
    int columns = 0;
    json_object_foreach (json_object_get(expected, "files"), name, file) {
        json_object_foreach (json_object_get(file, "trees"), path, tree) {
            if (!json_object_get(tree, "unreadable")) {
                columns += check_tree(name, path, json_object_get(tree, "columns"));
            } else {
                wf_error err;
                wf_status status = read_file(corpus_file(name), path, NULL, 0, 1, NULL, &err);
                assert_refused(status, WF_EDATA, &err, "from before RNTuple 1.0");
            }
        }
    }
    print_message("compared %d columns\n", columns);
    assert_true(columns > 700);
    json_decref(expected);
}

static wf_shape listed_shape(json_t *column) {
    wf_shape shape = {0};
    shape.is_string = strcmp(string_at(column, "type"), "char") == 0;
    if (shape.is_string) shape.type = WF_I8;
    while (strcmp(wf_spell_type(&shape), string_at(column, "type")) != 0) shape.type++;
    size_t i;
    json_t *extent;
    json_array_foreach (json_object_get(column, "shape"), i, extent) {
        shape.nested += shape.open && json_is_null(extent);
        if (json_is_null(extent))
            shape.open = true;
        else
            shape.extents[shape.rank++] = (int32_t)json_integer_value(extent);
    }
    return shape;
}

// `twin` is NULL, or another file that must give the same values.
static int read_listed_tree(const char *name, json_t *tree, const char *twin) {
    json_t *columns = json_object_get(tree, "columns"), *column;
    if (!columns) return 0;
    wf_input *inputs = test_calloc(json_array_size(columns) + 1, sizeof *inputs);
    whole_column *read = test_calloc(json_array_size(columns) + 1, sizeof *read);
    int count = 0;
    size_t i;
    json_array_foreach (columns, i, column) {
        if (json_object_get(column, "unreadable")) continue;
        wf_input *input = &inputs[count++];
        *input = (wf_input){string_at(column, "name"), listed_shape(column), &input->name,
                            .column_count = 1};
    }
    wf_error err;
    wf_status status = read_file(corpus_file(name), string_at(tree, "name"), inputs, count,
                                 UINT64_MAX, read, &err);
    assert_succeeds(status, &err);
    if (twin) {
        whole_column *again = test_calloc((size_t)count + 1, sizeof *again);
        assert_succeeds(read_file(corpus_file(twin), NULL, inputs, count, 7, again, &err), &err);
        assert_true(count > 0 && same_columns(read, again, count));
        release_columns(again, count);
        test_free(again);
    }
    release_columns(read, count);
    test_free(inputs);
    test_free(read);
    return count;
}

// The TTree that an RNTuple was imported from, if the corpus has it.
static const char *twin_of(const char *name, json_t *tree) {
    if (strcmp(string_at(tree, "name"), "Events") != 0) return NULL;
    return strcmp(name, "nano_dimuon_rntuple.root") == 0 ? "nano_dimuon.root" : NULL;
}

static void whatever_is_listed_as_readable_can_be_read(void **state) {
    (void)state;
    json_t *expected = load_expected(), *file, *tree;
    const char *name;
    int columns = 0;
    json_object_foreach (json_object_get(expected, "files"), name, file) {
        wf_text text = {0};
        wf_error err;
        assert_succeeds(wf_source_list(corpus_file(name), NULL, NULL, NULL, true, &text, &err),
                        &err);
        json_t *listing = json_loads(text.data, 0, NULL);
        assert_true(json_array_size(json_object_get(listing, "trees")) > 0);
        size_t i;
        json_array_foreach (json_object_get(listing, "trees"), i, tree)
            columns += read_listed_tree(name, tree, twin_of(name, tree));
        json_decref(listing);
        wf_text_release(&text);
    }
    print_message("read %d columns\n", columns);
    assert_true(columns > 10000);
    json_decref(expected);
}

static void assert_sum(const char *name, const char *column, bool list, size_t count, double sum) {
    wf_input input = INPUT(column, WF_F64, .open = list);
    whole_column read;
    wf_error err;
    assert_succeeds(read_file(corpus_file(name), NULL, &input, 1, 150, &read, &err), &err);
    assert_int_equal(read.count, count);
    for (size_t i = 0; i < count; i++) sum -= ((const double *)read.values.data)[i];
    assert_true(sum == 0);
    release_columns(&read, 1);
}

static void columns_that_uproot_cannot_read(void **state) {
    (void)state;
    assert_sum("uproot-small-dy-nooffsets.root", "Jet_pt", true, 2165, 68349.8125);
    assert_sum("uproot-small-dy-nooffsets.root", "Jet_jetId", true, 2165, 6224);
    assert_sum("leaves.root", "D32", false, 10, 45); // entry i holds i: once, ten times or i times
    assert_sum("leaves.root", "ArrD32", true, 100, 450);
    assert_sum("leaves.root", "SliD32", true, 45, 285);
}

static void assert_column_refused(const char *name, const char *tree, const char *column,
                                  const char *words) {
    wf_input input = INPUT(column, WF_F32, .open = true);
    whole_column read;
    wf_error err;
    assert_refused(read_file(corpus_file(name), tree, &input, 1, 1, &read, &err), WF_EDATA, &err,
                   words);
}

static void other_types_are_refused_by_name(void **state) {
    (void)state;
    assert_column_refused("uproot-Zmumu.root", NULL, "Type", "'Type' holds a string per entry");
    assert_column_refused("PHYSLITE_example.root", "CollectionTree",
                          "AnalysisJetsAuxDyn.EnergyPerSampling", "holds a list of lists");
    assert_column_refused("uproot-nesteddirs.root", "three/tree", "evt", "its members are columns");
    assert_column_refused("tree_cycles_hist.root", "Events;3", "Jet_pt", "Events;2, Events;1");
}

static void the_newest_cycle_is_the_default(void **state) {
    (void)state;
    const char *path = corpus_file("tree_cycles_hist.root"),
               *trees[] = {NULL, "Events;2", "Events;1"};
    wf_source *sources[3];
    wf_error err;
    for (int i = 0; i < 3; i++)
        assert_succeeds(
            wf_source_open(&(wf_source_request){NULL, 0, &path, 1, trees[i], .threads = 1},
                           &sources[i], &err),
            &err);
    const uint8_t *chosen = wf_source_part_at(sources[0], 0)->fingerprint;
    assert_memory_equal(chosen, wf_source_part_at(sources[1], 0)->fingerprint, 16);
    assert_memory_not_equal(chosen, wf_source_part_at(sources[2], 0)->fingerprint, 16);
    for (int i = 0; i < 3; i++) wf_source_close(sources[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_column_matches),
        cmocka_unit_test(whatever_is_listed_as_readable_can_be_read),
        cmocka_unit_test(columns_that_uproot_cannot_read),
        cmocka_unit_test(other_types_are_refused_by_name),
        cmocka_unit_test(the_newest_cycle_is_the_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
