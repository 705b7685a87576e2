"""Python's side of the journal and the gates in streams-journal.ts, for models and for clients."""

from pathlib import Path


class Journal:
    def __init__(self, folder):
        self.folder = Path(folder)

    def note(self, model, event, value):
        with open(self.folder / "journal", "a") as file:
            file.write(f"{model} {event} {value}\n")

    def values(self, model, event):
        lines = [line.split() for line in (self.folder / "journal").read_text().split("\n")[:-1]]
        return [int(value) for *start, value in lines if start == [model, event]]

    def clear(self):
        (self.folder / "journal").write_text("")

    def hold(self, model, value):
        (self.folder / f"{model} {value}").touch()

    def release(self, model, value):
        (self.folder / f"{model} {value}").unlink(missing_ok=True)

    def release_all(self):
        for gate in self.folder.glob("* *"):
            gate.unlink()

    def is_held(self, model, value):
        return any((self.folder / f"{model} {key}").exists() for key in (value, "all"))
