/* debug_info.h: the lines and variables of a program's host code, from its DWARF. Addresses are
 * those of the running program, which lies `bias` bytes above where it was linked. */
#pragma once

#include "base/text.h"
#include "cudart/protocol.h"

#include <elfutils/libdw.h>

typedef struct {
    Dwarf *dwarf; /* NULL if the program has no debug information */
    uint64_t bias;
} DebugInfo;

typedef struct {
    const char *file, *function;
    int line;
} HostPlace;

enum { MOST_HOST_PLACES = 16 };

/* The line of an address, and then those of the calls that were inlined to bring it there. */
size_t debug_info_places(const DebugInfo *info, uint64_t address, HostPlace out[MOST_HOST_PLACES]);

/* The innermost array, or else the number or pointer, that holds an address. */
typedef struct {
    Text name; /* such as "state.cells[2]"; the caller frees it */
    uint64_t start, bytes;
    uint64_t whole_start, whole_bytes; /* of the variable that it is part of */
    bool is_pointer;
    /* What it holds, or for a pointer what that points to. */
    const char *type_name;
    uint64_t type_bytes;
    unsigned encoding; /* a DW_ATE_ value for a number, and else 0 */
} HostVariable;

/* Looks among the variables of these frames, and then among the static ones. */
bool debug_info_variable(const DebugInfo *info, const CallFrame *frames, size_t frame_count,
                         uint64_t address, HostVariable *out);
