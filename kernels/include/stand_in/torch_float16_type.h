/* torch_float16_type.h: defines at::Half or at::BFloat16, as the macros that it uses say. It
 * follows torch_float16.h. It is no template, because src/compile/signature.c knows the two by
 * their mangled names, and no macro, for which CUDA 12.0 writes broken line information. */

namespace c10
{
struct alignas(2) GRIDSH_SHORT {
    using gridsh_self = GRIDSH_SHORT;
    using gridsh_native = GRIDSH_NATIVE;
    struct from_bits_t {
    };

    unsigned short x;

    static GRIDSH_BOTH constexpr from_bits_t from_bits()
    {
        return {};
    }

    GRIDSH_SHORT() = default;
    GRIDSH_BOTH constexpr GRIDSH_SHORT(unsigned short bits, from_bits_t) : x(bits)
    {
    }
    GRIDSH_BOTH GRIDSH_SHORT(float value) : x(GRIDSH_RAW(GRIDSH_FROM_FLOAT(value)).x)
    {
    }
    GRIDSH_BOTH GRIDSH_SHORT(const GRIDSH_NATIVE &value) : x(GRIDSH_RAW(value).x)
    {
    }

    GRIDSH_BOTH operator GRIDSH_NATIVE() const
    {
        return GRIDSH_NATIVE(GRIDSH_RAW{x});
    }

    GRIDSH_BOTH operator float() const
    {
        return GRIDSH_TO_FLOAT(GRIDSH_NATIVE(GRIDSH_RAW{x}));
    }
};
} // namespace c10

namespace std
{
template <>
struct numeric_limits<c10::GRIDSH_SHORT>
    : c10::gridsh_float16_limits<c10::GRIDSH_SHORT, GRIDSH_LIMITS> {
};
} // namespace std

#undef GRIDSH_SHORT
#undef GRIDSH_NATIVE
#undef GRIDSH_RAW
#undef GRIDSH_FROM_FLOAT
#undef GRIDSH_TO_FLOAT
#undef GRIDSH_LIMITS
