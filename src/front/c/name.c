// name.c: holds each spelling once, so that names compare as pointers.
#include <string.h>
#include <xxhash.h>

#include "front/c/compiler.h"

static void rehash(wf_compiler *c, size_t count) {
    wf_name **buckets = WF_NEW(&c->arena, wf_name *, count);
    for (size_t i = 0; i < c->bucket_count; i++) {
        for (wf_name *name = c->buckets[i], *next; name; name = next) {
            next = name->next;
            name->next = buckets[name->hash & (count - 1)];
            buckets[name->hash & (count - 1)] = name;
        }
    }
    c->buckets = buckets;
    c->bucket_count = count;
}

wf_name *wf_intern(wf_compiler *c, const char *text, size_t size) {
    if (c->name_count > 2 * c->bucket_count) rehash(c, 4 * c->bucket_count);
    uint64_t hash = XXH3_64bits(text, size);
    wf_name **bucket = &c->buckets[hash & (c->bucket_count - 1)];
    for (wf_name *name = *bucket; name; name = name->next)
        if (name->hash == hash && name->size == size && !memcmp(name->text, text, size))
            return name;
    wf_name *name = WF_NEW(&c->arena, wf_name, 1);
    name->text = wf_arena_copy(&c->arena, text, size);
    name->size = (uint32_t)size;
    name->hash = hash;
    name->next = *bucket;
    c->name_count++;
    return *bucket = name;
}

wf_name *wf_name_of(wf_compiler *c, const char *text) { return wf_intern(c, text, strlen(text)); }

bool wf_spells(const wf_token *token, const char *word) {
    return token->kind == TOKEN_NAME && !strcmp(token->name->text, word);
}

#define AS_SPELLING(name, spelling) [TOKEN_##name] = (spelling),

void wf_names_start(wf_compiler *c) {
    static const char *const spellings[] = {WF_PUNCTUATORS(AS_SPELLING) WF_KEYWORDS(AS_SPELLING)};
    rehash(c, 2048);
    c->spellings[TOKEN_END] = wf_name_of(c, "");
    for (const char *single = "()[]{},;:?.=<>+-*/%&|^~!#"; *single; single++)
        c->spellings[(int)*single] = wf_intern(c, single, 1);
    for (int kind = TOKEN_ELLIPSIS; kind < TOKEN_KINDS; kind++) {
        c->spellings[kind] = wf_name_of(c, spellings[kind]);
        if (kind >= TOKEN_VOID) c->spellings[kind]->keyword = kind;
    }
}
