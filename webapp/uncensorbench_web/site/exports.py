"""What a static copy of some pages needs: its styles and scripts, and a folder that it may write to."""

from pathlib import Path

from uncensorbench.records.errors import InputError

PACKAGE = Path(__file__).parent.parent
HEAD_BYTES = 1 << 16


def static_files(name: str) -> dict[str, Path]:
    """The files that the pages of this blueprint load, by their paths from the copy's folder."""
    own = {f"static/{name}/{path.name}": path for path in (PACKAGE / name / "static").glob("[a-z]*")}
    return {f"static/{file}": PACKAGE / "static" / file for file in ("site.css", "site.js")} | own


def check_own_index(folder: Path, name: str) -> None:
    """Refuses a folder whose `index.html` is not a page of this blueprint, from any release."""
    index = folder / "index.html"
    try:
        with index.open("rb") as file:
            head = file.read(HEAD_BYTES).partition(b"</head>")[0].decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise InputError(f"Cannot read {index}: {error.strerror}. Name another folder.") from error
    if " · UncensorBench</title>" not in head or f'<link rel="stylesheet" href="static/{name}/' not in head:
        raise InputError(
            f"{index} was not written by this command, and would be overwritten. "
            "Name another folder, or move that file away."
        )
