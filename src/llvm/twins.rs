//! Removes each phi that only repeats the first lane of a vector phi, as LLVM's vectoriser leaves them.
//!
//! LLVM 22's register coalescer takes the two for one value, and may then pass the vector through the
//! scalar's register. If that is spilt, the other lanes are lost.

use super::emit::Emitter;
use super::raw::{Mod, Opcode, Val};

pub fn remove(module: Mod, function: Val) {
    let emit = Emitter::new(module);
    // One twin may feed another.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in function.blocks() {
            let (vectors, scalars): (Vec<_>, Vec<_>) = block.phis().partition(|phi| phi.ty().is_vector());
            for scalar in scalars {
                let Some(&vector) = vectors.iter().find(|&&vector| is_twin(scalar, vector)) else { continue };
                emit.after(scalar);
                scalar.replace_uses(emit.lane(vector, module.int(64).zero()));
                scalar.erase();
                changed = true;
            }
        }
    }
}

fn is_twin(scalar: Val, vector: Val) -> bool {
    let is_first_lane = |lane: Val, whole: Val| {
        (lane, whole) == (scalar, vector)
            || (lane.is(Opcode::LLVMExtractElement)
                && lane.operand(0) == whole
                && lane.operand(1).as_int() == Some(0))
    };
    scalar.incoming().all(|(lane, from)| {
        vector.incoming().any(|(whole, other)| other == from && is_first_lane(lane, whole))
    })
}

#[cfg(test)]
mod tests {
    use inkwell::context::Context;
    use inkwell::memory_buffer::MemoryBuffer;

    use super::*;

    #[test]
    fn only_the_first_lane_goes() {
        let text = c"define double @f(<2 x double> %start, i1 %again) {
            entry:
              %first = extractelement <2 x double> %start, i64 0
              %second = extractelement <2 x double> %start, i64 1
              br label %loop
            loop:
              %twin = phi double [ %first, %entry ], [ %next.first, %loop ]
              %other = phi double [ %second, %entry ], [ %next.first, %loop ]
              %pair = phi <2 x double> [ %next, %loop ], [ %start, %entry ]
              %next = fmul <2 x double> %pair, %pair
              %next.first = extractelement <2 x double> %next, i64 0
              %sum = fadd double %twin, %other
              br i1 %again, label %loop, label %end
            end:
              ret double %sum
            }";
        let context = Context::create();
        let buffer = MemoryBuffer::create_from_memory_range_copy(text.to_bytes_with_nul(), "twins");
        let module = context.create_module_from_ir(buffer).unwrap();
        let function = Mod::of(&module).function("f").unwrap();
        remove(Mod::of(&module), function);
        module.verify().unwrap();
        let phis: Vec<_> = function.blocks().flat_map(|block| block.phis()).map(Val::name).collect();
        assert_eq!(phis, ["other", "pair"]);
    }
}
