//! All that the harness knows about each source language.
//!
//! A program exports `real f_SEED(real *x, real *out, const real *c, long n)` with C's calling
//! convention, so one driver serves every language.

use crate::generate::Program;
use crate::text::render;

pub struct Language {
    pub name: &'static str,
    /// The files of its grammar, and the most statements that a program should have.
    pub grammar: &'static [&'static str],
    pub statements: i32,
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

macro_rules! grammar {
    ($language:literal: $($file:literal),*) => {
        &[$(include_str!(concat!($language, "/grammar/", $file, ".txt"))),*]
    };
}

pub const LANGUAGES: &[&Language] = &[&C, &RUST];

const C: Language = Language {
    name: "c",
    grammar: grammar!("c": "program", "expressions", "control", "calls", "arrays", "data", "sums"),
    statements: 20,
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

const RUST: Language = Language {
    name: "rust",
    grammar: grammar!("rust": "program", "expressions", "control", "calls", "slices", "collections", "data"),
    statements: 8,
    file: "programs.rs",
    opening: "include!(concat!(env!(\"SUPPORT\"), \"/rust/program.rs\"));\n",
    levels: &[
        "-Copt-level=3",
        "-Copt-level=0",
        "-Copt-level=2 -g",
        "-Copt-level=1",
        "-Copt-level=3 -Ctarget-cpu=native -Cpanic=abort",
    ],
    front_end: r#"sh "$SUPPORT/rust/compile.sh" $FLAGS"#,
    oracle: "rustc --edition=2021 -Awarnings --cfg dual --crate-type=staticlib -Cpanic=abort \
        -Cdebug-assertions=off -Ccodegen-units=1 programs.rs -o duals",
    quick: 20,
};

impl Language {
    pub fn source(&self, programs: &[Program]) -> String {
        programs.iter().fold(self.opening.to_owned(), |source, program| source + &render(&program.text))
    }
}
