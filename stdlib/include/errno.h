// errno.h: lets pasted code compile. No function sets errno, and there is none.
