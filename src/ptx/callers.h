/* callers.h: from where a kernel comes to a line of a function that it calls. */
#pragma once

#include "ptx/ptx.h"

/* The lines that call the function in which `line` lies, inlined or not. Like `line`, they are in
 * the kernel's own file; calls inside other files are followed back to it. Returns how many
 * were stored, which is at most `room`. */
size_t ptx_callers(const PtxModule *module, const PtxFunction *entry, uint64_t line,
                   uint64_t *lines, size_t room);
