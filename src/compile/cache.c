/* An entry is a checksum and then strings, each with its NUL: the PTX, the log, and a pair for each
 * name. It is renamed into place whole, so shells need no lock. The key picks one of a few shelves,
 * which share the limit equally: keeping to it then takes a look at only one small folder. */
#include "compile/cache.h"

#include "compile/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHELVES = 16, DEFAULT_MIB = 256, DISK_BLOCK = 4096 };

static uint64_t shelf_limit(void)
{
    const char *setting = getenv("GRIDSH_CACHE_MIB");
    char *end = NULL;
    double mib = setting ? strtod(setting, &end) : 0;
    if (end == setting || *end || !(mib >= 0 && mib < 1e12))
        mib = DEFAULT_MIB;
    return (uint64_t)(mib * (1 << 20) / SHELVES);
}

/* The XDG specification has a relative path ignored. */
static const char *absolute_setting(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

bool cache_is_on(void)
{
    return shelf_limit() && (absolute_setting("XDG_CACHE_HOME") || absolute_setting("HOME"));
}

static Text folder_path(void)
{
    Text path = {0};
    if (absolute_setting("XDG_CACHE_HOME"))
        text_add(&path, getenv("XDG_CACHE_HOME"));
    else
        text_printf(&path, "%s/.cache", getenv("HOME"));
    text_add(&path, "/gridsh");
    return path;
}

static Text entry_path(Digest key)
{
    Text path = folder_path();
    text_printf(&path, "/%x/%s", (unsigned)(key >> 32) % SHELVES, digest_text(key).chars);
    return path;
}

/* It covers the key too, so an entry under the wrong name is damaged. */
static Digest checksum(Digest key, const Text *entry)
{
    digest_bytes(&key, entry->chars + sizeof key, entry->length - sizeof key);
    return key;
}

static const char *take_string(const char **cursor)
{
    const char *string = *cursor;
    *cursor += strlen(string) + 1;
    return string;
}

static bool decode(Digest key, const Text *entry, Compiled *out)
{
    if (entry->length <= sizeof key)
        return false;
    Digest expected = checksum(key, entry);
    if (memcmp(entry->chars, &expected, sizeof expected) != 0)
        return false;
    const char *cursor = entry->chars + sizeof key, *end = entry->chars + entry->length;
    text_add(&out->ptx, take_string(&cursor));
    text_add(&out->log, take_string(&cursor));
    while (cursor < end) {
        const char *symbol = take_string(&cursor);
        compiled_add_name(out, symbol, take_string(&cursor));
    }
    return true;
}

bool cache_find(Digest key, Compiled *out)
{
    Text path = entry_path(key), entry = {0};
    bool found = files_read(path.chars, &entry) && decode(key, &entry, out);
    if (found) /* the entries used longest ago are the first to go */
        utimensat(AT_FDCWD, path.chars, NULL, 0);
    text_free(&entry);
    text_free(&path);
    return found;
}

static void put_string(Text *entry, const char *string)
{
    text_append(entry, string, strlen(string) + 1);
}

static Text encode(Digest key, const Compiled *compiled)
{
    Text entry = {0};
    text_append(&entry, (const char *)&key, sizeof key);
    put_string(&entry, text_string(&compiled->ptx));
    put_string(&entry, text_string(&compiled->log));
    VEC_FOR_EACH (name, &compiled->names) {
        put_string(&entry, name->symbol);
        put_string(&entry, name->type_symbol);
    }
    Digest sum = checksum(key, &entry);
    memcpy(entry.chars, &sum, sizeof sum);
    return entry;
}

typedef struct {
    char name[64];
    uint64_t bytes;
    struct timespec used;
} Stored;

static int latest_first(const void *a, const void *b)
{
    struct timespec left = ((const Stored *)a)->used, right = ((const Stored *)b)->used;
    if (left.tv_sec != right.tv_sec)
        return left.tv_sec < right.tv_sec ? 1 : -1;
    return (left.tv_nsec < right.tv_nsec) - (left.tv_nsec > right.tv_nsec);
}

/* An entry, or what a shell that was killed left of one. Other files are not ours to remove. */
static bool is_ours(const char *name)
{
    return strspn(name, "0123456789abcdef") == 2 * sizeof(Digest) &&
           strlen(name) < sizeof((Stored){0}).name;
}

static void trim_shelf(const char *path, uint64_t limit)
{
    DIR *shelf = opendir(path);
    if (!shelf)
        return;
    VEC(Stored) all = {0};
    for (const struct dirent *item; (item = readdir(shelf));) {
        struct stat facts;
        if (!is_ours(item->d_name) || fstatat(dirfd(shelf), item->d_name, &facts, 0) != 0)
            continue;
        Stored stored = {"", round_up((uint64_t)facts.st_size, DISK_BLOCK), facts.st_mtim};
        memcpy(stored.name, item->d_name, strlen(item->d_name));
        VEC_PUSH(&all, stored);
    }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, latest_first);
    uint64_t total = 0;
    VEC_FOR_EACH (stored, &all) {
        total += stored->bytes;
        if (total > limit)
            unlinkat(dirfd(shelf), stored->name, 0);
    }
    free(all.items);
    closedir(shelf);
}

static void make_private_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

/* There is no fsync: the checksum finds what a power cut leaves. */
static void write_entry(const char *path, const Text *entry)
{
    Text temporary = {0};
    text_printf(&temporary, "%s.XXXXXX", path);
    int descriptor = mkostemp(temporary.chars, O_CLOEXEC);
    if (descriptor >= 0) {
        bool is_whole = write(descriptor, entry->chars, entry->length) == (ssize_t)entry->length;
        if (close(descriptor) != 0 || !is_whole || rename(temporary.chars, path) != 0)
            unlink(temporary.chars);
    }
    text_free(&temporary);
}

void cache_store(Digest key, const Compiled *compiled)
{
    Text path = entry_path(key), entry = encode(key, compiled), shelf = {0};
    uint64_t bytes = round_up(entry.length, DISK_BLOCK), limit = shelf_limit();
    if (bytes <= limit) {
        files_add_folder_of(&shelf, path.chars);
        make_private_folders(shelf.chars);
        trim_shelf(shelf.chars, limit - bytes);
        write_entry(path.chars, &entry);
    }
    text_free(&shelf);
    text_free(&entry);
    text_free(&path);
}

bool cache_try(char folder[PATH_MAX], Error *err)
{
    if (!cache_is_on())
        return fail(err, ERROR_FILE, "it is off: %s",
                    shelf_limit() ? "there is no home folder" : "GRIDSH_CACHE_MIB is 0");
    Text path = folder_path();
    snprintf(folder, PATH_MAX, "%s", path.chars);
    text_add(&path, "/trial.XXXXXX");
    make_private_folders(path.chars);
    int descriptor = mkostemp(path.chars, O_CLOEXEC);
    bool is_writable = (descriptor >= 0 && write(descriptor, "", 1) == 1) ||
                       fail(err, ERROR_FILE, "cannot write in %s: %s", folder, strerror(errno));
    if (descriptor >= 0) {
        close(descriptor);
        unlink(path.chars);
    }
    text_free(&path);
    return is_writable;
}
