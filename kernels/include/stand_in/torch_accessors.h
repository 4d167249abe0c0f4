/* torch_accessors.h: PackedTensorAccessor and its kin. A packed one is laid out as PyTorch's is:
 * the address, the sizes, and then the strides. src/launch/accessors.c fills it in from an array.
 *
 * A raw launch runs plain address arithmetic. The code of the guard, `check` and replays is
 * compiled with GRIDSH_TESTS_AXES. There, an index outside its axis leads to an address far outside
 * any memory, whose distance from the array tells the axis and the index. An access to that address
 * is caught like any other, wherever the reference has been passed, and an unused one does no harm.
 * lua/gridsh/launch/axes.lua reads the distance.
 *
 * Nothing here branches, since `trace` would take the branch for one of the caller's. */

/* A check inlines these itself, so that src/ptx/accessor_frames.c can tell which code is theirs. */
#if defined(__CUDACC_DEBUG__) && defined(GRIDSH_TESTS_AXES)
#define GRIDSH_OF_ACCESSOR __host__ __device__ inline
#else
#define GRIDSH_OF_ACCESSOR GRIDSH_BOTH
#endif

#if defined(__CUDACC_DEBUG__) && !defined(GRIDSH_TESTS_AXES)
#define GRIDSH_TESTS_AXES
#endif

namespace at
{
template <typename GridshElement>
struct DefaultPtrTraits {
    using PtrType = GridshElement *;
};

template <typename GridshElement>
struct RestrictPtrTraits {
    using PtrType = GridshElement *__restrict__;
};

/* A number for each axis. It is no C array, so that it is copied without a loop, and never indexed.
 */
template <typename GridshIndex, size_t gridsh_rank>
struct gridsh_numbers {
    GridshIndex first;
    gridsh_numbers<GridshIndex, gridsh_rank - 1> rest;

    GRIDSH_OF_ACCESSOR GridshIndex of(GridshIndex axis) const
    {
        return (axis == 0) * first + (axis != 0) * rest.of(axis - 1);
    }
};

template <typename GridshIndex>
struct gridsh_numbers<GridshIndex, 1> {
    GridshIndex first;

    GRIDSH_OF_ACCESSOR GridshIndex of(GridshIndex) const
    {
        return first;
    }
};

#ifdef GRIDSH_TESTS_AXES
/* From the top, a bad offset has a set bit 62, the number of axes from the bad one to the last (3
 * bits), the index plus 2^32 (33 bits), and room for a pointer to move either way (26 bits). An
 * offset that is bad already stays as it is. */
template <long long gridsh_axes_left, typename GridshIndex>
GRIDSH_OF_ACCESSOR long long gridsh_step(long long offset, GridshIndex index, GridshIndex size,
                                         long long step_bytes)
{
    const long long most = 0xffffffff;
    const long long bad_zero = (8 + gridsh_axes_left) << 59 | (most + 1) << 26 | 1 << 25;
    long long wide = index, next;
    long long capped = sizeof index > 4 ? ::max(-most, ::min(wide, most)) : wide;
    asm("{ .reg .pred p; .reg .b64 next;"
        "setp.lt.u64 p, %1, %2; selp.b64 next, %3, %4, p;"
        "setp.lt.s64 p, %5, 0x4000000000000000; selp.b64 %0, next, %5, p; }"
        : "=l"(next)
        : "l"(wide), "l"((long long)size), "l"(offset + wide * step_bytes),
          "l"(bad_zero + capped * (1 << 26)), "l"(offset));
    return next;
}
#endif

/* The bytes from an accessor's address to its first element. Tested code leaves the address as it
 * was, and moves only this. So the checker still knows the array, however far the offset leads. */
struct gridsh_with_offset {
    long long gridsh_offset;
};

struct gridsh_without_offset {
    enum { gridsh_offset = 0 };
};

template <typename GridshElement, size_t gridsh_rank, template <typename> class GridshTraits,
          typename GridshIndex, typename GridshStart>
struct gridsh_accessor;

template <typename GridshElement, size_t gridsh_rank,
          template <typename> class GridshTraits = DefaultPtrTraits, typename GridshIndex = long>
using TensorAccessor =
    gridsh_accessor<GridshElement, gridsh_rank, GridshTraits, GridshIndex, gridsh_with_offset>;

/* What a subscript gives: an accessor of the axes that remain, or else the element. */
template <typename GridshElement, size_t gridsh_rank, template <typename> class GridshTraits,
          typename GridshIndex>
struct gridsh_part {
    using type = TensorAccessor<GridshElement, gridsh_rank - 1, GridshTraits, GridshIndex>;
    using const_type = const type;
    using numbers = gridsh_numbers<GridshIndex, gridsh_rank>;

    static GRIDSH_OF_ACCESSOR type make(GridshElement *data, long long offset, const numbers &sizes,
                                        const numbers &strides)
    {
        type part;
        part.gridsh_data = data;
        part.gridsh_offset = offset;
        part.gridsh_sizes = sizes.rest;
        part.gridsh_strides = strides.rest;
        return part;
    }
};

template <typename GridshElement, template <typename> class GridshTraits, typename GridshIndex>
struct gridsh_part<GridshElement, 1, GridshTraits, GridshIndex> {
    using type = GridshElement &;
    using const_type = const GridshElement &;
    using numbers = gridsh_numbers<GridshIndex, 1>;

    static GRIDSH_OF_ACCESSOR type make(GridshElement *data, long long offset, const numbers &,
                                        const numbers &)
    {
        return *(GridshElement *)((char *)data + offset);
    }
};

template <typename GridshElement, size_t gridsh_rank, template <typename> class GridshTraits,
          typename GridshIndex, typename GridshStart>
struct gridsh_accessor : GridshStart {
    using PtrType = typename GridshTraits<GridshElement>::PtrType;
    using GridshPart = gridsh_part<GridshElement, gridsh_rank, GridshTraits, GridshIndex>;

    PtrType gridsh_data;
    gridsh_numbers<GridshIndex, gridsh_rank> gridsh_sizes, gridsh_strides;

    GRIDSH_OF_ACCESSOR GridshIndex size(GridshIndex axis) const
    {
        return gridsh_sizes.of(axis);
    }

    GRIDSH_OF_ACCESSOR GridshIndex stride(GridshIndex axis) const
    {
        return gridsh_strides.of(axis);
    }

    GRIDSH_OF_ACCESSOR GridshElement *data() const
    {
        return (GridshElement *)((char *)gridsh_data + this->gridsh_offset);
    }

    GRIDSH_OF_ACCESSOR typename GridshPart::type operator[](GridshIndex index)
    {
        return gridsh_at(index);
    }

    GRIDSH_OF_ACCESSOR typename GridshPart::const_type operator[](GridshIndex index) const
    {
        return gridsh_at(index);
    }

    GRIDSH_OF_ACCESSOR typename GridshPart::type gridsh_at(GridshIndex index) const
    {
#ifdef GRIDSH_TESTS_AXES
        long long step_bytes = gridsh_strides.first * (long long)sizeof(GridshElement);
        long long offset =
            gridsh_step<gridsh_rank>(this->gridsh_offset, index, gridsh_sizes.first, step_bytes);
        return GridshPart::make(gridsh_data, offset, gridsh_sizes, gridsh_strides);
#else
        GridshElement *start = gridsh_data + gridsh_strides.first * index;
        return GridshPart::make(start, 0, gridsh_sizes, gridsh_strides);
#endif
    }
};

/* It is no alias, because src/compile/signature.c knows it by its mangled name. */
template <typename GridshElement, size_t gridsh_rank,
          template <typename> class GridshTraits = DefaultPtrTraits, typename GridshIndex = long>
struct GenericPackedTensorAccessor : gridsh_accessor<GridshElement, gridsh_rank, GridshTraits,
                                                     GridshIndex, gridsh_without_offset> {
};

template <typename GridshElement, size_t gridsh_rank,
          template <typename> class GridshTraits = DefaultPtrTraits, typename GridshIndex = long>
using PackedTensorAccessor =
    GenericPackedTensorAccessor<GridshElement, gridsh_rank, GridshTraits, GridshIndex>;

template <typename GridshElement, size_t gridsh_rank,
          template <typename> class GridshTraits = DefaultPtrTraits>
using PackedTensorAccessor32 =
    GenericPackedTensorAccessor<GridshElement, gridsh_rank, GridshTraits, int>;

template <typename GridshElement, size_t gridsh_rank,
          template <typename> class GridshTraits = DefaultPtrTraits>
using PackedTensorAccessor64 =
    GenericPackedTensorAccessor<GridshElement, gridsh_rank, GridshTraits, long>;
} // namespace at
