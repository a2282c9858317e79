"""Which of a project's files a module runs, and how a user's own file is imported."""

import ast
import builtins
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import InputError

PACKAGE = __name__.partition(".")[0]  # pipeline in a workspace, and vmmt outside one


class Imports:
    """Imports inside functions count too; those that only a type checker sees do not.

    Nothing in the `ignored` folders counts, nor does what only they import.
    """

    def __init__(self, root: Path, ignored: Iterable[Path] = ()) -> None:
        self.root, self.ignored = root, list(ignored)
        self.direct: dict[Path, set[Path]] = {}

    def reached(self, *modules: Path) -> list[Path]:
        """The modules, all that they import, and the data files that any of them names."""
        found, waiting = set(), list(modules)
        while waiting:
            path = waiting.pop()
            if path not in found and not any(map(path.is_relative_to, self.ignored)):
                found.add(path)
                if path.suffix == ".py":
                    if path not in self.direct:
                        self.direct[path] = set(self._named_by(path))
                    waiting += self.direct[path]
        return sorted(found)

    def _named_by(self, path: Path) -> Iterator[Path]:
        try:
            tree = ast.parse(path.read_bytes(), path)
        except SyntaxError as error:
            raise InputError(
                f"{path.relative_to(self.root)}, line {error.lineno}: {error.msg}"
            ) from None
        yield from (
            init for folder in self._packages(path) if (init := folder / "__init__.py").exists()
        )
        data = {p.name: p for p in path.parent.iterdir() if p.suffix != ".py"}
        yield from (p for p in data.values() if p.stem == path.stem and p.is_file())
        for node in _running(tree):
            if isinstance(node, ast.ImportFrom):
                base = path.parents[node.level - 1] if node.level else self.root
                module = base.joinpath(*(node.module or "").split("."))
                yield from _files([module, *(module / alias.name for alias in node.names)])
            elif isinstance(node, ast.Import):
                yield from _files(
                    self.root.joinpath(*alias.name.split(".")) for alias in node.names
                )
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                named = data.get(node.value)
                if named and not (named / "__init__.py").exists() and named.name != "__pycache__":
                    yield named

    def _packages(self, path: Path) -> list[Path]:
        return [self.root / folder for folder in path.relative_to(self.root).parents[:-1]]


def _files(modules: Iterable[Path]) -> Iterator[Path]:
    for module in modules:
        yield from filter(Path.is_file, (module.with_suffix(".py"), module / "__init__.py"))


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """Every node, less those for type checkers and a package's lazy attributes."""
    yield node
    for child in ast.iter_child_nodes(node):
        typed = isinstance(child, ast.If) and ast.unparse(child.test).endswith("TYPE_CHECKING")
        lazy = isinstance(node, ast.Module) and getattr(child, "name", "") == "__getattr__"
        if not (typed or lazy):
            yield from _running(child)


def import_own(module: str) -> ModuleType:
    """Import one of the package's modules, in which `vmmt` means this copy and not the installed one."""
    name = f"{PACKAGE}.{module}"

    def redirected(module: str, *arguments: Any, **options: Any) -> ModuleType:
        top, dot, rest = module.partition(".")
        return __import__(PACKAGE + dot + rest if top == "vmmt" else module, *arguments, **options)

    if name in sys.modules or not (spec := util.find_spec(name)) or not spec.loader:
        return import_module(name)
    loaded = sys.modules[name] = util.module_from_spec(spec)
    vars(loaded)["__builtins__"] = vars(builtins) | {"__import__": redirected}
    try:
        spec.loader.exec_module(loaded)
    except BaseException:
        del sys.modules[name]
        raise
    return loaded
