// gpu_carry.h: a kernel of its own, which turns an accumulator's limbs, and its words in far tiles,
// into the digits of fold/sums.h, and clears them. A thread takes one cell.

#define wf_has_plane(low, high, k) (((k) < 64 ? (low) >> (k) : (high) >> ((k)-64)) & 1)

// What a word at a position adds to a plane.
WF_INLINE i64 wf_part_of(i64 word, i32 position, i32 plane) {
    const i32 above = plane - position / 32, shift = position % 32;
    const i64 upper = word >> (32 - shift);
    return above == 0   ? (i64)((u32)word << shift)
           : above == 1 ? upper & 0xffffffff
           : above == 2 ? upper >> 32
                        : 0;
}

// Each plane in the order's set gets a row of digits, behind the order.
WF_KERNEL void wf_carry(WF_GLOBAL u64 *totals, WF_GLOBAL wf_carry_order *order) {
    const u64 cell = wf_block_number() * WF_BLOCK + wf_thread_number(), cells = order->cells;
    if (cell >= cells) return;
    const u64 at = order->at, low = order->planes[0], high = order->planes[1];
    const i32 end = order->end, far_count = order->far_count;
    WF_GLOBAL u32 *digit = (WF_GLOBAL u32 *)(order + 1) + cell;
    i64 carry = 0;
    for (i32 plane = order->first; plane < end; plane++) {
        if (!wf_has_plane(low, high, plane)) continue;
        WF_GLOBAL u64 *limb = totals + at + plane * cells + cell;
        const i64 word = plane < WF_LIMBS ? (i64)*limb : 0;
        if (word) *limb = 0;
        i64 total = (word & 0xffffffff) + carry;
        for (i32 i = 0; i < far_count; i++) {
            const wf_far_word far = order->far_words[i];
            total += wf_part_of((i64)totals[far.at + cell * far.stride], far.position, plane);
        }
        carry = ((total + 0x80000000l) >> 32) + (word >> 32);
        *digit = (u32)total;
        digit += cells;
        if ((u32)total && !wf_peek_32(order->filled + plane)) wf_or_32(order->filled + plane, 1u);
    }
    for (i32 i = 0; i < far_count; i++)
        totals[order->far_words[i].at + cell * order->far_words[i].stride] = 0;
}
