// ops.h: the one table of operations.
//
// Values have one of seven types: bool, the 32- and 64-bit integers, float and double. The front
// end keeps a narrower integer in a WF_I32, and wraps it itself. Unless a row says otherwise, the
// operands and the result all have one type. Integers wrap, and floats round to nearest.
#ifndef WF_IR_OPS_H
#define WF_IR_OPS_H

enum {
    WF_PURE = 1,      // yields a value that depends on its operands alone
    WF_READS = 2,     // yields a value that depends on the event or on memory
    WF_COMMUTES = 4,  // its two operands may swap
    WF_CONTROL = 8,   // holds blocks, or leaves one
    WF_INDEXED = 16,  // is about the output, accumulator or input in .index
    WF_VARIADIC = -1, // in place of an operand count
};

// clang-format off
// X(NAME, spelling, operands, flags)
#define WF_SOURCE_OPS(X)                                                                           \
    X(CONST, "const", 0, WF_PURE)               /* .bits */                                        \
    X(ADD, "add", 2, WF_PURE | WF_COMMUTES)                                                        \
    X(SUB, "sub", 2, WF_PURE)                                                                      \
    X(MUL, "mul", 2, WF_PURE | WF_COMMUTES)                                                        \
    X(DIV, "div", 2, WF_PURE)                   /* an integer divisor of 0 faults */               \
    X(REM, "rem", 2, WF_PURE)                   /* integers only; likewise */                      \
    X(NEG, "neg", 1, WF_PURE)                                                                      \
    X(AND, "and", 2, WF_PURE | WF_COMMUTES)     /* these four take integers or bools */            \
    X(OR, "or", 2, WF_PURE | WF_COMMUTES)                                                          \
    X(XOR, "xor", 2, WF_PURE | WF_COMMUTES)                                                        \
    X(NOT, "not", 1, WF_PURE)                                                                      \
    X(SHL, "shl", 2, WF_PURE)                   /* the count is taken modulo the width */          \
    X(SHR, "shr", 2, WF_PURE)                   /* likewise; arithmetic if signed */               \
    X(EQ, "eq", 2, WF_PURE | WF_COMMUTES)       /* these four take numbers, and yield a bool */    \
    X(NE, "ne", 2, WF_PURE | WF_COMMUTES)                                                          \
    X(LT, "lt", 2, WF_PURE)                                                                        \
    X(LE, "le", 2, WF_PURE)                                                                        \
    X(SELECT, "select", 3, WF_PURE)             /* bool, if true, if false */                      \
    X(CONVERT, "convert", 1, WF_PURE)           /* as a C cast; a float that does not fit faults */ \
    X(BITCAST, "bitcast", 1, WF_PURE)           /* F32 and U32, or F64 and U64; NaNs are raw */    \
    X(SQRT, "sqrt", 1, WF_PURE)                 /* these seven take floats */                      \
    X(FMA, "fma", 3, WF_PURE)                                                                      \
    X(ABS, "abs", 1, WF_PURE)                                                                      \
    X(FLOOR, "floor", 1, WF_PURE)                                                                  \
    X(CEIL, "ceil", 1, WF_PURE)                                                                    \
    X(TRUNC, "trunc", 1, WF_PURE)                                                                  \
    X(RINT, "rint", 1, WF_PURE)                                                                    \
    X(SOME, "some", 1, WF_PURE)                 /* a bool; or, at will, whether it holds in a lane nearby */ \
    X(EVENT, "event", 0, WF_READS)              /* U64: the position in the whole job */           \
    X(SEED, "seed", 0, WF_READS)                /* U64 */                                          \
    X(STREAM_SHIFT, "stream_shift", 0, WF_READS) /* U64: the chunk's; see data/streams.h */         \
    X(LENGTH, "length", 0, WF_READS)            /* I32: the items of .var, an open input or table */ \
    X(HAS, "has", 0, WF_READS)                  /* bool: whether the input or table .var was given */ \
    X(LOAD, "load", WF_VARIADIC, WF_READS)      /* .var; for an array, a flat I32 index in range */ \
    X(STORE, "store", WF_VARIADIC, 0)           /* .var; the value; for an array, such an index */ \
    X(DECLARE, "declare", WF_VARIADIC, 0)       /* opens and zeroes .var; if it grows, its I32 size */ \
    X(CHECK_INDEX, "check_index", 2, 0)         /* any integer i, an I32 n: faults unless 0 <= i < n */ \
    X(CHECK, "check", WF_VARIADIC, 0)           /* a bool: .fault unless true; then a value to quote */ \
    X(STEP, "step", 0, 0)                       /* counts a loop iteration towards the limit */    \
    X(GET, "get", 3, WF_READS)                  /* the first of a run; see below */                \
    X(GOT, "got", 1, WF_READS)                  /* value .bits of the run of a GET */              \
    X(PUT, "put", WF_VARIADIC, 0)               /* writes a run, whose values are further operands */ \
    X(FILL, "fill", WF_VARIADIC, WF_INDEXED)    /* output .index; see below */                     \
    X(PRINT, "print", WF_VARIADIC, 0)           /* hands a debugger the wf_print_piece .index */   \
    X(CALL, "call", WF_VARIADIC, 0)             /* .callee; its values as operands, and .references */ \
    X(IF, "if", 1, WF_CONTROL)                  /* .body, or else .otherwise */                    \
    X(BLOCK, "block", 0, WF_CONTROL)            /* .body, once */                                  \
    X(LOOP, "loop", 0, WF_CONTROL)              /* .body, until it is left */                      \
    X(EXIT, "exit", 0, WF_CONTROL)              /* leaves .target, a BLOCK or LOOP around it */

// FILL's operands are a coordinate for each axis, then the value if the kind has one, then the
// weight if there is one. They keep their own types (never bool), and mean their value as a double,
// except that a sum takes an integer exactly. A category's coordinate is an I32, already checked.
// For rows, the operands are one record of fold/output.h, but for its event and ordinal.

// Only the engine's own kernels have GET and PUT. A run is .bits neighbouring values of the type
// .index in the job's memory, at the sum of two U64 operands. No event reads what another writes,
// nor what it has written itself. GET's third operand is a distance to prefetch at, or 0.
enum { WF_LONGEST_RUN = 32 };

// A print is its arguments in order, and then its end. A string is its characters, and then TEXT.
// The end's .text is the format, or else NULL if that is the first argument.
typedef enum wf_print_piece {
    WF_PRINT_NUMBER,
    WF_PRINT_CHARACTER,
    WF_PRINT_TEXT,
    WF_PRINT_END
} wf_print_piece;

// Only lowering makes these. Where an accumulator has axes, the I32 cell is the last operand.
#define WF_LOWERED_OPS(X)                                                                          \
    X(CHAIN, "chain", WF_VARIADIC, WF_READS)    /* inside opt/diff alone: see diff.h there */      \
    X(MUL_WIDE, "mul_wide", 2, WF_PURE | WF_COMMUTES) /* 64-bit integers: their low halves */      \
    X(LESSER, "lesser", 2, WF_PURE)             /* floats: x < y ? x : y */                        \
    X(GREATER, "greater", 2, WF_PURE)           /* floats: x > y ? x : y */                        \
    X(SATURATE, "saturate", 1, WF_READS)        /* GPU: the I32 nearest below a double; any for NaN */ \
    X(POSITION, "position", 0, WF_READS)        /* I32: the event's place in its chunk */          \
    X(COLUMN, "column", 0, WF_READS | WF_INDEXED)   /* an input's value at that place */           \
    X(OFFSET, "offset", WF_VARIADIC, WF_READS | WF_INDEXED) /* a list's, there or at any, plus .bits */ \
    X(ITEM, "item", 1, WF_READS | WF_INDEXED)       /* an input's value at any place plus .bits */ \
    X(FLAT, "flat", 0, WF_READS)                /* bool: whether lanes hold items, not events */   \
    X(NEXT_ITEM, "next_item", 0, WF_READS | WF_INDEXED) /* a list's item, if they do */            \
    X(PRESENT, "present", 0, WF_READS | WF_INDEXED) /* whether an optional input was given */      \
    X(DATA, "data", 1, WF_READS)                /* of the array of type .index at byte .bits */    \
    X(TWINS, "twins", 1, WF_READS)              /* the same for a double, loaded with the next */  \
    X(TWIN, "twin", 1, WF_READS)                /* that next one; it comes straight after */       \
    X(COUNT, "count", WF_VARIADIC, WF_INDEXED)      /* adds 1 to a channel */                      \
    X(DEPOSIT, "deposit", WF_VARIADIC, WF_INDEXED)  /* adds a float or double to one, exactly */   \
    X(DEPOSIT_ALL, "deposit_all", WF_VARIADIC, WF_INDEXED) /* a fill's terms, to a CPU's tile */   \
    X(BEST, "best", WF_VARIADIC, WF_INDEXED)        /* offers one a U64 rank */                    \
    X(LEADING, "leading", 0, WF_READS)          /* CPU: the best rank so far, at word .bits */     \
    X(APPEND, "append", WF_VARIADIC, WF_INDEXED)    /* gives an output a row of U64 words */       \
    X(POST, "post", WF_VARIADIC, WF_INDEXED)        /* gives a sparse output such words */         \
    X(CLAIM, "claim", 0, 0)                     /* moves on to the next event, if there is one */  \
    X(CLAIMED, "claimed", 0, WF_READS)          /* bool: whether there was */                      \
    X(CROWDED, "crowded", 0, WF_READS)          /* bool: whether enough lanes are here to go on */ \
    X(PARK, "park", WF_VARIADIC, WF_INDEXED)        /* queues a value in row .bits, plus an I32 if any */ \
    X(PARKED, "parked", 0, WF_INDEXED)              /* the lanes' events now wait in that queue */ \
    X(UNPARK, "unpark", WF_VARIADIC, WF_READS | WF_INDEXED) /* what PARK kept for this event */    \
    X(RESUMING, "resuming", 0, WF_READS)        /* I32: 1 + the queue that the gang is from, or 0 */ \
    X(LANE, "lane", 0, WF_READS)                /* I32: its number in the gang or warp */          \
    X(PICK, "pick", 1, WF_READS)                /* .var, as it is in the lane that an I32 names */   \
    X(ANY, "any", 1, WF_READS)                  /* whether a bool is true in any lane of a gang or warp */
// clang-format on

#define WF_OPS(X) WF_SOURCE_OPS(X) WF_LOWERED_OPS(X)

#define WF_OP_AS_ENUM(name, spelling, operands, flags) WF_OP_##name,
typedef enum wf_op { WF_OPS(WF_OP_AS_ENUM) WF_OP_TOTAL } wf_op;

typedef struct wf_op_info {
    const char *spelling;
    int operands;
    int flags;
} wf_op_info;

extern const wf_op_info wf_ops[WF_OP_TOTAL];

#endif
