//! Turns a very long region into one loop over a table, so that LLVM compiles each shape of code once.
//!
//! ```text
//! a = x * 2;  b = a + y;             for row in table {
//! c = b * 3;  d = c + a;      =>         if row.shape == 0 { frame[row.out] = frame[row.in] * row.number; .. }
//! ..                                     else ..
//!                                    }
//! ```
//!
//! The same operations run in the same order. Nothing can be differentiated afterwards.

mod emit;
mod frame;
mod shape;
mod statements;

use cranelift_entity::SecondaryMap;

use self::emit::Places;
use self::statements::Statements;
use crate::ir::*;

/// The number of instructions from which a region takes LLVM too long, even in pieces.
const LONG: usize = 50_000;

/// The size beyond which an instruction with regions adds no more to the length of its own region.
const SMALL: usize = 200;

/// How many times shorter the code must become, since the loop runs slower.
const LEAST_GAIN: usize = 3;

pub fn long_regions(program: &mut Program) {
    for id in
        program.reached().into_iter().filter(|&id| program.funcs[id].runs == Runs::Host).collect::<Vec<_>>()
    {
        let (mut sizes, mut long) = (SecondaryMap::new(), Vec::new());
        measure(&program.funcs[id], Func::BODY, &mut sizes, &mut long);
        long.into_iter().for_each(|region| reroll(program, id, region));
    }
}

/// Counts the instructions in a region and in each of its own, and lists the long regions, inner ones first.
fn measure(
    func: &Func,
    region: Region,
    sizes: &mut SecondaryMap<Inst, usize>,
    long: &mut Vec<Region>,
) -> usize {
    let insts = &func[region].insts;
    for &inst in insts {
        sizes[inst] =
            1 + func[inst].regions.iter().map(|&inner| measure(func, inner, sizes, long)).sum::<usize>();
    }
    long.extend((insts.iter().map(|&inst| sizes[inst].min(SMALL)).sum::<usize>() >= LONG).then_some(region));
    insts.iter().map(|&inst| sizes[inst]).sum()
}

fn reroll(program: &mut Program, id: FuncId, region: Region) {
    let func = &mut program.funcs[id];
    // In a loop, a slot of the stack would be allocated at run time.
    let is_straight = func.loops_around(region).next().is_none();
    let is_slot = |&inst: &Inst| {
        is_straight
            && matches!(func[inst].op, Op::Alloc(Storage::Stack { .. }))
            && func.as_const(func[inst].args[0]).is_some()
    };
    let (slots, insts): (Vec<_>, Vec<_>) = func[region].insts.iter().copied().partition(is_slot);
    // Once its factor is in the table, a product would seem to need a guard.
    for inst in func.walk_region(region) {
        if func[inst].op == Op::Scale && !super::guards::is_guarded(func, inst) {
            func[inst].op = super::guards::PRODUCT;
        }
    }
    let statements = Statements::new(func, &insts, &func[region].yields);
    if statements.rerolled_size() * LEAST_GAIN > statements.size {
        return;
    }
    func[region].insts = slots;
    let [frame, table] = [(); 2].map(|()| Place::from_iter([program.new_class()]));
    let symbol = program.symbols.next_key();
    let mut b = Builder { region, ..Builder::new(&mut program.funcs[id]) };
    let bytes = emit::table_loop(&mut b, &statements, symbol, &Places { frame, table });
    program.symbols.push(SymbolData { name: "llgrad.table".into(), kind: SymbolKind::Table(bytes.into()) });
}
