#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_function(void *library, const char *title, const char *symbol, void *field, Error *err)
{
    void *function = dlsym(library, symbol);
    memcpy(field, &function, sizeof function);
    return function || fail(err, ERROR_DEVICE, "%s is too old: it lacks %s", title, symbol);
}
