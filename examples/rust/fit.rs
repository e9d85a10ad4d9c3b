//! Fits a decay to measurements with argmin's L-BFGS.

use argmin::core::{CostFunction, Error, Executor, Gradient, State};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;

struct Decay {
    samples: Vec<(f64, f64)>,
}

impl Decay {
    fn misfit(&self, p: &[f64]) -> f64 {
        self.samples.iter().map(|(t, y)| (p[0] * (-p[1] * t).exp() - y).powi(2)).sum()
    }
}

impl CostFunction for Decay {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, p: &Vec<f64>) -> Result<f64, Error> {
        Ok(self.misfit(p))
    }
}

impl Gradient for Decay {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, p: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(llgrad_api::gradient(|p| self.misfit(p), p))
    }
}

fn main() -> Result<(), Error> {
    let samples = (0..20).map(f64::from).map(|t| (t, 2.0 * (-0.5 * t).exp())).collect();
    let solver = LBFGS::new(MoreThuenteLineSearch::new(), 5);
    let fit = Executor::new(Decay { samples }, solver);
    let fit = fit.configure(|state| state.param(vec![1.0, 1.0]).max_iters(50)).run()?;
    let best = fit.state().get_best_param().expect("it took a step");
    println!("amplitude {:.3}, rate {:.3}", best[0], best[1]);
    Ok(())
}
