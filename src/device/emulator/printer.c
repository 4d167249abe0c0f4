#include "device/emulator/printer.h"

#include "device/kernel_output.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HELD_BYTES = 64 << 20 };

void printer_open(Printer *printer, const Launch *launch, int workers)
{
    *printer = (Printer){.launch = launch, .workers = workers};
    printer->positions = memory_new((size_t)workers, sizeof *printer->positions);
    for (int i = 0; i < workers; i++)
        atomic_init(&printer->positions[i], PRINTER_IDLE);
    pthread_mutex_init(&printer->lock, NULL);
}

static uint64_t lowest_position(const Printer *printer)
{
    uint64_t lowest = PRINTER_IDLE;
    for (int i = 0; i < printer->workers; i++) {
        uint64_t position = printer->positions[i];
        lowest = position < lowest ? position : lowest;
    }
    return lowest;
}

/* Writes the text that no unfinished block comes before. */
static void write_due(Printer *printer)
{
    uint64_t lowest = lowest_position(printer);
    size_t due = 0;
    for (; due < printer->held.count && printer->held.items[due].first_block <= lowest; due++) {
        Text *text = &printer->held.items[due].text;
        Span rest = {text->chars, text->chars + text->length};
        if (!printer->has_failed)
            printer->has_failed = !kernel_output_write(&rest, printer->launch, &printer->error);
        text_append(&printer->unwritten, rest.start, span_length(rest));
        printer->held_bytes -= text->length;
        text_free(text);
    }
    printer->held.count -= due;
    if (due)
        memmove(printer->held.items, printer->held.items + due,
                printer->held.count * sizeof(Printout));
}

/* A run of blocks has one printout, which grows. */
static void hold(Printer *printer, uint64_t first_block, const Text *text)
{
    size_t place = printer->held.count;
    while (place > 0 && printer->held.items[place - 1].first_block >= first_block)
        place--;
    if (place == printer->held.count || printer->held.items[place].first_block != first_block) {
        VEC_PUSH(&printer->held, (Printout){0});
        Printout *slot = &printer->held.items[place];
        memmove(slot + 1, slot, (printer->held.count - 1 - place) * sizeof *slot);
        *slot = (Printout){.first_block = first_block};
    }
    text_append(&printer->held.items[place].text, text->chars, text->length);
    printer->held_bytes += text->length;
}

void printer_move(Printer *printer, int worker, uint64_t first_block)
{
    printer->positions[worker] = first_block;
    if (!printer->held_bytes)
        return;
    pthread_mutex_lock(&printer->lock);
    write_due(printer);
    pthread_mutex_unlock(&printer->lock);
}

static bool must_wait(const Printer *printer, uint64_t position)
{
    return printer->held_bytes > MAX_HELD_BYTES && position > lowest_position(printer) &&
           !printer->has_failed && backend_launch_may_go_on(printer->launch, &(Error){0});
}

static bool is_sound(const Printer *printer, Error *err)
{
    if (!printer->has_failed)
        return true;
    *err = printer->error;
    return false;
}

bool printer_take(Printer *printer, int worker, Text *text, Error *err)
{
    if (text->length) {
        uint64_t position = printer->positions[worker];
        while (must_wait(printer, position))
            poll(NULL, 0, 1);
        pthread_mutex_lock(&printer->lock);
        hold(printer, position, text);
        write_due(printer);
        pthread_mutex_unlock(&printer->lock);
        text->length = 0;
    }
    return is_sound(printer, err);
}

bool printer_close(Printer *printer, Error *err)
{
    Text *unwritten = &printer->unwritten;
    if (unwritten->length && printer->error.kind == ERROR_TIMEOUT)
        kernel_output_write_end((Span){unwritten->chars, unwritten->chars + unwritten->length});
    else if (printer->error.kind == ERROR_INTERRUPTED)
        kernel_output_report_dropped(unwritten->length);
    text_free(unwritten);
    pthread_mutex_destroy(&printer->lock);
    free(printer->held.items);
    free(printer->positions);
    return is_sound(printer, err);
}
