//! Garbled points, command lines and requests.

use fastrand::Rng;

use crate::campaign::{Campaign, seeds};
use crate::damage;

const SUM: &str = "
    define double @f(ptr %x, double %k) {
      %first = load double, ptr %x
      %product = fmul double %first, %k
      ret double %product
    }";

/// A `.npy` file of six doubles, under a header that may say otherwise.
fn npy(header: &str) -> Vec<u8> {
    let (length, data) = ((header.len() as u16 + 1).to_le_bytes(), 1.5_f64.to_le_bytes().repeat(6));
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), b"\n", &data].concat()
}

fn quoted(words: &[String]) -> String {
    words.iter().map(|word| shlex::try_quote(&word.replace('\0', "")).unwrap().into_owned() + " ").collect()
}

fn garbled(word: &str, rng: &mut Rng) -> String {
    match rng.bool() {
        true => damage::text(word, rng),
        false => String::from_utf8_lossy(&damage::bytes(word.as_bytes(), rng)).into_owned(),
    }
}

#[test]
fn damaged_arrays() {
    const HEADERS: [&str; 3] = [
        "{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }",
        "{'descr': '>i4', 'fortran_order': True, 'shape': (3, 2, 2), }",
        "{'descr': '|b1', 'fortran_order': True, 'shape': (0, 4, 2), }",
    ];
    const JSON: &str = "\u{feff}[[1, -2.5e3, true],\r\n [4, 5E-400, 6]]";
    let mut campaign = Campaign::new("array", &[("f.ll", SUM)]);
    for seed in seeds(20) {
        let rng = &mut Rng::with_seed(seed);
        let header = rng.choice(HEADERS).unwrap();
        let contents = match rng.u32(..4) {
            0 => damage::bytes(JSON.as_bytes(), rng),
            1 => damage::bytes(&npy(header), rng),
            _ => npy(&damage::text(header, rng)),
        };
        campaign.project.write("x", contents);
        campaign.attempt(seed, "llgrad grad f.ll f @x 2");
    }
    campaign.finish(0.02);
}

#[test]
fn garbled_command_lines() {
    const LINES: [&str; 4] = [
        "grad f.ll f [[1,2],[3,4]] -1e-3 --wrt x,1 --output x=[1,2,3,4] --json",
        "check f.ll f [1,2] 3 --wrt k",
        "opt f.ll --reverse f --activity dup,active --name ns::g(double) --primal -S",
        r#"cc -c a.c -DTEXT="a\"b$c\\" -Wl,-mllvm,-enzyme-x -fllgrad-strict-fp -Xclang -load -Xclang Enzyme.so @args"#,
    ];
    const RESPONSE: &str = "-O1 '-DA=two words'\r\n\"-DB=line\nbreak\" -DC=back\\\\slash";
    let mut campaign = Campaign::new("line", &[("f.ll", SUM), ("a.c", "int main(void) {}")]);
    for seed in seeds(20) {
        let rng = &mut Rng::with_seed(seed);
        let mut words: Vec<_> = rng.choice(LINES).unwrap().split(' ').map(String::from).collect();
        let at = rng.usize(1..words.len());
        words[at] = garbled(&words[at], rng);
        campaign.project.write("args", if rng.bool() { garbled(RESPONSE, rng) } else { RESPONSE.into() });
        campaign.attempt(seed, &format!("llgrad {}", quoted(&words)));
    }
    campaign.finish(0.02);
}

/// The request of a function with random parameters, with random markers and arguments.
fn request(rng: &mut Rng) -> String {
    const TYPES: [&str; 10] = [
        "double",
        "double",
        "ptr",
        "ptr",
        "float",
        "i32",
        "i64",
        "<2 x float>",
        "{ double, i64 }",
        "ptr byval({ double, double, double })",
    ];
    const MARKERS: [&str; 14] = [
        "enzyme_const",
        "enzyme_dup",
        "enzyme_out",
        "enzyme_dupnoneed",
        "enzyme_primal_return",
        "enzyme_width",
        "__llgrad_const",
        "__llgrad_dup",
        "__llgrad_active",
        "__llgrad_known",
        "__llgrad_value",
        "__llgrad_tangent",
        "__llgrad_seed",
        "__llgrad_columns",
    ];
    const RESULTS: [&str; 8] = ["void", "void", "double", "double", "i64", "ptr", "{ double, double }", "{}"];
    const NAMES: [&str; 3] = ["__enzyme_autodiff", "_Z16__enzyme_fwddiffIdET_Pvz", "__llgrad_reverse"];
    let value = |ty: &str| format!("{ty} {}", if ty.starts_with("ptr") { "%p" } else { "zeroinitializer" });

    let mut params: Vec<_> = (0..rng.usize(..4)).map(|_| rng.choice(TYPES).unwrap()).collect();
    let mut arguments = vec!["ptr @f".to_owned()];
    for ty in &params {
        arguments.extend((rng.f64() < 0.6).then(|| format!("ptr @{}", rng.choice(MARKERS).unwrap())));
        for _ in 0..rng.choice([0, 1, 1, 1, 1, 2, 2]).unwrap() {
            arguments.push(value(if rng.f64() < 0.9 { ty } else { rng.choice(TYPES).unwrap() }));
        }
        arguments.extend((rng.f64() < 0.15).then(|| "ptr %p, i64 8".to_owned()));
    }
    let (mut result, declared) = (rng.choice(RESULTS).unwrap(), rng.choice(RESULTS).unwrap());
    if rng.f64() < 0.1 {
        params.insert(0, "ptr sret([3 x double])");
        result = "void";
    }
    let returned = if result == "void" { "void".into() } else { format!("{result} zeroinitializer") };
    let name = rng.choice(NAMES).unwrap();
    let name = if rng.f64() < 0.1 { garbled(name, rng).replace(['"', '\0'], "") } else { name.into() };
    let markers = MARKERS.map(|marker| format!("@{marker} = external global i32\n")).concat();
    format!(
        "{markers}declare {declared} @\"{name}\"(...)
         define {result} @f({}) {{ ret {returned} }}
         define void @caller(ptr %p) {{ call {declared} (...) @\"{name}\"({})\n ret void }}",
        params.join(", "),
        arguments.join(", "),
    )
}

#[test]
fn random_requests() {
    let mut campaign = Campaign::new("request", &[]);
    for seed in seeds(40) {
        campaign.project.write("a.ll", request(&mut Rng::with_seed(seed)));
        campaign.attempt(seed, "llgrad opt a.ll -o out.bc");
    }
    campaign.finish(0.1);
}
