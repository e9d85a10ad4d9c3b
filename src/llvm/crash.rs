//! Gives a crash its message. LLVM's readers trust their input: a damaged file can make them fault,
//! abort, ask for all the memory there is, or never finish.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::raw::c_string;

const SIGNALS: [c_int; 7] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGVTALRM];

/// What reading may cost, for any file and for each of its bytes. Sound files need far less.
const MEMORY: (u64, u64) = (512 << 20, 500);
const MICROSECONDS: (u64, u64) = (3_000_000, 10);

const BUG: &str = "error: llgrad or LLVM has a bug, and crashed; please report it with this input\n";

/// What to say if the input is to blame. The timer's signal can reach any thread, so this is global.
static LAST_WORDS: AtomicPtr<c_char> = AtomicPtr::new(null_mut());

extern "C" fn on_signal(signal: c_int) {
    let say = |text: &[u8]| unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    let last_words = LAST_WORDS.load(Ordering::SeqCst);
    if last_words.is_null() {
        say(BUG.as_bytes());
        unsafe { libc::raise(signal) };
    } else {
        say(unsafe { CStr::from_ptr(last_words) }.to_bytes());
        unsafe { libc::_exit(1) }
    }
}

/// Handles the signals of a crash in the whole process, a stack's overflow included.
pub fn install() {
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    action.sa_sigaction = on_signal as *const () as usize;
    action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
    for signal in SIGNALS {
        unsafe { libc::sigaction(signal, &action, null_mut()) };
    }
}

/// Runs a reader of so many bytes. If it crashes, or takes far too much memory or processor time,
/// the process prints `last_words` and exits with 1. Only one thread may read at a time.
pub fn while_reading<T>(bytes: usize, last_words: &str, read: impl FnOnce() -> T) -> T {
    let allowance = |(fixed, each): (u64, u64)| fixed + each * bytes as u64;
    let last_words = c_string(last_words);
    LAST_WORDS.store(last_words.as_ptr().cast_mut(), Ordering::SeqCst);
    let limit = limit_memory(memory_in_use().map_or(u64::MAX, |used| used + allowance(MEMORY)));
    set_timer(allowance(MICROSECONDS));
    let result = read();
    set_timer(0);
    unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) };
    LAST_WORDS.store(null_mut(), Ordering::SeqCst);
    result
}

/// The size of the address space, in bytes.
fn memory_in_use() -> Option<u64> {
    let pages: u64 = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').next()?.parse().ok()?;
    Some(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
}

/// Lowers the limit on the address space, and gives the old one.
fn limit_memory(bytes: u64) -> libc::rlimit {
    let mut old = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut old);
        libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: old.rlim_cur.min(bytes), ..old });
    }
    old
}

/// Asks for `SIGVTALRM` after so much processor time. Zero stops the timer.
fn set_timer(microseconds: u64) {
    let time =
        |total: u64| libc::timeval { tv_sec: (total / 1_000_000) as _, tv_usec: (total % 1_000_000) as _ };
    let timer = libc::itimerval { it_interval: time(0), it_value: time(microseconds) };
    unsafe { libc::setitimer(libc::ITIMER_VIRTUAL, &timer, null_mut()) };
}
