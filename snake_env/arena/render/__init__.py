"""The arena's boards as pictures, text and pages."""

from snake_env.render import modes

METADATA = modes.METADATA | {"render_fps": 5}
