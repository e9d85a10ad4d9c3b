; A double that is moved as an integer keeps its derivative, with no type information.
; activity: dup,const
; at: '[3, 5, 7]' 2
; tape: none
define double @f(ptr %x, i64 %i) {
  %first = load double, ptr %x
  %from = getelementptr i8, ptr %x, i64 8
  %to = getelementptr double, ptr %x, i64 %i
  %bits = load i64, ptr %from
  store i64 %bits, ptr %to
  %last = getelementptr i8, ptr %x, i64 16
  %copy = load double, ptr %last
  %product = fmul double %first, %copy
  ret double %product
}
