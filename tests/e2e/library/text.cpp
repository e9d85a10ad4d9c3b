// Streams, files and conversions. What is read is constant, and what is not read keeps its derivative.
// flags: -D_FORTIFY_SOURCE=2 -w
#include "../core/core.hpp"

#include <charconv>
#include <complex>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <memory>
#include <sstream>

static double string_streams(const Vector &x) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << std::fixed << std::setprecision(1) << std::setw(6) << x[0] * x[1] << std::string(20, '.') << std::endl;
  std::string written = out.str(), word, line;

  std::istringstream in("2.5 word 7 the rest of a line that is long\n");
  double read = x[0], unread = x[1] * x[1];
  int count;
  in >> read >> word >> count >> std::ws;
  std::getline(in, line);
  if (in >> unread) abort();
  return written.size() * (written[2] == ' ' ? x[2] : x[3]) * read * count + unread * word.size() + x[0] * line[4];
}

static double file_streams(const Vector &x) {
  const double pair[] = {2, 3};
  std::unique_ptr<std::ostream> out = std::make_unique<std::ofstream>("data");
  (*out << 1.5 << '\n').write(reinterpret_cast<const char *>(pair), sizeof pair);
  out.reset();
  std::ifstream in("data", std::ios::binary);
  Vector y = x;
  in >> y[3];
  in.ignore().read(reinterpret_cast<char *>(y.data()), 3 * sizeof(double));
  std::istringstream list("1 2 3");
  Vector listed(std::istream_iterator<double>{list}, {});
  return y[0] * y[1] * y[2] * y[3] * listed[2] * x[0];
}

static double conversions(const Vector &x) {
  char text[40];
  double y = x[0] * x[1], parsed = x[2], unparsed = x[3];
  char *end = std::to_chars(text, text + 40, 1.25, std::chars_format::fixed, 3).ptr;
  std::from_chars(text, end, parsed);
  std::from_chars(end, end, unparsed);
  return y * std::to_string(y).size() * std::stod("2.5") * parsed * unparsed * (end - text);
}

static double c_files(const Vector &x) {
  const double pair[] = {2, 3};
  FILE *file = tmpfile();
  fprintf(file, "1.5 key %g\nsecond line\nthird\n", x[0]);
  fwrite(pair, sizeof(double), 2, file);
  rewind(file);
  double read = x[0], unread = x[1], y[] = {x[0], x[1], x[2]};
  float narrow = x[3];
  char key[8], second[32], *third = nullptr;
  size_t room;
  if (fscanf(file, "%lf %7s %*g\n", &read, key) != 2 || sscanf("4 q", "%f %lf", &narrow, &unread) != 1) abort();
  char *copy = strdup(fgets(second, sizeof second, file));
  size_t length = getline(&third, &room, file) + strlen(copy) + fread(y, sizeof(double), 3, file);
  free(copy);
  free(third);
  fclose(file);
  return read * unread * narrow * y[0] * y[1] * y[2] * length * (getenv("LLGRAD_UNSET") ? 0 : x[3]);
}

static double talkative(const Vector &x) {
  double y = x[0] * x[1];
  auto precision = std::cout.precision(2);
  std::cout << std::fixed << y << std::setfill('.') << std::setw(14) << std::complex<double>(y, 1) << std::endl;
  std::cout.precision(precision);
  return y * y;
}

int main() {
  const Vector x = {0.7, 1.3, -0.4, 2.1};
  CHECK_GRADIENT(string_streams, x);
  CHECK_GRADIENT(file_streams, x);
  CHECK_GRADIENT(conversions, x);
  CHECK_GRADIENT(c_files, x);

  std::ostringstream heard;
  auto *terminal = std::cout.rdbuf(heard.rdbuf());
  CHECK(llgrad::gradient(talkative, x)[0], 2 * 0.7 * 1.3 * 1.3);
  std::cout.rdbuf(terminal);
  CHECK(heard.str() == "0.91...(0.91,1.00)\n", true);
}
