#include "base/embedded.h"

#include "base/text.h"

const EmbeddedFile *embedded_find(const char *path)
{
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (text_equal(file->path, path))
            return file;
    return NULL;
}
