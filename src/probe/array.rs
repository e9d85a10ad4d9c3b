//! Numbers with a shape, and their forms: JSON, `.npy`, and the bytes that compiled code sees.

use anyhow::{Context, Result, bail, ensure};
use llgrad::llvm::prototype::Scalar;
use npyz::{DType, NpyFile, TypeChar};
use serde_json::Value;

/// Doubles hold every integer below this exactly.
const EXACT_INTEGERS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

#[derive(Clone)]
pub struct Array {
    /// Empty for a single number.
    pub shape: Vec<usize>,
    /// In row-major order.
    pub values: Vec<f64>,
}

impl Array {
    pub fn number(value: f64) -> Self {
        Self { shape: Vec::new(), values: vec![value] }
    }

    /// An array of this shape that holds one value everywhere.
    pub fn filled(&self, value: f64) -> Self {
        Self { shape: self.shape.clone(), values: vec![value; self.values.len()] }
    }

    /// The terms of a dot product.
    pub fn times<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = f64> + 'a {
        self.values.iter().zip(&other.values).filter(|(_, b)| **b != 0.0).map(|(a, b)| a * b)
    }

    /// Reads a number as C spells it, or JSON.
    pub fn from_text(text: &str) -> Result<Self> {
        if let Ok(value) = text.trim().parse() {
            return Ok(Self::number(value));
        }
        Self::from_json(&serde_json::from_str(text).context("write a number, or JSON such as [1, 2.5]")?)
    }

    fn from_json(json: &Value) -> Result<Self> {
        let rows = match json {
            Value::Array(rows) => rows,
            Value::Bool(truth) => return Ok(Self::number(f64::from(*truth))),
            _ => return json.as_f64().map(Self::number).with_context(|| format!("{json} is not a number")),
        };
        let (mut inner, mut values) = (None, Vec::new());
        for row in rows {
            let row = Self::from_json(row)?;
            ensure!(
                *inner.get_or_insert_with(|| row.shape.clone()) == row.shape,
                "its rows differ in length"
            );
            values.extend(row.values);
        }
        Ok(Self { shape: [vec![rows.len()], inner.unwrap_or_default()].concat(), values })
    }

    pub fn from_npy(bytes: &[u8]) -> Result<Self> {
        fn read<T: npyz::Deserialize>(file: NpyFile<&[u8]>, convert: fn(T) -> f64) -> Result<Vec<f64>> {
            file.data()?.map(|value| Ok(convert(value?))).collect()
        }
        let file = NpyFile::new(bytes)?;
        let DType::Plain(ty) = file.dtype() else { bail!("it holds records, and not numbers") };
        let shape: Vec<_> = file.shape().iter().map(|&length| length as usize).collect();
        // An empty array stores nothing, but each of its rows is still printed.
        let room = shape.iter().try_fold(1_usize, |room, &length| room.checked_mul(length.max(1)));
        ensure!(
            room.is_some_and(|room| room <= bytes.len()),
            "its shape {shape:?} is too large for the file"
        );
        let strides = file.strides().to_vec();
        let stored = match (ty.type_char(), ty.size_field()) {
            (TypeChar::Float, 8) => read::<f64>(file, f64::from),
            (TypeChar::Float, 4) => read::<f32>(file, f64::from),
            (TypeChar::Int, 8) => read::<i64>(file, |value| value as f64),
            (TypeChar::Int, 4) => read::<i32>(file, f64::from),
            (TypeChar::Int, 2) => read::<i16>(file, f64::from),
            (TypeChar::Int, 1) => read::<i8>(file, f64::from),
            (TypeChar::Uint, 8) => read::<u64>(file, |value| value as f64),
            (TypeChar::Uint, 4) => read::<u32>(file, f64::from),
            (TypeChar::Uint, 2) => read::<u16>(file, f64::from),
            (TypeChar::Uint, 1) => read::<u8>(file, f64::from),
            (TypeChar::Bool, 1) => read::<bool>(file, f64::from),
            _ => bail!("its type `{ty}` is not float32, float64, an integer or bool"),
        }?;
        // The strides also cover Fortran's order.
        let offset = |index| -> usize {
            position(&shape, index).iter().zip(&strides).map(|(at, &stride)| at * stride as usize).sum()
        };
        let values = (0..stored.len()).map(|index| stored[offset(index)]).collect();
        Ok(Self { shape, values })
    }

    /// Numbers print with the digits that their type has. JSON has no infinity or NaN, so those are strings.
    pub fn to_json(&self, scalar: Scalar) -> Value {
        fn nest(shape: &[usize], numbers: &mut impl Iterator<Item = Value>) -> Value {
            match shape.split_first() {
                Some((&length, inner)) => (0..length).map(|_| nest(inner, numbers)).collect(),
                None => numbers.next().unwrap_or_default(),
            }
        }
        let mut numbers = self.values.iter().map(|&value| match scalar {
            _ if !value.is_finite() => value.to_string().into(),
            Scalar::F64 => value.into(),
            Scalar::F32 => (value as f32).to_string().parse().unwrap_or(value).into(),
            Scalar::Bool | Scalar::Int { .. } => (value as i64).into(),
        });
        nest(&self.shape, &mut numbers)
    }

    /// Rounds floats to their type, and rejects any other number that the type cannot hold.
    pub fn convert(mut self, scalar: Scalar) -> Result<Self> {
        let (low, high) = match scalar {
            Scalar::F64 => return Ok(self),
            Scalar::F32 => {
                self.values.iter_mut().for_each(|value| *value = f64::from(*value as f32));
                return Ok(self);
            }
            Scalar::Bool => (0.0, 2.0),
            Scalar::Int { bytes, signed } => {
                let span = 256_f64.powi(bytes as i32);
                let low = if signed == Some(false) { 0.0 } else { -span / 2.0 };
                let high = if signed == Some(true) { span / 2.0 } else { span };
                (low.max(1.0 - EXACT_INTEGERS), high.min(EXACT_INTEGERS))
            }
        };
        match self.values.iter().find(|value| value.fract() != 0.0 || !(low..high).contains(value)) {
            Some(value) => bail!("{value} is not an integer from {low} to {}", high - 1.0),
            None => Ok(self),
        }
    }

    pub fn encode(&self, scalar: Scalar) -> Vec<u8> {
        let bits = |&value: &f64| match scalar {
            Scalar::F64 => value.to_bits(),
            Scalar::F32 => (value as f32).to_bits().into(),
            Scalar::Bool | Scalar::Int { .. } => value as i64 as u64,
        };
        self.values
            .iter()
            .flat_map(|value| bits(value).to_le_bytes().into_iter().take(scalar.bytes()))
            .collect()
    }

    /// Takes new values from what [`Self::encode`] gives.
    pub fn decode(&mut self, scalar: Scalar, bytes: &[u8]) {
        for (value, bytes) in self.values.iter_mut().zip(bytes.chunks(scalar.bytes())) {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let unused = 64 - 8 * bytes.len();
            *value = match scalar {
                Scalar::F64 => f64::from_bits(bits),
                Scalar::F32 => f32::from_bits(bits as u32).into(),
                Scalar::Bool | Scalar::Int { signed: Some(false), .. } => bits as f64,
                Scalar::Int { .. } => ((bits << unused) as i64 >> unused) as f64,
            };
        }
    }
}

/// The coordinates of the element at a row-major index.
pub fn position(shape: &[usize], index: usize) -> Vec<usize> {
    let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    shape.iter().enumerate().map(|(axis, length)| index / stride(axis) % length).collect()
}
