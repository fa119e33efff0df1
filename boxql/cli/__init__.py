"""The command line. A command imports what it needs when it runs, so that help is quick."""

from boxql.cli.app import main

__all__ = ["main"]
