//! The forward half: a linearised function without its tangents, saving what the plan says, and
//! keeping alive the memory that the reverse half reads.

use super::Context;
use super::tape::Cursor;
use crate::ir::*;
use crate::tbr::Key;

const RECORDS: Storage = Storage::Tape { align: 8 };

struct Forward<'a, 'f> {
    context: &'a Context<'a>,
    id: FuncId,
    source: &'a Func,
    b: Builder<'f>,
    records: Records<'a>,
}

/// The records that the reverse code in the root finds on the stack.
#[derive(Default)]
pub struct Records<'a> {
    pub own: Option<Value>,
    pub of_fused: Vec<(Inst, Cursor<'a>)>,
}

/// Rewrites a copy of the linearised function.
pub fn sweep<'a>(context: &'a Context, id: FuncId, func: &mut Func) -> Records<'a> {
    let (source, records) = (&context.linear.funcs[id], Records::default());
    let mut this = Forward { context, id, source, b: Builder::new(func), records };
    this.b[Func::BODY].params = this.primal(this.source.params());
    this.b[Func::BODY].yields = this.primal(this.source.returns());
    let mut base = None;
    this.region(Func::BODY, |b| {
        let record = context.layout.record(id, Func::BODY)?;
        let size = b.index(record.size);
        let own = if id == Program::ROOT {
            b.alloc(Storage::Stack { align: 8 }, size)
        } else {
            b.add_param(Func::BODY, Type::PTR, Role::Primal)
        };
        Some(Cursor::single(record, *base.insert(own)))
    });
    Records { own: base, ..this.records }
}

impl<'a> Forward<'a, '_> {
    fn primal<C: FromIterator<Value>>(&self, values: &[Value]) -> C {
        values.iter().copied().filter(|&value| !self.source.is_linear(value)).collect()
    }

    fn save(&mut self, values: &[Value], cursor: Option<Cursor>) {
        for (&value, cursor) in values
            .iter()
            .filter_map(|value| Some((value, cursor.filter(|cursor| cursor.has(Key::Value(*value)))?)))
        {
            cursor.write(&mut self.b, Key::Value(value), value);
        }
    }

    /// `open` finds the record of the region.
    fn region(&mut self, region: Region, open: impl FnOnce(&mut Builder) -> Option<Cursor<'a>>) {
        let outer = self.b.region;
        let insts = self.b.reopen(region);
        let cursor = open(&mut self.b);
        self.save(&self.source[region].params, cursor);
        for inst in insts.into_iter().filter(|&inst| !self.source[inst].linear) {
            self.b.loc = self.source[inst].loc;
            self.inst(inst, cursor);
            self.save(&self.source[inst].results, cursor);
        }
        self.b.region = outer;
    }

    fn inst(&mut self, inst: Inst, cursor: Option<Cursor<'a>>) {
        let (source, data) = (self.source, &self.source[inst]);
        let is_kept = self.context.plan.kept.touches(&data.writes);
        match data.op {
            Op::If => {
                self.b.retain_results(inst, |result| !source.is_linear(result));
                data.regions.iter().for_each(|&side| self.region(side, |_| cursor));
            }
            Op::For | Op::While => return self.repeat(inst, cursor),
            Op::Call { callee, .. } => {
                (self.b[inst].args, self.b[inst].results) =
                    (self.primal(&data.args), self.primal(&data.results));
                if let (Some(record), Some(cursor)) = (self.context.layout.record(callee, Func::BODY), cursor)
                {
                    let base = if cursor.has(Key::Callee(inst)) {
                        cursor.address(&mut self.b, Key::Callee(inst))
                    } else {
                        let size = self.b.index(record.size);
                        let base = self.b.alloc(RECORDS, size);
                        cursor.write(&mut self.b, Key::Address(inst), base);
                        base
                    };
                    self.b[inst].args.push(base);
                }
            }
            // The tape of a derivative inside this one lasts as long as our own.
            Op::Opaque { effect: Effect::TapeScope, .. } | Op::Free(Release::Scoped) => return,
            Op::Free(Release::Now(deallocator)) if is_kept => {
                self.b[inst].op = Op::Free(Release::Deferred(deallocator))
            }
            Op::Alloc(Storage::Stack { align }) if is_kept => {
                let lasts = self.id == Program::ROOT
                    && source.as_int(data.args[0]).is_some()
                    && source.loops_around(data.parent).next().is_none();
                if !lasts {
                    self.b[inst].op = Op::Alloc(Storage::Tape { align });
                }
            }
            _ => {}
        }
        self.b.keep(inst);
    }

    fn repeat(&mut self, inst: Inst, cursor: Option<Cursor<'a>>) {
        let (source, body) = (self.source, self.source[inst].regions[0]);
        self.b.retain_carried(inst, |carried| !source.is_linear(carried.param));
        let record = self.context.layout.record(self.id, body);
        if let Some(record) = record.filter(|_| self.context.plan.fusion.has(self.id, inst)) {
            let size = self.b.index(record.size);
            let own = Cursor::single(record, self.b.alloc(Storage::Stack { align: 8 }, size));
            self.records.of_fused.push((inst, own));
            self.region(body, |_| Some(own));
            return self.b.keep(inst);
        }
        let (Some(record), Some(cursor)) = (record, cursor) else {
            self.region(body, |_| None);
            return self.b.keep(inst);
        };
        let records = if source[inst].op == Op::For {
            let count = source.trips(inst);
            let size = self.b.times(count, record.size);
            let records = self.b.alloc(RECORDS, size);
            self.region(body, |b| Some(Cursor::iteration(b, record, records, source[body].params[0], count)));
            records
        } else {
            let none = self.b.zero(Type::PTR);
            let (previous, last) = self.b.carry(inst, none);
            self.region(body, |b| {
                let size = b.index(record.size);
                let base = b.alloc(RECORDS, size);
                b[body].yields.push(base);
                let own = Cursor::single(record, base);
                own.write(b, Key::Previous, previous);
                Some(own)
            });
            last
        };
        self.b.keep(inst);
        cursor.write(&mut self.b, Key::Address(inst), records);
    }
}
