//! The twin of lstm.cpp.

#[macro_use]
#[path = "harness/twin.rs"]
mod twin;
use twin::Real;

fn sigmoid(x: Real) -> Real {
    1.0 / (1.0 + (-x).exp())
}

/// y += matrix * x
fn add_product(matrix: &[Real], x: &[Real], y: &mut [Real]) {
    for (y, row) in y.iter_mut().zip(matrix.chunks_exact(x.len())) {
        *y += row.iter().zip(x).map(|(a, b)| a * b).sum::<Real>();
    }
}

fn loss(
    features: usize,
    units: usize,
    sequence: &[Real],
    input_weights: &[Real],
    state_weights: &[Real],
    bias: &[Real],
    readout: &[Real],
) -> Real {
    let (mut hidden, mut cell) = (vec![0.0; units], vec![0.0; units]);
    let (mut gates, mut error) = (vec![0.0; 4 * units], vec![0.0; features]);
    let items = sequence.chunks_exact(features);
    let steps = items.len() - 1;
    let mut total = 0.0;
    for (item, next) in items.clone().zip(items.skip(1)) {
        gates.copy_from_slice(bias);
        add_product(input_weights, item, &mut gates);
        add_product(state_weights, &hidden, &mut gates);
        for (i, (cell, hidden)) in cell.iter_mut().zip(&mut hidden).enumerate() {
            let input = sigmoid(gates[i]);
            let forget = sigmoid(gates[units + i]);
            let output = sigmoid(gates[2 * units + i]);
            *cell = forget * *cell + input * gates[3 * units + i].tanh();
            *hidden = output * cell.tanh();
        }

        for (error, target) in error.iter_mut().zip(next) {
            *error = -target;
        }
        add_product(readout, &hidden, &mut error);
        total += error.iter().map(|e| e * e).sum::<Real>();
    }
    total / steps as Real
}

twin!(
    [steps, features, units, sequence, input_weights, state_weights, bias, readout],
    [input_weights, state_weights, bias, readout],
    loss(features.count(), units.count(), sequence.values(), input_weights, state_weights, bias, readout)
);
