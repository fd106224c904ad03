// folder.h: a temporary folder for each test, which is also its compile cache.
#ifndef WF_TESTS_FOLDER_H
#define WF_TESTS_FOLDER_H

#include "support/support.h"

// The test's *state is the folder's path.
int enter_folder(void **state);
int leave_folder(void **state);
#define test_in_folder(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

// Writes an executable file, and any folders above it. The path is valid until the next call.
const char *put_file(const char *folder, const char *name, const char *text);

// Calls `visit`, which may be NULL, for each file under a folder, and returns how many there are.
int visit_files(const char *folder, void (*visit)(const char *path));

#endif
