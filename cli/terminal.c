// terminal.c: all that the command line prints: results, messages and the progress bar.
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

enum { BAR_WIDTH = 24 };
static const double seconds_before_bar = 0.3, seconds_between_bars = 0.09;

static FILE *diverted_messages;

void send_messages_to(FILE *stream) { diverted_messages = stream; }
static FILE *messages(void) { return diverted_messages ? diverted_messages : stderr; }

int complain(int exit_status, const char *format, ...) {
    char message[2 * sizeof(wf_error)], shown[sizeof message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    wf_make_printable(message, shown, sizeof shown);
    fprintf(messages(), "warpfold: %s\n", shown);
    return exit_status;
}

// Each starts with its file and line, where editors look for them.
int report_compile_errors(const char *errors) {
    fprintf(messages(), "%s\n", errors);
    return EXIT_USAGE;
}

int report(wf_status status, const wf_error *err) {
    if (!status) return 0;
    if (status == WF_ECOMPILE) return report_compile_errors(err->message);
    bool usage = status == WF_EUSAGE || status == WF_EDECLINED;
    fprintf(messages(), "warpfold: %s\n", err->message);
    return usage ? EXIT_USAGE : EXIT_FAILED;
}

int print_text(wf_status status, char *text, const wf_error *err) {
    if (status) return report(status, err);
    size_t size = strlen(text);
    bool failed = fputs(text, stdout) < 0 || (size && text[size - 1] != '\n' && puts("") < 0) ||
                  fflush(stdout) != 0;
    int cause = errno;
    wf_text_free(text);
    if (failed) end_if_interrupted(); // a closed pipe needs no message
    return failed ? complain(EXIT_FAILED, "cannot write the output: %s", strerror(cause)) : 0;
}

// 0 if it is not a terminal.
static int columns_of(int descriptor) {
    struct winsize size;
    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool speaks_unicode(void) {
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale) return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

int print_result(const wf_result *result, bool json) {
    unsigned flags = json ? WF_AS_JSON : speaks_unicode() ? WF_AS_UNICODE : 0;
    char *text = NULL;
    wf_error err;
    wf_status status = wf_result_describe(result, flags, columns_of(STDOUT_FILENO), &text, &err);
    return print_text(status, text, &err);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static struct {
    double start, drawn; // `drawn` is 0 while it is not on the screen
    double told;         // when `done` was
    uint64_t done;
} bar;

static void draw_progress(void *context, uint64_t done, uint64_t total) {
    (void)context;
    if (done < bar.done) bar.start = bar.told; // a job has gone on to its next stage
    double time = now(), elapsed = time - bar.start;
    bar.told = time;
    bar.done = done < total ? done : UINT64_MAX;
    if (elapsed < seconds_before_bar || time - bar.drawn < seconds_between_bars || done >= total)
        return;
    bar.drawn = time;
    double share = (double)done / (double)total;
    char cells[BAR_WIDTH + 1] = "", line[128];
    for (int i = 0; i < BAR_WIDTH; i++) cells[i] = i < (int)(share * BAR_WIDTH) ? '#' : '.';
    int size = snprintf(line, sizeof line, "%3d%% [%s] %.3g events/s", (int)(100 * share), cells,
                        (double)done / elapsed);
    if (done)
        snprintf(line + size, sizeof line - (size_t)size, ", %.0f s left",
                 elapsed / share - elapsed);
    int columns = columns_of(STDERR_FILENO); // a line that wrapped could not be drawn over
    fprintf(stderr, "\r%.*s\033[K", columns ? columns - 1 : (int)sizeof line, line);
}

void erase_progress(void) {
    if (bar.drawn) fputs("\r\033[K", stderr);
    bar.drawn = 0;
}

static void warn(void *context, const char *message) {
    (void)context;
    erase_progress();
    fprintf(messages(), "warpfold: warning: %s\n", message);
}

void watch_job(wf_job *job) {
    bar.start = now();
    wf_job_on_warning(job, warn, NULL);
    const char *terminal = getenv("TERM");
    if (isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0))
        wf_job_on_progress(job, draw_progress, NULL);
}
