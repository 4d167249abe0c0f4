/* library.h: functions of a library that was opened with dlopen. */
#pragma once

#include "base/error.h"

/* Stores the function in `field`, a function pointer. `title` names the library to the user. */
bool library_function(void *library, const char *title, const char *symbol, void *field,
                      Error *err);
