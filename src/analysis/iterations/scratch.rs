//! Proves that a class of memory carries nothing from one iteration of a loop to the next.
//!
//! A read sees no earlier iteration's write if a write before it covers its bytes. Nor does it if all
//! that the loop ever writes is written anew before it, at the same addresses in every iteration.

use std::rc::Rc;

use super::polynomial::Polynomial;
use super::trace::{Access, Loops, Meaning, Scope, Trace};
use crate::ir::{Class, Predicate};

/// Beyond this many accesses to a class, comparing each with each costs too much.
const ACCESSES: usize = 64;

pub fn is_scratch(trace: &Trace, class: Class) -> bool {
    let touching = trace.accesses.iter().filter(|access| access.place.contains(class));
    let all: Vec<_> = touching.take(ACCESSES + 1).collect();
    let is_fresh = |position: usize, read: &Access| {
        let earlier = || all[..position].iter().filter(|access| access.writes && access.is_exact);
        let repeated: Vec<_> = earlier().filter(|write| is_repeated(trace, write, read)).collect();
        let is_renewed = |write: &&Access| {
            repeated.iter().any(|&&other| std::ptr::eq(other, *write) || covers(trace, other, write))
        };
        earlier().any(|write| covers(trace, write, read))
            || all.iter().filter(|access| access.writes).all(is_renewed)
    };
    all.len() <= ACCESSES
        && all.iter().enumerate().all(|(position, access)| access.writes || is_fresh(position, access))
}

/// The scopes that two accesses share, and those of the first alone.
fn split<'a>(one: &'a Access, other: &Access) -> (&'a [Rc<Scope>], &'a [Rc<Scope>]) {
    one.scopes.split_at(one.scopes.iter().zip(&other.scopes).take_while(|(a, b)| Rc::ptr_eq(a, b)).count())
}

fn loops_in(scopes: &[Rc<Scope>]) -> Loops {
    (1 << scopes.iter().filter(|scope| matches!(***scope, Scope::Loop { .. })).count()) - 1
}

/// Whether a write has touched the same bytes whenever a later read is reached.
fn is_repeated(trace: &Trace, write: &Access, read: &Access) -> bool {
    let (shared, own) = split(write, read);
    let control = own.iter().map(|scope| match &**scope {
        Scope::Loop { trips, .. } => trips,
        Scope::Side { test, .. } => test,
    });
    control.chain([&write.start, &write.size]).all(|part| trace.varies(part) & loops_in(shared) == 0)
}

/// Whether, in each run of the scopes that they share, a write touches all that another access does.
fn covers(trace: &Trace, write: &Access, other: &Access) -> bool {
    let Some((start, size)) = span(trace, write, other) else { return false };
    let facts = Facts { trace, scopes: &other.scopes };
    let happens = |scope: &Rc<Scope>| match &**scope {
        Scope::Side { test, holds } => facts.implies(test, *holds, &size),
        Scope::Loop { .. } => true,
    };
    other.is_exact
        && facts.is_never_negative(&(&other.start - &start))
        && facts.is_never_negative(&(&(&start + &size) - &(&other.start + &other.size)))
        && split(write, other).1.iter().all(happens)
}

/// The start and the size of what a write fills in its own loops, if it leaves no gap.
fn span(trace: &Trace, write: &Access, other: &Access) -> Option<(Polynomial, Polynomial)> {
    let (shared, own) = split(write, other);
    let (mut start, mut size) = (write.start.clone(), write.size.clone());
    for scope in own.iter().rev() {
        let Scope::Loop { index, trips } = &**scope else { continue };
        let (slope, first) = start.linear_in(*index)?;
        start = match () {
            _ if slope == size => first,
            _ if (&slope + &size).is_zero() => &first + &(&slope * &(trips - &Polynomial::constant(1))),
            _ => return None,
        };
        size = &size * trips;
    }
    ((trace.varies(&start) | trace.varies(&size)) & !loops_in(shared) == 0).then_some((start, size))
}

/// What is true wherever an access happens.
struct Facts<'t> {
    trace: &'t Trace,
    scopes: &'t [Rc<Scope>],
}

impl Facts<'_> {
    fn trips(&self) -> impl Iterator<Item = &Polynomial> {
        self.scopes.iter().filter_map(|scope| match &**scope {
            Scope::Loop { trips, .. } => Some(trips),
            Scope::Side { .. } => None,
        })
    }

    fn sides(&self) -> impl Iterator<Item = (&Polynomial, bool)> {
        self.scopes.iter().filter_map(|scope| match &**scope {
            Scope::Side { test, holds } => Some((test, *holds)),
            Scope::Loop { .. } => None,
        })
    }

    /// The difference that a test compares with zero, and how.
    fn comparison(&self, test: &Polynomial, holds: bool) -> Option<(Predicate, &Polynomial)> {
        match self.trace.meaning(test.as_unknown()?) {
            Meaning::Test(predicate, difference) => {
                Some((if holds { *predicate } else { predicate.negated() }, difference))
            }
            _ => None,
        }
    }

    fn is_positive(&self, value: &Polynomial) -> bool {
        let says_so = |(test, difference): (Predicate, &Polynomial)| {
            difference == value && !test.equal && (!test.less || self.trace.checked.contains(value))
        };
        self.trips().any(|trips| trips == value)
            || self.sides().filter_map(|(test, holds)| self.comparison(test, holds)).any(says_so)
    }

    /// Whether a test has a given outcome, given also that `size` is positive.
    fn implies(&self, test: &Polynomial, holds: bool, size: &Polynomial) -> bool {
        let passes = |(predicate, difference): (Predicate, &Polynomial)| {
            let sign = [size]
                .into_iter()
                .chain(self.trips())
                .find_map(|positive| self.dividend(positive).ratio_to(difference));
            sign.is_some_and(|sign| if sign > 0 { predicate.greater } else { predicate.less })
        };
        self.sides().any(|side| side == (test, holds)) || self.comparison(test, holds).is_some_and(passes)
    }

    /// A positive multiple of a quotient has a positive dividend.
    fn dividend<'a>(&'a self, positive: &'a Polynomial) -> &'a Polynomial {
        let terms: Vec<_> = positive.terms().collect();
        match terms[..] {
            [(&[only], 1..)] if let Meaning::Quotient(dividend, _) = self.trace.meaning(only) => dividend,
            _ => positive,
        }
    }

    /// Gives each index, from the innermost outwards, the value that makes a polynomial least.
    fn is_never_negative(&self, polynomial: &Polynomial) -> bool {
        let mut least = polynomial.clone();
        for scope in self.scopes.iter().rev() {
            let Scope::Loop { index, trips } = &**scope else { continue };
            let Some((slope, rest)) = least.linear_in(*index) else { return false };
            least = match () {
                _ if self.has_no_negative_term(&slope) => rest,
                _ if self.has_no_negative_term(&slope.map(i64::wrapping_neg)) => {
                    &rest + &(&slope * &(trips - &Polynomial::constant(1)))
                }
                _ => return false,
            };
        }
        for unknown in least.unknowns().collect::<Vec<_>>() {
            if let Meaning::AtLeastOne(value) = self.trace.meaning(unknown)
                && let Some((slope, rest)) = least.linear_in(unknown)
                && (self.is_positive(value) || self.has_no_negative_term(&slope))
            {
                least = &rest + &(&slope * value);
            }
        }
        self.has_no_negative_term(&least)
    }

    fn has_no_negative_term(&self, polynomial: &Polynomial) -> bool {
        let is_natural = |&unknown: &usize| {
            matches!(self.trace.meaning(unknown), Meaning::Index(_) | Meaning::AtLeastOne(_))
                || self.is_positive(&Polynomial::unknown(unknown))
        };
        polynomial.terms().all(|(product, coefficient)| coefficient > 0 && product.iter().all(is_natural))
    }
}
