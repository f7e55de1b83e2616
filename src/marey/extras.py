"""Optional dependencies, which come in pip's extras."""

from importlib.util import find_spec


def require(extra: str, *modules: str, purpose: str, otherwise: str) -> None:
    """Raise an `ImportError` that names `extra`, unless all of `modules` are installed. It imports none of them."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise ImportError(f'{purpose} needs {", ".join(missing)}: run `pip install "marey[{extra}]"`, or {otherwise}')
