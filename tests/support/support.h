// support.h: what every unit test includes: cmocka, and the way to the shared data.
#ifndef WF_TESTS_SUPPORT_H
#define WF_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// The path of a file of the shared data, valid until the next call. Where the file is absent,
// says so and skips the running test.
const char *shared_data(const char *name);

#endif
