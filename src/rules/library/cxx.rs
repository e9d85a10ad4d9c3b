//! The functions that libstdc++ compiles into itself, by their mangled names.
//!
//! Streams and locales are closed: with all their members left to the library, no lifted code
//! follows the addresses inside them, and `-O2` is no different from `-O0`.

use super::{FENCE, FETCHES, Known, OBSERVES, Table, allocates, find, lists, write, writes};
use crate::ir::Effect;

/// The members of streams for which `runtime/models/streams.cpp` stands.
const MODELLED: &str = "_ZNSolsEPF* _ZNSirsEPF* _ZNSirsERf _ZNSirsERd _ZNSirsERe _ZNSi4readEPcl
    _ZN*stringstreamIcSt11char_traitsIcESaIcEE3strEv _ZSt7getlineIc* _ZStrsIcSt11char_traitsIcESaIcEE*";

/// The other functions that a row would match, but that do more than it says.
const EXCEPTIONS: &str = "_Znwm*Pv _Znam*Pv _ZdlPv*S_ _ZdaPv*S_
    _ZNSirsERPv _ZNSi8readsomeEPcl _ZNSi10_M_extractIPv*
    _ZNSi10_M_extractIf* _ZNSi10_M_extractId* _ZNSi10_M_extractIe*
    _ZNSt8ios_base5iwordEi _ZNSt8ios_base5pwordEi _ZNSt8ios_base13_M_grow_wordsEib
    _ZNSt8ios_base17register_callback* _ZNSt8ios_base7failure* _ZNKSt8ios_base7failure*";

const ROWS: Table = &[
    (allocates(&[0], false), "_Znwm* _Znam*"),
    (Known::Free, "_ZdlPv* _ZdaPv*"),
    (
        Known::Closed(Effect::Construct),
        "_ZNSoC* _ZNSiC* _ZNSdC* _ZNSt13basic_filebufIcSt11char_traitsIcEEC*
        _ZNSt14basic_ofstreamIcSt11char_traitsIcEEC* _ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEEC*
        _ZNSt14basic_ifstreamIcSt11char_traitsIcEEC* _ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEEC*
        _ZNSt13basic_fstreamIcSt11char_traitsIcEEC* _ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEEC*",
    ),
    // `std::ostream`, with the operators and the manipulators that take one.
    (Known::Closed(write(&[0, 1])), "_ZNSoD* _ZNSo6sentry* _ZNSo4swap* _ZNSoaS*"),
    (
        Known::Print,
        "_ZNSo* _ZSt16__ostream_insertIc* _ZSt4endlIc* _ZSt4endsIc* _ZSt5flushIc*
        _ZStlsISt11char_traitsIcEERSt13basic_ostream* _ZStlsIcSt11char_traitsIcE*
        _ZStlsIfcSt11char_traitsIcEE*RKSt7complexIT_E _ZStlsIdcSt11char_traitsIcEE*RKSt7complexIT_E
        _ZStlsIecSt11char_traitsIcEE*RKSt7complexIT_E",
    ),
    // The state that all streams have. Printing would clobber the caller's memory if these wrote it.
    (Known::Closed(write(&[0])), "_ZNSt8ios_base5imbue* _ZNKSt8ios_base6getlocEv _ZNSt9basic_iosIc*5imbueERKSt6locale"),
    (Known::Closed(write(&[0, 1])), "_ZNSt8ios_baseC* _ZNSt8ios_baseD* _ZNSt9basic_iosIc*"),
    (Known::Closed(Effect::Observe), "_ZNSt8ios_base* _ZNKSt8ios_base* _ZNKSt9basic_iosIc*"),
    // `std::istream`, and the streams and buffers of strings and files.
    (
        Known::Closed(write(&[0, 1])),
        "_ZNSi* _ZNKSi* _ZNSd* _ZSt2wsIc* _ZStrsIcSt11char_traitsIcEERSt13basic_istream*
        _ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEE*
        _ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEE*
        _ZNSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEE*
        _ZNSt14basic_ofstreamIc* _ZNSt14basic_ifstreamIc* _ZNSt13basic_fstreamIc* _ZNSt13basic_filebufIc*
        _ZNSt15basic_streambufIc*5sgetcEv _ZNSt15basic_streambufIc*6sbumpcEv _ZNSt15basic_streambufIc*6snextcEv
        _ZNSt15basic_streambufIc*5sputcEc _ZNSt15basic_streambufIc*7pubsyncEv",
    ),
    (
        Known::Closed(Effect::Observe),
        "_ZNKSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEE*
        _ZNKSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEE*
        _ZNKSt7__cxx1118basic_stringstreamIcSt11char_traitsIcESaIcEE*
        _ZNKSt14basic_ofstreamIc* _ZNKSt14basic_ifstreamIc* _ZNKSt13basic_fstreamIc* _ZNKSt13basic_filebufIc*
        _ZNSt15basic_streambufIc*5sputnEPKcl",
    ),
    // Locales.
    (
        writes(&[0]),
        "_ZNSt6localeC1Ev _ZNSt6localeC1EPKc _ZNSt6localeC1ERKS_ _ZNSt6localeD1Ev _ZNSt6localeaSERKS_
        _ZNSt6locale6globalERKS_",
    ),
    (FETCHES, "_ZNSt6locale7classicEv _ZSt9use_facet*"),
    (OBSERVES, "_ZNKSt6localeeqERKS_ _ZNKSt6locale2id5_M_idEv _ZSt9has_facet*"),
    (FENCE, "_ZNKSt5ctypeIcE13_M_widen_initEv"),
    // The rest.
    (writes(&[0]), "_ZSt8to_charsPcS_* _ZNKSt8__detail20_Prime_rehash_policy* _ZNSt13random_device*"),
    (OBSERVES, "_ZSt11_Hash_bytesPKvmm _ZNSt19_Sp_make_shared_tag5_S_eqERKSt9type_info _ZNKSt13random_device*"),
    (FENCE, "_ZNSt6chrono3_V2*_clock3nowEv _ZNSt6thread20hardware_concurrencyEv _ZSt19uncaught_exceptionsv"),
];

pub fn lookup(name: &str) -> Option<Known> {
    find(ROWS, name).filter(|_| !lists(EXCEPTIONS, name) && !is_closed_by_model(name))
}

/// Whether a model stands for a function even where the headers define it.
pub fn is_closed_by_model(name: &str) -> bool {
    lists(MODELLED, name)
}

/// Whether a variable is `std::cout`, `std::cerr` or `std::clog`.
pub fn is_standard_output(name: &str) -> bool {
    lists("_ZSt4cout _ZSt4cerr _ZSt4clog", name)
}

/// Whether a call throws, other than for want of memory. `type_name` is asked only if it is a `throw`.
pub fn throws_own_exception(callee: &str, type_name: impl FnOnce() -> String) -> bool {
    callee == "__cxa_throw" && type_name() != "_ZTISt9bad_alloc"
}
