// What every random program may use. Its numbers are plain, or with `--cfg dual` they are dual.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::mem::{replace, swap, take};
use std::rc::Rc;

#[cfg(dual)]
mod numbers {
    include!("dual.rs");
}
#[cfg(not(dual))]
mod numbers {
    pub type real = f64;
    pub type single = f32;

    pub fn plain(a: real) -> f64 { a }
    pub fn narrow(a: real) -> single { a as f32 }
}
use numbers::*;

/// Every array has at least n + 2 elements, and n + 2 <= LEN.
const LEN: usize = 8;

fn k(constant: f64) -> real { real::from(constant) }

/// A small natural number that depends on data, and does not jump at round values.
fn bucket(a: real) -> usize { (plain(a).abs().min(1e3) * 3.7137 + 0.4193) as usize }

#[derive(Clone, Copy, Default)]
struct Small { tag: u8, count: u32, w: single, v: real }

#[derive(Clone, Default)]
struct Large { flag: bool, small: Small, array: [real; LEN], list: Vec<real>, spare: Option<real> }

#[derive(Clone)]
enum Variant { Empty, Count(u64), Wide(real), Narrow(single, u32), Pair(real, real), Boxed(Box<real>) }

impl Variant {
    fn number(&self) -> real {
        match self {
            Self::Empty => k(0.25),
            Self::Count(count) => k(0.1 * (count % 7) as f64),
            Self::Wide(v) => *v,
            Self::Narrow(w, count) => real::from(*w) * k(0.2 * (1 + count % 4) as f64),
            Self::Pair(a, b) => a.sin() * *b,
            Self::Boxed(v) => **v,
        }
    }
}

trait Stage {
    fn apply(&self, a: real) -> real;
    fn absorb(&mut self, _: real) {}
}
