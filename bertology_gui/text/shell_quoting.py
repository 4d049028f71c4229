"""Quoting a command for a shell. No single quoting is correct in both of Windows's shells."""

import re
import shlex
import sys
from collections.abc import Sequence
from enum import StrEnum

_SAFE_ARGUMENT = re.compile(r"--[a-z-]+|[A-Za-z][A-Za-z0-9_./-]*|[1-9][0-9]{0,8}")
# PowerShell also takes curly single quotes for string delimiters.
_POWERSHELL_QUOTE = re.compile("['‘’‚‛]")


class Shell(StrEnum):
    """A shell's quoting syntax. Each value is its name in the window."""

    POSIX = "Terminal"
    POWERSHELL = "PowerShell"
    CMD = "Command Prompt"


def get_platform_shells() -> list[Shell]:
    """Return this platform's shells, with the default first."""
    return [Shell.POWERSHELL, Shell.CMD] if sys.platform == "win32" else [Shell.POSIX]


def join_arguments(arguments: Sequence[str], shell: Shell) -> str:
    """Return a command line from which `shell` passes exactly `arguments`."""
    if shell == Shell.POWERSHELL:
        return _join_for_powershell(arguments)
    if shell == Shell.CMD:
        return " ".join(map(_quote_for_cmd, arguments))
    return shlex.join(arguments)


def _quote_for_c_runtime(text: str) -> str:
    """Double each quote. Unlike `subprocess.list2cmdline`'s backslash, that keeps the shell's quote state in step."""
    escaped_text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""')
    return f'"{escaped_text}"'


def _quote_for_cmd(argument: str) -> str:
    """Quote `argument` for cmd.exe, which expands %NAME% even inside quotes, and ends a command at a line break."""
    if _SAFE_ARGUMENT.fullmatch(argument):
        return argument
    segments = re.sub(r"[\r\n]+", " ", argument).split("%")
    return "^%".join(_quote_for_c_runtime(segment) if segment else "" for segment in segments) or '""'


def _quote_for_powershell(argument: str) -> str:
    if _SAFE_ARGUMENT.fullmatch(argument):
        return argument
    escaped_text = _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", argument)
    return f"'{escaped_text}'"


def _needs_legacy_passing(argument: str) -> bool:
    return not argument or '"' in argument or argument.endswith("\\")


def _join_for_powershell(arguments: Sequence[str]) -> str:
    """Quote for PowerShell 5.1, which passes some arguments on unescaped, and select that behaviour in 7.3 too."""
    command = " ".join(
        _quote_for_powershell(_quote_for_c_runtime(argument) if _needs_legacy_passing(argument) else argument)
        for argument in arguments
    )
    if any(map(_needs_legacy_passing, arguments)):
        return f"& {{ $PSNativeCommandArgumentPassing = 'Legacy'; {command} }}"
    return command
