// json.c: the scanner under results and profiles. It must read all that Jansson reads, and alike.
#include <jansson.h>
#include <string.h>

#include "base/json_read.h"
#include "fuzz/fuzz.h"

enum { MOST_LEVELS = 16 }; // within the scanner's limit

static void compare(wf_json ours, json_t *theirs) {
    double number;
    REQUIRE(ours.at && wf_json_is_true(ours) == json_is_true(theirs));
    REQUIRE(wf_json_length(ours) == json_array_size(theirs) + json_object_size(theirs));
    if (json_is_string(theirs)) require_equal(wf_json_text(ours), json_string_value(theirs));
    if (json_is_number(theirs))
        REQUIRE(wf_json_number(ours, &number) && number == json_number_value(theirs));
    size_t index = 0;
    WF_JSON_EACH (item, ours) compare(item, json_array_get(theirs, index++));
    const char *key;
    json_t *member;
    json_object_foreach (theirs, key, member) compare(wf_json_get(ours, key), member);
}

static bool is_shallow(const char *bytes, size_t size) {
    size_t opened = 0;
    for (size_t i = 0; i < size; i++) opened += bytes[i] == '[' || bytes[i] == '{';
    return opened <= MOST_LEVELS;
}

bool fuzz(const char *bytes, size_t size) {
    wf_arena arena = {0};
    wf_json ours;
    bool accepted = SUCCEEDS(wf_json_scan(&arena, bytes, size, &ours, &error), STATUS(EDATA));
    json_t *theirs =
        json_loadb(bytes, size, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, NULL);
    if (theirs && is_shallow(bytes, size) && !memchr(bytes, 0, size)) REQUIRE(accepted);
    if (theirs && accepted) compare(ours, theirs);
    if (accepted && ours.at)
        REQUIRE((wf_json_is_object(ours) || wf_json_is_array(ours)) &&
                wf_json_includes(ours, ours));
    json_decref(theirs);
    wf_arena_release(&arena);
    return accepted;
}
