//! The kernel of `swish.cu`, in Rust: `llgrad ptx examples/swish_kernel.rs --reverse swish -o swish.ptx`.

#![no_std]

use llgrad_gpu::{Float, block_dim, block_idx, thread_idx};

/// # Safety
///
/// `x` and `y` must each point to `n` floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn swish(x: *const f32, y: *mut f32, beta: f32, n: u32) {
    let i = block_idx().x * block_dim().x + thread_idx().x;
    if i < n {
        let (x, y) = unsafe { (*x.add(i as usize), &mut *y.add(i as usize)) };
        *y = x / (1.0 + (-beta * x).exp());
    }
}
