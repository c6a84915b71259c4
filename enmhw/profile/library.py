"""Profiles as TOML files: the built-in ones, and those that users copy from them."""

from pathlib import Path
from typing import Any

from enmhw import files
from enmhw.files.reading import MAX_TOML_BYTES
from enmhw.profile.parts import Profile

_ROBOTS = files.Catalogue("robot", Path(__file__).parent, ".toml")
names = _ROBOTS.names

#: A profile, a built-in one's name, or the path of a TOML file.
Robot = Profile | files.PathLike


def find_profile(robot: Robot) -> Profile:
    """A built-in robot by its name, or the one that a TOML file describes."""
    if isinstance(robot, Profile):
        return robot
    path = _ROBOTS.find(robot)
    return files.parse(Profile, {"name": path.stem, **_settings(path)}, path)


def source(robot: files.PathLike) -> str:
    """The text of a profile's file, comments included."""
    return files.read_text(_ROBOTS.find(robot), MAX_TOML_BYTES)


def to_document(profile: Profile) -> dict[str, Any]:
    document: dict[str, Any] = files.adapter(Profile).dump_python(profile, mode="json", exclude_defaults=True)
    return document


def dumps(profile: Profile) -> str:
    """The text of a file that holds all of this profile but its name, which is the file's."""
    import tomli_w

    return tomli_w.dumps({key: value for key, value in to_document(profile).items() if key != "name"})


def _settings(path: Path) -> dict[str, Any]:
    own = files.read_toml(path)
    return _merged(_settings(_ROBOTS.built_in(str(own.pop("base")))), own) if "base" in own else own


def _merged(base: Any, changes: Any) -> Any:
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
    return changes
