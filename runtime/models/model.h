// How a model is written. A model is a body for a library function, in terms of what llgrad
// differentiates, and stands for that function inside a derivative.
#pragma once

// The name under which to define the model of a function.
#define MODEL(name) llgrad_model_##name

// The library's own function. What it gives is constant. It may write through its arguments, but
// not over floats that have derivatives. Memory that it allocates is unknown to llgrad, so a model
// does nothing with that but copy it and free it.
#define REAL(name) llgrad_real_##name

// Declares the library's own function of numbers alone.
#define DECLARE_REAL(name) __attribute__((const, nothrow)) __typeof__(name) REAL(name)

// Each float type: its suffix in libm, and its letter in the compiler's own routines.
#define EACH_WIDTH(define) define(float, f, s) define(double, , d) define(long double, l, x) define(__float128, f128, t)

// The first argument's value, with the second's derivative.
#define DECLARE_GRAFT(T, f, c) __attribute__((const, nothrow)) T llgrad_graft##f(T value, T slope);
