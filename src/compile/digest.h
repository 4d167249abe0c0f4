/* digest.h: 128-bit FNV-1a, which names and checks the cache's entries. It tells accidents apart,
 * and would not stop a forger; the cache is its owner's alone. */
#pragma once

#include "base/text.h"

__extension__ typedef unsigned __int128 Digest;

#define DIGEST_START ((Digest)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d)

void digest_bytes(Digest *digest, const void *bytes, size_t length);
/* With its end, so that "ab", "c" differs from "a", "bc". NULL counts as "". */
void digest_string(Digest *digest, const char *string);
void digest_number(Digest *digest, uint64_t number);
/* A file's path, size and time of change, or nothing if it is not there. */
void digest_file_stamp(Digest *digest, const char *path);
/* 32 hexadecimal digits */
Phrase digest_text(Digest digest);
