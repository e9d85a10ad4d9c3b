// How calls of the API fail.

namespace {

std::recursive_mutex api_lock;
thread_local cudaError_t last_error;
// Once a kernel has failed, so does every call until the device is reset.
cudaError_t lasting_error;

// Does the work of a call. That gives an error, or whether its arguments were valid, or nothing.
cudaError_t api(auto work) {
  std::lock_guard lock(api_lock);
  cudaError_t error = lasting_error;
  if (!error) {
    if constexpr (std::is_void_v<decltype(work())>) work();
    else if constexpr (std::is_same_v<decltype(work()), bool>) error = work() ? cudaSuccess : cudaErrorInvalidValue;
    else error = work();
  }
  close_opened();
  return error ? last_error = error : error;
}

cudaError_t nothing_to_do() {
  return api([] {});
}

template <class T> cudaError_t give(T *out, std::type_identity_t<T> value) {
  return api([&] { return out && (*out = value, true); });
}

struct Description {
  const char *name, *text;
};

Description describe(cudaError_t error) {
#define DESCRIBE(name, text) \
  case name: return {#name, text}
  switch (error) {
    DESCRIBE(cudaSuccess, "no error");
    DESCRIBE(cudaErrorInvalidValue, "invalid argument");
    DESCRIBE(cudaErrorMemoryAllocation, "out of memory");
    DESCRIBE(cudaErrorInvalidConfiguration, "invalid configuration argument");
    DESCRIBE(cudaErrorInvalidPitchValue, "invalid pitch argument");
    DESCRIBE(cudaErrorInvalidSymbol, "invalid device symbol");
    DESCRIBE(cudaErrorInvalidDeviceFunction, "invalid device function");
    DESCRIBE(cudaErrorInvalidDevice, "invalid device ordinal");
    DESCRIBE(cudaErrorInvalidResourceHandle, "invalid resource handle");
    DESCRIBE(cudaErrorHostMemoryAlreadyRegistered, "part or all of the requested memory range is already mapped");
    DESCRIBE(cudaErrorAssert, "device-side assert triggered");
    DESCRIBE(cudaErrorLaunchFailure, "unspecified launch failure");
    DESCRIBE(cudaErrorNotSupported, "operation not supported");
    DESCRIBE(cudaErrorUnknown, "unknown error");
    default: return {"unrecognized error code", "unrecognized error code"};
  }
}

}

const char *cudaGetErrorName(cudaError_t error) { return describe(error).name; }
const char *cudaGetErrorString(cudaError_t error) { return describe(error).text; }
cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
