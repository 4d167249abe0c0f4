/* ptx_file.h: source that is PTX already. */
#pragma once

#include "compile/compile.h"

/* The source file that is named for PTX which has no line numbers of a source. */
#define PTX_OWN_SOURCE "<ptx>"

/* Checks the PTX. If that names no source file, each instruction gets its line in the PTX. */
bool ptx_file_adopt(const CompileRequest *request, Compiled *out, Error *err);
