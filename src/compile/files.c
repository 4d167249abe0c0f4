#include "compile/files.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

bool files_read(const char *path, Text *out)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return false;
    errno = EINVAL;
    FILE *file = S_ISREG(facts.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    char buffer[1 << 14];
    for (size_t count; (count = fread(buffer, 1, sizeof buffer, file)) > 0;)
        text_append(out, buffer, count);
    bool is_whole = !ferror(file);
    fclose(file);
    return is_whole;
}

bool files_write(const char *path, const Text *contents)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return false;
    bool is_whole = fwrite(text_string(contents), 1, contents->length, file) == contents->length;
    return fclose(file) == 0 && is_whole;
}
