// stdbool.h: bool, true and false are built in. These macros let #if see them.
#define bool _Bool
#define true 1
#define false 0
#define __bool_true_false_are_defined 1
