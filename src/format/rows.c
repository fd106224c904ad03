// rows.c: the life of a rows file's draft, whatever its format.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "format/rows_format.h"

static const wf_rows_format *const formats[] = {&wf_csv_rows, &wf_npz_rows, &wf_tree_rows};

static const wf_rows_format *format_of(const char *path) {
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < WF_COUNT_OF(formats); i++)
        if (strcasecmp(dot, formats[i]->extension) == 0) return formats[i];
    return NULL;
}

static bool is_special(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode);
}

static wf_status cannot_write(const char *path, wf_error *err) {
    return wf_fail(err, WF_EIO, "cannot write %s: %s", path, strerror(errno));
}

static const char *first_nested(const wf_output *output) {
    for (int f = 0; f < output->field_count; f++)
        if (output->fields[f].shape.nested) return output->fields[f].name;
    return NULL;
}

static wf_status check(const wf_rows_format *format, const wf_output *output, const char *path,
                       wf_error *err) {
    const char *nested = first_nested(output);
    wf_status status = WF_OK;
    if (!format) {
        status = wf_fail(err, WF_EUSAGE, "the format must be .csv, .npz or .root");
    } else if (!format->streams && is_special(path)) {
        status = wf_fail(err, WF_EUSAGE, "only .csv can go to a pipe or a device");
    } else if (nested && !format->nests) {
        status =
            wf_fail(err, WF_EUSAGE,
                    "only .root can hold '%s', a list of lists or of strings; '!%s' leaves it out",
                    nested, nested);
    } else if (format->check) {
        status = format->check(output, err);
    }
    if (status) wf_error_prefix(err, "cannot write rows to %s: ", path);
    return status;
}

wf_status wf_rows_check(const wf_output *output, const char *path, wf_error *err) {
    return check(format_of(path), output, path, err);
}

wf_status wf_rows_append(wf_rows_writer *writer, const wf_text *bytes, wf_error *err) {
    if (!writer->draft.path) return WF_OK; // an encoder, which its format is starting
    WF_TRY(wf_draft_write(&writer->draft, bytes->data, bytes->size, err));
    writer->size += bytes->size;
    return WF_OK;
}

wf_status wf_rows_read(const wf_rows_writer *writer, uint64_t at, void *into, size_t size,
                       wf_error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(writer->draft.descriptor, (char *)into + done, size - done, (off_t)(at + done));
        if (got > 0) {
            done += (size_t)got;
        } else if (got == 0 || errno != EINTR) {
            return wf_fail(err, got ? WF_EIO : WF_EDATA, "cannot read %s: %s",
                           writer->draft.temporary, got ? strerror(errno) : "it is cut short");
        }
    }
    return WF_OK;
}

wf_status wf_draft_write_at(wf_draft *draft, uint64_t at, const void *bytes, size_t size,
                            wf_error *err) {
    if (lseek(draft->descriptor, (off_t)at, SEEK_SET) < 0) return cannot_write(draft->path, err);
    return wf_draft_write(draft, bytes, size, err);
}

// Hashes the draft's last bytes, which tells it from that of another job.
static wf_status hash_tail(const wf_rows_writer *writer, uint64_t *out, wf_error *err) {
    char tail[1 << 14];
    size_t preamble = writer->format->preamble;
    uint64_t steady = writer->size > preamble ? writer->size - preamble : 0;
    size_t size = steady < sizeof tail ? steady : sizeof tail;
    WF_TRY(wf_rows_read(writer, writer->size - size, tail, size, err));
    *out = XXH3_64bits_withSeed(tail, size, writer->size);
    return WF_OK;
}

static wf_status open_lasting(wf_rows_writer *writer, const char *path, bool fresh, wf_error *err) {
    if (is_special(path))
        return wf_fail(err, WF_EUSAGE, "rows that go to %s cannot be resumed: it is not a file",
                       path);
    wf_draft *draft = &writer->draft;
    draft->path = realpath(path, NULL);
    if (!draft->path && errno != ENOMEM) draft->path = strdup(path);
    wf_text name = {0};
    wf_text_printf(&name, "%s.part", draft->path ? draft->path : "");
    draft->temporary = name.data;
    if (!draft->path || name.failed) return wf_out_of_memory(err);
    int descriptor = open(name.data, O_RDWR | O_CLOEXEC | (fresh ? O_CREAT : 0), 0666);
    if (descriptor < 0 && !fresh && errno == ENOENT)
        return wf_fail(err, WF_EDATA, "%s, which held the rows so far, is gone", name.data);
    if (descriptor < 0) return cannot_write(name.data, err);
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(descriptor);
        return wf_fail(err, WF_EIO, "another run is writing %s", name.data);
    }
    draft->descriptor = descriptor;
    return WF_OK;
}

static wf_status go_back_to(wf_rows_writer *writer, const wf_rows_mark *mark, wf_error *err) {
    const wf_draft *draft = &writer->draft;
    writer->size = mark->size;
    uint64_t check = mark->check;
    if (mark->size) WF_TRY(hash_tail(writer, &check, err));
    if (check != mark->check)
        return wf_fail(err, WF_EDATA, "%s does not hold the rows that were written to it",
                       draft->temporary);
    if (ftruncate(draft->descriptor, (off_t)mark->size) != 0 ||
        lseek(draft->descriptor, 0, SEEK_END) < 0)
        return cannot_write(draft->temporary, err);
    return WF_OK;
}

static wf_status open_draft(wf_rows_writer *writer, const char *path, const wf_rows_mark *from,
                            wf_error *err) {
    if (!from) return wf_draft_open(&writer->draft, path, err);
    writer->lasting = true;
    writer->marked = from->size != 0;
    WF_TRY(open_lasting(writer, path, !from->size, err));
    return go_back_to(writer, from, err);
}

static wf_status open_writer(const wf_output *output, const char *path, bool has_draft,
                             const wf_rows_mark *from, wf_rows_writer **out, wf_error *err) {
    const wf_rows_format *format = format_of(path);
    WF_TRY(check(format, output, path, err));
    wf_rows_writer *writer = malloc(sizeof *writer);
    if (!writer) return wf_out_of_memory(err);
    *writer = (wf_rows_writer){format, output, .draft.descriptor = -1, .converted.descriptor = -1};
    wf_status status = has_draft ? open_draft(writer, path, from, err) : WF_OK;
    if (!status && writer->format->start) status = writer->format->start(writer, err);
    if (status) {
        wf_rows_close(writer);
        return status;
    }
    *out = writer;
    return WF_OK;
}

wf_status wf_rows_open(const wf_output *output, const char *path, const wf_rows_mark *from,
                       wf_rows_writer **out, wf_error *err) {
    return open_writer(output, path, true, from, out, err);
}

wf_status wf_rows_expect(wf_rows_writer *writer, uint64_t rows, wf_error *err) {
    if (!writer->format->counted || rows > UINT32_MAX) return WF_OK; // so that no size can wrap
    writer->format = writer->format->counted;
    writer->expected = rows;
    return writer->format->start(writer, err);
}

wf_status wf_rows_open_encoder(const wf_output *output, const char *path, wf_rows_writer **out,
                               wf_error *err) {
    return open_writer(output, path, false, NULL, out, err);
}

wf_status wf_rows_encode(const wf_rows_writer *writer, const wf_rows *rows, wf_text *out,
                         wf_error *err) {
    return rows->count ? writer->format->encode(writer, rows, out, err) : WF_OK;
}

wf_status wf_rows_write(wf_rows_writer *writer, const wf_text *encoded, wf_error *err) {
    return encoded->size ? writer->format->write(writer, encoded, err) : WF_OK;
}

wf_status wf_rows_commit(wf_rows_writer *writer, wf_rows_mark *out, wf_error *err) {
    if (!writer->lasting) return wf_fail(err, WF_EINTERNAL, "a temporary draft has no marks");
    if (writer->format->flush) WF_TRY(writer->format->flush(writer, err));
    if (fdatasync(writer->draft.descriptor) != 0 && errno != EINVAL)
        return cannot_write(writer->draft.temporary, err);
    uint64_t check;
    WF_TRY(hash_tail(writer, &check, err));
    *out = (wf_rows_mark){writer->size, check};
    writer->marked = true;
    return WF_OK;
}

void wf_rows_forget_marks(wf_rows_writer *writer) { writer->marked = false; }

void wf_rows_add_trees(wf_rows_writer *writer, const wf_side_tree *trees, int count) {
    writer->side_trees = trees;
    writer->side_tree_count = count;
}

static wf_draft *final_draft(wf_rows_writer *writer) {
    return writer->format->convert ? &writer->converted : &writer->draft;
}

wf_status wf_rows_seal(wf_rows_writer *writer, wf_error *err) {
    const wf_rows_format *format = writer->format;
    wf_draft *file = final_draft(writer);
    if (format->flush) WF_TRY(format->flush(writer, err));
    if (format->finish) WF_TRY(format->finish(writer, err));
    if (format->convert) {
        WF_TRY(wf_draft_open(file, writer->draft.path, err));
        WF_TRY(format->convert(writer, file, err));
    }
    if (file->temporary && fsync(file->descriptor) != 0 && errno != EINVAL)
        return cannot_write(file->path, err);
    writer->sealed = true;
    return WF_OK;
}

// Unlike wf_draft_commit, a failure here leaves the draft for another try.
wf_status wf_rows_finish(wf_rows_writer *writer, wf_error *err) {
    if (!writer->sealed) WF_TRY(wf_rows_seal(writer, err));
    wf_draft *file = final_draft(writer);
    if (file->temporary && rename(file->temporary, file->path) != 0)
        return cannot_write(file->path, err);
    free(file->temporary);
    file->temporary = NULL;
    wf_draft_discard(&writer->draft);
    return WF_OK;
}

void wf_rows_close(wf_rows_writer *writer) {
    if (!writer) return;
    if (writer->marked) {
        free(writer->draft.temporary);
        writer->draft.temporary = NULL;
    }
    wf_draft_discard(&writer->draft);
    wf_draft_discard(&writer->converted);
    if (writer->state) writer->format->release(writer->state);
    free(writer);
}
