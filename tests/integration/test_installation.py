"""Each way of installing gives a command that records and summarizes, outside the checkout, in a path with spaces."""

import json
import shutil
import sys
import sysconfig
import venv

import pytest

from tests.support.loading import BOTH_MODELS, TWO_THREADS, expected, program
from tests.support.profiling import execute
from tests.support.toolchains import ROOT


@pytest.fixture
def source(tmp_path):
    """What a clone would hold, with any edits."""
    folder = tmp_path / "the source"
    for name in execute(["git", "ls-files", "-z", "-co", "--exclude-standard"], ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture
def home(tmp_path):
    """An empty Python environment."""
    venv.create(tmp_path / "my tools", symlinks=True)
    return tmp_path / "my tools"


def install(home, *arguments, environment=None):
    pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python"]
    execute([*pip, "install", "--no-compile", *arguments], home, environment, timeout=280)


def check_installation(home):
    folder = home.parent / "some work"
    folder.mkdir()
    command, work = home / "bin" / "dualprof", program("gcc", *BOTH_MODELS)
    assert execute([command, "libpath"], folder).stdout.startswith(str(home))
    by_bare_name = ["sh", "-c", 'eval "$("$0" env)" && ACC_PROFLIB=libdualprof.so "$1"', command, work]
    for number, recording in enumerate([[command, "run", work], by_bare_name], 1):
        execute(recording, folder, TWO_THREADS)
        found = json.loads(execute([command, "summarize", "--format", "json"], folder).stdout)
        assert found["run"] == number
        assert expected().items() <= {(row["kind"], row["line"]): row["count"] for row in found["constructs"]}.items()
    execute([command, "report", "-o", "page.html"], folder)
    assert "work.c" in (folder / "page.html").read_text()


def borrow_dependencies(home):
    """It keeps a test quick."""
    [packages] = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))


def test_pip_install(source, home, tmp_path):
    """One wheel serves every place, since building takes the time. The other tests run an optimized build."""
    quickly = ["-Ccmake.build-type=Debug", "-Ccmake.define.CMAKE_INTERPROCEDURAL_OPTIMIZATION=OFF"]
    execute([sys.executable, "-m", "pip", "wheel", "--no-deps", *quickly, source], tmp_path, timeout=280)
    shutil.rmtree(source)
    [wheel] = tmp_path.glob("*.whl")

    # As an environment module offers it: the dependencies are in another folder of PYTHONPATH.
    (tmp_path / "numpy.py").write_text("raise SystemExit('the module of a user was imported')")
    for option, pattern in (("--target", "dualprof"), ("--prefix", "lib*/*/site-packages/dualprof")):
        place = tmp_path / option.strip("-")
        install(home, "--no-deps", option, place, wheel)
        [package] = place.glob(pattern)
        path = f"{tmp_path}:{package.parent}:{sysconfig.get_path('purelib')}"
        check_command(place / "bin" / "dualprof", place, {"PYTHONPATH": path})

    install(home, "--no-deps", wheel)
    borrow_dependencies(home)
    check_installation(home)
    (tmp_path / "link").symlink_to(home / "bin" / "dualprof")  # as pipx makes
    check_command(tmp_path / "link", home, {})


def check_command(command, place, environment):
    environment = {"PYTHONHOME": "/nowhere", **environment}
    assert execute([command, "libpath"], place, environment).stdout.startswith(str(place))
    assert "does not exist" in execute([command, "summarize"], place, environment, status=2).stderr


@pytest.mark.optin
def test_for_one_user(source, tmp_path):
    venv.create(tmp_path / "system", symlinks=True, system_site_packages=True)
    user = {"PYTHONUSERBASE": tmp_path / "my base"}
    install(tmp_path / "system", "--user", "--no-deps", source, environment=user)
    borrow_dependencies(tmp_path / "system")
    check_command(tmp_path / "my base" / "bin" / "dualprof", tmp_path / "my base", user)


@pytest.mark.optin
def test_only_a_c_compiler_is_needed(source, home, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("cc", "gcc", "as", "ld"):
        (tools / name).symlink_to(shutil.which(name))
    install(home, source, environment={"PATH": tools})
    check_installation(home)


@pytest.mark.optin
@pytest.mark.parametrize("pattern", ["*.whl", "*.tar.gz"])
def test_from_a_built_distribution(pattern, source, home, tmp_path):
    install(home, "build")
    execute([home / "bin" / "python", "-m", "build", "--outdir", tmp_path / "dist"], source)
    shutil.rmtree(source)
    install(home, *(tmp_path / "dist").glob(pattern))
    check_installation(home)


@pytest.mark.optin
def test_from_a_local_git_url(source, home):
    for command in (["init"], ["add", "."], ["commit", "--message", "All"]):
        execute(["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *command], source)
    install(home, f"git+{source.as_uri()}")
    check_installation(home)


@pytest.mark.optin
def test_editable(source, home):
    install(home, "--editable", source)
    check_installation(home)
