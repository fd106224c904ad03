// refusal.h: the reasons to refuse a column that TTrees and RNTuples have in common.
#ifndef WF_FORMAT_ROOT_REFUSAL_H
#define WF_FORMAT_ROOT_REFUSAL_H

#define WF_ROOT_TOO_DEEP "it is nested too deeply"
#define WF_ROOT_UNKNOWN_RANGE "the range of its packed floats is not understood"
#define WF_ROOT_SPLIT "it is split, and its members are columns of their own"
#define WF_ROOT_TOO_WIDE "its entries are too large"

enum { WF_ROOT_WIDEST_ENTRY = 1 << 27 }; // in values, which then take at most 2^30 bytes

#endif
