#include "repl/completion.h"

#include "repl/keys.h"

#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <readline/readline.h>

static lua_State *state;
static int completer;

/* The list of candidates is on top of the stack. */
static char *next_candidate(const char *word, int is_continued)
{
    static lua_Integer index;
    (void)word;
    index = is_continued ? index + 1 : 1;
    bool found = lua_rawgeti(state, -1, index) == LUA_TSTRING;
    char *candidate = found ? strdup(lua_tostring(state, -1)) : NULL;
    lua_pop(state, 1);
    return candidate;
}

/* Protected, since an error must not jump through Readline. */
static int ask_completer(lua_State *L)
{
    size_t start = (size_t)lua_tointeger(L, 2), end = (size_t)lua_tointeger(L, 3);
    lua_settop(L, 1);
    lua_pushlstring(L, rl_line_buffer, start);
    lua_pushlstring(L, rl_line_buffer + start, end - start);
    lua_call(L, 2, 1);
    return 1;
}

static char **complete_word(const char *word, int start, int end)
{
    lua_pushcfunction(state, ask_completer);
    lua_pushvalue(state, completer);
    lua_pushinteger(state, start);
    lua_pushinteger(state, end);
    bool answered = lua_pcall(state, 3, 1, 0) == LUA_OK;
    bool has_list = answered && lua_istable(state, -1);
    char **matches = has_list ? rl_completion_matches(word, next_candidate) : NULL;
    rl_attempted_completion_over = has_list || !answered;
    rl_completion_suppress_append = has_list;
    lua_pop(state, 1);
    return matches;
}

static bool is_indenting(void)
{
    int start = rl_point;
    while (start > 0 && strchr(" \t", rl_line_buffer[start - 1]))
        start--;
    return start == 0 || rl_line_buffer[start - 1] == '\n';
}

/* After a blank, or in a line that starts as only C does, a tab that has more input on its heels is
 * part of a paste without brackets. */
static bool is_pasted(void)
{
    bool is_unlikely =
        strchr(" \t;,{})", rl_line_buffer[rl_point - 1]) || strchr(" #/_", rl_line_buffer[0]);
    return keys_are_held() ||
           (is_unlikely && poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0);
}

static int complete_or_indent(int count, int key)
{
    if (is_indenting())
        return rl_insert_text("    ") < 0;
    if (is_pasted())
        return rl_insert_text("\t") < 0;
    bool is_repeated = rl_last_func == complete_or_indent;
    if (is_repeated) /* Readline lists the candidates when its own command is repeated */
        rl_last_func = rl_complete;
    return rl_complete(count, key);
}

void completion_use(lua_State *L, int index)
{
    /* This comes before Readline starts, so that ~/.inputrc has the last word. */
    if (!state) {
        static char word_breaks[] = " \t\n\"'=,;(){}[]<>+*%^#&|?";
        rl_completer_word_break_characters = word_breaks;
        rl_completer_quote_characters = "\"'";
        rl_attempted_completion_function = complete_word;
        rl_add_defun("complete-or-indent", complete_or_indent, '\t');
    }
    state = L;
    completer = index;
}
