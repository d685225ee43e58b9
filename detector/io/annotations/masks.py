"""The box around one of COCO's run-length masks, found without drawing the mask."""

from collections.abc import Iterator, Sequence


def box_of_mask(counts: Sequence[int] | str, height: int) -> tuple[int, int, int, int]:
    """Return a mask's box. Its runs go down each column in turn, beginning with background."""
    corners, start = [], 0
    for index, length in enumerate(_decode_runs(counts) if isinstance(counts, str) else counts):
        if index % 2 and length > 0:
            (left, top), (right, bottom) = divmod(start, height), divmod(start + length - 1, height)
            if left != right:  # it runs off the foot of a column, into the head of the next
                top, bottom = 0, height - 1
            corners.append((left, top, right + 1, bottom + 1))
        start += length
    lefts, tops, rights, bottoms = zip(*corners or [(0, 0, 0, 0)], strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _decode_runs(text: str) -> Iterator[int]:
    """Decode run lengths: a letter has five bits, lowest first, and a sixth if more follow.

    From the fourth on, a number is the difference from the run before the last.
    """
    runs: list[int] = []
    value = bits = 0
    for code in (ord(letter) - ord("0") for letter in text):
        value |= (code & 31) << bits
        bits += 5
        if not 0 <= code < 64 or bits > 64:
            raise ValueError("its counts are damaged")
        if code < 32:
            value -= (code >= 16) << bits
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            yield runs[-1]
            value = bits = 0
