"""The project: what it holds, and how that is stored. docs/project-file.md has the format."""

SUFFIX = ".divmbest"
