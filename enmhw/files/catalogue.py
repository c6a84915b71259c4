"""The boards, robots and controllers that ship with the package."""

from dataclasses import dataclass
from pathlib import Path

from enmhw.errors import check_choice
from enmhw.files.reading import PathLike


@dataclass(frozen=True)
class Catalogue:
    """A folder of files, each named after the thing that it describes."""

    kind: str
    folder: Path
    suffix: str

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob(f"*{self.suffix}"))

    def built_in(self, name: str) -> Path:
        check_choice(self.kind, name.lower(), self.names())
        return self.folder / f"{name.lower()}{self.suffix}"

    def find(self, name_or_path: PathLike) -> Path:
        """A user's own file is known by its suffix, even if Notepad has added its own."""
        path = Path(name_or_path)
        return path if self.suffix in map(str.lower, path.suffixes) else self.built_in(str(name_or_path))
