//! llgrad's commands on CUDA files. Nothing here needs a GPU.

mod build;
#[path = "../common/mod.rs"]
mod common;
mod grad;
mod ptx;
