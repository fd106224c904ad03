// sys/cdefs.h: what the system's headers wrap their declarations in.
#define __BEGIN_DECLS
#define __END_DECLS
#define __THROW
#define __P(parameters) parameters
