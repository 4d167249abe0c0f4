/* module.h: a PTX module loaded into the emulator: its variables in memory, and its kernels. */
#pragma once

#include "emulator/program.h"

typedef struct {
    PtxModule *ptx;
    DevPtr *addresses;  /* by symbol id */
    Program **programs; /* by function index; lowered when first asked for */
} Module;

Module *module_load(Heap *heap, const char *ptx, Error *err);
void module_free(Heap *heap, Module *module);
const Program *module_program(Module *module, const PtxFunction *entry, Error *err);
bool module_variable(const Module *module, const char *name, DevPtr *out, Error *err);
