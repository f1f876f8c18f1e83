"""Pick the builder that the settings ask for. Imports are late, since some are slow."""

from collections.abc import Callable

from ...host.engine import Engine
from ..repository.source import Source
from ..runtime import Builder
from ..settings import BuildSettings
from .git_builder import GitBuilder


def open_builder(
    settings: BuildSettings,
    engine: Engine,
    source: Source | None,
    note: Callable[[str], None] = lambda text: None,
) -> Builder:
    """Without a source, the runtimes are prebuilt releases."""
    if source is None:
        from .conda import CondaBuilder

        return CondaBuilder(settings, engine)
    if settings.cluster:
        from .cluster import ClusterBuilder

        return ClusterBuilder(settings.cluster, settings, engine, source, open_local_builder)
    return open_local_builder(settings, engine, source, note)


def open_local_builder(
    settings: BuildSettings,
    engine: Engine,
    source: Source,
    note: Callable[[str], None] = lambda text: None,
) -> GitBuilder:
    if settings.build_command:
        from .command import CommandBuilder

        return CommandBuilder(settings.build_command, settings, engine, source)
    if settings.builder in ("kerl", "asdf"):
        from .managers import ManagerBuilder

        return ManagerBuilder(settings.builder, settings, engine, source)
    from .from_source import SourceBuilder

    return SourceBuilder(settings, engine, source, note)
