/* invoke.h: follows the user's source, to define the one function that the runner calls. */
#pragma once

#define GRIDSH_IS_VOID(call) __builtin_types_compatible_p(__typeof__(call), void)

/* b, u, i or f for a bool, a wide unsigned, another integer or a float; 0 for what is no number. */
/* clang-format off */
#define GRIDSH_KIND(value) _Generic(value,                                            \
    _Bool: 'b', unsigned long: 'u', unsigned long long: 'u',                          \
    char: 'i', signed char: 'i', unsigned char: 'i', short: 'i', unsigned short: 'i', \
    int: 'i', unsigned: 'i', long: 'i', long long: 'i',                               \
    float: 'f', double: 'f', long double: 'f', default: 0)
/* clang-format on */

/* The call goes through a volatile pointer, so that the function is compiled as it would be alone.
 * The extern declaration gives an inline function a body to point to. */
#define GRIDSH_DEFINE_INVOKE(function, arguments)                                                 \
    extern __typeof__(function) function;                                                         \
    static __typeof__(function) *volatile gridsh_callee = function;                               \
    __attribute__((visibility("default"))) char gridsh_invoke(void **gridsh_arguments,            \
                                                              long double *gridsh_value)          \
    {                                                                                             \
        __auto_type gridsh_result =                                                               \
            __builtin_choose_expr(GRIDSH_IS_VOID(gridsh_callee arguments),                        \
                                  (gridsh_callee arguments, (void *)0), gridsh_callee arguments); \
        *gridsh_value = __builtin_choose_expr(GRIDSH_KIND(gridsh_result), gridsh_result, 0);      \
        return GRIDSH_KIND(gridsh_result);                                                        \
    }
