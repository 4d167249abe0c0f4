/* ptx_file.h: source that is PTX already. */
#pragma once

#include "compile/compile.h"

/* The file to which those line numbers belong. */
#define PTX_OWN_SOURCE "<ptx>"

/* Checks it. If it names no source file, its instructions are given its own line numbers. */
bool ptx_file_adopt(const CompileRequest *request, Compiled *out, Error *err);
