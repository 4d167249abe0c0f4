#include "program/child.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "compile/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static int file_with(const char *bytes, size_t count)
{
    int file = memfd_create("gridsh", MFD_CLOEXEC);
    for (size_t done = 0; file >= 0 && done < count;) {
        ssize_t written = pwrite(file, bytes + done, count - done, (off_t)done);
        if (written < 0) {
            close(file);
            return -1;
        }
        done += (size_t)written;
    }
    return file;
}

static int spawn(Child *child, const ChildRequest *request, int own_socket, int input)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, own_socket, PROGRAM_SOCKET);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (child->output >= 0)
        posix_spawn_file_actions_adddup2(&actions, child->output, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", child->executable);
    fflush(stdout);
    int problem =
        posix_spawn(&child->process, path, &actions, &attributes, request->arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

bool child_start(Child *child, const ChildRequest *request, Error *err)
{
    *child = (Child){.socket = -1, .output = request->keeps_output ? file_with(NULL, 0) : -1};
    child->executable = file_with(request->executable, request->executable_bytes);
    int input = request->input ? file_with(request->input, request->input_bytes) : -1;
    int sockets[2] = {-1, -1};
    bool is_ready = child->executable >= 0 && (input >= 0 || !request->input) &&
                    (child->output >= 0 || !request->keeps_output) &&
                    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0;
    int problem = is_ready ? spawn(child, request, sockets[1], input) : errno;
    child->socket = sockets[0];
    if (sockets[1] >= 0)
        close(sockets[1]);
    if (input >= 0)
        close(input);
    if (problem) {
        child->process = 0;
        return fail(err, ERROR_UNSUPPORTED, "cannot start the program: %s", strerror(problem));
    }
    process_make_expendable(child->process);
    return true;
}

void child_close(Child *child)
{
    if (child->process) {
        kill(child->process, SIGKILL);
        while (waitpid(child->process, &child->status, 0) < 0 && errno == EINTR) {
        }
    }
    const int files[] = {child->socket, child->executable, child->output};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (files[i] >= 0)
            close(files[i]);

    *child = (Child){.socket = -1, .executable = -1, .output = -1};
}

static bool has_ended(Child *child)
{
    if (child->process && waitpid(child->process, &child->status, WNOHANG) == child->process)
        child->process = 0;
    return !child->process;
}

/* The next call usually comes within microseconds, which is less than it takes to fall asleep. */
static ssize_t receive(const Child *child, double seconds, ChildCall *call)
{
    enum { TRIES_AWAKE = 30 };
    size_t room = sizeof call->head + sizeof call->bytes;
    for (int i = 0; i < TRIES_AWAKE && !interrupt_requested(); i++) {
        ssize_t size = recv(child->socket, call, room, MSG_DONTWAIT);
        if (size >= 0 || errno != EAGAIN)
            return size;
    }
    if (!interrupt_requested())
        poll(&(struct pollfd){child->socket, POLLIN, 0}, 1, (int)(1000 * seconds));
    errno = EINTR; /* after Ctrl-C, the Lua that asked for this call would drop it */
    return interrupt_requested() ? -1 : recv(child->socket, call, room, MSG_DONTWAIT);
}

ChildNews child_listen(Child *child, double seconds, ChildCall *call)
{
    ssize_t size = receive(child, seconds, call);
    bool is_closed = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    if (size < (ssize_t)sizeof call->head && has_ended(child)) /* it may have called just before */
        size = receive(child, 0, call);
    if (size >= (ssize_t)sizeof call->head) {
        call->head.name[CALL_NAME_BYTES - 1] = '\0';
        call->byte_count = (size_t)size - sizeof call->head;
        return CHILD_CALLED;
    }
    if (is_closed && child->process)
        poll(NULL, 0, 1);
    return child->process ? CHILD_IS_BUSY : CHILD_ENDED;
}

void child_send(const Child *child, const OrderHead *order, const char *bytes, size_t count)
{
    struct iovec parts[] = {{(void *)order, sizeof *order}, {(void *)bytes, count}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    while (sendmsg(child->socket, &message, MSG_NOSIGNAL) < 0 && errno == EINTR) {
    }
}

bool child_read(const Child *child, uint64_t address, void *to, size_t bytes)
{
    struct iovec own = {to, bytes}, theirs = {(void *)(uintptr_t)address, bytes};
    return process_vm_readv(child->process, &own, 1, &theirs, 1, 0) == (ssize_t)bytes;
}

bool child_write(const Child *child, uint64_t address, const void *from, size_t bytes)
{
    struct iovec own = {(void *)from, bytes}, theirs = {(void *)(uintptr_t)address, bytes};
    return process_vm_writev(child->process, &own, 1, &theirs, 1, 0) == (ssize_t)bytes;
}

/* `part` fits the staging memory, in which its rows lie side by side. */
static bool transfer_part(Child *child, Backend *device, Direction direction, Transfer part,
                          bool *is_accessible, Error *err)
{
    bool is_upload = direction == TO_DEVICE;
    uint64_t address = is_upload ? part.from : part.to;
    uint64_t pitch = is_upload ? part.from_pitch : part.to_pitch;
    *(is_upload ? &part.from : &part.to) = (uintptr_t)child->staging;
    *(is_upload ? &part.from_pitch : &part.to_pitch) = part.row_bytes;
    if (!is_upload && !device->transfer(device, direction, &part, err))
        return false;
    uint64_t runs = pitch == part.row_bytes ? 1 : part.rows,
             bytes = part.rows / runs * part.row_bytes;
    for (uint64_t run = 0; run < runs && *is_accessible; run++) {
        char *staged = (char *)child->staging + run * bytes;
        *is_accessible = is_upload ? child_read(child, address + run * pitch, staged, bytes)
                                   : child_write(child, address + run * pitch, staged, bytes);
    }
    return !is_upload || !*is_accessible || device->transfer(device, direction, &part, err);
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

bool child_transfer(Child *child, Backend *device, Direction direction, const Transfer *whole,
                    bool *is_accessible, Error *err)
{

    *is_accessible = true;
    uint64_t width = least(whole->row_bytes, STAGING_BYTES),
             rows = width ? STAGING_BYTES / width : 0;
    for (uint64_t row = 0; width && row < whole->rows && *is_accessible; row += rows) {
        for (uint64_t start = 0; start < whole->row_bytes && *is_accessible; start += width) {
            Transfer part = {
                whole->to + row * whole->to_pitch + start,     whole->to_pitch,
                whole->from + row * whole->from_pitch + start, whole->from_pitch,
                least(width, whole->row_bytes - start),        least(rows, whole->rows - row)};
            if (!interrupt_poll(err) ||
                !transfer_part(child, device, direction, part, is_accessible, err))
                return false;
        }
    }
    return true;
}
