// chain.c: keeps a window of parts open, so that a chain of any length needs few descriptors and
// little memory. A part that is opened again must have the stamps and fingerprint that it had at
// first.
#include "source/chain.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/thread.h"
#include "format/phrases.h"
#include "io/remote.h"
#include "source/prefetch.h"

static int choose_open_limit(int most) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur / 4 >= (rlim_t)most) return most;
    return (int)(files.rlim_cur / 4) + 1;
}

wf_source *wf_chain_new(const wf_input *inputs, int input_count, int link_count) {
    wf_source *source = malloc(sizeof *source);
    if (!source) return NULL;
    *source = (wf_source){.inputs = inputs,
                          .input_count = input_count,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .opened = PTHREAD_COND_INITIALIZER,
                          .open_limit = link_count > 1 ? choose_open_limit(WF_MOST_OPEN_PARTS) : 1};
    source->links = WF_NEW(&source->arena, wf_link, (size_t)link_count);
    source->open_links = WF_NEW(&source->arena, int, (size_t)link_count);
    bool *present = WF_NEW(&source->arena, bool, (size_t)link_count *(size_t)input_count);
    if (!source->links || !source->open_links || !present) {
        wf_source_close(source);
        return NULL;
    }
    source->link_count = link_count;
    for (int i = 0; i < link_count; i++)
        source->links[i].summary.present = present + (size_t)i * (size_t)input_count;
    return source;
}

wf_status wf_chain_go_online(wf_source *source, const atomic_bool *cancelled, wf_error *err) {
    source->open_limit = choose_open_limit(WF_MOST_OPEN_REMOTE_PARTS);
    source->network = wf_network_new(cancelled);
    source->prefetch = wf_prefetch_new(source);
    return source->network && source->prefetch ? WF_OK : wf_out_of_memory(err);
}

void wf_source_start_run(wf_source *source, uint64_t end) {
    wf_prefetch_forget(source->prefetch);
    wf_prefetch_limit(source->prefetch, end);
}

void wf_source_read_up_to(wf_source *source, uint64_t end) {
    wf_prefetch_limit(source->prefetch, end);
}

static wf_status close_link(void *source, int index, wf_error *err) {
    (void)err;
    wf_part_close(((wf_source *)source)->links[index].part);
    return WF_OK;
}

// To close a remote file may take a round trip.
void wf_source_close(wf_source *source) {
    if (!source) return;
    wf_prefetch_free(source->prefetch);
    wf_in_parallel(source->link_count, source->network ? WF_MOST_CONNECTIONS : 1, close_link,
                   source, NULL);
    wf_network_free(source->network);
    pthread_mutex_destroy(&source->lock);
    pthread_cond_destroy(&source->opened);
    wf_arena_release(&source->arena);
    free(source);
}

void wf_chain_adopt(wf_source *source, int index, wf_part *part) {
    wf_link *link = &source->links[index];
    link->summary.entries = part->entries;
    memcpy(link->summary.fingerprint, part->fingerprint, sizeof part->fingerprint);
    link->may_default = wf_part_may_default(source, part);
    wf_link_judge_fingerprint(link, part);
    bool *present = (bool *)link->summary.present;
    for (int i = 0; i < source->input_count; i++)
        present[i] = part->bindings[i].file || part->bindings[i].skipped ||
                     wf_position_of(&source->inputs[i]);
    if (index < source->open_limit)
        link->part = part;
    else
        wf_part_close(part);
}

wf_status wf_chain_finish(wf_source *source, wf_error *err) {
    for (int i = 0; i < source->link_count; i++) {
        wf_link *link = &source->links[i];
        link->summary.first_event = source->events;
        if (link->summary.entries > INT64_MAX - source->events)
            return wf_fail(err, WF_EDATA, "%s: the chain has 2^63 events or more",
                           link->summary.name);
        source->events += link->summary.entries;
        if (link->part) source->open_links[source->open_count++] = i;
    }
    return WF_OK;
}

wf_status wf_source_check_unchanged(const wf_source *source, wf_error *err) {
    const wf_file_request *file;
    for (const wf_link *link = source->links; link < source->links + source->link_count; link++)
        for (int i = 0; (file = wf_link_file(link, i)); i++)
            if (wf_path_has_changed(file->path, &file->stamp))
                return wf_harmless_failure(wf_fail(err, WF_EDATA, "%s: " WF_CHANGED, file->path),
                                           err);
    return WF_OK;
}

const char *wf_source_friend(const wf_source *source, int part, int index) {
    const wf_link *link = &source->links[part];
    return index < link->friend_count ? link->friends[index].path : NULL;
}

uint64_t wf_source_events(const wf_source *source) { return source->events; }
int wf_source_part_count(const wf_source *source) { return source->link_count; }

const wf_source_part *wf_source_part_at(const wf_source *source, int index) {
    return &source->links[index].summary;
}

int wf_chain_find(const wf_source *source, uint64_t event) {
    int low = 0, high = source->link_count;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        if (source->links[middle].summary.first_event <= event)
            low = middle;
        else
            high = middle;
    }
    return low;
}

// Beyond the limit, takes away the idle part that is farthest from `near`, for the caller to close.
static wf_part *take_surplus(wf_source *source, int near) {
    int *farthest = NULL;
    for (int *at = source->open_links; at < source->open_links + source->open_count; at++)
        if (!source->links[*at].users && (!farthest || abs(*at - near) > abs(*farthest - near)))
            farthest = at;
    if (!farthest) return NULL;
    wf_part *part = source->links[*farthest].part;
    source->links[*farthest].part = NULL;
    *farthest = source->open_links[--source->open_count];
    return part;
}

static wf_status reopen(const wf_link *link, wf_part **out, wf_error *err) {
    wf_part *part;
    WF_TRY(wf_part_open(&link->request, &part, err));
    bool same = part->file_count == link->request.file_count + link->friend_count &&
                !memcmp(part->fingerprint, link->summary.fingerprint, sizeof part->fingerprint);
    for (int i = 0; same && i < part->file_count; i++)
        same = !wf_stamps_differ(&part->files[i].file.stamp, &wf_link_file(link, i)->stamp);
    if (!same) {
        wf_part_close(part);
        return wf_fail(err, WF_EDATA, "%s: " WF_CHANGED, link->summary.name);
    }
    *out = part;
    return WF_OK;
}

wf_status wf_chain_acquire(wf_source *source, int index, const wf_part **out, wf_error *err) {
    wf_link *link = &source->links[index];
    wf_status status = WF_OK;
    pthread_mutex_lock(&source->lock);
    while (link->opening) pthread_cond_wait(&source->opened, &source->lock);
    if (!link->part) {
        link->opening = true;
        pthread_mutex_unlock(&source->lock);
        wf_part *part = NULL;
        status = reopen(link, &part, err);
        pthread_mutex_lock(&source->lock);
        link->opening = false;
        link->part = part;
        if (part) source->open_links[source->open_count++] = index;
        pthread_cond_broadcast(&source->opened);
    }
    if (!status) {
        link->users++;
        *out = link->part;
    }
    wf_part *surplus = source->open_count > source->open_limit ? take_surplus(source, index) : NULL;
    pthread_mutex_unlock(&source->lock);
    wf_part_close(surplus);
    return status;
}

const wf_part *wf_chain_acquire_if_open(wf_source *source, int index) {
    pthread_mutex_lock(&source->lock);
    const wf_part *part = source->links[index].part;
    source->links[index].users += part != NULL;
    pthread_mutex_unlock(&source->lock);
    return part;
}

void wf_chain_release(wf_source *source, int index) {
    pthread_mutex_lock(&source->lock);
    source->links[index].users--;
    pthread_mutex_unlock(&source->lock);
}

void wf_chain_look_ahead(wf_source *source, int index) {
    index += source->open_limit / 4;
    if (index >= source->link_count || source->prefetch) return;
    pthread_mutex_lock(&source->lock);
    bool wanted = !source->links[index].part && !source->links[index].opening;
    pthread_mutex_unlock(&source->lock);
    const wf_part *part;
    // A failure will be met again, and reported, by whoever needs the part.
    if (wanted && wf_chain_acquire(source, index, &part, NULL) == WF_OK)
        wf_chain_release(source, index);
}
