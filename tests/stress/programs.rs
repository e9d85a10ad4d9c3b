//! Differentiates the functions that `llvm-stress` writes.
//!
//! They compute with constants and drop their results, so cleaning would leave nothing of them.
//! [`enliven`] gives them inputs and outputs.

use fastrand::Rng;
use llgrad::llvm::emit::Emitter;
use llgrad::llvm::file;
use llgrad::llvm::raw::{Mod, Opcode, Val};

use crate::campaign::{Campaign, seeds};

const SIZES: [u32; 5] = [20, 40, 80, 150, 300];

/// Replacements that bring in the types that `llvm-stress` lacks, and keep most of its casts valid.
const TYPES: [&[(&str, &str)]; 6] = [
    &[],
    &[],
    &[("i16", "i12"), ("float", "half")],
    &[("i16", "i12"), ("float", "bfloat")],
    &[("i64", "i128"), ("double", "fp128")],
    &[("i64", "i80"), ("double", "x86_fp80")],
];

/// Room for the widest vector.
const SLOT_BYTES: i64 = 256;

/// Loads the constants from slots behind the third parameter, and stores most results to slots
/// behind the second.
fn enliven(module: Mod, function: Val, rng: &mut Rng) {
    let (emit, params) = (Emitter::new(module), function.params().collect::<Vec<_>>());
    let mut offsets = (1..).map(|index| module.int(64).const_int(index * SLOT_BYTES));
    let mut slot = |base| emit.offset(base, offsets.next().unwrap());
    let insts: Vec<_> =
        function.instructions().filter(|inst| inst.opcode() != Some(Opcode::LLVMAlloca)).collect();
    for &inst in &insts {
        emit.before(inst);
        for (index, operand) in inst.operands().enumerate().filter(|(_, operand)| operand.is_constant()) {
            inst.set_operand(index, emit.load(operand.ty(), slot(params[2])));
        }
    }
    for &inst in insts.iter().filter(|inst| !inst.ty().is_void() && !inst.ty().is_pointer()) {
        if rng.f64() < 0.7 {
            emit.before(inst.block().terminator());
            emit.store(inst, slot(params[1]));
        }
    }
}

#[test]
fn random_functions_in_both_modes() {
    let mut campaign = Campaign::new("program", &[]);
    for seed in seeds(12) {
        let mut rng = Rng::with_seed(seed);
        let (size, types) = (rng.choice(SIZES).unwrap(), rng.choice(TYPES).unwrap());
        let scalable = if rng.f64() < 0.03 { "-enable-scalable-vectors" } else { "" };
        let text = campaign.project.run(&format!("llvm-stress-22 -seed {seed} -size {size} {scalable}"));
        let context = file::context();
        let module = file::parse(&context, text.as_bytes(), "stress").unwrap();
        let function = Mod::of(&module).functions().next().unwrap();
        function.set_name("f");
        enliven(Mod::of(&module), function, &mut rng);
        let lively = module.print_to_string().to_string();
        let retyped = types.iter().fold(lively, |text, (from, to)| text.replace(from, to));
        campaign.project.write("f.ll", retyped);

        // The function itself reads and writes every type through its first parameter.
        let first = rng.choice(["const", "dup"]).unwrap();
        let setting = rng.choice(["", "", "--strict-fp", "--save-everything"]).unwrap();
        for mode in ["forward", "reverse"] {
            let request = format!("--{mode} f --activity {first},dup,dup,const,const,const {setting}");
            campaign.attempt(format!("{seed}-{mode}"), &format!("llgrad opt f.ll {request} -o out.bc"));
        }
    }
    campaign.finish(0.3);
}
