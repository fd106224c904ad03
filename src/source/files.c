// files.c: makes a source of the files that a command line names.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/small.h"
#include "base/thread.h"
#include "format/phrases.h"
#include "io/remote.h"
#include "io/url.h"
#include "source/chain.h"

enum { MOST_OPENERS = 16 };

static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

// Reads PATH or INPUT=PATH. A path that exists wins over the second reading.
static wf_status parse_argument(const wf_source_request *request, const char *argument,
                                wf_file_request *out, wf_error *err) {
    *out = (wf_file_request){argument, .input = -1};
    size_t length = strspn(argument, NAME_CHARACTERS);
    if (length == 0 || argument[length] != '=' || access(argument, F_OK) == 0) return WF_OK;
    char name[256] = "";
    strncat(name, argument, length < sizeof name ? length : sizeof name - 1);
    wf_nearest nearest = {.wanted = name};
    for (int i = 0; i < request->input_count; i++) {
        const char *candidate = request->inputs[i].name;
        wf_nearest_offer(&nearest, candidate);
        if (strncmp(candidate, argument, length) != 0 || candidate[length]) continue;
        *out = (wf_file_request){argument + length + 1, .input = i};
        return *out->path ? WF_OK : wf_fail(err, WF_EUSAGE, "%s needs a file's name", argument);
    }
    wf_error_set(err, "%s is not a file, and the kernel has no input '%s'", WF_SHOWN(argument),
                 name);
    if (nearest.best && err)
        wf_error_set(err, "%s; did you mean '%s'?", err->message, nearest.best);
    return WF_EUSAGE;
}

static int by_input(const void *a, const void *b) {
    return ((const wf_file_request *)a)->input - ((const wf_file_request *)b)->input;
}

// Checks files that are given side by side, and sorts them, since their order means nothing.
static wf_status arrange_side_by_side(const wf_source_request *request, wf_file_request *files,
                                      wf_error *err) {
    qsort(files, (size_t)request->path_count, sizeof *files, by_input);
    if (files[0].input < 0)
        return wf_fail(err, WF_EUSAGE,
                       "%s is not given as INPUT=FILE like the others: files are either chained or "
                       "side by side",
                       WF_SHOWN(files[0].path));
    for (int input = 0, at = 0; input < request->input_count; input++) {
        const wf_input *declared = &request->inputs[input];
        int first = at;
        while (at < request->path_count && files[at].input == input) at++;
        if (at - first > 1)
            return wf_fail(err, WF_EUSAGE, "input '%s' is given two files, %s and %s",
                           declared->name, WF_SHOWN(files[first].path),
                           WF_SHOWN(files[first + 1].path));
        if (at == first && !declared->optional && !declared->level)
            return wf_fail(err, WF_EUSAGE, "input '%s' has no file; add %s=FILE", declared->name,
                           declared->name);
    }
    return WF_OK;
}

static const char *copy(wf_source *source, const char *string) {
    return wf_arena_copy(&source->arena, string, strlen(string));
}

static wf_status name_link(wf_source *source, wf_link *link, wf_error *err) {
    wf_text name = {0};
    for (int i = 0; i < link->request.file_count; i++)
        wf_text_printf(&name, "%s%s", i ? " + " : "", WF_SHOWN(link->request.files[i].path));
    if (!name.failed) link->summary.name = copy(source, name.data ? name.data : "");
    wf_text_release(&name);
    return link->summary.name ? WF_OK : wf_out_of_memory(err);
}

// Gives each link its share of the files, with strings that the source owns.
static wf_status plan_links(wf_source *source, const wf_source_request *request,
                            const wf_file_request *given, wf_error *err) {
    wf_file_request *files = WF_NEW(&source->arena, wf_file_request, (size_t)request->path_count);
    const char *tree = request->tree ? copy(source, request->tree) : NULL;
    const char *csv = request->csv ? copy(source, request->csv) : NULL;
    if (!files || (request->tree && !tree) || (request->csv && !csv)) return wf_out_of_memory(err);
    for (int i = 0; i < request->path_count; i++) {
        files[i] = (wf_file_request){copy(source, given[i].path), .input = given[i].input};
        if (!files[i].path) return wf_out_of_memory(err);
    }
    int share = request->path_count / source->link_count;
    for (int i = 0; i < source->link_count; i++) {
        source->links[i].request = (wf_part_request){request->inputs,
                                                     request->input_count,
                                                     tree,
                                                     files + i * share,
                                                     share,
                                                     request->threads / source->link_count,
                                                     request->formats,
                                                     csv,
                                                     source->network,
                                                     request->friends,
                                                     i};
        WF_TRY(name_link(source, &source->links[i], err));
    }
    return WF_OK;
}

static wf_status keep_units(wf_source *source, wf_link *link, const wf_part *part, wf_error *err) {
    for (int i = 0; i < source->input_count; i++) {
        if (!part->bindings[i].unit) continue;
        if (!link->units)
            link->units = WF_NEW(&source->arena, const char *, (size_t)source->input_count);
        if (!link->units || !(link->units[i] = copy(source, part->bindings[i].unit)))
            return wf_out_of_memory(err);
    }
    return WF_OK;
}

static wf_status check_units(const wf_source *source, int input, wf_error *err) {
    const wf_link *first = NULL;
    for (const wf_link *link = source->links; link < source->links + source->link_count; link++) {
        if (!link->units || !link->units[input]) continue;
        if (!first) first = link;
        if (strcmp(link->units[input], first->units[input]) != 0)
            return wf_fail(err, WF_EDATA,
                           "%s: input '%s' is in %s here, but in %s in %s, and nothing is "
                           "converted; if they are the same unit, give --csv units=any",
                           link->summary.name, source->inputs[input].name, link->units[input],
                           first->units[input], first->summary.name);
    }
    return WF_OK;
}

static wf_status keep_friends(wf_source *source, wf_link *link, const wf_part *part,
                              wf_error *err) {
    for (const wf_part_file *file = part->files; file < part->files + part->file_count; file++) {
        if (!file->friend_path) continue;
        if (!link->friends)
            link->friends = WF_NEW(&source->arena, wf_file_request, (size_t)part->file_count);
        const char *path = copy(source, file->friend_path);
        if (!link->friends || !path) return wf_out_of_memory(err);
        link->friends[link->friend_count++] = (wf_file_request){path, -1, file->file.stamp};
    }
    return WF_OK;
}

static wf_status open_link(void *context, int index, wf_error *err) {
    wf_source *source = context;
    wf_part *part;
    WF_TRY(wf_part_open(&source->links[index].request, &part, err));
    pthread_mutex_lock(&source->lock); // for the arena
    wf_status status = keep_units(source, &source->links[index], part, err);
    if (!status) status = keep_friends(source, &source->links[index], part, err);
    pthread_mutex_unlock(&source->lock);
    wf_chain_adopt(source, index, part);
    return status;
}

static wf_status open_files(const wf_source_request *request, wf_file_request *files,
                            wf_source **out, wf_error *err) {
    bool side_by_side = false, remote = false;
    for (int i = 0; i < request->path_count; i++) {
        WF_TRY(parse_argument(request, request->paths[i], &files[i], err));
        side_by_side |= files[i].input >= 0;
        remote |= wf_is_remote(files[i].path);
    }
    const wf_friend_chains *friends = request->friends;
    if (friends && friends->count && side_by_side)
        return wf_fail(err, WF_EUSAGE, "friends go with a chain, and not with files side by side");
    if (friends) WF_TRY(wf_friend_chains_check(friends, request->path_count, err));
    for (int chain = 0; friends && chain < friends->count; chain++)
        for (int i = 0; i < request->path_count; i++)
            remote |= wf_is_remote(wf_friend_at(friends, chain, i).path);
    if (side_by_side) WF_TRY(arrange_side_by_side(request, files, err));
    wf_source *source =
        wf_chain_new(request->inputs, request->input_count, side_by_side ? 1 : request->path_count);
    if (!source) return wf_out_of_memory(err);
    wf_status status = remote ? wf_chain_go_online(source, request->cancelled, err) : WF_OK;
    if (!status) status = plan_links(source, request, files, err);
    int threads =
        (int)wf_smaller(remote ? WF_MOST_CONNECTIONS : wf_smaller(request->threads, MOST_OPENERS),
                        source->open_limit);
    if (!status) status = wf_in_parallel(source->link_count, threads, open_link, source, err);
    for (int i = 0; i < source->input_count && !status; i++) status = check_units(source, i, err);
    if (!status) status = wf_chain_finish(source, err);
    if (status)
        wf_source_close(source);
    else
        *out = source;
    return status;
}

wf_status wf_source_open(const wf_source_request *request, wf_source **out, wf_error *err) {
    if (request->path_count < 1) return wf_fail(err, WF_EUSAGE, "no input file is given");
    wf_file_request *files = calloc((size_t)request->path_count, sizeof *files);
    if (!files) return wf_out_of_memory(err);
    wf_status status = open_files(request, files, out, err);
    free(files);
    return wf_harmless_failure(status, err);
}
