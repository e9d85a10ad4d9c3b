// The device's `printf`, whose arguments lie in a buffer, each at its own alignment.

namespace {

struct Arguments {
  const char *next;
  int taken;

  template <class T> T take() {
    next += -(uintptr_t)next % sizeof(T) + sizeof(T);
    taken++;
    return ((const T *)next)[-1];
  }
};

const char *readable(const char *string) {
  if (Region *region = region_at(string)) open_region(*region);
  return string;
}

}

int llgrad_print(const char *format, const char *buffer) {
  Arguments arguments{buffer};
  for (readable(format); *format;) {
    if (*format != '%') {
      putchar(*format++);
      continue;
    }
    std::string field(1, *format++);
    for (; *format && strchr("-+ #0123456789.*hlzjt", *format); format++)
      field += *format == '*' ? std::to_string(arguments.take<int>()) : std::string(1, *format);
    if (!*format) break;
    char conversion = *format++;
    field += conversion;
    if (conversion == 's') printf(field.c_str(), readable(arguments.take<const char *>()));
    else if (strchr("aAeEfFgG", conversion)) printf(field.c_str(), arguments.take<double>());
    else if (!strchr("cdiouxXp", conversion)) fputs(conversion == '%' ? "%" : field.c_str(), stdout);
    else if (field.find_first_of("lzjtp") != field.npos) printf(field.c_str(), arguments.take<long>());
    else printf(field.c_str(), arguments.take<int>());
  }
  return arguments.taken;
}
