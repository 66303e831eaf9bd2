"""Reads text and tables as people save them: any usual encoding, JSON, CSV, TSV or xlsx."""

from uncensorbench.sheets.delimited import find_header_line
from uncensorbench.sheets.encoding import as_utf8, decode_text
from uncensorbench.sheets.files import user_path
from uncensorbench.sheets.header import column_name, recogniser
from uncensorbench.sheets.table import Row, Table, is_workbook, read_table

__all__ = [
    "Row",
    "Table",
    "as_utf8",
    "column_name",
    "decode_text",
    "find_header_line",
    "is_workbook",
    "read_table",
    "recogniser",
    "user_path",
]
