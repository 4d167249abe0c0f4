#include "cxx/lexer.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static bool is_name_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

bool cxx_is(CxxToken token, const char *text)
{
    size_t length = (size_t)(token.end - token.start);
    return *token.start == *text && strlen(text) == length && !memcmp(token.start, text, length);
}

/* A backslash at the end of a line takes the line break with it. */
static const char *after_backslash(const char *at)
{
    const char *line_end = at + 1 + strspn(at + 1, " \t\r");
    return *line_end == '\n' ? line_end + 1 : at + 1;
}

static const char *after_closer(CxxLexer *lexer, const char *at, const char *closer)
{
    const char *found = memmem(at, (size_t)(lexer->end - at), closer, strlen(closer));
    lexer->is_unfinished |= !found;
    return found ? found + strlen(closer) : lexer->end;
}

static const char *after_blanks(CxxLexer *lexer, const char *at)
{
    for (;;) {
        if (isspace((unsigned char)*at) && !(*at == '\n' && lexer->is_one_line)) {
            at++;
        } else if (*at == '\\') {
            lexer->is_unfinished |= lexer->is_one_line && !at[1 + strspn(at + 1, " \t\r\n")];
            at = after_backslash(at);
        } else if (at[0] == '/' && at[1] == '/') {
            while (*(at += strcspn(at, "\\\n")) == '\\')
                at = after_backslash(at);
        } else if (at[0] == '/' && at[1] == '*') {
            at = after_closer(lexer, at + 2, "*/");
        } else {
            return at;
        }
    }
}

/* An unclosed literal ends with its line, and is left for the compiler to complain of. */
static const char *after_literal(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == quote);
}

static const char *after_number(const char *at)
{
    while (is_name_char(*at) || *at == '.' || (*at == '\'' && is_name_char(at[1])) ||
           ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
        at++;
    return at;
}

/* A name may turn out to be the prefix of a raw string, as in R"end(...)end". */
static CxxToken read_name(CxxLexer *lexer, const char *start)
{
    CxxToken name = {.kind = CXX_NAME, .start = start, .end = start};
    while (is_name_char(*name.end))
        name.end++;
    if (*name.end != '"' || !(cxx_is(name, "R") || cxx_is(name, "LR") || cxx_is(name, "uR") ||
                              cxx_is(name, "UR") || cxx_is(name, "u8R")))
        return name;
    char closer[sizeof ")\"" + 16]; /* C++ allows a delimiter 16 characters */
    const char *delimiter = name.end + 1;
    size_t length = strcspn(delimiter, "() \t\n");
    if (delimiter[length] != '(' || length > 16)
        return name;
    snprintf(closer, sizeof closer, ")%.*s\"", (int)length, delimiter);
    return (CxxToken){CXX_STRING, start, after_closer(lexer, delimiter + length, closer), 0};
}

/* >> is two tokens, since it may close two templates. */
static bool is_pair(const char *at)
{
    if (at[1] == at[0])
        return *at && strchr(":<=&|", *at);
    return at[1] == '=' ? *at && strchr("<>!", *at) : at[0] == '-' && at[1] == '>';
}

static CxxToken read_token(CxxLexer *lexer);

static const char *after_directive(CxxLexer *lexer, const char *at)
{
    CxxLexer words = {.cursor = at, .end = lexer->end, .is_one_line = true};
    while (read_token(&words).kind != CXX_END)
        continue;
    lexer->is_unfinished |= words.is_unfinished;
    return words.cursor;
}

static CxxToken read_token(CxxLexer *lexer)
{
    const char *at = after_blanks(lexer, lexer->cursor);
    CxxToken token;
    if (at >= lexer->end || *at == '\n')
        token = (CxxToken){CXX_END, at, at, 0};
    else if (isdigit((unsigned char)at[*at == '.']))
        token = (CxxToken){CXX_NUMBER, at, after_number(at), 0};
    else if (is_name_char(*at))
        token = read_name(lexer, at);
    else if (*at == '"' || *at == '\'')
        token = (CxxToken){CXX_STRING, at, after_literal(at), 0};
    else if (*at == '#' && !lexer->is_one_line)
        token = (CxxToken){CXX_DIRECTIVE, at, after_directive(lexer, at), 0};
    else
        token = (CxxToken){CXX_SYMBOL, at, at + 1 + is_pair(at), 0};
    lexer->cursor = token.end;
    return token;
}

CxxDirective cxx_directive(CxxToken token)
{
    CxxLexer words = {.cursor = token.start + 1, .end = token.end, .is_one_line = true};
    CxxToken word = read_token(&words);
    CxxDirective directive = {.word = word, .rest = words};
    directive.subject = read_token(&words);
    if (cxx_is(word, "if") || cxx_is(word, "ifdef") || cxx_is(word, "ifndef"))
        directive.nesting = 1;
    else if (cxx_is(word, "endif"))
        directive.nesting = -1;
    directive.is_conditional = directive.nesting || cxx_is(word, "else") || cxx_is(word, "elif");
    return directive;
}

CxxToken cxx_next(CxxLexer *lexer)
{
    for (int skipped_ifs = 0;;) {
        CxxToken token = read_token(lexer);
        if (token.kind == CXX_DIRECTIVE) {
            CxxDirective directive = cxx_directive(token);
            bool ends_branch = directive.is_conditional && directive.nesting <= 0 && !skipped_ifs;
            if (!lexer->follows_if_0 || ends_branch) {
                lexer->follows_if_0 = cxx_is(directive.word, "if") &&
                                      cxx_is(read_token(&directive.rest), "0") &&
                                      read_token(&directive.rest).kind == CXX_END;
                return token;
            }
            skipped_ifs += directive.nesting;
        } else if (!lexer->follows_if_0 || token.kind == CXX_END) {
            return token;
        }
    }
}

bool cxx_next_header(CxxDirective *directive, CxxToken *header)
{
    CxxLexer *rest = &directive->rest;
    bool is_next = rest->cursor == directive->word.end &&
                   (cxx_is(directive->word, "include") || cxx_is(directive->word, "include_next"));
    while ((*header = read_token(rest)).kind != CXX_END && !is_next)
        is_next = cxx_is(*header, "__has_include") && cxx_is(read_token(rest), "(");
    if (*header->start == '<' || *header->start == '"') {
        const char *closer = header->start + 1 + strcspn(header->start + 1, "\">\n");
        header->kind = closer < rest->end ? CXX_STRING : CXX_SYMBOL;
        rest->cursor = header->end = closer < rest->end ? closer + 1 : rest->end;
    }
    return header->kind != CXX_END;
}
