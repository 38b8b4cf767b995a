"""A whole study: its stages, its budget and who runs its sessions."""
