// decimal.h: a quick way to the shortest decimal of an everyday number. Use wf_format_double.
#ifndef WF_BASE_DECIMAL_H
#define WF_BASE_DECIMAL_H

#include "base/text.h"

// Spells a double, or a float if `single`, as %g would with the fewest digits that read back.
// Returns false, and does nothing, unless the magnitude is 0 or from about 1e-13 to 1e15.
bool wf_decimal_quickly(double value, bool single, wf_number_text *out);

#endif
