// carry_order.h: what gpu_carry.h's kernel is to do. The host includes this file too.
#ifndef WF_EMIT_PRELUDE_CARRY_ORDER_H
#define WF_EMIT_PRELUDE_CARRY_ORDER_H

// One word of each record of a far tile, whose unit is 2^position units of plane 0.
typedef struct wf_far_word {
    unsigned long at;
    int stride, position;
} wf_far_word;

enum { WF_MOST_FAR_WORDS = 16 }; // no accumulator has more than five channels

typedef struct wf_carry_order {
    unsigned filled[WF_DIGITS];  // the answer: whether any digit of a plane is not 0
    unsigned long at, planes[2]; // of the limbs; and a set, from `first` up to `end`
    int cells, first, end, far_count;
    wf_far_word far_words[WF_MOST_FAR_WORDS];
} wf_carry_order;

#endif
