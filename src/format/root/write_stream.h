// write_stream.h: serialises numbers and objects as ROOT does, big-endian, into a text.
#ifndef WF_FORMAT_ROOT_WRITE_STREAM_H
#define WF_FORMAT_ROOT_WRITE_STREAM_H

#include <stdint.h>

#include "base/text.h"

// ROOT's byte counts have 30 bits, so no object may be larger than this.
enum { WF_ROOT_LARGEST_OBJECT = (1 << 30) - (1 << 20) };

void wf_root_put(wf_text *, uint64_t value, size_t size); // an integer of 1, 2, 4 or 8 bytes
void wf_root_put_zeros(wf_text *, size_t size);
void wf_root_put_float(wf_text *, float);
void wf_root_put_double(wf_text *, double);
void wf_root_put_string(wf_text *, const char *);
size_t wf_root_string_size(const char *);

// Overwrites an integer, unless the text has failed.
void wf_root_patch(wf_text *, size_t at, uint64_t value, size_t size);

// An object opens with its version, and a pointer to a new one with its class. Both start with a
// byte count, which wf_root_end fills in. Give it what these return.
size_t wf_root_begin(wf_text *, int version);
size_t wf_root_begin_pointer(wf_text *, const char *class_name);
void wf_root_end(wf_text *, size_t start);

void wf_root_put_tobject(wf_text *, uint32_t unique_id, uint32_t bits);
void wf_root_put_tnamed(wf_text *, const char *name, const char *title);

// TAttLine, TAttFill and TAttMarker, as a new histogram or tree has them.
void wf_root_put_attributes(wf_text *);
void wf_root_put_fill_attributes(wf_text *);

// Each opens a collection of `count` pointers. In a TList an empty string follows each.
size_t wf_root_begin_array(wf_text *, size_t count);
size_t wf_root_begin_list(wf_text *, size_t count);

// write_streamers.c: the list that describes every class that is ever written.
void wf_root_put_streamers(wf_text *);

#endif
