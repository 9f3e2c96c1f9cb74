! One subroutine, called from two lines.
program shared
  implicit none
  real :: values(100)
  integer :: step
  values = 1
  do step = 1, 3
    call double_all(values)  ! @thrice
  end do
  call double_all(values)  ! @once
  print *, sum(values)
contains
  subroutine double_all(items)
    real, intent(inout) :: items(:)
    integer :: i
    !$omp parallel do num_threads(2)  ! @directive
    do i = 1, size(items)
      items(i) = 2*items(i)
    end do
  end subroutine
end program
