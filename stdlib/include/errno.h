// errno.h: an errno for pasted code to set and test. No function of the library sets it.
#define EPERM 1
#define ENOMEM 12
#define EINVAL 22
#define EDOM 33
#define ERANGE 34
#define ENOSYS 38
#define EOVERFLOW 75
#define EILSEQ 84

per_event int errno;
