// What Rust's standard library asks of libc: random seeds, locks, thread-locals, time and printing.
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

static WEIGHTS: OnceLock<Vec<f64>> = OnceLock::new();
thread_local! { static SCRATCH: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) }; }

#[no_mangle]
pub unsafe extern "C" fn f(x: *const f64, n: i64) -> f64 {
    let (x, start) = (std::slice::from_raw_parts(x, n as usize), Instant::now());
    let weights = WEIGHTS.get_or_init(|| (1..=n).map(|k| k as f64).collect());
    let mut products = HashMap::new();
    for (k, (x, weight)) in x.iter().zip(weights).enumerate() {
        *products.entry(k % 2).or_insert(1.0) *= (x * weight).sin();
    }
    let total = Arc::new(Mutex::new(products[&0]));
    *std::hint::black_box(total.clone()).lock().unwrap() += products[&1];
    let squares: f64 = SCRATCH.with_borrow_mut(|scratch| {
        scratch.clear();
        scratch.extend(x.iter().map(|x| x * x));
        scratch.iter().sum()
    });
    let scale = std::env::var("LLGRAD_UNSET").map_or(2.0, |text| text.len() as f64);
    let y = scale * squares * *total.lock().unwrap();
    assert!(start.elapsed().as_secs() < 1000);
    println!("called {y:.1} {x:?}");
    y * format!("{:.0}", x[3]).parse::<f64>().unwrap()
}
