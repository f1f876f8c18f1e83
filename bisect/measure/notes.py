"""Remarks that go both to the terminal and into the result, each once."""

from ..progress import Progress


class Notes:
    def __init__(self, progress: Progress) -> None:
        self.texts: list[str] = []
        self._progress = progress

    def add(self, text: str) -> None:
        if text not in self.texts:
            self.texts.append(text)
            self._progress.note(text)

    def warn(self, text: str, hint: str = "") -> None:
        if text not in self.texts:
            self.texts.append(text)
            self._progress.warn(text, hint)
