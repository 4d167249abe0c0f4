#include "io/atomic_file.h"

#include "base/ending.h"
#include "base/interrupt.h"
#include "cudart/file_log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_NAME_ATTEMPTS = 1000 };

typedef struct {
    FILE *stream;
    Text target;       /* the path, with links followed */
    Text temporary;    /* empty for a pipe or a device, which is written in place */
    size_t new_folder; /* the length of the shortest prefix of `target` that was made, or 0 */
} AtomicFile;

static bool fail_with_errno(Error *err)
{
    return fail(err, ERROR_FILE, "%s", strerror(errno));
}

/* Renaming onto a link would replace the link. realpath will not do: the file that the link names
 * need not exist yet. */
static bool follow_links(Text *path, Error *err)
{
    for (int links = 0; links < MAX_LINKS; links++) {
        char destination[PATH_MAX];
        ssize_t length = readlink(path->chars, destination, sizeof destination);
        if (length <= 0)
            return true;
        path->length = destination[0] == '/' ? 0 : text_folder_length(path->chars);
        text_append(path, destination, (size_t)length);
    }
    return fail(err, ERROR_FILE, "%s", strerror(ELOOP));
}

static bool make_folders(AtomicFile *file, Error *err)
{
    char *path = file->target.chars;
    bool ok = true;
    for (char *slash = strchr(path + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) == 0) {
            if (!file->new_folder)
                file->new_folder = (size_t)(slash - path);
        } else if (errno != EEXIST) {
            ok = fail(err, ERROR_FILE, "cannot make the folder '%s': %s", path, strerror(errno));
        }
        *slash = '/';
    }
    return ok;
}

static void remove_new_folders(AtomicFile *file)
{
    if (!file->new_folder)
        return;
    char *path = file->target.chars;
    for (char *slash = strrchr(path, '/'); slash && slash >= path + file->new_folder;
         slash = strrchr(path, '/')) {
        *slash = '\0';
        rmdir(path);
    }
}

/* Unlike mkstemp, this lets the umask and the folder's default ACL decide the permissions. */
static int create_temporary(AtomicFile *file, mode_t mode)
{
    for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        text_append(&file->temporary, file->target.chars, text_folder_length(file->target.chars));
        text_printf(&file->temporary, ".gridsh-%ld-%d.tmp", (long)getpid(), attempt);
        int descriptor = open(file->temporary.chars, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0)
            return descriptor;
        text_free(&file->temporary);
        if (errno != EEXIST)
            break;
    }
    return -1;
}

/* Not every user or file system may do this, and the save is still worth having. */
static void copy_permissions(int descriptor, const struct stat *old)
{
    mode_t mode = old->st_mode & 0777;
    bool same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    if (!same_group) /* another group gets only what everyone had */
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(descriptor, mode);
}

/* `old` is NULL if there is no file to replace. */
static bool open_temporary(AtomicFile *file, const struct stat *old, Error *err)
{
    int descriptor = create_temporary(file, old ? 0600 : 0666);
    if (descriptor < 0)
        return fail(err, ERROR_FILE, "cannot make a file in its folder: %s", strerror(errno));
    if (old)
        copy_permissions(descriptor, old);
    file->stream = fdopen(descriptor, "w");
    if (!file->stream) {
        fail_with_errno(err);
        close(descriptor);
    }
    return file->stream != NULL;
}

/* A signal must not find a file or a folder that `file` does not name yet. */
static bool open_beside_target(AtomicFile *file, const struct stat *old, Error *err)
{
    ending_postpone();
    bool is_open = follow_links(&file->target, err) && (old || make_folders(file, err)) &&
                   open_temporary(file, old, err);
    ending_allow();
    return is_open;
}

static bool open_stream(AtomicFile *file, Error *err)
{
    struct stat old;
    if (stat(file->target.chars, &old) != 0) {
        if (errno != ENOENT)
            return fail_with_errno(err);
        return open_beside_target(file, NULL, err);
    }
    if (!S_ISREG(old.st_mode)) {
        file->stream = fopen(file->target.chars, "we");
        return file->stream || fail_with_errno(err);
    }
    /* A rename would get past a read-only file's protection. */
    if (access(file->target.chars, W_OK) != 0)
        return fail_with_errno(err);
    return open_beside_target(file, &old, err);
}

static bool finish(AtomicFile *file, Error *err)
{
    bool in_place = file->temporary.length == 0;
    if (fflush(file->stream) != 0)
        return fail_with_errno(err);
    /* Otherwise a power cut could keep the rename and lose the contents. */
    if (!in_place && fsync(fileno(file->stream)) != 0 && errno != EINVAL)
        return fail_with_errno(err);

    int status = fclose(file->stream);
    file->stream = NULL;
    if (status != 0)
        return fail_with_errno(err);
    if (!interrupt_poll(err))
        return false;
    return in_place || rename(file->temporary.chars, file->target.chars) == 0 ||
           fail_with_errno(err);
}

static void discard(void *context)
{
    AtomicFile *file = context;
    if (file->temporary.length)
        unlink(file->temporary.chars);
    remove_new_folders(file);
}

bool atomic_file_save(const char *path, FileWriter *writer, const void *contents, Error *err)
{
    file_log_note(FILE_LOG_WRITE, path);
    AtomicFile file = {0};
    text_add(&file.target, path);
    ending_add_duty(discard, &file);
    bool ok = open_stream(&file, err) && writer(file.stream, contents, err) && finish(&file, err);
    if (file.stream)
        fclose(file.stream);
    ending_postpone();
    if (!ok)
        discard(&file);
    ending_drop_duty(discard, &file);
    ending_allow();
    text_free(&file.target);
    text_free(&file.temporary);
    return ok;
}
