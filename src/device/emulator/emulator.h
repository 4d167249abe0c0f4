/* emulator.h: the back end that runs PTX on the host's cores. */
#pragma once

#include "device/backend.h"

DeviceInfo emulator_describe(void);
Backend *emulator_open(void);
