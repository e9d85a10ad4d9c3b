//! nalgebra's fixed sizes: LU, Cholesky, QR, an inverse and a rigid transform.

use nalgebra::{Isometry3, Matrix5, Point3, Vector3, Vector5};

fn objective(x: &[f64]) -> f64 {
    let a = Matrix5::from_fn(|i, j| {
        (x[(i + 2 * j) % x.len()] + (i * j) as f64).sin() + if j == (i + 2) % 5 { 3.0 } else { 0.0 }
    });
    let b = Vector5::from_column_slice(&x[1..6]);
    let solutions = a.lu().solve(&b).unwrap()
        + 2.0 * a.tr_mul(&a).cholesky().unwrap().solve(&b)
        + 3.0 * a.qr().solve(&b).unwrap()
        + 4.0 * a.try_inverse().unwrap() * b;

    let pose = Isometry3::new(Vector3::from_column_slice(&x[..3]), Vector3::from_column_slice(&x[3..6]));
    let moved = pose.inverse() * Point3::new(1.0, x[0], 2.0);
    solutions.norm() + 0.01 * a.determinant() + moved.coords.cross(&Vector3::z()).sum()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn f(x: *const f64, n: usize) -> f64 {
    objective(unsafe { std::slice::from_raw_parts(x, n) })
}
