from __future__ import annotations

from enum import IntEnum

from . import _arguments, _server
from ._errors import Text, text


class Level(IntEnum):
    INFO = 0
    WARNING = 1
    ERROR = 2
    VERBOSE = 3


_SERVER_LEVELS: tuple[_server.LogLevel, ...] = ("info", "warn", "error", "debug")


class Logger:
    """Writes to the server's log under the model's name, or with no server to Python's `logging`."""

    LogLevel = Level
    VERBOSE = Level.VERBOSE
    INFO = Level.INFO
    WARNING = Level.WARNING
    ERROR = Level.ERROR

    @staticmethod
    def log(message: Text, level: Level = Level.INFO) -> None:
        line = text("message", message) if isinstance(message, (bytes, bytearray)) else str(message)
        _server.current().log(_SERVER_LEVELS[_arguments.instance("level", level, Level)], line)

    @staticmethod
    def log_verbose(message: Text) -> None:
        Logger.log(message, Level.VERBOSE)

    @staticmethod
    def log_info(message: Text) -> None:
        Logger.log(message, Level.INFO)

    @staticmethod
    def log_warn(message: Text) -> None:
        Logger.log(message, Level.WARNING)

    @staticmethod
    def log_error(message: Text) -> None:
        Logger.log(message, Level.ERROR)
