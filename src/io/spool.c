// spool.c: streams through zlib and iconv, since libdeflate needs a whole array in memory.
#include "io/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "io/remote.h"

enum { PIECE = 128 << 10, FIRST_PIECE = 4 << 10 }; // the first is small, as a header may be all

static wf_status cannot_spool(wf_error *err) {
    return wf_fail(err, WF_EIO, "cannot unpack it into a temporary file: %s; TMPDIR says where",
                   strerror(errno));
}

wf_status wf_spool_open(wf_input_file *out, wf_error *err) {
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/warpfold-XXXXXX", folder && *folder ? folder : "/tmp");
    *out = (wf_input_file){.descriptor = mkostemp(path, O_CLOEXEC), .is_spool = true};
    if (out->descriptor < 0) return cannot_spool(err);
    unlink(path);
    return WF_OK;
}

wf_status wf_spool_write(const wf_input_file *file, uint64_t at, const void *bytes, size_t size,
                         wf_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t put =
            pwrite(file->descriptor, (const char *)bytes + done, size - done, (off_t)(at + done));
        if (put < 0 && errno != EINTR) return cannot_spool(err);
        if (put > 0) done += (size_t)put;
    }
    return WF_OK;
}

typedef struct pouring {
    wf_packing packing;
    z_stream stream;
    bool ended;
    size_t piece;
    wf_byte_sink *sink;
    void *context;
    uint8_t in[PIECE], out[PIECE];
} pouring;

// `end` is the place in the file behind the bytes.
static wf_status inflate_piece(pouring *p, size_t size, uint64_t end, wf_error *err) {
    z_stream *z = &p->stream;
    z->next_in = p->in;
    z->avail_in = (uInt)size;
    do {
        if (p->ended && p->packing == WF_PACKED_GZIP) inflateReset(z); // files that were joined
        z->next_out = p->out;
        z->avail_out = (uInt)p->piece;
        int result =
            p->ended && p->packing != WF_PACKED_GZIP ? Z_DATA_ERROR : inflate(z, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR) return wf_out_of_memory(err);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            return wf_fail(err, WF_EDATA, "damaged near byte %" PRIu64 ": %s", end - z->avail_in,
                           z->msg ? z->msg : "the compressed data end too soon");
        p->ended = result == Z_STREAM_END;
        WF_TRY(p->sink(p->context, p->out, p->piece - z->avail_out, err));
    } while (z->avail_in || (!z->avail_out && !p->ended));
    return WF_OK;
}

static wf_status pour(pouring *p, const wf_input_file *file, uint64_t at, uint64_t end,
                      wf_error *err) {
    for (p->piece = FIRST_PIECE; at < end; p->piece = PIECE) {
        size_t size = end - at < p->piece ? end - at : p->piece;
        WF_TRY(wf_input_file_read(file, at, size, p->in, err));
        at += size;
        WF_TRY(p->packing ? inflate_piece(p, size, at, err)
                          : p->sink(p->context, p->in, size, err));
    }
    if (p->ended || !p->packing) return WF_OK;
    return wf_fail(err, WF_EDATA, "truncated: the compressed data go on beyond byte %" PRIu64, end);
}

wf_status wf_pour(const wf_input_file *file, uint64_t at, uint64_t size, wf_packing packing,
                  wf_byte_sink *sink, void *context, wf_error *err) {
    WF_TRY(wf_input_file_check(file, at, size, err));
    pouring *p = malloc(sizeof *p);
    if (!p) return wf_out_of_memory(err);
    p->packing = packing;
    p->stream = (z_stream){0};
    p->ended = false;
    p->sink = sink;
    p->context = context;
    int window = packing == WF_PACKED_GZIP ? 16 + MAX_WBITS : -MAX_WBITS;
    wf_status status = inflateInit2(&p->stream, window) == Z_OK ? pour(p, file, at, at + size, err)
                                                                : wf_out_of_memory(err);
    inflateEnd(&p->stream);
    free(p);
    return status == WF_EDECLINED ? WF_OK : status;
}

static wf_status append(void *spool, const uint8_t *bytes, size_t size, wf_error *err) {
    wf_input_file *file = spool;
    file->size += size;
    return wf_spool_write(file, file->size - size, bytes, size, err);
}

static wf_status recode_with(iconv_t coder, const wf_input_file *file, wf_input_file *spool,
                             wf_error *err) {
    char in[16 << 10], out[2 * sizeof in];
    for (uint64_t at = 0; at < file->size;) {
        size_t size = file->size - at < sizeof in ? file->size - at : sizeof in;
        WF_TRY(wf_input_file_read(file, at, size, in, err));
        char *from = in, *to = out;
        size_t left = size, room = sizeof out;
        iconv(coder, &from, &left, &to, &room); // what it leaves is tried again
        if (left == size)
            return wf_fail(err, WF_EDATA, "byte %" PRIu64 " is not UTF-16, as the first are", at);
        WF_TRY(append(spool, (uint8_t *)out, (size_t)(to - out), err));
        at += size - left;
    }
    return WF_OK;
}

static wf_status recode(const wf_input_file *file, wf_input_file *spool, wf_error *err) {
    iconv_t coder = iconv_open("UTF-8", "UTF-16");
    if (coder == (iconv_t)-1 && errno != EINVAL)
        return wf_fail(err, WF_EIO, "cannot convert it from UTF-16: %s", strerror(errno));
    if (coder == (iconv_t)-1) return wf_fail(err, WF_EDATA, "it is UTF-16; save it as UTF-8");
    wf_status status = recode_with(coder, file, spool, err);
    iconv_close(coder);
    return status;
}

static wf_status gunzip(const wf_input_file *file, wf_input_file *spool, wf_error *err) {
    return wf_pour(file, 0, file->size, WF_PACKED_GZIP, append, spool, err);
}

static const struct {
    const char *magic;
    wf_status (*unwrap)(const wf_input_file *, wf_input_file *spool, wf_error *);
} wrappers[] = {{"\x1f\x8b", gunzip}, {"\xff\xfe", recode}, {"\xfe\xff", recode}};

wf_status wf_unwrap(wf_input_file *file, wf_error *err) {
    char magic[2];
    bool known = false;
    for (size_t i = 0; i < WF_COUNT_OF(wrappers) && file->size >= sizeof magic; i++) {
        if (!known) WF_TRY(wf_input_file_read(file, 0, sizeof magic, magic, err));
        known = memcmp(magic, wrappers[i].magic, sizeof magic) != 0;
        if (known) continue;
        WF_TRY(wf_remote_download(file, err));
        wf_input_file spool, wrapped = *file;
        WF_TRY(wf_spool_open(&spool, err));
        wf_status status = wrappers[i].unwrap(&wrapped, &spool, err);
        if (wf_input_file_has_changed(&wrapped)) status = wf_fail(err, WF_EDATA, WF_CHANGED);
        wf_input_file_close(&wrapped);
        *file = spool;
        file->stamp = wrapped.stamp;
        WF_TRY(status);
    }
    return WF_OK;
}
