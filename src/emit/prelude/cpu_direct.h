// cpu_direct.h: each lane reads or writes a run of neighbouring values, at an address of its own.
//
// Single values take one load if the lanes' lie side by side. Longer runs are moved a register for
// each lane, and transposed. Idle lanes are sent to a spare run.

#define WF_EACH_OF(k, count, step) _Pragma("GCC unroll 32") for (i32 k = 0; k < (count); k += step)

WF_INLINE void wf_expect(u64 address, u64 ahead) {
    if (WF_PREFETCH && !(__builtin_constant_p(ahead) && !ahead))
        __builtin_prefetch((const void *)(address + ahead), 0, 2);
}

#if WF_LANES == 1
#define wf_as_stored(T, x) ((T)(x))
#define wf_get(T, count, t, run, address, offset, ahead) \
    wf_expect((address) + (offset), ahead);              \
    __builtin_memcpy(run, (const void *)((address) + (offset)), sizeof run)
#define wf_put(T, count, t, run, address, offset) \
    __builtin_memcpy((void *)((address) + (offset)), run, sizeof run)
#else
#define wf_as_stored(T, x) __builtin_convertvector(x, v##T)
#define wf_is_full(mask) (wf_lane_bits(mask) == (1u << WF_LANES) - 1)

// Exchanges the blocks of `by` values that lie off the diagonal.
#define WF_LOWER_BLOCKS(lane, by) ((lane) & (by) ? (lane) - (by) + WF_LANES : (lane))
#define WF_UPPER_BLOCKS(lane, by) ((lane) & (by) ? (lane) + WF_LANES : (lane) + (by))
#define WF_EXCHANGE(T, I, rows, by)                                \
    WF_EACH_OF(r, WF_LANES, 1) {                                   \
        if (r & (by)) continue;                                    \
        const v##T x = rows[r], y = rows[r + (by)];                \
        rows[r] = wf_shuffle(I, x, y, WF_LOWER_BLOCKS, by);        \
        rows[r + (by)] = wf_shuffle(I, x, y, WF_UPPER_BLOCKS, by); \
    }

#define WF_TRANSFERS(T, I)                                                                        \
    typedef T unaligned_##T __attribute__((aligned(1), may_alias));                               \
    WF_INLINE void wf_transpose_##T(v##T *rows) {                                                 \
        WF_EXCHANGE(T, I, rows, 1)                                                                \
        if (WF_LANES > 2) WF_EXCHANGE(T, I, rows, 2 % WF_LANES)                                   \
        if (WF_LANES > 4) WF_EXCHANGE(T, I, rows, 4 % WF_LANES)                                   \
    }                                                                                             \
    WF_INLINE void wf_move_##T(bit puts, i32 count, v##T *run, vu64 address, u64 offset,          \
                               u64 ahead, vbit mask) {                                            \
        const vu64 row = wf_splat(u64, address[0]) + wf_lane_numbers(u64) * sizeof(T);            \
        if (count == 1 && wf_is_full(mask & wf_eq(u64, address, row))) {                          \
            loose_##T *const all = (loose_##T *)(address[0] + offset);                            \
            wf_expect((u64)all, ahead);                                                           \
            if (puts) *all = *run;                                                                \
            if (!puts) *run = *all;                                                               \
            return;                                                                               \
        }                                                                                         \
        u64 at[WF_LANES];                                                                         \
        const u64 spare = (u64)(puts ? wf_spare_runs[1] : wf_spare_runs[0]);                      \
        wf_spill(at, wf_select(u64, mask, address + offset, wf_splat(u64, spare)));               \
        const i32 whole = WF_TRANSPOSES ? count - count % WF_LANES : 0;                           \
        WF_EACH_OF(lane, WF_LANES, count == 1 ? WF_LANES : 1) wf_expect(at[lane], ahead);         \
        WF_EACH_OF(k, whole, WF_LANES) {                                                          \
            if (puts) wf_transpose_##T(run + k);                                                  \
            WF_EACH_OF(lane, WF_LANES, 1) {                                                       \
                loose_##T *const part = (loose_##T *)(at[lane] + k * sizeof(T));                  \
                if (puts) *part = run[k + lane];                                                  \
                if (!puts) run[k + lane] = *part;                                                 \
            }                                                                                     \
            if (!puts) wf_transpose_##T(run + k);                                                 \
        }                                                                                         \
        WF_EACH_OF(k, count, 1) {                                                                 \
            if (k < whole) continue;                                                              \
            if (!puts) run[k] = wf_vector(T, WF_VALUE_AT, unaligned_##T, at, k);                  \
            if (puts) WF_EACH_OF(lane, WF_LANES, 1)((unaligned_##T *)at[lane])[k] = run[k][lane]; \
        }                                                                                         \
    }
#define WF_VALUE_AT(lane, T, at, k) ((const T *)at[lane])[k]

static u64 wf_spare_runs[2][32]; // the first stays 0, and nothing reads the second

// Addresses leave a register sooner by way of memory than lane by lane.
WF_INLINE void wf_spill(u64 *to, vu64 x) {
    *(loose_u64 *)to = x;
    __asm__("" : "+m"(*(loose_u64 *)to));
}

WF_TRANSFERS(i8, i8)
WF_TRANSFERS(u8, i8)
WF_TRANSFERS(i16, i16)
WF_TRANSFERS(u16, i16)
WF_TRANSFERS(i32, i32)
WF_TRANSFERS(u32, i32)
WF_TRANSFERS(i64, i64)
WF_TRANSFERS(u64, i64)
WF_TRANSFERS(f32, i32)
WF_TRANSFERS(f64, i64)

#define wf_get(T, count, t, ...) wf_move_##T(0, count, __VA_ARGS__)
#define wf_put(T, count, t, run, address, offset, mask) \
    wf_move_##T(1, count, run, address, offset, 0, mask)
#endif
