// Clears the side shadows of a derivative that is differentiated again. The outer derivative must
// see that they start each request at zero, so here every use is listed, and wiped by plain writes.

#include <stddef.h>
#include <string.h>

struct use {
  struct use *older;
  char *shadow;
  size_t bytes;
};

void *llgrad_tape_alloc(size_t size, size_t align, const char *loop);
char *llgrad_plane(void *spaces, size_t planes, char *link, size_t plane);

void llgrad_note_side(struct use **newest, char *shadow, size_t bytes) {
  struct use *use = llgrad_tape_alloc(sizeof *use, 8, NULL);
  use->older = *newest, use->shadow = shadow, use->bytes = bytes;
  *newest = use;
}

void llgrad_wipe_side(void *spaces, size_t planes, struct use **newest) {
  for (struct use *use = *newest; use; use = use->older)
    for (size_t plane = 0; plane < planes; plane++) memset(llgrad_plane(spaces, planes, use->shadow, plane), 0, use->bytes);
}
