"""What a wheel says about itself stays true."""

import pytest
from packaging.requirements import Requirement

from tests.support.wheels import make_wheel, wheel_files
from tests.wheels.mending import FILES, FIX, METADATA, mend
from wheelmend.errors import InputError
from wheelmend.formats.filename import WheelName
from wheelmend.formats.headers import get_all

HEAD = "Metadata-Version: 2.5\nName: acme\nVersion: 1.0\n"


def field(mended, name):
    return get_all(wheel_files(mended.path)[f"acme-{mended.version}.dist-info/METADATA"], name)


def test_a_label_that_only_the_file_name_has_stays(upstream, out):
    for label in ("cu11", "cu12"):
        upstream = upstream.rename(upstream.with_name(f"acme-1.0+{label}-py3-none-any.whl"))
        mended = mend(upstream, out)
        assert field(mended, "Version")[0].startswith(f"1.0+{label}.mend.")
    assert len(list(out.glob("*.whl"))) == 2


@pytest.mark.parametrize("name", ["a-1.0-py3-none-any-cu128.whl", "a-1-2-py3-none-any-null.whl"])
def test_a_variant_is_named_as_one(name):
    with pytest.raises(InputError, match="wheel variant"):
        WheelName.parse(name)


def test_an_extra_that_pins_its_own_package_accepts_the_new_version(tmp_path, out):
    own = ['Acme[a]==1.0+cpu; extra == "all"', "acme (===1.0+cpu)", "acme>=1"]
    upstream = make_wheel(tmp_path, FILES, version="1.0+cpu", requires=[*own, "acme-kit==1.0+cpu"])
    mended = mend(upstream, out)
    *pins, other = field(mended, "Requires-Dist")
    assert [mended.version in Requirement(pin).specifier for pin in pins] == [True] * 3
    assert other == "acme-kit==1.0+cpu"


@pytest.mark.parametrize(
    ("declared", "changes", "expected"),
    [
        pytest.param(["acme", "old; private"], {"old.py": None}, ["acme"], id="deleted"),
        pytest.param(["acme"], {"new/a.py": b"", "acme/b.py": b""}, ["acme", "new"], id="added"),
        pytest.param(["ns.a"], {"ns/b/__init__.py": b""}, ["ns.a", "ns.b"], id="in a namespace"),
        pytest.param([""], {"new.abi3.so": b""}, ["new"], id="the first"),
        pytest.param(["old"], {"old.py": None}, [""], id="the last"),
        pytest.param([], {"new.py": b""}, [], id="never declared"),
        pytest.param(["acme"], FIX, ["acme"], id="unchanged"),
    ],
)
def test_import_names_follow_the_modules(tmp_path, out, declared, changes, expected):
    metadata = HEAD + "Import-Namespace: ns\n" + "".join(f"Import-Name: {n}\n" for n in declared)
    upstream = make_wheel(tmp_path, FILES | {"old.py": "", "ns/a.py": "", METADATA: metadata})
    assert field(mend(upstream, out, changes), "Import-Name") == expected
