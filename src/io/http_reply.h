// http_reply.h: parses the reply to a request for ranges, as it comes, into those ranges.
#ifndef WF_IO_HTTP_REPLY_H
#define WF_IO_HTTP_REPLY_H

#include "io/protocol.h"

// Starts zeroed, but for the first two.
typedef struct wf_http_reply {
    wf_wanted_range *ranges;
    int count;

    int status;
    uint64_t length;        // of the body, or 0
    uint64_t size;          // of the file, from a Content-Range
    uint64_t tag, modified; // hashes of these headers, or 0
    int retry_after;
    bool is_framed; // the end of its body can be told from a broken connection

    enum {
        WF_REPLY_PREAMBLE,
        WF_REPLY_PART_HEADERS,
        WF_REPLY_DATA,
        WF_REPLY_DATA_END,
        WF_REPLY_BOUNDARY,
        WF_REPLY_DONE
    } state;
    uint64_t at, left; // in the present part
    char boundary[80]; // empty unless there are several
    bool ends_lines_with_cr;
    char line[256];
    size_t line_size;
} wf_http_reply;

// Takes the status line or a header. These two return false if the reply is malformed.
bool wf_http_reply_header(wf_http_reply *, const char *line, size_t size);

// Takes more of the body of a 200 or a 206. Parts may come in any order, and hold any bytes.
bool wf_http_reply_body(wf_http_reply *, const uint8_t *bytes, size_t size);

#endif
