// gpu_atomics.h: atomic operations on the totals' 64-bit words, with or without 64-bit atomics.

#define wf_half(word, upper) ((WF_GLOBAL u32 *)(word) + (upper))

// A lock must be released inside the loop that waits for it. Its holder would otherwise wait at the
// loop's end for the rest of its warp, which waits for the lock. The flag that ends the loop is
// volatile, or compilers move the holder's work out.
typedef volatile u32 wf_lock_flag;
#define wf_try_lock(word) (wf_swap_if_32(wf_half(word, 0), 0u, 1u) == 0 && (wf_fence(), 1))
#define wf_unlock(word) (wf_fence(), wf_swap_32(wf_half(word, 0), 0u))

#if WF_WIDE_ATOMICS

// 1 or -1 if the addition makes the signed word wrap round, else 0.
WF_INLINE i32 wf_carry_of(i64 old, i64 amount) {
    const i64 sum = (i64)((u64)old + (u64)amount);
    return ((old ^ sum) & (amount ^ sum)) >= 0 ? 0 : amount < 0 ? -1 : 1;
}

// Returns that carry.
WF_INLINE i32 wf_add_signed(WF_GLOBAL u64 *word, i64 amount) {
    return wf_carry_of((i64)wf_add_64(word, (u64)amount), amount);
}

#define wf_add_unsigned(word, amount) wf_add_64(word, (u64)(amount))
#define wf_get(word) wf_peek_64(word)
#define wf_put(word, value) wf_swap_64(word, (u64)(value))
#define wf_raise(word, value) wf_max_64(word, value)
#define wf_get_raised(word) wf_peek_64(word)

#else

// Half by half. Each carry is seen by the thread that causes it, and so is added exactly once.
WF_INLINE i32 wf_add_signed(WF_GLOBAL u64 *word, i64 amount) {
    u32 upper = (u32)(amount >> 32);
    wf_carry_32(wf_add_32(wf_half(word, 0), (u32)amount), (u32)amount, &upper);
    if (!upper) return 0;
    const u32 old = wf_add_32(wf_half(word, 1), upper), sum = old + upper;
    return (i32)((old ^ sum) & (upper ^ sum)) >= 0 ? 0 : (i32)upper < 0 ? -1 : 1;
}

#define wf_add_unsigned(word, amount) wf_add_signed(word, (i64)(amount))

// These two may tear, unless a lock or the end of a block orders them.
WF_INLINE u64 wf_get(WF_GLOBAL u64 *word) {
    return (u64)wf_peek_32(wf_half(word, 1)) << 32 | wf_peek_32(wf_half(word, 0));
}

WF_INLINE void wf_put(WF_GLOBAL u64 *word, u64 value) {
    wf_swap_32(wf_half(word, 0), (u32)value);
    wf_swap_32(wf_half(word, 1), (u32)(value >> 32));
}

// An atomic maximum, with the next word for a lock. Returns what the word held.
WF_OUTLINE u64 wf_raise(WF_GLOBAL u64 *word, u64 value) {
    u64 held = 0;
    for (wf_lock_flag done = 0; !done;) {
        if (!wf_try_lock(word + 1)) continue;
        held = wf_get(word);
        if (value > held) wf_put(word, value);
        wf_unlock(word + 1);
        done = 1;
    }
    return held;
}

#define wf_get_raised(word) (wf_peek_32(wf_half(word, 1)) ? wf_raise(word, 0) : 0)

#endif

// Sets bits of a word's lower half, which most callers will find set already.
WF_INLINE void wf_set_bits(WF_GLOBAL u64 *word, u32 bits) {
    if ((wf_peek_32(wf_half(word, 0)) & bits) != bits) wf_or_32(wf_half(word, 0), bits);
}
