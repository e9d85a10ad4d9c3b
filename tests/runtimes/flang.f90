! What a numeric routine leaves to flang's runtime: storage, reductions, rearrangements and printing.
module procedures
  implicit none
contains
  function twice(a) result(b)
    real(8), intent(in) :: a(:)
    real(8), allocatable :: b(:)
    b = 2 * a
  end function

  subroutine square_first(a)
    real(8), intent(inout) :: a(2)
    a(1) = a(1) * a(2)
  end subroutine
end module

function f(x, n) bind(c) result(y)
  use iso_c_binding
  use procedures
  implicit none
  integer(c_int64_t), value :: n
  real(c_double), intent(in) :: x(n)
  real(c_double) :: y
  real(8), allocatable :: u(:), w(:), a(:, :)
  character(20) :: text
  integer :: status

  allocate(w, source=x, stat=status)
  u = twice(x)
  u = [u, x(1) * x(2)]
  u(2:) = u(:n)
  call square_first(u(2:6:2))
  a = reshape(x, [2, 4], pad=[x(1)])
  y = norm2(u) + dot_product(cshift(x, 1), w) + product(x, mask=x > 0) + maxval(u) * minval(a)
  y = y + sum(matmul(a, transpose(a))**2) + sum(matmul(a, x(1:4))**2) + sum(matmul(x(1:2), a)**2)
  y = y + sum(sum(a, dim=1)**2) + sum(maxval(a, 2) * norm2(a, 2)) + sum(spread(x, 1, 2)**2)
  y = y + sum(eoshift(x, -1) * eoshift(x, 2, x(3))) + sum(pack(x, x > 0)**3) + x(maxloc(x, 1)) * count(x > 0)
  if (any(x > 2)) y = y + modulo(x(6), x(1)) + abs(cmplx(x(1), x(2), 8)**(-int(n)))
  call move_alloc(u, w)
  write (text, '(f8.3)') w(3)
  print *, 'called', trim(text), a(1, :)
  y = y + w(3) * size(w)
end function
