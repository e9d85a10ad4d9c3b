//! Programs that are very deep, very long or very wide. `LLGRAD_SCALE=10` makes them ten times so.

use crate::campaign::Campaign;

fn scaled(size: usize) -> usize {
    size * std::env::var("LLGRAD_SCALE").map_or(1, |scale| scale.parse().expect("LLGRAD_SCALE is a number"))
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1) + "\n").collect()
}

fn function(body: &str) -> String {
    format!("define double @f(double %x0, ptr %p, i64 %n) {{\n{body}\n}}")
}

fn chain(length: usize) -> String {
    let steps = lines(length, |i, j| format!("%x{j} = call double @llvm.sin.f64(double %x{i})"));
    function(&format!("{steps} ret double %x{length}"))
}

fn nested_branches(depth: usize) -> String {
    let down = lines(depth, |i, j| {
        format!(
            "in{i}: %x{j} = fmul double %x{i}, %x0
             %c{i} = fcmp olt double %x{j}, {j}.0
             br i1 %c{i}, label %in{j}, label %out{i}
             out{i}: store volatile double %x{j}, ptr %p
             br label %{}",
            i.checked_sub(1).map_or("end".into(), |outer| format!("out{outer}"))
        )
    });
    function(&format!("{down} in{depth}: br label %out{}\n end: ret double %x0", depth - 1))
}

fn nested_loops(depth: usize) -> String {
    let loops = lines(depth, |i, j| {
        format!(
            "in{i}: br label %head{i}
             head{i}: %i{i} = phi i64 [0, %in{i}], [%next{i}, %out{j}]
             br label %in{j}
             out{j}: %next{i} = add i64 %i{i}, 1
             %c{i} = icmp slt i64 %next{i}, %n
             br i1 %c{i}, label %head{i}, label %out{i}"
        )
    });
    let body = "%old = load double, ptr %p\n %new = fmul double %old, %x0\n store double %new, ptr %p";
    function(&format!("{loops} in{depth}: {body}\n br label %out{depth}\n out0: ret double %x0"))
}

fn nested_calls(depth: usize) -> String {
    let callers = lines(depth, |i, j| {
        format!(
            "define double @f{i}(double %x) {{ %y = call double @f{j}(double %x)
             %z = fmul double %y, %x\n ret double %z }}"
        )
    });
    let root = function("%y = call double @f0(double %x0)\n ret double %y");
    format!("{callers} define double @f{depth}(double %x) {{ ret double %x }}\n{root}")
}

fn wide_switch(width: usize) -> String {
    let cases = lines(width, |i, _| format!("i64 {i}, label %case{i}"));
    let arms = lines(width, |i, j| format!("case{i}: %x{j} = fdiv double {j}.0, %x0\n ret double %x{j}"));
    function(&format!("switch i64 %n, label %other [{cases}]\n{arms} other: ret double %x0"))
}

/// Passes a value of a type to a function, which cleaning cannot take apart.
fn passing(ty: &str) -> String {
    let call = format!("call void @g({ty} zeroinitializer)\n ret double %x0");
    format!("declare void @g({ty})\n{}", function(&call))
}

fn deep_name(depth: usize) -> String {
    let callee = format!("@_Z1g{}d", "P".repeat(depth));
    let call = format!("%y = call double {callee}(double %x0)\n ret double %y");
    format!("declare double {callee}(double)\n{}", function(&call))
}

/// Whether a module is differentiated in both modes. It may also be refused, with a message.
fn is_differentiated(campaign: &mut Campaign, name: &str, module: &str) -> bool {
    campaign.project.write("f.ll", module);
    let attempt = |mode| campaign.attempt(name, &format!("llgrad opt f.ll --{mode} f -o out.bc"));
    ["forward", "reverse"].map(attempt) == [true; 2]
}

#[test]
fn deep_and_long_code_is_differentiated() {
    let mut campaign = Campaign::new("extreme", &[]);
    let modules = [
        ("chain", chain(scaled(1000))),
        ("branches", nested_branches(scaled(100))),
        ("loops", nested_loops(scaled(10))),
        ("calls", nested_calls(scaled(200))),
        ("switch", wide_switch(scaled(100))),
        ("type", passing(&format!("{}double{}", "{".repeat(scaled(1000)), "}".repeat(scaled(1000))))),
    ];
    let done = modules.map(|(name, module)| is_differentiated(&mut campaign, name, &module));
    campaign.finish(1.0);
    assert_eq!(done, [true; 6]);
}

#[test]
fn absurd_sizes_are_refused() {
    let mut campaign = Campaign::new("absurd", &[]);
    let modules = [
        ("array", passing("[4000000000 x double]")),
        ("matrix", passing("[60000 x [60000 x double]]")),
        ("vector", passing("<2000000000 x double>")),
        ("parameter", "define double @f(double %x, [4000000000 x double] %a) { ret double %x }".into()),
        ("name", deep_name(100_000)),
    ];
    for (name, module) in modules {
        assert!(!is_differentiated(&mut campaign, name, &module), "{name}");
    }
    campaign.project.write("deep", "[".repeat(1_000_000));
    campaign.project.write("f.ll", chain(1));
    assert!(!campaign.attempt("json", "llgrad grad f.ll f 1 @deep 1"));
    campaign.finish(0.0);
}
