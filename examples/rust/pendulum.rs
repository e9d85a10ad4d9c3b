//! Throws a weight on a spring so that it reaches a target, by descent through the simulation.

use llgrad_api::{Differentiable, value_and_gradient};
use nalgebra::Vector3;

#[derive(Differentiable)]
struct Throw {
    #[llgrad(iter)]
    velocity: Vector3<f64>,
    #[llgrad(constant)]
    stiffness: f64,
}

impl Throw {
    /// Where the weight is after half a second.
    fn simulate(&self) -> Vector3<f64> {
        let (mut position, mut velocity) = (-Vector3::<f64>::z(), self.velocity);
        for _ in 0..500 {
            let spring = -self.stiffness * (position - position.normalize());
            velocity += 0.001 * (spring - 9.81 * Vector3::z());
            position += 0.001 * velocity;
        }
        position
    }
}

fn main() {
    let target = Vector3::new(0.5, 0.2, -1.5);
    let mut throw = Throw { velocity: Vector3::zeros(), stiffness: 10.0 };
    for step in 0..200 {
        let (miss, slope) = value_and_gradient(|throw| (throw.simulate() - target).norm_squared(), &throw);
        if miss < 1e-12 {
            return println!("{:.3?} hits the target, after {step} steps", throw.velocity);
        }
        throw.velocity -= 2.0 * slope.velocity;
    }
    panic!("the descent did not converge");
}
