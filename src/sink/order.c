// order.c: a reorder buffer. Whoever brings the next piece writes it, and all that it was holding
// up. A gap between the task's ranges is a piece without rows.
#include <stdlib.h>

#include "sink/sink.h"

enum { FIRST_EVENTS = 1 << 10 }; // until it is known how many rows they make
enum { CHUNK_BYTES = 12 << 20, GPU_CHUNK_BYTES = 32 << 20, RESIDENT_CHUNK_BYTES = 1 << 30 };
enum { MOST_WAITING_BYTES = 128 << 20 };

typedef struct wf_piece {
    struct wf_piece *next;
    wf_range events;
    wf_range completed; // a supplied range that ends here, or an empty one
    size_t bytes;
    wf_text encoded[]; // for each output
} wf_piece;

static uint64_t events_in_chunk(const wf_order *order, size_t event_bytes, bool for_gpu) {
    bool stays = order->sink && order->sink->on_device;
    size_t room = stays ? RESIDENT_CHUNK_BYTES : for_gpu ? GPU_CHUNK_BYTES : CHUNK_BYTES;
    // A core's columns should still be in its cache when they are encoded.
    size_t bounded = order->bounded_bytes * (room == CHUNK_BYTES ? 8 : 1);
    return 1 + room / (event_bytes > bounded ? event_bytes : bounded);
}

void wf_order_open(wf_order *order) {
    order->expected = order->next;
    bool bounded = true;
    for (int i = 0; i < order->module->output_count; i++) {
        const wf_output *output = &order->module->outputs[i];
        bounded &= !output->field_count || output->fills != WF_FILLS_FREELY;
        for (int f = 0; f < output->field_count && output->fills != WF_FILLS_FREELY; f++)
            order->bounded_bytes += wf_shape_bytes(output->fields[f].shape);
    }
    order->most_events = !bounded               ? FIRST_EVENTS
                         : order->bounded_bytes ? events_in_chunk(order, 0, false)
                                                : UINT64_MAX;
    pthread_mutex_init(&order->lock, NULL);
}

static wf_piece *new_piece(const wf_order *order, wf_range events) {
    size_t size = sizeof(wf_piece) + (size_t)order->module->output_count * sizeof(wf_text);
    wf_piece *piece = calloc(1, size);
    if (piece) *piece = (wf_piece){.events = events, .bytes = size};
    return piece;
}

static void free_piece(const wf_order *order, wf_piece *piece) {
    for (int i = 0; i < order->module->output_count; i++) wf_text_release(&piece->encoded[i]);
    free(piece);
}

static void insert(wf_order *order, wf_piece *piece) {
    wf_piece **place = &order->waiting;
    while (*place && (*place)->events.begin <= piece->events.begin) place = &(*place)->next;
    piece->next = *place;
    *place = piece;
    order->waiting_bytes += piece->bytes;
}

static wf_piece *take_first(wf_order *order) {
    wf_piece *piece = order->waiting;
    order->waiting = piece->next;
    order->waiting_bytes -= piece->bytes;
    return piece;
}

void wf_order_close(wf_order *order) {
    while (order->waiting) free_piece(order, take_first(order));
    pthread_mutex_destroy(&order->lock);
}

static wf_status add_blank(wf_order *order, wf_range events, wf_range completed, wf_error *err) {
    wf_piece *piece = new_piece(order, events);
    if (!piece) return wf_out_of_memory(err);
    piece->completed = completed;
    pthread_mutex_lock(&order->lock);
    insert(order, piece);
    pthread_mutex_unlock(&order->lock);
    return WF_OK;
}

wf_status wf_order_expect(wf_order *order, wf_range range, wf_error *err) {
    if (!order->sink) return WF_OK;
    wf_range gap = {order->expected, range.begin};
    order->expected = range.end;
    if (gap.begin < gap.end) WF_TRY(add_blank(order, gap, (wf_range){0}, err));
    if (!order->written) return WF_OK;
    return add_blank(order, (wf_range){range.end, range.end}, range, err);
}

static wf_status encode(const wf_order *order, const wf_rows *rows, wf_piece *piece,
                        wf_error *err) {
    const wf_row_sink *sink = order->sink;
    for (int i = 0; i < order->module->output_count; i++) {
        if (!rows[i].count) continue;
        WF_TRY(sink->encode(sink->context, i, &rows[i], &piece->encoded[i], err));
        piece->bytes += piece->encoded[i].capacity;
    }
    return WF_OK;
}

static wf_status write_piece(const wf_order *order, const wf_piece *piece, wf_error *err) {
    const wf_row_sink *sink = order->sink;
    for (int i = 0; i < order->module->output_count; i++)
        if (piece->encoded[i].size) WF_TRY(sink->write(sink->context, i, &piece->encoded[i], err));
    return piece->completed.end ? order->written(order->context, piece->completed, err) : WF_OK;
}

// Drops the lock while it writes.
static wf_status write_due(wf_order *order, wf_error *err) {
    wf_status status = WF_OK;
    order->writing = true;
    while (!order->abandoned && order->waiting && order->waiting->events.begin == order->next) {
        wf_piece *piece = take_first(order);
        order->next = piece->events.end;
        pthread_mutex_unlock(&order->lock);
        status = write_piece(order, piece, err);
        free_piece(order, piece);
        pthread_mutex_lock(&order->lock);
        order->abandoned |= status != WF_OK;
    }
    order->writing = false;
    return status;
}

wf_status wf_order_receive(wf_order *order, wf_range events, wf_intake *in, wf_error *err) {
    const wf_row_sink *sink = order->sink;
    WF_TRY(wf_intake_start(in, err));
    if (!sink || !in->rows) return WF_OK;
    pthread_mutex_lock(&order->lock);
    bool is_next = order->next == events.begin && !order->writing;
    pthread_mutex_unlock(&order->lock);
    for (int i = 0; i < order->module->output_count; i++) {
        in->rows[i].unwanted = false;
        if (sink->lend) sink->lend(sink->context, i, events, is_next, &in->rows[i]);
    }
    return WF_OK;
}

wf_status wf_order_deliver(wf_order *order, wf_range events, const wf_intake *in, bool from_gpu,
                           wf_error *err) {
    // A row that is appended is larger on its way, in words and with its event, than in its
    // columns.
    size_t bytes = in->bytes;
    for (int i = 0; i < order->module->output_count; i++)
        if (order->module->outputs[i].fills == WF_FILLS_FREELY)
            bytes +=
                in->rows[i].count * wf_row_words(&order->module->outputs[i]) * sizeof(uint64_t);
    order->most_events = events_in_chunk(order, 1 + bytes / (events.end - events.begin), from_gpu);
    if (!order->sink) return WF_OK;
    wf_piece *piece = new_piece(order, events);
    if (!piece) return wf_out_of_memory(err);
    wf_status status = encode(order, in->rows, piece, err);
    if (status) {
        free_piece(order, piece);
        return status;
    }
    pthread_mutex_lock(&order->lock);
    insert(order, piece);
    if (!order->writing) status = write_due(order, err);
    pthread_mutex_unlock(&order->lock);
    return status;
}

uint64_t wf_order_gate(wf_order *order) {
    if (!order->sink) return UINT64_MAX;
    pthread_mutex_lock(&order->lock);
    bool full = !order->abandoned && order->waiting_bytes > MOST_WAITING_BYTES;
    uint64_t gate = full ? order->waiting->events.begin : UINT64_MAX;
    pthread_mutex_unlock(&order->lock);
    return gate;
}

void wf_order_abandon(wf_order *order) {
    pthread_mutex_lock(&order->lock);
    order->abandoned = true;
    pthread_mutex_unlock(&order->lock);
}
