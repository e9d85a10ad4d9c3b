# Compiles `programs.rs`, with the flags given, to `programs.bc`.
set -eu

# Only LTO brings the bodies of the standard library. rustc runs it only when it links, so it gets a
# linker that does nothing.
rustc --edition=2021 -Awarnings "$@" --crate-type=cdylib -Clto=fat -Ccodegen-units=1 -Clinker=true \
    --emit=llvm-bc,link programs.rs

# No program panics, and the code that prints a backtrace is far larger than all of them. So a trap takes
# the place of the two handlers that lead to it.
handlers=$(llvm-nm-22 -j programs.bc | grep -E '(panic_with_hook|rust_alloc_error_handler)$')
printf 'module asm ".text; .globl %s; %s: ud2"\n' $(echo "$handlers" | sed p) > traps.ll
llvm-extract-22 --delete $(printf -- '--func=%s ' $handlers) programs.bc -o trimmed.bc
llvm-link-22 --suppress-warnings trimmed.bc traps.ll -o programs.bc
