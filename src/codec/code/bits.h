// bits.h: reads numbers and bit streams at any alignment, through the aligned words that GPUs need.
//
// Nothing here checks a bound. The decoders stray no further than WF_STREAM_SLACK before they
// check.

typedef u32 __attribute__((may_alias)) wf_word;
typedef const WF_GLOBAL u8 *wf_bytes;
typedef const WF_GLOBAL wf_word *wf_words;

// 32 bits of high:low, from bit `shift` modulo 32 upwards.
WF_DEVICE u32 wf_funnel(u32 low, u32 high, u32 shift) {
    return (u32)(((u64)high << 32 | low) >> (shift & 31));
}

// A position counts bits from the aligned word in which some bytes start.
WF_DEVICE u32 wf_misalignment(wf_bytes bytes) { return (u32)(u64)bytes & 3; }
WF_DEVICE wf_words wf_words_of(wf_bytes bytes) {
    return (wf_words)(bytes - wf_misalignment(bytes));
}
WF_DEVICE i32 wf_position(wf_bytes bytes, u32 at) { return (i32)(wf_misalignment(bytes) + at) * 8; }

WF_DEVICE u32 wf_bits_at(wf_words words, i32 position) {
    return wf_funnel(words[position >> 5], words[(position >> 5) + 1], (u32)position);
}

WF_DEVICE u32 wf_little16(wf_bytes bytes) { return bytes[0] | (u32)bytes[1] << 8; }
WF_DEVICE u32 wf_big16(wf_bytes bytes) { return (u32)bytes[0] << 8 | bytes[1]; }

WF_DEVICE u32 wf_little32(wf_bytes bytes) {
    return wf_bits_at(wf_words_of(bytes), wf_position(bytes, 0));
}

WF_DEVICE u32 wf_big32(wf_bytes bytes) { return wf_swapped(wf_little32(bytes)); }

WF_DEVICE u64 wf_little64(wf_bytes bytes) {
    return (u64)wf_little32(bytes + 4) << 32 | wf_little32(bytes);
}

WF_DEVICE u64 wf_big64(wf_bytes bytes) { return (u64)wf_big32(bytes) << 32 | wf_big32(bytes + 4); }

// A lane's own place in a stream. It loads each word once, and before it is needed.
typedef struct wf_reader {
    wf_words words;
    i32 position;
    u32 low, high, next;
} wf_reader;

WF_DEVICE void wf_start_forwards(wf_reader *r, wf_words words, i32 position) {
    r->words = words;
    r->position = position;
    r->low = words[position >> 5];
    r->high = words[(position >> 5) + 1];
    r->next = words[(position >> 5) + 2];
}

// The 32 bits from the position upwards.
WF_DEVICE u32 wf_peek(const wf_reader *r) { return wf_funnel(r->low, r->high, (u32)r->position); }

WF_DEVICE void wf_advance(wf_reader *r, u32 count) { // at most 32
    const i32 before = r->position;
    r->position += (i32)count;
    if (!((before ^ r->position) & 32)) return;
    r->low = r->high;
    r->high = r->next;
    r->next = r->words[(r->position >> 5) + 2];
}

WF_DEVICE u32 wf_take(wf_reader *r, u32 count) {
    const u32 bits = wf_low_bits(wf_peek(r), count);
    wf_advance(r, count);
    return bits;
}

// Going backwards, wf_peek gives the 32 bits below the position.
WF_DEVICE void wf_start_backwards(wf_reader *r, wf_words words, i32 position) {
    r->words = words;
    r->position = position;
    r->high = words[position >> 5];
    r->low = words[(position >> 5) - 1];
    r->next = words[(position >> 5) - 2];
}

WF_DEVICE void wf_retreat(wf_reader *r, u32 count) {
    const i32 before = r->position;
    r->position -= (i32)count;
    if (!((before ^ r->position) & 32)) return;
    r->high = r->low;
    r->low = r->next;
    r->next = r->words[(r->position >> 5) - 2];
}
