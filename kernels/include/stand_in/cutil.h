/* cutil.h: a stand-in for the header of the CUDA SDK before version 5. It follows errors.h and
 * helper_functions.h. */
#define CUDA_SAFE_CALL(call) GRIDSH_MUST_SUCCEED(call)
#define CUDA_SAFE_CALL_NO_SYNC(call) GRIDSH_MUST_SUCCEED(call)
#define cutilSafeCall(call) GRIDSH_MUST_SUCCEED(call)
#define CUT_CHECK_ERROR(what) GRIDSH_MUST_SUCCEED(cudaGetLastError())
#define cutilCheckMsg(what) GRIDSH_MUST_SUCCEED(cudaGetLastError())
#define CUT_SAFE_CALL(call) GRIDSH_MUST_SUCCEED((call) ? cudaSuccess : cudaErrorUnknown)
#define cutilCheckError(call) CUT_SAFE_CALL(call)
#define CUT_DEVICE_INIT(...)
#define CUT_EXIT(...) exit(EXIT_SUCCESS)
#define cutilExit(...) exit(EXIT_SUCCESS)
#define cutGetMaxGflopsDeviceId() 0

/* These timers go by numbers. */
inline StopWatchInterface **gridsh_timer(unsigned number)
{
    static std::vector<StopWatchInterface *> timers;
    timers.resize(std::max<size_t>(timers.size(), number + 1));
    return &timers[number];
}

inline bool cutCreateTimer(unsigned *number)
{
    static unsigned count;
    return sdkCreateTimer(gridsh_timer(*number = ++count));
}

#define cutDeleteTimer(number) sdkDeleteTimer(gridsh_timer(number))
#define cutStartTimer(number) sdkStartTimer(gridsh_timer(number))
#define cutStopTimer(number) sdkStopTimer(gridsh_timer(number))
#define cutResetTimer(number) sdkResetTimer(gridsh_timer(number))
#define cutGetTimerValue(number) sdkGetTimerValue(gridsh_timer(number))
#define cutGetAverageTimerValue(number) sdkGetAverageTimerValue(gridsh_timer(number))
