// visit.c: opens a file for a visitor, and catches its arena's failure.
#include "format/visit.h"

#include "format/phrases.h"
#include "io/url.h"

static wf_status visit_guarded(wf_visit *visit, wf_visitor *visitor, void *context, wf_error *err) {
    jmp_buf on_failure;
    if (setjmp(on_failure)) return wf_out_of_memory(err);
    visit->arena.on_failure = &on_failure;
    wf_status status = wf_format_open(visit->path, visit->supplied, NULL, &visit->file,
                                      &visit->arena, &visit->format, &visit->contents, err);
    visit->contents.csv = visit->csv;
    if (!status) status = visitor(visit, context, err);
    visit->arena.on_failure = NULL;
    return status;
}

wf_status wf_visit_file(const char *path, wf_visitor *visitor, void *context, wf_error *err) {
    return wf_visit_any_file(path, NULL, NULL, visitor, context, err);
}

wf_status wf_visit_any_file(const char *path, const wf_file_format *supplied, const char *csv,
                            wf_visitor *visitor, void *context, wf_error *err) {
    wf_visit visit = {path, supplied, csv, .file.descriptor = -1};
    wf_status status = visit_guarded(&visit, visitor, context, err);
    wf_input_file_close(&visit.file);
    while (visit.friend_count) wf_input_file_close(&visit.friends[--visit.friend_count]);
    wf_arena_release(&visit.arena);
    if (status) wf_error_prefix(err, "%s: ", WF_SHOWN(path));
    return wf_harmless_failure(status, err);
}

static wf_status join_friend(wf_visit *visit, wf_join *join, wf_friend friend, wf_error *err) {
    visit->friends[visit->friend_count] = (wf_input_file){.descriptor = -1};
    wf_status status = wf_join_friend(join, friend, &visit->friends[visit->friend_count++], err);
    if (status) wf_input_file_close(&visit->friends[--visit->friend_count]);
    return status;
}

wf_status wf_visit_catalog(wf_visit *visit, const char *tree, const wf_friend *friends, int count,
                           wf_catalog *out, wf_error *err) {
    WF_TRY(visit->format->catalog(&visit->contents, tree, &visit->arena, out, err));
    wf_join join = {visit->supplied, NULL, visit->csv, .arena = &visit->arena};
    wf_join_start(&join, visit->path, visit->format, out);
    for (int i = 0; friends && i < count; i++) WF_TRY(join_friend(visit, &join, friends[i], err));
    for (wf_friend friend; !friends && wf_join_next_recorded(&join, &friend);)
        join_friend(visit, &join, friend, NULL);
    *out = join.catalog;
    return WF_OK;
}
