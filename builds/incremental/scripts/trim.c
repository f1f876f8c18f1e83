/* Copies preprocessed C without line numbers, and without the declarations that it never names.
 *
 * Only types, prototypes, extern variables and static inline functions are ever left out. Whatever
 * else is there stays, with all that it names. So do the system's headers: merely declaring stpcpy,
 * for one, lets gcc call it. The included files are listed first, for ccache to watch. On text that
 * it does not understand, the exit status is 1. */
#define _DEFAULT_SOURCE
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = 256, LITERAL, DIRECTIVE }; /* Any other token's kind is its one character. */
enum { BUCKETS = 1 << 16 };

typedef enum { PLAIN, STATIC, INLINE, NO_STORAGE, TAG, ENUM, ATTRIBUTE, ACTS_UNNAMED } Role;
typedef struct Token Token;
typedef struct Declarer { Token *part; struct Declarer *next; } Declarer;
typedef struct Word { const char *text; size_t length; Role role; Declarer *declarers;
                      struct Word *next; bool listed; } Word;
struct Token {
    int kind;
    const char *text;
    size_t length;
    bool spaced, in_system;
    Word *word;
    Token *last; /* Of an opening bracket, its partner. Of all others, the token itself. */
    Token *end;  /* Of a part's first token: where the next part starts. */
    bool kept;
};

static const char *const KEYWORDS[] = {
    [STATIC] = "static",
    [INLINE] = "inline __inline __inline__",
    [NO_STORAGE] = "extern typedef",
    [TAG] = "struct union",
    [ENUM] = "enum",
    [ATTRIBUTE] = "__attribute __attribute__ asm __asm __asm__",
    [ACTS_UNNAMED] = "alias __alias__ constructor __constructor__ destructor __destructor__ "
                     "ifunc __ifunc__ retain __retain__ section __section__ symver __symver__ "
                     "used __used__ weak __weak__ weakref __weakref__",
};

static void require(bool condition) { if (!condition) exit(1); }

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory);
    return memory;
}

static Word *intern(const char *text, size_t length) {
    static Word *buckets[BUCKETS];
    unsigned hash = 0;
    for (size_t i = 0; i < length; i++) hash = hash * 31 + text[i];
    Word **slot = &buckets[hash % BUCKETS];
    while (*slot && ((*slot)->length != length || memcmp((*slot)->text, text, length)))
        slot = &(*slot)->next;
    if (!*slot) *(*slot = allocate(1, sizeof(Word))) = (Word){.text = text, .length = length};
    return *slot;
}

static void learn_keywords(void) {
    for (Role role = STATIC; role <= ACTS_UNNAMED; role++)
        for (const char *at = KEYWORDS[role]; *at; at += strspn(at, " ")) {
            Word *word = intern(at, strcspn(at, " "));
            word->role = role;
            at += word->length;
        }
}

static Role role_of(const Token *token) { return token->word ? token->word->role : PLAIN; }

static bool is_letter(unsigned char c) { return isalnum(c) || c == '_' || c == '$' || c > 127; }

/* In `# 12 "file" 1 3`, 1 and 2 mean entering and returning to a file, and 3 that it is the system's. */
static void read_marker(const char *line, const char *line_end, bool *in_system) {
    const char *flags = line_end;
    while (strchr(" 1234", flags[-1])) flags--;
    if (flags + 1 >= line_end || (flags[1] != '1' && flags[1] != '2')) return;
    *in_system = memchr(flags, '3', line_end - flags);
    Word *file = intern(line, flags - line);
    if (flags[1] == '1' && !file->listed) printf("%.*s\n", (int)file->length, line);
    file->listed |= flags[1] == '1';
}

/* Ends the list with a token of kind 0. */
static void scan(const char *at, Token *token) {
    Token *open = NULL; /* Until a bracket is closed, its `last` is the one around it. */
    bool spaced = false, in_system = false;
    while (*at) {
        const char *start = at++;
        int kind = (unsigned char)*start;
        if (kind == '#') {
            at += strcspn(at, "\n");
            kind = DIRECTIVE;
            if (start[1] == ' ' && isdigit(start[2])) read_marker(start, at, &in_system), kind = ' ';
        } else if (kind == '"' || kind == '\'') {
            for (; *at != kind; at++) {
                at += *at == '\\';
                require(*at && *at != '\n');
            }
            at++, kind = LITERAL;
        } else if (is_letter(kind)) {
            while (is_letter(*at)) at++;
            require(!(at[-1] == 'R' && *at == '"')); /* A raw string. */
            kind = WORD;
        }
        if (kind < WORD && isspace(kind)) {
            spaced = true;
            continue;
        }
        *token = (Token){kind, start, at - start, spaced, in_system, .last = token};
        if (kind == WORD) {
            token->word = intern(start, token->length);
        } else if (kind == '(' || kind == '[' || kind == '{') {
            token->last = open, open = token;
        } else if (kind == ')' || kind == ']' || kind == '}') {
            require(open);
            Token *around = open->last;
            open->last = token, open = around;
        }
        token++, spaced = false;
    }
    require(!open);
}

static Token *after_attributes(Token *token) {
    while (role_of(token) == ATTRIBUTE && token[1].kind == '(') token = token[1].last + 1;
    return token;
}

/* A part is one directive, declaration or function. */
static Token *end_of_part(Token *token) {
    if (token->kind == DIRECTIVE) return token + 1;
    for (;; token = token->last + 1) {
        token = after_attributes(token);
        require(token->kind);
        if (token->kind == ';') return token + 1;
        if (token->kind == '(' && token->last[1].kind == '{') return token->last[1].last + 1;
    }
}

static void declare(const Token *name, Token *part) {
    Declarer *declarer = allocate(1, sizeof(Declarer));
    *declarer = (Declarer){part, name->word->declarers};
    name->word->declarers = declarer;
}

/* Tags and enumerators belong to the file, however deep in a type they are defined. */
static void declare_tags(Token *part, const Token *end) {
    for (Token *token = part; token < end; token++) {
        if (role_of(token) != TAG && role_of(token) != ENUM) continue;
        Token *next = after_attributes(token + 1);
        if (next->word && (next[1].kind == '{' || next[1].kind == ';')) declare(next++, part);
        if (role_of(token) == ENUM && next->kind == '{')
            for (const Token *member = next; member < next->last; member++)
                if (member->word) declare(member, part);
    }
}

/* Whether the part matters only to code that names it. If so, its names now lead to it. */
static bool declare_if_optional(Token *part) {
    bool has[ACTS_UNNAMED + 1] = {false}, is_function = false;
    Token *name = NULL, *token = part;
    for (const Token *any = part; any < part->end; any++)
        if (any->in_system || any->kind == DIRECTIVE) return false;
    for (; token->kind != ';' && token->kind != '{'; token = token->last + 1) {
        Role role = role_of(token);
        has[role] = true;
        if (role == ATTRIBUTE) {
            if ((++token)->kind != '(') return false;
            for (const Token *inner = token; inner < token->last; inner++)
                if (role_of(inner) == ACTS_UNNAMED) return false;
        } else if (role == TAG || role == ENUM) {
            token = after_attributes(token + 1);
            if (token->word && token[1].kind == '{') token++;
        } else if (token->word && !is_function) {
            name = token;
        } else if (token->kind == '(' && token[1].kind == '*' && token->last[-1].word) {
            if (!has[NO_STORAGE]) return false;
            name = token->last - 1;
        } else if (token->kind == '(' && name && name != part && token[1].kind != '*') {
            is_function = true;
        } else if (token->kind != '*' && token->kind != '[') {
            return false;
        }
    }
    if (token->kind == '{' ? !(is_function && has[STATIC] && has[INLINE])
                           : !(is_function || has[NO_STORAGE] || (!name && !has[ATTRIBUTE])))
        return false;
    if (name) declare(name, part);
    declare_tags(part, token);
    return true;
}

static void keep(Token *part) {
    if (part->kept) return;
    part->kept = true;
    for (const Token *token = part; token < part->end; token++)
        while (token->word && token->word->declarers) {
            Declarer *declarer = token->word->declarers;
            token->word->declarers = declarer->next;
            keep(declarer->part);
        }
}

static void print(const Token *part) {
    for (const Token *token = part; token < part->end; token++) {
        bool own_line = token == part || token->kind == DIRECTIVE || token[-1].kind == DIRECTIVE;
        /* gcc reads a long line again for each warning that it quotes. */
        if (own_line || (token->spaced && token[-1].kind == ';')) putchar_unlocked('\n');
        else if (token->spaced) putchar_unlocked(' ');
        fwrite_unlocked(token->text, 1, token->length, stdout);
    }
}

int main(void) {
    char *text = NULL;
    size_t room = 0, required = 0;
    ssize_t size = getdelim(&text, &room, '\0', stdin);
    require(size > 0 && strlen(text) == (size_t)size && text[0] == '#' && feof(stdin));
    int naming = strcspn(text, "\n"); /* The marker that names the file. */
    printf("%.*s\n", naming, text);
    Token *tokens = allocate(size + 2, sizeof(Token)), **roots = allocate(size, sizeof(Token *));
    learn_keywords();
    scan(text, tokens);
    for (Token *part = tokens; part->kind; part = part->end) {
        part->end = end_of_part(part);
        if (!declare_if_optional(part)) roots[required++] = part;
    }
    while (required) keep(roots[--required]);
    printf("%.*s", naming, text);
    for (const Token *part = tokens; part->kind; part = part->end)
        if (part->kept) print(part);
    return putchar_unlocked('\n') == EOF || fflush(stdout) || ferror(stdout);
}
