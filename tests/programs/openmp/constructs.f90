module physics
  use omp_lib
  implicit none
  integer :: totals(0:63) = 0  ! one for each thread, because flang 19 loses atomic updates
  integer(omp_lock_kind) :: lock
  integer(omp_nest_lock_kind) :: nest_lock
contains
  subroutine add(amount)
    integer, intent(in) :: amount
    totals(omp_get_thread_num()) = totals(omp_get_thread_num()) + amount
  end subroutine

  subroutine loops(count)
    integer, intent(in) :: count
    integer :: i
    !$omp parallel do schedule(dynamic)  ! runs parallel=3 loop=3 clang:barrier=3
    do i = 1, count
      call add(i)
    end do
    !$omp parallel private(i) &  ! runs parallel=3
    !$omp   shared(count)
    !$omp do schedule(guided)  ! runs loop=3 barrier=3
    do i = 1, count
      call add(i)
    end do
    !$omp critical (named)  ! runs critical=6
    call add(1)
    !$omp end critical (named)
    !$omp end parallel
  end subroutine

  subroutine parts()
    !$omp parallel  ! runs parallel=1
    !$omp sections  ! runs sections=1 barrier=1 clang:sections=0 clang:loop=1
    !$omp section
    call add(2)
    !$omp section
    call add(3)
    !$omp end sections
    !$omp single  ! runs single=1 barrier=1
    call add(4)
    !$omp end single
    call add(5)
    !$omp end parallel
  end subroutine

  subroutine locks()
    !$omp parallel  ! runs parallel=1
    call omp_set_lock(lock)  ! runs lock=2
    call omp_unset_lock(lock)
    do while (.not. omp_test_lock(lock))  ! runs lock=2
    end do
    call omp_unset_lock(lock)
    call omp_set_nest_lock(nest_lock)  ! runs lock=2
    call omp_set_nest_lock(nest_lock)
    call omp_unset_nest_lock(nest_lock)
    call omp_unset_nest_lock(nest_lock)
    !$omp end parallel
  end subroutine
end module

subroutine tasks()
  use physics
  integer :: i
  do i = 1, 5
    !$omp task firstprivate(i)  ! runs task=10
    call add(i)
    !$omp end task
  end do
  !$omp taskwait  ! runs taskwait=2
  call add(6)
end subroutine

program main
  use physics
  integer :: round
  call omp_init_lock(lock)
  call omp_init_nest_lock(nest_lock)
  do round = 1, 3
    call loops(10 * round)
  end do
  call parts()
  call locks()
  !$omp parallel  ! runs parallel=1
  call tasks()
  !$omp end parallel
  print '(i0)', sum(totals)
end program
