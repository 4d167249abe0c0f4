/* The mangled name of gridsh_probe<decltype(&kernel)> spells out the kernel's parameter types. */
#pragma once

template <typename GridshKernelType>
__device__ char gridsh_probe;
