"""``REPORT.md``, with the files of the tables and figures that it shows."""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

from wbm.analysis.pictures import Picture
from wbm.analysis.tables import Table, markdown
from wbm.storage import write_text

Block = str | Table | Picture  # a string is Markdown


def write_page(out: Path, blocks: Sequence[Block], titles: bool = True) -> None:
    """Without ``titles``, a figure's words stand under it in the page, and not in its files."""
    blocks = [block for block in blocks if not isinstance(block, Table) or block.rows]
    pictures = [block for block in blocks if isinstance(block, Picture)]
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        list(pool.map(Picture.save, pictures, repeat(out / "figures"), repeat(titles)))
    paragraphs = []
    for block in blocks:
        if isinstance(block, Table):
            block.save(out / "tables")
            block = block.markdown()
        elif isinstance(block, Picture):
            words = "" if titles else "\n\n" + markdown(f"{block.heading}. {block.small_print}")
            width = min(900, round(110 * block.figure.get_figwidth()) + 120)
            block = (
                f'<img src="figures/{block.name}.png" alt="{block.name}" width="{width}">{words}'
            )
        paragraphs.append(block)
    write_text(out / "REPORT.md", "\n\n".join(paragraphs) + "\n")
