// curl_api.h: what is used of libcurl's binary interface, so that building needs none of its files.
#ifndef WF_IO_CURL_API_H
#define WF_IO_CURL_API_H

enum {
    CURLOPT_URL = 10002,
    CURLOPT_RANGE = 10007,
    CURLOPT_HTTPHEADER = 10023,
    CURLOPT_WRITEFUNCTION = 20011,
    CURLOPT_WRITEDATA = 10001,
    CURLOPT_HEADERFUNCTION = 20079,
    CURLOPT_HEADERDATA = 10029,
    CURLOPT_XFERINFOFUNCTION = 20219,
    CURLOPT_XFERINFODATA = 10057,
    CURLOPT_NOPROGRESS = 43,
    CURLOPT_NOSIGNAL = 99,
    CURLOPT_ERRORBUFFER = 10010,
    CURLOPT_CONNECTTIMEOUT = 78,
    CURLOPT_LOW_SPEED_LIMIT = 19,
    CURLOPT_LOW_SPEED_TIME = 20,
    CURLOPT_CAINFO = 10065,
    CURLOPT_CAPATH = 10097,
    CURLOPT_SSLCERT = 10025,
    CURLOPT_SSLKEY = 10087,
    CURLOPT_USERAGENT = 10018,
    CURLOPT_BUFFERSIZE = 98,
    CURLOPT_SUPPRESS_CONNECT_HEADERS = 265,
    CURLINFO_REDIRECT_URL = 1048607,
    CURLINFO_CAINFO = 1048637,
    CURLINFO_CAPATH = 1048638,
    CURLE_COULDNT_CONNECT = 7,
    CURLE_WEIRD_SERVER_REPLY = 8,
    CURLE_HTTP2 = 16,
    CURLE_PARTIAL_FILE = 18,
    CURLE_OPERATION_TIMEDOUT = 28,
    CURLE_SSL_CONNECT_ERROR = 35,
    CURLE_GOT_NOTHING = 52,
    CURLE_SEND_ERROR = 55,
    CURLE_RECV_ERROR = 56,
    CURLE_HTTP2_STREAM = 92,
    CURLE_PEER_FAILED_VERIFICATION = 60,
    CURLE_OUT_OF_MEMORY = 27,
    CURL_GLOBAL_DEFAULT = 3,
    CURL_ERROR_SIZE = 256,
};

#define WF_CURL_FUNCTIONS(X) /* result, name, parameters */ \
    X(int, global_init, (long))                             \
    X(char *, version, (void))                              \
    X(void *, easy_init, (void))                            \
    X(int, easy_setopt, (void *, int, ...))                 \
    X(int, easy_perform, (void *))                          \
    X(int, easy_getinfo, (void *, int, ...))                \
    X(void, easy_cleanup, (void *))                         \
    X(const char *, easy_strerror, (int))                   \
    X(void *, slist_append, (void *, const char *))         \
    X(void, slist_free_all, (void *))

#endif
