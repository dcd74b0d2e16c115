"""Running the ``uproc`` command, in this process or a real one."""

import base64
import hashlib
import json
import re
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager

import psutil
from typer.testing import CliRunner

from uproc.cli import app


def write(path, text):
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def install(site, name, files, editable_in=None):
    """Lay out a package in the folder `site`, as pip does for one that came from a path."""
    info, source = f"{name}-1.0.dist-info", {"url": "file:///gone", "dir_info": {}}
    texts = {f"{name}/{file}": text for file, text in files.items()}
    if editable_in:
        source = {"url": editable_in.as_uri(), "dir_info": {"editable": True}}
        texts = {f"{name}.pth": str(editable_in)}
    texts[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
    texts[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    texts[f"{info}/direct_url.json"] = json.dumps(source)
    record = f"{info}/RECORD,,\n"
    for file, text in texts.items():
        (site / file).parent.mkdir(parents=True, exist_ok=True)
        (site / file).write_bytes(content := text.encode())
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{file},sha256={digest},{len(content)}\n"
    (site / info / "RECORD").write_text(record)


def invoke(*arguments):
    """The command in this process, which keeps its own path, arguments and modules."""
    path, argv = list(sys.path), sys.argv
    try:
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    finally:
        sys.path[:], sys.argv = path, argv
        sys.modules.pop("uproc.cli.study_file", None)


def start(*arguments, **options):
    """The command in a process, and a process group, of its own."""
    return psutil.Popen(
        [sys.executable, "-m", "uproc", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


@contextmanager
def running(*arguments, **options):
    """`start`, for a command that would outlive a failed test."""
    with start(*arguments, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def finish(process):
    """Its exit status and standard error, without the progress that a slow machine would log."""
    try:
        _, errors = process.communicate(timeout=180)
    except subprocess.TimeoutExpired:
        process.kill()
        raise
    return process.returncode, re.sub(r"(?m)^(replicates|checking): .*\n", "", errors)


def wait_until(condition, process=None):
    """Wait for a condition, but not once the `process` that should bring it about has ended."""
    deadline = time.monotonic() + 180
    while not condition():
        assert process is None or process.poll() is None, finish(process)
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def parts(folder):
    return sorted(folder.glob("parts/*.parquet"))
