//! Applies each instruction to the sets until none grows.

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::{Object, ObjectData, Origin, Path, Pointer, PointsTo, Targets};
use crate::analysis::affine::Affine;
use crate::analysis::boundary::Input;
use crate::analysis::congruence::Congruence;
use crate::analysis::float_tricks::is_boxed_address;
use crate::analysis::flow::{Var, Vars};
use crate::ir::*;

/// Beyond this many ways in which an object is indexed, new ones count as anywhere in it.
const PATTERNS: usize = 8;

pub fn solve(program: &Program, result: PointsTo, inputs: &[Input], float_arrays: &[Path]) -> PointsTo {
    let (grown, crowded) = (vec![0; result.vars.count], Vec::new());
    let cast_to_pointers = cast_to_pointers(program, &result.vars);
    let boxes_addresses = program.insts().any(|(_, func, inst)| is_boxed_address(func, &func[inst]));
    let mut solver = Solver {
        program,
        inputs,
        float_arrays,
        result,
        clock: 1,
        grown,
        behind: 0,
        crowded,
        boxes_addresses,
        cast_to_pointers,
    };
    solver.start();
    let mut insts: Vec<_> = program.insts().map(|(id, func, inst)| (id, func, inst, 0)).collect();
    let mut settled = 0;
    while std::mem::replace(&mut settled, solver.clock) != solver.clock {
        for (id, func, inst, visited) in &mut insts {
            let since = std::mem::replace(visited, solver.clock);
            solver.visit(*id, func, *inst, since);
            solver.merge_crowds();
        }
        solver.spread_escapes();
        solver.share_stored_addresses();
    }
    solver.result
}

/// The integers that the program makes addresses of.
fn cast_to_pointers(program: &Program, vars: &Vars) -> FxHashSet<Var> {
    let casts = program.insts().filter(|&(_, func, inst)| func[inst].op == Op::Cast(Cast::IntToPtr));
    let bases = |(id, func, inst): (_, &Func, Inst)| {
        let terms = Affine::of(func, func[inst].args[0]).terms.into_iter();
        terms.filter(|term| term.1 == 1).map(move |term| vars.of(id, term.0))
    };
    casts.flat_map(bases).collect()
}

pub fn include(targets: &mut Targets, more: &[Pointer]) -> bool {
    let (mut changed, mut next) = (false, 0);
    for &pointer in more {
        let known = targets.as_mut_slice();
        // `more` is mostly runs in order, so the place after the last is tried first.
        let found = match known.get(next) {
            Some(guess) if guess.object == pointer.object => Ok(next),
            _ => known.binary_search_by_key(&pointer.object, |known| known.object),
        };
        match found {
            Ok(index) => {
                let at = known[index].at.join(pointer.at);
                changed |= std::mem::replace(&mut known[index].at, at) != at;
            }
            Err(index) => {
                targets.insert(index, pointer);
                changed = true;
            }
        }
        next = found.unwrap_or_else(|index| index) + 1;
    }
    changed
}

pub fn shifted(targets: &[Pointer], by: Congruence) -> Targets {
    targets.iter().map(|pointer| Pointer { at: pointer.at.plus(by), ..*pointer }).collect()
}

pub struct Solver<'p> {
    pub program: &'p Program,
    pub inputs: &'p [Input],
    pub float_arrays: &'p [Path],
    pub result: PointsTo,
    /// Counts the changes, so that an instruction is visited only when what it reads has grown.
    clock: usize,
    /// When each value last grew.
    pub grown: Vec<usize>,
    /// The number of the caller's objects that are reached through memory.
    pub behind: usize,
    /// The values whose sets may need merging.
    pub crowded: Vec<Var>,
    pub cast_to_pointers: FxHashSet<Var>,
    /// Whether the program makes floats of addresses.
    pub boxes_addresses: bool,
}

impl Solver<'_> {
    fn start(&mut self) {
        let world = self.pointer_to(Origin::World);
        self.escape(&[world]);
        for (id, func) in &self.program.funcs {
            for (value, data) in &func.values {
                let var = self.result.vars.of(id, value);
                match data.def {
                    Def::Const(Const::Int(number)) => {
                        self.result.numbers[var] = Some(Congruence::ZERO.plus(Congruence::exactly(number)))
                    }
                    Def::Const(Const::Address(symbol)) => {
                        self.result.targets[var] = smallvec![self.pointer_to(Origin::Global(symbol))]
                    }
                    Def::Const(_) => self.result.numbers[var] = Some(Congruence::ANY),
                    Def::Result(_) | Def::Param(_) => {}
                }
            }
        }
        for (symbol, data) in &self.program.symbols {
            let SymbolKind::Constant { addresses } = &data.kind else { continue };
            let table = self.pointer_to(Origin::Global(symbol)).object;
            for &(at, target, addend) in addresses {
                let target = shifted(&[self.pointer_to(Origin::Global(target))], Congruence::exactly(addend));
                self.write(table, Congruence::exactly(at), &target);
            }
        }
        let root = &self.program.funcs[Program::ROOT];
        for (index, &param) in root.params().iter().enumerate() {
            let var = self.result.vars.of(Program::ROOT, param);
            self.result.numbers[var] = Some(Congruence::ANY);
            if root.ty(param).is_ptr() || self.cast_to_pointers.contains(&var) {
                self.result.targets[var] = smallvec![self.pointer_to(Origin::Argument(index))];
            }
        }
    }

    pub fn pointer_to(&mut self, origin: Origin) -> Pointer {
        let PointsTo { by_origin, objects, .. } = &mut self.result;
        let is_single = match origin {
            Origin::Global(_) | Origin::Argument(_) => true,
            Origin::Behind(parent, offset) => offset.is_some() && objects[parent].is_single,
            Origin::Allocated(..) | Origin::World => false,
        };
        let data =
            || ObjectData { origin, escaped: false, is_single, contents: Default::default(), grown: 0 };
        Pointer {
            object: *by_origin.entry(origin).or_insert_with(|| objects.push(data())),
            at: Congruence::ZERO,
        }
    }

    pub fn tick(&mut self) -> usize {
        self.clock += 1;
        self.clock
    }

    pub fn add(&mut self, var: Var, targets: &[Pointer]) {
        if include(&mut self.result.targets[var], targets) {
            self.grown[var] = self.tick();
            self.crowded.push(var);
        }
    }

    pub fn add_number(&mut self, var: Var, number: Option<Congruence>) {
        let (Some(number), known) = (number, &mut self.result.numbers[var]) else { return };
        let joined = Some(known.map_or(number, |known| known.join(number)));
        if std::mem::replace(known, joined) != joined {
            self.grown[var] = self.tick();
        }
    }

    pub fn write(&mut self, object: Object, at: Congruence, targets: &[Pointer]) {
        let contents = &mut self.result.objects[object].contents;
        let is_new_pattern = at.stride != 0 && !contents.contains_key(&at);
        let crowded = is_new_pattern && contents.keys().filter(|known| known.stride != 0).count() >= PATTERNS;
        if !targets.is_empty()
            && include(contents.entry(if crowded { Congruence::ANY } else { at }).or_default(), targets)
        {
            self.result.objects[object].grown = self.tick();
        }
    }

    /// The addresses in `size` bytes at a pointer, each with its offset from there.
    pub fn read(&self, from: Pointer, size: Option<i64>) -> impl Iterator<Item = (Congruence, &Targets)> {
        let contents = self.result.objects[from.object].contents.iter();
        contents
            .map(move |(at, targets)| (at.minus(from.at), targets))
            .filter(move |(at, _)| at.meets(-7, size.unwrap_or(i64::MAX)))
    }
}
