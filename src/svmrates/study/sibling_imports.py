"""The import of modules that lie in a plug-in's directory."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


class SiblingFinder:
    """Finds top-level modules in the directories of one study's plug-ins.

    It is the last entry of `sys.meta_path`, so a user's file never shadows a library. Only one is
    installed at a time, so a study never gets the modules of another.
    """

    def __init__(self) -> None:
        self.directories: list[str] = []
        self.found_names: set[str] = set()

    def _find_unique_spec(self, name: str) -> ModuleSpec | None:
        candidates = (PathFinder.find_spec(name, [directory]) for directory in self.directories)
        specs = [spec for spec in candidates if spec]
        if len(files := [spec.origin for spec in specs if spec.origin]) > 1:
            raise ValueError(f"{' and '.join(files)} are both the module {name!r}; rename one")
        return PathFinder.find_spec(name, self.directories) if specs else None

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Return the spec of the module `name`. A submodule has its package's `path` instead."""
        if path is None and (spec := self._find_unique_spec(name)):
            self.found_names.add(name)
            return spec
        return None

    def install(self, directory: str) -> None:
        """Add `directory`, and replace any other study's finder and modules."""
        for finder in _list_installed_finders():
            sys.meta_path.remove(finder)
            if finder is not self:
                finder.unload_modules()
        sys.meta_path.append(self)
        if directory not in self.directories:
            self.directories.append(directory)
            for name in self.found_names:
                self._find_unique_spec(name)

    def unload_modules(self) -> None:
        """Make the next import of each module that it has found execute that module again."""
        for name in [name for name in sys.modules if name.partition(".")[0] in self.found_names]:
            del sys.modules[name]
        self.found_names.clear()


def _list_installed_finders() -> list[SiblingFinder]:
    return [finder for finder in sys.meta_path if isinstance(finder, SiblingFinder)]


def list_sibling_modules() -> set[str]:
    """Return the names of the top-level modules that were found beside a plug-in."""
    return {name for finder in _list_installed_finders() for name in finder.found_names}
