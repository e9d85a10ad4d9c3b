//! Runs the `llgrad` command as its users do.

mod cc;
mod grad;
mod link;
mod opt;
mod project;
