//! `llgrad opt`: from a module with requests to one that plain clang can compile and link.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;
use llgrad::llvm::file;

use super::{Settings, wanted};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  llgrad opt program.ll -o program.bc
  llgrad opt loss.bc --reverse loss --activity dup,const --name loss_gradient -S")]
pub struct Args {
    /// Bitcode or textual IR; `-` is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write; `-` is standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    /// Write text, as is done anyway for a terminal or a name that ends in `.ll`
    #[arg(short = 'S')]
    text: bool,
    #[command(flatten)]
    wanted: wanted::Args,
    /// Have the derivative return the function's own result first
    #[arg(long, requires = "target")]
    primal: bool,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: &Args) -> Result<()> {
    let context = file::context();
    let module = super::read_module(&context, &args.input)?;
    let mut requests = args.wanted.requests(&module)?;
    requests.iter_mut().for_each(|request| request.primal_result = args.primal);
    wanted::define(&module, &requests, &args.settings.options())?;

    let bytes = if args.writes_text() {
        module.print_to_string().to_bytes().to_vec()
    } else {
        file::bitcode(&module)
    };
    super::write(&args.output, &bytes)
}

impl Args {
    fn writes_text(&self) -> bool {
        let to_terminal = self.output == Path::new("-") && std::io::stdout().is_terminal();
        self.text || to_terminal || self.output.extension().is_some_and(|extension| extension == "ll")
    }
}
