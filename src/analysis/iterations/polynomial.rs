//! Polynomials with integer coefficients, over unknowns that have no meaning here.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use smallvec::SmallVec;

pub type Unknown = usize;

/// The coefficient of each product of unknowns, which are in order. None is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(BTreeMap<SmallVec<[Unknown; 2]>, i64>);

impl Polynomial {
    pub fn constant(number: i64) -> Self {
        Self::sum([(SmallVec::new(), number)])
    }

    pub fn unknown(unknown: Unknown) -> Self {
        Self::sum([(SmallVec::from_slice(&[unknown]), 1)])
    }

    fn sum(terms: impl IntoIterator<Item = (SmallVec<[Unknown; 2]>, i64)>) -> Self {
        let mut sum = BTreeMap::<_, i64>::new();
        for (product, coefficient) in terms {
            sum.entry(product).and_modify(|old| *old = old.wrapping_add(coefficient)).or_insert(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Unknown], i64)> {
        self.0.iter().map(|(product, &coefficient)| (&product[..], coefficient))
    }

    pub fn unknowns(&self) -> impl Iterator<Item = Unknown> {
        self.0.keys().flatten().copied()
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.unknowns().next().is_none().then(|| self.0.values().sum())
    }

    pub fn as_unknown(&self) -> Option<Unknown> {
        self.unknowns().next().filter(|&first| *self == Self::unknown(first))
    }

    pub fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        Self::sum(self.0.iter().map(|(product, &coefficient)| (product.clone(), change(coefficient))))
    }

    /// The terms whose products of unknowns `keep` accepts.
    pub fn only(&self, keep: impl Fn(&[Unknown]) -> bool) -> Self {
        Self::sum(self.0.clone().into_iter().filter(|(product, _)| keep(product)))
    }

    /// Gives `(quotient, rest)`. The rest has the terms that the divisor does not divide.
    pub fn divided(&self, divisor: i64) -> (Self, Self) {
        let quotient =
            self.map(|coefficient| if coefficient % divisor == 0 { coefficient / divisor } else { 0 });
        (quotient.clone(), self - &quotient.map(|coefficient| coefficient * divisor))
    }

    /// Gives `(slope, rest)`, where this is `slope * unknown + rest` and neither holds the unknown.
    pub fn linear_in(&self, unknown: Unknown) -> Option<(Self, Self)> {
        let (mut slope, mut rest) = (Self::default(), Self::default());
        for (product, &coefficient) in &self.0 {
            let others: SmallVec<_> = product.iter().copied().filter(|&other| other != unknown).collect();
            match product.len() - others.len() {
                0 => rest.0.insert(others, coefficient),
                1 => slope.0.insert(others, coefficient),
                _ => return None,
            };
        }
        Some((slope, rest))
    }

    /// The whole number by which another must be multiplied to give this one.
    pub fn ratio_to(&self, other: &Self) -> Option<i64> {
        let (product, &coefficient) = other.0.first_key_value()?;
        let ratio = self.0.get(product)?.checked_div(coefficient)?;
        (other.map(|coefficient| coefficient.wrapping_mul(ratio)) == *self).then_some(ratio)
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;
    fn add(self, other: Self) -> Polynomial {
        Polynomial::sum(self.0.clone().into_iter().chain(other.0.clone()))
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;
    fn sub(self, other: Self) -> Polynomial {
        Add::add(self, &other.map(i64::wrapping_neg))
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;
    fn mul(self, other: Self) -> Polynomial {
        let pairs = self.terms().flat_map(|one| other.terms().map(move |other| (one, other)));
        Polynomial::sum(pairs.map(|((a, x), (b, y))| {
            let mut product = SmallVec::from_vec([a, b].concat());
            product.sort_unstable();
            (product, x.wrapping_mul(y))
        }))
    }
}
