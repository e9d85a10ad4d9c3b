//! What threads do together: barriers, shuffles and votes.

use super::Code;
use super::syntax::Instruction;
use crate::llvm::raw::Val;

pub fn knows(name: &str) -> bool {
    [
        "shfl",
        "vote",
        "match",
        "redux",
        "activemask",
        "bar",
        "barrier",
        "nanosleep",
        "griddepcontrol",
        "trap",
        "exit",
    ]
    .contains(&name)
}

impl Code<'_> {
    pub(super) fn cooperate(&mut self, it: &mut Instruction) -> Option<()> {
        let (emit, word, ty) = (self.emit, self.int(32), self.take_type(it));
        let all_words = |it: &Instruction| -> Option<Vec<_>> {
            (0..it.operands.len()).map(|index| self.input(it, index, word)).collect()
        };
        let mask = |it: &Instruction| self.input(it, it.operands.len().checked_sub(1)?, word);
        let result = match (it.name, it.take("sync")) {
            ("shfl", Some(_)) => {
                let value = self.unchanged(it.operand(1)?, word).filter(|value| !value.ty().is_vector())?;
                let ty = if value.ty().is_float() { "f32" } else { "i32" };
                let flag = if it.operand(0)?.contains('|') { "p" } else { "" };
                let name = format!("shfl.sync.{}.{ty}{flag}", it.take("up down bfly idx")?);
                emit.nvvm(&name, &[mask(it)?, value, self.input(it, 2, word)?, self.input(it, 3, word)?])?
            }
            ("vote", Some(_)) => {
                let name = format!("vote.{}.sync", it.take("all any uni ballot")?);
                emit.nvvm(&name, &[mask(it)?, self.input(it, 1, self.int(1))?])?
            }
            ("match", Some(_)) => {
                let (kind, ty) = (it.take("any all")?, ty?.ty);
                let name = format!("match.{kind}.sync.{ty}{}", if kind == "all" { "p" } else { "" });
                emit.nvvm(&name, &[mask(it)?, self.input(it, 1, ty)?])?
            }
            ("redux", Some(_)) => {
                let operation =
                    it.take("add and or xor min max").filter(|_| ty.is_some_and(|ty| ty.ty == word))?;
                let sign = if operation.starts_with('m') { ty?.pick("", "u") } else { "" };
                emit.nvvm(&format!("redux.sync.{sign}{operation}"), &self.inputs(it, word)?)?
            }
            ("activemask", None) => emit.nvvm("activemask", &[])?,
            ("bar", Some(_)) if it.take("warp").is_some() => emit.nvvm("bar.warp.sync", &all_words(it)?)?,
            ("bar" | "barrier", Some(_)) => {
                it.take("cta");
                let aligned = if it.take("aligned").is_some() || it.name == "bar" { ".aligned" } else { "" };
                let whom = if it.operands.len() == 1 { "all" } else { "count" };
                emit.nvvm(&format!("barrier.cta.sync{aligned}.{whom}"), &all_words(it)?)?
            }
            ("nanosleep", None) => emit.nvvm("nanosleep", &all_words(it)?)?,
            ("griddepcontrol", None) => {
                let step = it.take("wait launch_dependents")?.replace('_', ".");
                emit.nvvm(&format!("griddepcontrol.{step}"), &[])?
            }
            ("exit", None) => emit.nvvm("exit", &[])?,
            ("trap", None) => emit.intrinsic("trap", &[], &[]),
            _ => return None,
        };
        self.write_results(it.operand(0).unwrap_or_default(), result)
    }

    /// The destination may be `value|predicate`.
    fn write_results(&mut self, destination: &str, result: Val) -> Option<()> {
        let mut results = destination.split('|').zip(self.emit.unpack(result));
        results.try_for_each(|(name, value)| self.registers.write(name.trim(), value))
    }
}
