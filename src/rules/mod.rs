//! What llgrad knows of maths and of libraries, as tables.

pub mod library;
pub mod maths;
