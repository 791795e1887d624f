"""Real repositories for tests."""

import subprocess

_SETTINGS = ("user.name=a", "user.email=a@example.com", "protocol.file.allow=always")


def git(folder, *arguments):
    settings = [word for each in _SETTINGS for word in ("-c", each)]
    done = subprocess.run(["git", *settings, *arguments], cwd=folder, capture_output=True)
    assert done.returncode <= 1, done.stderr  # 1 stands for a difference or a conflict.
    return done.stdout.decode()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def repository(folder, files, *options):
    """A repository whose first commit has those of the files that it does not ignore."""
    write(folder, files)
    git(folder, "init", "-b", "main", *options)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "First")
    return folder
