"""The pygame window."""

import os
import sys
import time
import warnings
import weakref
from typing import ClassVar

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow SIGTERM

import pygame

from snake_env.render import palette, pen
from snake_env.render.palette import Colour
from snake_env.render.screen import QUIT, SYNONYMS, UNFOCUSED, Board, Panel, artist_of

_DEFAULT_SIZE = 640
_PANEL_WIDTH = 230
_PANEL_HEIGHT = 400
_MARGIN = 12
_FRAME = 1 / 60
_EVENTS_KEPT = 256
_NAMED_KEYS = {
    pygame.K_UP: "up",
    pygame.K_RIGHT: "right",
    pygame.K_DOWN: "down",
    pygame.K_LEFT: "left",
    pygame.K_HOME: "home",
    pygame.K_END: "end",
    pygame.K_SPACE: "space",
    pygame.K_ESCAPE: QUIT,
    pygame.K_RETURN: "enter",
    pygame.K_KP_ENTER: "enter",
    pygame.K_F3: "f3",
    pygame.K_F4: "f4",
}
# Keys by their place on a US keyboard. WASD always goes by place, and the rest where the layout has
# no Latin letters.
_PLACES = {getattr(pygame, f"KSCAN_{letter.upper()}"): letter for letter in "wasdhjklpq"}
_BY_PLACE = ("w", "a", "s", "d")
_MODIFIERS = {pygame.K_CAPSLOCK, *range(pygame.K_LCTRL, pygame.K_RGUI + 1)}


def has_display() -> bool:
    """Whether a window would be seen, or else the user has chosen SDL's driver."""
    chosen = os.environ.get("SDL_VIDEODRIVER")
    has_server = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not (chosen or has_server):
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return bool(chosen) or pygame.display.get_driver() not in ("offscreen", "dummy")


class Window:
    """pygame has one window a process. Every Window draws in it, and the last one closes it."""

    _users: ClassVar["weakref.WeakSet[Window]"] = weakref.WeakSet()

    def __init__(self, size: int | None) -> None:
        self.driven = False  # by a game loop, which calls `show` at its own pace
        self._size = size or _DEFAULT_SIZE
        self._board: Board | None = None
        self._last_render = 0.0
        self._zoom = 1.0  # of text, which shrinks with a small window
        self._fonts: dict[int, pygame.font.Font] = {}
        self._dismissed = not has_display()
        if self._dismissed:
            message = "there is no display, so 'human' shows nothing; try 'rgb_array' or 'ansi'"
            warnings.warn(message, stacklevel=2)

    def render(self, board: Board, tick: float) -> None:
        """One frame of the `human` mode. Once the user closes the window, it stays closed."""
        if self.driven or self._dismissed:
            return
        seconds = max(0.0, self._last_render + tick - time.monotonic())
        events = self._events_while_showing(board, None, seconds)
        if QUIT in self._keys_of(events):
            self._dismissed = True
            self.close()
            pygame.display.init()  # with no window: the user's loop may still ask for events
        # They are the user's. Only the latest go back, or a queue that nobody reads would fill up.
        for event in events[-_EVENTS_KEPT:]:
            pygame.event.post(event)
        self._last_render = time.monotonic()

    def show(self, board: Board, panel: Panel | None, seconds: float | None) -> list[str]:
        events = self._events_while_showing(board, panel, seconds)
        focus_losses = [UNFOCUSED for event in events if event.type == pygame.WINDOWFOCUSLOST]
        return self._keys_of(events) + focus_losses

    def _keys_of(self, events: list[pygame.event.Event]) -> list[str]:
        """In the `human` mode, the letters are the user's own."""
        names = filter(None, map(_key_name, events))
        return [SYNONYMS.get(name, name) if self.driven else name for name in names]

    def _events_while_showing(
        self, board: Board, panel: Panel | None, seconds: float | None
    ) -> list[pygame.event.Event]:
        began = time.monotonic()
        self._open(board, panel)
        before = self._board
        self._board = board
        slides = before is not None and artist_of(board.rules).follows(board, before)
        events: list[pygame.event.Event] = []
        stale = True
        while True:
            now = time.monotonic()
            progress = min(1.0, (now + _FRAME - began) / seconds) if slides and seconds else 1.0
            if stale:
                self._paint(board, panel, before, progress)
            left = _FRAME if seconds is None else began + seconds - time.monotonic()
            time.sleep(max(0.0, min(left, now + _FRAME - time.monotonic())))
            new_events = pygame.event.get()
            events += new_events
            if seconds is None:  # a pause may be long, and only its keys matter
                events = list(filter(_key_name, events))
            keys = self._keys_of(events)
            stale = progress < 1 or bool(new_events)
            is_due = bool(keys) if seconds is None else time.monotonic() >= began + seconds
            if QUIT in keys or (is_due and progress == 1):
                return events

    def close(self) -> None:
        self._users.discard(self)
        if not self._users:
            pygame.display.quit()

    def _open(self, board: Board, panel: Panel | None) -> None:
        self._users.add(self)
        pygame.display.init()
        if not pygame.font.get_init():
            pygame.font.init()
            self._fonts.clear()
        if pygame.display.get_surface() is not None:
            return
        rules = board.rules
        beside = _PANEL_WIDTH if panel else 0
        screen_width, screen_height = pygame.display.get_desktop_sizes()[0]
        scale = min(
            self._size / (max(rules.width, rules.height) + 1),
            (0.9 * screen_width - beside - 2 * _MARGIN) / (rules.width + 1),
            (0.85 * screen_height - 2 * _MARGIN) / (rules.height + 1),
        )
        least = _PANEL_HEIGHT if panel else 64
        width, height = (
            max(least, int(scale * (side + 1))) for side in (rules.width, rules.height)
        )
        pygame.event.clear((pygame.QUIT, pygame.KEYDOWN))  # what closed an earlier window
        pygame.display.set_caption("Snake")
        size = width + 2 * _MARGIN + beside, height + 2 * _MARGIN
        try:
            pygame.display.set_mode(size, pygame.RESIZABLE)
        except pygame.error as error:
            others = "--terminal, or the render mode 'ansi' or 'rgb_array'"
            raise ValueError(f"no window can be made ({error}). Try {others}") from None

    def _paint(
        self, board: Board, panel: Panel | None, before: Board | None, progress: float
    ) -> None:
        surface = pygame.display.get_surface()
        assert surface is not None
        surface.fill(palette.BACKGROUND)
        area = surface.get_rect().inflate(-2 * _MARGIN, -2 * _MARGIN)
        self._zoom = max(
            0.2, min(1, area.width / (2.5 * _PANEL_WIDTH), area.height / _PANEL_HEIGHT)
        )
        area.width -= round(_PANEL_WIDTH * self._zoom) if panel else 0
        columns, rows = board.rules.width + 1, board.rules.height + 1
        size = max(1, int(min(area.width / columns, area.height / rows) * max(columns, rows)))
        drawn = pen.draw(board, size, before, progress)
        image = pygame.image.frombytes(drawn.tobytes(), drawn.size, "RGB")
        if not 0.75 * size <= max(drawn.size) <= size:  # cells of a pixel or two fit badly
            fitted = image.get_rect().fit(area)
            image = pygame.transform.smoothscale(image, (max(1, fitted.w), max(1, fitted.h)))
        field = surface.blit(image, image.get_rect(center=area.center))
        if panel:
            self._paint_panel(surface, panel, area.right + _MARGIN)
            self._paint_banner(surface, panel, field, board)
        pygame.display.flip()

    def _paint_panel(self, surface: pygame.Surface, panel: Panel, left: int) -> None:
        right = surface.get_width() - _MARGIN
        y = 3.0 * _MARGIN
        for entries, size in ((panel.figures, 30), (panel.keys, 21)):
            for name, value in entries.items():
                label = self._text(name, 21, palette.FAINT_TEXT)
                text = self._text(str(value), size, palette.TEXT)
                surface.blit(label, label.get_rect(midleft=(left, y)))
                surface.blit(text, text.get_rect(midright=(right, y)))
                y += (size + 6) * self._zoom
            y += 2 * _MARGIN * self._zoom

    def _paint_banner(
        self, surface: pygame.Surface, panel: Panel, field: pygame.Rect, board: Board
    ) -> None:
        if not panel.headline:
            return
        headline = self._text(panel.headline, 40, palette.TEXT)
        hint = self._text(panel.hint, 23, palette.FAINT_TEXT)
        width = max(headline.get_width(), hint.get_width()) + round(48 * self._zoom)
        card = pygame.Surface((width, height := round(92 * self._zoom)), pygame.SRCALPHA)
        pygame.draw.rect(card, (*palette.BACKGROUND, 232), card.get_rect(), border_radius=12)
        card.blit(headline, headline.get_rect(center=(width / 2, 0.36 * height)))
        card.blit(hint, hint.get_rect(center=(width / 2, 0.73 * height)))
        taken = [(y + 0.5) / board.rules.height for y in artist_of(board.rules).landmarks(board)]
        place = max((0.15, 0.3, 0.5, 0.7, 0.85), key=lambda y: min(abs(y - t) for t in taken))
        centre = field.centerx, field.top + place * field.height
        surface.blit(card, card.get_rect(center=centre).clamp(surface.get_rect()))

    def _text(self, text: str, size: int, colour: Colour) -> pygame.Surface:
        size = round(size * self._zoom)
        if size not in self._fonts:
            self._fonts[size] = pygame.font.Font(None, size)
        return self._fonts[size].render(text, True, colour)


def _key_name(event: pygame.event.Event) -> str | None:
    if event.type == pygame.QUIT:
        return QUIT
    if event.type != pygame.KEYDOWN or event.key in _MODIFIERS:
        return None
    typed = getattr(event, "unicode", "").lower()
    name = _NAMED_KEYS.get(event.key) or typed or pygame.key.name(event.key) or "other"
    scancode = getattr(event, "scancode", 0)
    place = _PLACES.get(scancode)
    if place and (place in _BY_PLACE or not name.isascii()):
        return place
    return "other" if scancode and name in _BY_PLACE else name
