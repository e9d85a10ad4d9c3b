//! The records that tell the emulator which instruction is calling it.

use rustc_hash::FxHashMap;

use crate::llvm::raw::{Mod, Val};
use crate::refusal::demangle;

bitflags::bitflags! {
    /// `enum access_kind` of `runtime/emulator/interface.h`.
    #[derive(Clone, Copy)]
    pub struct Kind: u8 {
        const WRITES = 1;
        const ATOMIC = 2;
        const UPDATES = 4;
        const POLLS = 8;
        const VOLATILE = 16;
        const FILLS = 32;
    }
}

pub struct Sites {
    module: Mod,
    places: FxHashMap<String, Val>,
}

impl Sites {
    pub fn new(module: Mod) -> Self {
        Self { module, places: FxHashMap::default() }
    }

    pub fn of_call(&mut self, call: Val) -> Val {
        self.of_access(call, Kind::empty(), 1)
    }

    /// A new `struct site`. It names the function where there is no line.
    pub fn of_access(&mut self, inst: Val, kind: Kind, alignment: u32) -> Val {
        let (module, word, at) = (self.module, self.module.int(64), inst.location());
        let place = match at.source {
            Some(point) => format!("{}:{}", point.file, point.line),
            None => format!("in `{}`", title(&at.function)),
        };
        let place = *self.places.entry(place).or_insert_with_key(|place| string(module, place));
        let (kind, alignment) = (word.const_int(kind.bits().into()), word.const_int(alignment.into()));
        let fields = [place, kind, alignment, module.ptr().zero(), word.zero()];
        module.add_variable("llgrad.site", module.record(&fields))
    }
}

/// The name of a symbol in messages. A library's templates would fill the screen.
pub fn title(symbol: &str) -> String {
    let name = demangle(symbol);
    name.split_once('<').filter(|_| name.len() > 120).map_or(name.clone(), |(head, _)| format!("{head}<...>"))
}

pub fn string(module: Mod, text: &str) -> Val {
    module.add_table("llgrad.text", format!("{text}\0").as_bytes())
}
