import pytest

from wheelmend.errors import InputError
from wheelmend.sources.settings.tools import read_settings

PIP_FILES = ["xdg/pip/pip.conf", "home/.pip/pip.conf", "config/pip/pip.conf", "venv/pip.conf"]
UV_FILES = ["xdg/uv/uv.toml", "config/uv/uv.toml", "project/uv.toml"]


def urls(locations):
    return [location.url for location in locations]


def test_each_level_overrides_the_one_before(write, monkeypatch):
    for level, path in enumerate([PIP_FILES[0], "etc/pip.conf", *PIP_FILES[1:]]):
        write(path, f"[global]\nindex-url = https://pip{level}.test")
        assert read_settings().main_index.url == f"https://pip{level}.test"
    for level, path in enumerate(["etc/uv/uv.toml", *UV_FILES]):
        write(path, f'index-url = "https://uv{level}.test"')
        assert read_settings().main_index.url == f"https://uv{level}.test"
    for level, variable in enumerate(["PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"]):
        monkeypatch.setenv(variable, f"https://env{level}.test")
        assert read_settings().main_index.url == f"https://env{level}.test"


def test_pips_options(write, tmp_path):
    write(
        PIP_FILES[0],
        """
        [install]
        retries = 0
        [global]
        extra_index_url =
            https://a.test/100%25
            https://b.test
        find-links = wheels ~/more
        trusted-host = a.test b.test:8443
        default-timeout = 2.5
        client-cert = ~/me.pem
        """,
    )
    write(PIP_FILES[2], "[global]\nretries = 9\nproxy = proxy.test:3128\nno-index = yes")
    settings = read_settings()
    assert urls(settings.extra_indexes) == ["https://a.test/100%25", "https://b.test"]
    folders = [tmp_path / "project/sub/wheels", tmp_path / "home/more"]
    assert urls(settings.find_links) == [folder.as_uri() for folder in folders]
    assert settings.no_index
    network = settings.network
    assert (network.timeout, network.retries, network.proxy) == (2.5, 0, "proxy.test:3128")
    assert network.trusted_hosts == ("a.test", "b.test:8443")
    assert network.client_cert == str(tmp_path / "home/me.pem")


def test_a_pip_variable_replaces_a_list_unless_it_is_empty(write, monkeypatch):
    write(PIP_FILES[2], "[global]\nextra-index-url = https://file.test")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "")
    assert urls(read_settings().extra_indexes) == ["https://file.test"]
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "https://env.test")
    assert urls(read_settings().extra_indexes) == ["https://env.test"]


def test_a_named_pip_file_replaces_the_users(write, monkeypatch):
    write(PIP_FILES[0], "[global]\ntimeout = 7\nretries = 1")
    write(PIP_FILES[2], "[global]\ntimeout = 8")
    monkeypatch.setenv("PIP_CONFIG_FILE", write("named.conf", "[global]\nretries = 2"))
    network = read_settings().network
    assert (network.timeout, network.retries) == (7, 2)


def test_uvs_indexes(write, monkeypatch, tmp_path):
    write(
        "project/pyproject.toml",
        """
        [tool.uv]
        find-links = ["wheels"]
        index = [
            { name = "corp-main", url = "https://corp.example.org/simple", default = true },
            { name = "gpu", url = "https://gpu.test", explicit = true },
            { name = "team", url = "https://team.test" },
        ]
        """,
    )
    write("project/sub/pyproject.toml", "not even TOML")
    write(
        UV_FILES[1],
        """
        index = [{ name = "team", url = "https://old.test" }, { url = "https://user.test" }]
        """,
    )
    monkeypatch.setenv("UV_INDEX", "first=https://env.test")
    monkeypatch.setenv("UV_INDEX_CORP_MAIN_USERNAME", "ci")
    monkeypatch.setenv("UV_INDEX_CORP_MAIN_PASSWORD", "p/ss")
    settings = read_settings()
    assert settings.main_index.url == "https://ci:p%2Fss@corp.example.org/simple"
    assert urls(settings.priority_indexes) == [f"https://{n}.test" for n in ("env", "team", "user")]
    assert urls(settings.find_links) == [(tmp_path / "project/wheels").as_uri()]
    assert "p%2Fss" not in repr(settings)


def test_uvs_pip_table_and_unsafe_strategy(write):
    write(
        UV_FILES[2],
        """
        index-url = "https://top.test"
        [pip]
        index-url = "https://pip.test"
        extra-index-url = ["https://extra.test"]
        index-strategy = "unsafe-best-match"
        """,
    )
    settings = read_settings()
    assert settings.main_index.url == "https://pip.test"
    assert urls(settings.priority_indexes) == ["https://extra.test"]
    assert not settings.first_index_only


def test_an_explicit_default_turns_the_public_index_off(write):
    write(UV_FILES[2], 'index = [{ url = "https://a.test", default = true, explicit = true }]')
    settings = read_settings()
    assert (settings.main_index, settings.no_default_index) == (None, True)


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_one_tool_can_be_chosen(monkeypatch, tool):
    monkeypatch.setenv("PIP_INDEX_URL", "https://pip.test")
    monkeypatch.setenv("UV_INDEX_URL", "https://uv.test")
    monkeypatch.setenv("WHEELMEND_INDEX_SETTINGS", tool)
    assert read_settings().main_index.url == f"https://{tool}.test"


@pytest.mark.parametrize(
    ("place", "text"),
    [
        (PIP_FILES[2], "index-url = https://ci:s3cret@a.test"),
        (PIP_FILES[2], "[global]\ntimeout = soon"),
        (UV_FILES[2], 'index-url = "https://ci:s3cret@a.test'),
        (UV_FILES[2], 'index = "https://ci:s3cret@a.test"'),
        ("PIP_INDEX_URL", "https://ci:s3cret/x@a.test"),
        ("PIP_INDEX_URL", "https://ci:s3cret#x@a.test"),
        ("PIP_INDEX_URL", "ci:s3cret@a.test/simple"),
        ("PIP_INDEX_URL", "ftp://ci:s3cret@a.test"),
        ("PIP_RETRIES", "-1"),
        ("PIP_NO_INDEX", "perhaps"),
        ("UV_HTTP_TIMEOUT", "nan"),
        ("WHEELMEND_INDEX_SETTINGS", "conda"),
    ],
)
def test_an_invalid_setting_is_named_without_its_secret(write, monkeypatch, place, text):
    if "/" in place:
        write(place, text)
    else:
        monkeypatch.setenv(place, text)
    with pytest.raises(InputError) as caught:
        read_settings()
    assert place in caught.value.where
    assert "s3cret" not in str(caught.value)
