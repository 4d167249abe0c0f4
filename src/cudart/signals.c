/* signals.c: tells gridsh where the program crashed or was stopped, and when it touches memory that
 * a queued kernel or copy is still using. */
#include "cudart/runtime.h"

#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

static uintptr_t stack_start;

static bool is_write(const ucontext_t *context)
{
#ifdef __x86_64__
    enum { WRITE_BIT = 2 };
    return context->uc_mcontext.gregs[REG_ERR] & WRITE_BIT;
#else
    (void)context;
    return false;
#endif
}

/* Whether the address lies below the start of the main thread's stack, and is not far below its
 * top. */
static bool is_past_stack(const ucontext_t *context, uintptr_t address)
{
#ifdef __x86_64__
    enum { SLACK = 4096 };
    uintptr_t top = (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
    return address + SLACK >= top && address < stack_start && stack_start - top < UINT64_C(1) << 36;
#else
    (void)context;
    (void)address;
    return false;
#endif
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    Request request = {.numbers = {(uint64_t)number, NUMBER(info->si_addr), is_write(context),
                                   is_past_stack(context, (uintptr_t)info->si_addr)}};
    if (number == SIGSEGV && gridsh_link.shares_memory && info->si_code == SEGV_ACCERR) {
        request.name = "touched";
        if (gridsh_ask(&request) == cudaSuccess && request.results[1])
            return; /* the page is accessible again */
    }
    request.name = "signal";
    request.is_one_way = true;
    gridsh_tell(&request);
    /* What the program printed before it failed is often the best clue, and the process is lost
     * whether or not this is safe here. */
    if (ftrylockfile(stdout) == 0)
        fflush_unlocked(stdout);
    signal(number, SIG_DFL);
    raise(number);
}

void gridsh_catch_signals(void)
{
    static char stack[256 << 10]; /* a stack that has overflowed has no room for the handler */
    stack_start = (uintptr_t)__builtin_frame_address(0);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGINT};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaction(numbers[i], &action, NULL);
}
