// describe.h: what `ls` says of corrections and models.
#ifndef WF_FRONT_IMPORT_DESCRIBE_H
#define WF_FRONT_IMPORT_DESCRIBE_H

#include "front/import/file.h"

// The flags are those of wf_import_describe.
void wf_describe_corrections(wf_import_file *, unsigned flags, wf_text *out);
void wf_describe_model(wf_import_file *, unsigned flags, wf_text *out);

// Appends a name as a kernel can declare it. Returns whether that is the name itself.
bool wf_put_identifier(wf_text *, const char *name);

// Appends ` from "KEY"`.
void wf_put_from(wf_text *, const char *key);

#endif
