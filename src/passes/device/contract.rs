//! Settles which products fuse with a sum, so that every copy of some code gives the same bits.

use crate::ir::*;

pub fn fuse_products(func: &mut Func) {
    let uses = func.use_counts(Func::BODY);
    let product = |b: &Builder, value: Value| match b.made_by(value) {
        Some((Op::Math(Math::Mul, flags), &[x, y]))
            if flags.contains(FastMath::CONTRACT) && uses[&value] == 1 =>
        {
            Some([x, y])
        }
        _ => None,
    };
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        if let (&Op::Math(math @ (Math::Add | Math::Sub), flags), &[left, right]) =
            (&b[inst].op, &b[inst].args[..])
            && flags.contains(FastMath::CONTRACT)
        {
            let (on_left, on_right) = (product(b, left), product(b, right));
            let mut signed = |value| match math {
                Math::Sub => b.value(Op::Math(Math::Neg, FastMath::empty()), &[value], b.ty(value)),
                _ => value,
            };
            let operands = on_left
                .map(|[x, y]| [x, y, signed(right)])
                .or_else(|| on_right.map(|[x, y]| [signed(x), y, left]));
            if let Some(operands) = operands {
                (b[inst].op, b[inst].args) = (Op::Math(Math::Fma, flags), operands.into());
            }
        }
        b.keep(inst);
    });
    for data in func.insts.values_mut() {
        if let Op::Math(math, flags) = &mut data.op {
            flags.remove(FastMath::CONTRACT);
            *math = if *math == Math::MulAdd { Math::Fma } else { *math };
        }
    }
}
