//! Damaged IR and damaged object files.

use fastrand::Rng;

use crate::campaign::{Campaign, seeds};
use crate::common::Project;
use crate::damage;

const FUNCTION: &str = "
    #include <math.h>
    #include <stdlib.h>
    #include <string.h>
    typedef struct { float weight; int count; double parts[2]; } Term;
    static const double table[] = {0.5, 2, 3};
    static double scratch;
    static double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }
    static double (*const steps[])(double) = {sin, exp};
    double f(const double *x, int n, double a) {
      double *copy = malloc(n * sizeof *x), sum = 0;
      memcpy(copy, x, n * sizeof *x);
      for (int i = 0; i < n; i++) {
        Term term = {a, i, {copy[i], table[i % 3]}};
        switch (i) {
          case 0: scratch = steps[n & 1](term.parts[0]); break;
          default: sum += term.weight * power(term.parts[0], term.count) * term.parts[1] + scratch;
        }
      }
      free(copy);
      return sum;
    }";

const REQUEST: &str = "
    extern int enzyme_const, enzyme_dup;
    double f(const double *, int, double), __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
    int main(void) {
      double x[2] = {1, 2}, dx[2] = {0, 0};
      return __enzyme_autodiff(f, enzyme_dup, x, dx, enzyme_const, 2, 3.0) == __enzyme_fwddiff(f, x, dx, 2, 3.0, 1.0);
    }";

const FLAGS: [&str; 4] = ["-O0", "-O2", "-O1 -g", "-O2 -Xclang -disable-llvm-passes"];

/// A campaign, and the program's IR under each set of flags, as text or as bitcode.
fn compiled(name: &'static str, form: &str) -> (Campaign, Vec<Vec<u8>>) {
    let campaign = Campaign::new(name, &[("a.c", &format!("{FUNCTION}{REQUEST}"))]);
    let compile = |flags| {
        campaign.project.run(&format!("clang-22 {flags} {form} -emit-llvm a.c -o ir"));
        campaign.project.read("ir")
    };
    let originals = FLAGS.map(compile).to_vec();
    (campaign, originals)
}

/// `cc` and `grad` go on to run clang, which is slow, so they get few of the inputs.
fn command(file: &str, rng: &mut Rng) -> String {
    match rng.u32(..20) {
        0 => format!("llgrad cc -w -c {file}"),
        1 => format!("llgrad grad {file} f '[1, 2]' 2 3"),
        2 | 3 => format!("llgrad opt {file} -S -o out.bc"),
        _ => format!("llgrad opt {file} -o out.bc"),
    }
}

#[test]
fn damaged_bitcode() {
    let (mut campaign, originals) = compiled("bitcode", "-c");
    for seed in seeds(40) {
        let rng = &mut Rng::with_seed(seed);
        campaign.project.write("a.bc", damage::bytes(rng.choice(&originals).unwrap(), rng));
        campaign.attempt(seed, &command("a.bc", rng));
    }
    campaign.finish(0.02);
}

#[test]
fn damaged_text() {
    let (mut campaign, originals) = compiled("text", "-S");
    for seed in seeds(30) {
        let rng = &mut Rng::with_seed(seed);
        let original = rng.choice(&originals).unwrap();
        match rng.u32(..8) {
            0 => campaign.project.write("a.ll", damage::bytes(original, rng)),
            _ => campaign.project.write("a.ll", damage::text(&String::from_utf8_lossy(original), rng)),
        }
        campaign.attempt(seed, &command("a.ll", rng));
    }
    campaign.finish(0.02);
}

#[test]
fn a_crash_of_the_reader_is_a_message() {
    let project = Project::new(&[("a.ll", "@vast = global <2000000000 x i8> splat (i8 1)")]);
    for command in ["opt a.ll", "grad a.ll f", "cc -c a.ll"] {
        let (output, said) = project.shell(&format!("llgrad {command}"));
        assert!(output.status.code() == Some(1) && said.contains("LLVM's reader crashed on it"), "{said}");
    }
}

#[test]
fn a_scope_with_no_file_has_no_lines() {
    let project =
        Project::new(&[("a.c", "double g(double); double f(double x) { { double y = g(x); return y; } }")]);
    project.run(r"clang-22 -g -S -emit-llvm a.c; sed -i -E 's/(DILexicalBlock\(scope: (![0-9]+), file: )![0-9]+/\1\2/' a.ll");
    project.fails("llgrad opt a.ll --reverse f", "note: in `f`");
}

#[test]
fn empty_files() {
    let project = Project::new(&[("a.ll", ""), ("a.bc", ""), ("a.c", ""), ("mark.ll", "\u{feff}\r\n")]);
    for file in ["a.ll", "a.bc", "a.c", "mark.ll"] {
        project.fails(&format!("llgrad grad {file} f 1"), "there is no function `f`");
    }
    project.run(
        "llgrad opt a.ll -o out.bc; llgrad opt mark.ll -o out.bc; llgrad cc -w -c a.c; llgrad cc -w -c a.ll",
    );
}

#[test]
fn damaged_sections_are_reported() {
    let mut campaign = Campaign::new("section", &[("f.c", FUNCTION), ("main.c", REQUEST)]);
    campaign.project.run(
        "llgrad cc -c f.c main.c
         for name in f main; do llvm-objcopy-22 --dump-section .llgrad=$name.section $name.o; done",
    );
    for seed in seeds(6) {
        let rng = &mut Rng::with_seed(seed);
        let [spoilt, sound] = rng.choice([["f", "main"], ["main", "f"]]).unwrap();
        let original = campaign.project.read(&format!("{spoilt}.section"));
        let (head, rest) = original.split_at(rng.choice([20, 2000, original.len()]).unwrap());
        let section = [&damage::bytes(head, rng), rest].concat();
        campaign.project.write("section", &section);
        campaign
            .project
            .run(&format!("llvm-objcopy-22 --update-section .llgrad=section {spoilt}.o spoilt.o"));

        let link = format!("llgrad cc spoilt.o {sound}.o");
        let reported = || campaign.project.shell(&link).1.contains("section of `spoilt.o` is damaged");
        assert!(reported() || campaign.project.shell(&link).0.status.success(), "seed {seed}");
    }
    for seed in seeds(6) {
        let rng = &mut Rng::with_seed(seed);
        campaign.project.write("spoilt.o", damage::bytes(&campaign.project.read("f.o"), rng));
        campaign.attempt(seed, "llgrad cc main.o spoilt.o");
    }
    campaign.finish(0.0);
}
