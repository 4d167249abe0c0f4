/* watchdog.h: how long one kernel may run before the display's watchdog resets the GPU. */
#pragma once

#include "base/error.h"

/* The share of the limit that a launch may take. The rest is for its threads to notice a stop. */
#define WATCHDOG_USABLE_SHARE 0.75

/* The limit in seconds, or 0 for none. GRIDSH_WATCHDOG overrules what the driver says. */
double watchdog_seconds(bool driver_reports_one);
/* Fails if GRIDSH_WATCHDOG is set to something other than a number of seconds. */
bool watchdog_check_setting(Error *err);
