// order.c: a reorder buffer of bounded size. Whoever brings the next piece writes it, and all that
// it was holding up.
#include "run/order.h"

#include <stdlib.h>

enum { MOST_WAITING_BYTES = 128 << 20 };

typedef struct wf_piece {
    struct wf_piece *next;
    uint64_t begin, end;
    size_t bytes;
    wf_text encoded[]; // for each output
} wf_piece;

void wf_order_open(wf_order *order, const wf_row_sink *sink, int output_count,
                   uint64_t first_event) {
    *order = (wf_order){.sink = sink, .output_count = output_count, .next = first_event};
    pthread_mutex_init(&order->lock, NULL);
    pthread_cond_init(&order->advanced, NULL);
}

static void free_piece(const wf_order *order, wf_piece *piece) {
    for (int i = 0; i < order->output_count; i++) wf_text_release(&piece->encoded[i]);
    free(piece);
}

static wf_piece *take_first(wf_order *order) {
    wf_piece *piece = order->waiting;
    order->waiting = piece->next;
    order->waiting_bytes -= piece->bytes;
    return piece;
}

void wf_order_close(wf_order *order) {
    while (order->waiting) free_piece(order, take_first(order));
    pthread_cond_destroy(&order->advanced);
    pthread_mutex_destroy(&order->lock);
}

static wf_status encode(const wf_order *order, const wf_rows *rows, wf_piece *piece,
                        wf_error *err) {
    for (int i = 0; i < order->output_count; i++) {
        if (!rows[i].count) continue;
        WF_TRY(order->sink->encode(order->sink->context, i, &rows[i], &piece->encoded[i], err));
        piece->bytes += piece->encoded[i].capacity;
    }
    return WF_OK;
}

// `next` moves on only after a piece is written, so the lock can be dropped meanwhile: no other
// thread finds its piece due.
static wf_status write_due(wf_order *order, wf_error *err) {
    wf_status status = WF_OK;
    while (!status && !order->abandoned && order->waiting && order->waiting->begin == order->next) {
        wf_piece *piece = take_first(order);
        pthread_mutex_unlock(&order->lock);
        for (int i = 0; i < order->output_count && !status; i++)
            if (piece->encoded[i].size)
                status = order->sink->write(order->sink->context, i, &piece->encoded[i], err);
        pthread_mutex_lock(&order->lock);
        order->next = piece->end;
        order->abandoned |= status != WF_OK;
        free_piece(order, piece);
        pthread_cond_broadcast(&order->advanced);
    }
    return status;
}

wf_status wf_order_deliver(wf_order *order, uint64_t begin, uint64_t end, const wf_rows *rows,
                           wf_error *err) {
    size_t size = sizeof(wf_piece) + (size_t)order->output_count * sizeof(wf_text);
    wf_piece *piece = calloc(1, size);
    if (!piece) return wf_out_of_memory(err);
    piece->begin = begin;
    piece->end = end;
    piece->bytes = size;
    wf_status status = encode(order, rows, piece, err);
    if (status) {
        free_piece(order, piece);
        return status;
    }

    pthread_mutex_lock(&order->lock);
    wf_piece **place = &order->waiting;
    while (*place && (*place)->begin < begin) place = &(*place)->next;
    piece->next = *place;
    *place = piece;
    order->waiting_bytes += piece->bytes;
    status = write_due(order, err);
    while (!order->abandoned && order->next < end && order->waiting_bytes > MOST_WAITING_BYTES)
        pthread_cond_wait(&order->advanced, &order->lock);
    pthread_mutex_unlock(&order->lock);
    return status;
}

void wf_order_abandon(wf_order *order) {
    pthread_mutex_lock(&order->lock);
    order->abandoned = true;
    pthread_cond_broadcast(&order->advanced);
    pthread_mutex_unlock(&order->lock);
}
