//! Reads, links and writes modules. Bad input gives a message, even where it makes LLVM crash.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::Once;

use inkwell::context::Context;
use inkwell::module::Module;
use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use super::crash;
use super::raw::{c_string, message};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not IR that LLVM 22 can read: it is damaged, from a newer LLVM, or another kind of file\n{0}")]
    Unreadable(String),
    #[error("invalid IR\n{0}")]
    Invalid(String),
    #[error("cannot link IR: {0}")]
    Link(String),
}

thread_local! {
    /// The last error that LLVM reported to [`on_diagnostic`].
    static LAST_ERROR: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Stands in for LLVM's own handler, which exits on an error.
extern "C" fn on_diagnostic(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
    if unsafe { LLVMGetDiagInfoSeverity(info) } == LLVMDiagnosticSeverity::LLVMDSError {
        LAST_ERROR.set(unsafe { message(LLVMGetDiagInfoDescription(info)) });
    }
}

/// LLVM cannot go on after a fatal error, but it need not abort.
extern "C" fn on_fatal_error(reason: *const c_char) {
    eprintln!("error: LLVM stopped: {}", unsafe { CStr::from_ptr(reason) }.to_string_lossy());
    std::process::exit(1);
}

/// A context for the functions of this module. It sets up the whole process, so it is not for plugins.
pub fn context() -> Context {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| unsafe {
        llvm_sys::error_handling::LLVMInstallFatalErrorHandler(Some(on_fatal_error));
        crash::install();
        // The upgrade treats an invalid module as fatal, before `verify` can describe it.
        let args = [c"llgrad".as_ptr(), c"-disable-auto-upgrade-debug-info".as_ptr()];
        llvm_sys::support::LLVMParseCommandLineOptions(2, args.as_ptr(), c"".as_ptr());
    });
    let context = Context::create();
    unsafe { LLVMContextSetDiagnosticHandler(context.raw(), Some(on_diagnostic), null_mut()) };
    context
}

/// Reads bitcode or textual IR, without verifying it. `name` is for messages.
pub fn parse<'c>(context: &'c Context, bytes: &[u8], name: &str) -> Result<Module<'c>, Error> {
    parse_in(context.raw(), bytes, name)
}

/// The same, in the context of another module.
pub fn parse_beside<'c>(other: &Module<'c>, bytes: &[u8], name: &str) -> Result<Module<'c>, Error> {
    parse_in(other.get_context().raw(), bytes, name)
}

fn parse_in<'c>(context: LLVMContextRef, bytes: &[u8], name: &str) -> Result<Module<'c>, Error> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let (mut module, mut error) = (null_mut(), null_mut());
    unsafe {
        let name = c_string(name);
        let buffer =
            LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), name.as_ptr());
        let failed = llvm_sys::ir_reader::LLVMParseIRInContext2(context, buffer, &mut module, &mut error);
        LLVMDisposeMemoryBuffer(buffer);
        if failed == 0 {
            return Ok(Module::new(module));
        }
        // The later lines quote the input, which may be binary.
        Err(Error::Unreadable(message(error).lines().next().unwrap_or_default().replacen(" error:", "", 1)))
    }
}

/// Reads and verifies IR from outside. If that crashes LLVM, the process says so and exits with 1.
pub fn read<'c>(context: &'c Context, bytes: &[u8], name: &str) -> Result<Module<'c>, Error> {
    let last_words = format!("error: {name}: {}\n", Error::Unreadable("LLVM's reader crashed on it".into()));
    crash::while_reading(bytes.len(), &last_words, || {
        let module = parse(context, bytes, name)?;
        verify(&module).map(|()| module)
    })
}

pub fn verify(module: &Module) -> Result<(), Error> {
    module.verify().map_err(|error| Error::Invalid(error.to_string_lossy().trim_end().to_owned()))
}

/// Moves the contents of `other` into `module`.
pub fn link<'c>(module: &Module<'c>, other: Module<'c>) -> Result<(), Error> {
    let consumed = std::mem::ManuallyDrop::new(other);
    match unsafe { llvm_sys::linker::LLVMLinkModules2(module.as_mut_ptr(), consumed.as_mut_ptr()) } {
        0 => Ok(()),
        _ => Err(Error::Link(LAST_ERROR.take())),
    }
}

pub fn bitcode(module: &Module) -> Vec<u8> {
    unsafe {
        let buffer = llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(module.as_mut_ptr());
        let bytes =
            std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}
