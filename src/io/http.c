// http.c: HTTP and HTTPS through libcurl, which is loaded when first needed.
//
// Redirects are followed here, so that credentials go only where they may: over TLS, to the host
// that the user named or to one that it redirects to.
#include <dlfcn.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "io/credentials.h"
#include "io/curl_api.h"
#include "io/http_reply.h"
#include "io/spool.h"

enum {
    MOST_REDIRECTS = 10,
    SLOWEST = 100,            // bytes a second; less is a stall
    MOST_UNWANTED = 64 << 10, // bytes of a message's body, or of the framing of parts
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define AS_MEMBER(result, name, parameters) result(*name) parameters;
#define AS_LOOKUP(result, name, parameters) \
    whole &= (*(void **)&curl.name = dlsym(library, "curl_" #name)) != NULL;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): set once
static struct {
    WF_CURL_FUNCTIONS(AS_MEMBER)
    bool usable, has_openssl;
} curl;
static pthread_once_t loaded = PTHREAD_ONCE_INIT;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

static void load(void) {
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    if (!library) return;
    bool whole = true;
    WF_CURL_FUNCTIONS(AS_LOOKUP)
    curl.usable = whole && curl.global_init(CURL_GLOBAL_DEFAULT) == 0;
    curl.has_openssl = curl.usable && strstr(curl.version(), "OpenSSL");
}

// Where a file was last found.
typedef struct location {
    bool trusted; // with credentials
    char url[];
} location;

typedef struct exchange {
    wf_attempt *attempt;
    wf_http_reply reply;
    uint64_t received;
    bool several, malformed, has_enough;
    wf_status status; // of the spool
    wf_error *err;
} exchange;

static size_t on_header(char *line, size_t one, size_t size, void *context) {
    exchange *x = context;
    x->malformed |= !wf_http_reply_header(&x->reply, line, size);
    return x->malformed ? 0 : one * size;
}

static bool take_body(exchange *x, const uint8_t *bytes, size_t size) {
    wf_attempt *a = x->attempt;
    const wf_wanted_range *last = &a->ranges[a->count - 1];
    x->received += size;
    if (x->reply.status == 200 && a->whole) {
        if (a->whole->descriptor < 0) x->status = wf_spool_open(a->whole, x->err);
        if (!x->status)
            x->status = wf_spool_write(a->whole, x->received - size, bytes, size, x->err);
        return !x->status;
    }
    if (x->reply.status != 200 && x->reply.status != 206)
        return !(x->has_enough = x->received > MOST_UNWANTED);
    if (x->reply.status == 200 && x->several) return !(x->has_enough = true);
    x->malformed = !wf_http_reply_body(&x->reply, bytes, size);
    if (x->reply.status == 200)
        x->has_enough = last->filled == last->size;
    else
        x->malformed |= x->received > x->reply.size + MOST_UNWANTED;
    return !x->malformed && !x->has_enough;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context) {
    return take_body(context, (const uint8_t *)bytes, size) ? one * size : 0;
}

static int on_progress(void *context, int64_t a, int64_t b, int64_t c, int64_t d) {
    (void)a, (void)b, (void)c, (void)d;
    return *((exchange *)context)->attempt->abandoned;
}

// The system's authorities, or NULL if this libcurl does not tell.
static const char *find_authorities(void *handle, const char *variable, int usual) {
    const char *path = getenv(variable);
    if (!path || !*path) curl.easy_getinfo(handle, usual, &path);
    return path;
}

// Trusts the system's authorities and the grid's. OpenSSL takes a list of folders, and reads from
// them only what it needs. A bundle costs each connection tens of milliseconds, so it is the last
// resort.
static void set_authorities(void *handle) {
    const char *bundle = find_authorities(handle, "SSL_CERT_FILE", CURLINFO_CAINFO);
    const char *usual = find_authorities(handle, "SSL_CERT_DIR", CURLINFO_CAPATH),
               *grid = wf_grid_authorities();
    char folders[2 * PATH_MAX];
    if (usual && curl.has_openssl) {
        snprintf(folders, sizeof folders, "%s:%s", usual, grid);
        curl.easy_setopt(handle, CURLOPT_CAPATH, folders);
        if (bundle) curl.easy_setopt(handle, CURLOPT_CAINFO, NULL);
        return;
    }
    if (access(grid, X_OK) == 0) curl.easy_setopt(handle, CURLOPT_CAPATH, grid);
    if (bundle) curl.easy_setopt(handle, CURLOPT_CAINFO, bundle);
}

static void *connect_anew(long timeout) {
    void *handle = curl.easy_init();
    if (!handle) return NULL;
    const long numbers[][2] = {{CURLOPT_NOSIGNAL, 1},
                               {CURLOPT_NOPROGRESS, 0},
                               {CURLOPT_SUPPRESS_CONNECT_HEADERS, 1},
                               {CURLOPT_BUFFERSIZE, 128 << 10},
                               {CURLOPT_CONNECTTIMEOUT, timeout},
                               {CURLOPT_LOW_SPEED_TIME, timeout},
                               {CURLOPT_LOW_SPEED_LIMIT, SLOWEST}};
    for (size_t i = 0; i < WF_COUNT_OF(numbers); i++)
        curl.easy_setopt(handle, (int)numbers[i][0], numbers[i][1]);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "warpfold/" WF_VERSION);
    curl.easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    set_authorities(handle);
    return handle;
}

// TLS may write to a socket that has been closed, which must not end the process.
static int without_sigpipe(void *handle, bool closing) {
    sigset_t pipe, before;
    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe, &before);
    int code = closing ? (curl.easy_cleanup(handle), 0) : curl.easy_perform(handle);
    if (!sigismember(&before, SIGPIPE)) sigtimedwait(&pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

static int perform(void *handle) {
    int code = without_sigpipe(handle, false);
    const char *bundle = find_authorities(handle, "SSL_CERT_FILE", CURLINFO_CAINFO);
    if (code != CURLE_PEER_FAILED_VERIFICATION || !bundle || access(bundle, R_OK) != 0) return code;
    curl.easy_setopt(handle, CURLOPT_CAINFO, bundle);
    return without_sigpipe(handle, false);
}

void wf_http_disconnect(void *connection) {
    if (connection) without_sigpipe(connection, true);
}

// Returns how many ranges it lists.
static int list_ranges(const wf_attempt *a, wf_text *out) {
    int listed = 0;
    for (int i = 0; i < a->count; listed++) {
        uint64_t first = a->ranges[i].at + a->ranges[i].filled, end = first;
        for (; i < a->count && a->ranges[i].at <= end + a->gap; i++)
            end = a->ranges[i].at + a->ranges[i].size;
        wf_text_printf(out, "%s%" PRIu64 "-%" PRIu64, listed ? "," : "", first, end - 1);
    }
    return listed;
}

// Stores refuse a token beside a password or a signature.
static bool has_own_credentials(const char *url) {
    size_t length;
    const char *query = strchr(url, '?');
    return wf_url_host(url, &length)[-1] == '@' || (query && strcasestr(query, "signature="));
}

static wf_status list_headers(const location *where, void **out, wf_error *err) {
    static const char name[] = "Authorization: Bearer ";
    if (!where->trusted || has_own_credentials(where->url)) return WF_OK;
    wf_text header = {0};
    wf_text_put(&header, name);
    wf_status status = wf_find_token(&header, err);
    if (!status && header.size > strlen(name) && !(*out = curl.slist_append(NULL, header.data)))
        status = wf_out_of_memory(err);
    wf_text_release(&header);
    return status;
}

static wf_status explain_code(int code, const char *detail, wf_attempt *a, wf_error *err) {
    static const int passing[] = {
        CURLE_WEIRD_SERVER_REPLY, CURLE_HTTP2,       CURLE_PARTIAL_FILE, CURLE_OPERATION_TIMEDOUT,
        CURLE_SSL_CONNECT_ERROR,  CURLE_GOT_NOTHING, CURLE_SEND_ERROR,   CURLE_RECV_ERROR,
        CURLE_HTTP2_STREAM};
    if (code == CURLE_OUT_OF_MEMORY) return wf_out_of_memory(err);
    a->may_pass = !a->whole && code != CURLE_PEER_FAILED_VERIFICATION; // the server has been there
    for (size_t i = 0; i < WF_COUNT_OF(passing); i++) a->may_pass |= code == passing[i];
    if (code == CURLE_OPERATION_TIMEDOUT)
        return wf_fail(err, WF_EIO,
                       "the server stalled for %d s; WARPFOLD_TIMEOUT sets how long to wait",
                       a->timeout);
    return wf_fail(err, WF_EIO, "%s%s",
                   *detail && !strstr(detail, "://") ? detail : curl.easy_strerror(code),
                   code == CURLE_PEER_FAILED_VERIFICATION
                       ? "; X509_CERT_DIR or SSL_CERT_FILE names further authorities"
                       : "");
}

static wf_status explain_status(const exchange *x, bool had_token, wf_error *err) {
    wf_attempt *a = x->attempt;
    int status = x->reply.status;
    a->may_pass = status == 408 || status == 429 || (status >= 500 && status != 501);
    a->pause = x->reply.retry_after;
    a->too_many_ranges = x->several && (status == 200 || status == 400 || status == 413 ||
                                        status == 416 || status == 431 || status == 501);
    bool refused = status == 401 || status == 403;
    return wf_fail(err, WF_EIO, "the server answers %d%s", status,
                   status == 404   ? ": there is no such file"
                   : status == 416 ? ": " WF_CHANGED
                   : refused && had_token
                       ? ": access is denied, and the bearer token may have expired"
                   : refused ? ": access is denied; a bearer token or an X.509 proxy is sent only "
                               "over TLS, if there is one"
                             : "");
}

static wf_status conclude(exchange *x, bool had_token, wf_error *err) {
    wf_attempt *a = x->attempt;
    const wf_http_reply *reply = &x->reply;
    if (a->whole && reply->status == 416) return WF_OK; // it is empty
    if (reply->status != 206 && (reply->status != 200 || x->several))
        return explain_status(x, had_token, err);
    if (reply->status == 200 && a->whole && !reply->is_framed)
        return wf_fail(
            err, WF_EIO,
            "the server gives neither ranges nor a length, so the file may be cut short");
    a->version = reply->tag ? reply->tag : reply->modified;
    a->size = reply->status == 206 ? reply->size : x->has_enough ? reply->length : x->received;
    return WF_OK;
}

// One request. *next is where it redirects to, until the connection is used again.
static wf_status ask(const location *where, wf_attempt *a, const char **next, wf_error *err) {
    void *handle = *a->connection, *headers = NULL;
    WF_TRY(list_headers(where, &headers, err));
    exchange x = {a, {a->ranges, .count = a->count}, .err = err};
    wf_text ranges = {0};
    x.several = list_ranges(a, &ranges) > 1;
    char detail[CURL_ERROR_SIZE] = "";
    wf_path_text room;
    const char *proxy = where->trusted ? wf_find_proxy(&room) : NULL;
    const struct {
        int option;
        const void *value;
    } options[] = {
        {CURLOPT_URL, where->url}, {CURLOPT_RANGE, ranges.data}, {CURLOPT_HTTPHEADER, headers},
        {CURLOPT_SSLCERT, proxy},  {CURLOPT_SSLKEY, proxy},      {CURLOPT_ERRORBUFFER, detail},
        {CURLOPT_HEADERDATA, &x},  {CURLOPT_WRITEDATA, &x},      {CURLOPT_XFERINFODATA, &x}};
    int code = ranges.failed ? CURLE_OUT_OF_MEMORY : 0;
    for (size_t i = 0; i < WF_COUNT_OF(options) && !code; i++)
        code = curl.easy_setopt(handle, options[i].option, options[i].value);
    curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    if (!code) code = perform(handle);
    curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 1L); // closing must not touch this frame
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, NULL);
    curl.slist_free_all(headers);
    wf_text_release(&ranges);

    WF_TRY(x.status);
    if (x.malformed || (!code && x.reply.status == 206 && x.reply.state != WF_REPLY_DONE)) {
        a->may_pass = true;
        return wf_fail(err, WF_EIO, "the server's reply to a request for ranges is malformed");
    }
    if (code && !x.has_enough) return explain_code(code, detail, a, err);
    if (x.reply.status / 100 == 3) curl.easy_getinfo(handle, CURLINFO_REDIRECT_URL, next);
    return *next ? WF_OK : conclude(&x, headers, err);
}

static location *new_location(const char *url, bool trusted) {
    const char *scheme = wf_url_has_scheme(url, "davs")  ? "https://"
                         : wf_url_has_scheme(url, "dav") ? "http://"
                                                         : "";
    location *made = malloc(sizeof *made + strlen(url) + sizeof "https://");
    if (!made) return NULL;
    stpcpy(stpcpy(made->url, scheme), url + (*scheme ? wf_url_scheme(url) : 0));
    made->trusted = trusted && wf_url_has_scheme(made->url, "https");
    return made;
}

static bool same_host(const char *a, const char *b) {
    size_t a_length, b_length;
    a = wf_url_host(a, &a_length);
    b = wf_url_host(b, &b_length);
    return a_length == b_length && strncasecmp(a, b, a_length) == 0;
}

static wf_status follow(location **where, wf_attempt *a, wf_error *err) {
    for (int hops = 0; hops <= MOST_REDIRECTS; hops++) {
        if (!*where) return wf_out_of_memory(err);
        const char *url = (*where)->url, *next = NULL;
        if (!wf_url_has_scheme(url, "https") && !wf_url_has_scheme(url, "http"))
            return wf_fail(err, WF_EIO, "the server redirects to something that is not HTTP");
        WF_TRY(ask(*where, a, &next, err));
        if (!next) return WF_OK;
        location *onward = new_location(next, (*where)->trusted &&
                                                  (same_host(url, a->url) || same_host(url, next)));
        free(*where);
        *where = onward;
    }
    return wf_fail(err, WF_EIO, "the server redirects more than %d times", MOST_REDIRECTS);
}

// Goes straight to where the file was last found. After a failure, since that address may have
// lapsed, the next attempt starts from the URL again.
static wf_status fetch(void **state, pthread_mutex_t *lock, wf_attempt *a, wf_error *err) {
    pthread_once(&loaded, load);
    if (!curl.usable)
        return wf_fail(err, WF_EIO, "a URL needs libcurl.so.4, which cannot be loaded");
    if (!*a->connection && !(*a->connection = connect_anew(a->timeout)))
        return wf_out_of_memory(err);
    pthread_mutex_lock(lock);
    const location *known = *state;
    location *where = known ? new_location(known->url, known->trusted) : new_location(a->url, true);
    pthread_mutex_unlock(lock);
    bool shortcut =
        known && where &&
        strcmp(where->url + wf_url_scheme(where->url), a->url + wf_url_scheme(a->url)) != 0;
    wf_status status = follow(&where, a, err);
    a->may_pass |= shortcut && status == WF_EIO;
    pthread_mutex_lock(lock);
    free(*state);
    *state = status ? NULL : where;
    pthread_mutex_unlock(lock);
    if (status) free(where);
    return status;
}

const wf_protocol wf_http = {fetch, free};
