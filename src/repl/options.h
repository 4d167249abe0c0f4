/* options.h: the command line. */
#pragma once

#include "base/memory.h"
#include "device/choice.h"

#include <stdio.h>

/* An -e or an -l, which run in the order given. */
typedef struct {
    char letter;
    const char *text;
} Action;

typedef struct {
    DeviceChoice device;
    VEC(Action) actions; /* the caller frees the items */
    bool interactive, version, help, doctor;
    const char *json_path; /* NULL if no reports are to be written */
    bool appends_json;
    VEC(const char *) program_options; /* Lua reads these; the caller frees the items */
    int watch;                         /* the index of --watch in argv, or 0 */
    bool grade;
    VEC(const char *) grade_options, submissions; /* as with program_options */
    int script;                                   /* its index in argv, or 0 */
} Options;

bool options_parse(int argc, char **argv, Options *out, Error *err);
void options_print_usage(FILE *stream);
