/* link.h: PTX that launches kernels itself has to be linked with the toolkit's device runtime. */
#pragma once

#include "backend/driver.h"

#include <stddef.h>

bool link_is_needed(const char *ptx);
/* After a failure, `log` may say why. */
CUresult link_and_load(const Driver *cu, const char *ptx, CUmodule *module, char *log, size_t size);
