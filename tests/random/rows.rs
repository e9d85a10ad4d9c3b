//! The named rows of numbers that a program prints, and how closely they must agree.

use indexmap::IndexMap;

pub struct Rows(IndexMap<String, Vec<f64>>);

impl Rows {
    pub fn parse(printed: &str) -> Self {
        let numbers =
            |text: &str| text.split_whitespace().map(|word| word.parse().unwrap_or(f64::NAN)).collect();
        let rows = printed.lines().filter_map(|line| line.split_once(':'));
        Self(rows.map(|(name, text)| (name.to_owned(), numbers(text))).collect())
    }

    /// Checks each of these rows against its namesake, relative to that row's largest number.
    pub fn compare(&self, expected: &Self, tolerance: f64) -> Result<(), String> {
        if self.0.is_empty() {
            return Err("nothing was printed".into());
        }
        for (name, found) in &self.0 {
            let expected = &expected.0[name];
            let allowed = tolerance * expected.iter().fold(1.0, |most, number| number.abs().max(most));
            let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= allowed && b.is_finite();
            if let Some(i) = found.iter().zip(expected).position(|pair| !agree(pair)) {
                return Err(format!("{name}[{i}] is {}, not {}", found[i], expected[i]));
            }
        }
        Ok(())
    }

    pub fn largest(&self) -> f64 {
        self.0.values().flatten().fold(0.0, |most, number| number.abs().max(most))
    }

    /// Whether the function's own result has a derivative other than zero, in some call.
    pub fn has_slope(&self) -> bool {
        self.0.iter().any(|(name, numbers)| name.starts_with("tangent/") && numbers[0] != 0.0)
    }
}
