// remote.c: the blocks of a remote file that are in memory, or on their way there.
#include <stdlib.h>
#include <string.h>

#include "base/small.h"
#include "base/thread.h"
#include "io/network.h"
#include "io/spool.h"
#include "io/url.h"

enum {
    METADATA_BYTES = 16 << 10, // cost no more time than fewer do
    DOWNLOAD_AHEAD = 16,       // blocks
};

static const double cancellation_period = 0.05;

static const struct {
    const char *scheme;
    const wf_protocol *protocol;
} protocols[] = {{"https", &wf_http},   {"http", &wf_http},    {"davs", &wf_http},
                 {"dav", &wf_http},     {"root", &wf_xrootd},  {"roots", &wf_xrootd},
                 {"xroot", &wf_xrootd}, {"xroots", &wf_xrootd}};

static wf_remote_block **blocks_in(const wf_buffer *buffer) {
    return (wf_remote_block **)buffer->bytes;
}

static wf_status make_room(wf_buffer *blocks, size_t count, wf_error *err) {
    return wf_buffer_reserve(blocks, (count + 1) * sizeof(void *), count * sizeof(void *), err);
}

// The first block that ends beyond `at`.
static size_t find_block(const wf_remote *file, uint64_t at) {
    size_t low = 0;
    for (size_t high = file->block_count; low < high;) {
        size_t middle = (low + high) / 2;
        const wf_wanted_range *range = &blocks_in(&file->blocks)[middle]->range;
        if (range->at + range->size <= at)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void wf_remote_block_drop(wf_remote_block *block) {
    if (--block->users) return;
    wf_remote *file = block->file;
    size_t index = find_block(file, block->range.at);
    wf_remote_block **at = blocks_in(&file->blocks) + index;
    memmove(at, at + 1, (--file->block_count - index) * sizeof(void *));
    if (!file->block_count) file->status = WF_OK;
    free(block);
}

static wf_status insert_block(wf_remote *file, size_t index, uint64_t at, size_t size,
                              wf_error *err) {
    WF_TRY(make_room(&file->blocks, file->block_count, err));
    wf_remote_block *block = malloc(sizeof *block + size),
                    **place = blocks_in(&file->blocks) + index;
    if (!block) return wf_out_of_memory(err);
    *block = (wf_remote_block){file, .range = {at, size, (uint8_t *)(block + 1), 0}};
    memmove(place + 1, place, (file->block_count++ - index) * sizeof(void *));
    *place = block;
    return WF_OK;
}

// Queues a block behind another, or at the head.
static void enqueue(wf_network *network, wf_remote_block *block, wf_remote_block *behind) {
    wf_remote_block **link = behind ? &behind->next : &network->first;
    block->users++;
    block->next = *link;
    *link = block;
    if (!block->next) network->last = block;
}

// Adds the blocks of a range to a lease, in order. Those that a reader waits for jump the queue.
static wf_status lease_range(wf_lease *lease, wf_remote *file, uint64_t at, uint64_t end,
                             bool awaited, wf_error *err) {
    wf_network *network = file->network;
    wf_remote_block *behind = awaited || !network->first ? NULL : network->last;
    for (size_t index = find_block(file, at); at < end; index++) {
        WF_TRY(make_room(&lease->blocks, lease->count, err));
        uint64_t next =
            index < file->block_count ? blocks_in(&file->blocks)[index]->range.at : file->size;
        if (next > at) {
            uint64_t size =
                file->in_metadata && awaited ? wf_larger(end - at, METADATA_BYTES) : end - at;
            size = wf_smaller(wf_smaller(size, WF_LARGEST_RANGE), next - at);
            WF_TRY(wf_network_wake(network, err));
            WF_TRY(insert_block(file, index, at, size, err));
            enqueue(network, blocks_in(&file->blocks)[index], behind);
            behind = blocks_in(&file->blocks)[index];
            lease->bytes += size;
        }
        wf_remote_block *block = blocks_in(&file->blocks)[index];
        blocks_in(&lease->blocks)[lease->count++] = block;
        block->users++;
        at = block->range.at + block->range.size;
    }
    return WF_OK;
}

void wf_lease_extents(wf_lease *lease, const wf_extent *extents, size_t count) {
    for (const wf_extent *extent = extents, *end = extents + count; extent < end;) {
        wf_remote *file = extent->file->remote;
        if (!file) {
            extent++;
            continue;
        }
        pthread_mutex_lock(&file->network->lock);
        for (; extent < end && extent->file->remote == file; extent++)
            lease_range(lease, file, extent->at, wf_smaller(extent->at + extent->size, file->size),
                        false, NULL);
        pthread_mutex_unlock(&file->network->lock);
    }
}

void wf_lease_release(wf_lease *lease) {
    while (lease->count) {
        wf_remote_block *block = blocks_in(&lease->blocks)[--lease->count];
        wf_network *network = block->file->network;
        pthread_mutex_lock(&network->lock);
        wf_remote_block_drop(block);
        pthread_mutex_unlock(&network->lock);
    }
    wf_buffer_release(&lease->blocks);
    *lease = (wf_lease){0};
}

static wf_status await_block(const wf_remote_block *block, wf_error *err) {
    wf_network *network = block->file->network;
    while (block->range.filled < block->range.size) {
        if (block->file->status)
            return wf_fail(err, block->file->status, "%s", block->file->error.message);
        if (network->cancelled && *network->cancelled)
            return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
        wf_wait_until(&network->fetched, &network->lock, wf_now() + cancellation_period);
    }
    return WF_OK;
}

wf_status wf_remote_read(wf_remote *file, uint64_t at, size_t size, uint8_t *into, wf_error *err) {
    wf_lease lease = {0};
    pthread_mutex_lock(&file->network->lock);
    wf_status status = lease_range(&lease, file, at, at + size, true, err);
    if (!status && file->in_metadata && lease.bytes <= METADATA_BYTES)
        status = lease_range(&file->metadata, file, at, at + size, true, err);
    for (size_t i = 0; i < lease.count && !status; i++)
        status = await_block(blocks_in(&lease.blocks)[i], err);
    pthread_mutex_unlock(&file->network->lock);
    for (size_t i = 0, done = 0; i < lease.count && !status; i++) {
        const wf_wanted_range *range = &blocks_in(&lease.blocks)[i]->range;
        size_t skipped = at + done - range->at,
               count = wf_smaller(range->size - skipped, size - done);
        memcpy(into + done, range->bytes + skipped, count);
        done += count;
    }
    wf_lease_release(&lease);
    return status;
}

void wf_remote_end_metadata(wf_remote *file) {
    if (!file) return;
    pthread_mutex_lock(&file->network->lock);
    file->in_metadata = false;
    pthread_mutex_unlock(&file->network->lock);
    wf_lease_release(&file->metadata);
}

void wf_remote_close(wf_remote *file) {
    wf_network *network = file->network;
    wf_remote_end_metadata(file);
    pthread_mutex_lock(&network->lock);
    file->abandoned = true;
    while (file->requests) pthread_cond_wait(&network->fetched, &network->lock);
    for (wf_remote_block **link = &network->first, *block; (block = *link);) {
        if (block->file == file) {
            *link = block->next;
            wf_remote_block_drop(block);
        } else {
            network->last = block;
            link = &block->next;
        }
    }
    pthread_mutex_unlock(&network->lock);
    file->protocol->close(file->state);
    if (file->owns_network) wf_network_free(network);
    wf_buffer_release(&file->blocks);
    free(file);
}

// The first request tells the file's size, and brings its first bytes.
static wf_status fetch_head(wf_remote *file, wf_input_file *spool, wf_error *err) {
    uint8_t head[METADATA_BYTES];
    wf_wanted_range range = {0, sizeof head, head, 0};
    wf_attempt first = {.ranges = &range, .count = 1, .whole = spool};
    WF_TRY(wf_network_request(file, &first, err));
    file->size = first.size;
    file->version = first.version;
    if (!range.filled) return WF_OK;
    WF_TRY(make_room(&file->metadata.blocks, 0, err));
    WF_TRY(insert_block(file, 0, 0, range.filled, err));
    wf_remote_block *block = *blocks_in(&file->blocks);
    memcpy(block->range.bytes, head, block->range.filled = range.filled);
    blocks_in(&file->metadata.blocks)[file->metadata.count++] = block;
    block->users++;
    return WF_OK;
}

wf_status wf_remote_open(wf_network *network, const char *url, wf_input_file *out, wf_error *err) {
    *out = (wf_input_file){.descriptor = -1};
    const wf_protocol *protocol = NULL;
    for (size_t i = 0; i < WF_COUNT_OF(protocols); i++)
        if (wf_url_has_scheme(url, protocols[i].scheme)) protocol = protocols[i].protocol;
    if (!protocol)
        return wf_fail(err, WF_EIO,
                       "a URL must begin with https://, http://, davs://, root:// or file://");
    wf_remote *file = malloc(sizeof *file + strlen(url) + 1);
    if (file)
        *file = (wf_remote){network ? network : wf_network_new(NULL), protocol,
                            .owns_network = !network, .in_metadata = true};
    if (!file || !file->network) return free(file), wf_out_of_memory(err);
    strcpy(file->url, url);
    pthread_mutex_lock(&file->network->lock);
    wf_status status = fetch_head(file, out, err);
    pthread_mutex_unlock(&file->network->lock);
    out->size = file->size;
    out->stamp = (wf_file_stamp){.size = file->size, .modified = file->version};
    if (status || out->descriptor >= 0)
        wf_remote_close(file);
    else
        out->remote = file;
    out->is_spool = out->descriptor >= 0;
    if (status) wf_input_file_close(out);
    return status;
}

static wf_status copy_blocks(const wf_input_file *file, const wf_input_file *spool, uint8_t *bytes,
                             wf_error *err) {
    wf_lease leases[DOWNLOAD_AHEAD] = {0};
    wf_status status = WF_OK;
    for (uint64_t at = 0, ahead = 0; at < file->size && !status; at += WF_LARGEST_RANGE) {
        for (; ahead < at / WF_LARGEST_RANGE + DOWNLOAD_AHEAD; ahead++) {
            wf_lease_release(&leases[ahead % DOWNLOAD_AHEAD]);
            wf_lease_extents(&leases[ahead % DOWNLOAD_AHEAD],
                             &(wf_extent){file, ahead * WF_LARGEST_RANGE, .size = WF_LARGEST_RANGE},
                             1);
        }
        size_t size = wf_smaller(WF_LARGEST_RANGE, file->size - at);
        status = wf_remote_read(file->remote, at, size, bytes, err);
        if (!status) status = wf_spool_write(spool, at, bytes, size, err);
    }
    for (int i = 0; i < DOWNLOAD_AHEAD; i++) wf_lease_release(&leases[i]);
    return status;
}

wf_status wf_remote_download(wf_input_file *file, wf_error *err) {
    if (!file->remote) return WF_OK;
    if (file->size > METADATA_BYTES) wf_remote_end_metadata(file->remote);
    wf_input_file spool;
    WF_TRY(wf_spool_open(&spool, err));
    uint8_t *bytes = malloc(WF_LARGEST_RANGE);
    wf_status status = bytes ? copy_blocks(file, &spool, bytes, err) : wf_out_of_memory(err);
    free(bytes);
    spool.size = file->size;
    spool.stamp = file->stamp;
    wf_input_file_close(file);
    *file = spool;
    return status;
}
