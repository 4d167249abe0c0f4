/* The device side of the runtime is built into NVRTC. The real header also includes these. */
#pragma once

#include <limits.h>
#include <math.h>
#include <stddef.h>
