// compile_cuda.c: compiles a file of CUDA source for an H100, as the CUDA back end would, on a
// machine that need have no GPU. Exits with 77 if NVRTC is not installed. NEWEST_NVRTC in the
// environment is the highest major version to take.
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "device/nvrtc.h"

enum { ARCHITECTURE = 90, NEWEST_NVRTC = 15, SKIPPED = 77 };

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        fprintf(stderr, "usage: compile_cuda FILE [CUBIN]\n");
        return 2;
    }
    wf_error err;
    wf_nvrtc nvrtc;
    const char *newest = getenv("NEWEST_NVRTC");
    if (wf_nvrtc_find(&nvrtc, ARCHITECTURE, newest ? (int)strtol(newest, NULL, 10) : NEWEST_NVRTC,
                      &err)) {
        fprintf(stderr, "NVRTC is not installed\n");
        return SKIPPED;
    }
    wf_text source = {0}, cubin = {0};
    wf_status status = wf_file_read(argv[1], 1 << 28, &source, &err);
    if (!status) status = wf_nvrtc_compile(&nvrtc, source.data, NULL, &cubin, &err);
    if (!status && argc == 3) status = wf_file_replace(argv[2], cubin.data, cubin.size, &err);
    if (status) fprintf(stderr, "%s\n", err.message);
    wf_text_release(&source);
    wf_text_release(&cubin);
    return status ? 1 : 0;
}
