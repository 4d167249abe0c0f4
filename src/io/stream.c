#include "io/stream.h"

#include "base/host_memory.h"
#include "base/interrupt.h"
#include "cudart/file_log.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 4 << 20 };

static size_t next_piece(size_t remaining)
{
    return remaining < PIECE_BYTES ? remaining : PIECE_BYTES;
}

static bool read_to_end(int descriptor, Bytes *bytes, Error *err)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail(err, ERROR_FILE, "%s", strerror(errno));
    if (S_ISDIR(status.st_mode))
        return fail(err, ERROR_FILE, "it is a folder");
    if (S_ISCHR(status.st_mode)) /* /dev/zero has no end */
        return fail(err, ERROR_FILE, "it is a device");

    size_t capacity = 0;
    while (interrupt_poll(err)) {
        if (bytes->size == capacity) {
            /* With a spare byte, a file ends before the buffer grows. A pipe has no size. */
            capacity = capacity ? 2 * capacity : (size_t)status.st_size + 1;
            uint8_t *grown = host_memory_resize(bytes->data, capacity, err);
            if (!grown)
                return false;
            bytes->data = grown;
        }
        ssize_t count =
            read(descriptor, bytes->data + bytes->size, next_piece(capacity - bytes->size));
        if (count == 0)
            return true;
        if (count > 0)
            bytes->size += (size_t)count;
        else if (errno != EINTR)
            return fail(err, ERROR_FILE, "%s", strerror(errno));
    }
    return false;
}

bool stream_read_file(const char *path, Bytes *out, Error *err)
{
    file_log_note(FILE_LOG_READ, path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail(err, ERROR_FILE, "%s", strerror(errno));
    bool ok = read_to_end(descriptor, out, err);
    close(descriptor);
    return ok;
}

bool stream_write(FILE *stream, const void *data, size_t size, Error *err)
{
    for (size_t done = 0; done < size;) {
        if (!interrupt_poll(err))
            return false;
        size_t piece = next_piece(size - done);
        if (fwrite((const char *)data + done, 1, piece, stream) != piece)
            return interrupt_poll(err) && fail(err, ERROR_FILE, "%s", strerror(errno));
        done += piece;
    }
    return true;
}
