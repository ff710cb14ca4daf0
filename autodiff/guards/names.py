"""The names that code mentions. They decide which variables and attributes it can depend on."""

from __future__ import annotations

import dis
import functools
import itertools
import re
from types import CodeType

from autodiff.guards.outside import BY_TEXT, SYSTEM

LOOKUPS_BY_TEXT = {"getattr", "hasattr", "vars", "dir", "__dict__", "__getattribute__", "getmembers", "dumps"}
LOOKUPS_BY_TEXT |= {"attrgetter", "methodcaller", "asdict", "astuple"}
READS_A_GENERATOR = {"getstate", "get_state", "bit_generator", "jumped", "deepcopy"}
READS_THE_ENVIRONMENT = {"getenv", "getenvb", "expandvars", "expanduser"}

_WAYS_ROUND = {"__import__", "import_module", "f_globals", "f_locals", "__globals__", "__closure__", "__subclasses__"}
_SETTINGS = {"get_config", "get_option", "get_printoptions", "geterr", "getcontext", "getlocale", "getrecursionlimit"}
_SETTINGS |= {"current_thread", "get_ident", "copy_context"}


@functools.lru_cache(maxsize=4096)
def names_in(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """The names that it uses; and those together with its texts, which `getattr`, `format` or `match` may use."""
    names, texts, constants = set(code.co_names), set[str](), list(code.co_consts)
    for x in constants:
        if isinstance(x, CodeType):
            names |= names_in(x)[0]
            texts |= names_in(x)[1]
        elif isinstance(x, tuple | frozenset):
            constants += x
        elif isinstance(x, str):
            texts.update([x], re.findall(r"(?<=\.)\w+|^\w+(?=\.)", x))
            names.update(re.findall(r"@(\w+)", x))  # a variable in a pandas query
    return frozenset(names), frozenset(names | texts)


@functools.lru_cache(maxsize=4096)
def modules_imported(code: CodeType, package: str) -> frozenset[str]:
    """What its import statements could mean, in a module of `package`."""
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"}
    parents = list(itertools.accumulate(package.split("."), "{}.{}".format)) if package else []
    inner = (modules_imported(x, package) for x in code.co_consts if isinstance(x, CodeType))
    return frozenset(names).union((f"{parent}.{name}".rstrip(".") for parent in parents for name in names), *inner)


def faults_among(names: set[str], librarys: set[str]) -> dict[str, str]:
    """What no profiler would see. `librarys` are those of the `names` that were found in a library."""
    faults = dict.fromkeys(names & _WAYS_ROUND, BY_TEXT) | dict.fromkeys(librarys & _SETTINGS, SYSTEM)
    if librarys & {"datetime64", "Timestamp", "to_datetime"}:
        faults |= dict.fromkeys(names & {"now", "utcnow", "today"}, SYSTEM)
    return faults


def trap_float_errors(names: set[str]) -> bool:
    """Whether the code has NumPy raise on a nan or an inf, which no replay would."""
    by_errstate = "raise" in names and bool(names & {"errstate", "seterr"})
    return by_errstate or ("error" in names and bool(names & {"simplefilter", "filterwarnings"}))
