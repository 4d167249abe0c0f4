/* streams.c: streams, events and waiting. gridsh runs all work in the order of the calls. */
#include "cudart/runtime.h"

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    Request request = REQUEST(NUMBER(stream), flags);
    cudaError_t status = gridsh_ask(&request);
    *stream = (cudaStream_t)(uintptr_t)request.results[1];
    return status;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
    return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    (void)priority;
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return ASK(NUMBER(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return ASK(NUMBER(stream));
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return ASK(NUMBER(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return ASK(NUMBER(stream), NUMBER(event), flags);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status)
{
    (void)stream;
    *status = cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *context,
                                  unsigned flags)
{
    (void)flags;
    cudaError_t status = cudaStreamSynchronize(stream);
    callback(stream, status, context);
    return status;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *context)
{
    cudaError_t status = cudaStreamSynchronize(stream);
    if (status == cudaSuccess)
        function(context);
    return status;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    Request request = REQUEST(NUMBER(event), flags);
    cudaError_t status = gridsh_ask(&request);
    *event = (cudaEvent_t)(uintptr_t)request.results[1];
    return status;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return ASK(NUMBER(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return ASK(NUMBER(event), NUMBER(stream));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    (void)flags;
    return cudaEventRecord(event, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return ASK(NUMBER(event));
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return ASK(NUMBER(event));
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    Request request = REQUEST(NUMBER(start), NUMBER(end));
    cudaError_t status = gridsh_ask(&request);
    if (status == cudaSuccess)
        *milliseconds = (float)((double)(int64_t)request.results[1] / 1e6);
    return status;
}

cudaError_t cudaDeviceSynchronize(void)
{
    return ASK(0);
}

cudaError_t cudaDeviceReset(void)
{
    return ASK(0);
}

#if CUDART_VERSION < 13000
cudaError_t cudaThreadSynchronize(void)
{
    return cudaDeviceSynchronize();
}

cudaError_t cudaThreadExit(void)
{
    return cudaDeviceReset();
}

cudaError_t cudaThreadSetLimit(enum cudaLimit limit, size_t value)
{
    return cudaDeviceSetLimit(limit, value);
}

cudaError_t cudaThreadGetLimit(size_t *value, enum cudaLimit limit)
{
    return cudaDeviceGetLimit(value, limit);
}
#endif
