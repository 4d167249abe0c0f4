/* helper_functions.h: a stand-in for the timers in the header of NVIDIA's samples. */
#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <vector>

struct StopWatchInterface {
    std::chrono::steady_clock::time_point start;
    float milliseconds = 0;
    int laps = 0;
    bool is_running = false;

    float lap() const
    {
        std::chrono::duration<float, std::milli> passed = std::chrono::steady_clock::now() - start;
        return passed.count();
    }
};

static inline bool sdkCreateTimer(StopWatchInterface **timer)
{
    return (*timer = new StopWatchInterface);
}

static inline bool sdkDeleteTimer(StopWatchInterface **timer)
{
    delete *timer;
    *timer = NULL;
    return true;
}

static inline bool sdkStartTimer(StopWatchInterface **timer)
{
    (*timer)->start = std::chrono::steady_clock::now();
    return (*timer)->is_running = true;
}

static inline bool sdkStopTimer(StopWatchInterface **timer)
{
    (*timer)->milliseconds += (*timer)->lap();
    (*timer)->laps++;
    (*timer)->is_running = false;
    return true;
}

static inline bool sdkResetTimer(StopWatchInterface **timer)
{
    (*timer)->milliseconds = (*timer)->laps = 0;
    return !(*timer)->is_running || sdkStartTimer(timer);
}

static inline float sdkGetTimerValue(StopWatchInterface **timer)
{
    return (*timer)->milliseconds + ((*timer)->is_running ? (*timer)->lap() : 0);
}

static inline float sdkGetAverageTimerValue(StopWatchInterface **timer)
{
    return (*timer)->laps ? (*timer)->milliseconds / (*timer)->laps : 0;
}
