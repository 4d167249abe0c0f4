/* module.h: a PTX module loaded into the emulator: its variables in memory, and its kernels. */
#pragma once

#include "device/emulator/program.h"

typedef struct {
    PtxModule *ptx;
    DevPtr *addresses;  /* by symbol id */
    Program **programs; /* by function index; lowered when first asked for */
} Module;

Module *module_load(Heap *heap, const char *ptx, Error *err);
/* Writes a variable's first value. `addresses` are of the variables that it may name, by id. */
void module_initialise(const DevPtr *addresses, const PtxSymbol *variable, char *bytes);
void module_free(Heap *heap, Module *module);
const Program *module_program(Module *module, const PtxFunction *entry, Error *err);
bool module_variable(const Module *module, const char *name, DevPtr *out, Error *err);
