// credentials.c: a file in a usual place counts only if it is the user's, since anyone can write
// there.
#include "io/credentials.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { LONGEST_TOKEN = 64 << 10 };

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *own_file(const char *folder, const char *stem, wf_path_text *room) {
    struct stat status;
    if (!folder) return NULL;
    snprintf(room->text, sizeof room->text, "%s/%s%u", folder, stem, geteuid());
    return stat(room->text, &status) == 0 && status.st_uid == geteuid() ? room->text : NULL;
}

static wf_status put_token(const char *text, wf_text *out, wf_error *err) {
    static const char blanks[] = " \t\r\n\f\v";
    text += strspn(text, blanks);
    size_t size = 0;
    while (text[size] > ' ' && text[size] <= '~') size++;
    if (text[size + strspn(text + size, blanks)])
        return wf_fail(err, WF_EIO, "the bearer token is not one word of ASCII");
    wf_text_append(out, text, size);
    return wf_text_status(out, err);
}

wf_status wf_find_token(wf_text *out, wf_error *err) {
    if (setting("BEARER_TOKEN")) return put_token(setting("BEARER_TOKEN"), out, err);
    wf_path_text room;
    const char *path = setting("BEARER_TOKEN_FILE");
    if (path && access(path, F_OK) != 0) path = NULL;
    if (!path) path = own_file(setting("XDG_RUNTIME_DIR"), "bt_u", &room);
    if (!path) path = own_file("/tmp", "bt_u", &room);
    if (!path) return WF_OK;
    wf_text text = {0};
    wf_status status = wf_file_read(path, LONGEST_TOKEN, &text, err);
    if (!status && text.data) status = put_token(text.data, out, err);
    wf_text_release(&text);
    return status;
}

const char *wf_find_proxy(wf_path_text *room) {
    const char *path = setting("X509_USER_PROXY");
    if (path) return access(path, F_OK) == 0 ? path : NULL;
    return own_file("/tmp", "x509up_u", room);
}

const char *wf_grid_authorities(void) {
    return setting("X509_CERT_DIR") ? setting("X509_CERT_DIR") : "/etc/grid-security/certificates";
}
