//! Launches a gradient with cust, in the order of parameters that its description gives.
//!
//!     llgrad ptx examples/swish.cu --reverse swish -o swish.ptx
//!     cargo run -p llgrad-launcher --example swish_cust swish.ptx
//!
//! It has run only against a mock driver, and not on a GPU.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use cust::prelude::*;
use llgrad_launcher::description::{Description, Role};

const BLOCK: u32 = 128;

fn main() -> Result<()> {
    let ptx = PathBuf::from(std::env::args_os().nth(1).context("usage: swish_cust FILE.ptx")?);
    let Description { kernels, .. } = serde_json::from_slice(&std::fs::read(ptx.with_extension("json"))?)?;
    let kernel =
        kernels.iter().find(|kernel| kernel.name == "swish_reverse").context("no `swish_reverse`")?;

    // A program that is built beside a CUDA toolkit needs only cust, and not this line.
    llgrad_launcher::driver::load()?;
    let _context = cust::quick_init()?;
    let module = Module::from_ptx(std::fs::read_to_string(&ptx)?, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    // The shadow of the output holds the seed, so this is the gradient of the sum of `y`.
    let buffer = DeviceBuffer::<f32>::from_slice;
    let (x, dx) = (buffer(&[-1.0, 0.0, 1.0, 2.0])?, buffer(&[0.0; 4])?);
    let (y, dy) = (buffer(&[0.0; 4])?, buffer(&[1.0; 4])?);
    let (beta, dbeta) = (1.5_f32, buffer(&[0.0])?);
    let n = x.len() as u32;

    // The driver reads the low bytes of each word.
    let word = |name: &str, role| {
        let address = |buffer: &DeviceBuffer<f32>| buffer.as_device_ptr().as_raw();
        Ok(match (name, role) {
            ("x", Role::Primal) => address(&x),
            ("x", Role::Shadow) => address(&dx),
            ("y", Role::Primal) => address(&y),
            ("y", Role::Shadow) => address(&dy),
            ("beta", Role::Primal) => beta.to_bits().into(),
            ("beta", Role::Adjoint) => address(&dbeta),
            ("n", Role::Primal) => n.into(),
            _ => bail!("the kernel has an unexpected parameter, `{name}`"),
        })
    };
    let words = kernel.parameters.iter().map(|parameter| word(&parameter.name, parameter.role));
    let mut words = words.collect::<Result<Vec<u64>>>()?;
    let params: Vec<_> = words.iter_mut().map(|word| std::ptr::from_mut(word).cast()).collect();

    let function = module.get_function(&kernel.name)?;
    // Safety: the parameters are those of the description, and each array has `n` elements.
    unsafe { stream.launch(&function, n.div_ceil(BLOCK), BLOCK, kernel.dynamic_shared(0), &params) }?;
    stream.synchronize()?;
    println!("d/d x = {:.4?}", dx.as_host_vec()?);
    println!("d/d beta = {:.4?}", dbeta.as_host_vec()?);
    Ok(())
}
