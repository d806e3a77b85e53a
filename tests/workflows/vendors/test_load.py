import pytest

from wheelmend.workflows.vendors import load_vendor, match_vendor_name


@pytest.mark.parametrize("known", ["acme-chip", "acme_chip"])
@pytest.mark.parametrize("typed", ["acme-chip", "Acme_Chip/"])
def test_a_dash_and_an_underscore_name_the_same_vendor(typed, known):
    assert match_vendor_name(typed, [known]) == known


def test_litter_is_skipped_but_a_file_that_a_patch_may_name_is_kept(tmp_path):
    folder = tmp_path / "acme"
    for name in ("vendor.toml", "files/a.orig", ".mypy_cache/a.json", "files/__pycache__/a.pyc"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    (folder / ".#vendor.toml").symlink_to("user@host.123")  # Emacs's lock
    assert set(load_vendor("acme", tmp_path).files) == {"vendor.toml", "files/a.orig"}
