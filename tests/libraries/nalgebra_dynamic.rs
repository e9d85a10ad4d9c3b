//! nalgebra's dynamic sizes: products, LU with both kinds of pivoting, Cholesky, QR and eigenvalues.

use nalgebra::{DMatrix, DVector};

fn objective(x: &[f64]) -> f64 {
    let size = 2 * x.len();
    let a = DMatrix::from_fn(size, size, |i, j| {
        (x[(i + 2 * j) % x.len()] + (i * j) as f64).sin() + if j == (i + 5) % size { 6.0 } else { 0.0 }
    });
    let b = DVector::from_iterator(size, x.iter().cycle().take(size).copied());
    let normal = a.transpose() * &a;
    let cholesky = normal.clone().cholesky().expect("the matrix has full rank");
    let solutions = a.clone().lu().solve(&b).unwrap()
        + 2.0 * a.clone().full_piv_lu().solve(&b).unwrap()
        + 3.0 * cholesky.solve(&b)
        + 4.0 * a.qr().solve(&b).unwrap();
    solutions.norm() + cholesky.ln_determinant() + normal.symmetric_eigenvalues().map(f64::sqrt).sum()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn f(x: *const f64, n: usize) -> f64 {
    objective(unsafe { std::slice::from_raw_parts(x, n) })
}
