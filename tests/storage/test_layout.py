"""Python sees the records exactly as the C compiler lays them out, and the manual names all that a trace holds."""

import re
import subprocess

import pytest

from dualprof.model.format import dp, ffi
from tests.support.storage import record_rounds, sql
from tests.support.toolchains import ROOT, build


def as_cffi_sees_it():
    """C expressions, with their values."""
    values = {name: getattr(dp, name) for name in dir(dp) if name.startswith("DP_")}
    for struct in (f"struct {name}" for name in ffi.list_types()[1]):
        values[f"sizeof({struct})"] = ffi.sizeof(struct)
        for name, field in ffi.typeof(struct).fields:
            values[f"offsetof({struct}, {name})"] = field.offset
            values[f"sizeof((({struct} *)0)->{name})"] = ffi.sizeof(field.type)
    return values


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_sizes_offsets_and_numbers_equal_the_compilers(tmp_path, compiler):
    values = as_cffi_sees_it()
    assert {"DP_END", "DP_SPOOL_MAGIC", "offsetof(struct dp_slot, regions)"} < set(values)
    prints = "".join(f'printf("%lld\\n", (long long)({expression}));\n' for expression in values)
    headers = "".join(f"#include <{name}.h>\n" for name in ("stddef", "stdio", "dualprof_format"))
    (tmp_path / "layout.c").write_text(f"{headers}int main(void) {{\n{prints}}}\n")
    printed = subprocess.check_output([build(tmp_path / "layout.c", compiler, "-Idualprof/include")]).split()
    assert dict(zip(values, map(int, printed), strict=True)) == values


def test_the_manual_names_every_table_and_column(tmp_path):
    record_rounds(tmp_path, 1)
    sections = dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^#|\Z)", (ROOT / "docs/format.md").read_text(), re.M | re.S))
    query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE c.name != 'process'"
    columns = sql(tmp_path / "trace.db", query)
    assert set(sections) == {table for table, _ in columns}
    assert not [(table, column) for table, column in columns if f"`{column}`" not in sections[table]]
