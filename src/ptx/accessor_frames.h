/* accessor_frames.h: moves PyTorch's accessors from local memory into registers.
 * Unoptimised code keeps an accessor in its frame, since each subscript is a call that takes the
 * accessor's address. A check would test every load of a size, and lose track of the array. */
#pragma once

#include "ptx/ptx.h"

/* Whether a function belongs to kernels/include/stand_in/torch_accessors.h. */
bool ptx_is_accessor_code(const PtxFunction *function);
bool ptx_has_accessor_code(const PtxModule *module);

/* Returns a new module. The variables that move are those of the accessors' own functions, and
 * those that such a function reads where src/ptx/inline.c has inlined it. Any whose address may go
 * elsewhere stay. */
PtxModule *ptx_lift_accessors(const PtxModule *module, Error *err);
