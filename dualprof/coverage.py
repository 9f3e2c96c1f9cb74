"""What the recorder can and cannot see in each kind of runtime, in the words that `dualprof doctor` shows."""

from attrs import evolve, frozen


@frozen
class Coverage:
    title: str
    model: str
    recorded: tuple[str, ...] = ()
    not_observable: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()


_GCC_INLINE = "loops with a static schedule, master and masked, flush and most atomics: GCC compiles them inline"
_GCC_SINGLE = "the end of a single construct: it lasts until the thread's next construct"

_MPI = Coverage(
    "MPI",
    "mpi",
    recorded=(
        "point-to-point calls, probes and collectives, with their bytes and who waits for whom",
        "the times and bytes of one-sided and file calls",
    ),
    not_observable=(
        "whom a one-sided, file or partitioned call waits for, and messages to spawned or connected jobs",
        "calls that the program finds with dlsym",
    ),
    advice=("start each rank under the recorder, as in `mpirun -n 4 dualprof run -- ./app`",),
)

COVERAGE = {
    "open-mpi": evolve(_MPI, title="MPI with Open MPI's ABI"),
    "mpich": evolve(_MPI, title="MPI with MPICH's ABI"),
    "standard-mpi": evolve(_MPI, title="MPI with the standard ABI"),
    "unknown-mpi": Coverage(
        "MPI with an unknown ABI",
        "mpi",
        not_observable=("every MPI call: their time counts as the program's own",),
        advice=("use Open MPI, an MPI of MPICH's family, or the standard ABI of MPI 5",),
    ),
    "ompt": Coverage(
        "OpenMP through OMPT",
        "openmp",
        recorded=(
            "parallel regions, teams, loops, sections, single, masked and barriers",
            "tasks and their dependences, critical sections, locks and ordered",
        ),
        not_observable=("atomics that the compiler turns into instructions",),
        advice=("`dualprof run --detail full` adds loop chunks and flushes",),
    ),
    "gcc-on-ompt": Coverage(
        "GCC's OpenMP code on a runtime with OMPT",
        "openmp",
        recorded=(
            "parallel regions, teams, other loops, sections, single and barriers",
            "tasks, critical sections, locks and ordered",
        ),
        not_observable=(_GCC_INLINE, _GCC_SINGLE),
    ),
    "no-ompt": Coverage(
        "OpenMP on a runtime built without OMPT",
        "openmp",
        not_observable=("every OpenMP construct",),
        advice=("use a build of the runtime that has OMPT; with NVIDIA's compilers, link with -mp=ompt",),
    ),
    "libgomp": Coverage(
        "OpenMP on GCC's libgomp, through the calls that the program makes to it",
        "openmp",
        recorded=(
            "parallel regions with each thread's work and wait, teams, other loops, sections, single and barriers",
            "tasks and their dependences, critical sections, locks, ordered and target constructs",
        ),
        not_observable=(_GCC_INLINE, _GCC_SINGLE),
        advice=(
            "a static loop's time counts in its region; schedule(runtime) with OMP_SCHEDULE=static shows the loop",
        ),
    ),
    "libgomp-openacc": Coverage(
        "OpenACC on GCC's libgomp, through the OpenACC profiling interface",
        "openacc",
        recorded=(
            "compute, data and update constructs",
            "on a device: kernels and allocations, and the copies and waits that pass through libgomp's plugin",
        ),
        not_observable=(
            "the names of transferred variables: GCC does not pass them on",
            "whether a compute construct is parallel, kernels or serial: libgomp reports all as parallel",
        ),
        advice=("`dualprof run --hash` lets `dualprof advise` find data that is copied twice",),
    ),
    "libomptarget": Coverage(
        "OpenMP offload through OMPT",
        "openmp",
        recorded=("target constructs, kernels, copies and allocations",),
        advice=("`dualprof run --hash` lets `dualprof advise` find data that is copied twice",),
    ),
    "nvidia-openacc": Coverage(
        "OpenACC on NVIDIA's runtime, through the OpenACC profiling interface",
        "openacc",
        recorded=("the constructs, kernels, copies and waits that the runtime reports",),
    ),
}
