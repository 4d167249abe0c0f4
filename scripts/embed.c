/* embed FILE...: prints a C file that holds the files, as the table of src/base/embedded.h.
 * A Lua module goes in as bytecode, since parsing would be half the cost of starting gridsh. */
#include "base/embedded.h"
#include "base/text.h"
#include "compile/files.h"

#include <lauxlib.h>
#include <lua.h>
#include <stdio.h>
#include <stdlib.h>

enum { BYTES_IN_A_LINE = 32 };

static int print_bytes(lua_State *L, const void *bytes, size_t count, void *unused)
{
    (void)L, (void)unused;
    for (size_t i = 0; i < count; i++)
        printf("%u,%s", ((const unsigned char *)bytes)[i], (i + 1) % BYTES_IN_A_LINE ? "" : "\n");
    return 0;
}

static void print_file(lua_State *L, const char *path)
{
    Text contents = {0};
    if (!files_read(path, &contents)) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    const char *text = text_string(&contents);
    const char *chunk_name = lua_pushfstring(L, EMBEDDED_CHUNK_PREFIX "%s", path);
    if (!text_starts_with(path, EMBEDDED_LUA_FOLDER)) {
        print_bytes(L, text, contents.length, NULL);
    } else if (luaL_loadbufferx(L, text, contents.length, chunk_name, "t") == LUA_OK) {
        lua_dump(L, print_bytes, NULL, 0);
    } else {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(EXIT_FAILURE);
    }
    lua_settop(L, 0);
    text_free(&contents);
}

int main(int argc, char **argv)
{
    lua_State *L = luaL_newstate();
    puts("#include \"base/embedded.h\"");
    for (int i = 1; i < argc; i++) {
        printf("static const unsigned char file_%d[] = {\n", i);
        print_file(L, argv[i]);
        puts("0};");
    }
    puts("const EmbeddedFile embedded_files[] = {");
    for (int i = 1; i < argc; i++)
        printf("{\"%s\", (const char *)file_%d, sizeof file_%d - 1},\n", argv[i], i, i);
    puts("{0}};");
    lua_close(L);
    return fclose(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
