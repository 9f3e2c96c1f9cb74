"""The same calls as known.c."""

from array import array

from mpi4py import MPI


def main():
    world = MPI.COMM_WORLD
    rank = world.Get_rank()
    out, into, total = (memoryview(array("d", [1] + [0] * 99)) for _ in range(3))
    for _ in range(5):
        if rank == 0:
            world.Send(out[:10], 1, 7)  # @send
        else:
            world.Recv(into, MPI.ANY_SOURCE, 7)  # @recv
    copy = world.Split(0, -rank)  # @split
    for tag in range(3):
        receive = copy.Irecv(into, rank)  # @irecv
        send = copy.Isend(out[:20], rank, tag)  # @isend
        MPI.Request.Waitall([receive, send])  # @waitall
    for _ in range(4):
        copy.Allreduce(MPI.IN_PLACE, out[:3])  # @allreduce
    world.Bcast(out[:50], 1)  # @bcast
    world.Barrier()  # @barrier
    world.Reduce(out[:1], total[:1])  # @reduce
    if rank == 0:
        print(int(total[0]))


main()
