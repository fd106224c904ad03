// file_kind.h: keeps an output from replacing a file of another kind.
#ifndef WF_API_FILE_KIND_H
#define WF_API_FILE_KIND_H

#include <stdbool.h>

#include "base/error.h"

typedef enum wf_file_kind {
    WF_FILE_RESULT,
    WF_FILE_MACHINE,
    WF_FILE_TUNING,
    WF_FILE_EXPLANATION,
    WF_FILE_ROWS,
    WF_FILE_TRACE,
    // These are only found, and never written by way of this check.
    WF_FILE_CHECKPOINT,
    WF_FILE_PAGE, // of a result or of any report, which can be made again
    WF_FILE_FOREIGN_TREE,
    WF_FILE_FOREIGN
} wf_file_kind;

const char *wf_file_kind_name(wf_file_kind); // such as "a tuning report"

// WF_EUSAGE if the path is that of a regular file that holds something of another kind.
wf_status wf_check_replaceable(const char *path, wf_file_kind written, bool force, wf_error *err);

#endif
