// store.c: an output's rows in memory.
//
// To map fresh memory, or to allocate it on a GPU, can take longer than to fill it. So a column
// that is given back waits for the next run, unless it is large.
#include "sink/store.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "format/rows_format.h"

enum { MOST_SPARE_BYTES = 64 << 20, MOST_SPARE_BYTES_ON_DEVICE = 1 << 30, WASTEFUL = 8 };

// Outlives its store for as long as any of that one's columns do.
typedef struct spare_pool {
    pthread_mutex_t lock;
    int users;
    bool closed;
    wf_buffer buffers[]; // one for each array
} spare_pool;

typedef struct column_owner {
    spare_pool *pool;
    int first, count; // its arrays
    wf_buffer buffers[2];
} column_owner;

struct wf_row_store {
    const wf_output *output;
    int array_count;
    wf_row_array *arrays;
    wf_buffer *loans; // for each field
    bool *present;    // for each field: a run has filled it, and it has not been taken
    spare_pool *pool;
    wf_range events;
    uint64_t count;
};

wf_status wf_row_store_new(const wf_output *output, wf_row_store **out, wf_error *err) {
    size_t arrays = (size_t)wf_row_array_count(output), fields = (size_t)output->field_count;
    wf_row_store *store = malloc(sizeof *store);
    if (!store) return wf_out_of_memory(err);
    *store = (wf_row_store){output,
                            (int)arrays,
                            calloc(arrays, sizeof *store->arrays),
                            calloc(fields, sizeof *store->loans),
                            calloc(fields, sizeof(bool)),
                            .pool = calloc(1, sizeof(spare_pool) + arrays * sizeof(wf_buffer))};
    if (!store->arrays || !store->loans || !store->present || !store->pool) {
        free(store->pool);
        store->pool = NULL;
        wf_row_store_free(store);
        return wf_out_of_memory(err);
    }
    pthread_mutex_init(&store->pool->lock, NULL);
    store->pool->users = 1;
    *out = store;
    return WF_OK;
}

// Leaves *buffer holding what the pool held, unless the pool takes no more.
static void swap_spare(spare_pool *pool, int array, wf_buffer *buffer) {
    pthread_mutex_lock(&pool->lock);
    if (!pool->closed || !buffer->bytes) {
        wf_buffer held = pool->buffers[array];
        pool->buffers[array] = *buffer;
        *buffer = held;
    }
    pthread_mutex_unlock(&pool->lock);
}

static void retire(spare_pool *pool, int array, wf_buffer *buffer) {
    size_t most = buffer->space ? MOST_SPARE_BYTES_ON_DEVICE : MOST_SPARE_BYTES;
    if (buffer->bytes && buffer->capacity <= most) swap_spare(pool, array, buffer);
    wf_buffer_release(buffer);
}

static int count_user(spare_pool *pool, int change) {
    pthread_mutex_lock(&pool->lock);
    int users = pool->users += change;
    pthread_mutex_unlock(&pool->lock);
    return users;
}

static void leave_pool(spare_pool *pool) {
    if (count_user(pool, -1)) return;
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void wf_row_store_drop(wf_row_store *store) {
    for (int i = 0; i < store->array_count; i++) {
        if (!store->arrays[i].borrowed) retire(store->pool, i, &store->arrays[i].buffer);
        store->arrays[i] = (wf_row_array){0};
    }
    memset(store->present, 0, (size_t)store->output->field_count * sizeof(bool));
}

void wf_row_store_free(wf_row_store *store) {
    if (!store) return;
    if (store->pool) {
        pthread_mutex_lock(&store->pool->lock);
        store->pool->closed = true;
        pthread_mutex_unlock(&store->pool->lock);
        for (int i = 0; i < store->array_count; i++) {
            wf_row_array_release(&store->arrays[i]);
            wf_buffer_release(&store->pool->buffers[i]);
        }
        leave_pool(store->pool);
    }
    free(store->arrays);
    free(store->loans);
    free(store->present);
    free(store);
}

void wf_row_store_borrow(wf_row_store *store, int field, void *values, uint64_t rows) {
    size_t item = wf_shape_bytes(store->output->fields[field].shape);
    store->loans[field] = (wf_buffer){values, values ? rows * item : 0, NULL};
}

const wf_buffer *wf_row_store_loan(const wf_row_store *store, int field) {
    return &store->loans[field];
}

static bool has_fixed_places(const wf_row_store *store) {
    return store->output->fills == WF_FILLS_ONCE;
}

static uint64_t size_of(wf_range events) { return events.end - events.begin; }

// Takes the spare, if it is in the right space.
static void open_array(wf_row_store *store, int index, wf_space *space, bool reuses) {
    wf_buffer *buffer = &store->arrays[index].buffer;
    swap_spare(store->pool, index, buffer);
    if (buffer->space != space || !reuses) wf_buffer_release(buffer);
    buffer->space = space;
}

static wf_status append(wf_row_array *array, const void *bytes, size_t size, wf_error *err) {
    WF_TRY(wf_row_array_add(array, size, err));
    array->size += size;
    return wf_buffer_write(&array->buffer, array->size - size, size, bytes, err);
}

static wf_status take_all_room(wf_row_store *store, int field, wf_error *err) {
    const wf_field *declared = &store->output->fields[field];
    wf_row_array *array = &store->arrays[field];
    size_t item = wf_shape_bytes(declared->shape);
    if (array->borrowed && array->buffer.capacity / item < store->count)
        return wf_fail(
            err, WF_EUSAGE, "the array for '%s' has room for %zu rows, and %s will have %" PRIu64,
            declared->name, array->buffer.capacity / item, store->output->name, store->count);
    if (store->count > SIZE_MAX / 4 / item) return wf_out_of_memory(err);
    WF_TRY(wf_row_array_add(array, store->count * item, err));
    array->size = array->added;
    return WF_OK;
}

wf_status wf_row_store_begin(wf_row_store *store, wf_space *space, wf_range events, wf_error *err) {
    wf_row_store_drop(store);
    bool reuses = size_of(events) >= size_of(store->events) / WASTEFUL;
    store->events = events;
    store->count = has_fixed_places(store) ? size_of(events) : 0;
    for (int f = 0, i = 0; f < store->output->field_count; f++, i++) {
        if (store->output->fields[f].shape.open) {
            open_array(store, i, space, reuses);
            WF_TRY(append(&store->arrays[i++], &(int64_t){0}, sizeof(int64_t), err));
        }
        if (store->loans[f].bytes) {
            store->arrays[i] = (wf_row_array){store->loans[f], .borrowed = true};
            store->arrays[i].buffer.space = space;
        } else {
            open_array(store, i, space, reuses);
        }
        if (has_fixed_places(store)) WF_TRY(take_all_room(store, f, err));
        store->present[f] = true;
    }
    return WF_OK;
}

// A core that compacts writes a little beyond its last row, which no one else's array may suffer.
static bool can_append_in_place(const wf_row_store *store) {
    for (int i = 0; i < store->array_count; i++)
        if (store->arrays[i].borrowed && !store->arrays[i].buffer.space) return false;
    return true;
}

void wf_row_store_lend(wf_row_store *store, wf_range events, bool is_next, wf_rows *rows) {
    if (has_fixed_places(store)) {
        rows->arrays = rows->own + rows->array_count;
        for (int f = 0; f < store->array_count; f++) {
            size_t item = wf_shape_bytes(store->output->fields[f].shape);
            rows->arrays[f] =
                (wf_row_array){store->arrays[f].buffer, (events.begin - store->events.begin) * item,
                               .borrowed = true};
        }
    } else if (is_next && can_append_in_place(store)) {
        rows->arrays = store->arrays;
        for (int i = 0; i < store->array_count; i++) store->arrays[i].added = 0;
    }
}

wf_status wf_row_store_encode(wf_row_store *store, const wf_rows *rows, wf_text *out,
                              wf_error *err) {
    if (!wf_rows_are_lent(rows)) return wf_batch_of_rows(store->output, rows, false, out, err);
    if (has_fixed_places(store)) return WF_OK;
    for (int i = 0; i < store->array_count; i++) store->arrays[i].size += store->arrays[i].added;
    store->count += rows->count;
    return WF_OK;
}

static wf_status append_ends(wf_row_array *array, const char *lengths, size_t rows, int64_t end,
                             wf_error *err) {
    enum { STEP = 1 << 12 };
    int64_t ends[STEP];
    WF_TRY(wf_row_array_add(array, rows * sizeof end, err));
    for (size_t count; rows; rows -= count) {
        count = rows < STEP ? rows : STEP;
        for (size_t i = 0; i < count; i++, lengths += sizeof(int32_t)) {
            int32_t length;
            memcpy(&length, lengths, sizeof length);
            ends[i] = end += length;
        }
        WF_TRY(append(array, ends, count * sizeof end, err));
    }
    return WF_OK;
}

wf_status wf_row_store_write(wf_row_store *store, const wf_text *batch, wf_error *err) {
    const uint64_t *sizes = (const uint64_t *)batch->data;
    uint64_t rows = *sizes++;
    const char *at = (const char *)(sizes + store->array_count);
    wf_row_array *array = store->arrays;
    for (int f = 0; f < store->output->field_count; f++, at += *sizes++) {
        const wf_shape *shape = &store->output->fields[f].shape;
        if (shape->open) {
            int64_t items = (int64_t)(array[1].size / wf_shape_bytes(*shape));
            WF_TRY(append_ends(array++, at, rows, items, err));
            at += *sizes++;
        }
        WF_TRY(append(array++, at, *sizes, err));
    }
    store->count += rows;
    return WF_OK;
}

// A few rows in much memory move to less, and that becomes the spare.
static wf_status hand_over(wf_row_store *store, int index, wf_buffer *out, wf_error *err) {
    wf_row_array *array = &store->arrays[index], small = {0};
    WF_TRY(wf_row_array_add(array, 0, err));
    bool wastes = !array->buffer.space && array->size < array->buffer.capacity / WASTEFUL;
    if (wastes && !append(&small, array->buffer.bytes, array->size, NULL)) {
        retire(store->pool, index, &array->buffer);
        array->buffer = small.buffer;
    }
    *out = array->buffer;
    array->buffer = (wf_buffer){0};
    return WF_OK;
}

wf_status wf_row_store_take(wf_row_store *store, int field, wf_rows_column *out, wf_error *err) {
    const wf_field *fields = store->output->fields;
    if (!store->present[field])
        return wf_fail(err, WF_EUSAGE, "no run has left rows of '%s' since they were last taken",
                       fields[field].name);
    int first = field;
    for (int f = 0; f < field; f++) first += fields[f].shape.open;
    bool open = fields[field].shape.open;
    const wf_row_array *values = &store->arrays[first + open];
    wf_rows_column column = {store->count, values->buffer.bytes, values->size, .device = -1};
    store->present[field] = false;
    if (!values->borrowed) {
        column_owner *owner = column.owner = calloc(1, sizeof *owner);
        if (!owner) return wf_out_of_memory(err);
        *owner = (column_owner){store->pool, first, .count = 1 + open};
        count_user(store->pool, 1);
        wf_status status = hand_over(store, first, &owner->buffers[0], err);
        if (!status && open) status = hand_over(store, first + 1, &owner->buffers[1], err);
        if (status) {
            wf_row_store_give_back(owner);
            return status;
        }
        column.values = owner->buffers[open].bytes;
        if (open) column.offsets = (int64_t *)owner->buffers[0].bytes;
    }
    *out = column;
    return WF_OK;
}

void wf_row_store_give_back(void *opaque) {
    column_owner *owner = opaque;
    if (!owner) return;
    for (int i = 0; i < owner->count; i++)
        retire(owner->pool, owner->first + i, &owner->buffers[i]);
    leave_pool(owner->pool);
    free(owner);
}
