/* sanitizer_defaults.c: linked in by SANITIZE=1, so that however a test starts the program, it runs
 * with the same options. */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizers' names */

/* Tests ask for more memory than there is, and expect status 1 only from the shell's own errors.
 * The CUDA driver maps memory into the shadow gap. The leak checker guesses the bounds of a loaded
 * library's thread-local memory from its alignment, and crashes when it guesses wrong for NVRTC. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:exitcode=99:protect_shadow_gap=0:detect_leaks=1:"
           "intercept_tls_get_addr=0";
}

const char *__ubsan_default_options(void)
{
    return "exitcode=99:print_stacktrace=1";
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
