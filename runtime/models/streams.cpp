// The functions of libstdc++'s streams that call the program's own, or that write its floats, bytes
// or strings. These stand for the inline versions too. What is read is constant.
#include "model.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <istream>
#include <ostream>
#include <string>

#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"

using std::istream, std::ostream, std::string;

namespace {
// The characters of a string that the library made, in one whose addresses llgrad can follow.
string adopted(const string &foreign) { return string(foreign.data(), foreign.size()); }

// Lets the library replace a string.
template <class Read> void read_into(string &text, Read read) {
  string foreign = text;
  read(foreign);
  text = adopted(foreign);
}
} // namespace

extern "C" {
#define MANIPULATOR(Stream, Base, name)                               \
  Stream &MODEL(name)(Stream &stream, Base &(*manipulator)(Base &)) { \
    manipulator(stream);                                              \
    return stream;                                                    \
  }

MANIPULATOR(ostream, ostream, _ZNSolsEPFRSoS_E)
MANIPULATOR(ostream, std::ios, _ZNSolsEPFRSt9basic_iosIcSt11char_traitsIcEES3_E)
MANIPULATOR(ostream, std::ios_base, _ZNSolsEPFRSt8ios_baseS0_E)
MANIPULATOR(istream, istream, _ZNSirsEPFRSiS_E)
MANIPULATOR(istream, std::ios, _ZNSirsEPFRSt9basic_iosIcSt11char_traitsIcEES3_E)
MANIPULATOR(istream, std::ios_base, _ZNSirsEPFRSt8ios_baseS0_E)

// A read that finds nothing leaves the number as it was, with its derivative. No stream gives NaN.
#define READ_FLOAT(T, name)                      \
  istream &REAL(name)(istream &, T &);           \
  istream &MODEL(name)(istream &in, T &number) { \
    T read = NAN;                                \
    REAL(name)(in, read);                        \
    if (!std::isnan(read)) number = read;        \
    return in;                                   \
  }
#define PARSE_FLOAT(T, name)                                                                                    \
  std::from_chars_result REAL(name)(const char *, const char *, T &, std::chars_format) noexcept;               \
  std::from_chars_result MODEL(name)(const char *start, const char *end, T &number, std::chars_format format) { \
    T read = 0;                                                                                                 \
    auto result = REAL(name)(start, end, read, format);                                                         \
    if (result.ec == std::errc()) number = read;                                                                \
    return result;                                                                                              \
  }
// `operator>>`, the member that it calls, and `std::from_chars`.
#define FLOATS(T, letter)                               \
  READ_FLOAT(T, _ZNSirsER##letter)                      \
  READ_FLOAT(T, _ZNSi10_M_extractI##letter##EERSiRT_)   \
  PARSE_FLOAT(T, _ZSt10from_charsPKcS0_R##letter##St12chars_format)

FLOATS(float, f)
FLOATS(double, d)
FLOATS(long double, e)

istream &REAL(_ZNSi4readEPcl)(istream &, char *, std::streamsize);
std::streamsize REAL(_ZNKSi6gcountEv)(const istream &) noexcept;

istream &MODEL(_ZNSi4readEPcl)(istream &in, char *to, std::streamsize size) {
  struct Buffer {
    char *bytes;
    ~Buffer() { delete[] bytes; }
  } buffer{new char[size > 0 ? size : 0]};
  REAL(_ZNSi4readEPcl)(in, buffer.bytes, size);
  std::memcpy(to, buffer.bytes, REAL(_ZNKSi6gcountEv)(in));
  return in;
}

#define READ_STRING(name)                                         \
  istream &REAL(name)(istream &, string &);                       \
  istream &MODEL(name)(istream &in, string &text) {               \
    read_into(text, [&](string &to) { REAL(name)(in, to); });     \
    return in;                                                    \
  }
#define READ_STRING_UNTIL(name)                                     \
  istream &REAL(name)(istream &, string &, char);                   \
  istream &MODEL(name)(istream &in, string &text, char end) {       \
    read_into(text, [&](string &to) { REAL(name)(in, to, end); });  \
    return in;                                                      \
  }

READ_STRING(_ZStrsIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE)
READ_STRING(_ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EE)
READ_STRING_UNTIL(_ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_stringIS4_S5_T1_EES4_)

#define GIVE_STRING(name)     \
  string REAL(name)(void *);  \
  string MODEL(name)(void *object) { return adopted(REAL(name)(object)); }
// `str() const`, and C++20's `str() const &` and `str() &&`.
#define CONTENTS(stream)                                               \
  GIVE_STRING(_ZNKSt7__cxx11##stream##IcSt11char_traitsIcESaIcEE3strEv)  \
  GIVE_STRING(_ZNKRSt7__cxx11##stream##IcSt11char_traitsIcESaIcEE3strEv) \
  GIVE_STRING(_ZNOSt7__cxx11##stream##IcSt11char_traitsIcESaIcEE3strEv)

CONTENTS(19basic_ostringstream)
CONTENTS(19basic_istringstream)
CONTENTS(18basic_stringstream)
GIVE_STRING(_ZNKSt6locale4nameB5cxx11Ev)
}
