! Three routines do 60, 30 and 10% of each thread's work.
module parts
  implicit none
  integer, parameter :: tenth = 6000000
contains
  subroutine sixty(x)
    real(8) :: x
    integer :: i
    do i = 1, 6 * tenth; x = 0.6d0 * x + 1; end do
  end subroutine

  subroutine thirty(x)
    real(8) :: x
    integer :: i
    do i = 1, 3 * tenth; x = 0.3d0 * x + 1; end do
  end subroutine

  subroutine ten(x)
    real(8) :: x
    integer :: i
    do i = 1, tenth; x = 0.1d0 * x + 1; end do
  end subroutine

  subroutine solve(x)
    real(8) :: x
    integer :: step
    !$omp parallel reduction(+ : x)  ! @region
    do step = 1, 3
      call sixty(x)
      call thirty(x)
      call ten(x)
    end do
    !$omp end parallel
  end subroutine
end module

program split
  use parts
  real(8) :: x = 0
  call solve(x)
  if (x < 0) error stop
end program
