"""Reads and edits the settings files of Claude Code, Codex, Gemini CLI, OpenCode and pi."""
