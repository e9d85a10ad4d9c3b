// Stands in for CUDA's runtime: prints the symbol behind each launch and each copy.

#include <assert.h>
#include <stdio.h>

static struct symbol {
  const void *host;
  const char *name;
  long binary, bytes, is_constant;
} symbols[32], *end = symbols;

static const struct symbol *find(const void *host) {
  const struct symbol *symbol = symbols;
  while (symbol < end && symbol->host != host) symbol++;
  return symbol;
}

long __cudaRegisterFatBinary(const struct { int magic, version; const unsigned *image; } *wrapper) {
  static long binaries;
  assert(wrapper->magic == 0x466243b1 && wrapper->version == 1 && *wrapper->image == 0xba55ed50);
  return binaries++;
}

void __cudaRegisterVar(long binary, void *host, char *, char *name, int, long bytes, int is_constant) {
  assert(find(host) == end);
  *end++ = (struct symbol){host, name, binary, bytes, is_constant};
}

void __cudaRegisterFunction(long binary, void *host, char *, char *name) {
  __cudaRegisterVar(binary, host, name, name, 0, 0, 0);
}

void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
int __cudaPushCallConfiguration(void) { return 0; }
int __cudaPopCallConfiguration(void) { return 0; }

int cudaLaunchKernel(const void *host) {
  return !printf("launch %s of binary %ld\n", find(host)->name, find(host)->binary);
}

int cudaMemcpyToSymbol(const void *host) {
  const struct symbol *to = find(host);
  return !printf("copy to %s (%ld %sbytes) of binary %ld\n", to->name, to->bytes, to->is_constant ? "constant " : "",
                 to->binary);
}
