"""Random trees of constructs. Each function here writes one C function, and returns its call."""

from attrs import evolve, frozen

from tests.stress.program import Code, add, counted


@frozen
class Scope:
    depth: int = 3  # how many more levels the tree may have
    widest: int = 4  # the most threads of a new team
    team: int = 1

    @property
    def inner(self):
        return evolve(self, depth=self.depth - 1)


def for_one(program, scope):
    """Code that any one thread may run, in a region or outside."""
    if scope.depth <= 0:
        return program.random.choice([critical, lock, leaf])(program, scope)
    choices = [region, region, critical, lock, tasks, dependences, taskgroup, taskloop, named_range, sequence]
    if program.file.endswith(".cpp"):
        choices += [exception] * 3
    return program.random.choice(choices)(program, scope.inner)


def for_team(program, scope):
    """Code that all threads of a team run together."""
    choices = [dynamic_loop, static_loop, sections, barrier, single, each_thread, team_range]
    return program.random.choice(choices)(program, scope)


def _times(count):
    return f"for (int i = 0; i < {count}; i++)"


def leaf(program, scope):
    return add(program.random.randrange(1, 1000))


def sequence(program, scope):
    count = program.random.randint(2, 3)
    return program.function(for_one(program, scope), _times(count), for_one(program, scope) * count)


def region(program, scope):
    threads = program.random.randint(1, scope.widest)
    inside = evolve(scope, team=threads, widest=min(scope.widest, 2))
    body = [for_team(program, inside) for _ in range(program.random.randint(1, 2))]
    return program.function(counted(f"#pragma omp parallel num_threads({threads})", parallel=1), "{", *body, "}")


def critical(program, scope):
    name = program.random.choice(["", "(first)", "(second)"])
    return program.function(counted(f"#pragma omp critical{name}", critical=1), leaf(program, scope))


def lock(program, scope):
    take = counted("omp_set_lock(shared_lock());", lock=1)
    return program.function(take, leaf(program, scope), "omp_unset_lock(shared_lock());")


def tasks(program, scope):
    count = program.random.randint(1, 5)
    clause = program.random.choice(["", "", " if (0)", " final(1)"])
    body = for_one(program, scope)
    task = counted(f"#pragma omp task{clause}", task=count)
    return program.function(_times(count), "{", task, body * count, "}", counted("#pragma omp taskwait", taskwait=1))


def dependences(program, scope):
    """The sum is right only if the tasks run in order."""
    count = program.random.randint(2, 6)
    return program.function(
        "long value = 0;",
        _times(count),
        "{",
        counted("#pragma omp task depend(inout : value) shared(value)", task=count),
        "value = 2 * value + 1;",
        counted("#pragma omp task depend(in : value) shared(value)", task=count),
        Code("add(value);", sum(2**step - 1 for step in range(1, count + 1))),
        "}",
        counted("#pragma omp taskwait", taskwait=1),
    )


def taskgroup(program, scope):
    body = for_one(program, scope)
    group = counted("#pragma omp taskgroup", taskgroup=1)
    return program.function(group, "{", counted("#pragma omp task", task=1), body, "}")


def taskloop(program, scope):
    count = program.random.randint(1, 4)
    body = for_one(program, scope)
    directive = counted(f"#pragma omp taskloop num_tasks({count})", taskloop=1, taskgroup=1, task=count)
    return program.function(directive, _times(2 * count), body * (2 * count))


def in_range(program, body, threads=1):
    begin = counted(f'dualprof_range_begin("range {len(program.lines)}");', range=threads)
    return program.function(begin, body, "dualprof_range_end();", threads=threads)


def named_range(program, scope):
    return in_range(program, for_one(program, scope))


def exception(program, scope):
    """Thrown through deep frames, each of which ends a range as it is left."""
    depth = program.random.randint(1, 60)
    return program.function(
        "struct Deep {",
        "  __attribute__((noinline)) static void descend(int left) {",
        counted('    dualprof::range level("level");', range=depth),
        "    if (left == 1) throw 7;",
        "    descend(left - 1);",
        "  }",
        "};",
        Code(f"try {{ Deep::descend({depth}); }} catch (int value) {{ add(value); }}", 7),
    )


def _loop(program, scope, schedule, observable):
    count = program.random.randint(2, 6)
    waits = program.random.random() < 0.7
    body = for_one(program, scope)
    text = f"#pragma omp for schedule({schedule}){'' if waits else ' nowait'}"
    directive = counted(text, loop=int(observable), barrier=int(waits))
    return program.function(directive, _times(count), body * count, threads=scope.team)


def dynamic_loop(program, scope):
    return _loop(program, scope, program.random.choice(["dynamic", "dynamic, 2", "guided"]), observable=True)


def static_loop(program, scope):
    return _loop(program, scope, "static", observable=program.compiler == "clang")


def sections(program, scope):
    parts = [line for _ in range(2) for line in ("#pragma omp section", for_one(program, scope))]
    directive = counted("#pragma omp sections", sections=1, barrier=1)
    return program.function(directive, "{", *parts, "}", threads=scope.team)


def barrier(program, scope):
    before = for_one(program, scope) * scope.team
    return program.function(before, counted("#pragma omp barrier", barrier=1), threads=scope.team)


def single(program, scope):
    waits = program.random.random() < 0.7
    directive = counted(f"#pragma omp single{'' if waits else ' nowait'}", single=1, barrier=int(waits))
    return program.function(directive, for_one(program, scope), threads=scope.team)


def each_thread(program, scope):
    return for_one(program, scope) * scope.team


def team_range(program, scope):
    return in_range(program, for_team(program, scope), scope.team)


def flood(program, scope):
    """Enough events for the library to write blocks out, from a team whose threads never allocate."""
    count = 12000 // scope.widest
    body = in_range(program, critical(program, scope)) * (count * scope.widest)
    directive = counted(f"#pragma omp parallel num_threads({scope.widest})", parallel=1)
    return program.function(directive, _times(count), body)


def openacc(program):
    """On the host. clang has no OpenACC, and runs the plain loop."""
    kind, count = program.random.choice(["parallel", "kernels", "serial"]), program.random.randint(2, 50)
    directive = counted(f"#pragma acc {kind} loop copyout(values)", compute=1)
    program.uses_openacc = program.compiler == "gcc"
    return program.function(
        f"long values[{count}];",
        directive if program.uses_openacc else "",
        f"{_times(count)} values[i] = i;",
        Code(f"{_times(count)} add(values[i]);", sum(range(count))),
    )


def work(program, *, widest=4, flooding=False):
    """A tree for a scene to run. It computes for some milliseconds, so that samples land in the scene."""
    scope = Scope(depth=program.random.randint(1, 3), widest=widest)
    parts = [(region if program.random.random() < 0.6 else for_one)(program, scope.inner)]
    if flooding or program.random.random() < 0.1:
        parts.append(flood(program, evolve(scope, widest=min(widest, 2))))
    return program.function(*parts, "burn(5000);")
