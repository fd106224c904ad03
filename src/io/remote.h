// remote.h: files on servers. Their bytes are fetched in the background, many ranges to a request,
// and stay in memory for as long as some lease holds them.
#ifndef WF_IO_REMOTE_H
#define WF_IO_REMOTE_H

#include <stdatomic.h>

#include "io/extents.h"

enum { WF_MOST_CONNECTIONS = 32 };

// The connections and threads that some files share, and that must outlast them. It starts none
// until they are needed. Once `cancelled`, which may be NULL, is set, waiting for it fails.
typedef struct wf_network wf_network;
wf_network *wf_network_new(const atomic_bool *cancelled); // NULL if memory is short
void wf_network_free(wf_network *);

// Starts zeroed. Release it before its files are closed.
typedef struct wf_lease {
    wf_buffer blocks;
    size_t count;
    uint64_t bytes; // that were first asked for through it
} wf_lease;

// Has extents fetched, after those that were asked for before. Those of local files are ignored.
// It only saves time, so it cannot fail.
void wf_lease_extents(wf_lease *, const wf_extent *, size_t count);
void wf_lease_release(wf_lease *);

// The rest is for input_file.c. With a NULL network, the file has one of its own. If the server
// ignores ranges, *out becomes a spool.
wf_status wf_remote_open(wf_network *, const char *url, wf_input_file *out, wf_error *err);
wf_status wf_remote_read(struct wf_remote *, uint64_t at, size_t size, uint8_t *into,
                         wf_error *err);
void wf_remote_close(struct wf_remote *);

// Until this is called, small reads are widened and kept, as suits metadata. It takes NULL.
void wf_remote_end_metadata(struct wf_remote *);

// Replaces a remote file by a spool with all of its bytes.
wf_status wf_remote_download(wf_input_file *, wf_error *err);

#endif
