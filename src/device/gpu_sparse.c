// gpu_sparse.c: tends the one buffer that holds a queue's tables and lists, behind the head of
// emit/prelude/sparse_head.h.
//
// A table stays on the device until it is drained, and is sorted there. An entry cannot overflow
// meanwhile, since that takes 2^43 fills, and a stream drains every few seconds. A list holds the
// fills of one chunk that pass the bar, and the host keeps the best.
#include "device/gpu_sparse.h"

#include <stdlib.h>
#include <string.h>

#include "base/small.h"
#include "base/sort.h"
#include "emit/prelude/sparse_head.h"
#include "fold/collector.h"

enum { WORD = sizeof(uint64_t), TOOL_BLOCK = 256, MOST_IDLE_WORDS = 1 << 25 };
enum { FIRST_SLOTS = 1 << 13, GROWTH = 8, MOST_SLOTS = 1 << 30 };
enum { LEAST_ITEMS = 1 << 15, LEAST_PEAKS = 1 << 10, SCOUTED_SHARE = 12, LIKELY_WORDS = 1 << 13 };

typedef struct part {
    const wf_output *output;
    int index;
    size_t width;      // of an entry or an item, in words
    size_t at, room;   // as in the head
    size_t count;      // of a table's entries
    size_t staged_at;  // of a list, among the pinned words
    wf_collector best; // of a `top`, from earlier chunks
} part;

struct wf_gpu_sparse {
    wf_gpu *gpu;
    const wf_gpu_driver *driver;
    wf_gpu_stream stream;
    wf_gpu_fence fence;
    wf_gpu_kernel tools; // loaded once a table has to grow
    wf_gpu_buffer buffer;
    wf_buffer spare;
    wf_gpu_pinned head, staged;
    size_t head_words, staged_words, words;
    bool is_trial;
    uint64_t birth, events; // since the last drain
    int count;
    part parts[];
};

#define EACH_PART(p, s) for (part *p = (s)->parts; p < (s)->parts + (s)->count; p++) // NOLINT

static size_t head_at(const wf_gpu_sparse *s, const part *p) {
    return WF_SPARSE_HEAD + (size_t)(p - s->parts) * WF_SPARSE_WORDS;
}

static uint64_t *head_of(const wf_gpu_sparse *s, const part *p) {
    return (uint64_t *)s->head.bytes + head_at(s, p);
}

static size_t peaks_of(const part *p) {
    return wf_larger(LEAST_PEAKS, 4 * (size_t)p->output->kept);
}

static wf_status await(wf_gpu_sparse *s, wf_error *err) {
    WF_TRY(s->driver->place(s->gpu, s->stream, &s->fence, err));
    return wf_gpu_await(s->gpu, &s->fence, err);
}

static wf_status fetch(wf_gpu_sparse *s, wf_gpu_buffer from, size_t at, size_t words, size_t to,
                       wf_error *err) {
    return s->driver->download(s->gpu, s->stream, from, at * WORD, words * WORD,
                               (uint64_t *)s->staged.bytes + to, err);
}

static wf_status fetch_head(wf_gpu_sparse *s, wf_error *err) {
    WF_TRY(s->driver->download(s->gpu, s->stream, s->buffer, 0, s->head_words * WORD, s->head.bytes,
                               err));
    return await(s, err);
}

// The host's copy must then stay as it is, until the stream has been waited for.
static wf_status send_head(wf_gpu_sparse *s, int mode, uint64_t since, wf_error *err) {
    uint64_t *all = memset(s->head.bytes, 0, s->head_words * WORD);
    all[WF_SPARSE_MODE] = (uint64_t)mode;
    all[WF_SPARSE_BIRTH] = s->birth << WF_BIRTH_SHIFT;
    all[WF_SPARSE_SINCE] = since << WF_BIRTH_SHIFT;
    all[WF_SPARSE_IS_TRIAL] = s->is_trial;
    EACH_PART (p, s) {
        uint64_t *head = head_of(s, p);
        head[WF_SPARSE_AT] = p->at;
        head[WF_SPARSE_ROOM] = p->room;
        head[WF_SPARSE_PEAKS] = peaks_of(p);
        head[WF_SPARSE_COUNT] = p->count;
        memcpy(head + WF_SPARSE_BAR, p->best.bar, sizeof p->best.bar);
    }
    return s->driver->upload(s->gpu, s->stream, s->buffer, 0, s->head_words * WORD, all, err);
}

static wf_status stage(wf_gpu_sparse *s, size_t words, wf_error *err) {
    if (words <= s->staged_words) return WF_OK;
    s->driver->unpin(s->gpu, s->stream, &s->staged);
    s->staged = (wf_gpu_pinned){0};
    s->staged_words = 0;
    WF_TRY(s->driver->pin(s->gpu, s->stream, (words + words / 8) * WORD, &s->staged, err));
    s->staged_words = words + words / 8;
    return WF_OK;
}

// ---- Tables

typedef struct place {
    wf_gpu_buffer buffer;
    size_t at;
} place;

static wf_status load_tools(wf_gpu_sparse *s, wf_error *err) {
    const wf_target *target = &s->gpu->base.info.target;
    wf_text source = {0};
    bool ready;
    s->tools.block = (int)wf_smaller(TOOL_BLOCK, (uint64_t)target->max_block);
    wf_print_entry_tools(target, s->tools.block, &source);
    wf_status status = wf_text_status(&source, err);
    if (!status)
        status = wf_gpu_obtain(s->gpu, source.data, "wf_entry_tools", WF_COMPILE, &s->tools, &ready,
                               err);
    wf_text_release(&source);
    return status;
}

static wf_status use_tool(wf_gpu_sparse *s, const part *p, int step, place from, place to,
                          size_t count, size_t detail, wf_error *err) {
    if (!s->tools.function) WF_TRY(load_tools(s, err));
    int width = step >= WF_MERGE_ENTRIES ? wf_posted_words(p->output) : (int)p->width;
    wf_gpu_argument arguments[] = {wf_gpu_narrow_argument(step),
                                   wf_gpu_buffer_argument(from.buffer),
                                   wf_gpu_wide_argument(from.at),
                                   wf_gpu_buffer_argument(to.buffer),
                                   wf_gpu_wide_argument(to.at),
                                   wf_gpu_buffer_argument(s->buffer),
                                   wf_gpu_wide_argument(head_at(s, p)),
                                   wf_gpu_narrow_argument((int32_t)count),
                                   wf_gpu_narrow_argument(wf_key_axes(p->output)),
                                   wf_gpu_narrow_argument(width),
                                   wf_gpu_narrow_argument((int32_t)detail)};
    return s->driver->launch(s->gpu, s->stream, &s->tools,
                             (int)((count - 1) / (size_t)s->tools.block + 1), arguments,
                             WF_COUNT_OF(arguments), err);
}

// Gives every part its place in an empty buffer, which is new unless there is one that will do.
static wf_status lay_out(wf_gpu_sparse *s, wf_error *err) {
    size_t words = s->head_words;
    EACH_PART (p, s) {
        p->at = words;
        words += (p->room * p->width + 15) / 16 * 16;
        if (p->room > MOST_SLOTS || words / 2 > UINT32_MAX)
            return wf_fail(err, WF_EDEVICE, "%s cannot hold the keys of '%s'",
                           s->gpu->base.info.name, p->output->name);
    }
    if (!s->buffer || s->words < words) {
        s->driver->release(s->gpu, s->buffer);
        s->buffer = NULL;
        WF_TRY(s->driver->allocate(s->gpu, words * WORD, &s->buffer, err));
        s->words = words;
    }
    return s->driver->zero(s->gpu, s->stream, s->buffer, 0, words * WORD, err);
}

static wf_status move_entries(wf_gpu_sparse *s, wf_gpu_buffer old, const part *before,
                              wf_error *err) {
    WF_TRY(lay_out(s, err));
    EACH_PART (p, s) {
        const part *was = &before[p - s->parts];
        if (p->count)
            WF_TRY(use_tool(s, p, WF_MOVE_ENTRIES, (place){old, was->at}, (place){s->buffer, p->at},
                            was->room, p->room, err));
    }
    WF_TRY(fetch_head(s, err));
    EACH_PART (p, s)
        if (head_of(s, p)[WF_SPARSE_FULL])
            return wf_fail(err, WF_EDEVICE, "too many keys of '%s' have one hash", p->output->name);
    return WF_OK;
}

// `before` has the parts as they lie in the buffer.
static wf_status grow(wf_gpu_sparse *s, const part *before, wf_error *err) {
    wf_gpu_buffer old = s->buffer;
    s->buffer = NULL;
    wf_status status = move_entries(s, old, before, err);
    s->driver->release(s->gpu, old);
    return status;
}

// Leaves the entries sorted, at the start of the pinned words.
static wf_status sort_on_host(wf_gpu_sparse *s, const part *p, wf_error *err) {
    size_t keys = (size_t)wf_key_axes(p->output), width = keys + WF_ENTRY_WORDS;
    size_t list_words = p->count * width, table_words = p->room * p->width;
    WF_TRY(stage(s, list_words + table_words, err));
    WF_TRY(fetch(s, s->buffer, p->at, table_words, list_words, err));
    WF_TRY(await(s, err));
    uint64_t *list = s->staged.bytes, *table = list + list_words, *to = list;
    for (const uint64_t *entry = table; entry < table + table_words; entry += p->width) {
        if (!entry[keys] || to == table) continue;
        for (size_t k = 0; k < keys; k++)
            *to++ = (entry[keys] >> (32 + k) & 1 ? 0 : entry[k]) ^ WF_KEY_SALT;
        to = mempcpy(to, entry + keys, WF_ENTRY_WORDS * sizeof *to);
    }
    wf_sort_records(list, table, p->count, (wf_sorting){(int)width, (int)keys, p->count});
    return WF_OK;
}

// Goes to and fro between the table and a spare buffer, and says where the entries end up.
static wf_status sort_on_device(wf_gpu_sparse *s, const part *p, wf_buffer *spare, place *list,
                                wf_error *err) {
    WF_TRY(wf_buffer_reserve(spare, p->count * (size_t)wf_posted_words(p->output) * WORD, 0, err));
    place other = {s->buffer, p->at};
    *list = (place){spare->bytes, 0};
    WF_TRY(send_head(s, WF_SPARSE_IGNORES, 0, err));
    WF_TRY(use_tool(s, p, WF_PACK_ENTRIES, other, *list, p->room, 0, err));
    for (size_t run = 1; run < p->count; run *= 4) {
        WF_TRY(use_tool(s, p, WF_MERGE_ENTRIES, *list, other, p->count, run, err));
        place merged = other;
        other = *list;
        *list = merged;
    }
    return WF_OK;
}

static wf_status leave_entries(wf_gpu_sparse *s, const part *p, wf_entry_list *out, wf_error *err) {
    place list;
    WF_TRY(sort_on_device(s, p, out->buffer, &list, err));
    if (list.buffer == s->buffer)
        WF_TRY(s->driver->copy(s->gpu, s->stream, list.buffer, list.at * WORD,
                               p->count * (size_t)wf_posted_words(p->output) * WORD,
                               out->buffer->bytes, err));
    WF_TRY(use_tool(s, p, WF_COUNT_KEYS, list, list, p->count, 0, err));
    WF_TRY(fetch_head(s, err));
    out->count = p->count;
    out->keys = head_of(s, p)[WF_SPARSE_KEYS];
    return WF_OK;
}

static wf_status fetch_entries(wf_gpu_sparse *s, const part *p, wf_error *err) {
    if (p->room == FIRST_SLOTS) return sort_on_host(s, p, err);
    size_t words = p->count * (size_t)wf_posted_words(p->output);
    place list;
    WF_TRY(sort_on_device(s, p, &s->spare, &list, err));
    WF_TRY(stage(s, words, err));
    WF_TRY(fetch(s, list.buffer, list.at, words, 0, err));
    return await(s, err);
}

// The next run is likely to be like this one, and is quickest with a table that just suits it.
static wf_status drain_table(wf_gpu_sparse *s, part *p, wf_entry_list *list, wf_tally *into,
                             wf_error *err) {
    size_t count = p->count;
    if (!count) return WF_OK;
    bool stays = list && list->events == s->events && list->buffer->space == s->spare.space &&
                 p->room > FIRST_SLOTS;
    WF_TRY(stays ? leave_entries(s, p, list, err) : fetch_entries(s, p, err));
    WF_TRY(s->driver->zero(s->gpu, s->stream, s->buffer, p->at * WORD, p->room * p->width * WORD,
                           err));
    while (p->room > FIRST_SLOTS && p->room >= 4 * count) p->room /= 2;
    p->count = 0;
    return wf_tally_set_entries(into, p->index, s->staged.bytes, stays ? 0 : count,
                                (size_t)wf_posted_words(p->output), err);
}

// ---- Lists

static void raise_bar(part *p, const uint64_t bar[2]) {
    if (wf_compare_words(bar, p->best.bar, 2) < 0) memcpy(p->best.bar, bar, sizeof p->best.bar);
}

static wf_status stage_lists(wf_gpu_sparse *s, wf_error *err) {
    size_t words = 0;
    EACH_PART (p, s) {
        p->staged_at = words;
        words += p->output->kept ? 2 * p->room * p->width : 0; // half is for sorting
    }
    return stage(s, words, err);
}

// Peaks are the ranks of different fills, so the best fills are no worse than so many of them.
static wf_status scout(wf_gpu_sparse *s, int mode, int32_t events, wf_gpu_launcher *launch,
                       void *context, wf_error *err) {
    WF_TRY(send_head(s, mode, 0, err));
    EACH_PART (p, s)
        if (p->output->kept)
            WF_TRY(s->driver->zero(s->gpu, s->stream, s->buffer, p->at * WORD,
                                   2 * peaks_of(p) * WORD, err));
    WF_TRY(launch(context, events, false, err));
    EACH_PART (p, s)
        if (p->output->kept) WF_TRY(fetch(s, s->buffer, p->at, 2 * peaks_of(p), p->staged_at, err));
    WF_TRY(await(s, err));
    EACH_PART (p, s) {
        if (!p->output->kept) continue;
        uint64_t *places = (uint64_t *)s->staged.bytes + p->staged_at;
        size_t peaks = peaks_of(p), kept = (size_t)p->output->kept;
        for (size_t i = 0; i < peaks; i++) places[i] = ~places[2 * i];
        wf_sort_records(places, places + peaks, peaks, (wf_sorting){1, 1, kept});
        raise_bar(p, (uint64_t[]){places[kept - 1], UINT64_MAX});
    }
    return WF_OK;
}

// Without a bar, a chunk's first events are scouted for one that few of the rest will pass.
static int32_t events_to_scout(wf_gpu_sparse *s, int32_t events) {
    uint64_t most = 0;
    EACH_PART (p, s)
        if (p->output->kept && p->best.bar[0] == UINT64_MAX && (size_t)events > p->room / 2)
            most = wf_larger(most,
                             wf_larger((uint64_t)events / SCOUTED_SHARE,
                                       (uint64_t)events * 4 * (uint64_t)p->output->kept / p->room));
    return (int32_t)most;
}

static size_t likely_words(const part *p) { return wf_smaller(LIKELY_WORDS, p->room * p->width); }

// The first of its words have been fetched. Even a list that overflowed raises the bar.
static wf_status take_list(wf_gpu_sparse *s, part *p, wf_collector *into, wf_error *err) {
    size_t count = wf_smaller(head_of(s, p)[WF_SPARSE_COUNT], p->room), have = likely_words(p);
    if (count * p->width > have) {
        WF_TRY(
            fetch(s, s->buffer, p->at + have, count * p->width - have, p->staged_at + have, err));
        WF_TRY(await(s, err));
    }
    uint64_t *items = (uint64_t *)s->staged.bytes + p->staged_at;
    size_t kept = (size_t)p->output->kept;
    wf_sort_records(items, items + count * p->width, count,
                    (wf_sorting){(int)p->width, (int)p->width, kept});
    WF_TRY(wf_collect(into, &(wf_posted){items, wf_smaller(count, kept), p->width, 1}, err));
    wf_collector_select(into);
    raise_bar(p, into->bar);
    return WF_OK;
}

// A bar knows nothing of ordinals, so if one event has very many equal fills only room will help.
static wf_status learn_from_list(wf_gpu_sparse *s, part *p, wf_error *err) {
    uint64_t before[] = {p->best.bar[0], p->best.bar[1]};
    wf_collector sample = wf_collector_of(p->output);
    wf_status status = take_list(s, p, &sample, err);
    wf_collector_clear(&sample);
    if (!wf_compare_words(before, p->best.bar, 2)) p->room *= 4;
    return status;
}

// ---- Chunks

typedef struct shortage {
    bool of_slots, of_items;
} shortage;

static wf_status collect(wf_gpu_sparse *s, int32_t events, bool again, wf_gpu_launcher *launch,
                         void *context, shortage *found, wf_error *err) {
    s->birth += again;
    WF_TRY(send_head(s, WF_SPARSE_COLLECTS, again ? s->birth : 0, err));
    WF_TRY(launch(context, events, !again, err));
    EACH_PART (p, s)
        if (p->output->kept) WF_TRY(fetch(s, s->buffer, p->at, likely_words(p), p->staged_at, err));
    WF_TRY(fetch_head(s, err));
    *found = (shortage){0};
    EACH_PART (p, s) {
        const uint64_t *head = head_of(s, p);
        if (!p->output->kept) p->count = head[WF_SPARSE_COUNT];
        found->of_slots |= head[WF_SPARSE_FULL] != 0;
        found->of_items |= p->output->kept && head[WF_SPARSE_COUNT] > p->room;
    }
    return WF_OK;
}

static wf_status resize(wf_gpu_sparse *s, part *p, bool is_final, int32_t events, wf_error *err) {
    const uint64_t *head = head_of(s, p);
    if (p->output->kept && is_final) return take_list(s, p, &p->best, err);
    if (p->output->kept)
        return head[WF_SPARSE_COUNT] > p->room ? learn_from_list(s, p, err) : WF_OK;
    size_t likely = 2 * (p->count + (size_t)events), most = GROWTH * p->room;
    if (head[WF_SPARSE_FULL]) {
        do p->room *= 2;
        while (p->room < wf_smaller(likely, most));
    }
    while (p->room < 2 * p->count) p->room *= 2;
    return WF_OK;
}

static wf_status follow_up(wf_gpu_sparse *s, bool is_final, int32_t events, wf_error *err) {
    part *before = s->parts + s->count;
    bool grows = false;
    memcpy(before, s->parts, (size_t)s->count * sizeof *before);
    EACH_PART (p, s) {
        WF_TRY(resize(s, p, is_final, events, err));
        grows |= p->room != before[p - s->parts].room;
    }
    if (is_final || !s->is_trial) return grows ? grow(s, before, err) : WF_OK;
    EACH_PART (p, s) p->count = 0;
    return lay_out(s, err);
}

wf_status wf_gpu_sparse_run(wf_gpu_sparse *s, int32_t events, wf_gpu_launcher *launch,
                            void *context, wf_error *err) {
    int32_t scouted = events_to_scout(s, events);
    if (!s->buffer) WF_TRY(lay_out(s, err));
    s->is_trial = !s->events;
    s->events += (uint64_t)events;
    for (bool again = false, has_scouted_all = false;; again = true) {
        shortage found;
        WF_TRY(stage_lists(s, err));
        if (scouted)
            WF_TRY(scout(s, again ? WF_SPARSE_SCOUTS : WF_SPARSE_SKIMS, scouted, launch, context,
                         err));
        WF_TRY(collect(s, events, again, launch, context, &found, err));
        WF_TRY(follow_up(s, !found.of_slots && !found.of_items, events, err));
        if (!found.of_slots && !found.of_items) return WF_OK;
        scouted = found.of_items && !has_scouted_all ? events : 0;
        has_scouted_all |= found.of_items;
    }
}

wf_status wf_gpu_sparse_ignore(wf_gpu_sparse *s, wf_error *err) {
    return send_head(s, WF_SPARSE_IGNORES, 0, err);
}

wf_gpu_buffer wf_gpu_sparse_buffer(const wf_gpu_sparse *s) { return s->buffer; }

// The parts keep their sizes, and the next chunk lays them out again.
static void release_memory(wf_gpu_sparse *s) {
    wf_buffer_release(&s->spare);
    s->driver->release(s->gpu, s->buffer);
    s->driver->unpin(s->gpu, s->stream, &s->staged);
    s->buffer = NULL;
    s->staged = (wf_gpu_pinned){0};
    s->words = s->staged_words = 0;
}

wf_status wf_gpu_sparse_drain(wf_gpu_sparse *s, wf_entry_list *list, wf_tally *into,
                              wf_error *err) {
    EACH_PART (p, s)
        WF_TRY(p->output->kept ? wf_collector_drain(&p->best, into, p->index, err)
                               : drain_table(s, p, list, into, err));
    s->birth = s->events = 0;
    if (s->words <= MOST_IDLE_WORDS) return WF_OK;
    WF_TRY(await(s, err));
    release_memory(s);
    return WF_OK;
}

wf_status wf_gpu_sparse_open(const wf_plan *plan, wf_gpu_stream stream, wf_gpu_sparse **out,
                             wf_error *err) {
    const wf_module *module = plan->module;
    size_t count = 0;
    for (int i = 0; i < module->output_count; i++)
        count += wf_output_is_sparse(&module->outputs[i]);
    // With room behind the parts for a copy of them.
    wf_gpu_sparse *s = *out = calloc(1, sizeof *s + 2 * count * sizeof(part));
    if (!s) return wf_out_of_memory(err);
    s->gpu = (wf_gpu *)plan->device;
    s->driver = s->gpu->driver;
    s->stream = stream;
    s->spare.space = &plan->device->space;
    for (int i = 0; i < module->output_count; i++) {
        const wf_output *output = &module->outputs[i];
        if (!wf_output_is_sparse(output)) continue;
        s->parts[s->count++] = (part){
            output, i, (size_t)(output->kept ? wf_item_words(output) : wf_gpu_entry_words(output)),
            .room = output->kept ? wf_larger(LEAST_ITEMS, 8 * (size_t)output->kept) : FIRST_SLOTS,
            .best = wf_collector_of(output)};
    }
    s->head_words = WF_SPARSE_HEAD + count * WF_SPARSE_WORDS;
    return s->driver->pin(s->gpu, stream, s->head_words * WORD, &s->head, err);
}

void wf_gpu_sparse_close(wf_gpu_sparse *s) {
    if (!s) return;
    EACH_PART (p, s) wf_collector_clear(&p->best);
    release_memory(s);
    s->driver->unpin(s->gpu, s->stream, &s->head);
    s->driver->remove(s->gpu, &s->fence);
    s->driver->unload(s->gpu, &s->tools);
    free(s);
}
