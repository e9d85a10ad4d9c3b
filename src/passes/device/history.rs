//! Tells the host's support code which launches, copies and fills the reverse sweep may have to go back over.

use indexmap::IndexMap;

use super::outputs::is_output;
use crate::analysis::effects::overwritten;
use crate::analysis::places::{Memory, primal_class};
use crate::analysis::points_to::{Object, Origin};
use crate::analysis::threads::Threads;
use crate::ir::*;

/// How the host names memory that a kernel uses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    /// By its position among the primal ones.
    Parameter(usize),
    /// The same, for a pointer that is only counted down from, and so may lie past its allocation.
    End(usize),
    Variable(Symbol, u64),
}

/// The device's memory that a kernel uses.
#[derive(Default)]
pub struct Footprint {
    reads: IndexMap<Base, Classes>,
    /// What it reads through pointers that it finds in memory.
    reads_indirectly: Classes,
    writes: IndexMap<Base, Classes>,
    /// A write through such a pointer.
    pub lost: Option<Site>,
    shadows: IndexMap<Base, Classes>,
    /// Whether running it again gives the same, and shows nothing.
    pub is_repeatable: bool,
}

impl Footprint {
    /// `kernel` is the function of `program` that `alone` has for its root.
    pub fn new(alone: &Program, program: &Program, kernel: FuncId, memory: &Memory) -> Self {
        let (threads, root) = (Threads::new(alone), &program.funcs[kernel]);
        let params: Vec<_> = root.params().iter().copied().filter(|&param| !root.is_linear(param)).collect();
        let name = |base: Value| match (root.as_symbol(base), threads.variable(base)) {
            (None, _) => params.iter().position(|&param| param == base).map(Base::Parameter),
            (Some(symbol), Some(&SymbolKind::Variable { size, home: Home::Device, .. })) => {
                Some(Base::Variable(symbol, size))
            }
            _ => None,
        };
        let all = program.insts_from(kernel, &root[Func::BODY].insts, |_| true);
        // One object may stand for many allocations, of which the kernel may find others in memory.
        let is_fetched = |object| {
            all.iter().any(|&(id, inst)| {
                let data = &program[(id, inst)];
                !data.linear
                    && !threads.is_private(&data.reads)
                    && match data.op {
                        Op::Load(_) => points_to(memory, id, data.results[0], object),
                        _ => matches!(data.op, Op::Copy { .. }) && threads.is_private(&data.writes),
                    }
            })
        };
        let mut this = Self { is_repeatable: true, ..Self::default() };
        for &(id, inst) in &all {
            let (func, data) = (&program.funcs[id], &program[(id, inst)]);
            let bases = |k: usize| (id == kernel).then(|| threads.bases(data.args[k])).flatten();
            let element = (id == kernel).then(|| threads.element(inst)).flatten();
            let is_below = element.is_some_and(|element| {
                !element.distance.is_zero() && element.distance.terms().all(|term| term.1 < 0)
            });
            let add = |found: &mut IndexMap<Base, Classes>, bases: Vec<Value>, place: &Place| {
                for base in bases.into_iter().filter_map(name) {
                    let base = if let (Base::Parameter(position), true) = (base, is_below) {
                        Base::End(position)
                    } else {
                        base
                    };
                    found.entry(base).or_default().add(place)
                }
            };
            if data.linear {
                let is_access = !(data.reads.is_empty() && data.writes.is_empty());
                if is_access && let Some(bases) = bases(0) {
                    add(&mut this.shadows, bases, &data.reads);
                }
                continue;
            }
            if let Op::Opaque { effect, .. } = data.op {
                let is_used =
                    data.results.iter().any(|&result| func.uses_in(Func::BODY).any(|used| used == result));
                this.is_repeatable &= effect != Effect::Observe && (!is_used || data.writes.is_empty());
            }
            let (source, is_opaque) =
                (usize::from(matches!(data.op, Op::Copy { .. })), matches!(data.op, Op::Opaque { .. }));
            let is_primal = data.reads.classes().any(|class| class == primal_class(class));
            if is_primal
                && !is_opaque
                && !matches!(data.op, Op::Exit { .. })
                && !threads.is_private(&data.reads)
            {
                match bases(source) {
                    Some(bases) => add(&mut this.reads, bases, &data.reads),
                    None => this.reads_indirectly.add(&data.reads),
                }
            }
            let site = (if id == kernel { Program::ROOT } else { id }, inst);
            if !is_output(&threads, site, data)
                || !data.args.first().is_some_and(|&arg| func.ty(arg).is_ptr())
            {
                continue;
            }
            // A pointer that has passed through the stack may yet be one of the parameters.
            let given = |object| {
                params
                    .iter()
                    .copied()
                    .filter(move |&param| points_to(memory, kernel, param, object))
                    .collect::<Vec<_>>()
            };
            let objects = || {
                memory
                    .objects_of(id, data.args[0])
                    .filter(|&object| !ends_with_kernel(program, memory, object))
            };
            let found = bases(0).or_else(|| {
                objects()
                    .all(|object| !given(object).is_empty() && !is_fetched(object))
                    .then(|| objects().flat_map(given).collect())
            });
            this.lost = this.lost.or(found.is_none().then_some((id, inst)));
            // An update also depends on what it finds.
            if is_opaque || matches!(data.op, Op::Accumulate(..)) {
                add(&mut this.reads, found.clone().unwrap_or_default(), &data.writes);
            }
            add(&mut this.writes, found.unwrap_or_default(), &data.writes);
        }
        this
    }

    pub fn writes_any(&self, classes: &Classes) -> bool {
        self.writes.values().any(|own| own.iter().any(|class| classes.contains(class)))
    }

    /// Adds what it reads, and says whether any was new.
    pub fn add_reads(&self, needed: &mut Classes) -> bool {
        self.reads.values().chain([&self.reads_indirectly]).fold(false, |grew, own| needed.absorb(own) | grew)
    }

    /// Comes before a launch with these primal arguments, and gives its position in the history.
    pub fn record(&self, b: &mut Builder, args: &[Value], needed: &Classes, with_writes: bool) -> Value {
        let is_needed = |own: &Classes| own.iter().any(|class| needed.contains(class));
        let reads = self.reads.iter().filter(|read| is_needed(read.1)).map(|read| (Host::Reads, read.0));
        let writes = self.writes.keys().filter(|_| with_writes).map(|base| (Host::Writes, base));
        if is_needed(&self.reads_indirectly) {
            tell(b, Host::ReadsAny, &[]);
        }
        for (service, &base) in reads.chain(writes) {
            let named = match base {
                Base::Parameter(position) => [args[position], b.index(0)],
                Base::End(position) => {
                    let back = b.int(Type::I64, -1);
                    [b.offset(args[position], back, false), b.index(0)]
                }
                Base::Variable(symbol, bytes) => {
                    [b.constant(Type::PTR, Const::Address(symbol), Role::Primal), b.index(bytes)]
                }
            };
            tell(b, service, &named);
        }
        record(b, self.is_repeatable)
    }

    pub fn name_shadows(&self, b: &mut Builder, args: &[Value]) {
        for &base in self.shadows.keys() {
            if let Base::Parameter(position) = base {
                tell(b, Host::Shadows, &[args[position]]);
            }
        }
    }
}

fn points_to(memory: &Memory, id: FuncId, value: Value, object: Object) -> bool {
    // A link is no value of the program that was analysed.
    memory.points_to.vars.has(id, value) && memory.objects_of(id, value).any(|own| own == object)
}

fn allocation<'p>(program: &'p Program, memory: &Memory, object: Object) -> Option<&'p Op> {
    let Origin::Allocated(id, inst) = memory.points_to.objects[object].origin else { return None };
    Some(&program[(id, inst)].op)
}

fn ends_with_kernel(program: &Program, memory: &Memory, object: Object) -> bool {
    match memory.points_to.objects[object].origin {
        Origin::Global(symbol) => {
            matches!(program.symbols[symbol].kind, SymbolKind::Variable { home: Home::Shared, .. })
        }
        _ => matches!(allocation(program, memory, object), Some(Op::Alloc(Storage::Stack { .. }))),
    }
}

pub fn tell(b: &mut Builder, service: Host, args: &[Value]) -> Inst {
    b.inst(Op::Gpu(Gpu::Host(service)), args, &[])
}

fn record(b: &mut Builder, is_repeatable: bool) -> Value {
    let is_repeatable = b.bool(is_repeatable);
    b.value(Op::Gpu(Gpu::Host(Host::Record)), &[is_repeatable], Type::I64)
}

/// Whether an instruction of the host copies or fills primal memory, perhaps on a device.
pub fn transfers(data: &InstData) -> bool {
    matches!(data.op, Op::Copy { access, .. } | Op::Fill(access) if access.anywhere)
        && data.writes.classes().all(|class| class == primal_class(class))
}

/// Comes before any other instruction of the host, with what the history must know of it.
pub fn announce(b: &mut Builder, (id, inst): Site, program: &Program, memory: &Memory, needed: &Classes) {
    let data = b[inst].clone();
    let can_reach_gpu = |object| match allocation(program, memory, object) {
        Some(op) => op.allocates_on_device(),
        None => !matches!(memory.points_to.objects[object].origin, Origin::Global(_)),
    };
    let reaches = |&address: &Value| {
        memory.points_to.vars.has(id, address) && memory.objects_of(id, address).any(can_reach_gpu)
    };
    match data.op {
        Op::Gpu(Gpu::Move(_)) => {
            data.args[..2].iter().for_each(|&shadow| _ = tell(b, Host::Shadows, &[shadow]))
        }
        _ if data.linear || !overwritten(&data).is_some_and(|place| needed.touches(place)) => {}
        _ if transfers(&data) => _ = record(b, true),
        Op::Opaque { effect, .. } => {
            let mask = if let Effect::Write(mask) = effect { mask } else { u64::MAX };
            let written = data
                .args
                .iter()
                .zip(0..64)
                .filter(|&(&arg, k)| mask >> k & 1 != 0 && b.ty(arg).is_ptr())
                .map(|pair| *pair.0);
            Vec::from_iter(written.filter(reaches))
                .into_iter()
                .for_each(|address| _ = tell(b, Host::Clobbers, &[address]));
        }
        Op::Store(_) | Op::Copy { .. } | Op::Fill(_) if reaches(&data.args[0]) => {
            _ = tell(b, Host::Stores, &data.args[..1])
        }
        _ => {}
    }
}
