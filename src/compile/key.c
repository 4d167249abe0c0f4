/* NVRTC does not say which headers it read. So every file that an #include could mean goes into the
 * key, whatever #if it is under, and a header that newly hides another changes the key too. */
#include "compile/key.h"

#include "base/embedded.h"
#include "compile/files.h"
#include "cudart/file_log.h"
#include "cxx/lexer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The build's checksum of src/compile and src/cxx, whose code also decides the result. */
#ifndef GRIDSH_COMPILE_CHECKSUM
#define GRIDSH_COMPILE_CHECKSUM ""
#endif

typedef struct {
    dev_t device; /* 0 for an embedded file */
    ino_t inode;
} FileId;

typedef struct {
    Digest digest;
    bool is_complete;
    Arena arena;
    Strings folders;           /* the user's, whose headers are read and followed */
    Strings installed_folders; /* whose headers change only with their package */
    VEC(FileId) seen;
} Key;

static void add_includes(Key *key, const char *text, const char *path);

static bool is_first_visit(Key *key, FileId file)
{
    VEC_FOR_EACH (id, &key->seen)
        if (id->device == file.device && id->inode == file.inode)
            return false;
    VEC_PUSH(&key->seen, file);
    return true;
}

/* PTX names its files in full, so it matters where a relative path leads. */
static void add_path(Key *key, const char *path)
{
    char full[PATH_MAX];
    digest_string(&key->digest, path);
    digest_string(&key->digest, realpath(path, full));
}

static void add_header(Key *key, const char *path)
{
    file_log_note(FILE_LOG_READ, path);
    struct stat file;
    if (stat(path, &file) != 0 || S_ISDIR(file.st_mode))
        return;
    add_path(key, path);
    if (!is_first_visit(key, (FileId){file.st_dev, file.st_ino}))
        return;
    Text text = {0};
    key->is_complete &= files_read(path, &text);
    digest_bytes(&key->digest, text_string(&text), text.length + 1);
    add_includes(key, text_string(&text), path);
    text_free(&text);
}

static const char *path_in(Key *key, const char *folder, const char *name)
{
    bool needs_slash = *folder && folder[strlen(folder) - 1] != '/';
    return name[0] == '/'
               ? name
               : arena_printf(&key->arena, "%s%s%s", folder, needs_slash ? "/" : "", name);
}

static void add_embedded_header(Key *key, const char *name)
{
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        const char *own_name = compile_header_name(file->path);
        FileId id = {.inode = (ino_t)(file - embedded_files)};
        if (own_name && text_equal(own_name, name) && is_first_visit(key, id)) {
            digest_string(&key->digest, file->text);
            add_includes(key, file->text, "");
        }
    }
}

static void add_candidates(Key *key, const char *name, const char *own_folder)
{
    add_embedded_header(key, name);
    add_header(key, path_in(key, own_folder, name));
    VEC_FOR_EACH (folder, &key->folders)
        add_header(key, path_in(key, *folder, name));
    VEC_FOR_EACH (folder, &key->installed_folders)
        digest_file_stamp(&key->digest, path_in(key, *folder, name));
}

static void add_includes(Key *key, const char *text, const char *path)
{
    const char *folder = arena_string(&key->arena, path, text_folder_length(path));
    CxxLexer lexer = {.cursor = text, .end = text + strlen(text)};
    for (CxxToken token, header; (token = cxx_next(&lexer)).kind != CXX_END;) {
        if (token.kind != CXX_DIRECTIVE)
            continue;
        for (CxxDirective directive = cxx_directive(token); cxx_next_header(&directive, &header);) {
            size_t length = (size_t)(header.end - header.start);
            if (header.kind == CXX_STRING)
                add_candidates(key, arena_string(&key->arena, header.start + 1, length - 2),
                               folder);
            else
                key->is_complete = false;
        }
    }
}

static void add_strings(Key *key, const Strings *strings)
{
    digest_number(&key->digest, strings->count);
    VEC_FOR_EACH (string, strings)
        digest_string(&key->digest, *string);
}

static void add_compiler(Key *key, const Toolkit *toolkit)
{
    digest_string(&key->digest, GRIDSH_COMPILE_CHECKSUM);
    digest_file_stamp(&key->digest, toolkit->library);
    static const char *const unasked[] = {"gridsh_probe.h", "gridsh_anchor.h", "gridsh_usual.h",
                                          "cuda_runtime.h"};
    for (size_t i = 0; i < COUNT_OF(unasked); i++)
        add_embedded_header(key, unasked[i]);
    toolkit_list_header_folders(toolkit, &key->arena, &key->installed_folders);
    /* An error for a header that is missing must not outlast the install of its wheel. */
    VEC_FOR_EACH (folder, &key->installed_folders)
        digest_file_stamp(&key->digest, *folder);
}

/* nvcc also depends on the host's compiler and headers, and takes options from the environment. */
static void add_nvcc(Key *key, const Toolkit *toolkit)
{
    static const char *const settings[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN",
                                           "CPATH", "CPLUS_INCLUDE_PATH"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *value = getenv(settings[i]);
        digest_string(&key->digest, value);
        for (bool lists_folders = strstr(settings[i], "PATH"); lists_folders && value && *value;) {
            size_t length = strcspn(value, ":");
            VEC_PUSH(&key->folders, arena_string(&key->arena, value, length));
            value += length + (value[length] == ':');
        }
    }
    char host_compiler[PATH_MAX];
    toolkit_find_program("gcc", host_compiler);
    digest_file_stamp(&key->digest, host_compiler);
    digest_file_stamp(&key->digest, toolkit->nvcc);
    VEC_PUSH(&key->installed_folders, "/usr/local/include");
    VEC_PUSH(&key->installed_folders, "/usr/include");
}

static void add_sources(Key *key, const CompileRequest *request)
{
    Strings forced = {0};
    for (size_t i = 0; i < request->options.count; i++) {
        const char *value;
        if ((value = compile_option_value(&request->options, &i, "-I", "--include-path")))
            VEC_PUSH(&key->folders, value);
        else if ((value = compile_option_value(&request->options, &i, "-include", "--pre-include")))
            VEC_PUSH(&forced, value);
        else if (text_starts_with(request->options.items[i], "-isystem") ||
                 text_starts_with(request->options.items[i], "-Xcompiler"))
            key->is_complete = false;
    }
    const char *path = request->source_name;
    VEC_PUSH(&key->folders, arena_string(&key->arena, path, text_folder_length(path)));

    VEC_FOR_EACH (name, &forced)
        add_candidates(key, *name, "");
    free(forced.items);
    digest_string(&key->digest, request->source);
    add_includes(key, request->source, path);
}

bool key_of_request(const CompileRequest *request, const Toolkit *toolkit, Digest *out)
{
    Key key = {.digest = DIGEST_START, .is_complete = true};
    add_compiler(&key, toolkit);
    if (request->compiler == COMPILER_NVCC)
        add_nvcc(&key, toolkit);
    digest_number(&key.digest, request->compiler);
    digest_number(&key.digest, request->object);
    add_path(&key, request->source_name);
    digest_number(&key.digest, (uint64_t)request->capability);
    digest_number(&key.digest, request->omits_lines);
    digest_number(&key.digest, request->is_unoptimised);
    digest_number(&key.digest, request->has_debug_info);
    add_strings(&key, &request->defines);
    add_strings(&key, &request->options);
    add_strings(&key, &request->expressions);
    add_sources(&key, request);

    free(key.folders.items);
    free(key.installed_folders.items);
    free(key.seen.items);
    arena_free(&key.arena);
    *out = key.digest;
    return key.is_complete;
}
