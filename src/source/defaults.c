// defaults.c: counts the cells and nulls that take an input's default, in any range of events.
#include "source/defaults.h"

#include <string.h>

#include "base/small.h"
#include "format/arrow/arrow.h"
#include "format/phrases.h"
#include "source/chain.h"

enum { ENTRIES_AT_ONCE = 1 << 16 };

typedef struct finding {
    uint64_t begin, end, count;
} finding;

// Of one input in one link. They rise, and do not overlap.
struct wf_default_counts {
    finding *items;
    size_t count;
};

bool wf_part_may_default(const wf_source *source, const wf_part *part) {
    for (int i = 0; i < source->input_count; i++) {
        const wf_format *format = part->bindings[i].file ? part->bindings[i].file->format : NULL;
        if (source->inputs[i].optional && (format == &wf_csv_format || format == &wf_arrow_format ||
                                           format == &wf_supplied_format))
            return true;
    }
    return false;
}

// The first that ends after the entry.
static size_t find(const struct wf_default_counts *all, uint64_t entry) {
    size_t low = 0, high = all->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->items[middle].end > entry)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// A finding that overlaps another, or for which memory is short, is dropped.
static void insert(wf_arena *arena, struct wf_default_counts *all, finding found) {
    size_t at = find(all, found.begin);
    if (at < all->count && all->items[at].begin < found.end) return;
    if (at && all->items[at - 1].end == found.begin && !all->items[at - 1].count && !found.count) {
        all->items[at - 1].end = found.end;
        return;
    }
    finding *items = wf_arena_grow(arena, all->items, all->count, sizeof found);
    if (!items) return;
    memmove(items + at + 1, items + at, (all->count++ - at) * sizeof found);
    items[at] = found;
    all->items = items;
}

void wf_source_note_defaults(wf_source *source, int index, int input, uint64_t entry,
                             uint64_t entries, uint64_t count) {
    wf_link *link = &source->links[index];
    if (!link->may_default || !source->inputs[input].optional) return;
    pthread_mutex_lock(&source->lock);
    if (!link->findings)
        link->findings =
            WF_NEW(&source->arena, struct wf_default_counts, (size_t)source->input_count);
    if (link->findings)
        insert(&source->arena, &link->findings[input], (finding){entry, entry + entries, count});
    pthread_mutex_unlock(&source->lock);
}

// The next piece of a range, and whether its count is known.
static bool look_up(wf_source *source, const wf_link *link, int input, finding *piece) {
    pthread_mutex_lock(&source->lock);
    const struct wf_default_counts *all = link->findings ? &link->findings[input] : NULL;
    size_t at = all ? find(all, piece->begin) : 0;
    finding next = all && at < all->count ? all->items[at] : (finding){piece->end, piece->end, 0};
    pthread_mutex_unlock(&source->lock);
    if (next.begin > piece->begin) {
        piece->end = wf_smaller(piece->end, next.begin);
        return false;
    }
    piece->end = wf_smaller(piece->end, next.end);
    piece->count = next.count;
    return !next.count || (next.begin == piece->begin && next.end == piece->end);
}

static wf_status decode_again(const wf_source *source, const wf_part_file *file, int input,
                              finding *piece, wf_error *err) {
    void *state = file->format->new_state(source->input_count, NULL);
    if (!state) return wf_out_of_memory(err);
    wf_status status = WF_OK;
    piece->count = 0;
    for (uint64_t at = piece->begin, end; at < piece->end && !status; at = end) {
        uint64_t target = at + wf_smaller(ENTRIES_AT_ONCE, piece->end - at);
        end = wf_smaller(piece->end, file->format->cut(file->selection, at, target));
        wf_stored_values stored = {0};
        status = file->format->decode(file->selection, state, input, at, end, &stored, err);
        piece->count += stored.defaults;
    }
    file->format->free_state(state);
    if (status) wf_error_prefix(err, "%s: ", file->path);
    return status;
}

static wf_status count_anew(wf_source *source, int link, int input, finding *piece, wf_error *err) {
    const wf_part *part;
    WF_TRY(wf_chain_acquire(source, link, &part, err));
    wf_status status = decode_again(source, part->bindings[input].file, input, piece, err);
    wf_chain_release(source, link);
    if (!status)
        wf_source_note_defaults(source, link, input, piece->begin, piece->end - piece->begin,
                                piece->count);
    return status;
}

wf_status wf_source_count_defaults(wf_source *source, int index, int input, uint64_t begin,
                                   uint64_t end, uint64_t *count, wf_error *err) {
    const wf_link *link = &source->links[index];
    if (!link->summary.present[input]) {
        *count += end - begin;
        return WF_OK;
    }
    for (finding piece = {.end = begin}; link->may_default && piece.end < end;
         *count += piece.count) {
        piece = (finding){piece.end, end, 0};
        if (!look_up(source, link, input, &piece))
            WF_TRY(wf_harmless_failure(count_anew(source, index, input, &piece, err), err));
    }
    return WF_OK;
}
