// streamed.h: takes one column out of entries that hold streamed strings, lists and objects.
#ifndef WF_FORMAT_ROOT_STREAMED_H
#define WF_FORMAT_ROOT_STREAMED_H

#include "format/nest.h"
#include "format/root/types.h"

// Appends the lists of some entries to the nest, and says in *size how many bytes of values it has
// put `into`, as they are stored. Entry i lies from starts[i] up to starts[i + 1]. `into` needs as
// much room as the entries take; it and `data` need WF_BUFFER_SLACK more.
wf_status wf_root_read_streamed(const wf_root_route *, const uint8_t *data, const uint32_t *starts,
                                size_t entries, wf_nest *, uint8_t *into, size_t *size,
                                wf_error *err);

// Finds the starts where a basket has no table of them. Tells whether the entries fill the data.
bool wf_root_measure_streamed(const wf_root_type *, const uint8_t *data, size_t size,
                              size_t entries, uint32_t *starts);

#endif
