// format.h: what a file format must provide. Adding one takes a file and a row in format.c.
//
// Arenas that are passed in have `on_failure` set. Messages leave the file's name to the caller.
#ifndef WF_FORMAT_FORMAT_H
#define WF_FORMAT_FORMAT_H

#include "base/arena.h"
#include "data/stored.h"
#include "io/extents.h"

enum { WF_FINGERPRINT_BYTES = 16 };

typedef struct wf_tree_name {
    const char *path;    // NULL in a format that has one table and no name for it
    const char *refusal; // NULL, or why it cannot be read
} wf_tree_name;

// What a file holds.
typedef struct wf_contents {
    const wf_tree_name *trees;
    int tree_count;
    const void *detail; // the format's own
    int threads;        // the most that making a catalog may use; the caller sets it
    bool measures;      // a catalog needs the sizes of its columns; the same
    const char *csv;    // NULL, or the options for text; the same
    bool beside_others; // so no row may be passed over on a guess; the same
    const char *format_name;
} wf_contents;

// A tree, or a whole file, with further columns of another's entries.
typedef struct wf_friend {
    const char *path, *tree; // the second is NULL for the default
    const char *alias; // only where a tree records it; its path is then empty for the same file
    bool is_elsewhere; // on a server that only a file names
} wf_friend;

// What one tree holds.
typedef struct wf_catalog {
    const char *tree; // its path, or NULL
    uint64_t entries;
    const wf_stored_column *columns;
    int column_count;
    uint8_t fingerprint[WF_FINGERPRINT_BYTES];
    const void *detail;
    const uint64_t
        *lengths; // NULL, or each column's entries, where `entries` is only the usual number
    const wf_friend *friends; // that it records
    int friend_count;
    bool is_indexed; // as a friend, ROOT would not read it in order
    bool in_memory;  // so there is no file to list
    // Text has no types, and people spell its names loosely. It is read as the inputs, which the
    // caller sets before it selects, declare it.
    bool is_text;
    const char *const *units; // NULL, or by column: NULL, or the unit that the file states
    const char *doubt;        // NULL, or how else text can be read, should it not suit a kernel
    bool converts;            // it, too, is decoded into the declared type and shape
    const wf_input *inputs;
} wf_catalog;

// A catalog can be large and is soon dropped. A selection keeps only what reading needs: it has a
// slot for each input, is never changed, and is shared by all threads. A state is one thread's
// buffers, for any selection with that many slots.
typedef struct wf_format {
    const char *name;
    bool (*recognises)(const uint8_t *head, size_t size);
    wf_status (*open)(const wf_input_file *, wf_arena *, wf_contents *out, wf_error *err);
    // `tree` is NULL for the default.
    wf_status (*catalog)(const wf_contents *, const char *tree, wf_arena *, wf_catalog *out,
                         wf_error *err);
    // `columns` gives each slot's index in the catalog, or -1. The selection goes into the arena.
    wf_status (*select)(const wf_catalog *, const int *columns, int slots, wf_arena *,
                        const void **selection, wf_error *err);
    void (*release)(const void *selection); // may be NULL
    // Where entries from `begin` had best end: beyond it, and near `target`, which the tree holds.
    uint64_t (*cut)(const void *selection, uint64_t begin, uint64_t target);

    // Adds the extents that a slot's entries need, without any I/O. It is NULL in a format that
    // finds its bytes only as it decodes.
    wf_status (*locate)(const void *selection, int slot, uint64_t begin, uint64_t end, wf_extents *,
                        wf_error *err);

    // NULL if memory is short. `fetched` is NULL, or where the thread keeps the extents of the
    // entries that it decodes. Whatever is not among them, decoding reads for itself.
    void *(*new_state)(int slots, const wf_extents *fetched);
    void (*forget)(void *state); // called before a state turns to another selection
    void (*free_state)(void *state);
    // Decodes at least one entry. *out lasts until the state next decodes that slot, or any for
    // other entries, since lists may share their offsets.
    wf_status (*decode)(const void *selection, void *state, int slot, uint64_t begin, uint64_t end,
                        wf_stored_values *out, wf_error *err);
} wf_format;

// The state of a format that needs only buffers.
typedef struct wf_plain_state {
    wf_buffer spare[3];
    const void *kept; // NULL, or that of which spare[0] holds the entries from `begin` up to `end`
    uint64_t begin, end;
    int slot_count;
    struct wf_plain_slot {
        wf_buffer values, offsets;
        wf_flaw flaw;
    } slots[];
} wf_plain_state;

void *wf_plain_new(int slots, const wf_extents *);
void wf_plain_forget(void *state);
void wf_plain_free(void *state);
#define WF_PLAIN_STATE \
    .new_state = wf_plain_new, .forget = wf_plain_forget, .free_state = wf_plain_free

extern const wf_format wf_root_format, wf_npy_format, wf_npz_format, wf_json_format, wf_csv_format;

// Opens a file and recognises its format by its first bytes, among those `supplied`, which may be
// NULL, and then our own. A remote file whose format cannot locate is downloaded. The caller closes
// *file in any case.
wf_status wf_format_open(const char *path, const wf_file_format *supplied, struct wf_network *,
                         wf_input_file *file, wf_arena *, const wf_format **format,
                         wf_contents *out, wf_error *err);

// Hashes `bytes` into a fingerprint, which starts as zeros.
void wf_fingerprint_add(uint8_t fingerprint[WF_FINGERPRINT_BYTES], const void *bytes, size_t size);

// Adds a file's size, and 1 MiB of its bytes, evenly spread.
wf_status wf_fingerprint_sample(const wf_input_file *, wf_arena *, uint8_t *fingerprint,
                                wf_error *);

#endif
