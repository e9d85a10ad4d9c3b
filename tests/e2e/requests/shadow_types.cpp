// flags: -Wall -Wextra -Wpedantic -Werror
// llgrad.h checks types in another way in C++.
#include "shadow_types.c"
