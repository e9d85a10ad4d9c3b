// Streams and events. No work is ever pending, so there is nothing to wait for.

struct CUstream_st {};

struct CUevent_st {
  bool is_timed, is_recorded;
  std::chrono::steady_clock::time_point time;
};

cudaError_t cudaStreamCreate(cudaStream_t *out) { return give(out, new CUstream_st); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *out, unsigned) { return cudaStreamCreate(out); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *out, unsigned, int) { return cudaStreamCreate(out); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return nothing_to_do(); }
cudaError_t cudaStreamQuery(cudaStream_t) { return nothing_to_do(); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return nothing_to_do(); }
cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void *, size_t, unsigned) { return nothing_to_do(); }

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *out) {
  return give(out, cudaStreamCaptureStatusNone);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  bool is_built_in = !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
  return api([&] { return is_built_in ? cudaErrorInvalidResourceHandle : (delete stream, cudaSuccess); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void *data) {
  return api([&] { function(data); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void *data, unsigned) {
  return api([&] { function(stream, cudaSuccess, data); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *out, unsigned flags) {
  return give(out, new CUevent_st{!(flags & cudaEventDisableTiming)});
}

cudaError_t cudaEventCreate(cudaEvent_t *out) { return cudaEventCreateWithFlags(out, cudaEventDefault); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return nothing_to_do(); }
cudaError_t cudaEventQuery(cudaEvent_t) { return nothing_to_do(); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api([&] { delete event; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return api([&] {
    if (!event) return cudaErrorInvalidResourceHandle;
    *event = {event->is_timed, true, std::chrono::steady_clock::now()};
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventElapsedTime(float *out, cudaEvent_t start, cudaEvent_t end) {
  auto has_time = [](cudaEvent_t event) { return event && event->is_timed && event->is_recorded; };
  return api([&] {
    if (!has_time(start) || !has_time(end)) return cudaErrorInvalidResourceHandle;
    return give(out, std::chrono::duration<float, std::milli>(end->time - start->time).count());
  });
}
