// names.c: compares names loosely, and tells a unit from the name before it.
#include "format/csv/names.h"

#include <ctype.h>
#include <string.h>

#include "base/unicode.h"

// Names that are not UTF-8 are taken for Latin-1.
const char *wf_name_of_cell(wf_text_cell cell, wf_arena *arena) {
    char *name = wf_arena_alloc(arena, 2 * cell.size + 1, 1), *to = name;
    for (const char *at = cell.text, *end = at + cell.size; at < end;) {
        uint32_t code;
        int size = wf_utf8_decode(at, &code);
        if (size) {
            to = mempcpy(to, at, (size_t)size);
        } else if (*at & 0x80) {
            *to++ = (char)(0xc0 | (unsigned char)*at >> 6);
            *to++ = (char)(*at & 0xbf);
        }
        at += size > 1 ? size : 1 + (at[0] == '"' && at[1] == '"');
    }
    return name;
}

bool wf_is_in_brackets(wf_text_cell cell) {
    return cell.size > 1 && strchr("[(", cell.text[0]) && strchr("])", cell.text[cell.size - 1]);
}

bool wf_is_usual_unit(wf_text_cell cell) {
    static const char units[] =
        " m cm mm um nm s ms us ns ps rad mrad deg T mT G kG Tesla eV keV MeV"
        " GeV TeV GeV/c MeV/c GeV/c^2 GeV/c2 kg g K V A Hz pb fb % ";
    if (!cell.size || *cell.text == ' ') return false;
    for (const char *at = units; (at = memmem(at, strlen(at), cell.text, cell.size)); at++)
        if (at[-1] == ' ' && at[cell.size] == ' ') return true;
    return false;
}

static int folded(char c) { return c == ' ' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

bool wf_names_are_alike(const char *a, const char *b) {
    for (; folded(*a) == folded(*b); a++, b++)
        if (!*a) return true;
    return false;
}

size_t wf_name_without_unit(const char *name) {
    size_t size = strlen(name), stem = strcspn(name, "[(");
    if (!stem || !wf_is_in_brackets((wf_text_cell){name + stem, size - stem}) ||
        isdigit(name[stem + 1] & 0x7f))
        return size;
    while (stem > 1 && name[stem - 1] == ' ') stem--;
    return stem;
}

const char *wf_bare_unit(const char *unit, wf_arena *arena) {
    char *bare = wf_arena_alloc(arena, strlen(unit) + 1, 1), *to = bare;
    for (; *unit; unit++)
        if (!strchr("[]() ", *unit)) *to++ = *unit;
    return *bare ? bare : NULL;
}
