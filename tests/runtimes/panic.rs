// A panic reaches the caller with destructors run once and nothing leaked. Later calls are right.
use std::panic::{catch_unwind, set_hook};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

extern "C-unwind" {
    fn __enzyme_autodiff(f: *const (), x: *const f64, dx: *mut f64, n: usize);
}

#[repr(C)]
struct Heap {
    others: [usize; 7],
    in_use: usize,
    rest: [usize; 2],
}

extern "C" {
    fn mallinfo2() -> Heap;
}

static DROPS: AtomicUsize = AtomicUsize::new(0);

struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        DROPS.fetch_add(1, Relaxed);
    }
}

unsafe extern "C-unwind" fn product(x: *const f64, n: usize) -> f64 {
    let (_counted, mut products) = (Counted, vec![1.0; 1000]);
    for &factor in std::slice::from_raw_parts(x, n) {
        assert!(factor > 0.0);
        products.iter_mut().for_each(|product| *product *= factor);
    }
    products.iter().sum::<f64>() / 1000.0
}

fn gradient(x: [f64; 3]) -> [f64; 3] {
    let (mut dx, n) = ([0.0; 3], std::hint::black_box(3));
    unsafe { __enzyme_autodiff(product as *const (), x.as_ptr(), dx.as_mut_ptr(), n) };
    dx
}

/// Gives the bytes in use after twenty rounds.
fn fail_then_succeed() -> usize {
    for _ in 0..20 {
        assert!(catch_unwind(|| gradient([2.0, 3.0, -1.0])).is_err());
        let slopes = gradient([2.0, 3.0, 0.5]);
        assert!(slopes.iter().zip([1.5, 1.0, 6.0]).all(|(got, want)| (got - want).abs() < 1e-9));
    }
    unsafe { mallinfo2().in_use }
}

#[no_mangle]
pub extern "C" fn f() {
    set_hook(Box::new(|_| {}));
    let (before, after) = (fail_then_succeed(), fail_then_succeed());
    println!("{} drops, {} bytes more", DROPS.load(Relaxed), after.saturating_sub(before));
}
