// decimal.h: spells numbers in place, for writers of many. text.h has the same for one at a time.
#ifndef WF_BASE_DECIMAL_H
#define WF_BASE_DECIMAL_H

#include <stdbool.h>
#include <stdint.h>

// Each returns the end of the number, and may have written anywhere in this many bytes.
enum { WF_SPELLING_ROOM = 64 };
char *wf_spell_integer(char *to, uint64_t value);
char *wf_spell_real(char *to, double value, bool single); // as wf_format_double or _float

#endif
