"""Small git repositories, written file by file."""

from otp_bisect.builds.repository.source import open_source
from otp_bisect.host.process import run


class Scratchpad:
    def __init__(self, folder):
        self.path = folder
        run(["git", "init", "--quiet", "--initial-branch=master", folder])

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        return run(["git", *identity, *arguments], cwd=self.path).text.strip()

    def commit(self, files):
        for name, text in files.items():
            path = self.path / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", "Change")
        return self.git("rev-parse", "HEAD")

    @property
    def source(self):
        return open_source(str(self.path))
