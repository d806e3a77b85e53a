import gzip
import io
import tarfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.metadata import Metadata

from tests.support.sampling import seeded
from tests.support.sdists import make_sdist
from wheelmend.errors import InputError
from wheelmend.sources.sdist import view_sdist

CLUTTER = dict.fromkeys(["setup.py", "README", "tests/__init__.py", "docs/conf.py"], "")
PKG_INFO = b"Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n"


@pytest.mark.parametrize("suffix", [".tar.gz", ".tar.bz2", ".tar.xz", ".tar", ".zip"])
def test_every_archive_format(tmp_path, suffix):
    files = {"acme_kit/__init__.py": "x = 1\n", "acme_kit/run": "#!/bin/sh\n", **CLUTTER}
    path = make_sdist(tmp_path, files, "Acme-Kit", suffix=suffix, executable=["acme_kit/run"])
    with view_sdist(path) as view:
        assert (view.name, str(view.version)) == ("Acme-Kit", "1.0")
        assert {name: view.is_executable(name) for name in view} == {
            "acme_kit/__init__.py": False,
            "acme_kit/run": True,
            "acme_kit-1.0.dist-info/METADATA": False,
        }
        assert view["acme_kit/__init__.py"] == b"x = 1\n"
        assert "setup.py" in view.unbuilt


@pytest.mark.parametrize(
    ("layout", "egg_info"),
    [
        ({"src/acme/__init__.py": "acme/__init__.py", "src/acme/a.json": "acme/a.json"}, {}),
        ({"python/acme/__init__.py": "acme/__init__.py", "src/kernel.cu": None}, {}),
        ({"acme/__init__.py": "acme/__init__.py", "extra/__init__.py": "extra/__init__.py"}, {}),
        ({"acme.py": "acme.py", "build_helper.py": None}, {}),
        ({"bindings/py/acme/__init__.py": "acme/__init__.py"}, {}),
        ({"src/other/__init__.py": "other/__init__.py"}, {}),
        ({"src/__init__.py": "acme/__init__.py"}, {"acme.egg-info/top_level.txt": "acme"}),
        (
            {"code/space/core/a.py": "space/core/a.py", "code/unshipped/__init__.py": None},
            {"code/acme.egg-info/top_level.txt": "space\n_compiled\n"},
        ),
    ],
)
def test_layouts(tmp_path, layout, egg_info):
    files = {path: path for path in layout} | egg_info | CLUTTER
    with view_sdist(make_sdist(tmp_path, files)) as view:
        found = {path: view[path].decode() for path in view if ".dist-info/" not in path}
    assert found == {in_wheel: path for path, in_wheel in layout.items() if in_wheel}


def test_egg_info_is_folded_in(tmp_path):
    requires = "numpy\n\n[:os_name == 'nt']\ncolorama\n\n[gpu:os_name == 'a' or os_name == 'b']\nx"
    files = {
        "PKG-INFO": PKG_INFO + b"\nA description.\n",
        "acme.egg-info/requires.txt": requires,
        "acme.egg-info/entry_points.txt": "[console_scripts]\nacme = acme:main\n",
        "other.egg-info/requires.txt": "unrelated",
    }
    with view_sdist(make_sdist(tmp_path, files)) as view:
        metadata = Metadata.from_email(view["acme-1.0.dist-info/METADATA"])
        assert view["acme-1.0.dist-info/entry_points.txt"].endswith(b"acme = acme:main\n")
    assert metadata.description == "A description.\n"
    assert list(map(str, metadata.requires_dist)) == [
        "numpy",
        'colorama; os_name == "nt"',
        'x; (os_name == "a" or os_name == "b") and extra == "gpu"',
    ]


def test_modern_metadata_is_taken_as_it_is(tmp_path):
    files = {
        "PKG-INFO": PKG_INFO + b"Requires-Dist: numpy\n",
        "acme.egg-info/requires.txt": "numpy",
        "pyproject.toml": '[project.scripts]\nacme = "acme:main"',
    }
    with view_sdist(make_sdist(tmp_path, files)) as view:
        assert dict(view) == {
            "acme-1.0.dist-info/METADATA": files["PKG-INFO"],
            "acme-1.0.dist-info/entry_points.txt": b"[console_scripts]\nacme = acme:main\n",
        }


def tar_with(folder, *entries):
    """An sdist with these (name, type, link target) entries beside a module."""
    path = make_sdist(folder, {"acme/__init__.py": "inside"}, suffix=".tar")
    with tarfile.open(path, "a") as archive:
        for name, kind, target in entries:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, target
            archive.addfile(info, io.BytesIO())
    return path


def test_links_lead_only_to_files_of_the_archive(tmp_path):
    (tmp_path / "outside").write_text("outside")
    path = tar_with(
        tmp_path,
        ("acme-1.0/acme/soft.py", tarfile.SYMTYPE, "__init__.py"),
        ("acme-1.0/acme/hard.py", tarfile.LNKTYPE, "acme-1.0/acme/__init__.py"),
        ("acme-1.0/acme/out.py", tarfile.SYMTYPE, str(tmp_path / "outside")),
        ("acme-1.0/acme/loop.py", tarfile.SYMTYPE, "loop.py"),
        ("acme-1.0/acme/pipe", tarfile.FIFOTYPE, ""),
    )
    with view_sdist(path) as view:
        found = {name: view[name] for name in view if name.startswith("acme/")}
    assert found == dict.fromkeys(["acme/__init__.py", "acme/hard.py", "acme/soft.py"], b"inside")


@pytest.mark.parametrize("name", ["/acme/x.py", "acme-1.0/../../x.py"])
def test_paths_that_leave_the_archive(tmp_path, name):
    path = tar_with(tmp_path, (name, tarfile.REGTYPE, ""))
    with pytest.raises(InputError, match="leads out of the sdist"), view_sdist(path):
        pass


def test_a_bomb(tmp_path):
    path = tmp_path / "acme-1.0.tar.gz"
    path.write_bytes(gzip.compress(bytes(1 << 20)) * 500)
    with pytest.raises(InputError, match="unpacks to more than 64 MiB"), view_sdist(path):
        pass


@pytest.mark.parametrize("pkg_info", [None, "Name: ../x\nVersion: 1", "Name: acme\nVersion: x"])
def test_an_archive_that_is_no_sdist(tmp_path, pkg_info):
    path = make_sdist(tmp_path, {"PKG-INFO": pkg_info, "acme.py": ""})
    with pytest.raises(InputError, match="this is no sdist"), view_sdist(path):
        pass


@pytest.mark.parametrize("suffix", [".tar.gz", ".zip"])
def test_damage_gives_our_error_or_the_right_bytes(tmp_path, suffix):
    path = make_sdist(tmp_path, {"acme.py": "x = 1\n" * 20}, suffix=suffix)
    sound = path.read_bytes()

    @seeded(150)
    @given(st.integers(0, len(sound) - 1), st.binary(max_size=4), st.booleans())
    def check(position, noise, cut):
        path.write_bytes(
            sound[:position] + noise + (b"" if cut else sound[position + len(noise) :])
        )
        with suppress(InputError), view_sdist(path) as view:
            assert dict(view).get("acme.py") in (None, b"x = 1\n" * 20)

    check()
