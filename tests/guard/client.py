"""Builds the JSON input that Claude Code gives a hook."""

import json

NOTIFICATION = "<task-notification><task-id>a</task-id></task-notification>"


def given_by(writer, prompt=None):
    event = (
        {"hook_event_name": "PostToolBatch", "tool_calls": []}
        if prompt is None
        else {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
    )
    return json.dumps(event | {"session_id": writer.id, "transcript_path": str(writer.path)}).encode()
