//! All that the harness knows about each source language.
//!
//! A program exports `real f_SEED(real *x, real *out, const real *c, long n)` with C's calling
//! convention, so one driver serves every language.

use crate::generate::Program;
use crate::text::render;

pub struct Language {
    pub name: &'static str,
    pub generate: fn(u64) -> Program,
    /// The name of the source file, and its first lines.
    pub file: &'static str,
    opening: &'static str,
    /// The sets of flags for the front end.
    pub levels: &'static [&'static str],
    /// A shell command that compiles the file, with `$FLAGS`, to `programs.bc`.
    pub front_end: &'static str,
    /// A shell command that compiles the file, on dual numbers, to `duals`, which a linker can read.
    pub oracle: &'static str,
    /// How many seeds the quick slice has.
    pub quick: u64,
}

pub const LANGUAGES: &[&Language] = &[&C];

const C: Language = Language {
    name: "c",
    generate: Program::new,
    file: "programs.c",
    opening: "#include \"program.h\"\n",
    // Without `-disable-llvm-passes` clang optimises, and so vectorises, before llgrad runs.
    levels: &[
        "-O2 -Xclang -disable-llvm-passes",
        "-O0",
        "-O3 -march=native -Xclang -disable-llvm-passes",
        "-O3 -march=native",
        "-O2 -g -fno-strict-aliasing -Xclang -disable-llvm-passes",
        "-O2 -fno-math-errno",
        "-O3 -march=native -ffast-math -Xclang -disable-llvm-passes",
    ],
    front_end: r#"$CLANG $FLAGS -w -I "$SUPPORT/c" -c -emit-llvm programs.c -o programs.bc"#,
    oracle: r#"$CLANG -x c++ -fno-exceptions -w -I "$SUPPORT/c" -c programs.c -o duals"#,
    quick: 70,
};

impl Language {
    pub fn source(&self, programs: &[Program]) -> String {
        programs.iter().fold(self.opening.to_owned(), |source, program| source + &render(&program.text))
    }
}
