// draft.c: the rows that a killed job left in FILE.part, which the resumed job takes up and
// finishes. Their text is not parsed, so there is no CSV here.
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include "api/api.h"
#include "base/file.h"
#include "format/root/write_file.h"
#include "format/rows.h"
#include "fuzz/fuzz.h"

static bool finish(const char *extension, size_t preamble, const char *bytes, size_t size) {
    const wf_module *module = every_output()->module;
    wf_text path = {0}, draft = {0};
    wf_text_printf(&path, "%s%s", as_file("", 0), extension);
    wf_text_printf(&draft, "%s.part", path.data);
    int file = open(draft.data, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(file >= 0 && lseek(file, (off_t)preamble, SEEK_SET) >= 0);
    REQUIRE(wf_write_all(file, bytes, size) && close(file) == 0);

    // A mark's check is of the last 16 KiB, and no input is longer.
    wf_rows_mark mark = {preamble + size, XXH3_64bits_withSeed(bytes, size, preamble + size)};
    wf_rows_writer *writer = NULL;
    const wf_output *rows = &module->outputs[module->output_count - 1];
    bool accepted =
        SUCCEEDS(wf_rows_open(rows, path.data, &mark, &writer, &error), STATUS(EDATA)) &&
        SUCCEEDS(wf_rows_finish(writer, &error), STATUS(EDATA));
    wf_rows_close(writer);
    if (accepted) {
        char *listing;
        MUST_SUCCEED(wf_describe_file(path.data, NULL, 0, &listing, &error));
        wf_text_free(listing);
    }
    REQUIRE((unlink(path.data) == 0) == accepted);
    unlink(draft.data);
    wf_text_release(&path);
    wf_text_release(&draft);
    return accepted;
}

bool fuzz(const char *bytes, size_t size) {
    return finish(".npz", 0, bytes, size) ||
           finish(".root", WF_ROOT_UNTITLED_HEADER_SIZE, bytes, size);
}
