"""Damage spools and traces in ways that a seed repeats."""

import os
import random
import shutil
import sqlite3
from contextlib import closing, suppress

import numpy as np

from dualprof.model.format import dp, ffi
from dualprof.store.sealing import unpack
from tests.support import offload
from tests.support.profiling import record
from tests.support.storage import chunks_of, program, regions_by_run
from tests.support.toolchains import ROOT, build

EXAMPLES = ROOT / "examples"
NUMBERS = [0, 1, -1, 2, 255, 4096, 2**18, 2**31, 2**32 - 1, 2**44, 2**56, 2**62, 2**63 - 1, -(2**63)]
VALUES = [*NUMBERS, None, 0.5, -1e300, float("inf"), "", "x", "9" * 5000, "a\0b", "\x1b[2J\n", "²", b"", b"\xff\xfe"]
JSON_VALUES = ["[]", "[" * 5000, '{"timing": []}', '{"timing": 1e999}', '{"a": {"b": null}}', '"\\ud800"', "{}"]


def record_originals(folder):
    """Folders that each hold only spools, and as many that hold the same as a trace."""
    (folder / "libsqlite3.so.0").write_text("This keeps the library from sealing.")
    runs = [
        ([program("mixture", "gcc"), 4, "kill"], {}),
        ([program("mixture", "clang"), 4], {"DUALPROF_DETAIL": "full"}),
        ([program("mixture", "clang"), 60], {"DUALPROF_MAX_SIZE": "8k"}),
        ([offload.scripted_program("ompt"), "tracing"], {}),
        ([offload.scripted_program("acc"), "nvidia"], {}),
        ([offload.clang_program("solver_omp.c")], {"DUALPROF_HASH": 1}),
        ([program("mixture", "gcc"), 2], {"SLURM_JOB_ID": 1, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 3}),
        # These have something to advise on.
        ([build(EXAMPLES / "three_causes.c", "gcc", "-fopenmp", "-lm"), 0.02], {}),
        ([build(EXAMPLES / "task_chain" / "slow.c", "clang", "-fopenmp", "-lm"), 0.1], {}),
        ([offload.clang_program(EXAMPLES / "round_trip" / "openmp_slow.c", "-lm"), 0.1], {"DUALPROF_HASH": 1}),
    ]
    spools, traces = [], []
    for index, (command, environment) in enumerate(runs):
        spools.append(folder / f"spool{index}")
        spools[-1].mkdir()
        for rank in range(environment.get("SLURM_NTASKS", 1)):
            record(command, spools[-1], {"LD_LIBRARY_PATH": folder, "SLURM_PROCID": rank, **environment}, status=None)
        traces.append(shutil.copytree(spools[-1], folder / f"trace{index}"))
        regions_by_run(traces[-1] / "trace.db")
    return spools, traces


def spools_in(folder):
    return sorted(folder.glob("*.parts/*"), key=lambda spool: spool.suffixes[-2])  # by start


def mutate(originals, seed, folder):
    """Makes `folder` anew, with one damaged recording in it."""
    chance = random.Random(seed)
    spools, traces = originals
    shutil.rmtree(folder, ignore_errors=True)
    way = chance.choice(["spool", "spool", "trace", "rows", "rows"])
    shutil.copytree(chance.choice(spools if way == "spool" else traces), folder)
    if way == "spool":
        mutate_spool(chance.choice(spools_in(folder)), chance)
    elif way == "trace":
        mutate_bytes(folder / "trace.db", chance)
    else:
        mutate_rows(folder / "trace.db", chance)


def mutate_spool(path, chance):
    mutate_bytes(path, chance)
    if chance.random() < 0.3:  # Such damage gets past the checksum, to what lies behind it.
        content = bytearray(path.read_bytes())
        at = ffi.offsetof("struct dp_process", "checksum")
        if len(content) > at + 8:
            content[at : at + 8] = np.frombuffer(content[:at], np.uint64).sum().tobytes()
            path.write_bytes(content)


def mutate_bytes(path, chance):
    content = bytearray(path.read_bytes())
    # Most of a file is zeros that nothing reads, and most of what steers a reader is near the start of a chunk.
    used = np.flatnonzero(np.frombuffer(content, np.uint8))
    heads = [0] if path.suffix == ".db" else [0, 400, *(start for start, _ in chunks_of(bytes(content)))]

    def place():
        return int(chance.choice(used)) if chance.random() < 0.6 else chance.choice(heads) + chance.randrange(260)

    for _ in range(chance.choice([1, 1, 2, 5, 30])):
        at, size = min(place(), len(content) - 8), chance.choice([1, 8, 64, 512, 4096, 20000])
        size = min(size, len(content) - at)
        way = chance.choice(["flip", "flip", "flip", "number", "number", "zero", "noise", "splice"])
        if way == "flip":
            content[at] ^= 1 << chance.randrange(8)
        elif way == "number":
            content[at & ~7 : (at & ~7) + 8] = chance.choice(NUMBERS).to_bytes(8, "little", signed=True)
        elif way == "splice":
            source = min(place(), len(content) - size)
            content[at : at + size] = content[source : source + size]
        else:
            content[at : at + size] = bytes(size) if way == "zero" else chance.randbytes(size)
    path.write_bytes(content)
    if chance.random() < 0.1:
        os.truncate(path, min(place(), len(content)))


def mutate_rows(trace, chance):
    with closing(sqlite3.connect(trace, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.text_factory = lambda text: text.decode(errors="replace")
        query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        columns = connection.execute(query).fetchall()
        if chance.random() < 0.35:
            mutate_words(connection, chance)
            return
        for table, column in chance.sample(columns, chance.choice([1, 1, 2, 6])):
            held = [value for (value,) in connection.execute(f"SELECT [{column}] FROM {table}")] or [None]
            rows = chance.choice(["1", f"[{column}] IS ?2"]) + " AND ?1 IS ?1 AND ?2 IS ?2"
            change = (
                f"DELETE FROM {table}" if chance.random() < 0.1 else f"UPDATE OR REPLACE {table} SET [{column}] = ?1"
            )
            value = chance.choice(chance.choice([VALUES, VALUES, held, range(130)]))
            if column in ("attributes", "value") and chance.random() < 0.5:
                value = chance.choice(JSON_VALUES)
            with suppress(sqlite3.IntegrityError):
                connection.execute(f"{change} WHERE {rows}", (value, chance.choice(held)))


def mutate_words(connection, chance):
    """The checksum is made to fit, so that the decoder gets events that no recorder writes."""
    row, content = chance.choice(connection.execute("SELECT id, words FROM blocks").fetchall())
    stored = np.frombuffer(content, np.int64)
    plain = unpack(stored) if chance.random() < 0.7 else None
    words = (stored if plain is None else plain).copy()
    for _ in range(chance.choice([1, 3, 20])):
        at, way = chance.randrange(len(words)), chance.randrange(4)
        if way == 0:
            words.view(np.uint8)[8 * at] = chance.randrange(dp.DP_FIELD_CONSTRUCT + 5)
        elif way == 1:
            words.view(np.uint8)[8 * at + chance.randrange(8)] ^= 1 << chance.randrange(8)
        elif way == 2:
            words[at] = chance.choice(NUMBERS) & ~255 | int(words[at]) & 255
        else:
            words[at] = chance.choice(words)
    connection.execute(
        "UPDATE blocks SET words = ?, checksum = ? WHERE id = ?", (words.tobytes(), int(words.sum()), row)
    )
