// markup.h: text and numbers as they go into SVG and HTML.
#ifndef WF_REPORT_MARKUP_H
#define WF_REPORT_MARKUP_H

#include "base/text.h"

// Appends trusted markup with values in it. These are the only conversions, and no locale alters
// them:
//   %s  any string, which stays text: safe in an element and in a quoted attribute
//   %d  an int
//   %f  a double that is a coordinate, to a tenth of a pixel
void wf_markup(wf_text *out, const char *format, ...) WF_PRINTF(2, 3);

// Roughly how many pixels wide a string is in a font of that size. It errs on the wide side.
double wf_markup_width(const char *string, int font_size);

// As %s, but cut short with an ellipsis if it is wider than `room`.
void wf_markup_fitted(wf_text *out, const char *string, int font_size, double room);

#endif
