// network.c: threads that take blocks from a queue, many to a request, and try again what fails.
#include "io/network.h"

#include <math.h>
#include <stdlib.h>

#include "base/thread.h"

enum {
    REQUEST_BYTES = 2 << 20,
    FEW_RANGES = 8, // where a server takes no more, gaps are cheaper than requests
    WIDEST_GAP = 128 << 10,
    USUAL_TIMEOUT = 30,
};

static const double first_pause = 0.05, longest_pause = 5;

int wf_network_timeout(void) {
    const char *text = getenv("WARPFOLD_TIMEOUT");
    long seconds = text ? strtol(text, NULL, 10) : 0;
    return seconds > 0 && seconds <= UINT16_MAX ? (int)seconds : USUAL_TIMEOUT;
}

wf_network *wf_network_new(const atomic_bool *cancelled) {
    wf_network *network = malloc(sizeof *network);
    if (network)
        *network = (wf_network){cancelled, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                PTHREAD_COND_INITIALIZER, .most_ranges = WF_MOST_RANGES};
    return network;
}

void wf_network_free(wf_network *network) {
    if (!network) return;
    pthread_mutex_lock(&network->lock);
    network->closing = true;
    pthread_cond_broadcast(&network->queued);
    pthread_mutex_unlock(&network->lock);
    while (network->thread_count) pthread_join(network->threads[--network->thread_count], NULL);
    while (network->spare_count)
        wf_http_disconnect(network->spare_connections[--network->spare_count]);
    free(network);
}

static wf_status attempt(wf_remote *file, wf_attempt *a, wf_error *err) {
    wf_network *network = file->network;
    void *connection =
        network->spare_count ? network->spare_connections[--network->spare_count] : NULL;
    a->connection = &connection;
    pthread_mutex_unlock(&network->lock);
    wf_status status = file->protocol->fetch(&file->state, &network->lock, a, err);
    pthread_mutex_lock(&network->lock);
    a->connection = NULL;
    if (connection && network->spare_count < WF_MOST_CONNECTIONS)
        network->spare_connections[network->spare_count++] = connection;
    else
        wf_http_disconnect(connection);
    return status;
}

static size_t bytes_filled(const wf_attempt *a) {
    size_t bytes = 0;
    for (int i = 0; i < a->count; i++) bytes += a->ranges[i].filled;
    return bytes;
}

static wf_status check_reply(const wf_remote *file, wf_attempt *a, size_t before, wf_error *err) {
    if (a->whole) return WF_OK;
    if ((a->size && a->size != file->size) ||
        (a->version && file->version && a->version != file->version))
        return wf_fail(err, WF_EDATA, WF_CHANGED);
    a->may_pass = true;
    return bytes_filled(a) > before
               ? WF_OK
               : wf_fail(err, WF_EIO, "the server sends other bytes than were asked for");
}

wf_status wf_network_request(wf_remote *file, wf_attempt *out, wf_error *err) {
    wf_network *network = file->network;
    size_t before = bytes_filled(out), filled[WF_MOST_RANGES] = {0};
    for (int i = 0; i < out->count; i++) filled[i] = out->ranges[i].filled;
    out->url = file->url;
    out->for_metadata = file->in_metadata;
    out->timeout = wf_network_timeout();
    out->abandoned = out->whole && network->cancelled ? network->cancelled : &file->abandoned;
    double pause = first_pause, deadline = wf_now() + out->timeout;
    for (int tries = 1; !*out->abandoned; tries++, pause = fmin(2 * pause, longest_pause)) {
        wf_attempt a = *out;
        wf_status status = attempt(file, &a, err);
        if (!status) status = check_reply(file, &a, before, err);
        if (!status) return *out = a, WF_OK;
        for (int i = 0; i < a.count; i++) a.ranges[i].filled = filled[i];
        if (a.whole) wf_input_file_close(a.whole);
        if (*a.abandoned) break;
        if (status != WF_EIO) return status;
        if (a.too_many_ranges) return WF_EDECLINED;
        // Threads that failed together do not return together.
        double until =
            wf_now() + fmax(fmin(a.pause, a.timeout), pause * (1 + fmod(wf_now() * 1e6, 1)));
        if (!a.may_pass || (tries > 1 && until > deadline)) {
            if (tries > 1 && err) wf_error_set(err, "%s (%d attempts)", err->message, tries);
            return status;
        }
        while (wf_now() < until && !*a.abandoned)
            wf_wait_until(&network->fetched, &network->lock, fmin(until, wf_now() + first_pause));
    }
    return wf_fail(err, WF_ECANCELLED, "the run was cancelled");
}

// Takes the blocks of one request from the head of the queue, in the order of their file.
static int take_blocks(wf_network *network, uint64_t gap, wf_remote_block **blocks) {
    int count = 0, ranges = 0;
    size_t bytes = 0;
    for (wf_remote_block *block;
         (block = network->first) && count < WF_MOST_RANGES && bytes < REQUEST_BYTES;) {
        bool wanted = block->users > 1 && !block->file->status;
        if (wanted && count) {
            const wf_wanted_range *last = &blocks[count - 1]->range;
            if (block->file != blocks[0]->file || block->range.at < last->at) break;
            if (block->range.at > last->at + last->size + gap && ++ranges == network->most_ranges)
                break;
        }
        network->first = block->next;
        if (wanted) bytes += block->range.size;
        if (wanted)
            blocks[count++] = block;
        else
            wf_remote_block_drop(block);
    }
    return count;
}

// What a reply leaves out goes back to the head of the queue.
static void fetch_blocks(wf_network *network, uint64_t gap, wf_remote_block **blocks, int count) {
    wf_remote *file = blocks[0]->file;
    wf_wanted_range ranges[WF_MOST_RANGES];
    for (int i = 0; i < count; i++) ranges[i] = blocks[i]->range;
    wf_error err;
    int most = network->most_ranges, done = 0;
    file->requests++;
    wf_status status =
        wf_network_request(file, &(wf_attempt){.ranges = ranges, .count = count, .gap = gap}, &err);
    if (status && status != WF_EDECLINED && !file->status) {
        file->status = status;
        file->error = err;
    }
    for (int i = count; i-- > 0;) {
        blocks[i]->range.filled = ranges[i].filled;
        done += ranges[i].filled == ranges[i].size;
        if (ranges[i].filled == ranges[i].size || file->status || file->abandoned) {
            wf_remote_block_drop(blocks[i]);
            continue;
        }
        blocks[i]->next = network->first;
        if (!network->first) network->last = blocks[i];
        network->first = blocks[i];
    }
    if (status == WF_EDECLINED) most = (most < count ? most : count) / 4;
    if (!status && done && done < count) most = done;
    if (most < network->most_ranges) network->most_ranges = most ? most : 1;
    file->requests--;
    pthread_cond_broadcast(&network->fetched);
}

static void *attend(void *opaque) {
    wf_network *network = opaque;
    pthread_mutex_lock(&network->lock);
    for (network->idle_threads--; !network->closing;) {
        wf_remote_block *blocks[WF_MOST_RANGES];
        uint64_t gap = network->most_ranges <= FEW_RANGES ? WIDEST_GAP : 0;
        int count = take_blocks(network, gap, blocks);
        if (network->first) wf_network_wake(network, NULL);
        if (count) {
            fetch_blocks(network, gap, blocks, count);
        } else {
            network->idle_threads++;
            pthread_cond_wait(&network->queued, &network->lock);
            network->idle_threads--;
        }
    }
    pthread_mutex_unlock(&network->lock);
    return NULL;
}

wf_status wf_network_wake(wf_network *network, wf_error *err) {
    pthread_cond_signal(&network->queued);
    if (network->idle_threads || network->thread_count == WF_MOST_CONNECTIONS) return WF_OK;
    wf_status status =
        wf_thread_start(&network->threads[network->thread_count], attend, network, err);
    if (!status) network->thread_count++, network->idle_threads++;
    return network->thread_count ? WF_OK : status;
}
