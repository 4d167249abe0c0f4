#include "base/ending.h"

#include "base/clock.h"
#include "base/memory.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGHUP,  SIGQUIT, SIGTERM,   SIGABRT, SIGALRM, SIGUSR1,
                                    SIGUSR2, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR};

/* An editor needs a moment to give the terminal back. */
static const double GRACE_SECONDS = 0.3;
enum { MAX_CHILDREN = 64, TERMINAL_MILLISECONDS = 100 };

typedef struct {
    Duty *duty;
    void *context;
} Pending;

typedef struct {
    pid_t ids[MAX_CHILDREN];
    int count;
} Children;

static VEC(Pending) duties;
/* Those from before the program started, such as the `tee` of `gridsh > >(tee log)`. */
static Children inherited;
static pthread_t main_thread;
static atomic_int postponements, postponed_signal;

void ending_postpone(void)
{
    postponements++;
}

void ending_allow(void)
{
    if (--postponements == 0 && postponed_signal)
        ending_by_signal(postponed_signal);
}

void ending_add_duty(Duty *duty, void *context)
{
    ending_postpone();
    VEC_PUSH(&duties, (Pending){duty, context});
    ending_allow();
}

void ending_drop_duty(Duty *duty, void *context)
{
    ending_postpone();
    for (size_t i = duties.count; i-- > 0;)
        if (duties.items[i].duty == duty && duties.items[i].context == context)
            duties.items[i] = duties.items[--duties.count];
    ending_allow();
}

static void carry_out_duties(void)
{
    while (duties.count) {
        Pending last = duties.items[--duties.count];
        last.duty(last.context);
    }
}

void ending_write(int terminal, const char *text)
{
    if (poll(&(struct pollfd){terminal, POLLOUT, 0}, 1, TERMINAL_MILLISECONDS) > 0)
        (void)!write(terminal, text, strlen(text));
}

static bool is_inherited(pid_t child)
{
    for (int i = 0; i < inherited.count; i++)
        if (inherited.ids[i] == child)
            return true;
    return false;
}

/* Linux's list also has the children that os.execute and io.popen started. */
static Children own_children(void)
{
    Children found = {0};
    int file = open("/proc/thread-self/children", O_RDONLY);
    pid_t child = 0;
    for (char digit; found.count < MAX_CHILDREN && read(file, &digit, 1) == 1;) {
        if (digit == ' ' && !is_inherited(child))
            found.ids[found.count++] = child;
        child = digit == ' ' ? 0 : 10 * child + (digit - '0');
    }
    close(file);
    return found;
}

/* A subreaper inherits its children's children as they are orphaned, and ends them in turn. */
static void end_children(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    double kill_at = clock_seconds() + GRACE_SECONDS, give_up_at = kill_at + 2 * GRACE_SECONDS;
    for (Children left; clock_seconds() < give_up_at && (left = own_children()).count;) {
        for (int i = 0; i < left.count; i++)
            kill(left.ids[i], SIGTERM);
        for (int i = 0; i < left.count; i++) {
            while (waitpid(left.ids[i], NULL, WNOHANG) == 0 && clock_seconds() < give_up_at) {
                if (clock_seconds() > kill_at)
                    kill(left.ids[i], SIGKILL);
                poll(NULL, 0, 1);
            }
        }
    }
}

/* The duties' data belongs to the main thread, which stands still while it runs the handler. */
void ending_by_signal(int signal_number)
{
    if (!pthread_equal(pthread_self(), main_thread)) {
        pthread_kill(main_thread, signal_number);
        return;
    }
    if (postponements) {
        postponed_signal = signal_number;
        return;
    }
    sigset_t blocked;
    sigfillset(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    /* Children go first, since they write to the scratch folders and the terminal. But SIGPIPE is
     * a filter's ordinary end, after which a script's own pipes get to finish their work. */
    if (signal_number != SIGPIPE)
        end_children();
    carry_out_duties();

    signal(signal_number, SIG_DFL);
    sigdelset(&blocked, signal_number);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    raise(signal_number);
    _exit(128 + signal_number); /* a container's first process is immune to default actions */
}

/* `print` flushes each line, and keeps quiet about a failure. */
bool ending_tidy_up(void)
{
    ending_postpone();
    carry_out_duties();
    ending_allow();
    fflush(NULL);
    if (ferror(stdout))
        fputs("gridsh: cannot write the output; the disk may be full\n", stderr);
    return !ferror(stdout);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    if (!ending_tidy_up() && (uint8_t)status == 0)
        _exit(EXIT_FAILURE);
}

void ending_exit_at_once(int status)
{
    at_exit(status, NULL);
    _exit(status);
}

void ending_watch(void)
{
    main_thread = pthread_self();
    inherited = own_children();
    on_exit(at_exit, NULL);
    struct sigaction ours = {.sa_handler = ending_by_signal, .sa_flags = SA_RESTART}, before;
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (sigaction(fatal_signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &ours, NULL);
}
