// gpu_carry.h: a kernel of its own, which turns an accumulator's limbs into the digits of
// fold/sums.h, and clears them. A thread takes one cell.

#define wf_has_plane(low, high, k) (((k) < 64 ? (low) >> (k) : (high) >> ((k)-64)) & 1)

// The planes from `first` up to `end` get a row of digits each, if they are in the set. Those below
// WF_LIMBS have limbs. A word for each row, at the start, says whether any of its digits is not 0.
WF_KERNEL void wf_carry(WF_GLOBAL u64 *totals, u64 at, i32 cells, u64 low, u64 high, i32 first,
                        i32 end, WF_GLOBAL u32 *digits) {
    const u32 cell = wf_block_number() * WF_BLOCK + wf_thread_number();
    if (cell >= cells) return;
    i64 carry = 0;
    for (i32 plane = first, row = 0; plane < end; plane++) {
        if (!wf_has_plane(low, high, plane)) continue;
        WF_GLOBAL u64 *limb = totals + at + (u64)plane * cells + cell;
        const i64 word = plane < WF_LIMBS ? (i64)*limb : 0, total = (word & 0xffffffff) + carry;
        if (word) *limb = 0;
        carry = ((total + 0x80000000l) >> 32) + (word >> 32);
        digits[WF_DIGITS + (u64)row * cells + cell] = (u32)total;
        if ((u32)total && !wf_peek_32(digits + row)) wf_or_32(digits + row, 1u);
        row++;
    }
}
