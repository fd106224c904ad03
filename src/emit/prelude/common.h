// common.h: the scalar code that every device shares: routes, division, and the rules of a window.

// Where a channel leads.
typedef struct wf_route {
    u64 at, marks;
    i32 cells, slot, tile_at, words, rows, replicas, record_at, bit_words;
    i32 natural; // no value is negative
    i32 far;     // twice its far tile, plus its term there; or -1
    i32 backstop;
} wf_route;

WF_TABLE wf_route wf_routes[] = {WF_ROUTES{0}};

// Two neighbouring doubles, in one load. A GPU is given only those that are aligned for it.
typedef struct WF_TWINS_ALIGNMENT wf_twins {
    f64 first, second;
} wf_twins;

#define wf_read_twins(address) (*(WF_GLOBAL const wf_twins *)(address))

// The kernel has checked its divisors, but an idle lane may hold anything.
#define WF_DIVISION(T, U)                                                                  \
    WF_INLINE T wf_div_##T(T x, T y) { return y == 0 || y == -1 ? (T)(0 - (U)x) : x / y; } \
    WF_INLINE T wf_rem_##T(T x, T y) { return y == 0 || y == -1 ? 0 : x % y; }             \
    WF_INLINE U wf_div_##U(U x, U y) { return y ? x / y : 0; }                             \
    WF_INLINE U wf_rem_##U(U x, U y) { return y ? x % y : 0; }
WF_DIVISION(i32, u32)
WF_DIVISION(i64, u64)

#define WF_FRACTION 0xffffffffffffful
#define WF_NOT_FINITE 0x7ff // as an exponent field

WF_INLINE i32 wf_exponent(f64 x) { return (i32)(wf_bitcast_u64(x) >> 52) & 0x7ff; }

WF_INLINE u32 wf_non_finite_flag(f64 x) {
    return x != x ? WF_SEEN_NAN : x > 0 ? WF_SEEN_PLUS_INFINITY : WF_SEEN_MINUS_INFINITY;
}

// A window is an exact sum in WF_DEPTH doubles. Each level starts at a bias, half way through a
// binade. While it stays in that binade its last place does not move, so
//
//     sum = level + x;  rest = x - (sum - level)
//
// is exact, and the next level takes the rest in the same way. If one leaves its binade (x was
// large, or not finite, or the window is full) or something is left over (x was small), the window
// misses: it stays as it was, x goes to the full-range totals, and the window may be emptied and
// moved.
#define WF_HEADROOM 12 // binades from a typical value up to the first level
#define WF_GAP 44      // and from each level down to the next
#define WF_REACH (WF_GAP * (WF_DEPTH > 2 ? WF_DEPTH - 1 : 1))
#define WF_FIRST_WINDOW (1023 + 4 + WF_HEADROOM)

WF_INLINE f64 wf_bias(i32 exponent) { return wf_bitcast_f64((u64)exponent << 52 | (u64)1 << 51); }

// After a miss on a value with the exponent `missed`: where the window at `window` is to start
// afresh, or 0 to leave it. It follows strays ever less eagerly, so that data which no window can
// hold do not pay for moving it all the time. `filled` is false if no level left its binade.
WF_INLINE i32 wf_move_window(i32 window, i32 missed, bit filled, u32 *strays) {
    i32 wanted = missed + WF_HEADROOM;
    if (filled && missed <= window - 4 && missed >= window - WF_REACH) {
        if (wanted < window) wanted = window;
    } else {
        u32 count = ++*strays;
        if ((count & (count - 1)) && count % 1024) return 0;
    }
    return wanted <= WF_REACH ? WF_REACH + 1 : wanted > 2045 ? 2045 : wanted;
}
