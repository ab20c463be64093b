"""Build from the plain distribution's source, which lies beside this folder or, in a source archive, inside it."""

from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedSource(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        source = root / "src" if (root / "src").is_dir() else root.parent / "src"
        inside = Path("src" if self.target_name == "sdist" else "")
        for path in (source / "vse").rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                build_data["force_include"][str(path)] = str(inside / path.relative_to(source))
