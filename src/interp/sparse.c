// sparse.c: a search tree of ledgers, or a list of fills that is sorted and cut when it is long.
#include "interp/sparse.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>

#include "base/bits.h"
#include "fold/sparse.h"

typedef struct wf_ledger_page {
    const wf_output *output;
    wf_ledger ledger;
    wf_scalar values[]; // the keys; or the value, event, ordinal and payloads
} page;

static int compare_integers(wf_type type, wf_scalar a, wf_scalar b) {
    if (wf_type_is_signed(type)) return ((int64_t)a > (int64_t)b) - ((int64_t)a < (int64_t)b);
    return (a > b) - (a < b);
}

// NaN is above all numbers, and -0 below +0.
static int compare_doubles(double a, double b) {
    if (isnan(a) || isnan(b)) return !isnan(b) - !isnan(a);
    return a == b ? !signbit(a) - !signbit(b) : (a > b) - (a < b);
}

static int by_keys(const void *first, const void *second) {
    const page *a = first, *b = second;
    int order = 0;
    for (int i = 0, k = 0; !order && i < a->output->axis_count; i++) {
        if (a->output->axes[i].kind != WF_AXIS_KEY) continue;
        order = compare_integers(a->output->axes[i].type, a->values[k], b->values[k]);
        k++;
    }
    return order;
}

static int by_value(const page *a, const page *b) {
    wf_type type = a->output->value_type;
    int order = type == WF_F64 ? compare_doubles(wf_double_of_bits(b->values[0]),
                                                 wf_double_of_bits(a->values[0]))
                               : compare_integers(type, b->values[0], a->values[0]);
    for (int i = 1; !order && i < wf_item_words(a->output); i++)
        order = compare_integers(WF_U64, a->values[i], b->values[i]);
    return order;
}

static int in_order(const void *first, const void *second) {
    const page *a = *(page *const *)first, *b = *(page *const *)second;
    return a->output->kept ? by_value(a, b) : by_keys(a, b);
}

static void sort_and_cut(wf_sparse_ledger *book, const wf_output *output) {
    if (book->count) qsort(book->pages, book->count, sizeof(page *), in_order);
    while (output->kept && book->count > (size_t)output->kept) free(book->pages[--book->count]);
}

// There is then room to list it.
static page *new_page(wf_sparse_ledger *book, const wf_output *output) {
    if (book->count == book->room) {
        page **pages = reallocarray(book->pages, 2 * book->room + 16, sizeof(page *));
        if (!pages) return NULL;
        book->pages = pages;
        book->room = 2 * book->room + 16;
    }
    page *fresh = calloc(1, sizeof *fresh + (size_t)wf_item_words(output) * sizeof(wf_scalar));
    if (fresh) fresh->output = output;
    return fresh;
}

static wf_scalar canonical(wf_type type, wf_scalar x) {
    if (type == WF_F32 && isnan(wf_float_of_bits((uint32_t)x))) return WF_NAN_F32;
    return type == WF_F64 && isnan(wf_double_of_bits(x)) ? WF_NAN_F64 : x;
}

wf_status wf_sparse_ledger_fill(wf_sparse_ledger *book, const wf_output *output,
                                const wf_inst *fill, const wf_scalar *slots, uint64_t event,
                                uint64_t ordinal, wf_error *err) {
    page *fresh = new_page(book, output);
    if (!fresh) return wf_out_of_memory(err);
    wf_scalar *next = fresh->values;
    if (output->kept) {
        *next++ = output->value_type == WF_F64
                      ? wf_bits_of_double(wf_ledger_operand(fill, 0, slots))
                      : slots[fill->args[0]->id];
        *next++ = event;
        *next++ = ordinal;
        for (int i = 1; i < fill->arg_count; i++)
            *next++ = canonical(fill->args[i]->type, slots[fill->args[i]->id]);
        book->pages[book->count++] = fresh;
        if (book->count == 2 * (size_t)output->kept) sort_and_cut(book, output);
        return WF_OK;
    }
    for (int i = 0; i < output->axis_count; i++)
        if (output->axes[i].kind == WF_AXIS_KEY) *next++ = slots[fill->args[i]->id];
    page **found = tsearch(fresh, &book->tree, by_keys);
    if (found && *found == fresh) {
        book->pages[book->count++] = fresh;
    } else {
        free(fresh);
    }
    return found ? wf_ledger_fill(&(*found)->ledger, output, fill, slots, event, err)
                 : wf_out_of_memory(err);
}

wf_status wf_sparse_ledger_post(wf_sparse_ledger *book, const wf_output *output, int index,
                                wf_tally *into, wf_error *err) {
    uint64_t *word;
    sort_and_cut(book, output);
    if (!book->count) return WF_OK;
    WF_TRY(wf_tally_make_items(into, index, book->count, &word, err));
    for (size_t i = 0; i < book->count; i++) {
        const wf_scalar *value = book->pages[i]->values;
        for (int k = 0; output->kept && k < wf_item_words(output); k++)
            *word++ = k ? value[k] : wf_top_place(output->value_type, value[k]);
        for (int a = 0; a < output->axis_count; a++)
            if (output->axes[a].kind == WF_AXIS_KEY)
                *word++ = wf_key_word(output->axes[a].type, *value++);
        WF_TRY(wf_ledger_post(&book->pages[i]->ledger, output, index,
                              (int32_t)i * wf_output_cells(output), into, err));
    }
    return WF_OK;
}

static void free_nothing(void *node) { (void)node; }

void wf_sparse_ledger_release(wf_sparse_ledger *book) {
    tdestroy(book->tree, free_nothing);
    for (size_t i = 0; i < book->count; i++) {
        wf_ledger_release(&book->pages[i]->ledger);
        free(book->pages[i]);
    }
    free(book->pages);
    *book = (wf_sparse_ledger){0};
}
