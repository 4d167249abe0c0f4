/* link.c: the program's side of its link to gridsh. */
#include "cudart/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

Link gridsh_link;
_Thread_local cudaError_t gridsh_last_error;

static pthread_mutex_t link_lock = PTHREAD_MUTEX_INITIALIZER;

/* The unwinder gives a frame's base only once it has gone on to the caller. */
static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument)
{
    CallHead *head = argument;
    if (head->frame_count)
        head->frames[head->frame_count - 1].base = _Unwind_GetCFA(context);
    if (head->frame_count == CALL_FRAMES)
        return _URC_END_OF_STACK;
    int is_exact;
    uint64_t address = _Unwind_GetIPInfo(context, &is_exact);
    head->frames[head->frame_count++].address = address - !is_exact;
    return _URC_NO_REASON;
}

static bool send_request(const Request *request)
{
    CallHead head = {.awaits_answer = !request->is_one_way};
    strncpy(head.name, request->name, sizeof head.name - 1);
    memcpy(head.numbers, request->numbers, sizeof head.numbers);
    if (!request->omits_frames)
        _Unwind_Backtrace(note_frame, &head);
    struct iovec parts[] = {{&head, sizeof head}, {(void *)request->bytes, request->byte_count}};
    ssize_t sent;
    do
        sent = sendmsg(PROGRAM_SOCKET, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
                       MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    return sent >= 0;
}

void gridsh_tell(const Request *request)
{
    int saved = errno;
    if (gridsh_link.is_connected)
        send_request(request);
    errno = saved;
}

static void obey(const OrderHead *order, const char *bytes, size_t count)
{
    void *start = (void *)(uintptr_t)order->numbers[0];
    Request done = {.is_one_way = true, .omits_frames = true};
    if (order->kind == ORDER_PRINT) {
        fwrite(bytes, 1, count, stdout);
        return;
    } else if (order->kind == ORDER_RESERVE) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
        done.name = "reserved";
        done.numbers[0] = mmap(start, order->numbers[1], PROT_NONE, flags, -1, 0) == start;
    } else {
        done.name = "protected";
        done.numbers[0] = mprotect(start, order->numbers[1], (int)order->numbers[2]) == 0;
    }
    send_request(&done);
}

static bool await_answer(Request *request)
{
    static struct {
        OrderHead head;
        char bytes[CALL_MOST_BYTES];
    } order;
    for (;;) {
        ssize_t size = recv(PROGRAM_SOCKET, &order, sizeof order, 0);
        if (size < 0 && errno == EINTR)
            continue;
        if (size < (ssize_t)sizeof order.head)
            return false;
        size_t count = (size_t)size - sizeof order.head;
        if (order.head.kind != ORDER_ANSWER) {
            obey(&order.head, order.bytes, count);
            continue;
        }
        memcpy(request->results, order.head.numbers, sizeof request->results);
        if (request->answer)
            memcpy(request->answer, order.bytes,
                   count < request->answer_room ? count : request->answer_room);
        return true;
    }
}

/* The link serves one process, so one that was forked has no device. */
static void disconnect(void)
{
    gridsh_link.is_connected = false;
    close(PROGRAM_SOCKET);
}

/* A message costs more than a small launch, so those of a tight loop wait here, for a few more or
 * for the next call of another kind. */
enum { MOST_QUEUED_BYTES = 1024, TIGHT_LOOP_NANOSECONDS = 20000 };
static char queued[MOST_QUEUED_BYTES];
static size_t queued_bytes;

static void send_queued(void)
{
    if (queued_bytes)
        send_request(&(Request){"cudaLaunchKernelAgain", .bytes = queued,
                                .byte_count = queued_bytes, .is_one_way = true,
                                .omits_frames = true});
    queued_bytes = 0;
}

/* A call of clock_gettime would pass for the program's own. */
static int64_t nanoseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool gridsh_queue_launch(const void *stub, const void *arguments, size_t bytes)
{
    static int64_t last_time;
    const uint64_t head[] = {NUMBER(stub), bytes};
    if (!gridsh_link.is_connected || sizeof head + bytes > sizeof queued)
        return false;

    pthread_mutex_lock(&link_lock);
    if (queued_bytes + sizeof head + bytes > sizeof queued)
        send_queued();
    memcpy(queued + queued_bytes, head, sizeof head);
    memcpy(queued + queued_bytes + sizeof head, arguments, bytes);
    queued_bytes += sizeof head + bytes;
    if (nanoseconds() - last_time > TIGHT_LOOP_NANOSECONDS)
        send_queued();
    last_time = nanoseconds();
    pthread_mutex_unlock(&link_lock);
    return true;
}

__attribute__((destructor)) static void send_last_launches(void)
{
    if (gridsh_link.is_connected)
        send_queued();
}

cudaError_t gridsh_ask(Request *request)
{
    int saved = errno;
    bool is_answered = gridsh_link.is_connected;
    static bool has_complained;
    if (!is_answered && !has_complained)
        has_complained = fputs("gridsh: a forked process cannot use the device\n", stderr) >= 0;
    if (is_answered) {
        pthread_mutex_lock(&link_lock);
        send_queued();
        is_answered = send_request(request) && (request->is_one_way || await_answer(request));
        pthread_mutex_unlock(&link_lock);
    }
    errno = saved;
    cudaError_t status =
        is_answered ? (cudaError_t)request->results[0] : cudaErrorInitializationError;

    if (status != cudaSuccess)
        gridsh_last_error = status;
    return status;
}

extern const char __executable_start[]; /* NOLINT: the linker's name */

/* This comes before the constructors that register the program's kernels. */
__attribute__((constructor(101))) static void connect_to_gridsh(void)
{
    gridsh_link.is_connected = fcntl(PROGRAM_SOCKET, F_SETFD, FD_CLOEXEC) == 0;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getenv(
            "GRIDSH_LINE_BUFFERED")) /* a notebook shows lines as they come, as a terminal does */
        setvbuf(stdout, NULL, _IOLBF, 0);
    pthread_atfork(NULL, NULL, disconnect);
    Request hello = {.name = "hello", .numbers = {NUMBER(__executable_start)}};
    gridsh_ask(&hello);
    gridsh_link.is_unchecked = hello.results[1];
    gridsh_catch_signals();
}
