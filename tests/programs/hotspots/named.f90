! All its work is in a region of the main program.
program relax
  implicit none
  integer :: i
  real(8) :: total
  total = 0
  !$omp parallel do reduction(+:total)
  do i = 1, 200000000
    total = total + sqrt(real(i, 8))
  end do
  print *, total
end program
