! Heat flow on a plate: automatic, allocatable and assumed-shape arrays, sections, and array intrinsics.
module heat
  use iso_c_binding, only: c_double, c_long
  implicit none
  private
  public :: f

contains

  pure function laplacian(u) result(curvature)
    real(c_double), intent(in) :: u(:, :)
    real(c_double) :: curvature(size(u, 1), size(u, 2))
    curvature = cshift(u, 1, 1) + cshift(u, -1, 1) + cshift(u, 1, 2) + cshift(u, -1, 2) - 4 * u
  end function

  function f(x, n) bind(c)
    integer(c_long), value :: n
    real(c_double), intent(in) :: x(n)
    real(c_double) :: f, profile(n)
    real(c_double), allocatable :: u(:, :)
    integer :: i, step

    profile = sin(x) + [(0.1_c_double * i, i = 1, n)]
    allocate (u(n, n))
    do i = 1, n
      u(:, i) = profile * x(i) + exp(-x(n:1:-1)**2)
    end do
    do step = 1, 5
      u = u + 0.1_c_double * x(1) * laplacian(u)
      where (u < 0) u = 0.5_c_double * u
    end do
    u(2:n, :) = u(1:n - 1, :) - sign(x(5), x(3))
    u = matmul(transpose(u), u)
    f = dot_product(profile, matmul(u, x)) / n + sum(tanh(u / n)) + maxval(abs(u)) + norm2(x) + product(x(1:3))
    deallocate (u)
  end function

end module
