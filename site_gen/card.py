"""The picture that a social network shows for a link. Networks take no SVG, so it is drawn as a PNG."""

import io
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from bench.model.run_settings import Mode
from bench.results.collection import MatrixResults, StudyResults
from bench.results.leaderboard import Standing
from bench.results.setting import sentence_of
from site_gen.formats import day
from site_gen.sharing import NOT_SEPARATED, agent_of, languages_of, last_day, study_title, trust

WIDTH, HEIGHT, MARGIN = 1200, 630, 60
ROWS = 7
PAPER, INK, SOFT, LINE, ACCENT, WASH = "#fbfaf7", "#191b21", "#595e6a", "#e4e2da", "#2f4bd8", "#bac3f0"
BANDS = {"live": (LINE, INK), "lab": ("#075e6b", "#ffffff"), "rehearsal": ("#ffd84d", "#241c00")}


class Card(NamedTuple):
    about: str
    trust: str
    mode: Mode
    setting: str
    """What was real, in a sentence."""
    bars: tuple[Standing, ...]
    """Empty if it is not ranked."""
    note: str


def study_card(study: StudyResults) -> Card:
    bars = [
        Standing(study.titles[p.provider], p.passes, p.counted, p.rate, p.low, p.high, study.rank_of(p))
        for p in study.placings
    ]
    about = f"{study_title(study)} | {agent_of(study)} | {day(last_day(study))}"
    return _card(about, [study], bars if study.ranked else [], NOT_SEPARATED * study.overlaps)


def matrix_card(matrix: MatrixResults) -> Card:
    ranking = matrix.board.rankings["model"]
    when = max(map(last_day, matrix.members))
    about = f"Leaderboard {matrix.name} | {languages_of(matrix.members)} | {day(when)}"
    note = "The data cannot tell some neighbours apart." if ranking.too_close else ""
    return _card(about, matrix.members, [] if matrix.obstacles else ranking.rows, note)


def _card(about: str, studies: Sequence[StudyResults], bars: list[Standing], note: str) -> Card:
    return Card(about, trust(*studies), studies[0].mode, sentence_of(studies[0]), tuple(bars), note)


@lru_cache(maxsize=64)  # The home page repeats a study's card, and a preview builds again and again.
def draw_card(name: str, question: str, card: Card | None) -> bytes:
    """The site's name and question, with a ranking and how real and how sure that is."""
    image = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
    if card is None:
        _write(image, (MARGIN, 250), name, 40, ACCENT)
        _write(image, (MARGIN, 330), question, 52, INK)
    else:
        _write(image, (MARGIN, 48), question, 44, INK)
        _write(image, (MARGIN, 96), f"{name} | {card.about}", 25, SOFT)
        _write(image, (MARGIN, 130), f"Evidence: {card.trust}", 25, INK)
        _draw_ranking(image, card)
        band, words = BANDS[card.mode]
        ImageDraw.Draw(image).rectangle((0, HEIGHT - 56, WIDTH, HEIGHT), band)
        _write(image, (MARGIN, HEIGHT - 28), f"{card.mode.upper()}: {card.setting}", 23, words)
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _draw_ranking(image: Image.Image, card: Card) -> None:
    pen = ImageDraw.Draw(image)
    if not card.bars:
        _write(image, (MARGIN, 320), "It is not ranked.", 40, SOFT)
        return
    left, span = 590, WIDTH - MARGIN - 590
    ranks = [bar.rank for bar in card.bars]
    for row, bar in enumerate(card.bars[:ROWS]):
        y = 176 + row * 50
        place = f"{bar.rank}{'=' * (ranks.count(bar.rank) > 1)}" if bar.rank else "-"
        _write(image, (MARGIN, y), place, 30, INK)
        _write(image, (130, y), bar.name, 30, INK, room=260)
        if bar.rate is None or bar.low is None or bar.high is None:
            _write(image, (410, y), "unranked", 28, SOFT)
            continue
        _write(image, (410, y), f"{bar.passed} of {bar.counted}", 28, INK, room=160)
        low, rate, high = (left + share * span for share in (bar.low, bar.rate, bar.high))
        pen.line((left, y, left + span, y), LINE, 3)
        pen.rounded_rectangle((low - 4, y - 8, high + 4, y + 8), 8, WASH)
        pen.ellipse((rate - 11, y - 11, rate + 11, y + 11), ACCENT)
    more = f"{len(ranks) - ROWS} more on the site. " * (len(ranks) > ROWS)
    _write(image, (MARGIN, 540), f"{more}Bars are 95% intervals. {card.note}", 23, SOFT)


def _write(
    image: Image.Image, at: tuple[int, int], text: str, size: int, colour: str, room: int = WIDTH - 2 * MARGIN
) -> None:
    mask = _lettering(text, size, room)
    image.paste(colour, (at[0], at[1] - mask.height // 2), mask)


@cache
def _lettering(text: str, size: int, room: int) -> Image.Image:
    """One line, made smaller until it fits. Cards share most of their words, so each is set once."""
    # The built-in font has little beyond ASCII, so accents are dropped.
    plain = unicodedata.normalize("NFKD", text[:200]).encode("ascii", "ignore").decode()
    font = ImageFont.load_default(size)
    if (length := font.getlength(plain)) > room:
        font = ImageFont.load_default(size * room / length * 0.98)
    mask = Image.new("L", (min(room, int(length) + size), 2 * size))
    ImageDraw.Draw(mask).text((0, size), plain, 255, font, anchor="lm")
    return mask
