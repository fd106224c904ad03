// import.h: turns correctionlib's, XGBoost's and ONNX's files into a kernel's functions.
#ifndef WF_FRONT_IMPORT_IMPORT_H
#define WF_FRONT_IMPORT_IMPORT_H

#include "front/c/lang.h"

wf_import_loader wf_import_load; // for wf_lang_options

// A kernel may be checked without its files, but it cannot run.
wf_status wf_import_check_given(const wf_module *, wf_error *err);

// Lists what such a file holds, as `flags` ask: in words, WF_AS_INPUTS or WF_AS_JSON.
// WF_EDECLINED if the file is of some other kind.
wf_status wf_import_describe(const char *path, unsigned flags, wf_text *out, wf_error *err);

#endif
