// gang.h: the vector vocabulary that is the same for every instruction set.
//
// A register holds WF_LANES events, whatever their type: 64-bit values fill it, and 32-bit values
// fill half. The instruction set's prelude, which comes next, has masks and all that depends on
// them.

#define WF_VECTOR(T)                                                   \
    typedef T v##T __attribute__((vector_size(WF_LANES * sizeof(T)))); \
    typedef v##T loose_##T __attribute__((aligned(1), may_alias));
WF_VECTOR(i8)
WF_VECTOR(u8)
WF_VECTOR(i16)
WF_VECTOR(u16)
WF_VECTOR(i32)
WF_VECTOR(u32)
WF_VECTOR(i64)
WF_VECTOR(u64)
WF_VECTOR(f32)
WF_VECTOR(f64)

// The vector {f(0, …), f(1, …), …}.
#define WF_LANES_2(f, n, ...) f(n, __VA_ARGS__), f(n + 1, __VA_ARGS__)
#define WF_LANES_4(f, n, ...) WF_LANES_2(f, n, __VA_ARGS__), WF_LANES_2(f, n + 2, __VA_ARGS__)
#define WF_LANES_8(f, n, ...) WF_LANES_4(f, n, __VA_ARGS__), WF_LANES_4(f, n + 4, __VA_ARGS__)
#define WF_LANES_N(count) WF_LANES_##count
#define WF_LANES_OF(count) WF_LANES_N(count)
#define wf_vector(T, f, ...) ((v##T){WF_LANES_OF(WF_LANES)(f, 0, __VA_ARGS__)})

#define WF_SAME(lane, x) x
#define WF_PLUS(lane, x) (x) + (lane)
#define WF_ITEM(lane, array, places) (array)[(u32)places[lane]]
#define WF_APPLY_1(lane, f, x) f(x[lane])
#define WF_APPLY_2(lane, f, x, y) f((x)[lane], (y)[lane])
#define WF_APPLY_3(lane, f, x, y, z) f(x[lane], y[lane], z[lane])

#if __GNUC__ < 9 && !defined(__clang__)
#define WF_ELEMENT(lane, x) (x)[lane]
#define __builtin_convertvector(x, type)                           \
    ({                                                             \
        const __auto_type unconverted = x;                         \
        (type){WF_LANES_OF(WF_LANES)(WF_ELEMENT, 0, unconverted)}; \
    })
#endif

// Lane i of the result is lane f(i, by) of x and y together. I is an integer of their size.
#ifdef __clang__
#define wf_shuffle(I, x, y, f, by) __builtin_shufflevector(x, y, WF_LANES_OF(WF_LANES)(f, 0, by))
#else
#define wf_shuffle(I, x, y, f, by) __builtin_shuffle(x, y, wf_vector(I, f, by))
#endif

#define wf_splat(T, x) wf_vector(T, WF_SAME, x)
#define wf_lane_numbers(T) wf_vector(T, WF_PLUS, 0)
#define wf_lane(T, x, lane) (x)[lane]
#define wf_by_lane(T, f, x, y) wf_vector(T, WF_APPLY_2, f, x, y)
#define wf_as_u64(x) ((vu64)(x))
#define wf_as_f64(x) ((vf64)(x))
#define wf_abs_vf32(x) ((vf32)((vu32)(x) << 1 >> 1))
#define wf_abs_vf64(x) ((vf64)((vu64)(x) & (~0ul >> 1)))
#define wf_any(mask) (wf_lane_bits(mask) != 0)

#define wf_select(T, mask, x, y) wf_select_##T(mask, x, y)
#define wf_select_bit(mask, x, y) (((mask) & (x)) | (~(mask) & (y)))
#define wf_select_i32(mask, x, y) ((vi32)wf_select_f32(mask, (vf32)(x), (vf32)(y)))
#define wf_select_u32(mask, x, y) ((vu32)wf_select_f32(mask, (vf32)(x), (vf32)(y)))
#define wf_select_i64(mask, x, y) ((vi64)wf_select_f64(mask, (vf64)(x), (vf64)(y)))
#define wf_select_u64(mask, x, y) ((vu64)wf_select_f64(mask, (vf64)(x), (vf64)(y)))

#define wf_positions(t, r) (wf_lane_numbers(i32) + ((t)->position + (r)*WF_LANES))
#define wf_events(t, r) (wf_lane_numbers(u64) + ((t)->first_event + (t)->position + (r)*WF_LANES))
#define wf_offsets(t, input, ahead, r) \
    (*(const loose_i32 *)(wf_stream(i32, t, input) + (ahead) + (r)*WF_LANES))
#define wf_columns(stored, T, t, input, r)                                                         \
    __builtin_convertvector(*(const loose_##stored *)(wf_stream(stored, t, input) + (r)*WF_LANES), \
                            v##T)

// Where the lanes of register r have their elements `index` of a gang's array.
#define wf_lane_places(index, r) \
    ((vi32)((vu32)(index)*WF_GANG + wf_lane_numbers(u32) + (r)*WF_LANES))

// Idle lanes read element 0. Plain loads are as quick as gather instructions on most processors.
#define wf_gather wf_gather_inline
#define wf_gather_inline(T, array, index, mask)                            \
    ({                                                                     \
        const vi32 places = wf_select(i32, mask, index, wf_splat(i32, 0)); \
        wf_vector(T, WF_ITEM, array, places);                              \
    })

// The same where each lane's index is one more than its neighbour's. That of an idle first lane may
// be negative.
#define wf_gather_run(stored, T, array, first, mask)                          \
    ({                                                                        \
        const stored *run = (array) + ((i64)((first) + WF_LANES) - WF_LANES); \
        __builtin_prefetch((const u8 *)run + 2048);                           \
        __builtin_expect(wf_lane_bits(mask) == (1 << WF_LANES) - 1, 1)        \
            ? __builtin_convertvector(*(const loose_##stored *)run, v##T)     \
            : __builtin_convertvector(wf_load_some(stored, run, mask), v##T); \
    })

#define WF_ITEM_OR_ZERO(lane, from, bits) (bits >> (lane)&1 ? (from)[lane] : 0)
#define wf_load_some(T, from, mask) wf_vector(T, WF_ITEM_OR_ZERO, from, wf_lane_bits(mask))

// The same for one part of each event's pair, such as a complex number, if the events are in order.
#define WF_OF_PAIR(lane, low, high, part) \
    (2 * (lane) < WF_LANES ? low : high)[(2 * (lane) + (part)) % WF_LANES]
#define wf_gather_part(stored, part, T, array, index, mask)                                      \
    (__builtin_expect(wf_lane_bits(mask) == (1 << WF_LANES) - 1, 1)                              \
         ? ({                                                                                    \
               const loose_##stored *pairs = (const void *)((array) + (u32)(index)[0] - (part)); \
               const v##stored low = pairs[0], high = pairs[1];                                  \
               __builtin_prefetch((const u8 *)pairs + 2048 + 64 * (part));                       \
               __builtin_convertvector(wf_vector(stored, WF_OF_PAIR, low, high, part), v##T);    \
           })                                                                                    \
         : wf_gather(T, array, index, mask))

// The same for an array of 128 bytes at most.
#define wf_look_up(T, array, count, index, mask) wf_gather(T, array, index, mask)

#define wf_gather_or_zero(T, array, index, mask) \
    wf_select(T, mask, wf_gather(T, array, index, mask), wf_splat(T, 0))

typedef struct wf_gang_twins {
    vf64 first, second;
} wf_gang_twins;

// Twins are a table's, so idle lanes get zeros, and not the subnormals that its header would give.
#define wf_gather_twins(array, index, mask)                                           \
    ({                                                                                \
        const wf_gang_twins both =                                                    \
            wf_load_twins(array, wf_select(i32, mask, index, wf_splat(i32, 0)));      \
        (wf_gang_twins){wf_or_zero(mask, both.first), wf_or_zero(mask, both.second)}; \
    })

#define wf_scatter(T, array, index, value, mask)                                  \
    do {                                                                          \
        const vi32 places = index;                                                \
        const v##T values = value;                                                \
        for (u32 lanes = wf_lane_bits(mask); lanes; lanes &= lanes - 1)           \
            (array)[places[__builtin_ctz(lanes)]] = values[__builtin_ctz(lanes)]; \
    } while (0)
