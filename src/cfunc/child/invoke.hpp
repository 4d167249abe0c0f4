/* invoke.hpp: follows the user's C++ source, to define the one function that the runner calls.
 * The user's macros are still defined here, so every name has a prefix. */
#pragma once

#include <cxxabi.h>
#include <exception>
#include <stdio.h>
#include <type_traits>
#include <typeinfo>
#include <utility>

/* In runner.c. It is weak so that the library links without it. */
extern "C" __attribute__((weak, visibility("default"))) void gridsh_threw(const char *);

/* An exception that nothing catches leaves the stack as it was, so the runner can find its line. */
static void gridsh_on_terminate()
{
    const std::type_info *gridsh_type = abi::__cxa_current_exception_type();
    if (!gridsh_type)
        gridsh_threw("calls std::terminate");
    const char *gridsh_what = "";
    try {
        throw;
    } catch (const std::exception &gridsh_error) {
        gridsh_what = gridsh_error.what();
    } catch (const char *gridsh_message) {
        gridsh_what = gridsh_message;
    } catch (...) {
    }
    char gridsh_text[512];
    snprintf(gridsh_text, sizeof gridsh_text,
             *gridsh_what ? "throws an uncaught %s (%s)" : "throws an uncaught %s",
             abi::__cxa_demangle(gridsh_type->name(), nullptr, nullptr, nullptr), gridsh_what);
    gridsh_threw(gridsh_text);
}

/* The priority puts this before the constructors of the user's globals. */
__attribute__((constructor(101))) static void gridsh_catch_exceptions()
{
    std::set_terminate(gridsh_on_terminate);
}

/* A reference to an array, or one that can be assigned through, is passed as a pointer. */
template <typename GridshParam, size_t gridsh_struct_bytes>
static GridshParam gridsh_argument(void *gridsh_slot)
{
    using GridshValue = std::remove_reference_t<GridshParam>;
    static_assert(!gridsh_struct_bytes || sizeof(GridshValue) == gridsh_struct_bytes,
                  "gridsh cannot lay out a struct among the parameters");
    constexpr bool gridsh_is_pointed_to =
        std::is_lvalue_reference<GridshParam>::value &&
        (std::is_array<GridshValue>::value ||
         !(std::is_const<GridshValue>::value || std::is_pointer<GridshValue>::value));
    void *gridsh_address = gridsh_is_pointed_to ? *(void **)gridsh_slot : gridsh_slot;
    return static_cast<GridshParam>(*(GridshValue *)gridsh_address);
}

/* These two run the call, and return the kind of its value, as GRIDSH_KIND in invoke.h does. */
template <typename GridshCall>
static char gridsh_keep(GridshCall gridsh_call, long double *, std::false_type)
{
    gridsh_call();
    return 0;
}

template <typename GridshCall>
static char gridsh_keep(GridshCall gridsh_call, long double *gridsh_value, std::true_type)
{
    using GridshResult = decltype(gridsh_call());
    *gridsh_value = gridsh_call();
    if (std::is_same<GridshResult, bool>::value)
        return 'b';
    if (std::is_floating_point<GridshResult>::value)
        return 'f';
    return std::is_unsigned<GridshResult>::value && sizeof(GridshResult) == 8 ? 'u' : 'i';
}

/* The call goes through a volatile pointer, so that the function is compiled as it would be alone.
 */
template <size_t... gridsh_sizes, typename GridshResult, typename... GridshParams,
          size_t... gridsh_indices>
static char gridsh_apply(GridshResult (*volatile gridsh_callee)(GridshParams...),
                         void **gridsh_arguments, long double *gridsh_value,
                         std::index_sequence<gridsh_indices...>)
{
    auto gridsh_call = [&] {
        return gridsh_callee(
            gridsh_argument<GridshParams, gridsh_sizes>(gridsh_arguments[gridsh_indices])...);
    };
    return gridsh_keep(gridsh_call, gridsh_value, std::is_arithmetic<decltype(gridsh_call())>{});
}

/* The last arguments give the bytes of each parameter that is a struct, and 0 for each other. */
#define GRIDSH_DEFINE_INVOKE(function, count, ...)                                                \
    extern "C" __attribute__((visibility("default"))) char gridsh_invoke(                         \
        void **gridsh_arguments, long double *gridsh_value)                                       \
    {                                                                                             \
        return gridsh_apply<__VA_ARGS__>(function, gridsh_arguments, gridsh_value,                \
                                         std::make_index_sequence<count>{});                      \
    }
