#include "ptx/callers.h"

#include "ptx/usage.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t file, line;
} Place;

typedef VEC(Place) Places;

static bool is_same(Place a, Place b)
{
    return a.file == b.file && a.line == b.line;
}

static void add_once(Places *places, Place place)
{
    VEC_FOR_EACH (known, places)
        if (is_same(*known, place))
            return;
    VEC_PUSH(places, place);
}

/* The file and the line that follow `word` in a `.loc` directive, or zeros if it lacks the word. */
static Place place_after(const PtxModule *module, PtxSpan location, const char *word)
{
    size_t length = strlen(word);
    const char *at =
        memmem(module->text + location.start, location.end - location.start, word, length);
    if (!at)
        return (Place){0};
    char *rest;
    uint64_t file = strtoull(at + length, &rest, 10);
    return (Place){file, strtoull(rest, NULL, 10)};
}

/* The index of the first `.loc` that starts at or after `offset`. */
static size_t location_from(const PtxModule *module, size_t offset)
{
    size_t low = 0, high = module->locations.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (module->locations.items[middle].start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_calls(const PtxModule *module, const PtxFunctions *functions,
                      const PtxFunction *callee, Places *places)
{
    VEC_FOR_EACH (function, functions) {
        VEC_FOR_EACH (instruction, &(*function)->code) {
            if (instruction->op != OP_CALL || ptx_call(instruction).callee != callee)
                continue;
            size_t next = location_from(module, instruction->span.start);
            if (next > location_from(module, (*function)->body_start))
                add_once(places, place_after(module, module->locations.items[next - 1], ".loc"));
        }
    }
}

static void add_callers(const PtxModule *module, const PtxFunctions *functions, Place place,
                        Places *places)
{
    VEC_FOR_EACH (each, functions) {
        const PtxFunction *function = *each;
        if (!function->code.count)
            continue;
        size_t end =
            location_from(module, function->code.items[function->code.count - 1].span.start);
        bool is_own_line = false;
        for (size_t i = location_from(module, function->body_start); i < end; i++) {
            if (!is_same(place_after(module, module->locations.items[i], ".loc"), place))
                continue;
            Place call = place_after(module, module->locations.items[i], "inlined_at");
            if (call.file)
                add_once(places, call);
            else
                is_own_line = true;
        }
        if (is_own_line)
            add_calls(module, functions, function, places);
    }
}

size_t ptx_callers(const PtxModule *module, const PtxFunction *entry, uint64_t line,
                   uint64_t *lines, size_t room)
{
    PtxFunctions functions = ptx_reachable(module, entry);
    Places places = {0};
    size_t count = 0;
    add_once(&places, (Place){entry->file, line});
    for (size_t i = 0; i < places.count && count < room; i++) {
        Place place = places.items[i];
        if (!place.line)
            continue;
        if (i == 0 || place.file != entry->file)
            add_callers(module, &functions, place, &places);
        else
            lines[count++] = place.line;
    }
    free(places.items);
    free(functions.items);
    return count;
}
