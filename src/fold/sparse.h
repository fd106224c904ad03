// sparse.h: outputs whose cells depend on the data: those with key axes, and `top`.
//
// Their state in a tally begins with a list of items in rising order, each of a few words: the keys
// of one combination that has occurred, or one of the best fills. Generated code knows nothing of
// that list. It only posts each fill as words, which a device collects.
#ifndef WF_FOLD_SPARSE_H
#define WF_FOLD_SPARSE_H

#include "data/buffer.h"
#include "fold/tally.h"

// ---- Keys

// A key's word orders as the key does. This turns either into the other.
static inline uint64_t wf_key_word(wf_type type, uint64_t key) {
    return wf_type_is_signed(type) ? key ^ UINT64_C(1) << 63 : key;
}

// Each term of a fill is posted as an entry: the word of each key, and then these. Entries with the
// same keys and label add up as 128-bit integers. So that this is exact for any double, the label
// names a band of 32 binades, and the number is in that band's unit: real data are in one or two.
enum { WF_ENTRY_LABEL, WF_ENTRY_LOW, WF_ENTRY_HIGH, WF_ENTRY_WORDS };

// A label is 32 bits: a cell among those of one combination of keys, a role, and a band.
enum { WF_LABEL_ROLE_SHIFT = 7, WF_LABEL_CELL_SHIFT = 10 };
enum {
    WF_BAND_LOWEST = 1,
    WF_BAND_OFFSET = 18,                  // a band's unit is this many bits below that of its plane
    WF_BAND_OF_ONE = WF_BAND_LOWEST + 32, // from 2^-16 up to 2^16, and zero
    WF_BAND_NAN = WF_BAND_LOWEST + 65,    // these three have no number
    WF_BAND_PLUS_INFINITY,
    WF_BAND_MINUS_INFINITY,
    WF_BAND_WHOLE, // its unit is 1
    WF_BAND_BEST   // has a rank and an event, as in totals.h, and keeps the best
};

static inline int wf_band_of(uint64_t label) {
    return (int)label & ((1 << WF_LABEL_ROLE_SHIFT) - 1);
}

// That of the unit of a band of binades.
int wf_band_exponent(int band);

// Gives an output that is still empty these entries, which are sorted by their keys and lie
// `stride` words apart.
wf_status wf_tally_set_entries(wf_tally *, int output, const uint64_t *entries, size_t count,
                               size_t stride, wf_error *err);

// Many entries may stay on a GPU, sorted, and leave their output empty. They do if the job has just
// that one sparse output, and a queue in the buffer's space has had all of its events.
typedef struct wf_entry_list {
    uint64_t events;
    wf_buffer *buffer;
    size_t count, keys; // of the entries there, and of their different keys
} wf_entry_list;

// Gives the sums of an output that is `integer` as WF_I64 or WF_U64, if that holds them all.
bool wf_tally_integers(const wf_tally *, int output, wf_type, uint64_t *out);

// ---- Top

// A fill of `top` is an item of these words, and then its payloads as wf_scalars. The first is the
// complement of its value's rank, so the best items come first.
enum { WF_TOP_PLACE, WF_TOP_EVENT, WF_TOP_ORDINAL, WF_TOP_PAYLOADS };

// The two ways between a value of the output's type and that word. NaN comes before all numbers.
uint64_t wf_top_place(wf_type, wf_scalar value);
wf_scalar wf_top_value(wf_type, uint64_t place);

// ---- Both

static inline int wf_item_words(const wf_output *output) {
    return output->kept ? WF_TOP_PAYLOADS + output->payload_count : wf_key_axes(output);
}

static inline int wf_posted_words(const wf_output *output) {
    return wf_item_words(output) + (output->kept ? 0 : WF_ENTRY_WORDS);
}

bool wf_has_sparse_outputs(const wf_output *, int count);

// Gives an output that is still empty so many items, with empty cells. The caller writes them.
wf_status wf_tally_make_items(wf_tally *, int output, size_t count, uint64_t **items,
                              wf_error *err);
wf_status wf_tally_set_items(wf_tally *, int output, const uint64_t *items, size_t count,
                             wf_error *err);
const uint64_t *wf_tally_items(const wf_tally *, int output, size_t *count);

// Whether an output's items are such as a run could have left.
bool wf_tally_has_sound_items(const wf_tally *, int output);

// Each item has wf_output_cells of its own, and this counts them all.
int32_t wf_tally_cells(const wf_tally *, int output);

// As wf_tally_add, but it may take the memory of `from`, which is then good only for freeing.
wf_status wf_tally_take(wf_tally *into, wf_tally *from, wf_error *err);

// The same for one output, and a tally that has no other.
wf_status wf_tally_take_output(wf_tally *into, int output, wf_tally *from, wf_error *err);

#endif
