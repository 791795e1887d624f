"""What may not leave the machine or be stored: excluded files, credentials, and the one gate."""
