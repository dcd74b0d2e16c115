"""Run the examples of the README and the tutorial, and keep the figures that they save."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

DOCS = Path(__file__).parent

for page in [DOCS.parent / "README.md", DOCS / "tutorial.md"]:
    code = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    with TemporaryDirectory() as folder:
        Path(folder, "example.py").write_text("\n".join(code), encoding="utf-8")
        subprocess.run([sys.executable, "example.py"], cwd=folder, check=True)
        [figure] = Path(folder).glob("*.png")
        shutil.copyfile(figure, DOCS / "images" / f"{page.stem.lower()}.png")
