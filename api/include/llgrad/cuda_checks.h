// `llgrad c++` includes this in device code, to refuse what clang would compile wrongly.

// clang ignores the attribute, so the host and the device would each have their own variable.
#undef __managed__
#define __managed__ _Pragma("GCC error \"__managed__ variables are not supported; use cudaMallocManaged\"")
