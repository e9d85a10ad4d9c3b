// Hands a module's device code to CUDA's runtime when the program starts.

#include <stdlib.h>

// A kernel has a negative size.
struct symbol {
  void *host;
  const char *name;
  long size, is_constant;
};

struct wrapper {
  int magic, version;
  const void *image, *unused;
};

void **__cudaRegisterFatBinary(struct wrapper *);
void __cudaRegisterFatBinaryEnd(void **);
void __cudaUnregisterFatBinary(void **);
void __cudaRegisterFunction(void **, void *, const char *, const char *, int, void *, void *, void *, void *, void *);
void __cudaRegisterVar(void **, void *, const char *, const char *, int, size_t, int, int);

// llgrad defines this, as a call of `llgrad_register`.
void llgrad_describe(void);

static struct wrapper wrapper __attribute__((section(".nvFatBinSegment"))) = {0x466243b1, 1};
static void **handle;

static void unregister(void) { __cudaUnregisterFatBinary(handle); }

void llgrad_register(const void *image, const struct symbol *symbols, long count) {
  wrapper.image = image;
  handle = __cudaRegisterFatBinary(&wrapper);
  for (const struct symbol *symbol = symbols; count--; symbol++)
    if (symbol->size < 0)
      __cudaRegisterFunction(handle, symbol->host, symbol->name, symbol->name, -1, NULL, NULL, NULL, NULL, NULL);
    else
      __cudaRegisterVar(handle, symbol->host, symbol->name, symbol->name, 0, symbol->size, symbol->is_constant, 0);
  __cudaRegisterFatBinaryEnd(handle);
  atexit(unregister);
}

// It comes before the constructors of the program's own objects, which may launch kernels.
__attribute__((constructor(200))) static void start(void) { llgrad_describe(); }
