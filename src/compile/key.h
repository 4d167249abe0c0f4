/* key.h: a digest of everything that decides what a request compiles to. */
#pragma once

#include "compile/compile.h"
#include "compile/digest.h"
#include "compile/toolkit.h"

/* False if that cannot be known, as when a macro names a header. */
bool key_of_request(const CompileRequest *request, const Toolkit *toolkit, Digest *out);
