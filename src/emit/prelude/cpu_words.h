// cpu_words.h: what row_hash.h needs from a CPU, where a word is a register.

typedef vu64 wf_word;
#define WF_ROW_SPACE
#define wf_word_of(x) wf_splat(u64, x)

#ifdef wf_mul_wide
#define wf_mul_halves(x, y) wf_mul_wide((x)&0xffffffff, (y)&0xffffffff)
#else // an instruction, which looks at the lower halves alone
#define wf_mul_halves wf_mul_wide
#endif
