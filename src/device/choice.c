#include "device/choice.h"

#include "base/text.h"
#include "device/emulator/emulator.h"
#include "device/gpu/gpu.h"
#include "device/watchdog.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool choice_parse(DeviceChoice *choice, const char *word)
{
    size_t digits = strspn(word, "0123456789");
    if (text_equal(word, "auto"))
        choice->wanted = CHOICE_AUTO;
    else if (text_equal(word, "cpu"))
        choice->wanted = CHOICE_EMULATOR;
    else if (digits > 0 && digits < 9 && !word[digits])
        choice->wanted = (int)strtol(word, NULL, 10);
    else
        return false;
    return true;
}

bool choice_check_early(DeviceChoice *choice, Error *err)
{
    if (!watchdog_check_setting(err))
        return false;
    /* The second is how WSL reaches a GPU. */
    bool may_have_gpu = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
    return choice->wanted < 0 || may_have_gpu || choice_open(choice, err);
}

Backend *choice_open(DeviceChoice *choice, Error *err)
{
    if (choice->backend)
        return choice->backend;
    if (choice->wanted >= 0) {
        choice->backend = gpu_open(choice->wanted, err);
        if (!choice->backend)
            error_fill(err, ERROR_DEVICE, 0,
                       "cannot use GPU %d: %s. `--device cpu` runs kernels on the emulator",
                       choice->wanted, err->text);
        return choice->backend;
    }
    if (choice->wanted == CHOICE_AUTO)
        choice->backend = gpu_open(0, &choice->no_gpu);
    if (!choice->backend)
        choice->backend = emulator_open();
    return choice->backend;
}

void choice_close(DeviceChoice *choice)
{
    if (choice->backend)
        choice->backend->close(choice->backend);
    choice->backend = NULL;
}
