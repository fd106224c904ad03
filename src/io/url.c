// url.c: the little that must be known of a URL before a library that parses it is loaded.
#include "io/url.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

size_t wf_url_scheme(const char *path) {
    size_t length = 0;
    while (isalnum((unsigned char)path[length]) || path[length] == '+') length++;
    return length && strncmp(path + length, "://", 3) == 0 ? length + 3 : 0;
}

bool wf_url_has_scheme(const char *path, const char *scheme) {
    return wf_url_scheme(path) == strlen(scheme) + 3 && !strncasecmp(path, scheme, strlen(scheme));
}

bool wf_is_remote(const char *path) {
    return wf_url_scheme(path) && !wf_url_has_scheme(path, "file");
}

const char *wf_local_path(const char *path, wf_path_text *room) {
    if (!wf_url_has_scheme(path, "file")) return path;
    const char *at = path + strlen("file://");
    if (strncmp(at, "localhost/", 10) == 0) at += 9;
    char *to = room->text;
    for (; *at && to < room->text + sizeof room->text - 1; at++) {
        bool escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        char byte = escape ? (char)strtol((char[]){at[1], at[2], 0}, NULL, 16) : 0;
        *to++ = byte ? byte : *at;
        if (byte) at += 2;
    }
    *to = 0;
    return *at ? path : room->text;
}

const char *wf_url_host(const char *url, size_t *length) {
    const char *host = url + wf_url_scheme(url), *end = host + strcspn(host, "/?#");
    const char *user_end = memrchr(host, '@', (size_t)(end - host));
    if (user_end) host = user_end + 1;
    *length = (size_t)(end - host);
    return host;
}

const char *wf_url_split_choice(char *url) {
    size_t length;
    char *path = (char *)wf_url_host(url, &length) + length, *query = path + strcspn(path, "?#");
    char *colon = memrchr(path, ':', (size_t)(query - path)), *dot = colon;
    while (dot && isalpha((unsigned char)dot[-1])) dot--;
    if (!colon || dot[-1] != '.') return NULL;
    wf_path_text choice;
    snprintf(choice.text, sizeof choice.text, "%.*s", (int)(query - colon - 1), colon + 1);
    length = strlen(query) + 1;
    memmove(colon, query, length);
    return *choice.text ? strcpy(colon + length, choice.text) : NULL;
}

const char *wf_shown_path(const char *path, wf_path_text *room) {
    const char *url = path, *equals = strchr(path, '=');
    if (!wf_is_remote(url) && equals) url = equals + 1;
    if (*url == '@') url++;
    if (!wf_is_remote(url)) return path;
    size_t length;
    const char *host = wf_url_host(url, &length);
    snprintf(room->text, sizeof room->text, "%.*s%.*s",
             (int)((size_t)(url - path) + wf_url_scheme(url)), path, (int)strcspn(host, "?#"),
             host);
    return room->text;
}
