// stdalign.h: the short spellings of the alignment keywords.
#define alignas _Alignas
#define alignof _Alignof
