//! `llgrad opt`.

use crate::common::Project;

const REQUEST: &str = r#"
    #include <stdio.h>
    double __enzyme_autodiff(void *, ...);
    double cube(double x) { return x * x * x; }
    int main(void) { printf("%g", __enzyme_autodiff((void *)cube, 2.0)); }"#;

const PRODUCT: &str = "
    define double @f(double %x, ptr %y) {
      %v = load double, ptr %y
      %p = fmul double %x, %v
      ret double %p
    }";

#[test]
fn plain_clang_links_the_output() {
    let project = Project::new(&[("a.c", REQUEST)]);
    project.run("clang-22 -c -emit-llvm a.c; clang-22 -O2 -S -emit-llvm a.c");
    assert_eq!(project.run("llgrad opt a.bc -o b.bc; clang-22 b.bc -lm; ./a.out"), "12");
    assert_eq!(project.run("llgrad opt - -S < a.ll | clang-22 -x ir - -lm; ./a.out"), "12");
    assert!(project.run("llgrad opt a.ll --print-after-all -o /dev/null 2>&1").contains("cube"));
}

#[test]
fn adds_named_derivatives() {
    let caller = r#"
        #include <stdio.h>
        typedef struct { double value, dx; } Pair;
        Pair f_reverse(double x, double *y, double *dy, double seed);
        double slope(double x, double *y, double *dy);
        int main(void) {
          double y = 5, dy = 0, tangent = 7;
          Pair p = f_reverse(3, &y, &dy, 2);
          printf("%g %g %g %g", p.value, p.dx, dy, slope(3, &y, &tangent));
        }"#;
    let project = Project::new(&[("f.ll", PRODUCT), ("main.c", caller)]);
    project.run(
        "llgrad opt f.ll --reverse f --primal --save-everything |
         llgrad opt --forward f --activity const,dup --name slope --strict-fp -o d.ll",
    );
    assert_eq!(project.run("clang-22 -w main.c d.ll -lm; ./a.out"), "15 10 6 21");
}

#[test]
fn writes_through_links_and_to_devices() {
    let project = Project::new(&[("f.ll", &format!("\u{feff}{}", PRODUCT.replace('\n', "\r\n")))]);
    project.run("llgrad opt f.ll -o /dev/null; test -c /dev/null");
    project.run("touch real; ln -s real link; llgrad opt f.ll -S -o link; test -L link; grep fmul real");
}

#[test]
fn bad_input_gets_one_message_and_leaves_the_output() {
    let broken = "define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a\n}\n";
    let debug_version = "!llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}";
    let project = Project::new(&[
        ("f.ll", PRODUCT),
        ("a.c", REQUEST),
        ("newer.ll", "define void @f() attribute_of_the_future { ret void }"),
        ("broken.ll", &format!("{broken}{debug_version}")),
        ("out", "as it was"),
    ]);
    project.run("llgrad opt f.ll -o f.bc; head -c 200 f.bc > short.bc; head -c 7 f.bc > shorter.bc");
    for (args, message) in [
        ("a.c", "a.c: not IR that LLVM 22 can read"),
        ("short.bc", "damaged"),
        ("shorter.bc", "damaged"),
        ("newer.ll", "newer LLVM"),
        ("broken.ll", "invalid IR"),
        ("absent.ll", "cannot read `absent.ll`"),
        ("f.ll --reverse g", "there is no function `g`"),
        ("f.ll --reverse f --activity dup", "takes 2 parameters"),
        ("f.ll --forward f --activity active,dup", "forward mode"),
        ("f.ll --reverse f --name f", "the name `f` is taken"),
    ] {
        project.fails(&format!("llgrad opt {args} -o out"), message);
    }
    assert_eq!(project.run("cat out"), "as it was");
    project.fails("llgrad opt f.ll -o absent/out", "cannot write `absent/out`");
}

#[test]
fn optimised_ir_hides_no_float_in_an_integer() {
    let source = "
        typedef struct { float weight; int count; } Term;
        float __enzyme_autodiff(void *, ...), unknown(Term);
        __attribute__((noinline)) float by_value(Term t) { return t.weight * t.count; }
        __attribute__((noinline)) float by_address(Term *t, int i) { return t[i].weight * t->count; }
        float f(Term t, int i) { return BODY; }
        float caller(Term t) { return __enzyme_autodiff(f, t, 0); }";
    let project = Project::new(&[("a.c", source)]);
    for body in ["t.weight * t.count", "by_value(t)", "by_address(&t, i)", "unknown(t)"] {
        project.run(&format!("clang-22 -O2 '-DBODY={body}' -c -emit-llvm a.c"));
        project.fails("llgrad opt a.bc", "may have a float that shares a register");
    }
    let structs = "-I\"$EXAMPLES/../api/include\" \"$EXAMPLES/../tests/e2e/requests/packed_floats.c\"";
    project.run(&format!(
        "clang-22 -O2 -c -emit-llvm {structs} -o - | llgrad opt -o b.bc; clang-22 b.bc -lm; ./a.out"
    ));
}

#[test]
fn requests_that_the_optimiser_merged_keep_their_targets() {
    let source = r#"
        #include <stdio.h>
        double __enzyme_autodiff(void *, ...);
        #define POWER(name, product) static double name(double x) { return product; }
        POWER(two, x * x) POWER(three, x * x * x) POWER(four, x * x * x * x) POWER(five, x * x * x * x * x)
        __attribute__((noinline)) double slope(int n) {
          switch (n) {
            case 2: return __enzyme_autodiff(two, 2.0);
            case 3: return __enzyme_autodiff(three, 2.0);
            case 4: return __enzyme_autodiff(four, 2.0);
            default: return __enzyme_autodiff(five, 2.0);
          }
        }
        __attribute__((noinline)) double either(int n) { return n ? __enzyme_autodiff(two, 3.0) : __enzyme_autodiff(three, 3.0); }
        int main(void) { printf("%g %g %g %g %g %g", slope(2), slope(3), slope(4), slope(5), either(1), either(0)); }"#;
    let project = Project::new(&[("a.c", source)]);
    project.run("clang-22 -O2 -S -emit-llvm a.c; grep -q switch.table a.ll");
    assert_eq!(project.run("llgrad opt a.ll -o b.bc; clang-22 b.bc -lm; ./a.out"), "4 12 32 80 6 27");
}
