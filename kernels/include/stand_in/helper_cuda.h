/* helper_cuda.h: a stand-in for the header of NVIDIA's samples. It follows errors.h. */
#define checkCudaErrors(call) GRIDSH_MUST_SUCCEED(call)
#define getLastCudaError(what) GRIDSH_MUST_SUCCEED(cudaGetLastError())
#define EXIT_WAIVED 2

#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif

/* The text after `-name` or `--name`, and after its = if it has one; NULL if it is not given. */
static inline const char *gridsh_argument(int count, const char **words, const char *name)
{
    for (int i = 1; i < count; i++) {
        const char *word = words[i] + strspn(words[i], "-");
        size_t length = strcspn(word, "=");
        if (length == strlen(name) && strncmp(word, name, length) == 0)
            return word + length + (word[length] == '=');
    }
    return NULL;
}

static inline int checkCmdLineFlag(int count, const char **words, const char *name)
{
    return gridsh_argument(count, words, name) != NULL;
}

static inline float getCmdLineArgumentFloat(int count, const char **words, const char *name)
{
    const char *value = gridsh_argument(count, words, name);
    return value ? (float)atof(value) : 0;
}

static inline int getCmdLineArgumentInt(int count, const char **words, const char *name)
{
    const char *value = gridsh_argument(count, words, name);
    return value ? atoi(value) : 0;
}

static inline int getCmdLineArgumentString(int count, const char **words, const char *name,
                                           char **out)
{
    *out = (char *)gridsh_argument(count, words, name);
    return *out != NULL;
}

/* A program has one device under gridsh. */
#define findCudaDevice(count, words) ((void)(count), (void)(words), 0)
#define gpuGetMaxGflopsDeviceId() 0
#define gpuDeviceInit(device) (checkCudaErrors(cudaSetDevice(device)), (device))

/* The single-precision units of one multiprocessor. */
static inline int _ConvertSMVer2Cores(int major, int minor)
{
    return major == 7 || ((major == 6 || major == 8) && minor == 0) ? 64 : 128;
}
