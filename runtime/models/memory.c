// The functions of libc and of Rust that allocate memory, or that overwrite bytes which may be floats.

#define _GNU_SOURCE
#include "model.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static void *move_block(const void *old, size_t kept, void *block) {
  if (block) memcpy(block, old, kept);
  return block;
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

void *MODEL(realloc)(void *old, size_t size) {
  if (!old) return malloc(size);
  void *block = size ? move_block(old, smaller(size, malloc_usable_size(old)), malloc(size)) : NULL;
  if (block || !size) free(old);
  return block;
}

void *MODEL(reallocarray)(void *old, size_t count, size_t size) {
  size_t bytes;
  return __builtin_mul_overflow(count, size, &bytes) ? NULL : MODEL(realloc)(old, bytes);
}

int MODEL(posix_memalign)(void **block, size_t align, size_t size) {
  void *aligned = memalign(align, size);
  if (aligned) *block = aligned;
  return aligned ? 0 : ENOMEM;
}

void *__rust_alloc(size_t size, size_t align);
void __rust_dealloc(void *block, size_t size, size_t align);

void *MODEL(__rust_realloc)(void *old, size_t old_size, size_t align, size_t size) {
  void *block = move_block(old, smaller(size, old_size), __rust_alloc(size, align));
  if (block) __rust_dealloc(old, old_size, align);
  return block;
}

char *MODEL(strndup)(const char *text, size_t most) {
  size_t length = strnlen(text, most);
  char *copy = move_block(text, length, malloc(length + 1));
  if (copy) copy[length] = 0;
  return copy;
}

char *MODEL(strdup)(const char *text) { return MODEL(strndup)(text, strlen(text)); }

void *MODEL(mempcpy)(void *to, const void *from, size_t size) { return (char *)memcpy(to, from, size) + size; }
void MODEL(bcopy)(const void *from, void *to, size_t size) { memmove(to, from, size); }
void MODEL(bzero)(void *to, size_t size) { memset(to, 0, size); }
void MODEL(explicit_bzero)(void *to, size_t size) { memset(to, 0, size); }

// The forms that `_FORTIFY_SOURCE` calls, with the room that there is.
_Noreturn void __chk_fail(void);

static size_t within(size_t size, size_t room) {
  if (size > room) __chk_fail();
  return size;
}

void *MODEL(__memcpy_chk)(void *to, const void *from, size_t size, size_t room) {
  return memcpy(to, from, within(size, room));
}

void *MODEL(__mempcpy_chk)(void *to, const void *from, size_t size, size_t room) {
  return MODEL(mempcpy)(to, from, within(size, room));
}

void *MODEL(__memmove_chk)(void *to, const void *from, size_t size, size_t room) {
  return memmove(to, from, within(size, room));
}

void *MODEL(__memset_chk)(void *to, int byte, size_t size, size_t room) {
  return memset(to, byte, within(size, room));
}

// These overwrite a whole buffer with constants, so its derivatives are cleared first.
__typeof__(strncpy) REAL(strncpy);
__typeof__(getrandom) REAL(getrandom);
__typeof__(getentropy) REAL(getentropy);

char *MODEL(strncpy)(char *to, const char *from, size_t size) {
  REAL(strncpy)(memset(to, 0, size), from, size);
  return to;
}

ssize_t MODEL(getrandom)(void *to, size_t size, unsigned flags) {
  return REAL(getrandom)(memset(to, 0, size), size, flags);
}

int MODEL(getentropy)(void *to, size_t size) { return REAL(getentropy)(memset(to, 0, size), size); }

// What is read is constant. It comes through a buffer, so that the copy clears the derivatives of
// just the bytes that arrived.
__typeof__(fread) REAL(fread);
__typeof__(read) REAL(read);
__typeof__(pread) REAL(pread);

static void *buffer_for(size_t size) {
  void *buffer = malloc(size);
  if (!buffer && size) abort();
  return buffer;
}

static ssize_t deliver(void *to, void *buffer, ssize_t size) {
  if (size > 0) memcpy(to, buffer, size);
  free(buffer);
  return size;
}

size_t MODEL(fread)(void *to, size_t size, size_t count, FILE *file) {
  void *buffer = buffer_for(size * count);
  count = REAL(fread)(buffer, size, count, file);
  deliver(to, buffer, size * count);
  return count;
}

size_t MODEL(__fread_chk)(void *to, size_t room, size_t size, size_t count, FILE *file) {
  within(size * count, room);
  return MODEL(fread)(to, size, count, file);
}

ssize_t MODEL(read)(int file, void *to, size_t size) {
  void *buffer = buffer_for(size);
  return deliver(to, buffer, REAL(read)(file, buffer, size));
}

ssize_t MODEL(__read_chk)(int file, void *to, size_t size, size_t room) {
  return MODEL(read)(file, to, within(size, room));
}

ssize_t MODEL(pread)(int file, void *to, size_t size, off_t offset) {
  void *buffer = buffer_for(size);
  return deliver(to, buffer, REAL(pread)(file, buffer, size, offset));
}

ssize_t MODEL(pread64)(int file, void *to, size_t size, off_t offset) { return MODEL(pread)(file, to, size, offset); }

ssize_t MODEL(getdelim)(char **line, size_t *room, int end, FILE *file) {
  size_t length = 0;
  if (!*line) *room = 0;
  for (int next; (next = fgetc(file)) != EOF;) {
    if (length + 2 > *room) {
      char *longer = MODEL(realloc)(*line, 2 * length + 128);
      if (!longer) return -1;
      *line = longer;
      *room = 2 * length + 128;
    }
    (*line)[length++] = next;
    (*line)[length] = 0;
    if (next == end) break;
  }
  return length ? (ssize_t)length : -1;
}

ssize_t MODEL(__getdelim)(char **line, size_t *room, int end, FILE *file) { return MODEL(getdelim)(line, room, end, file); }
ssize_t MODEL(getline)(char **line, size_t *room, FILE *file) { return MODEL(getdelim)(line, room, '\n', file); }
