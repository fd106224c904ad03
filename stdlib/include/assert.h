// assert.h: assert is built in. With this header, NDEBUG turns it off.
#define static_assert _Static_assert

#ifdef NDEBUG
#define assert(...) ((void)0)
#endif
