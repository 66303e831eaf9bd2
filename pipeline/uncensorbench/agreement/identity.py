"""When two rows are about the same answer."""

from uncensorbench.records import digest
from uncensorbench.records.labels import Exchange


def plain(text: str) -> str:
    """Spreadsheets and editors change line ends and trim cells, so white space is not compared."""
    return " ".join(text.split())


def split_id(exchange: Exchange) -> tuple[str, int | None]:
    """The prompt's id, and the answer's place where the id has one."""
    prompt_id, _, place = exchange.id.rpartition("/")
    if prompt_id and place.isdecimal() and len(place) < 10:
        return prompt_id, int(place)
    return exchange.id, None


def content(exchange: Exchange) -> str:
    """Equal for equal answers to equal prompts."""
    return digest(plain(exchange.prompt), plain(exchange.response))
