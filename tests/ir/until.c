// The reverse of a linear loop that cannot be counted in advance needs only the number of trips.
// activity: active
// at: 37.5
// tape: none
double f(double x) {
  do x = 0.5 * x - 0.25;
  while (x > 1);
  return x;
}
