//! Facts about programs. Nothing here changes code or knows what a derivative is.

pub mod affine;
pub mod boundary;
pub mod bytes;
pub mod calls;
pub mod cells;
pub mod congruence;
pub mod cuts;
pub mod demand;
pub mod effects;
pub mod float_tricks;
pub mod flow;
pub mod iterations;
pub mod places;
pub mod points_to;
pub mod regular;
pub mod sums;
pub mod threads;
