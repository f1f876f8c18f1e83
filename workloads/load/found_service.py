"""Recognise a service in a project's files, and write the workload that starts and loads it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..prepare.projects import kind_of

_SOURCES = ("src/**/*.erl", "src/*.app.src", "include/*.hrl", "lib/**/*.ex")
_CONFIGS = (
    "config/runtime.exs", "config/releases.exs", "config/prod.exs", "config/config.exs",
    "config/*sys.config*", "rel/**/sys.config*", "sys.config*",
)  # fmt: skip
_NOT_CODE = re.compile(
    r"(?m)^-ifdef\(TEST\)(?s:.*?)^-endif|"
    r'^[ \t]*[%#](?![\w.]*\{).*|@(?:module)?doc +(?:~S)?"""(?s:.*?)"""'
)

_HTTP_SERVER = re.compile(
    r"\bcowboy[:.]start_(?:clear|http)\(|\belli:start_link\(|\bmochiweb_http:start"
    r"|\binets[:.]start\(\s*:?httpd|\{\s*httpd\s*,|\{\s*(?:Bandit|Plug\.Cowboy)\s*,"
    r"|\bPlug\.Cowboy\.(?:http|child_spec)\(|\buse Phoenix\.Endpoint\b"
)
_TCP_SERVER = re.compile(r"\b(?:gen_tcp|ssl)[:.]listen\(|\branch[:.]start_listener\(")
_SPEAKS_HTTP = re.compile(r"HTTP/1\.|packet[,:]\s*:?http")
_PORT_VARIABLE = re.compile(r'(?:get_?env|fetch_env!)\(\s*"(\w*PORT)"|\$\{(\w*PORT)\b')
_PORT_NUMBER = re.compile(r"(?i)(?:\b(\w*port)\s*(?:=>|[,:= ])|listen\()\s*(\d[\d_]{1,5})\b")
_OF_OTHERS = re.compile(
    r"(?i)db|database|sql|pg|postgres|redis|mongo|amqp|kafka|smtp|statsd|metric|admin|dist|epmd"
    r"|https|tls|ssl|(?:ex|im|re|sup|trans)port"
)
_PORTS_OF_OTHERS = {25, 80, 443, 587, 3306, 4369, 5432, 5672, 6379, 8125, 9092, 11211, 27017}
_ROUTE = re.compile(r'\bscope[ (]+"(/[^"]*)"|(?:\bget[ (]+|\{\s*(?:<<)?)"(/[^"]*)"(?:>>)?[ ,]')
_REQUIRED = re.compile(r'fetch_env!\("(\w+)"\)|get_env\("(\w+)"\)\s*\|\|\s*raise')

_WORKLOAD = """\
# How otp-bisect starts and loads {name}. See docs/services.md.
name = "service"
{build}
[service]
start = '''{start}'''
{ready}
# It runs on the host. Make its requests like those of production.
[load]
{load}
"""
_WRK = """\
warmup = 'wrk -t1 -c16 -d1s "{url}"'
command = 'wrk -t1 -c16 -d3s --latency "{url}"\'"""
_NO_LOAD = """command = 'echo "give load.command a client of port {port}"; exit 1\'"""


@dataclass(frozen=True)
class FoundService:
    workload: str  # The text of its TOML.
    has_load: bool  # Only for HTTP can the load be written.
    note: str


def find_service(project: Path) -> FoundService | None:
    is_mix = kind_of(project) == "mix"
    sources, configs = _code(project, _SOURCES), _code(project, _CONFIGS)
    everything = f"{configs}\n{sources}"
    is_tcp = _TCP_SERVER.search(sources) is not None
    is_http = bool(_HTTP_SERVER.search(everything) or (is_tcp and _SPEAKS_HTTP.search(sources)))
    found = _mix_start(project) if is_mix else _erlang_start(project)
    if found is None or not (is_http or is_tcp):
        return None
    name, start = found
    settings, notes = {}, []
    if "use Phoenix.Endpoint" in sources:
        settings = {"PHX_SERVER": "true", "SECRET_KEY_BASE": '"$(head -c48 /dev/urandom | base64)"'}
    if variable := next(_port_variables(everything), None):
        port = settings[variable] = "$OTP_BISECT_PORT"
    elif not (port := next(_port_numbers(everything), "")):
        if not (_HTTP_SERVER.search(everything) or "rel/" in start):
            return None  # A library, which listens where its users tell it to.
        port = "4000" if is_mix else "8080"
        notes.append(f"Its port was not found: {port} is a guess.")
    required = {"".join(names) for names in _REQUIRED.findall(configs)} - settings.keys()
    if required:
        notes.append(f"It needs {', '.join(sorted(required))}: set them under [container.env].")
    url = f"http://127.0.0.1:{port}{_route(sources)}"
    workload = _WORKLOAD.format(
        name=name,
        build='build = "make"\n' if "-pa" in start else "",
        start=" ".join([*(f"{key}={value}" for key, value in settings.items()), start]),
        ready="" if variable else f"ready.port = {port}\n",
        load=_WRK.format(url=url) if is_http else _NO_LOAD.format(port=port),
    )
    return FoundService(workload, is_http, " ".join(notes))


def _mix_start(project: Path) -> tuple[str, str] | None:
    manifest = _code(project, ["mix.exs"])
    listed = re.search(r"\breleases(?::|\(\) do| do)\s*\[\s*(\w+):", manifest)
    named = listed or re.search(r"\bapp:\s*:(\w+)", manifest)
    if not (named and re.search(r"\bmod:", manifest)):
        return None
    if not listed and "apps_path:" in manifest:  # An umbrella has no release until it lists one.
        return named[1], "mix run --no-halt --no-compile"
    return named[1], f"_build/prod/rel/{named[1]}/bin/{named[1]} start"


def _erlang_start(project: Path) -> tuple[str, str] | None:
    config = _code(project, ["rebar.config", "relx.config"])
    is_made = (project / "erlang.mk").is_file() or not any(project.glob("rebar.config*"))
    is_made = is_made and (project / "Makefile").is_file()
    if release := re.search(r"\{\s*release\s*,\s*\{\s*['\"]?([\w-]+)", config):
        profile = "prod" if re.search(r"\{\s*prod\s*,\s*\[", config) else "default"
        folder = "_rel" if is_made else f"_build/{profile}/rel"
        return release[1], f"{folder}/{release[1]}/bin/{release[1]} foreground"
    described = _files(project, ["src/*.app.src", "ebin/*.app"])
    started = (path for path in described if re.search(r"\{\s*mod\b", _text(path)))
    if not (names := list(dict.fromkeys(path.name.partition(".")[0] for path in started))):
        return None
    flags = ["-noinput", *(["-pa ebin deps/*/ebin"] if is_made else [])]
    flags += ["-config config/sys.config"] if (project / "config/sys.config").is_file() else []
    starts = ", ".join(f"{{ok, _}} = application:ensure_all_started({name})" for name in names)
    return names[0], f'erl {" ".join(flags)} -eval "{starts}"'


def _port_variables(code: str) -> Iterator[str]:
    names = sorted({"".join(found) for found in _PORT_VARIABLE.findall(code)}, key=len)
    return (name for name in names if not _OF_OTHERS.search(name))


def _port_numbers(code: str) -> Iterator[str]:
    for key, digits in _PORT_NUMBER.findall(code):
        if not _OF_OTHERS.search(key) and (port := int(digits.replace("_", ""))) < 65536:
            yield from [str(port)] if port > 0 and port not in _PORTS_OF_OTHERS else []


def _route(sources: str) -> str:
    """One that takes no parameter: the root if it is served, and health checks last."""
    paths, scope = [], ""
    for opened, route in _ROUTE.findall(sources):
        scope = opened.rstrip("/") if opened else scope
        if re.fullmatch(r"/[\w./-]*", path := scope + route.removesuffix("[...]")) and route:
            paths.append(path)
    return min(paths, key=lambda path: (path != "/", "health" in path), default="/")


def _files(project: Path, patterns: Sequence[str]) -> list[Path]:
    places = [f"{part}{pattern}" for pattern in patterns for part in ("", "apps/*/")]
    return [path for place in places for path in sorted(project.glob(place)) if path.is_file()]


def _code(project: Path, patterns: Sequence[str]) -> str:
    return "\n".join(map(_text, _files(project, patterns)))


def _text(path: Path) -> str:
    return _NOT_CODE.sub("", path.read_text("utf-8-sig", "replace"))
