// transport.h: a cluster's messages, over MPI.
#ifndef WARPFOLD_MPI_TRANSPORT_H
#define WARPFOLD_MPI_TRANSPORT_H

#include <mpi.h>
#include <stdbool.h>

#include "warpfold.h"

typedef struct transfer {
    MPI_Request request;
    void *bytes;  // NULL if there is none
    bool is_long; // it moves only while MPI is called
} transfer;

// Starts zeroed, but for its communicator, which nothing else may use for single messages.
typedef struct transport {
    MPI_Comm world;
    transfer *sending;
    size_t sending_count, sending_room;
    transfer receiving;
    int sender;
    size_t size;     // of the message that is being received
    void *delivered; // the bytes of the one before
} transport;

// As wf_cluster describes them. The context is a transport.
wf_status transport_send(void *context, int to, const void *bytes, size_t size, wf_error *err);
wf_status transport_receive(void *context, wf_message *out, wf_error *err);

// Drops whatever has come. Returns whether all that was sent has been received.
bool transport_settle(transport *);

void transport_release(transport *);

#endif
