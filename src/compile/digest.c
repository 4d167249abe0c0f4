#include "compile/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define FNV_PRIME ((Digest)1 << 88 | 0x13b)

void digest_bytes(Digest *digest, const void *bytes, size_t length)
{
    Digest value = *digest;
    for (size_t i = 0; i < length; i++)
        value = (value ^ ((const unsigned char *)bytes)[i]) * FNV_PRIME;
    *digest = value;
}

void digest_string(Digest *digest, const char *string)
{
    string = string ? string : "";
    digest_bytes(digest, string, strlen(string) + 1);
}

void digest_number(Digest *digest, uint64_t number)
{
    digest_bytes(digest, &number, sizeof number);
}

void digest_file_stamp(Digest *digest, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return;
    digest_string(digest, path);
    digest_number(digest, (uint64_t)file.st_size);
    digest_number(digest, (uint64_t)file.st_mtim.tv_sec);
    digest_number(digest, (uint64_t)file.st_mtim.tv_nsec);
}

Phrase digest_text(Digest digest)
{
    Phrase phrase;
    snprintf(phrase.chars, sizeof phrase.chars, "%016" PRIx64 "%016" PRIx64,
             (uint64_t)(digest >> 64), (uint64_t)digest);
    return phrase;
}
