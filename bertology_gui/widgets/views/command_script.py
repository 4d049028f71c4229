"""The command lines that reproduce a view."""

from collections.abc import Sequence
from dataclasses import dataclass

from bertology_gui.framework.command_line.arguments import CommandLine
from bertology_gui.text.shell_quoting import Shell, get_platform_shells


@dataclass(frozen=True)
class CommandScript:
    """One command line for each figure that needs its own. It has none while the view shows no result."""

    command_lines: Sequence[CommandLine] = ()

    @property
    def notes(self) -> list[str]:
        """What the user must do first, or what the commands leave out."""
        if not self.command_lines:
            return ["This view shows no result that a command could reproduce. Let it compute one first."]
        return list(dict.fromkeys(note for command_line in self.command_lines for note in command_line.notes))

    @property
    def text(self) -> str:
        """The script in the quoting of this platform's usual shell."""
        return self.format_for_shell(get_platform_shells()[0])

    def format_for_shell(self, shell: Shell) -> str:
        return "\n".join(command_line.format_for_shell(shell) for command_line in self.command_lines)
