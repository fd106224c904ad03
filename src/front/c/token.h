// token.h: the words of the language, and the stages that make them from text.
#ifndef WF_FRONT_C_TOKEN_H
#define WF_FRONT_C_TOKEN_H

#include "ir/ir.h"

typedef struct wf_compiler wf_compiler;

// clang-format off
// Longest first. A punctuator of one character has that character as its kind.
#define WF_PUNCTUATORS(X)                                                                          \
    X(ELLIPSIS, "...") X(SHL_ASSIGN, "<<=") X(SHR_ASSIGN, ">>=") X(ADD_ASSIGN, "+=")               \
    X(SUB_ASSIGN, "-=") X(MUL_ASSIGN, "*=") X(DIV_ASSIGN, "/=") X(REM_ASSIGN, "%=")                \
    X(AND_ASSIGN, "&=") X(OR_ASSIGN, "|=") X(XOR_ASSIGN, "^=") X(ARROW, "->") X(INCREMENT, "++")   \
    X(DECREMENT, "--") X(SHL, "<<") X(SHR, ">>") X(LE, "<=") X(GE, ">=") X(EQ, "==") X(NE, "!=")   \
    X(AND, "&&") X(OR, "||") X(PASTE, "##")

// Those that can start a declaration run from VOID to ATTRIBUTE.
#define WF_KEYWORDS(X)                                                                             \
    X(VOID, "void") X(BOOL, "_Bool") X(CHAR, "char") X(SHORT, "short") X(INT, "int")               \
    X(LONG, "long") X(FLOAT, "float") X(DOUBLE, "double") X(SIGNED, "signed")                      \
    X(UNSIGNED, "unsigned") X(COMPLEX, "_Complex") X(STRUCT, "struct") X(UNION, "union")           \
    X(ENUM, "enum") X(TYPEDEF, "typedef") X(STATIC, "static") X(EXTERN, "extern") X(AUTO, "auto")  \
    X(REGISTER, "register") X(INLINE, "inline") X(NORETURN, "_Noreturn") X(CONST, "const")         \
    X(VOLATILE, "volatile") X(RESTRICT, "restrict") X(ALIGNAS, "_Alignas")                         \
    X(ATTRIBUTE, "__attribute__") X(IF, "if") X(ELSE, "else") X(SWITCH, "switch") X(CASE, "case")  \
    X(DEFAULT, "default") X(FOR, "for") X(WHILE, "while") X(DO, "do") X(BREAK, "break")            \
    X(CONTINUE, "continue") X(RETURN, "return") X(GOTO, "goto") X(SIZEOF, "sizeof")                \
    X(ALIGNOF, "_Alignof") X(REAL, "__real__") X(IMAG, "__imag__")                       \
    X(GENERIC, "_Generic") X(STATIC_ASSERT, "_Static_assert")

#define WF_TOKEN_AS_ENUM(name, spelling) TOKEN_##name,
enum {
    TOKEN_END,
    TOKEN_NAME = 128,
    TOKEN_NUMBER,
    TOKEN_CHARACTER,
    TOKEN_STRING,
    TOKEN_STRAY, // an error, unless the preprocessor drops it
    WF_PUNCTUATORS(WF_TOKEN_AS_ENUM)
    WF_KEYWORDS(WF_TOKEN_AS_ENUM)
    TOKEN_KINDS
};
// clang-format on

// The three file scopes, outermost first: stdlib/builtin/, the rest of stdlib/, and the kernel.
typedef enum wf_level { LEVEL_BUILTIN, LEVEL_LIBRARY, LEVEL_USER, LEVEL_COUNT } wf_level;

// A spelling, held once, with all that it stands for.
typedef struct wf_name {
    const char *text;
    uint32_t size;
    int keyword; // its kind of token, or 0
    uint64_t hash;
    struct wf_name *next; // in its bucket
    struct wf_macro *macro;
    struct wf_macro *library_macro;         // what the library sees, whatever a kernel defines
    struct wf_symbol *globals[LEVEL_COUNT]; // at LEVEL_USER, that of the latest unit with one
    struct wf_symbol *external;             // the definition that other units see
    bool per_event;                         // all variables of this name are
    bool external_per_event;                // that one is
    int recursion_bound;                    // of the functions of this name, or 0
    struct wf_symbol *local;                // the innermost
    struct wf_name *tag;                    // stands for it after `struct` or `enum`
} wf_name;

typedef struct wf_token {
    uint16_t kind;
    bool starts_line, spaced;
    bool painted; // met inside its own macro, and so never expanded
    wf_name *name;
    wf_location where; // a macro's tokens lie where it was used
} wf_token;

static inline bool wf_is_library_token(const wf_token *token) {
    return token->where.file && token->where.file->library;
}

typedef struct wf_tokens {
    wf_token *items;
    size_t count;
} wf_tokens;

// name.c
void wf_names_start(wf_compiler *);
wf_name *wf_intern(wf_compiler *, const char *text, size_t size);
wf_name *wf_name_of(wf_compiler *, const char *text);
bool wf_spells(const wf_token *, const char *word);

// lex.c
typedef struct wf_lexer {
    const wf_source_file *file;
    const char *text, *at, *end; // with the line splices taken out
    struct wf_splice *splices;
    size_t splice_count, splices_passed;
    bool starts_line;
} wf_lexer;

wf_lexer wf_lexer_open(wf_compiler *, const wf_source_file *);
// With `in_line`, the end of the line is TOKEN_END. A keyword is still a TOKEN_NAME here.
wf_token wf_lex(wf_compiler *, wf_lexer *, bool in_line);
struct wf_diagnostic *wf_diagnose_stray(wf_compiler *, const wf_token *);

// literal.c
typedef struct wf_literal {
    wf_type type;
    wf_scalar bits;
    bool imaginary; // as in 2.5i
} wf_literal;

wf_literal wf_read_literal(wf_compiler *, const wf_token *); // a number or a character
wf_name *wf_parse_string(wf_compiler *);                     // the bytes of adjacent literals
const char *wf_parse_label(wf_compiler *);                   // the same as UTF-8, in the module

// preprocess.c. Each makes translation units that end in TOKEN_END.
const wf_token *wf_preprocess_builtins(wf_compiler *);
const wf_token *wf_preprocess_library(wf_compiler *, const char *path, wf_tokens *out);
void wf_preprocess_units(wf_compiler *, const wf_source_file *kernel);

#endif
