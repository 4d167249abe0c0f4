/* clocks.c: tells gridsh when the program reads a clock, so that it can see what a timing includes.
 * These functions replace the C library's. */
#include "cudart/runtime.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <time.h>

/* A loop that waits on the clock would otherwise send millions. */
enum { MOST_READINGS_TOLD = 4000 };

static int read_clock(clockid_t clock, struct timespec *now)
{
    static int (*_Atomic real)(clockid_t, struct timespec *);
    static atomic_int readings;
    if (!real)
        real = (int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime");
    if (readings < MOST_READINGS_TOLD && readings++ < MOST_READINGS_TOLD)
        gridsh_tell(&(Request){.name = "clock", .is_one_way = true});
    return real(clock, now);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    return read_clock(clock, now);
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    (void)zone;
    struct timespec exact;
    int failed = read_clock(CLOCK_REALTIME, &exact);
    *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return failed;
}

/* The real runtime spins while it waits, so its waits count as processor time. Here they are
 * sleeps, and the time that has passed is the nearer answer. */
clock_t clock(void)
{
    static struct timespec first;
    struct timespec now;
    read_clock(CLOCK_MONOTONIC, &now);
    if (!first.tv_sec)
        first = now;
    return (now.tv_sec - first.tv_sec) * CLOCKS_PER_SEC +
           (now.tv_nsec - first.tv_nsec) / (1000000000 / CLOCKS_PER_SEC);
}
