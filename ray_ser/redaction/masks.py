"""What stands in a secret's place."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from ray_ser.records import Word

NUMBER, BIRTH_DATE, EXPIRY_DATE, EMAIL, NAME, MAIDEN_NAME, ADDRESS, PASSWORD = MASKS = (
    "[number]",
    "[birth-date]",
    "[expiry-date]",
    "[email]",
    "[name]",
    "[maiden-name]",
    "[address]",
    "[password]",
)


def with_masks(words: tuple[Word, ...], masks: Mapping[int, str]) -> Iterator[Word]:
    """A run of one mask becomes one word, so that its length says nothing about the secret."""

    def mask_at(index: int) -> str | None:
        return words[index].text if words[index].text in MASKS else masks.get(index)

    for mask, indexes in groupby(range(len(words)), mask_at):
        run = [words[index] for index in indexes]
        if mask is None:
            yield from run
        else:
            yield Word(mask, run[0].start_s, run[-1].end_s, min(word.confidence for word in run))
