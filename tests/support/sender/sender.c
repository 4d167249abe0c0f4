/* sender.c: a program that sends gridsh whatever messages its standard input lists, as a program
 * might that has overwritten the runtime's memory. It is built with kernels.cu. A line is
 *
 *     [NAME =] [!]CALL NUMBER... [: NUMBER... | ' TEXT]
 *
 * NAME gets the call's first result. With `!` no answer is awaited. A `-` in CALL stands for a
 * blank. The message's bytes are the words of 8 bytes after `:`, or the text after `'`. A number
 * may be a sum of literals and names. `load ADDRESS` and `store ADDRESS VALUE` touch memory. */
#include "cudart/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES = 64, NAME_BYTES = 16, MOST_WORDS = 64, LINE_BYTES = 4096, PAGE = 4096 };

static struct {
    char name[NAME_BYTES];
    uint64_t value;
} names[MOST_NAMES];
static size_t name_count;

void name_device_code(void (*define)(const char *, uint64_t));

static void define(const char *name, uint64_t value)
{
    size_t slot = name_count++ % MOST_NAMES;
    snprintf(names[slot].name, NAME_BYTES, "%s", name);
    names[slot].value = value;
}

static uint64_t value_of(char *sum)
{
    uint64_t total = 0;
    for (char *rest, *term = strtok_r(sum, "+", &rest); term; term = strtok_r(NULL, "+", &rest)) {
        uint64_t value = strtoull(term, NULL, 0);
        for (size_t i = 0; i < MOST_NAMES; i++)
            value = strcmp(names[i].name, term) == 0 ? names[i].value : value;
        total += value;
    }
    return total;
}

static void read_numbers(char *text, uint64_t *numbers, size_t room, size_t *count)
{
    char *rest, *word = strtok_r(text, " ", &rest);
    for (*count = 0; word && *count < room; word = strtok_r(NULL, " ", &rest))
        numbers[(*count)++] = value_of(word);
}

static uint64_t perform(Request *request)
{
    volatile uint64_t *word = (uint64_t *)(uintptr_t)request->numbers[0];
    /* NOLINTBEGIN(clang-analyzer-core.NullDereference): a line may ask for a crash */
    if (strcmp(request->name, "load") == 0)
        return *word;
    if (strcmp(request->name, "store") == 0)
        return *word = request->numbers[1];
    /* NOLINTEND(clang-analyzer-core.NullDereference) */
    gridsh_ask(request);
    return request->results[1];
}

static void obey_line(char *line)
{
    uint64_t words[MOST_WORDS];
    Request request = {.bytes = words};
    size_t count;
    char *bytes = line + strcspn(line, ":'"), *equals = strstr(line, " = ");
    if (*bytes == ':') {
        read_numbers(bytes + 1, words, MOST_WORDS, &count);
        request.byte_count = count * sizeof *words;
    } else if (*bytes) {
        request.bytes = bytes + 1;
        request.byte_count = strlen(bytes + 1);
    }
    *bytes = '\0';
    bool is_named = equals && equals < bytes;
    char *call = is_named ? equals + strlen(" = ") : line, *numbers = call + strcspn(call, " ");
    read_numbers(numbers, request.numbers, CALL_NUMBERS, &count);
    *numbers = '\0';
    for (char *dash; (dash = strchr(call, '-'));)
        *dash = ' ';
    request.is_one_way = *call == '!';
    request.name = call + request.is_one_way;
    uint64_t result = *call ? perform(&request) : 0;
    if (is_named) {
        *equals = '\0';
        define(line, result);
    }
}

int main(void)
{
    static float floats[PAGE] = {1, 2, 3}, *holder;
    static int ints[64];
    static _Alignas(PAGE) char pages[4 * PAGE];
    define("floats", NUMBER(floats));
    define("holder", NUMBER(&holder));
    define("ints", NUMBER(ints));
    define("pages", NUMBER(pages));
    name_device_code(define);
    gridsh_link.shares_memory = true;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        obey_line(line);
    }
    return 0;
}
