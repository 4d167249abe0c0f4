#include "io/own_files.h"

#include "base/memory.h"

#include <sys/stat.h>

typedef struct {
    dev_t device;
    ino_t inode;
    off_t size;
    struct timespec modified;
} Version;

static Version saved[1024];
static size_t save_count;

static bool read_version(const char *path, Version *out)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *out = (Version){status.st_dev, status.st_ino, status.st_size, status.st_mtim};
    return true;
}

static bool is_same(const Version *a, const Version *b)
{
    return a->device == b->device && a->inode == b->inode && a->size == b->size &&
           a->modified.tv_sec == b->modified.tv_sec && a->modified.tv_nsec == b->modified.tv_nsec;
}

void own_files_add(const char *path)
{
    if (read_version(path, &saved[save_count % COUNT_OF(saved)]))
        save_count++;
}

bool own_files_has(const char *path)
{
    Version version;
    if (!read_version(path, &version))
        return false;
    for (size_t i = 0; i < save_count && i < COUNT_OF(saved); i++) {
        if (is_same(&saved[i], &version))
            return true;
    }
    return false;
}
