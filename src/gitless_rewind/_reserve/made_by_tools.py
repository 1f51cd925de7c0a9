"""The built-in list of what tools make again. It applies only to paths that the store does not cover."""

from .._state.entries import CACHE, DEPENDENCIES, MADE_BY_TOOLS

_DEPENDENCIES = b"""
    node_modules bower_components .pnpm-store .yarn .venv venv .tox .nox .pixi .eggs __pypackages__
    vendor Pods deps elm-stuff .terraform
"""
_CACHES = b"""
    __pycache__ .cache .mypy_cache .pytest_cache .ruff_cache .hypothesis .import_linter_cache .gradle .turbo
    .parcel-cache .sass-cache .vite .angular .dart_tool .zig-cache zig-cache .ccache
"""
_BUILDS = b"""
    build _build .build dist dist-newstyle target obj .next .nuxt .output .svelte-kit .docusaurus .stack-work
    DerivedData zig-out cmake-build-debug cmake-build-release coverage htmlcov .nyc_output
"""
_FOLDERS = {
    **dict.fromkeys(_DEPENDENCIES.split(), DEPENDENCIES),
    **dict.fromkeys(_CACHES.split(), CACHE),
    **dict.fromkeys(_BUILDS.split(), MADE_BY_TOOLS),
}
_CACHE_ENDINGS = (b".pyc", b".pyo", b".tsbuildinfo", b".eslintcache", b".DS_Store", b".o.cmd", b".o.d")
_BUILT_ENDINGS = (b".o", b".a", b".so", b".ko", b".dylib", b".dll", b".class", b".rlib", b".log", b".pid")


def made_by_tools(name: bytes, *, is_folder: bool) -> str:
    """The reason for which it is never copied; empty if it is not on the list."""
    if is_folder:
        return MADE_BY_TOOLS if name.endswith(b".egg-info") else _FOLDERS.get(name, "")
    if name.endswith(_CACHE_ENDINGS):
        return CACHE
    return MADE_BY_TOOLS if name.endswith(_BUILT_ENDINGS) else ""
