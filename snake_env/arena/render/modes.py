"""The render modes, for the arena's boards."""

from snake_env.arena.render import glyphs
from snake_env.render import modes
from snake_env.render.screen import Artist, GlyphSet

TICK_MS = 200
METADATA = modes.METADATA | {"render_fps": 1000 // TICK_MS}


class Display(modes.Display):
    @property
    def tick_ms(self) -> int:
        return TICK_MS

    @property
    def artist(self) -> Artist:

        from snake_env.arena.render import picture

        return picture

    @property
    def glyph_set(self) -> GlyphSet:
        return glyphs
