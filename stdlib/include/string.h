// string.h: memset, memcpy, memmove, strlen, strcmp and strncmp are built in.
#include <stddef.h>

int memcmp(const void *a, const void *b, size_t size) {
    const unsigned char *x = a, *y = b;
    for (size_t i = 0; i < size; i++)
        if (x[i] != y[i]) return x[i] - y[i];
    return 0;
}

char *strncpy(char *to, const char *from, size_t size) {
    for (size_t i = 0, n = 0; i < size; i++) to[i] = n < len(from) && from[n] ? from[n++] : 0;
    return to;
}

char *strcpy(char *to, const char *from) { return strncpy(to, from, strlen(from) + 1); }

char *strcat(char *to, const char *from) {
    strcpy(to + strlen(to), from);
    return to;
}

char *strchr(const char *s, int wanted) {
    for (int i = 0; i < len(s); i++) {
        if (s[i] == (char)wanted) return (char *)s + i;
        if (!s[i]) break;
    }
    return NULL;
}
