/* The device side of the runtime is built into NVRTC. These come along with the real header. */
#pragma once

#include <limits.h>
#include <math.h>
#include <stddef.h>
