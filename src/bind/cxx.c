/* cxx.c: C++ text as tokens. lua/gridsh/cxx/tokens.lua describes their fields. */
#include "bind/bind.h"
#include "cxx/brackets.h"

typedef struct {
    const char *text;
    CxxLexer lexer;
    const char *counted; /* the place whose line number is `line` */
    uint64_t line;
} Source;

static Source check_source(lua_State *L)
{
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    return (Source){text, {.cursor = text, .end = text + length}, text, 1};
}

static void set_text(lua_State *L, const char *key, CxxToken token)
{
    lua_pushlstring(L, token.start, (size_t)(token.end - token.start));
    lua_setfield(L, -2, key);
}

/* Adds to the list on top of the stack. Tokens have to come in order. */
static void append_token(lua_State *L, CxxToken token, Source *source)
{
    static const char *const kinds[] = {[CXX_NAME] = "name",
                                        [CXX_NUMBER] = "number",
                                        [CXX_STRING] = "string",
                                        [CXX_SYMBOL] = "symbol",
                                        [CXX_DIRECTIVE] = "directive"};
    for (; source->counted < token.start; source->counted++)
        source->line += *source->counted == '\n';
    lua_createtable(L, 0, 8);
    bind_set_integer(L, "line", source->line);
    bind_set_string(L, "kind", kinds[token.kind]);
    bind_set_integer(L, "from", (uint64_t)(token.start - source->text) + 1);
    bind_set_integer(L, "to", (uint64_t)(token.end - source->text));
    if (token.span)
        bind_set_integer(L, "span", token.span);
    if (token.kind == CXX_DIRECTIVE) {
        CxxDirective directive = cxx_directive(token);
        CxxToken header;
        set_text(L, "word", directive.word);
        set_text(L, "subject", directive.subject);
        if (directive.is_conditional)
            bind_set_integer(L, "nesting", directive.nesting);
        if (cxx_is(directive.word, "include") && cxx_next_header(&directive, &header) &&
            header.kind == CXX_STRING)
            set_text(L, "header", header);
    }
    set_text(L, "text", token);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

/* cxx_tokens(text, whether it is one line) -> tokens, whether it is whole, its open braces */
static int all_tokens(lua_State *L)
{
    Source source = check_source(L);
    source.lexer.is_one_line = lua_toboolean(L, 2);
    luaL_Buffer buffer; /* which Lua frees, even after an error */
    luaL_buffinit(L, &buffer);
    size_t count = 0;
    for (CxxToken token; (token = cxx_next(&source.lexer)).kind != CXX_END; count++)
        luaL_addlstring(&buffer, (const char *)&token, sizeof token);
    CxxToken *tokens = (CxxToken *)luaL_buffaddr(&buffer);
    size_t open_braces = cxx_pair_brackets(tokens, count);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++)
        append_token(L, tokens[i], &source);
    lua_pushboolean(L, !source.lexer.is_unfinished);
    lua_pushinteger(L, (lua_Integer)open_braces);
    return 3;
}

/* cxx_directives(text) -> tokens */
static int directives(lua_State *L)
{
    Source source = check_source(L);
    lua_newtable(L);
    for (CxxToken token; (token = cxx_next(&source.lexer)).kind != CXX_END;)
        if (token.kind == CXX_DIRECTIVE)
            append_token(L, token, &source);
    return 1;
}

/* cxx_headings(text, name) -> the text before each { that may open a function of that name */
static int headings(lua_State *L)
{
    const char *name = luaL_checkstring(L, 2), *start = NULL;
    Source source = check_source(L);
    lua_newtable(L);
    bool has_name = false, follows_name = false;
    for (CxxToken token; (token = cxx_next(&source.lexer)).kind != CXX_END;) {
        char c = *token.start;
        if (!start && token.kind != CXX_DIRECTIVE)
            start = token.start;
        has_name |= follows_name && (c == '(' || cxx_is(token, "<"));
        follows_name = c == *name && cxx_is(token, name);
        if (c == '{' && has_name) {
            lua_pushlstring(L, start, (size_t)(token.end - start));
            lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
        }
        if (c == '{' || c == '}' || c == ';') {
            start = NULL;
            has_name = false;
        }
    }
    return 1;
}

void bind_cxx(lua_State *L)
{
    static const luaL_Reg functions[] = {{"cxx_tokens", all_tokens},
                                         {"cxx_directives", directives},
                                         {"cxx_headings", headings},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
}
