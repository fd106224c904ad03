// machine_text.c: a machine's devices, for a terminal.
#include "report/machine.h"
#include "report/page.h"

enum { WIDTH = 100, INDENT = 2, LABEL_WIDTH = 13 };

static void put_line(void *out, const char *label, const char *text) {
    wf_text words = {0};
    wf_text_put(&words, text);
    wf_text lines = {0};
    const int margin = INDENT + LABEL_WIDTH;
    wf_page_put_paragraph(&(wf_page){&lines, WIDTH, true}, &words, margin, margin);
    if (lines.size > margin)
        wf_text_printf(out, "%*s%-*s%s", INDENT, "", LABEL_WIDTH, label, lines.data + margin);
    ((wf_text *)out)->failed |= lines.failed;
    wf_text_release(&lines);
}

void wf_report_machine_text(const wf_machine *machine, wf_text *out) {
    for (const wf_listing *l = machine->listings; l < machine->listings + machine->count; l++) {
        wf_text_printf(out, "%s%-*s%s%s\n", l == machine->listings ? "" : "\n",
                       INDENT + LABEL_WIDTH, l->name,
                       l->usable      ? ""
                       : l->described ? "unavailable: "
                                      : "unavailable",
                       l->info.description);
        wf_tell_of_listing(l, &(wf_line_taker){put_line, out});
    }
}
