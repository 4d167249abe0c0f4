/* In the copy of a source that check compiles, `row[i]` becomes
 * `row[(gridsh_row<decltype(row), NUMBER, LEAST>::gridsh_index(i))]`. If `row` is an array of at
 * least LEAST items, the index passes through a marker: an instruction that adds `facts * 0` to it.
 * lua/gridsh/cxx/inner_indices.lua writes the calls, and src/instrument/indices.c finds the
 * markers. Every name has a prefix, since the source may define any other as a macro. */
#pragma once

#ifdef __CUDACC_RTC__
#define GRIDSH_INLINE static __device__ __forceinline__
#else
#define GRIDSH_INLINE static __host__ __device__ __forceinline__
#endif

/* The facts are the subscript's number (16 bits), an item's size (20) and the extent (28). */
template <long long gridsh_facts>
struct gridsh_marker {
    GRIDSH_INLINE long long gridsh_mark(long long gridsh_value)
    {
#ifdef __CUDA_ARCH__
        asm("mad.lo.s64 %0, %1, 0, %2;"
            : "=l"(gridsh_value)
            : "n"(gridsh_facts), "l"(gridsh_value));
#endif
        return gridsh_value;
    }

    GRIDSH_INLINE constexpr long long gridsh_index(long long gridsh_value)
    {
        return __builtin_is_constant_evaluated() ? gridsh_value : gridsh_mark(gridsh_value);
    }
};

template <>
struct gridsh_marker<0> {
    template <typename GridshIndex>
    GRIDSH_INLINE constexpr GridshIndex gridsh_index(GridshIndex gridsh_value)
    {
        return gridsh_value;
    }
};

template <typename GridshRow, long long gridsh_number, int gridsh_least>
struct gridsh_row : gridsh_marker<0> {
};

template <typename GridshRow, long long gridsh_number, int gridsh_least>
struct gridsh_row<GridshRow &, gridsh_number, gridsh_least>
    : gridsh_row<GridshRow, gridsh_number, gridsh_least> {
};

template <typename GridshItem, decltype(sizeof 0) gridsh_extent, long long gridsh_number,
          int gridsh_least>
struct gridsh_row<GridshItem[gridsh_extent], gridsh_number, gridsh_least>
    : gridsh_marker<(gridsh_extent < gridsh_least || gridsh_extent >= 1 << 28
                         ? 0
                         : gridsh_number << 48 | gridsh_extent |
                               (sizeof(GridshItem) < 1 << 20 ? sizeof(GridshItem) << 28 : 0))> {
};
