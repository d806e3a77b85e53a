import pytest

from tests.support.projects import backport, replacement


def pinned(*names):
    return "[pins]\n" + "".join(f"'acme-{name}' = '{'0' * 64}'\n" for name in names)


def matrix(project):
    rows = project.json("list")["matrix"]["include"]
    assert len({row["name"] for row in rows}) == len(rows)
    assert not project.server.requests
    return [(row["version"], row["platform"], row["python_version"]) for row in rows]


def test_people_see_each_patch_with_its_range_as_plain_text(project):
    project.vendor("default_version = '1.0'", limit=replacement("<2", summary="Too\n\x1b[2Jsmall."))
    assert project.run("list").stdout.splitlines() == [
        "acme: package acme, default version 1.0",
        "  limit  <2  Too \\x1b[2Jsmall.",
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([], [("1.0", "", "")]),
        (["1.0.tar.gz", "1.1.tar.gz"], [("1.0", "", "")]),
        (["1.0+cpu-py3-none-any.whl"], [("1.0+cpu", "", "")]),
        (["1.0-py3-none-any.whl", "1.0-1-py3-none-any.whl"], [("1.0", "", "")]),
        (["1.0-cp38-abi3-linux_aarch64.whl"], [("1.0", "linux_aarch64", "")]),
        (["1.0-cp312-abi3-linux_aarch64.whl"], [("1.0", "linux_aarch64", "3.12")]),
        (["1.1-py3-none-any.whl", "2.0-py3-none-any.whl"], [("1.0", "", ""), ("1.1", "", "")]),
        (
            [
                "1.0-cp310-cp310-manylinux2014_aarch64.manylinux_2_17_aarch64.whl",
                "1.0-cp313-cp313t-linux_x86_64.whl",
                "1.0-cp38-abi3-manylinux1_x86_64.whl",
                "1.0-pp310-pypy310_pp73-linux_x86_64.whl",
                "1.0-py3-none-freebsd_14_amd64.whl",
                "1.0.tar.gz",
            ],
            [
                ("1.0", "manylinux2014_aarch64", "3.10"),
                ("1.0", "linux_x86_64", "3.13t"),
                ("1.0", "manylinux1_x86_64", "3.8"),
            ],
        ),
    ],
)
def test_the_matrix_has_the_default_version_and_each_covered_wheel(project, files, expected):
    project.vendor(f"default_version = '1.0'\n{pinned(*files)}", limit=replacement("<2"))
    assert matrix(project) == expected


def test_a_donor_is_not_built(project):
    files = pinned("1.0-py3-none-any.whl", "2.0-py3-none-any.whl")
    project.vendor(files, extra=backport(">=1", "2.0"))
    assert matrix(project) == [("1.0", "", "")]


def test_a_vendor_that_no_index_has_is_listed_but_not_built(project):
    settings = f"source_hint = 'In the image.'\n{pinned('1.0+npu-py3-none-any.whl')}"
    project.vendor(settings, limit=replacement("<2", keys="local = 'npu*'"))
    listing = project.json("list")
    assert listing["vendors"][0]["patches"][0]["local"] == "npu*"
    assert (listing["matrix"], listing["on_index"]) == ({"include": []}, [])


def test_an_invalid_spec_gives_its_error_and_no_list(project):
    project.vendor(limit=replacement("<2"))
    project.vendor(name="broken", limit=replacement("two"))
    result = project.run("list")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "broken/limit.toml" in result.stderr
