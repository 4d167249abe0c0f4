/* stddef.h for device code. */
#pragma once

#ifndef NULL
#define NULL nullptr
#endif
#ifndef offsetof
#define offsetof(type, member) __INTADDR__(&((type *)0)->member)
#endif

namespace std
{
using ::ptrdiff_t;
using ::size_t;
} // namespace std
