//! Emits the loop that runs statements from a table.
//!
//! A row holds the statement's group, a field for each operand that is not fixed, and one for each
//! output. A field is a number or an offset in the frame. All operands are read before any output is written.

use std::ops::Range;

use super::frame::{self, Frame};
use super::shape::{Site, number};
use super::statements::{Group, Statement, Statements};
use crate::ir::*;

/// The type of a group's index, and of an offset.
const FIELD: Type = Type::I32;

pub struct Places {
    pub frame: Place,
    pub table: Place,
}

struct Emitter<'a> {
    statements: &'a Statements<'a>,
    places: &'a Places,
    frame: Value,
}

/// Appends the loop in place of the statements, whose instructions no region lists. Gives the
/// contents of `table`.
pub fn table_loop(b: &mut Builder, statements: &Statements, table: Symbol, places: &Places) -> Vec<u8> {
    let mut frame = Frame::default();
    let inputs: Vec<_> =
        statements.inputs.iter().map(|&input| (input, frame.add(input, b.ty(input)))).collect();
    let mut rows = Vec::new();
    statements.list.iter().for_each(|statement| add_row(b, statements, statement, &mut frame, &mut rows));

    let storage = Storage::Stack { align: frame::ALIGNMENT as u32 };
    let this = Emitter { statements, places, frame: at_start(b, storage, frame.size) };
    for (input, offset) in inputs {
        let to = b.offset_by(this.frame, offset);
        this.store(b, to, input);
    }
    let (body, _) = b.new_body();
    let row = b.add_param(body, Type::PTR, Role::Primal);
    b[body].yields = b.within(body, |b| {
        let mut cursor = row;
        let group = this.field(b, &mut cursor, FIELD, Role::Primal);
        this.dispatch(b, group, 0..statements.groups.len(), cursor)
    });
    let args =
        [b.index(statements.list.len() as u64), b.constant(Type::PTR, Const::Address(table), Role::Primal)];
    b.control(Op::For, &args, &[body]);

    let region = b.region;
    for (position, value) in b[region].yields.clone().into_iter().enumerate() {
        if let Some(offset) = frame.offset(value) {
            let from = b.offset_by(this.frame, offset);
            b[region].yields[position] = this.load(b, from, value);
        }
    }
    rows
}

/// Allocates once for the whole function.
fn at_start(b: &mut Builder, storage: Storage, bytes: u64) -> Value {
    let bytes = b.index(bytes);
    let address = b.within(Func::BODY, |b| b.alloc(storage, bytes));
    b[Func::BODY].insts.rotate_right(1);
    address
}

fn add_row(
    func: &Func,
    statements: &Statements,
    statement: &Statement,
    frame: &mut Frame,
    rows: &mut Vec<u8>,
) {
    let mut put = |bits: u64, ty: Type| rows.extend(&bits.to_le_bytes()[..ty.size() as usize]);
    put(statement.group as u64, FIELD);
    let operands = statement.ports.operands.iter().zip(&statements.groups[statement.group].is_fixed);
    for (&operand, _) in operands.filter(|operand| !operand.1) {
        match number(func, operand) {
            Some(bits) => put(bits, func.ty(operand)),
            None => put(frame.offset(operand).expect("an operand is alive"), FIELD),
        }
        if (1..=statement.range.end).contains(&statements.live_until[operand]) {
            frame.remove(operand, func.ty(operand));
        }
    }
    statement.ports.outputs.iter().for_each(|&output| put(frame.add(output, func.ty(output)), FIELD));
}

impl Emitter<'_> {
    /// Runs the code of one of some groups, and gives the address of the next row. Processors predict
    /// these tests better than one jump through a table, and common groups pass the fewest.
    fn dispatch(&self, b: &mut Builder, group: Value, among: Range<usize>, cursor: Value) -> Vec<Value> {
        let groups = &self.statements.groups[among.clone()];
        if let [only] = groups {
            return vec![self.group(b, only, cursor)];
        }
        let mut half = groups.iter().map(|group| group.members.len()).sum::<usize>() / 2;
        let early =
            groups.iter().map_while(|group| half.checked_sub(group.members.len()).map(|rest| half = rest));
        let middle = among.start + early.count().max(1);
        let bound = b.int(FIELD, middle as i64);
        let is_early = b.compare(Predicate::LT, group, bound);
        let side = |among| move |b: &mut Builder| self.dispatch(b, group, among, cursor);
        b.if_else(is_early, side(among.start..middle), side(middle..among.end)).to_vec()
    }

    /// Has the instructions of a group's first member stand for them all.
    fn group(&self, b: &mut Builder, group: &Group, mut cursor: Value) -> Value {
        let first = &self.statements.list[group.members[0]];
        self.widen_places(b, group);
        let mut operands = first.ports.operands.clone();
        for (operand, _) in operands.iter_mut().zip(&group.is_fixed).filter(|operand| !operand.1) {
            let (ty, role) = (b.ty(*operand), b[*operand].role);
            *operand = if number(b, *operand).is_some() {
                self.field(b, &mut cursor, ty, role)
            } else {
                let from = self.slot(b, &mut cursor);
                self.load(b, from, *operand)
            };
        }
        for &(site, index) in &group.sites {
            match site {
                Site::Arg(inst, position) => b[inst].args[position] = operands[index],
                Site::Yield(region, position) => b[region].yields[position] = operands[index],
            }
        }
        self.insts(first).iter().for_each(|&inst| b.keep(inst));
        for &output in &first.ports.outputs {
            let to = self.slot(b, &mut cursor);
            self.store(b, to, output);
        }
        cursor
    }

    fn insts(&self, statement: &Statement) -> &[Inst] {
        &self.statements.insts[statement.range.clone()]
    }

    /// Makes a group's first member touch the memory of them all.
    fn widen_places(&self, func: &mut Func, group: &Group) {
        let accesses = |member: usize| {
            let with_inner = |&inst: &Inst| {
                let inner = func[inst].regions.iter().flat_map(|&region| func.walk_region(region));
                std::iter::once(inst).chain(inner)
            };
            let all = self.insts(&self.statements.list[member]).iter().flat_map(with_inner);
            all.filter(|&inst| !func[inst].reads.is_empty() || !func[inst].writes.is_empty())
        };
        let mut touched: Vec<_> =
            accesses(group.members[0]).map(|inst| (inst, <[Classes; 2]>::default())).collect();
        for &member in &group.members {
            for (inst, (_, [reads, writes])) in accesses(member).zip(&mut touched) {
                reads.add(&func[inst].reads);
                writes.add(&func[inst].writes);
            }
        }
        for (inst, [reads, writes]) in touched {
            (func[inst].reads, func[inst].writes) = (reads.iter().collect(), writes.iter().collect());
        }
    }

    /// Reads a field, and moves past it.
    fn field(&self, b: &mut Builder, cursor: &mut Value, ty: Type, role: Role) -> Value {
        let value = b.load(*cursor, ty, role, Access::aligned(FIELD.size()), &self.places.table);
        *cursor = b.offset_by(*cursor, ty.size());
        value
    }

    /// Reads a field, as an address in the frame.
    fn slot(&self, b: &mut Builder, cursor: &mut Value) -> Value {
        let offset = self.field(b, cursor, FIELD, Role::Primal);
        let offset = b.cast(Cast::ZExt, offset, Type::I64);
        b.offset(self.frame, offset, true)
    }

    fn load(&self, b: &mut Builder, from: Value, like: Value) -> Value {
        let (ty, role) = (b.ty(like), b[like].role);
        b.load(from, ty, role, frame::access(ty), &self.places.frame)
    }

    fn store(&self, b: &mut Builder, to: Value, value: Value) {
        b.store(to, value, frame::access(b.ty(value)), &self.places.frame);
    }
}
