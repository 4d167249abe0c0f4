/* main.c: reads the command line and hands it to lua/gridsh/shell/main.lua. */
#include "base/ending.h"
#include "base/interrupt.h"
#include "bind/bind.h"
#include "compile/worker.h"
#include "repl/file_notes.h"
#include "repl/modules.h"
#include "repl/options.h"
#include "repl/protect.h"

#include <locale.h>
#include <lualib.h>
#include <stdlib.h>

typedef struct {
    int argc;
    char **argv;
    Options options;
} Invocation;

/* As in `lua`: the script is arg[0], its arguments follow, and the options have negative indices.
 */
static void set_arg(lua_State *L, const Invocation *invocation)
{
    lua_newtable(L);
    for (int i = 0; i < invocation->argc; i++) {
        lua_pushstring(L, invocation->argv[i]);
        lua_rawseti(L, -2, i - invocation->options.script);
    }
    lua_setglobal(L, "arg");
}

static void set_words(lua_State *L, const char *key, const char *const *words, size_t count)
{
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, words[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, key);
}

static void push_options(lua_State *L, const Invocation *invocation)
{
    const Options *options = &invocation->options;
    lua_newtable(L);
    bind_set_boolean(L, "interactive", options->interactive);
    bind_set_boolean(L, "version", options->version);
    bind_set_boolean(L, "doctor", options->doctor);
    bind_set_boolean(L, "appends_json", options->appends_json);
    if (options->json_path)
        bind_set_string(L, "json_path", options->json_path);
    if (options->script)
        bind_set_string(L, "script", invocation->argv[options->script]);
    lua_newtable(L);
    for (size_t i = 0; i < options->actions.count; i++) {
        const Action *action = &options->actions.items[i];
        lua_newtable(L);
        bind_set_string(L, action->letter == 'e' ? "code" : "module", action->text);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "actions");
    set_words(L, "program_options", options->program_options.items, options->program_options.count);
    set_words(L, "grade_options", options->grade_options.items, options->grade_options.count);
    set_words(L, "submissions", options->submissions.items, options->submissions.count);
    bind_set_boolean(L, "grade", options->grade);
    if (options->watch)
        bind_set_integer(L, "watch_index", options->watch - options->script);
    if (options->device.wanted != CHOICE_AUTO)
        bind_set_integer(L, "device", options->device.wanted);
}

/* Numbers in files, in PTX and in defines must not depend on a locale that a script sets. */
static int set_locale_but_numbers(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, 1);
    setlocale(LC_NUMERIC, "C");
    return 1;
}

static int run_shell(lua_State *L)
{
    Invocation *invocation = lua_touserdata(L, 1);
    luaL_checkversion(L);
    luaL_openlibs(L);
    bind_wrap(L, "os", "setlocale", set_locale_but_numbers);
    protect_follow_coroutines(L);
    file_notes_start(L);
    bind_open(L, &invocation->options.device);
    modules_open(L);
    set_arg(L, invocation);

    lua_getglobal(L, "require");
    lua_pushliteral(L, "gridsh.shell.main");
    lua_call(L, 1, 1);
    push_options(L, invocation);
    lua_call(L, 1, 1);
    return 1;
}

static RunStatus run(Invocation *invocation)
{
    Error err = {.text = "not enough memory to start"};
    Options *options = &invocation->options;
    bool may_start = options->doctor || choice_check_early(&options->device, &err);
    lua_State *L = may_start ? luaL_newstate() : NULL;
    if (!L) {
        fprintf(stderr, "gridsh: %s\n", err.text);
        return RUN_FAILED;
    }
    protect_catch_signals();
    lua_pushcfunction(L, run_shell);
    lua_pushlightuserdata(L, invocation);

    RunStatus status = RUN_FAILED;
    if (lua_pcall(L, 1, 1, 0) == LUA_OK)
        status = (RunStatus)lua_tointeger(L, -1);
    else
        fprintf(stderr, "gridsh: %s\n",
                lua_isstring(L, -1) ? lua_tostring(L, -1) : "internal error");
    if (status == RUN_INTERRUPTED) /* so that closing does not wait for a kernel that runs on */
        interrupt_request();
    lua_close(L);
    choice_close(&options->device);
    return status;
}

int main(int argc, char **argv)
{
    worker_serve_if_asked(argc, argv);
    ending_watch();
    Invocation invocation = {.argc = argc, .argv = argv};
    RunStatus status = RUN_OK;
    Error err;
    if (!options_parse(argc, argv, &invocation.options, &err)) {
        fprintf(stderr, "gridsh: %s\n", err.text);
        options_print_usage(stderr);
        status = RUN_MISUSED;
    } else if (invocation.options.help) {
        options_print_usage(stdout);
    } else {
        status = run(&invocation);
    }
    free(invocation.options.actions.items);
    free(invocation.options.program_options.items);
    free(invocation.options.grade_options.items);
    free(invocation.options.submissions.items);
    return (int)status;
}
