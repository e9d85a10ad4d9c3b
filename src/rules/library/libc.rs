//! The C library and the system calls behind it, with the runtimes that have C's names.

use super::{FENCE, FETCHES, Known, OBSERVES, Table, allocates, find, write, writes};
use crate::ir::{Effect, Float};

const ROWS: Table = &[
    // Memory.
    (allocates(&[0], false), "malloc valloc __rust_alloc"),
    (allocates(&[0], true), "__rust_alloc_zeroed"),
    (allocates(&[0, 1], true), "calloc"),
    (allocates(&[1], false), "aligned_alloc memalign"),
    (Known::Free, "free __rust_dealloc"),
    (Known::Capacity, "malloc_usable_size"),
    (Known::Hint, "__rust_no_alloc_shim_is_unstable_v2"),
    (Known::Copy { may_overlap: false }, "memcpy"),
    (Known::Copy { may_overlap: true }, "memmove"),
    (Known::Fill, "memset"),
    // Text.
    (
        OBSERVES,
        "strlen strnlen strcmp strncmp strcasecmp strncasecmp strcoll strspn strcspn memcmp bcmp wcslen
        memchr memrchr rawmemchr memmem strchr strrchr strchrnul strstr strcasestr strpbrk
        atoi atol atoll atof toupper tolower isalnum isalpha isblank iscntrl isdigit isgraph islower isprint
        ispunct isspace isupper isxdigit abs labs llabs div ldiv lldiv difftime",
    ),
    (
        writes(&[0]),
        "sprintf snprintf vsprintf vsnprintf strcpy stpcpy stpncpy strcat strncat strftime
        __sprintf_chk __snprintf_chk __vsprintf_chk __vsnprintf_chk __strcpy_chk __strncpy_chk __stpcpy_chk
        __strcat_chk __strncat_chk strfromf strfromd strfroml",
    ),
    (
        Known::Other(Effect::Parse),
        "strtod strtof strtold strtol strtoul strtoll strtoull strtoimax strtoumax __isoc23_strto*",
    ),
    (Known::Scan(0), "scanf __isoc99_scanf __isoc23_scanf"),
    (Known::Scan(1), "fscanf sscanf __isoc99_fscanf __isoc99_sscanf __isoc23_fscanf __isoc23_sscanf"),
    (FETCHES, "__ctype_*_loc strerror getenv secure_getenv setlocale"),
    (Known::Errno, "__errno_location"),
    (writes(&[1]), "__xpg_strerror_r"),
    // Files.
    (FETCHES, "fopen fopen64 fdopen tmpfile tmpfile64"),
    (
        OBSERVES,
        "printf fprintf dprintf vprintf vfprintf __*printf_chk puts fputs putchar fputc putc fwrite perror
        fputs_unlocked fwrite_unlocked fflush fclose fgetc getc getchar ungetc feof ferror clearerr fileno
        fseek fseeko fseeko64 ftell ftello ftello64 rewind flockfile funlockfile
        open open64 openat openat64 close write writev pwrite pwrite64 lseek lseek64 fsync fdatasync
        ftruncate ftruncate64 isatty access mkdir remove rename unlink",
    ),
    (writes(&[0]), "fgets __fgets_chk poll mkstemp"),
    (writes(&[1]), "stat stat64 fstat fstat64 lstat lstat64 readlink"),
    (writes(&[4]), "statx"),
    // Random numbers, time and the process.
    (
        FENCE,
        "rand srand random srandom drand48 lrand48 mrand48 srand48 arc4random arc4random_uniform clock
        getpid gettid sched_yield sched_getcpu sysconf getpagesize get_nprocs sleep usleep",
    ),
    (writes(&[0]), "rand_r nrand48 jrand48 erand48 time timespec_get"),
    (writes(&[0, 1]), "gettimeofday"),
    (writes(&[0]), "mktime timegm strftime"),
    (writes(&[1]), "gmtime_r localtime_r"),
    (Known::Other(Effect::Fetch { refills: true }), "gmtime localtime ctime asctime"),
    (OBSERVES, "difftime"),
    (writes(&[1]), "clock_gettime clock_getres nanosleep getrusage"),
    (writes(&[2]), "sched_getaffinity"),
    (writes(&[3]), "clock_nanosleep"),
    (Known::SystemCall, "syscall"),
    // The floating-point environment.
    (FENCE, "fegetround fesetround fetestexcept feclearexcept feraiseexcept fe*ableexcept fegetexcept"),
    (writes(&[0]), "fegetenv feholdexcept fegetexceptflag"),
    (OBSERVES, "fesetenv feupdateenv fesetexceptflag"),
    // Threads. The program does not look into a lock, but the library reads what it was made from.
    (OBSERVES, "pthread_mutex_* pthread_rwlock_* pthread_spin_* mtx_*lock omp_*_lock"),
    (
        writes(&[0]),
        "pthread_mutexattr_init pthread_mutexattr_set* pthread_mutexattr_destroy pthread_key_create",
    ),
    (Known::Keep, "pthread_setspecific"),
    (FENCE, "pthread_self pthread_equal pthread_key_delete"),
    (FENCE, "omp_get_wtime omp_get_thread_num omp_get_num_threads omp_get_max_threads omp_in_parallel"),
    // The runtimes of C++, of the sanitizers and of derivatives.
    (FENCE, "__cxa_guard_* __cxa_atexit __cxa_thread_atexit __cxa_thread_atexit_impl atexit"),
    (OBSERVES, "__dynamic_cast __ubsan_handle_* llgrad_stop"),
    // To an outer derivative, the planar and side shadows of an inner one are a library's memory.
    (FETCHES, "llgrad_side llgrad_plane llgrad_planar_alloc"),
    (OBSERVES, "llgrad_is_planar llgrad_planar_free llgrad_own llgrad_isown"),
    (Known::Budget, "llgrad_tape_budget"),
    (Known::Other(Effect::TapeScope), "llgrad_enter llgrad_leave"),
];

pub fn lookup(name: &str) -> Option<Known> {
    find(ROWS, name)
}

/// What `syscall` does on x86-64 Linux, given its number.
pub fn system_call(number: i64) -> Option<Effect> {
    const GETTID: i64 = 186;
    const FUTEX: i64 = 202;
    const GETRANDOM: i64 = 318;
    const STATX: i64 = 332;
    match number {
        GETTID => Some(Effect::Fence),
        FUTEX => Some(Effect::Observe),
        GETRANDOM => Some(write(&[1])),
        STATX => Some(write(&[5])),
        _ => None,
    }
}

/// What a conversion of `scanf` assigns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scanned {
    Float(Float),
    /// An integer or text.
    Plain,
    /// The number of characters so far, which the result does not count as an assignment.
    Position,
}

/// What a format assigns to each argument in turn, unless it numbers them or assigns addresses.
pub fn scanned(mut format: &str) -> Option<Vec<Scanned>> {
    let mut assigned = Vec::new();
    while let Some((_, rest)) = format.split_once('%') {
        let (modifiers, rest) = rest.split_at(rest.find(|c| !"*'0123456789hlLqjzt".contains(c))?);
        let (conversion, rest) = rest.split_at_checked(1)?;
        format = match conversion {
            // A set's first member may be the bracket itself.
            "[" => rest.strip_prefix('^').unwrap_or(rest).get(1..)?.split_once(']')?.1,
            _ => rest,
        };
        assigned.push(match conversion.to_ascii_lowercase().as_str() {
            _ if conversion == "%" || modifiers.contains('*') => continue,
            "a" | "e" | "f" | "g" => Scanned::Float(match modifiers.trim_start_matches(|c| c < 'A') {
                "" => Float::Single,
                "l" => Float::Double,
                _ => Float::X87,
            }),
            "d" | "i" | "o" | "u" | "x" | "c" | "s" | "[" => Scanned::Plain,
            "n" => Scanned::Position,
            _ => return None,
        });
    }
    Some(assigned)
}

#[cfg(test)]
mod tests {
    use super::Scanned::{Plain, Position};
    use super::*;

    #[test]
    fn formats_give_one_kind_for_each_argument() {
        let [single, double, long] = [Float::Single, Float::Double, Float::X87].map(Scanned::Float);
        assert_eq!(scanned("%f%% %*d,%10lg %n%LE"), Some(vec![single, double, Position, long]));
        assert_eq!(scanned("%[^]%f] %zu %31s"), Some(vec![Plain; 3]));
        for unusual in ["%p", "%ms", "%2$f", "%", "%[a"] {
            assert_eq!(scanned(unusual), None, "{unusual}");
        }
    }
}
