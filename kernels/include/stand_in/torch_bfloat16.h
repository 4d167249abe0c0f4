/* torch_bfloat16.h: at::BFloat16. */
#include <cuda_bf16.h>

#define GRIDSH_SHORT BFloat16
#define GRIDSH_NATIVE __nv_bfloat16
#define GRIDSH_RAW __nv_bfloat16_raw
#define GRIDSH_FROM_FLOAT __float2bfloat16
#define GRIDSH_TO_FLOAT __bfloat162float
#define GRIDSH_LIMITS 0x0080, 0x3c00, 0x7f80
#include "stand_in/torch_float16_type.h"
