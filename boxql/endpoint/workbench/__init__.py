"""The workbench: one page, and the routes that only it uses."""
