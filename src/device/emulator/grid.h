/* grid.h: runs a launch's blocks on all the workers. */
#pragma once

#include "device/emulator/pool.h"
#include "device/emulator/program.h"

/* What the kernel prints goes to standard output, in the order of its blocks. */
bool grid_run(Pool *pool, int workers, const Program *program, const Heap *heap,
              const Launch *launch, Error *err);
