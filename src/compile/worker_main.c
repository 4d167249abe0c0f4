/* worker_main.c: what the worker's own process does. */
#include "compile/worker.h"

#include "compile/channel.h"
#include "compile/packing.h"
#include "compile/process.h"
#include "compile/run_nvrtc.h"
#include "compile/toolkit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* The fault of an overflow lies within a frame of the stack's limit. */
enum { LARGEST_FRAME = 1 << 20, SIGNAL_STACK_BYTES = 64 << 10 };

static uintptr_t stack_limit;

static void on_fault(int signal_number, siginfo_t *facts, void *context)
{
    (void)context;
    if ((uintptr_t)facts->si_addr - (stack_limit - LARGEST_FRAME) < 2 * (uintptr_t)LARGEST_FRAME)
        _exit(EXIT_STACK_OVERFLOW);
    raise(signal_number);
}

static void watch_stack(void)
{
    static char signal_stack[SIGNAL_STACK_BYTES];
    struct rlimit size;
    getrlimit(RLIMIT_STACK, &size);
    stack_limit = (uintptr_t)__builtin_frame_address(0) - size.rlim_cur;
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
}

static bool answer(const Text *message)
{
    Arena arena = {0};
    CompileRequest request = request_unpack(message, &arena);
    Compiled compiled = {0};
    Verdict verdict = {0};
    verdict.is_given = run_nvrtc(&request, &compiled, &verdict.error);
    fflush(stdout);

    Text reply = {0};
    text_append(&reply, (const char *)&verdict, sizeof verdict);
    compiled_pack(&compiled, &reply);
    bool is_sent = channel_send(WORKERS_SOCKET, &reply);
    text_free(&reply);
    compiled_free(&compiled);
    arena_free(&arena);
    return is_sent;
}

void worker_serve_if_asked(int argc, char **argv)
{
    if (argc != 2 || !text_equal(argv[0], WORKER_NAME))
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Text message = {0};
    bool has_shell = getppid() == strtol(argv[1], NULL, 10);
    if (!has_shell || !channel_receive(WORKERS_SOCKET, &message))
        _exit(EXIT_FAILURE);
    toolkit_adopt((const Toolkit *)message.chars);
    prctl(PR_SET_NAME, WORKER_NAME);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    process_make_expendable(getpid());
    watch_stack();
    while (channel_receive(WORKERS_SOCKET, &message) && answer(&message))
        continue;
    _exit(EXIT_SUCCESS);
}
