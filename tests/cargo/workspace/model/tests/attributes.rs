use std::fmt::Write;
use std::ops::Mul;
use std::sync::atomic::{AtomicU32, Ordering};

use llgrad_api::{Differentiable, autodiff_forward, autodiff_reverse};
use physics::Law;

#[autodiff_reverse(both, Active, Const, Active, Active)]
#[autodiff_reverse(gradient_only, Active, Const, Const, ActiveOnly)]
#[autodiff_forward(dual, Dual, Const, Dual, Dual)]
#[autodiff_forward(tangent_only, Const, Const, Dual, DualOnly)]
fn power(x: f64, n: i32, mut scale: f32) -> f64 {
    scale *= 2.0;
    f64::from(scale) * x.powi(n)
}

#[test]
fn scalars() {
    assert_eq!(both(3.0, 2, 0.5, 10.0), (9.0, 60.0, 180.0));
    assert_eq!(gradient_only(3.0, 2, 0.5, 1.0), 6.0);
    assert_eq!(dual(3.0, 1.0, 2, 0.5, 1.0), (9.0, 24.0));
    assert_eq!(tangent_only(3.0, 2, 0.5, 1.0), 18.0);
}

#[test]
fn a_library_adds_to_the_shadow() {
    let mut dx = vec![1.0; 2];
    assert_eq!(model::d_energy(&[1.0, 2.0], &mut dx, 0.5), 14.0);
    assert_eq!(dx, [2.0, 3.0]);
}

#[test]
#[should_panic(expected = "`x` and its shadow differ in shape")]
fn a_short_shadow_panics() {
    model::d_energy(&[1.0, 2.0], &mut [0.0], 1.0);
}

#[autodiff_reverse(pull_back, Duplicated, DuplicatedOnly)]
#[autodiff_forward(push_forward, Dual, Dual)]
fn squares(x: &[f32; 2], y: &mut [f32]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y = x * x);
}

#[test]
fn outputs() {
    let (mut dx, mut y, mut dy) = ([0.0; 2], [0.0; 2], [1.0, 10.0]);
    pull_back(&[2.0, 3.0], &mut dx, &mut y, &mut dy);
    assert_eq!((dx, dy), ([4.0, 60.0], [0.0; 2]));
    push_forward(&[2.0, 3.0], &[1.0, 2.0], &mut y, &mut dy);
    assert_eq!((y, dy), ([4.0, 9.0], [4.0, 12.0]));
}

#[autodiff_forward(d_grow, Dual, Dual, Dual)]
#[autodiff_reverse(grow_back, Active, Duplicated, Active)]
fn grow(x: f64, history: &mut Vec<f64>) -> f64 {
    (0..20).for_each(|_| history.push(history[0] * x));
    history.iter().sum()
}

#[test]
fn a_vector_may_grow() {
    let (mut history, mut slopes) = (vec![2.0], vec![0.0]);
    assert_eq!(grow_back(3.0, &mut history, &mut slopes, 1.0), (122.0, 40.0));
    assert_eq!((history.len(), slopes), (21, vec![61.0]));
    let (mut history, mut slopes) = (vec![2.0], vec![1.0]);
    assert_eq!(d_grow(3.0, 1.0, &mut history, &mut slopes), (122.0, 101.0));
    assert_eq!((history[20], slopes[20]), (6.0, 5.0));
}

#[derive(Debug, Differentiable, PartialEq)]
struct Chain {
    name: String,
    steps: u32,
    positions: Vec<[f64; 2]>,
    #[llgrad(constant)]
    rate: f64,
}

impl Chain {
    #[autodiff_reverse(d_length, Duplicated, Active)]
    fn length(&self) -> f64 {
        self.positions.iter().map(|[x, y]| x.hypot(*y)).sum()
    }

    #[autodiff_reverse(step_back, Duplicated, Active)]
    #[autodiff_forward(d_step, Dual, Dual)]
    fn step(&mut self, dt: f64) {
        self.steps += 1;
        self.positions.iter_mut().flatten().for_each(|x| *x *= self.rate * dt);
    }

    #[autodiff_reverse(d_scaled, Const, Active, Active)]
    fn scaled(&self, x: f64) -> f64 {
        self.rate * x
    }

    #[autodiff_forward(d_cube, Dual, DualOnly)]
    fn cube(x: f64) -> f64 {
        x * x * x
    }
}

#[test]
fn methods() {
    let mut chain = Chain { name: "a".into(), steps: 0, positions: vec![[0.0, 4.0]], rate: 2.0 };
    let mut shadow = chain.zeroed();
    assert_eq!(chain.d_length(&mut shadow, 1.0), 4.0);
    assert_eq!(shadow.positions, [[0.0, 1.0]]);

    assert_eq!(chain.step_back(&mut shadow, 3.0), 8.0);
    assert_eq!(
        (chain.steps, &chain.positions[..], &shadow.positions[..]),
        (1, &[[0.0, 24.0]][..], &[[0.0, 6.0]][..])
    );
    chain.d_step(&mut shadow, 0.5, 1.0);
    assert_eq!((chain.steps, shadow.positions[0]), (2, [0.0, 54.0]));

    assert_eq!(chain.d_scaled(5.0, 1.0), (10.0, 2.0));
    assert_eq!(Chain::d_cube(2.0, 1.0), 12.0);
}

#[autodiff_reverse(d_product, Duplicated, Active)]
fn product<T: Copy + Mul<Output = T>, const N: usize>(x: &[T; N]) -> T {
    x.iter().copied().reduce(T::mul).unwrap()
}

#[autodiff_reverse(d_force, Const, Const, Active, Active)]
fn force(law: &dyn Law, shift: impl Fn(f64) -> f64, x: f64) -> f64 {
    law.force(shift(x))
}

#[test]
fn generics_and_trait_objects() {
    let (mut singles, mut doubles) = ([0.0_f32; 2], [0.0; 3]);
    assert_eq!((d_product(&[2.0, 3.0], &mut singles, 1.0), singles), (6.0, [3.0, 2.0]));
    assert_eq!((d_product(&[2.0, 3.0, 4.0], &mut doubles, 1.0), doubles), (24.0, [12.0, 8.0, 6.0]));
    assert_eq!(d_force(&*physics::cubic(2.0), |x| x + 1.0, 1.0, 1.0), (16.0, 24.0));
}

#[autodiff_reverse(d_at_one, Active, Active, ActiveOnly)]
fn at_one(x: f64, y: f64) -> f64 {
    physics::at_one(x, y)
}

#[autodiff_forward(d_counted, Dual, DualOnly)]
fn counted(x: f64) -> f64 {
    static CALLS: AtomicU32 = AtomicU32::new(1);
    x * f64::from(CALLS.fetch_add(1, Ordering::Relaxed))
}

#[test]
fn equalities_keep_their_derivative_and_statics_are_shared() {
    assert_eq!(d_at_one(std::hint::black_box(1.0), 5.0, 1.0), (5.0, 1.0));
    assert_eq!(physics::CALLS.load(Ordering::Relaxed), 1);
    assert_eq!((counted(1.0), d_counted(1.0, 1.0)), (1.0, 2.0));
}

#[autodiff_reverse(d_raw, Duplicated, Active)]
unsafe fn raw(x: *const f64) -> f64 {
    unsafe { *x * *x }
}

#[test]
fn raw_pointers() {
    let mut dx = 0.0;
    assert_eq!((unsafe { d_raw(&3.0, &mut dx, 1.0) }, dx), (9.0, 6.0));
}

#[autodiff_reverse(d_fallible, Active, Const, Duplicated, Const)]
fn fallible(x: f64, factor: &str, y: &mut f64) -> Result<Vec<f64>, Box<dyn std::error::Error>> {
    *y = x * factor.parse::<f64>()?;
    Ok(vec![*y])
}

#[test]
fn a_constant_result_has_any_type() {
    let (result, slope) = d_fallible(3.0, "2", &mut 0.0, &mut 1.0);
    assert_eq!((result.unwrap(), slope), (vec![6.0], 2.0));
    assert!(d_fallible(3.0, "two", &mut 0.0, &mut 1.0).0.is_err());
}

trait Potential {
    #[autodiff_forward(slope, Const, Dual, DualOnly)]
    fn at(&self, x: f64) -> f64;
}

impl Potential for f64 {
    fn at(&self, x: f64) -> f64 {
        self * x * x
    }
}

#[test]
fn a_required_method_of_a_trait() {
    assert_eq!((&2.0 as &dyn Potential).slope(3.0, 1.0), 12.0);
}

#[derive(Differentiable)]
struct Journal {
    time: f64,
    text: String,
    hits: Vec<usize>,
}

#[autodiff_reverse(d_record, Duplicated, Active)]
fn record(journal: &mut Journal, factor: f64) {
    journal.time *= factor;
    journal.hits.push(3);
    write!(journal.text, "at {}", journal.time).unwrap();
}

#[test]
fn what_holds_no_float_may_grow() {
    let new = |time| Journal { time, text: String::new(), hits: Vec::new() };
    let (mut journal, mut shadow) = (new(2.0), new(1.0));
    assert_eq!((d_record(&mut journal, &mut shadow, 3.0), shadow.time), (2.0, 3.0));
    assert_eq!((journal.text.as_str(), journal.hits), ("at 6", vec![3]));
}
