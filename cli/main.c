// main.c: finds the command, and prints the help.
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

static const command *const commands[] = {
    &run_command,   &integrate_command, &hist_command,  &stats_command,
    &skim_command,  &ls_command,        &show_command,  &merge_command,
    &add_command,   &emit_command,      &tune_command,  &explain_command,
    &debug_command, &devices_command,   &probe_command, NULL};

static void print_row(FILE *stream, const char *name, const char *value, const char *help) {
    fprintf(stream, "  %s %-*s %s\n", name, 23 - (int)strlen(name), value ? value : "", help);
}

static void print_overview(FILE *stream) {
    fputs("Warpfold runs a kernel over events, with the same bits on every device.\n\n"
          "usage: warpfold COMMAND [OPTION...]\n\n",
          stream);
    for (const command *const *c = commands; *c; c++)
        print_row(stream, (*c)->name, (*c)->operands, (*c)->summary);
    fputs("\n'warpfold COMMAND --help' lists a command's options, and 'warpfold --version' names\n"
          "the release.\n",
          stream);
}

static int print_help(const command *command) {
    printf("warpfold %s: %s\n\nusage: warpfold %s %s%s[OPTION...]\n\n", command->name,
           command->summary, command->name, command->operands, *command->operands ? " " : "");
    const option *o;
    for (int i = 0; (o = option_at(command, i)); i++) print_row(stdout, o->name, o->value, o->help);
    return 0;
}

// NULL after a message.
static const command *find_command(const char *name) {
    const char *best = NULL;
    for (const command *const *c = commands; *c; c++) {
        if (strcmp(name, (*c)->name) == 0) return *c;
        wf_offer_name(name, (*c)->name, &best);
    }
    const char *extension = strrchr(name, '.');
    if (extension && strcmp(extension, ".wf") == 0) {
        complain(0, "there is no command '%s'; did you mean 'warpfold run %s'?", name, name);
    } else if (best) {
        complain(0, "there is no command '%s'; did you mean '%s'?", name, best);
    } else {
        complain(0, "there is no command '%s'; see 'warpfold --help'", name);
    }
    return NULL;
}

// Each file of a chain has megabytes of metadata, which are soon freed. Were they handed back to
// the system, the next file's page faults would cost more than parsing it, and hold up all threads.
static void keep_freed_memory(void) {
#ifdef M_TRIM_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
}

static int dispatch(int argc, char **argv) {
    keep_freed_memory();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "--version") == 0) {
        printf("warpfold %s\n", wf_version());
        return 0;
    }
    bool wants_help = !strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help");
    if (wants_help && argc == 2) {
        print_overview(stdout);
        return 0;
    }
    const command *command = find_command(wants_help ? argv[2] : name);
    if (!command) return EXIT_USAGE;
    if (wants_help) return print_help(command);

    arguments given;
    int failure = parse_arguments(command, argc - 2, argv + 2, &given);
    if (!failure && last_value(&given, OPTION_HELP)) {
        failure = print_help(command);
    } else if (!failure) {
        failure = spool_pipes(command, &given);
        if (!failure) failure = command->run(&given);
    }
    release_arguments(&given);
    return failure;
}

static int dispatch_and_flush(int argc, char **argv) {
    int failure = dispatch(argc, argv);
    if (failure || fflush(stdout) == 0) return failure;
    return complain(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); // past `ulimit -f` a write then fails, as on a full disk
    return launch(dispatch_and_flush, argc, argv);
}
