/* grid.h: runs a launch's blocks on all the workers. */
#pragma once

#include "emulator/pool.h"
#include "emulator/program.h"

/* What the kernel prints goes to standard output, in the order of its blocks. */
bool grid_run(Pool *pool, int workers, const Program *program, const Heap *heap,
              const Launch *launch, Error *err);
