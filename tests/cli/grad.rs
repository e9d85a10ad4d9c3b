//! `llgrad grad` and `llgrad check`.

use serde_json::{Value, json};

use crate::common::Project;

const C: &str = r#"
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    double gather(const double *x, const int *at, long n, double k) {
      double sum = 0;
      for (long i = 0; i < n; i++) sum += k * x[at[i]] * x[at[i]];
      return sum;
    }
    static float cube(float x) { puts("chatter"); return x * x * x; }
    void scale(const float *x, float *y, unsigned n, float k) { for (unsigned i = 0; i < n; i++) y[i] = k * x[i]; }
    void square(double *x) { *x *= *x; }
    double det(const double m[][2]) { return m[0][0] * m[1][1] - m[0][1] * m[1][0]; }
    double corner(double **m, int i) { return m[i][0] * m[0][i]; }
    double waves(const double *x, int n) { double sum = 0; while (n--) sum += sin(x[n]); return sum; }
    float wavesf(const float *x, int n) { float sum = 0; while (n--) sum += sinf(x[n]); return sum; }
    double stairs(double x) { return floor(x); }
    double crash(double x) { if (x > 0) abort(); return x; }
    struct Mixed { double x; int n; };
    double mixed(struct Mixed *m) { return m->x * m->n; }
    void undefined(void);
    int main(void) { undefined(); }"#;

const CXX: &str = "
    #include <array>
    #include <vector>
    namespace model {
    double dot(const std::vector<double> &x, const std::array<double, 2> &y) { return x[0] * y[0] + x[1] * y[1]; }
    double twice(double x) { return 2 * x; }
    float twice(float x) { return 2 * x; }
    }";

fn project() -> Project {
    Project::new(&[("f.c", C), ("f.cpp", CXX)])
}

/// Checks the value and the gradient that `grad` prints as JSON.
#[track_caller]
fn expect(project: &Project, args: &str, value: f64, gradient: Value) {
    let report: Value = serde_json::from_str(&project.run(&format!("llgrad grad {args} --json"))).unwrap();
    assert_eq!((&report["value"], &report["gradient"]), (&json!(value), &gradient), "{args}");
}

/// A `.npy` file.
fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn prints_the_gradient_by_name() {
    let printed = project().run("llgrad grad \"$EXAMPLES/rosenbrock.c\" rosenbrock '[-1, 2]' 2");
    assert_eq!(printed, "value = 104.0\nd/d x = [396.0, 200.0]");
}

#[test]
fn takes_types_from_the_source() {
    let p = project();
    expect(&p, "f.c gather [1,2] [1,1] 2 -5e-1", -4.0, json!({"x": [0.0, -4.0], "k": 8.0}));
    expect(&p, "f.c gather [1,2] [1,1] 2 3 --wrt k", 24.0, json!({"k": 8.0}));
    expect(&p, "f.c cube -.5", -0.125, json!({"x": 0.75}));
    expect(&p, "f.c det [[1,2],[3,4]]", -2.0, json!({"m": [[4.0, -3.0], [-2.0, 1.0]]}));
    expect(&p, "f.c corner [[1,2],[3,4]] 1", 6.0, json!({"m": [[0.0, 3.0], [2.0, 0.0]]}));
    expect(&p, "f.cpp dot [1,2] [3,4]", 11.0, json!({"x": [3.0, 4.0], "y": [1.0, 2.0]}));
    expect(&p, "f.cpp 'model::twice(float)' 4", 8.0, json!({"x": 2.0}));
}

#[test]
fn takes_types_from_ir() {
    let p = project();
    for (flags, [x, k]) in [("-O0", ["0", "3"]), ("-O1", ["0", "3"]), ("-O1 -g", ["x", "k"])] {
        p.run(&format!("clang-22 {flags} -c -emit-llvm f.c"));
        expect(&p, "f.bc gather [1,2] [1,1] 2 3", 24.0, json!({x: [0.0, 24.0], k: 8.0}));
        expect(&p, "f.bc scale [1,2] [0,0] 2 3 --output 1", 9.0, json!({x: [3.0, 3.0], k: 3.0}));
    }
}

#[test]
fn seeds_outputs() {
    let p = project();
    let printed = p.run("llgrad grad f.c scale [1,2] [0,0] 2 3 --output y=[1,10] --json");
    assert_eq!(printed, r#"{"value":63.0,"gradient":{"x":[3.0,30.0],"k":21.0},"outputs":{"y":[3.0,6.0]}}"#);
    expect(&p, "f.c square 3 --output x=-2 --wrt x", -18.0, json!({"x": -12.0}));
}

#[test]
fn reads_files() {
    let p = project();
    p.write("m.json", "\u{feff}[[1, 2],\r\n [3, 4]]\r\n");
    p.write("m.npy", npy("<f8", "False", "(2, 2)", &[1_f64, 2.0, 3.0, 4.0].map(f64::to_le_bytes).concat()));
    p.write("columns.npy", npy(">i4", "True", "(2, 2)", &[1, 3, 2, 4].map(i32::to_be_bytes).concat()));
    for file in ["m.json", "m.npy", "columns.npy"] {
        expect(&p, &format!("f.c det @{file}"), -2.0, json!({"m": [[4.0, -3.0], [-2.0, 1.0]]}));
    }
}

#[test]
fn check_accepts_right_derivatives() {
    let p = project();
    p.write("x.json", json!((0..20_000).map(|i| f64::from(i) / 1e3).collect::<Vec<_>>()).to_string());
    for (args, rows) in [
        ("gather [1e6,0,-1e-6] [0,1,2] 3 0.1", 4),
        ("cube 0.1", 1),
        ("scale [1,2] [0,0] 2 3 --output y", 3),
        ("square 3 --output x --wrt x", 1),
        ("waves @x.json 20000", 3),
        ("wavesf @x.json 20000", 3),
    ] {
        assert_eq!(p.run(&format!("llgrad check f.c {args}")).matches(" ok").count(), rows, "{args}");
    }
}

#[test]
fn check_exits_with_one_on_a_mismatch() {
    project().fails("llgrad check f.c stairs 2", "1 of 1 derivatives disagree");
}

#[test]
fn a_crash_is_a_message() {
    let p = project();
    p.fails("llgrad grad f.c waves [1,2] 3", "past the end of `x`, whose length is 2");
    p.fails("llgrad check f.c crash 1", "SIGABRT");
}

#[test]
fn bad_input_gets_one_message() {
    let p = project();
    p.write("short.npy", npy("<f8", "False", "(4,)", &[0; 8]));
    for (args, message) in [
        ("absent.c f 1", "there is no file `absent.c`"),
        ("f.c absent 1", "there is no function `absent`"),
        ("f.c undefined", "has no body"),
        ("f.cpp twice 1", "model::twice(double)"),
        ("f.c waves [1]", "one argument for each of (x, n), but got 1"),
        ("f.c waves [1] 1.5", "1.5 is not an integer"),
        ("f.c scale [1] [1] -1 1", "-1 is not an integer from 0"),
        ("f.c waves 1,2 2", "write a number, or JSON"),
        ("f.c det [[1,2],[3]]", "rows differ in length"),
        ("f.c det @short.npy", "cannot read `short.npy`"),
        ("f.c stairs [1]", "one number, not an array"),
        ("f.c waves [1] 1 --wrt n", "`n` holds integers"),
        ("f.c waves [1] 1 --wrt y", "there is no parameter `y`"),
        ("f.c square 1", "--output"),
        ("f.c scale [1] [1] 1 1 --output y=[1,2]", "its length is 1, but its seed's is 2"),
        ("f.c mixed [1,2]", "its parameter `m`"),
    ] {
        p.fails(&format!("llgrad grad {args}"), message);
    }
}

#[test]
fn a_struct_by_value_has_the_names_of_its_fields() {
    let source = "
        typedef struct { double x, y; } Point;
        typedef struct { float weight; int count; } Term;
        double area(Point p, double k) { return p.x * p.y * k; }
        float total(Term term, float k) { return term.weight * term.count * k; }";
    let project = Project::new(&[("a.c", source)]);
    assert_eq!(project.run("llgrad grad a.c area 2 3 4 --wrt p.y"), "value = 24.0\nd/d p.y = 8.0");
    project.fails("llgrad grad a.c total 1 2", "its parameter `term` is not");
}

#[test]
fn jacobians_in_each_mode() {
    let run = |arguments: &str| -> Value {
        serde_json::from_str(&project().run(&format!("llgrad jacobian --json f.c {arguments}"))).unwrap()
    };
    let wide = run("scale '[1, 2]' '[0, 0]' 2 -3 --output y");
    let (rows, columns) = (json!(["y[0]", "y[1]"]), json!(["x[0]", "x[1]", "k"]));
    assert_eq!(
        wide,
        json!({ "rows": rows, "columns": columns, "jacobian": [[-3.0, 0.0, 1.0], [0.0, -3.0, 2.0]] })
    );
    assert_eq!(run("scale '[1, 2]' '[0, 0]' 2 3 --output y --wrt k")["jacobian"], json!([[1.0], [2.0]]));
    assert_eq!(run("det '[[1, 2], [3, 4]]'")["jacobian"], json!([[4.0, -3.0, -2.0, 1.0]]));
    assert_eq!(run("cube 2")["jacobian"], json!([[12.0]]));
}

#[test]
fn hessians() {
    let project = project();
    let run = |arguments: &str| -> Value {
        serde_json::from_str::<Value>(&project.run(&format!("llgrad hessian --json {arguments}"))).unwrap()["hessian"].take()
    };
    assert_eq!(
        run("f.c gather '[1, 2]' '[1]' 1 3"),
        json!([[0.0, 0.0, 0.0], [0.0, 6.0, 4.0], [0.0, 4.0, 0.0]])
    );
    assert_eq!(run("f.c square '[3]' --output x=5 --wrt x"), json!([[10.0]]));
    assert_eq!(run("f.cpp dot '[1, 2]' '[3, 4]'")[0], json!([0.0, 0.0, 1.0, 0.0]));
    assert_eq!(run("f.c corner '[[1, 2], [3, 4]]' 1")[1], json!([0.0, 0.0, 1.0, 0.0]));
    let table = project.run("llgrad hessian \"$EXAMPLES/rosenbrock.c\" rosenbrock '[-1, 2]' 2");
    assert_eq!(table, "       x[0]   x[1]\nx[0]  402.0  400.0\nx[1]  400.0  200.0");
}
