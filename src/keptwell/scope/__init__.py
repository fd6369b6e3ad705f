"""Where a call stands: its workspace, project, session and pods."""
