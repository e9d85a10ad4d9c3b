// The settings, the counts and the messages of the whole process, and the limits of its one device.

namespace {

// Those of an H100.
namespace limit {
constexpr unsigned THREADS = 1024, BLOCK[] = {1024, 1024, 64}, GRID[] = {INT32_MAX, 65535, 65535}, BARRIERS = 16;
constexpr size_t SHARED = 48 << 10, SHARED_ON_REQUEST = 227 << 10, RESERVED_SHARED = 1 << 10, MEMORY = 80ul << 30;
constexpr size_t PROCESSORS = 132, PROCESSOR_THREADS = 2048, PROCESSOR_BLOCKS = 32, PROCESSOR_SHARED = 228 << 10;
}

// Memory that nothing has written is full of this, which makes every float a NaN.
constexpr int POISON = 0xff;

bool is_on(const char *variable, bool otherwise) {
  const char *value = getenv(variable);
  return value && *value ? strcmp(value, "0") : otherwise;
}

bool checking;
struct {
  size_t launches, threads, global_atomics, bytes, peak_bytes;
} counts;

[[gnu::constructor(101)]] void read_settings() { checking = is_on("LLGRAD_EMULATOR_CHECKS", true); }

[[gnu::destructor(101)]] void print_counts() {
  if (is_on("LLGRAD_EMULATOR_COUNTS", false))
    fprintf(stderr, "launches: %zu\nthreads: %zu\nglobal-atomics: %zu\npeak-device-bytes: %zu\n", counts.launches,
            counts.threads, counts.global_atomics, counts.peak_bytes);
}

[[gnu::format(printf, 1, 2)]] std::string text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *formatted;
  if (vasprintf(&formatted, format, arguments) < 0) abort();
  va_end(arguments);
  return std::unique_ptr<char, decltype(&free)>(formatted, free).get();
}

void say(const std::string &message) {
  fflush(stdout);
  fprintf(stderr, "%s\n", message.c_str());
}

// Runs no destructors, which might call the device again.
[[noreturn]] void fail(const std::string &message) {
  say("error: " + message);
  fflush(nullptr);
  _exit(1);
}

char *map_pages(size_t size) {
  void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : (char *)pages;
}

}
