// error.h: the one way to fail: a status, and a message that the caller owns.
#ifndef WF_BASE_ERROR_H
#define WF_BASE_ERROR_H

#include "warpfold.h" // wf_status and wf_error are public

#define WF_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define WF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Returns from the calling function if `call` fails.
#define WF_TRY(call)               \
    do {                           \
        wf_status tried_ = (call); \
        if (tried_) return tried_; \
    } while (0)

// Sets the message and yields `status`. `err` may be NULL.
#define wf_fail(err, status, ...) (wf_error_set(err, __VA_ARGS__), (wf_status)(status))
#define wf_out_of_memory(err) wf_fail(err, WF_ENOMEM, "out of memory")

// Bytes that are not UTF-8, and control characters but for tabs, become \xNN. So do line ends,
// unless the format has one itself or is just "%s".
void wf_error_set(wf_error *err, const char *format, ...) WF_PRINTF(2, 3);

// Puts text, such as a file's name, in front of the message.
void wf_error_prefix(wf_error *err, const char *format, ...) WF_PRINTF(2, 3);

// Takes the user, password and query out of each URL in a text. Messages are made so already, in
// case a URL is given where none is expected.
void wf_hide_secrets(char *text);

#endif
