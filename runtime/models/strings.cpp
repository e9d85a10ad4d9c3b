// The members of std::string, which libstdc++ compiles into itself, from its own headers.
#include <string>

template class std::allocator<char>;
template class std::basic_string<char>;
