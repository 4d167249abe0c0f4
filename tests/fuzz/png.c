/* png.c: the PNG reader. Checksums and compression would stop nearly every input inside libpng, so
 * an input is a sketch, from which a file is built:
 *   sketch = channels cut chunk*     the bytes of the option, and of how much to cut off the end
 *   chunk  = name length data        four bytes, one byte, and the data uncompressed */
#include "base/text.h"
#include "fuzz.h"
#include "io/formats.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { NAME_BYTES = 4, CHUNK_HEAD_BYTES = NAME_BYTES + 1 };

static void add_word(Text *file, uLong value)
{
    uint32_t big_endian = htonl((uint32_t)value);
    text_append(file, (const char *)&big_endian, sizeof big_endian);
}

static void add_chunk(Text *file, const uint8_t *name, const uint8_t *data, size_t length)
{
    uint8_t compressed[2 * UINT8_MAX];
    if (memcmp(name, "IDAT", NAME_BYTES) == 0) {
        uLongf size = sizeof compressed;
        compress2(compressed, &size, data, length, Z_NO_COMPRESSION);
        data = compressed;
        length = size;
    }
    add_word(file, length);
    text_append(file, (const char *)name, NAME_BYTES);
    text_append(file, (const char *)data, length);
    add_word(file, crc32(crc32(0, name, NAME_BYTES), data, (uInt)length));
}

static Bytes build_file(const uint8_t *chunks, size_t size, size_t cut)
{
    Text file = {0};
    text_add(&file, "\x89PNG\r\n\x1a\n");
    while (size >= CHUNK_HEAD_BYTES && size - CHUNK_HEAD_BYTES >= chunks[NAME_BYTES]) {
        size_t length = chunks[NAME_BYTES];
        add_chunk(&file, chunks, chunks + CHUNK_HEAD_BYTES, length);
        chunks += CHUNK_HEAD_BYTES + length;
        size -= CHUNK_HEAD_BYTES + length;
    }
    Bytes bytes = fuzz_bytes((uint8_t *)file.chars, cut < file.length ? file.length - cut : 1);
    text_free(&file);
    return bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    int channels = data[0] % (MAX_CHANNELS + 1);
    Bytes file = build_file(data + 2, size - 2, data[1]);
    HostArray image = {0};
    Error err = {0};
    if (io_read_png(file, channels, &image, &err)) {
        fuzz_require(!channels || shape_layout(&image.shape).channels == (uint64_t)channels,
                     "the image has the channels that were asked for");
    } else {
        fuzz_require_message(&err);
    }
    host_array_free(&image);
    free(file.data);
    return 0;
}
