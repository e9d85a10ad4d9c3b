//! Lays out the tape: one record for each call of a function, and for each iteration of a loop.
//!
//! A counted loop takes the records of all its iterations at once. Another takes them one by one,
//! each with the address of the one before. Either way, the record around the loop holds the
//! address of its records, and a caller's record holds its callee's. The tape is thus ordinary
//! memory, and a reverse derivative can be differentiated like any program.

use cranelift_entity::EntitySet;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Plan;
use crate::analysis::calls::Cycles;
use crate::ir::*;

/// What a slot of a record holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Value(Value),
    /// The address of a loop's records, or of a callee's where that is not inside this one.
    Address(Inst),
    /// A callee's whole record.
    Callee(Inst),
    /// The address of the record of the iteration before.
    Previous,
}

#[derive(Clone, Debug)]
pub struct Slot {
    pub offset: u64,
    pub size: u64,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub slots: IndexMap<Key, Slot>,
    pub size: u64,
    /// Whether each slot is an array of its own over the iterations, which vectorises better.
    pub in_columns: bool,
}

/// The record of each function's and each loop's body, where it is not empty.
pub struct Layout(FxHashMap<(FuncId, Region), Record>);

/// The body of the loop, or else of the function, that a region belongs to.
fn scope(func: &Func, region: Region) -> Region {
    func.loops_around(region).next().unwrap_or(Func::BODY)
}

impl Layout {
    /// Gives each slot a class of memory. Columns are allowed only on request, since the offset of
    /// one is not a constant, and an analysis of the derivative could not tell them apart.
    pub fn new(program: &mut Program, plan: &Plan, columns: bool) -> Self {
        let cycles = Cycles::new(program);
        let mut taped = EntitySet::new();
        for group in &cycles.groups {
            let saves = |&id: &FuncId| {
                !plan.funcs[id].saved.is_empty()
                    || program.calls(id).any(|(_, callee)| taped.contains(callee))
            };
            if group.iter().any(saves) {
                taped.extend(group.iter().copied());
            }
        }

        let mut this = Self(FxHashMap::default());
        let mut of_loops = Vec::new();
        for &id in cycles.groups.iter().flatten() {
            let func = &program.funcs[id];
            let mut keys = IndexMap::<Region, Vec<Key>>::new();
            for &value in &plan.funcs[id].saved {
                keys.entry(scope(func, func.home(value).expect("constants are not saved")))
                    .or_default()
                    .push(Key::Value(value));
            }
            for inst in func.walk().into_iter().rev() {
                let (data, around) = (&func[inst], scope(func, func[inst].parent));
                let key = match data.op {
                    // A record cannot hold itself.
                    Op::Call { callee, .. }
                        if taped.contains(callee)
                            && around == Func::BODY
                            && cycles.is_recursive(id, callee) =>
                    {
                        Key::Address(inst)
                    }
                    Op::Call { callee, .. } if taped.contains(callee) => Key::Callee(inst),
                    _ if plan.fusion.has(id, inst) => continue,
                    Op::For | Op::While if let Some(inner) = keys.get_mut(&data.regions[0]) => {
                        inner.extend((data.op == Op::While).then_some(Key::Previous));
                        Key::Address(inst)
                    }
                    _ => continue,
                };
                keys.entry(around).or_default().push(key);
            }
            let own = keys.shift_remove(&Func::BODY);
            own.into_iter().for_each(|own| this.arrange(program, (id, Func::BODY), own, false));
            of_loops.extend(keys.into_iter().map(|(body, keys)| ((id, body), keys)));
        }
        for ((id, body), keys) in of_loops {
            let func = &program.funcs[id];
            let innermost = func[body].owner.is_some_and(|owner| func.is_innermost(owner));
            let in_columns = columns
                && innermost
                && plan.fusion.around(id, func, body) != Some(body)
                && !keys.contains(&Key::Previous);
            this.arrange(program, (id, body), keys, in_columns);
        }
        this
    }

    fn arrange(
        &mut self,
        program: &mut Program,
        (id, body): (FuncId, Region),
        keys: Vec<Key>,
        in_columns: bool,
    ) {
        let func = &program.funcs[id];
        let size = |key: Key| match key {
            Key::Value(value) => func.ty(value).stride(),
            Key::Callee(call) if let Op::Call { callee, .. } = func[call].op => {
                self.0[&(callee, Func::BODY)].size.next_multiple_of(8)
            }
            _ => Type::PTR.size(),
        };
        let mut sizes: Vec<_> = keys.into_iter().map(|key| (key, size(key))).collect();
        sizes.sort_by_key(|&(_, size)| std::cmp::Reverse(size.min(8)));
        let (mut record, align) = (Record { in_columns, ..Record::default() }, sizes[0].1.min(8));
        for (key, size) in sizes {
            record.slots.insert(
                key,
                Slot { offset: record.size, size, place: Place::from_iter([program.new_class()]) },
            );
            record.size += size;
        }
        record.size = if in_columns { record.size } else { record.size.next_multiple_of(align) };
        self.0.insert((id, body), record);
    }

    pub fn record(&self, id: FuncId, body: Region) -> Option<&Record> {
        self.0.get(&(id, body))
    }
}
