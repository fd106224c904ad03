// one_lane.h: a gang of one event, so that scalar code can share the gangs' accumulators.

typedef bit vbit;
typedef i32 vi32;
typedef i64 vi64;
typedef u64 vu64;
typedef f64 vf64;

#define wf_splat(T, x) ((T)(x))
#define wf_as_u64(x) wf_bitcast_u64(x)
#define wf_as_f64(x) wf_bitcast_f64(x)
#define wf_convert(to, from, x) ((to)(x))
#define wf_eq(T, x, y) ((x) == (y))
#define wf_ne(T, x, y) ((x) != (y))
#define wf_lt(T, x, y) ((x) < (y))
#define wf_le(T, x, y) ((x) <= (y))
#define wf_splat_bit(x) ((bit)(x))
#define wf_select(T, mask, x, y) ((mask) ? (x) : (y))
#define wf_or_zero(mask, x) ((mask) ? (x) : 0)
#define wf_mul_wide(x, y) ((x) * (y))
#define wf_lane_bits(mask) ((u32)(mask))
#define wf_lane_count(mask) ((u32)(mask))
#define wf_any(mask) (mask)
#define wf_lane(T, x, lane) (x)
#define wf_lane_numbers(T) 0
#define wf_events(t, r) ((t)->first_event + (t)->position)
