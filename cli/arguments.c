// arguments.c: sorts a command's words into options and operands, in any order.
#include <stdlib.h>
#include <string.h>

#include "cli.h"

const option *option_at(const command *command, int index) {
    for (const option *const *table = command->options; *table; table++)
        for (const option *o = *table; o->name; o++)
            if (index-- == 0) return o;
    return NULL;
}

// Matches "--name", "--name=VALUE", "-x" and "-xVALUE". *value is NULL where none is attached.
static const option *find_option(const command *command, char *word, char **value) {
    static const option help = {"--help", NULL, OPTION_HELP, NULL};
    *value = NULL;
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) return &help;
    const option *o;
    for (int i = 0; (o = option_at(command, i)); i++) {
        size_t length = strlen(o->name);
        bool is_short = length == 2;
        if (strncmp(word, o->name, length) != 0) continue;
        if (word[length] && word[length] != '=' && !is_short) continue;
        if (word[length]) *value = word + length + (word[length] == '=');
        return o;
    }
    return NULL;
}

// What other programs call an option.
static bool is_known_as(const option *o, const char *word) {
    static const struct {
        const char *theirs, *ours;
    } names[] = {{"--output", "-o"},      {"--out", "-o"},      {"-j", "--threads"},
                 {"--jobs", "--threads"}, {"--cut", "--where"}, {"--selection", "--where"},
                 {"--nevents", "-n"},     {"--param", "--set"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!strcmp(word, names[i].theirs) && !strcmp(o->name, names[i].ours)) return true;
    return false;
}

static int refuse_option(const command *command, char *word) {
    word[strcspn(word, "=")] = 0;
    const char *best = NULL;
    const option *o;
    for (int i = 0; (o = option_at(command, i)); i++)
        if (o->name[2]) wf_offer_name(word + strspn(word, "-"), o->name + 2, &best);
    if (best) best -= 2; // the dashes would make all names seem alike
    for (int i = 0; (o = option_at(command, i)); i++)
        if (is_known_as(o, word)) best = o->name;
    if (best)
        return complain(EXIT_USAGE, "%s has no option %s; did you mean %s?", command->name, word,
                        best);
    return complain(EXIT_USAGE, "%s has no option %s; see 'warpfold %s --help'", command->name,
                    word, command->name);
}

static int check_operands(const command *command, const arguments *given) {
    if (last_value(given, OPTION_HELP)) return 0;
    if (given->operand_count > command->most_operands)
        return complain(EXIT_USAGE, "%s did not expect '%s'; see 'warpfold %s --help'",
                        command->name, given->operands[command->most_operands], command->name);
    if (given->operand_count < command->least_operands)
        return complain(EXIT_USAGE, "usage: warpfold %s %s [OPTION...]", command->name,
                        command->operands);
    return 0;
}

// Behind a kernel, FILE.c stands for --source FILE.c.
static void add_operand(const command *command, char *word, arguments *out) {
    char name[] = "--source", *value;
    const char *extension = strrchr(word, '.');
    bool is_c = out->operand_count && extension && strcmp(extension, ".c") == 0;
    const option *source = is_c ? find_option(command, name, &value) : NULL;
    if (source)
        out->settings[out->setting_count++] = (setting){source, word};
    else
        out->operands[out->operand_count++] = word;
}

int parse_arguments(const command *command, int count, char **words, arguments *out) {
    *out = (arguments){calloc((size_t)count + 1, sizeof(setting)),
                       calloc((size_t)count + 1, sizeof(char *)), 0, 0};
    if (!out->settings || !out->operands) return complain(EXIT_FAILED, "out of memory");
    bool options_ended = false;
    for (int i = 0; i < count; i++) {
        char *word = words[i], *value;
        if (options_ended || word[0] != '-' || !word[1]) {
            add_operand(command, word, out);
            continue;
        }
        options_ended = strcmp(word, "--") == 0;
        if (options_ended) continue;
        const option *found = find_option(command, word, &value);
        if (!found && command->formula_first && !out->operand_count && word[1] != '-') {
            out->operands[out->operand_count++] = word;
            continue;
        }
        if (!found) return refuse_option(command, word);
        if (value && !found->value) return complain(EXIT_USAGE, "%s takes no value", found->name);
        if (found->value && !value && i + 1 < count) value = words[++i];
        if (found->value && (!value || !*value))
            return complain(EXIT_USAGE, "%s needs a value: %s %s", found->name, found->name,
                            found->value);
        out->settings[out->setting_count++] = (setting){found, value};
    }
    return check_operands(command, out);
}

void release_arguments(arguments *given) {
    free(given->settings);
    free(given->operands);
}

const char *last_value(const arguments *given, option_id id) {
    for (int i = given->setting_count - 1; i >= 0; i--)
        if (given->settings[i].option->id == id)
            return given->settings[i].value ? given->settings[i].value : "";
    return NULL;
}

const char *next_value(const arguments *given, option_id id, int *position) {
    while (*position < given->setting_count) {
        const setting *next = &given->settings[(*position)++];
        if (next->option->id == id) return next->value ? next->value : "";
    }
    return NULL;
}
