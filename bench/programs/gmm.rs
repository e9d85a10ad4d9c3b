//! The twin of gmm.cpp.

#[macro_use]
#[path = "harness/twin.rs"]
mod twin;
use twin::Real;

fn log_sum_exp(x: &[Real]) -> Real {
    let largest = x.iter().copied().fold(Real::NEG_INFINITY, Real::max);
    largest + x.iter().map(|value| (value - largest).exp()).sum::<Real>().ln()
}

fn mahalanobis(diagonal: &[Real], mut lower: &[Real], centred: &[Real]) -> Real {
    let mut sum = 0.0;
    for (i, (d, c)) in diagonal.iter().zip(centred).enumerate() {
        let (row, rest) = lower.split_at(i);
        lower = rest;
        let z = d * c + row.iter().zip(centred).map(|(l, c)| l * c).sum::<Real>();
        sum += z * z;
    }
    sum
}

fn log_likelihood(
    dim: usize,
    points: &[Real],
    logits: &[Real],
    means: &[Real],
    log_diagonal: &[Real],
    lower: &[Real],
) -> Real {
    let (n, triangle) = (points.len() / dim, dim * (dim - 1) / 2);
    let diagonal: Vec<Real> = log_diagonal.iter().map(|x| x.exp()).collect();
    let log_determinant: Vec<Real> = log_diagonal.chunks_exact(dim).map(|row| row.iter().sum()).collect();
    let log_tau = (std::f64::consts::TAU as Real).ln();
    let mut total = -(n as Real) * (log_sum_exp(logits) + 0.5 * dim as Real * log_tau);

    let mut centred = vec![0.0; dim];
    let mut terms = vec![0.0; logits.len()];
    for point in points.chunks_exact(dim) {
        for (k, (term, mean)) in terms.iter_mut().zip(means.chunks_exact(dim)).enumerate() {
            for ((c, x), m) in centred.iter_mut().zip(point).zip(mean) {
                *c = x - m;
            }
            let distance = mahalanobis(&diagonal[k * dim..][..dim], &lower[k * triangle..], &centred);
            *term = logits[k] + log_determinant[k] - 0.5 * distance;
        }
        total += log_sum_exp(&terms);
    }
    total
}

twin!(
    [n, components, dim, points, logits, means, log_diagonal, lower],
    [logits, means, log_diagonal, lower],
    log_likelihood(dim.count(), points.values(), logits, means, log_diagonal, lower)
);
