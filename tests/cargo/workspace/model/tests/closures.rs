use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt::Write;

use llgrad_api::{Differentiable, derivative, gradient, hessian, jacobian, jvp, value_and_gradient, vjp};
use physics::Law;

fn norm(x: &[f64]) -> f64 {
    x.iter().map(|x| x * x).sum()
}

#[test]
fn slices_arrays_vectors_and_tuples() {
    let x = vec![1.0, 2.0];
    assert_eq!(gradient(norm, &x), [2.0, 4.0]);
    assert_eq!(gradient(|x| x[0] * x[1], &x), [2.0, 1.0]);
    assert_eq!(gradient(norm, &[]), []);
    assert_eq!(value_and_gradient(|x| x[0] * x[1], &[2.0_f32, 3.0]), (6.0, [3.0, 2.0]));
    assert_eq!(gradient(|(a, b, n)| norm(a) * b * f64::from(*n), &(x, 3.0, 2)), (vec![12.0, 24.0], 10.0, 2));
    assert_eq!(
        gradient(|rows| rows[0][0] * rows[1][1], &vec![vec![2.0], vec![0.0, 3.0]]),
        [vec![3.0], vec![0.0, 2.0]]
    );
}

#[test]
fn jacobian_products() {
    let powers = |x: &[f64; 2]| Vec::from_iter((0..40).map(|n| x[0].powi(n % 3) * x[1]));
    let (y, dy) = jvp(powers, &[2.0, 3.0], &[1.0, 0.0]);
    assert_eq!((&y[36..], &dy[36..]), (&[3.0, 6.0, 12.0, 3.0][..], &[0.0, 3.0, 12.0, 0.0][..]));
    let seed = Vec::from_iter((0..40).map(|n| f64::from(n == 38)));
    assert_eq!(vjp(powers, &[2.0, 3.0], &seed), (y, [12.0, 4.0]));
    assert_eq!(jvp(|_| vec![1.0; 20], &1.0, &1.0), (vec![1.0; 20], vec![0.0; 20]));
    assert_eq!(derivative(|x: f64| (Some(x * x), "text"), 3.0), (Some(6.0), "text"));
}

#[test]
fn a_value_can_be_its_own_direction() {
    let (x, constant) = (vec![2.0, 3.0], [1.0; 2]);
    let f = |x: &[f64]| if std::hint::black_box(true) { x } else { &constant }.iter().product::<f64>();
    assert_eq!((jvp(f, &x, &x).1, jvp(|x| f(x), &x, &x).1), (12.0, 12.0));
}

#[test]
#[should_panic(expected = "the seed does not have the shape of the result")]
fn a_short_seed_panics() {
    vjp(|x| vec![*x; 3], &1.0, &vec![1.0]);
}

#[test]
#[should_panic(expected = "differ in shape")]
fn a_ragged_tangent_panics() {
    jvp(|x| x[0][0], &vec![vec![1.0, 2.0], vec![]], &vec![vec![1.0], vec![2.0]]);
}

#[test]
fn nesting() {
    let f = |x: &[f64]| x[0] * x[0] * x[1] + x[1].powi(3);
    let (x, v) = (&[2.0, 3.0][..], &[1.0, 10.0][..]);
    assert_eq!(jvp(|x| gradient(f, x), x, v).1, [46.0, 184.0]);
    assert_eq!(gradient(|x| jvp(f, x, v).1, x), [46.0, 184.0]);
    assert_eq!(vjp(|x| gradient(f, x), x, &v.to_vec()).1, [46.0, 184.0]);
    assert_eq!(derivative(|x| derivative(|x| derivative(|x: f64| x.powi(4), x), x), 2.0), 48.0);
    assert_eq!(derivative(|x: f64| x * derivative(|y: f64| x + y, 1.0), 1.0), 1.0);
}

#[test]
fn matrices() {
    let x = &[2.0, 3.0][..];
    assert_eq!(jacobian(|x| vec![x[0] * x[1], x[1], 1.0], x), [[3.0, 2.0], [0.0, 1.0], [0.0, 0.0]]);
    assert_eq!(jacobian(|x| Some(x[0] * x[1]), x), [[3.0, 2.0]]);
    assert_eq!(hessian(|(x, y)| norm(x) * y, &(vec![2.0], 3.0)), [[6.0, 4.0], [4.0, 0.0]]);
}

#[derive(Debug, Differentiable, PartialEq)]
enum Tree<T> {
    Leaf(T),
    Product { factors: Vec<Tree<T>> },
    Empty,
}

impl Tree<f64> {
    fn value(&self) -> f64 {
        match self {
            Self::Leaf(x) => *x,
            Self::Product { factors } => factors.iter().map(Self::value).product(),
            Self::Empty => 1.0,
        }
    }
}

#[derive(Debug, Differentiable, PartialEq)]
struct Model<'a> {
    weights: BTreeMap<u8, f32>,
    #[llgrad(iter)]
    queue: VecDeque<f64>,
    #[llgrad(constant)]
    data: &'a [f64],
}

#[test]
fn derived_types() {
    let tree = |a, b| Tree::Product { factors: vec![Tree::Leaf(a), Tree::Empty, Tree::Leaf(b)] };
    assert_eq!(gradient(Tree::value, &tree(2.0, 3.0)), tree(3.0, 2.0));

    let model = |weight, item| Model { weights: [(7, weight)].into(), queue: [item].into(), data: &[5.0] };
    let loss = |m: &Model| f64::from(m.weights[&7]) * m.queue[0] * m.data[0];
    assert_eq!(gradient(loss, &model(2.0, 3.0)), model(15.0, 10.0));
}

#[test]
fn captures_are_constant_and_may_be_scratch() {
    let (laws, mut scratch, mut calls) = ([physics::cubic(1.0), physics::cubic(2.0)], vec![0.0; 2], 0);
    let table = HashMap::from([("scale", 2.0)]);
    let loss = |&x: &f64| {
        calls += 1;
        scratch.iter_mut().zip(&laws).for_each(|(force, law)| *force = Law::force(&**law, x));
        println!("{scratch:?}");
        table["scale"] * scratch.iter().sum::<f64>()
    };
    assert_eq!(value_and_gradient(loss, &2.0), (48.0, 72.0));
    assert_eq!((scratch, calls), (vec![8.0, 16.0], 1));
}

#[test]
fn formatted_errors() {
    let root = |x: f64| if x < 0.0 { Err(format!("{x} is negative")) } else { Ok(vec![x.sqrt(); 2]) };
    let total = |x: &[f64; 3]| {
        x.iter().map(|&x| root(x).map_or_else(|text| x * text.len() as f64, |y| y[1])).sum::<f64>()
    };
    assert_eq!(gradient(total, &[4.0, -1.0, 16.0]), [0.25, 14.0, 0.125]);
    assert_eq!(vjp(|&x| root(x), &-1.0, &Ok(vec![1.0; 2])), (Err("-1 is negative".into()), 0.0));
    assert_eq!(derivative(root, -1.0), Err("-1 is negative".into()));
}

#[test]
fn a_choice_by_the_processors_features() {
    let mut log = String::new();
    let f = |x: f64| {
        write!(log, "at {x}").unwrap();
        if is_x86_feature_detected!("fma") { x.mul_add(x, 1.0) } else { x * x + 1.0 }
    };
    assert_eq!((derivative(f, 3.0), log.as_str()), (6.0, "at 3"));
}

struct Counting;

thread_local!(static BYTES: Cell<isize> = const { Cell::new(0) });

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.set(BYTES.get() + layout.size() as isize);
        unsafe { System.alloc(layout) }
    }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size() as isize);
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn long_results_are_freed_by_their_own_allocator() {
    let before = BYTES.get();
    let copies = |x: &(Vec<f64>, f64)| vec![x.0[0] * x.1; 100];
    assert_eq!(jvp(copies, &(vec![2.0], 3.0), &(vec![1.0], 0.0)).1[99], 3.0);
    assert_eq!(vjp(copies, &(vec![2.0], 3.0), &vec![1.0; 100]).1.1, 200.0);
    assert_eq!(BYTES.get(), before);
}
