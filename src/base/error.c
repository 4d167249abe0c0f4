#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_fill(Error *err, ErrorKind kind, int line, const char *format, ...)
{
    char text[sizeof err->text]; /* an argument may be err->text itself */
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    err->kind = kind;
    err->line = line;
    memcpy(err->text, text, strlen(text) + 1);
}

const char *error_kind_name(ErrorKind kind)
{
#define AS_NAME(id, name) [ERROR_##id] = (name),
    static const char *const names[] = {ERROR_KINDS(AS_NAME)};
    return names[kind];
}
