/* timer.c: timing the device's work, and copies to and from it. */
#include "base/clock.h"
#include "bind/bind.h"

#include <stdlib.h>
#include <string.h>

/* Larger arrays go through the same buffer, a piece at a time. */
#define LARGEST_PIECE (UINT64_C(256) << 20)

static int start_timer(lua_State *L)
{
    Backend *backend = bind_device(L);
    Error err;
    if (!backend->start_timer(backend, &err))
        bind_raise(L, &err);
    return 0;
}

/* stop_timer() -> milliseconds */
static int stop_timer(lua_State *L)
{
    Backend *backend = bind_device(L);
    double milliseconds;
    Error err;
    if (!backend->stop_timer(backend, &milliseconds, &err))
        bind_raise(L, &err);
    lua_pushnumber(L, milliseconds);
    return 1;
}

/* time_round_trip(array) -> upload, download: milliseconds, with ordinary memory on the host, as
 * cudaMemcpy from malloc has. The downloaded bytes are uploaded, so the array stays as it was. */
static int time_round_trip(lua_State *L)
{
    const Array *array = bind_check_array(L, 1);
    Backend *device = array->device;
    uint64_t total = array_allocated_bytes(array),
             piece = total < LARGEST_PIECE ? total : LARGEST_PIECE;
    char *buffer = memory_new(piece, 1);
    memset(buffer, 1, piece); /* the first touch of a page is not the copy's cost */

    Error err;
    double up = 0, down = 0;
    bool copied = device->sync(device, &err);
    for (uint64_t done = 0; copied && done < total; done += piece) {
        uint64_t bytes = total - done < piece ? total - done : piece;
        double started = clock_seconds();
        copied = backend_download(device, buffer, array->address + done, bytes, &err);
        double turned = clock_seconds();
        copied = copied && backend_upload(device, array->address + done, buffer, bytes, &err) &&
                 device->sync(device, &err);
        down += turned - started;
        up += clock_seconds() - turned;
    }
    free(buffer);
    if (!copied)
        bind_raise(L, &err);
    lua_pushnumber(L, 1000 * up);
    lua_pushnumber(L, 1000 * down);
    return 2;
}

const luaL_Reg bind_timer_functions[] = {{"start_timer", start_timer},
                                         {"stop_timer", stop_timer},
                                         {"time_round_trip", time_round_trip},
                                         {0}};
