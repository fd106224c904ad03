// credentials.h: finds tokens and certificates where the grid's tools put them.
//
// Each looks anew, since those tools renew them while a long job runs.
#ifndef WF_IO_CREDENTIALS_H
#define WF_IO_CREDENTIALS_H

#include "base/text.h"
#include "io/url.h"

// Appends the bearer token, if there is one, by WLCG's rules of discovery.
wf_status wf_find_token(wf_text *out, wf_error *err);

// The file of the X.509 proxy, or NULL.
const char *wf_find_proxy(wf_path_text *room);

// The folder of the grid's certificate authorities.
const char *wf_grid_authorities(void);

#endif
