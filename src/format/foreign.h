// foreign.h: knows the formats that people may well try, but that are not read.
#ifndef WF_FORMAT_FOREIGN_H
#define WF_FORMAT_FOREIGN_H

#include <stddef.h>
#include <stdint.h>

enum { WF_HEAD_BYTES = 4096 };

// From a file's first bytes, up to that many: what it is and how to bring it in, or else NULL.
const char *wf_foreign_format(const uint8_t *head, size_t size);

#endif
