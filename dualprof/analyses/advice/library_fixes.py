"""Fixes for a construct whose directive is a library's, and so not the user's to edit."""

from dualprof.analyses.advice.wording import Case

_OF_KOKKOS = {
    "imbalance": "Give the kernel a dynamic schedule, as in `Kokkos::RangePolicy<Kokkos::Schedule<Kokkos::Dynamic>>(0, "
    "n)`, and with `set_chunk_size` give each chunk some tens of microseconds. If it has one, make the chunks smaller; "
    "for a scan or an `MDRangePolicy`, even out the cost of the iterations. Another schedule changes "
    "results if the code relies on which thread runs an iteration, and it reorders floating-point reductions.",
    "small_regions": "Launch fewer and larger kernels: fuse it with its neighbours, or make the loop around it part of "
    "its policy (`MDRangePolicy`, `TeamPolicy`). Run kernels that are always short on `Kokkos::Serial`. Results "
    "change if one launch needs what another wrote.",
    "small_views": "Allocate the view once, outside the loop; or with `Kokkos::WithoutInitializing`, which changes "
    "results if an element is read before it is written.",
    "alone": "Look at what sets the number of threads: OMP_NUM_THREADS, `--kokkos-num-threads` or a partition.",
}
_OF_OTHERS = {
    "imbalance": "The library divides this work among the threads. Choose a dynamic schedule if it offers one; else "
    "even out the cost of the items that it is given, or give it more of them at once. Another division changes "
    "results if they depend on which thread gets an item, and it reorders floating-point sums.",
    "small_regions": "Call the library less often, with more work each time. Or keep it to one thread for these calls, "
    "and make the loop around them the parallel one, which changes results if a call needs an earlier one's.",
    "contention": "The library takes this lock. Call it less often from several threads at once, or give each thread "
    "an object of its own, which changes results if they must share its state.",
    "alone": "The library chose one thread. Look at its setting for threads, and at the size from which it uses them.",
}


def library_fix(case: Case, problem: str) -> str | None:
    """None if the directive is the user's."""
    if not case.library:
        return None
    if problem == "small_regions" and case.label.startswith("Kokkos::View::"):
        problem = "small_views"
    return (_OF_KOKKOS.get(problem) if case.library == "Kokkos" else None) or _OF_OTHERS.get(problem)
