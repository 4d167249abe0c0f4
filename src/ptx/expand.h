/* expand.h: rewrites what a GPU's driver would have to set up into plain PTX over two variables of
 * the module. Both back ends and every tool then see ordinary loads, stores and atomics. */
#pragma once

#include "base/text.h"
#include "ptx/ptx.h"

/* Two words: the launch's mode, and the count of grid.sync(). Every byte starts as the mode. */
#define PTX_GRID_BARRIER "__gridsh_grid"
enum { PTX_GRID_BARRIER_BYTES = 8, PTX_GRID_COUNT_OFFSET = 4 };

/* What a thread does at grid.sync(). */
typedef enum {
    GRID_RESIDENT, /* waits for the other blocks */
    GRID_PLAIN,    /* traps, as the toolkit has it */
    GRID_TOO_LARGE /* clears the count and exits, since a trap would destroy a GPU's context */
} PtxGridMode;

/* Whether it is the trap of a grid.sync() that has been given no barrier, or a call of that trap.
 */
bool ptx_is_grid_trap(const PtxModule *module, const PtxInstruction *instruction);

/* Whether it is part of the toolkit's code for the barrier of a grid, or of a tile of several
 * warps. Only that of a grid has barriers for a whole block: one as it begins, and one as it ends.
 */
bool ptx_is_in_group_barrier(const PtxModule *module, const PtxInstruction *instruction);

/* Whether it only serves to find the address of the grid's barrier, which a GPU has in a register.
 */
bool ptx_is_grid_scaffolding(const PtxInstruction *instruction);

/* As ptx_parse, but the module's text has had its textures and its grid's barrier expanded. */
PtxModule *ptx_parse_expanded(const char *text, Error *err);
