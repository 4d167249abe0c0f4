/* What a kernel gets without an #include. */
#pragma once

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* Under nvcc on Linux, these come with the host's headers. */
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
