//! Prints programs. Values are numbered in order of appearance; linear ones start with `d`.

use std::fmt::{self, Write};

use indexmap::IndexSet;

use super::*;

struct Printer<'a> {
    program: &'a Program,
    func: &'a Func,
    seen: IndexSet<Value>,
    text: String,
}

impl Printer<'_> {
    fn value(&mut self, value: Value) -> String {
        match self.func.as_const(value) {
            Some(Const::Int(number)) => number.to_string(),
            Some(Const::Float(bits)) => format!("{:?}", f64::from_bits(bits)),
            Some(Const::Address(symbol)) => format!("@{}", self.program.symbols[symbol].name),
            Some(Const::Foreign(_)) => "constant".into(),
            None => format!(
                "{}{}",
                if self.func.is_linear(value) { 'd' } else { 'v' },
                self.seen.insert_full(value).0
            ),
        }
    }

    fn uses(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    fn definitions(&mut self, values: &[Value]) -> String {
        let typed = |&value| format!("{}: {}", self.value(value), self.func.ty(value));
        values.iter().map(typed).collect::<Vec<_>>().join(", ")
    }

    fn name(&self, op: &Op) -> String {
        let word = |debug: &dyn fmt::Debug| {
            let text = format!("{debug:?}");
            text.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase()
        };
        match op {
            Op::Int(op, _) => word(op),
            Op::Cast(cast) => word(cast),
            Op::Math(math, _) => math.name().into(),
            Op::Compare(p) => {
                let signs = [(p.less, "<"), (p.greater, ">"), (p.equal, "=")];
                format!(
                    "compare {}",
                    signs.iter().filter(|sign| sign.0).map(|sign| sign.1).collect::<String>()
                )
            }
            Op::Alloc(storage) => format!("alloc.{}", word(storage)),
            Op::Free(release) => format!("free.{}", word(release)),
            Op::Tape(service) => format!("tape.{}", word(service)),
            Op::Gpu(operation) => {
                format!("{operation:?}").to_lowercase().replace(['(', ','], ".").replace([')', ' '], "")
            }
            Op::Accumulate(access, _) if access.rivals != Rivals::None => {
                format!("accumulate.{}", word(&access.rivals))
            }
            Op::Opaque { effect, .. } => format!("opaque.{}", word(effect)),
            Op::Call { callee, .. } => format!("call {callee}"),
            _ => word(op),
        }
    }

    fn region(&mut self, region: Region, depth: usize) -> fmt::Result {
        let (data, indent) = (&self.func[region], "  ".repeat(depth));
        if !data.params.is_empty() {
            let params = self.definitions(&data.params);
            write!(self.text, " ({params})")?;
        }
        writeln!(self.text, " {{")?;
        for &inst in &data.insts {
            let inst = &self.func[inst];
            let (results, args) = (self.definitions(&inst.results), self.uses(&inst.args));
            let line = format!(
                "{results}{}{} {args}",
                if results.is_empty() { "" } else { " = " },
                self.name(&inst.op)
            );
            write!(self.text, "{indent}  {}", line.trim_end())?;
            inst.regions.iter().try_for_each(|&inner| self.region(inner, depth + 1))?;
            writeln!(self.text)?;
        }
        if !data.yields.is_empty() {
            let yields = self.uses(&data.yields);
            writeln!(self.text, "{indent}  yield {yields}")?;
        }
        write!(self.text, "{indent}}}")
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for id in self.reached() {
            let func = &self.funcs[id];
            let mut printer = Printer { program: self, func, seen: IndexSet::new(), text: String::new() };
            printer.region(Func::BODY, 0)?;
            writeln!(f, "{id} {}{}", func.name, printer.text)?;
        }
        Ok(())
    }
}
