// transport.c: no call here blocks, so a rank that has died cannot hold up another.
//
// MPI counts in ints. So a message travels as 64-bit words, and its tag is the number of bytes of
// padding.
#include "transport.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), LONG_MESSAGE = 1 << 12 };

static wf_status fail(wf_error *err, wf_status status, const char *message) {
    snprintf(err->message, sizeof err->message, "%s", message);
    return status;
}

static wf_status check(int code, wf_error *err) {
    if (code == MPI_SUCCESS) return WF_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    snprintf(err->message, sizeof err->message, "MPI has failed: %s", text);
    return WF_EIO;
}

wf_status transport_send(void *context, int to, const void *bytes, size_t size, wf_error *err) {
    transport *self = context;
    size_t words = (size + WORD - 1) / WORD;
    if (words > INT_MAX) return fail(err, WF_EIO, "a message between ranks cannot exceed 16 GB");
    if (self->sending_count == self->sending_room) {
        size_t room = 2 * self->sending_room + 16;
        transfer *grown = reallocarray(self->sending, room, sizeof *grown);
        if (!grown) return fail(err, WF_ENOMEM, "out of memory");
        self->sending = grown;
        self->sending_room = room;
    }
    transfer *added = &self->sending[self->sending_count];
    added->bytes = calloc(words, WORD);
    if (!added->bytes) return fail(err, WF_ENOMEM, "out of memory");
    memcpy(added->bytes, bytes, size);
    added->is_long = size > LONG_MESSAGE;
    // A synchronous send ends once it is received, which is how transport_settle knows.
    int code = MPI_Issend(added->bytes, (int)words, MPI_UINT64_T, to, (int)(words * WORD - size),
                          self->world, &added->request);
    if (code == MPI_SUCCESS)
        self->sending_count++;
    else
        free(added->bytes);
    return check(code, err);
}

static wf_status reap_sends(transport *self, wf_error *err) {
    for (size_t i = 0; i < self->sending_count;) {
        int done = 0, code = MPI_Test(&self->sending[i].request, &done, MPI_STATUS_IGNORE);
        if (code != MPI_SUCCESS) return check(code, err);
        if (done) {
            free(self->sending[i].bytes);
            self->sending[i] = self->sending[--self->sending_count];
        } else {
            i++;
        }
    }
    return WF_OK;
}

static wf_status start_receiving(transport *self, wf_error *err) {
    MPI_Status found;
    int came = 0, words = 0;
    int code = MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, self->world, &came, &found);
    if (code != MPI_SUCCESS || !came) return check(code, err);
    MPI_Get_count(&found, MPI_UINT64_T, &words);
    self->receiving.bytes = malloc((size_t)words * WORD + 1);
    if (!self->receiving.bytes) return fail(err, WF_ENOMEM, "out of memory");
    self->sender = found.MPI_SOURCE;
    self->size = (size_t)words * WORD - (size_t)found.MPI_TAG;
    return check(MPI_Irecv(self->receiving.bytes, words, MPI_UINT64_T, found.MPI_SOURCE,
                           found.MPI_TAG, self->world, &self->receiving.request),
                 err);
}

wf_status transport_receive(void *context, wf_message *out, wf_error *err) {
    transport *self = context;
    free(self->delivered);
    self->delivered = NULL;
    wf_status status = self->receiving.bytes ? WF_OK : start_receiving(self, err);
    int done = 0;
    if (!status && self->receiving.bytes)
        status = check(MPI_Test(&self->receiving.request, &done, MPI_STATUS_IGNORE), err);
    if (!status && !done) status = reap_sends(self, err);
    if (status) return status;
    if (done) {
        self->delivered = self->receiving.bytes;
        self->receiving.bytes = NULL;
        *out = (wf_message){self->sender, .bytes = self->delivered, .size = self->size};
    }
    out->busy = self->receiving.bytes != NULL;
    for (size_t i = 0; i < self->sending_count; i++) out->busy |= self->sending[i].is_long;
    return WF_OK;
}

bool transport_settle(transport *self) {
    wf_error err;
    wf_message message;
    do {
        message = (wf_message){0};
    } while (!transport_receive(self, &message, &err) && message.size);
    return !self->sending_count && !self->receiving.bytes;
}

void transport_release(transport *self) {
    free(self->sending);
    free(self->delivered);
}
