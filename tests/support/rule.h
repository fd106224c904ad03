// rule.h: checks the one rule that the columns of several ROOT fixtures follow.
#ifndef WF_TESTS_RULE_H
#define WF_TESTS_RULE_H

#include "support/sources.h"

// Entry i of a list has i % 4 items, and value k of entry i, counted across all its dimensions, is
// i + k. A bool holds whether that is odd. Reads `step` entries at a time, as bool or uint8_t.
void check_rule(const char *path, const char *tree, int entries, const wf_input *, uint64_t step);

#endif
