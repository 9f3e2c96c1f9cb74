! The same calls as known.c, through mpif.h, or with -DMODULE or -DF08 through a module.
program known
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: copy
#else
#if defined(MODULE)
  use mpi
  implicit none
#else
  implicit none
  include "mpif.h"
#endif
  integer :: requests(2), copy
#endif
  double precision :: out(100), in(100), total
  integer :: rank, i, e
  out = 0
  out(1) = 1
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  do i = 1, 5
    if (rank == 0) call MPI_Send(out, 10, MPI_REAL8, 1, 7, MPI_COMM_WORLD, e)  ! @send
    if (rank == 1) call MPI_Recv(in, 100, MPI_REAL8, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)  ! @recv
  end do
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, copy, e)  ! @split
  do i = 0, 2
    call MPI_Irecv(in, 100, MPI_REAL8, rank, MPI_ANY_TAG, copy, requests(1), e)  ! @irecv
    call MPI_Isend(out, 20, MPI_REAL8, rank, i, copy, requests(2), e)  ! @isend
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)  ! @waitall
  end do
  do i = 1, 4
    call MPI_Allreduce(MPI_IN_PLACE, out, 3, MPI_REAL8, MPI_SUM, copy, e)  ! @allreduce
  end do
  call MPI_Bcast(out, 50, MPI_REAL8, 1, MPI_COMM_WORLD, e)  ! @bcast
  call MPI_Barrier(MPI_COMM_WORLD, e)  ! @barrier
  call MPI_Reduce(out, total, 1, MPI_REAL8, MPI_SUM, 0, MPI_COMM_WORLD, e)  ! @reduce
  if (rank == 0) print "(i0)", int(total)
  call MPI_Finalize(e)
end program
