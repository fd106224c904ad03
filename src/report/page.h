// page.h: text that is laid out for a terminal of some width and character set.
#ifndef WF_REPORT_PAGE_H
#define WF_REPORT_PAGE_H

#include "base/text.h"

// A failed allocation marks `out` as failed, so that the caller checks once, at the end.
typedef struct wf_page {
    wf_text *out;
    int width;
    bool unicode;
} wf_page;

static inline const char *wf_glyph(const wf_page *page, const char *unicode, const char *ascii) {
    return page->unicode ? unicode : ascii;
}

// These take any string, and show it harmlessly in the page's character set.
int wf_page_measure(const wf_page *, const char *string); // in columns
void wf_page_put(const wf_page *, const char *string);
// In exactly that many columns, padded on one side or the other, or cut short.
void wf_page_put_left(const wf_page *, const char *string, int columns);
void wf_page_put_right(const wf_page *, const char *string, int columns);

// Lines that break between words, with the first and the later ones indented as given. Releases
// the text.
void wf_page_put_paragraph(const wf_page *, wf_text *, int first_indent, int indent);

void wf_page_repeat(const wf_page *, const char *glyph, int count);
void wf_page_end_line(const wf_page *); // and drops the spaces at its end

// A number for people: whole ones in full, and others to that many significant digits.
wf_number_text wf_brief(double value, int digits);

// The significant digits that show a value as well as its error warrants.
int wf_digits_for(double value, double error);

#endif
