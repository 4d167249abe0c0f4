#include "device/watchdog.h"

#include <math.h>
#include <stdlib.h>

#define SETTING "GRIDSH_WATCHDOG"

/* The driver does not tell the limit. This is the default of Windows, and so of WSL2. */
#define ASSUMED_SECONDS 2.0

static bool read_seconds(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    return end != text && !*end && isfinite(*seconds) && *seconds >= 0;
}

double watchdog_seconds(bool driver_reports_one)
{
    const char *text = getenv(SETTING);
    double seconds;
    if (text && read_seconds(text, &seconds))
        return seconds;
    return driver_reports_one ? ASSUMED_SECONDS : 0;
}

bool watchdog_check_setting(Error *err)
{
    const char *text = getenv(SETTING);
    return !text || !*text || read_seconds(text, &(double){0}) ||
           fail(err, ERROR_ARGUMENT,
                SETTING " must be a number of seconds, or 0 for no watchdog, not '%s'", text);
}
