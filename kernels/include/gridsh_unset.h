/* In the copy of a source that check compiles, `float x;` is followed by `GRIDSH_UNSET(x, 12)`,
 * where 12 is the line, or 0 in a header. The compiler would give an unset variable whatever value
 * suits it, so that `if (c) x = 1;` becomes `x = 1;`. A scalar therefore gets a value from a move
 * that the compiler cannot see through, and an array or a plain struct has its address moved. The
 * move's comment has the line, the bytes in memory, the size of a struct, and the name.
 * lua/gridsh/cxx/unset_locals.lua writes the calls, and src/instrument/mark_sources.c reads the
 * comments. */

/* These two stand in for a variable in the branch that is never taken. With -G that branch is still
 * compiled, and a scalar whose address it took would have to live in memory. */
struct gridsh_no_memory {
    template <typename GridshAny>
    __host__ __device__ gridsh_no_memory(GridshAny)
    {
    }
    __host__ __device__ const char *operator&() const
    {
        return 0;
    }
};

struct gridsh_no_scalar {
    template <typename GridshAny>
    __host__ __device__ gridsh_no_scalar(GridshAny &)
    {
    }
    __host__ __device__ void operator=(long long) const
    {
    }
};

template <typename GridshType, bool = __is_class(GridshType) || __is_union(GridshType)>
struct gridsh_local {
    enum { gridsh_is_scalar = 1, gridsh_is_plain = 1, gridsh_struct_bytes = 0 };
    typedef GridshType &gridsh_place, gridsh_value;
    typedef gridsh_no_memory gridsh_memory;
};

template <typename GridshType>
struct gridsh_local<GridshType, true> {
    enum {
        gridsh_is_scalar = 0,
        gridsh_is_plain = __is_trivially_constructible(GridshType) && !__is_empty(GridshType),
        gridsh_struct_bytes = sizeof(GridshType)
    };
    typedef gridsh_no_scalar gridsh_place;
    typedef long long gridsh_value;
    typedef const volatile char &gridsh_memory;
};

template <typename GridshItem, decltype(sizeof 0) gridsh_count>
struct gridsh_local<GridshItem[gridsh_count], false> : gridsh_local<GridshItem> {
    enum { gridsh_is_scalar = 0 };
    typedef gridsh_no_scalar gridsh_place;
    typedef long long gridsh_value;
    typedef const volatile char &gridsh_memory;
};

/* The value is 1, which as an index, a bound, a step or a divisor brings no further fault. */
#define GRIDSH_UNSET(name, line)                                                                 \
    {                                                                                            \
        typedef gridsh_local<decltype(name)> GridshLocal;                                        \
        long long gridsh_bits;                                                                   \
        if (GridshLocal::gridsh_is_scalar) {                                                     \
            asm("mov.b64 %0, 1; // gridsh_unset %1 0 0 " #name : "=l"(gridsh_bits) : "n"(line)); \
            static_cast<typename GridshLocal::gridsh_place>(name) =                              \
                (typename GridshLocal::gridsh_value)gridsh_bits;                                 \
        } else if (GridshLocal::gridsh_is_plain) {                                               \
            asm volatile("mov.b64 %0, %1; // gridsh_unset %4 %2 %3 " #name                       \
                         : "=l"(gridsh_bits)                                                     \
                         : "l"(&(typename GridshLocal::gridsh_memory)name),                      \
                           "n"(GridshLocal::gridsh_is_scalar ? 0 : sizeof name),                 \
                           "n"((int)GridshLocal::gridsh_struct_bytes), "n"(line));               \
        }                                                                                        \
    }
/* The same for `for (int i; ...)`, where no statement can follow. */
#define GRIDSH_UNSET_COUNTER(name, line)                                                \
    (decltype(name))[]                                                                  \
    {                                                                                   \
        long long gridsh_bits;                                                          \
        asm("mov.b64 %0, 1; // gridsh_unset " #line " 0 0 " #name : "=l"(gridsh_bits)); \
        return gridsh_bits;                                                             \
    }                                                                                   \
    ()

/* Stands at the end of a function that may get there without `return`. It converts to an unset
 * value of the function's type, and does not compile if such a value cannot be followed. */
template <int gridsh_line>
struct gridsh_no_return {
    template <typename GridshType>
    __host__ __device__ operator GridshType() const
    {
        static_assert(gridsh_local<GridshType>::gridsh_is_plain, "");
        GridshType gridsh_result;
        GRIDSH_UNSET(gridsh_result, gridsh_line)
        return gridsh_result;
    }
};

/* The compiler would drop a division by a variable that it knows to be still 0. */
#define GRIDSH_HIDDEN_ZERO                         \
    (int)[]                                        \
    {                                              \
        int gridsh_zero;                           \
        asm("mov.b32 %0, 0;" : "=r"(gridsh_zero)); \
        return gridsh_zero;                        \
    }                                              \
    ()
