//! Makes and frees shadows.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;

use super::route::{Shade, Space, Yields};
use super::{Done, Lineariser};
use crate::activity::{Activity, Shadow};
use crate::analysis::places::Half;
use crate::analysis::points_to::{Object, Origin};
use crate::ir::*;
use crate::refusal::{GpuLimit, Reason, demangle};
use crate::request::Mode;

/// A larger array on the stack has its shadow elsewhere.
const STACK_LIMIT: i64 = 16 << 10;

/// Where shadows live, beyond what each allocation says for itself.
pub struct Storages {
    pub globals: IndexMap<Symbol, Symbol>,
    pub sided: SecondaryMap<Object, bool>,
    pub written_on_gpu: SecondaryMap<Object, bool>,
    /// The objects whose shadows come from the primal's allocator: those that the caller may free,
    /// and those that share a free with one.
    like_primal: SecondaryMap<Object, bool>,
    /// The allocations that share a free with a buffer of the caller's, and whose shadows look alike.
    noted: SecondaryMap<Object, bool>,
    /// The objects whose spare capacity is used.
    measured: SecondaryMap<Object, bool>,
}

fn is_on_device(program: &Program, origin: Origin) -> bool {
    matches!(origin, Origin::Allocated(id, inst)
        if program[(id, inst)].op.allocates_on_device())
}

impl Storages {
    /// Adds the shadows of globals to the program.
    pub fn new(program: &mut Program, activity: &Activity) -> Self {
        let mut this = Self {
            globals: IndexMap::new(),
            sided: SecondaryMap::new(),
            written_on_gpu: SecondaryMap::new(),
            like_primal: SecondaryMap::new(),
            noted: SecondaryMap::new(),
            measured: SecondaryMap::new(),
        };
        let objects = &activity.memory.points_to.objects;
        for (object, data) in objects {
            this.sided[object] = activity.has_side_shadow(object);
            this.like_primal[object] =
                activity.shadows[object] == Shadow::Public || is_on_device(program, data.origin);
            if let (Origin::Global(symbol), Shadow::Private) = (data.origin, activity.shadows[object]) {
                let name = format!("{}.shadow", program.symbols[symbol].name);
                this.globals.insert(
                    symbol,
                    program.symbols.push(SymbolData { name, kind: SymbolKind::Shadow(symbol) }),
                );
            }
        }
        let mut frees = Vec::new();
        for (id, func, inst) in program.insts() {
            let shadowed = || {
                activity
                    .memory
                    .objects_of(id, func[inst].args[0])
                    .filter(|&object| activity.is_linked(object))
            };
            match func[inst].op {
                Op::Free(_) => frees.push(Vec::from_iter(
                    shadowed().filter(|&object| activity.shadows[object] != Shadow::Planar),
                )),
                Op::Store(_) | Op::Accumulate(..) | Op::Copy { .. } | Op::Fill(_)
                    if func.runs != Runs::Host =>
                {
                    activity
                        .memory
                        .objects_of(id, func[inst].args[0])
                        .for_each(|object| this.written_on_gpu[object] = true)
                }
                Op::Capacity => shadowed().for_each(|object| this.measured[object] = true),
                _ => {}
            }
        }
        let differ = |this: &Self, freed: &[Object]| {
            freed.iter().any(|&object| this.like_primal[object] != this.like_primal[freed[0]])
        };
        while let Some(freed) = frees.iter().find(|freed| differ(&this, freed)) {
            freed.iter().for_each(|&object| this.like_primal[object] = true);
        }
        for freed in
            frees.iter().filter(|freed| freed.iter().any(|&object| activity.holds_callers_floats(object)))
        {
            freed
                .iter()
                .for_each(|&object| this.noted[object] = activity.memory.points_to.is_allocated(object));
        }
        this
    }
}

impl Lineariser<'_, '_> {
    fn clear_shadow(&mut self, shadow: Value, bytes: Value, primal: &Place, anywhere: bool) {
        let place = self.activity.memory.shadow(primal, &[Half::Link, Half::Tangent]);
        self.b.clear(shadow, bytes, Role::Primal, Access { anywhere, ..Access::aligned(1) }, &place);
    }

    /// Each kernel clears the shadows of its own shared memory.
    pub(super) fn clear_global_shadows(&mut self) -> Done {
        for (&primal, &shadow) in &self.storages.globals {
            let SymbolData { name, kind } = &self.program.symbols[primal];
            if matches!(kind, SymbolKind::Variable { size: 0, home: Home::Shared, .. })
                && self.source.runs == Runs::Device
            {
                return Err(Reason::OnGpu(GpuLimit::OwnShared));
            }
            let &SymbolKind::Variable { size, home: home @ (Home::Host | Home::Device), .. } = kind else {
                continue;
            };
            if self.source.runs != Runs::Host {
                return Err(Reason::OnGpu(GpuLimit::Variable(demangle(name))));
            }
            let place =
                self.activity.memory.whole(self.activity.memory.points_to.object(Origin::Global(primal)));
            let (shadow, bytes) =
                (self.b.constant(Type::PTR, Const::Address(shadow), Role::Primal), self.b.index(size));
            self.clear_shadow(shadow, bytes, &place, home == Home::Device);
        }
        Ok(())
    }

    pub(super) fn alloc(&mut self, inst: Inst, storage: Storage) -> Done {
        let (data, block) = (&self.source[inst], self.source[inst].results[0]);
        let Some(object) = self.activity.memory.objects_of(self.id, block).next() else { return Ok(()) };
        if self.activity.shadows[object] == Shadow::None {
            return Ok(());
        }
        let mut args = data.args.clone();
        let bytes = match storage {
            Storage::Heap { allocator, .. } => {
                let (&first, others) = allocator.size.split_first().expect("an allocation has a size");
                let asked = others
                    .iter()
                    .fold(args[first], |product, &k| self.b.wrapping(IntOp::Mul, product, args[k]));
                let bytes = if self.storages.measured[object] {
                    self.b.value(Op::Capacity, &[block], Type::I64)
                } else {
                    asked
                };
                args[first] = bytes;
                others.iter().for_each(|&k| args[k] = self.b.index(1));
                bytes
            }
            _ => args[0],
        };
        let small = self.b.as_int(bytes).is_some_and(|bytes| bytes <= STACK_LIMIT)
            && self.source.loops_around(data.parent).next().is_none();
        if self.source.runs != Runs::Host && matches!(storage, Storage::Heap { .. }) {
            return Err(Reason::OnGpu(GpuLimit::Malloc));
        }
        let is_planar = self.activity.shadows[object] == Shadow::Planar;
        let shadow = match (storage, self.mode) {
            _ if is_planar => self.b.alloc(Storage::Planar, bytes),
            (Storage::Heap { .. }, _) if self.storages.like_primal[object] => {
                self.b.value(data.op.clone(), &args, Type::PTR)
            }
            (Storage::Stack { align }, Mode::Forward) => {
                self.b.alloc(Storage::Stack { align: align.max(8) }, bytes)
            }
            (Storage::Stack { align }, Mode::Reverse) if small && self.id == Program::ROOT => {
                self.b.alloc(Storage::Stack { align: align.max(8) }, bytes)
            }
            (Storage::Tape { .. } | Storage::Planar, _) | (_, Mode::Reverse) => {
                self.b.alloc(Storage::Tape { align: 16 }, bytes)
            }
            (Storage::Heap { .. } | Storage::Scoped, Mode::Forward) => self.b.alloc(Storage::Scoped, bytes),
        };
        if self.mode == Mode::Reverse && self.storages.noted[object] {
            self.b.inst(Op::Tape(Service::Own), &[shadow], &[]);
        }
        let anywhere = data.op.allocates_on_device();
        self.clear_shadow(shadow, bytes, &data.writes, anywhere);
        for &layer in self.activity.layers.iter().filter(|_| is_planar) {
            let start = self.b.index(0);
            let plane = self.plane(Shade::new(shadow, Space::Planar), Some(layer), start);
            self.clear_shadow(plane, bytes, &data.writes, false);
        }
        self.links.insert(block, shadow);
        Ok(())
    }

    /// Frees the planar shadows of the function's stack, which going forward nothing needs again.
    pub(super) fn leave(&mut self) {
        for &inst in self.source[Func::BODY].insts.iter().filter(|_| self.mode == Mode::Forward) {
            let data = &self.source[inst];
            if let Op::Alloc(Storage::Stack { .. }) = data.op
                && let Some(&link) = self.links.get(&data.results[0])
                && let Some((Op::Alloc(Storage::Planar), _)) = self.b.made_by(link)
            {
                self.b.inst(Op::Free(Release::Planar), &[link], &[]);
            }
        }
    }

    /// Whether a block may be one of the caller's whose shadow holds seeds or adjoints.
    fn may_lose_adjoints(&self, block: Value) -> bool {
        let mut objects = self.activity.memory.objects_of(self.id, block);
        self.mode == Mode::Reverse && objects.any(|object| self.activity.holds_callers_floats(object))
    }

    /// Runs `visit` on the shadow of a heap block, if it has one.
    fn on_shadow(
        &mut self,
        block: Value,
        mut visit: impl FnMut(&mut Self, Option<Shade>) -> Yields,
    ) -> Yields {
        let loses_adjoints = self.may_lose_adjoints(block);
        let may_be_own =
            self.activity.memory.objects_of(self.id, block).any(|object| self.storages.noted[object]);
        self.through_link(block, |this, link| {
            this.by_space(block, link, false, |this, shade| {
                if let Some(Shade { at, space: Space::Plain, .. }) = shade.filter(|_| loses_adjoints) {
                    let null = this.b.zero_like(at);
                    let mut tests = vec![this.b.compare(Predicate::NE, at, null)];
                    if may_be_own {
                        let is_own = this.b.value(Op::Tape(Service::IsOwn), &[at], Type::BOOL);
                        tests.push(this.b.not(is_own));
                    }
                    let is_callers = this.b.all(tests);
                    this.b.when(is_callers, |b| _ = b.inst(Op::Stop(Fault::BufferReplaced), &[], &[]));
                }
                visit(this, shade)
            })
        })
    }

    /// Limits the capacity of a block of the caller's to that of its shadow.
    pub(super) fn capacity(&mut self, inst: Inst) -> Done {
        let (block, points_to) = (self.source[inst].args[0], &self.activity.memory.points_to);
        let is_callers = |object: Object| self.activity.is_linked(object) && !points_to.is_allocated(object);
        if self.activity.memory.objects_of(self.id, block).any(is_callers) {
            let own = self.b.value(Op::Capacity, &[block], Type::I64);
            let limit = |this: &mut Self, shade: Option<Shade>| {
                let plain = shade.filter(|shade| shade.space == Space::Plain);
                let other = plain.map_or(own, |shade| this.b.value(Op::Capacity, &[shade.at], Type::I64));
                Ok(vec![this.b.least(own, other)])
            };
            (self.b[inst].args, self.b[inst].op) = (self.on_shadow(block, limit)?.into(), Op::Freeze);
        }
        Ok(())
    }

    pub(super) fn free(&mut self, inst: Inst, release: Release) -> Done {
        let (block, rest) = self.source[inst].args.split_first().expect("a free has a block");
        let like_primal =
            self.activity.memory.objects_of(self.id, *block).any(|object| self.storages.like_primal[object]);
        let free = |this: &mut Self, shade: Option<Shade>| {
            let Some(Shade { at, space, .. }) = shade else { return Ok(Vec::new()) };
            let (release, rest) = match (space, release, this.mode) {
                (Space::Planar, Release::Now(_) | Release::Scoped, Mode::Forward) => {
                    (Release::Planar, &[][..])
                }
                (Space::Plain, Release::Now(symbol) | Release::Deferred(symbol), Mode::Reverse)
                    if like_primal =>
                {
                    (Release::Deferred(symbol), rest)
                }
                (Space::Plain, Release::Now(_) | Release::Deferred(_), Mode::Forward) if like_primal => {
                    (release, rest)
                }
                (Space::Plain, Release::Now(_) | Release::Scoped, Mode::Forward) => {
                    (Release::Scoped, &[][..])
                }
                // The end of the request frees the others.
                _ => return Ok(Vec::new()),
            };
            this.b.inst(Op::Free(release), &[&[at], rest].concat(), &[]);
            Ok(Vec::new())
        };
        self.on_shadow(*block, free).map(drop)
    }
}
