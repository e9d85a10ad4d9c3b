// Calls one thunk, in a process of its own: `runner ENTRY FILE`. See runner.rs for the other side.
//
// FILE holds a count, a Header for each argument, and then their bytes. Those are replaced by what
// the call leaves in them. Each argument ends at a guard, so an array that is too short is noticed.

#define _DEFAULT_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct { uint64_t passing, bytes, rows; } Header;
enum { VALUE, POINTER, ROWS, VECTOR };
enum { GUARD = 1 << 26 };

// What becomes of the count: RETURNED, or OVERRAN plus the index of an argument.
static const uint64_t RETURNED = UINT64_MAX, OVERRAN = 1ull << 32;

static FILE *file;
static uint64_t count;
static Header *headers;
static char **data, **tables;

static void require(int success) {
  if (!success) { perror("llgrad's runner"); exit(1); }
}

static void finish(uint64_t outcome) {
  require(pwrite(fileno(file), &outcome, sizeof outcome, 0) == sizeof outcome);
}

static char *guarded(size_t bytes) {
  size_t page = getpagesize(), span = (bytes + page - 1) / page * page;
  char *base = mmap(0, span + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(base != MAP_FAILED && mprotect(base, span, PROT_READ | PROT_WRITE) == 0);
  return base + span - bytes;
}

static int in_guard(void *address, char *end) { return (uintptr_t)address - (uintptr_t)end < GUARD; }

// The handler runs once. The access then faults again, and ends the process.
static void on_fault(int signal, siginfo_t *fault, void *context) {
  for (uint64_t i = 0; i < count; i++)
    if (in_guard(fault->si_addr, data[i] + headers[i].bytes) ||
        (headers[i].passing == ROWS && in_guard(fault->si_addr, tables[i] + headers[i].rows * sizeof(char *))))
      finish(OVERRAN + i);
}

// What the function receives for an argument: its bytes, or pointers into them.
static char *pass(Header header, char *bytes) {
  if (header.passing <= POINTER) return bytes;
  char **table = (char **)guarded((header.passing == ROWS ? header.rows : 3) * sizeof(char *));
  if (header.passing == ROWS)
    for (uint64_t row = 0; row < header.rows; row++) table[row] = bytes + row * (header.bytes / header.rows);
  else
    table[0] = bytes, table[1] = table[2] = bytes + header.bytes;
  return (char *)table;
}

#ifdef KERNELS
static void call(int entry);
#else
typedef void Thunk(void **slots);
__attribute__((weak)) Thunk llgrad_primal, llgrad_reverse, llgrad_forward, llgrad_second;

static void call(int entry) {
  Thunk *thunks[] = {llgrad_primal, llgrad_reverse, llgrad_forward, llgrad_second};
  void *halves[] = {tables, tables + count / 2};
  thunks[entry](thunks[entry] == llgrad_second ? halves : (void **)tables);
}
#endif

int main(int argc, char **argv) {
  require((file = fopen(argv[2], "r+b")) && fread(&count, sizeof count, 1, file) == 1);
  headers = calloc(count, sizeof *headers), data = calloc(count, sizeof *data), tables = calloc(count, sizeof *tables);
  require(fread(headers, sizeof *headers, count, file) == count);
  long start = ftell(file);
  for (uint64_t i = 0; i < count; i++) {
    data[i] = guarded(headers[i].bytes);
    require(fread(data[i], 1, headers[i].bytes, file) == headers[i].bytes);
    tables[i] = pass(headers[i], data[i]);
  }

  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_RESETHAND}, 0);
  call(atoi(argv[1]));

  require(fseek(file, start, SEEK_SET) == 0);
  for (uint64_t i = 0; i < count; i++) fwrite(data[i], 1, headers[i].bytes, file);
  require(fflush(file) == 0 && !ferror(file));
  finish(RETURNED);
}
