"""What some tests need beyond the package. Without it they skip, but in CI they fail."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def require(present, reason):
    if present:
        return present
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(name):
    """The path of a program in this environment, among the npm packages under build/, or on the PATH."""
    places = [Path(sys.executable).parent, ROOT / "build/node_modules/.bin", os.environ["PATH"]]
    return require(shutil.which(name, path=os.pathsep.join(map(str, places))), f"{name} is not installed")


def shared(name):
    """The path of a public data set or test suite, which are kept beside the checkout."""
    path = ROOT.parent / "shared" / name
    require(path.exists(), f"../shared/{name} is absent")
    return path
