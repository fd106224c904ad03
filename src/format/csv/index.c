// index.c: scans all blocks at once, each on the guess that its first line starts a record.
//
// A line end within quotes makes a guess wrong. The block before then ends somewhere else than was
// guessed, and the block is scanned again from there.
#include "format/csv/index.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/small.h"
#include "data/buffer.h"

enum {
    BLOCK_BYTES = 256 << 10,
    USUAL_OVERHANG = 4 << 10, // what is read beyond a block, for its last record
    LONGEST_RECORD = 16 << 20,
    BLOCKS_PER_THREAD = 8,
    MOST_THREADS = 64,
};

#define UNKNOWN UINT64_MAX

typedef struct doubt {
    const char *why; // NULL if there is none
    uint64_t at;
} doubt;

// A block has the records that start within its bytes.
typedef struct scan {
    uint64_t first, next; // where they start and end; `first` is UNKNOWN after a failure
    uint64_t entries;
    uint64_t gap_at, entries_before_gap; // of its first empty line
    doubt doubt, doubt_if_last;          // the first, and that of its last record
    uint8_t hash[WF_FINGERPRINT_BYTES];
} scan;

typedef struct indexing {
    const wf_input_file *file;
    const wf_csv_dialect *dialect;
    scan *scans;
    size_t count;
    atomic_size_t next_block;
} indexing;

// Counts the records that start before `limit`. Returns false, with *at on one, if it is not whole.
// The text at *at lies at `place` in the file.
static bool count_records(const wf_csv_dialect *dialect, const char **at, uint64_t place,
                          const char *limit, const char *end, scan *out) {
    const char *first = *at, *last = NULL, *quote = NULL; // the next, or else the end
    for (const char *next; *at < limit; *at = next) {
        if (*at >= end) return false;
        if (wf_may_be_no_record(dialect, *at)) {
            uint64_t here = place + (uint64_t)(*at - first);
            if ((next = wf_skip_line(dialect, *at, end))) {
                if (out->gap_at != UNKNOWN || !wf_skip_empty_line(dialect, *at)) continue;
                out->gap_at = here;
                out->entries_before_gap = out->entries;
                continue;
            }
            if (!out->doubt.why)
                out->doubt = (doubt){wf_doubt_record(dialect, *at, end, false), here};
        }
        if (!quote || quote < *at) quote = memchr(*at, '"', (size_t)(end - *at));
        if (!quote) quote = end;
        next = (const char *)rawmemchr(*at, dialect->line_end) + 1;
        if (quote < next && !(next = wf_split_record(dialect, *at, end, &(wf_record){0})))
            return false;
        last = *at;
        out->entries++;
    }
    if (last)
        out->doubt_if_last =
            (doubt){wf_doubt_record(dialect, last, end, true), place + (uint64_t)(last - first)};
    return true;
}

// `first` may be UNKNOWN. On WF_EDECLINED the overhang was too short for the record at `next`.
static wf_status scan_block(indexing *x, size_t block, uint64_t first, size_t overhang,
                            wf_buffer *buffer, wf_error *err) {
    uint64_t begin = block * BLOCK_BYTES, limit = wf_smaller(begin + BLOCK_BYTES, x->file->size);
    uint64_t from = begin - (begin > 0);
    size_t size = wf_smaller(limit + overhang, x->file->size) - from;
    scan *out = &x->scans[block];
    *out = (scan){UNKNOWN, .next = first, .gap_at = UNKNOWN};
    WF_TRY(wf_buffer_reserve(buffer, size + 1, 0, err));
    char *text = (char *)buffer->bytes, line_end = x->dialect->line_end;
    WF_TRY(wf_input_file_read(x->file, from, size, text, err));
    wf_fingerprint_add(out->hash, text + (begin - from), limit - begin);
    if (first != UNKNOWN && first >= limit) {
        out->first = first;
        return WF_OK;
    }
    if (from + size == x->file->size) text[size++] = line_end;
    const char *last = memrchr(text, line_end, size);
    if (!last) return WF_EDECLINED;
    if (first == UNKNOWN) first = from + (uint64_t)((char *)rawmemchr(text, line_end) + 1 - text);
    const char *at = text + (first - from);
    bool whole = count_records(x->dialect, &at, first, text + (limit - from), last + 1, out);
    out->next = from + (uint64_t)(at - text);
    if (whole) out->first = first;
    return whole ? WF_OK : WF_EDECLINED;
}

// A failure is met again, and reported, when the guesses are checked.
static void *scan_on_guesses(void *argument) {
    indexing *x = argument;
    wf_buffer buffer = {0};
    for (size_t block; (block = atomic_fetch_add(&x->next_block, 1)) < x->count;)
        scan_block(x, block, UNKNOWN, USUAL_OVERHANG, &buffer, NULL);
    wf_buffer_release(&buffer);
    return NULL;
}

static wf_status scan_from(indexing *x, size_t block, uint64_t first, wf_error *err) {
    wf_buffer buffer = {0};
    wf_status status = WF_EDECLINED;
    for (size_t overhang = USUAL_OVERHANG; status == WF_EDECLINED && overhang <= LONGEST_RECORD;
         overhang *= 8)
        status = scan_block(x, block, first, overhang, &buffer, err);
    wf_buffer_release(&buffer);
    if (status != WF_EDECLINED) return status;
    wf_error_set(err, "a quote is never closed, or the record is longer than 16 MiB");
    wf_csv_prefix_place(x->file, x->dialect, x->scans[block].next, -1, err);
    return WF_EDATA;
}

static wf_status gather_doubts(const indexing *x, wf_csv_index *index, wf_error *err) {
    uint64_t entries = index->blocks[x->count].first_entry;
    index->gap_at = UNKNOWN;
    for (size_t i = 0; i < x->count; i++) {
        const scan *s = &x->scans[i];
        if (index->gap_at == UNKNOWN &&
            index->blocks[i].first_entry + s->entries_before_gap < entries)
            index->gap_at = s->gap_at;
        bool is_last = index->blocks[i + 1].first_entry == entries;
        doubt found = is_last && !s->doubt.why ? s->doubt_if_last : s->doubt;
        if (!found.why) continue;
        wf_error_set(err, "%s", found.why);
        wf_csv_prefix_place(x->file, x->dialect, found.at, -1, err);
        return WF_EDATA;
    }
    return WF_OK;
}

wf_status wf_csv_index_build(const wf_input_file *file, const wf_text_layout *layout, int threads,
                             wf_arena *arena, wf_csv_index *out, wf_error *err) {
    size_t count = (file->size + BLOCK_BYTES - 1) / BLOCK_BYTES;
    indexing x = {file, &layout->dialect, WF_NEW(arena, scan, count), count, .next_block = 1};
    *out = (wf_csv_index){WF_NEW(arena, wf_csv_block, count + 1), .count = count};

    pthread_t helpers[MOST_THREADS];
    size_t wanted =
        wf_smaller(wf_smaller((size_t)threads, MOST_THREADS), count / BLOCKS_PER_THREAD);
    size_t started = 0;
    while (started + 1 < wanted && !pthread_create(&helpers[started], NULL, scan_on_guesses, &x))
        started++;
    scan_on_guesses(&x);
    while (started > 0) pthread_join(helpers[--started], NULL);

    out->blocks[0].at = layout->data_at;
    for (size_t i = 0; i < count; i++) {
        wf_csv_block *block = &out->blocks[i];
        if (i == 0 || x.scans[i].first != block->at) WF_TRY(scan_from(&x, i, block->at, err));
        block[1] = (wf_csv_block){wf_smaller(x.scans[i].next, file->size),
                                  block->first_entry + x.scans[i].entries};
        wf_fingerprint_add(out->fingerprint, x.scans[i].hash, sizeof x.scans[i].hash);
    }
    return gather_doubts(&x, out, err);
}

void wf_csv_prefix_place(const wf_input_file *file, const wf_csv_dialect *dialect, uint64_t at,
                         int column, wf_error *err) {
    char text[16 << 10];
    uint64_t line = 1;
    for (uint64_t done = 0; done < at; done += sizeof text) {
        size_t size = wf_smaller(sizeof text, at - done);
        if (wf_input_file_read(file, done, size, text, NULL)) return;
        line += wf_count_lines(dialect, text, size);
    }
    wf_prefix_place(dialect, line, column, err);
}
