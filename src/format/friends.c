// friends.c: friends are matched entry by entry, so any doubt about that is an error.
#include "format/friends.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "io/url.h"

void wf_join_start(wf_join *join, const char *path, const wf_format *format,
                   const wf_catalog *catalog) {
    join->catalog = *catalog;
    join->trees[0] = (wf_joined_tree){path, format, *catalog, 0};
    join->count = 1;
}

static const char *concatenate(wf_arena *arena, const char *first, size_t length,
                               const char *second, const char *third) {
    char *text = wf_arena_alloc(arena, length + strlen(second) + strlen(third) + 1, 1);
    stpcpy(stpcpy(mempcpy(text, first, length), second), third);
    return text;
}

static const char *last_name(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static void add_columns(wf_join *join, const wf_catalog *friend, const char *alias) {
    wf_catalog *all = &join->catalog;
    wf_stored_column *columns = WF_NEW(join->arena, wf_stored_column,
                                       (size_t)all->column_count + (size_t) friend->column_count);
    for (int i = 0; i < all->column_count; i++) columns[i] = all->columns[i];
    for (int i = 0; i < friend->column_count; i++) {
        wf_stored_column *column = &columns[all->column_count++];
        *column = friend->columns[i];
        column->alias = column->name;
        column->name = concatenate(join->arena, alias, strlen(alias), ".", column->name);
    }
    all->columns = columns;
    all->lengths = NULL;
    all->units = NULL;
}

static wf_status open_friend(wf_join *join, wf_friend friend, wf_input_file *file, wf_error *err) {
    if (join->count > WF_MOST_FRIENDS)
        return wf_fail(err, WF_EDATA, "a tree may have %d friends", WF_MOST_FRIENDS);
    if (friend.is_elsewhere)
        return wf_fail(err, WF_EIO, "a server is asked only for what the user names");
    wf_joined_tree *tree = &join->trees[join->count];
    *tree = (wf_joined_tree){friend.path, .first = join->catalog.column_count};
    wf_contents contents;
    WF_TRY(wf_format_open(friend.path, join->supplied, join->network, file, join->arena,
                          &tree->format, &contents, err));
    contents.threads = join->threads;
    contents.csv = join->csv;
    contents.beside_others = true;
    WF_TRY(tree->format->catalog(&contents, friend.tree, join->arena, &tree->catalog, err));
    const wf_catalog *own = &tree->catalog;
    if (own->is_indexed)
        return wf_fail(err, WF_EDATA,
                       "it has an index, by which ROOT matches its entries; friends can only be "
                       "read in order");
    if (own->entries != join->catalog.entries)
        return wf_fail(err, WF_EDATA, "it has %" PRIu64 " entries, but must have %" PRIu64,
                       own->entries, join->catalog.entries);
    if (own->column_count && !own->columns[0].name)
        return wf_fail(err, WF_EDATA, "its one array has no name; save it in an .npz");
    add_columns(join, own,
                friend.alias ? friend.alias
                : own->tree  ? last_name(own->tree)
                             : "friend");
    join->count++;
    return WF_OK;
}

wf_status wf_join_friend(wf_join *join, wf_friend friend, wf_input_file *file, wf_error *err) {
    wf_status status = open_friend(join, friend, file, err);
    if (status)
        wf_error_prefix(err, "its %sfriend %s: ", friend.alias ? "recorded " : "",
                        WF_SHOWN(friend.path));
    if (status && friend.alias && err)
        wf_error_set(err, "%s; give --friend FILE in its place, or --friend none", err->message);
    return status;
}

// Files are moved together, so a friend is first looked for beside its tree. A file must not send
// us, and our token, to a server of its choosing.
static void find_file(wf_arena *arena, const char *recorder, wf_friend *friend) {
    const char *name = friend->path,
               *query = recorder + strcspn(recorder, wf_is_remote(recorder) ? "?" : "");
    const char *slash = memrchr(recorder, '/', (size_t)(query - recorder));
    size_t folder = slash ? (size_t)(slash - recorder) + 1 : 0;
    const char *beside = concatenate(arena, recorder, folder, last_name(name), query);
    const char *places[] = {*name == '/' ? name : concatenate(arena, recorder, folder, name, ""),
                            name, beside};
    friend->path = *name ? beside : recorder;
    if (!*name || wf_is_remote(recorder)) return;
    for (size_t i = 0; i < WF_COUNT_OF(places); i++)
        if (!wf_is_remote(places[i]) && access(WF_LOCAL(friend->path = places[i]), F_OK) == 0)
            return;
    friend->path = name;
    friend->is_elsewhere = wf_is_remote(name);
}

static bool is_joined(const wf_join *join, const wf_friend *friend) {
    for (const wf_joined_tree *tree = join->trees; tree < join->trees + join->count; tree++)
        if (strcmp(tree->path, friend->path) == 0 && tree->catalog.tree &&
            strcmp(tree->catalog.tree, friend->tree) == 0)
            return true;
    return false;
}

bool wf_join_next_recorded(wf_join *join, wf_friend *out) {
    for (; join->recorder < join->count; join->recorder++, join->recorded = 0) {
        const wf_joined_tree *tree = &join->trees[join->recorder];
        while (join->recorded < tree->catalog.friend_count) {
            *out = tree->catalog.friends[join->recorded++];
            find_file(join->arena, tree->path, out);
            if (!is_joined(join, out)) return true;
        }
    }
    return false;
}
