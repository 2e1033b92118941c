"""What a project holds, and how that is stored. docs/reference/project-file.md has the format."""

SUFFIX = ".divmbest"
