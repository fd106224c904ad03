// options.c: the options that several commands take, each spelt and described once.
#include "cli.h"

const option kernel_options[] = {
    {"-I", "FOLDER", OPTION_INCLUDE, "look there for included files"},
    {"-D", "NAME[=VALUE]", OPTION_DEFINE, "define a macro"},
    {"--source", "FILE", OPTION_IMPORT, "a further C file; one that ends in .c needs no option"},
    {"--correction", "NAME=FILE[:KEY]", OPTION_IMPORT, "the correctionlib file of a correction"},
    {"--model", "NAME=FILE[:KEY]", OPTION_IMPORT, "the XGBoost or ONNX file of a model"},
    {"--grad", "PARAM", OPTION_GRAD, "differentiate the outputs by it; a comma list, or repeated"},
    {"--hessian", NULL, OPTION_HESSIAN, "twice; without --grad, by every floating param"},
    {0},
};

const option binding_options[] = {
    {"--seed", "S", OPTION_SEED, "the seed of the random numbers (default 0)"},
    {"--set", "PARAM=VALUE", OPTION_SET, "a parameter; an array's values have commas between"},
    {"--table", "NAME=FILE", OPTION_TABLE, "the file that holds a table"},
    {"--column", "INPUT=NAME", OPTION_COLUMN, "read an input from another column"},
    {0},
};

const option event_options[] = {
    {"-n", "EVENTS", OPTION_COUNT, "how many events to make, or the most to read: 1e9, 2^30"},
    {"--events", "A:B", OPTION_EVENTS, "take only the events from A up to, not including, B"},
    {"--tree", "PATH", OPTION_TREE, "the tree to read (default: the only one, else Events)"},
    {"--friend", "FILES[:TREE]", OPTION_FRIEND, "further columns: a file for each of the chain's"},
    {"--csv", "OPTIONS", OPTION_CSV, "how text is written, such as decimal=comma,header=2"},
    {"--allow-repeats", NULL, OPTION_ALLOW_REPEATS, "read a file as often as it is given"},
    {0},
};

const option worker_options[] = {
    {"--max-steps", "N", OPTION_MAX_STEPS, "the most loop iterations in an event (default 1e8)"},
    {"--threads", "N", OPTION_THREADS, "host threads (default: every usable core)"},
    {0},
};

const option running_options[] = {
    {"--device", "LIST", OPTION_DEVICE, "auto, or any of cpu,cuda[:i],opencl[:i],reference"},
    {"--schedule", "SPEC", OPTION_SCHEDULE, "how to run every event, such as lanes=16,isa=avx2"},
    {"--tune", "MODE", OPTION_TUNE,
     "auto (recall a winner, or search if long), recall, always, off"},
    {"--shard", "I/N", OPTION_SHARD, "run only the I-th of N equal parts, from 0; see merge"},
    {0},
};

const option saving_options[] = {
    {"--rows", "OUTPUT=FILE", OPTION_ROWS, "write a rows output: .csv, .npz or .root"},
    {"--checkpoint", "FILE", OPTION_CHECKPOINT, "save progress there, and resume from it"},
    {"--checkpoint-every", "S", OPTION_CHECKPOINT_EVERY,
     "seconds between saves (default: 1 to 60)"},
    {0},
};

const option studying_options[] = {
    {"--device", "NAME", OPTION_DEVICE, "cpu, cuda[:i] or opencl[:i] (default: cuda, else cpu)"},
    {0},
};

const option result_options[] = {
    {"-o", "FILE", OPTION_OUTPUT, "also save the result: .json, .root, .html, .svg or .txt"},
    {"--split", "PATTERN", OPTION_SPLIT, "cut up a .root result: '{output}_{sample}_{variation}'"},
    {"--force", NULL, OPTION_FORCE, "let an output replace a file of another kind"},
    {"--json", NULL, OPTION_JSON, "print the result as JSON"},
    {0},
};

const option partial_options[] = {
    {"--partial", NULL, OPTION_PARTIAL, "go on even if shards are missing"},
    {0},
};

const option report_options[] = {
    {"-o", "FILE", OPTION_OUTPUT, "also save the report: .html, .json or .txt"},
    {"--force", NULL, OPTION_FORCE, "let an output replace a file of another kind"},
    {"--json", NULL, OPTION_JSON, "print the report as JSON"},
    {0},
};
