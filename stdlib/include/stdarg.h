// stdarg.h: enough for a function that reports errors. It has no va_arg, and prints only its format.
typedef int va_list;

#define va_start(...) ((void)0)
#define va_copy(to, from) ((void)0)
#define va_end(list) ((void)0)
#define vprintf(format, list) fputs(format, stdout)
#define vfprintf(stream, format, list) fputs(format, stream)
