// url.h: tells URLs from paths, and shows them without their secrets.
#ifndef WF_IO_URL_H
#define WF_IO_URL_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct wf_path_text {
    char text[PATH_MAX];
} wf_path_text;

// The length of SCHEME:// at the start, or 0.
size_t wf_url_scheme(const char *path);
bool wf_url_has_scheme(const char *path, const char *scheme);

// Any URL but a file:// one.
bool wf_is_remote(const char *path);

// The path that a file:// URL stands for, which then lies in `room`. Anything else is returned.
const char *wf_local_path(const char *path, wf_path_text *room);
#define WF_LOCAL(path) wf_local_path(path, &(wf_path_text){""})

// HOST or HOST:PORT, and its length.
const char *wf_url_host(const char *url, size_t *length);

// Takes the choice out of "URL.ext:CHOICE" or "URL.ext:CHOICE?QUERY", and returns it, or NULL. It
// then lies behind the URL's terminator.
const char *wf_url_split_choice(char *url);

// What results and messages call a PATH or NAME=PATH: a URL loses its user, password and query.
const char *wf_shown_path(const char *path, wf_path_text *room);
#define WF_SHOWN(path) wf_shown_path(path, &(wf_path_text){""})

#endif
