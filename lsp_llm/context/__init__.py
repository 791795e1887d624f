"""What a prompt holds: windows of the file, definitions, similar code and recent edits."""
