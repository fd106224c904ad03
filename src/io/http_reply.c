// http_reply.c: a part counts only if a boundary follows exactly where its Content-Range says.
#include "io/http_reply.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

#include "base/small.h"

static const char *value_of(const char *line, const char *name) {
    size_t length = strlen(name);
    if (strncasecmp(line, name, length) != 0 || line[length] != ':') return NULL;
    return line + length + 1 + strspn(line + length + 1, " \t");
}

static bool take_number(const char **at, char behind, uint64_t *out) {
    char *end;
    if (!wf_is_digit(**at)) return false;
    *out = strtoull(*at, &end, 10);
    *at = end + 1;
    return *end == behind && *out <= INT64_MAX;
}

// "bytes FIRST-LAST/SIZE"
static bool take_range(wf_http_reply *r, const char *at) {
    uint64_t last, size;
    if (strncasecmp(at, "bytes ", 6) != 0) return false;
    at += 6;
    if (!take_number(&at, '-', &r->at) || !take_number(&at, '/', &last) ||
        !take_number(&at, 0, &size) || last < r->at || last >= size || (r->size && r->size != size))
        return false;
    r->left = last - r->at + 1;
    r->size = size;
    return true;
}

static bool take_boundary(wf_http_reply *r, const char *type) {
    if (strncasecmp(type, "multipart/byteranges", 20) != 0) return true;
    const char *at = strcasestr(type, "boundary=");
    if (!at) return false;
    at += 9 + (at[9] == '"');
    int length = (int)strcspn(at, "\";");
    r->state = WF_REPLY_PREAMBLE;
    return length && snprintf(r->boundary, sizeof r->boundary, "--%.*s", length, at) <
                         (int)sizeof r->boundary;
}

static void trim(char *line, size_t size) {
    while (size && strchr("\r\n \t", line[size - 1])) size--;
    line[size] = 0;
}

bool wf_http_reply_header(wf_http_reply *r, const char *bytes, size_t size) {
    char line[sizeof r->line];
    size = wf_smaller(size, sizeof line - 1);
    trim(memcpy(line, bytes, size), size);
    const char *value;
    if (strncmp(line, "HTTP/", 5) == 0) { // it may follow an interim reply
        *r = (wf_http_reply){r->ranges, r->count, .state = WF_REPLY_DATA};
        r->status = (int)wf_smaller(strtoull(line + strcspn(line, " "), NULL, 10), 999);
        if (r->status == 200) r->left = INT64_MAX;
    }
    if ((value = value_of(line, "ETag"))) r->tag = XXH3_64bits(value, strlen(value));
    if ((value = value_of(line, "Last-Modified"))) r->modified = XXH3_64bits(value, strlen(value));
    if ((value = value_of(line, "Content-Length"))) r->length = strtoull(value, NULL, 10);
    if ((value = value_of(line, "Retry-After")))
        r->retry_after = (int)wf_smaller(strtoull(value, NULL, 10), INT32_MAX);
    r->is_framed |= value_of(line, "Content-Length") || value_of(line, "Transfer-Encoding") ||
                    (!strncmp(line, "HTTP/", 5) && line[5] > '1');
    if (r->status != 206) return true;
    if ((value = value_of(line, "Content-Range"))) return take_range(r, value);
    return !(value = value_of(line, "Content-Type")) || take_boundary(r, value);
}

static void deliver(const wf_http_reply *r, const uint8_t *bytes, size_t size) {
    for (wf_wanted_range *range = r->ranges;
         range < r->ranges + r->count && range->at < r->at + size; range++) {
        uint64_t next = range->at + range->filled,
                 end = wf_smaller(range->at + range->size, r->at + size);
        if (next < r->at || next >= end) continue;
        memcpy(range->bytes + range->filled, bytes + (next - r->at), end - next);
        range->filled += end - next;
    }
}

static bool take_line(wf_http_reply *r) {
    size_t size = r->line_size, length = strlen(r->boundary);
    bool has_cr = size && r->line[size - 1] == '\r';
    trim(r->line, size);
    r->line_size = 0;
    if (r->state == WF_REPLY_DATA_END) {
        r->state = WF_REPLY_BOUNDARY;
        return size == has_cr && has_cr == r->ends_lines_with_cr;
    }
    if (r->state == WF_REPLY_PART_HEADERS) {
        const char *range = value_of(r->line, "Content-Range");
        if (!*r->line) r->state = WF_REPLY_DATA;
        return range ? take_range(r, range) : *r->line || r->left;
    }
    if (strncmp(r->line, r->boundary, length) != 0) return r->state == WF_REPLY_PREAMBLE;
    r->ends_lines_with_cr = has_cr;
    r->left = 0;
    r->state = WF_REPLY_PART_HEADERS;
    return !r->line[length];
}

bool wf_http_reply_body(wf_http_reply *r, const uint8_t *bytes, size_t size) {
    for (const uint8_t *end = bytes + size; bytes < end;) {
        if (r->state == WF_REPLY_DONE) return *r->boundary;
        if (r->state == WF_REPLY_DATA) {
            size_t count = wf_smaller(r->left, (size_t)(end - bytes));
            if (!count) return false;
            deliver(r, bytes, count);
            bytes += count;
            r->at += count;
            r->left -= count;
            if (!r->left) r->state = *r->boundary ? WF_REPLY_DATA_END : WF_REPLY_DONE;
        } else if (*bytes++ == '\n') {
            if (!take_line(r)) return false;
        } else if (r->line_size < sizeof r->line - 1) {
            r->line[r->line_size++] = (char)bytes[-1];
            // The last boundary need not end its line.
            size_t length = strlen(r->boundary);
            if (r->state == WF_REPLY_BOUNDARY && r->line_size == length + 2 &&
                !memcmp(r->line, r->boundary, length) && !memcmp(r->line + length, "--", 2))
                r->state = WF_REPLY_DONE;
        }
    }
    return true;
}
