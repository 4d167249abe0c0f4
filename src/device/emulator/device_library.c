/* device_library.c: printf, assert, malloc and free, which on a GPU the driver links in. */
#include "device/emulator/machine.h"
#include "device/emulator/observer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A block hands on what it has printed whenever it asks whether to go on, and asks by this size. */
enum { MAX_PENDING_BYTES = 64 << 10, MAX_FIELD = 4096 };

typedef struct {
    const Warp *warp;
    uint32_t lane;
    uint64_t next; /* the address of the next argument */
    int count;
    bool strayed;
} Arguments;

static uint64_t wide_input(const Warp *warp, const Step *step, int input, uint32_t lane)
{
    return ((const uint64_t *)warp_row(warp, step->in[input]))[lane];
}

/* NULL unless the whole string lies in the device's memory. */
static const char *device_string(const Warp *warp, uint32_t lane, uint64_t address)
{
    const char *start = warp_locate(warp, lane, address, 1);
    uint64_t room = warp_region(warp, lane, address).size - (address & OFFSET_MASK);
    return start && memchr(start, '\0', room) ? start : NULL;
}

static uint64_t next_argument(Arguments *args, unsigned bytes)
{
    args->next = round_up(args->next, bytes);
    const char *place = warp_locate(args->warp, args->lane, args->next, bytes);
    args->next += bytes;
    args->count++;
    uint64_t value = 0;
    if (place)
        memcpy(&value, place, bytes);
    return value;
}

/* field = "*" | digits */
static const char *copy_field(const char *format, Arguments *args, Text *spec)
{
    char *end = (char *)format + 1;
    long value = *format == '*' ? (int32_t)next_argument(args, 4) : strtol(format, &end, 10);
    if (end != format)
        text_printf(spec, "%ld", value % MAX_FIELD);
    return end;
}

static void print_value(Text *out, Text *spec, char conversion, bool is_long, Arguments *args)
{
    bool is_integer = strchr("diouxX", conversion) != NULL;
    text_printf(spec, "%s%c", is_long && is_integer ? "ll" : "", conversion);
    const char *format = text_string(spec);
    if (is_integer && is_long) {
        text_printf(out, format, (long long)next_argument(args, 8));
    } else if (is_integer || conversion == 'c') {
        text_printf(out, format, (int)next_argument(args, 4));
    } else if (conversion == 'p') {
        text_printf(out, format, (void *)(uintptr_t)next_argument(args, 8));
    } else if (conversion == 's') {
        uint64_t address = next_argument(args, 8);
        const char *string = address ? device_string(args->warp, args->lane, address) : "(null)";
        args->strayed |= !string;
        text_printf(out, format, string ? string : "");
    } else {
        uint64_t bits = next_argument(args, 8);
        double value;
        memcpy(&value, &bits, sizeof value);
        text_printf(out, format, value);
    }
}

/* conversion = "%" flags field ("." field)? length letter. Returns what follows it. */
static const char *print_conversion(Text *out, const char *start, Arguments *args)
{
    Text spec = {0};
    const char *cursor = start + 1 + strspn(start + 1, "#0- +");
    text_append(&spec, start, (size_t)(cursor - start));
    cursor = copy_field(cursor, args, &spec);
    if (*cursor == '.') {
        text_add(&spec, ".");
        cursor = copy_field(cursor + 1, args, &spec);
    }
    size_t shorts = strspn(cursor, "h"), longs = strspn(cursor + shorts, "lzjt");
    char conversion = cursor[shorts + longs];
    if (shorts && !longs && conversion && strchr("diouxX", conversion))
        text_add(&spec, shorts > 1 ? "hh" : "h");
    cursor += shorts + longs + (conversion != '\0');

    if (conversion == '%')
        text_add(out, "%");
    else if (conversion && strchr("diouxXcpsfFeEgGaA", conversion))
        print_value(out, &spec, conversion, longs > 0, args);
    else
        text_append(out, start, (size_t)(cursor - start));
    text_free(&spec);
    return cursor;
}

/* vprintf(format, arguments) gives the number of arguments that it used. */
const Step *step_printf(Warp *warp, const Step *step)
{
    Block *block = warp->block;
    Text *out = &block->printed;
    uint32_t *results = warp_row(warp, step->out[0]);
    FOR_EACH_LANE_IN (lane, warp->active) {
        const char *format = device_string(warp, lane, wide_input(warp, step, 0, lane));
        Arguments args = {warp, lane, wide_input(warp, step, 1, lane), .strayed = !format};
        while (format && *format) {
            size_t plain = strcspn(format, "%");
            text_append(out, format, plain);
            format = format[plain] ? print_conversion(out, format + plain, &args) : "";
        }
        if (args.strayed)
            return warp_fault(warp, step, lane, ERROR_OUT_OF_BOUNDS,
                              "gives printf a string that lies outside every array");
        results[lane] = (uint32_t)args.count;
        if (out->length > MAX_PENDING_BYTES && !block->may_go_on(block->context, &block->error)) {
            block->failed = true;
            block->error.line = step->line;
            return STEP_SUSPEND;
        }
    }
    return step + 1;
}

/* __assertfail(condition, ...) */
const Step *step_assert_failed(Warp *warp, const Step *step)
{
    if (warp->block->observer)
        return step_halt(warp, step);
    uint32_t lane = first_lane(warp->active);
    const char *condition = device_string(warp, lane, wide_input(warp, step, 0, lane));
    return warp_fault(warp, step, lane, ERROR_ASSERT, "fails assert(%s)",
                      condition ? condition : "");
}

const Step *step_malloc(Warp *warp, const Step *step)
{
    const Heap *heap = warp->block->heap;
    uint64_t *results = warp_row(warp, step->out[0]);
    FOR_EACH_LANE_IN (lane, warp->active) {
        uint64_t offset;
        bool fits = allocator_take(heap->allocator, wide_input(warp, step, 0, lane), &offset);
        results[lane] = fits ? heap->allocator_region + offset : 0;
    }
    return step + 1;
}

const Step *step_free(Warp *warp, const Step *step)
{
    const Heap *heap = warp->block->heap;
    FOR_EACH_LANE_IN (lane, warp->active) {
        uint64_t address = wide_input(warp, step, 0, lane);
        if (address && !allocator_give_back(heap->allocator, address - heap->allocator_region))
            return warp_fault(warp, step, lane, ERROR_OUT_OF_BOUNDS,
                              "frees 0x%" PRIx64 ", which malloc did not give or is already free",
                              address);
    }
    return step + 1;
}
