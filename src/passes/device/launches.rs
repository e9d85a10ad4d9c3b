//! Makes each launch of a linearised kernel into a launch of its primal, and a pullback that launches its reverse.
//!
//! The reverse kernel runs again what it needs of the primal, on the memory that the launch found.
//! So nothing passes from one kernel to the other, and the host only has to bring that memory back.

use indexmap::IndexMap;

use super::history::{self, Footprint, tell};
use super::replay::Replayer;
use super::state::Outputs;
use super::{barriers, outputs, parts, rivals};
use crate::analysis::places::{Memory, primal_class};
use crate::analysis::threads::Threads;
use crate::ir::*;
use crate::options::Options;
use crate::refusal::{GpuLimit, Reason, Refusal};

struct Kernel {
    primal: FuncId,
    reverse: Option<Reverse>,
    footprint: Footprint,
}

/// A kernel that takes the primal's arguments, whether shadows may overlap, and a pointer for each adjoint.
struct Reverse {
    id: FuncId,
    reads: Classes,
    /// Whether it makes some of the primal's writes again.
    writes: bool,
    /// The positions of the shadows that must not overlap, and whether they may be equal.
    rivals: IndexMap<[usize; 2], bool>,
}

/// Has a program that drives a GPU start its history.
pub fn open(program: &mut Program, options: &Options) {
    if program.funcs[Program::ROOT].runs != Runs::Host || !program.uses_gpu() {
        return;
    }
    for func in program.funcs.values_mut().filter(|func| func.runs == Runs::Host) {
        let named = func.insts.values_mut().filter(|data| data.op == Op::Tape(Service::Budget));
        named.for_each(|data| data.op = Op::Gpu(Gpu::Host(Host::Budget)));
    }
    let mut b = Builder::new(&mut program.funcs[Program::ROOT]);
    let (insts, budget) = (b.reopen(Func::BODY), b.index(options.tape_budget.unwrap_or(0)));
    tell(&mut b, Host::Open, &[budget]);
    b.keep_all(insts);
}

pub fn reverse_launches(program: &mut Program, memory: &Memory, options: &Options) -> Result<(), Refusal> {
    let (linear, mut kernels) = (program.uses_gpu().then(|| program.clone()), IndexMap::new());
    let Some(linear) = &linear else { return Ok(()) };
    for id in linear.reached().into_iter().filter(|&id| linear.funcs[id].runs == Runs::Kernel) {
        kernels.insert(id, Kernel::new(program, id, memory, options)?);
    }
    let needed = needed(linear, &kernels);
    for id in linear.reached().into_iter().filter(|&id| linear.funcs[id].runs == Runs::Host) {
        let (mut func, mut lost) = (linear.funcs[id].clone(), None);
        Builder::new(&mut func).rewrite(Func::BODY, &mut |b, inst| match b[inst].op {
            Op::Call { callee, .. } if let Some(kernel) = kernels.get(&callee) => {
                lost = lost
                    .or(kernel.footprint.lost.filter(|&site| {
                        needed.touches(&linear[site].writes) || kernel.lists_writes(&needed)
                    }));
                kernel.launch(b, program, inst, &needed)
            }
            _ => {
                if needed.iter().next().is_some() {
                    history::announce(b, (id, inst), linear, memory, &needed);
                }
                b.keep(inst)
            }
        });
        if let Some(site) = lost {
            return Err(linear.refuse(Reason::OnGpu(GpuLimit::FoundPointer), site.0, linear[site].loc));
        }
        program.funcs[id] = func;
    }
    Ok(())
}

/// The primal memory that reverse kernels read, and all from which a replay makes that.
fn needed(linear: &Program, kernels: &IndexMap<FuncId, Kernel>) -> Classes {
    let mut needed = Classes::default();
    kernels.values().flat_map(|kernel| &kernel.reverse).for_each(|reverse| _ = needed.absorb(&reverse.reads));
    let transfers: Vec<_> =
        linear.insts().map(|(_, func, inst)| &func[inst]).filter(|data| history::transfers(data)).collect();
    loop {
        let before = needed.iter().count();
        for kernel in kernels.values() {
            if kernel.lists_writes(&needed) {
                kernel.footprint.add_reads(&mut needed);
            }
        }
        for data in &transfers {
            if needed.touches(&data.writes) {
                needed.add(&data.reads);
            }
        }
        if needed.iter().count() == before {
            return needed;
        }
    }
}

impl Kernel {
    fn new(program: &mut Program, id: FuncId, memory: &Memory, options: &Options) -> Result<Self, Refusal> {
        let mut linear = program.rooted_at(program.funcs[id].clone());
        let (footprint, mut replayer) = (
            Footprint::new(&linear, program, id, memory),
            Replayer::new(&mut linear, memory, options, Outputs::Restored),
        );
        let mut primal = linear.clone();
        let mut reverse = None;
        if linear.insts().any(|(_, func, inst)| func[inst].linear) {
            let unread = outputs::unread(&linear);
            super::overlap::check(&mut primal, &unread.claims, Fault::ArraysOverlap);
            reverse = Some(Reverse::new(program, linear, &unread, &mut replayer)?);
        }
        primal.classes = program.classes;
        let primal = program.adopt(replayer.with_local_tape(parts::primal(&primal)));
        Ok(Self { primal, reverse, footprint })
    }

    /// Whether its writes may be made again.
    fn lists_writes(&self, needed: &Classes) -> bool {
        self.footprint.writes_any(needed) || self.reverse.as_ref().is_some_and(|reverse| reverse.writes)
    }

    fn launch(&self, b: &mut Builder, program: &mut Program, inst: Inst, needed: &Classes) {
        let (tangents, args): (Vec<_>, Vec<_>) = b[inst].args.iter().partition(|&&arg| b.is_linear(arg));
        let recalls = self.reverse.as_ref().is_some_and(|reverse| reverse.reads.iter().next().is_some());
        if needed.iter().next().is_some() {
            self.footprint.name_shadows(b, &args);
        }
        let position = (recalls || self.lists_writes(needed))
            .then(|| self.footprint.record(b, &args, needed, self.lists_writes(needed)));
        (b[inst].op, b[inst].args) = (Op::Call { callee: self.primal, site: None }, args[..].into());
        b.keep(inst);
        if let Some(reverse) = &self.reverse {
            let position = Vec::from_iter(position.filter(|_| recalls));
            let pullback = reverse.pullback(program, b, &position, &args, &tangents);
            let inst =
                b.inst(Op::Pullback(program.funcs.push(pullback)), &[position, args, tangents].concat(), &[]);
            b[inst].linear = true;
        }
    }
}

impl Reverse {
    fn new(
        program: &mut Program,
        mut linear: Program,
        unread: &outputs::Unread,
        replayer: &mut Replayer,
    ) -> Result<Self, Refusal> {
        barriers::mirror(&mut linear)?;
        let root = &mut linear.funcs[Program::ROOT];
        let crowded = root.add_param(Func::BODY, Type::BOOL, Role::Primal);
        let params: Vec<_> = root.params().iter().copied().filter(|&param| !root.is_linear(param)).collect();
        let mut rivals = IndexMap::new();
        for claim in rivals::settle(&mut linear, Some(crowded), &[]) {
            let mut pair = claim.sides.map(|side| {
                params.iter().position(|&param| param == side.base).expect("claims are on parameters")
            });
            pair.sort_unstable();
            *rivals.entry(pair).or_insert(true) &= claim.may_be_one;
        }
        let needed = parts::without(&linear, &unread.writes);
        let (threads, mut reads) = (Threads::new(&needed), Classes::default());
        for (id, func, inst) in needed.insts().filter(|&(_, func, inst)| !func[inst].linear) {
            let data = &func[inst];
            if matches!(
                data.op,
                Op::Opaque { effect: Effect::Observe | Effect::Write(_) | Effect::Unknown, .. }
            ) && !data.results.is_empty()
            {
                return Err(needed.refuse(Reason::OnGpu(GpuLimit::Unrepeatable), id, data.loc));
            }
            let is_shared =
                || id == Program::ROOT && matches!(data.op, Op::Load(_)) && threads.is_in_shared(inst);
            if !threads.is_private(&data.reads) && !is_shared() {
                data.reads
                    .classes()
                    .filter(|&class| class == primal_class(class))
                    .for_each(|class| reads.insert(class));
            }
        }
        let mut reverse = replayer.reverse(needed.clone());
        super::finish(&mut reverse)?;
        program.visible.insert(reverse.classes - 1);
        Ok(Self { id: program.adopt(reverse), reads, writes: !unread.is_everything, rivals })
    }

    /// The function of the host that launches it, and fetches the adjoints of the arguments.
    fn pullback(
        &self,
        program: &mut Program,
        source: &Func,
        position: &[Value],
        args: &[Value],
        tangents: &[Value],
    ) -> Func {
        let (mut func, place) = (source.sibling("launch"), Place::from_iter([program.new_class()]));
        let mut b = Builder::new(&mut func);
        let (position, args) =
            (parts::params_like(&mut b, source, position), parts::params_like(&mut b, source, args));
        for position in position {
            let writes = b.bool(self.writes);
            tell(&mut b, Host::Recall, &[position, writes]);
        }
        let mut crowded = b.bool(false);
        for (pair, &may_be_one) in &self.rivals {
            let [p, q] = pair.map(|position| args[position]);
            let together = b.value(Op::Gpu(Gpu::Host(Host::Together)), &[p, q], Type::BOOL);
            let differ = may_be_one.then(|| b.compare(Predicate::NE, p, q));
            let meet = b.all(differ.into_iter().chain([together]));
            crowded = b.wrapping(IntOp::Or, crowded, meet);
        }
        let stride = tangents.iter().map(|&tangent| source.ty(tangent).stride()).fold(8, u64::max);
        let (bytes, offsets) =
            (b.index(stride * tangents.len() as u64), (0..).map(|position| position * stride));
        let sums = b.value(Op::Gpu(Gpu::Host(Host::Borrow)), &[bytes], Type::PTR);
        let cells =
            Vec::from_iter(offsets.clone().take(tangents.len()).map(|offset| b.offset_by(sums, offset)));
        b.inst(Op::Call { callee: self.id, site: None }, &[args, vec![crowded], cells].concat(), &[]);
        let fetched = b.alloc(Storage::Stack { align: 8 }, bytes);
        b.write(Op::Gpu(Gpu::Host(Host::Collect)), &[fetched, sums, bytes], &place);
        let adjoint = |(&tangent, offset): (&Value, u64)| {
            let from = b.offset_by(fetched, offset);
            b.load(from, source.ty(tangent), source[tangent].role, Access::aligned(8), &place)
        };
        func[Func::BODY].yields = Vec::from_iter(tangents.iter().zip(offsets).map(adjoint));
        func
    }
}
