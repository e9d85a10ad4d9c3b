//! Makes and frees shadows.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;

use super::route::{Shade, Space};
use super::{Done, Lineariser};
use crate::activity::{Activity, Shadow};
use crate::analysis::places::Half;
use crate::analysis::points_to::{Object, Origin};
use crate::ir::*;
use crate::refusal::{Reason, Refusal};
use crate::request::Mode;

/// A larger array on the stack has its shadow elsewhere.
const STACK_LIMIT: i64 = 16 << 10;

/// Where shadows live, beyond what each allocation says for itself.
pub struct Storages {
    pub globals: IndexMap<Symbol, Symbol>,
    pub sided: SecondaryMap<Object, bool>,
    /// The objects whose shadows come from the primal's allocator: those that the caller may free,
    /// and those that share a free with one.
    like_primal: SecondaryMap<Object, bool>,
    /// The objects whose spare capacity is used.
    measured: SecondaryMap<Object, bool>,
}

impl Storages {
    /// Adds the shadows of globals to the program.
    pub fn new(program: &mut Program, activity: &Activity) -> Result<Self, Refusal> {
        let mut this = Self {
            globals: IndexMap::new(),
            sided: SecondaryMap::new(),
            like_primal: SecondaryMap::new(),
            measured: SecondaryMap::new(),
        };
        let objects = &activity.memory.points_to.objects;
        for (object, data) in objects {
            this.sided[object] = activity.has_side_shadow(object);
            this.like_primal[object] = activity.shadows[object] == Shadow::Public;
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
                Op::Capacity
                    if shadowed().any(|object| !matches!(objects[object].origin, Origin::Allocated(..))) =>
                {
                    return Err(activity.refuse(
                        Reason::Unsupported("a `realloc` of the caller's memory".into()),
                        (id, inst),
                    ));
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
        Ok(this)
    }
}

impl Lineariser<'_, '_> {
    fn clear_shadow(&mut self, shadow: Value, bytes: Value, primal: &Place) {
        let place = self.activity.memory.shadow(primal, &[Half::Link, Half::Tangent]);
        self.b.clear(shadow, bytes, Role::Primal, Access::aligned(1), &place);
    }

    pub(super) fn clear_global_shadows(&mut self) {
        for (&primal, &shadow) in &self.storages.globals {
            let SymbolKind::Variable { size, .. } = self.program.symbols[primal].kind else { continue };
            let place =
                self.activity.memory.whole(self.activity.memory.points_to.object(Origin::Global(primal)));
            let (shadow, bytes) =
                (self.b.constant(Type::PTR, Const::Address(shadow), Role::Primal), self.b.index(size));
            self.clear_shadow(shadow, bytes, &place);
        }
    }

    pub(super) fn alloc(&mut self, inst: Inst, storage: Storage) {
        let (data, block) = (&self.source[inst], self.source[inst].results[0]);
        let Some(object) = self.activity.memory.objects_of(self.id, block).next() else { return };
        if self.activity.shadows[object] == Shadow::None {
            return;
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
        self.clear_shadow(shadow, bytes, &data.writes);
        for &layer in self.activity.layers.iter().filter(|_| is_planar) {
            let start = self.b.index(0);
            let plane = self.plane(Shade { at: shadow, space: Space::Planar }, Some(layer), start);
            self.clear_shadow(plane, bytes, &data.writes);
        }
        self.links.insert(block, shadow);
    }

    pub(super) fn free(&mut self, inst: Inst, release: Release) -> Done {
        let data = &self.source[inst];
        let like_primal = self
            .activity
            .memory
            .objects_of(self.id, data.args[0])
            .any(|object| self.storages.like_primal[object]);
        let (release, rest) = match (release, self.mode) {
            (Release::Now(symbol) | Release::Deferred(symbol), Mode::Reverse) if like_primal => {
                (Release::Deferred(symbol), &data.args[1..])
            }
            (Release::Now(_) | Release::Deferred(_), Mode::Forward) if like_primal => {
                (release, &data.args[1..])
            }
            (Release::Now(_) | Release::Scoped, Mode::Forward) => (Release::Scoped, &[][..]),
            // The end of the request frees the others.
            _ => return Ok(()),
        };
        let loses_adjoints = self.mode == Mode::Reverse
            && self
                .activity
                .memory
                .objects_of(self.id, data.args[0])
                .any(|object| self.activity.holds_callers_floats(object));
        let free = |this: &mut Self, shadow: Option<Value>| {
            let Some(shadow) = shadow else { return Ok(Vec::new()) };
            let is_plain = this.is_plain(data.args[0], false);
            this.b.when(is_plain, |b| {
                if loses_adjoints {
                    let null = b.zero_like(shadow);
                    let exists = b.compare(Predicate::NE, shadow, null);
                    b.when(exists, |b| _ = b.inst(Op::Stop(Fault::BufferReplaced), &[], &[]));
                }
                b.inst(Op::Free(release), &[&[shadow], rest].concat(), &[]);
            });
            Ok(Vec::new())
        };
        self.through_link(data.args[0], free).map(drop)
    }
}
