/* torch_half.h: at::Half. */
#include <cuda_fp16.h>

#define GRIDSH_SHORT Half
#define GRIDSH_NATIVE __half
#define GRIDSH_RAW __half_raw
#define GRIDSH_FROM_FLOAT __float2half
#define GRIDSH_TO_FLOAT __half2float
#define GRIDSH_LIMITS 0x0400, 0x1400, 0x7c00
#include "stand_in/torch_float16_type.h"
