from __future__ import annotations

from enum import Enum

from . import _arguments, _server


class Level(Enum):
    VERBOSE = "debug"
    INFO = "info"
    WARNING = "warn"
    ERROR = "error"


class Logger:
    """Writes to the server's log under the model's name, or with no server to Python's `logging`."""

    VERBOSE = Level.VERBOSE
    INFO = Level.INFO
    WARNING = Level.WARNING
    ERROR = Level.ERROR

    @staticmethod
    def log(message: str, level: Level = Level.INFO) -> None:
        _server.current().log(_arguments.instance("level", level, Level).value, str(message))

    @staticmethod
    def log_verbose(message: str) -> None:
        Logger.log(message, Level.VERBOSE)

    @staticmethod
    def log_info(message: str) -> None:
        Logger.log(message, Level.INFO)

    @staticmethod
    def log_warn(message: str) -> None:
        Logger.log(message, Level.WARNING)

    @staticmethod
    def log_error(message: str) -> None:
        Logger.log(message, Level.ERROR)
